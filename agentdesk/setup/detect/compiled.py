"""Projects whose build tool runs their tests: Cargo, Go, CMake, Meson, Maven and Gradle.

The build is part of the gate's command and not of the setup, so that code which does not compile is FAIL.
CMake and Meson configure in the setup, since a bench then sees what that step read, and can keep the objects.
"""

import re
import shutil
from collections.abc import Iterator
from pathlib import PurePosixPath

from agentdesk.git.run import try_git
from agentdesk.setup.detect import shell
from agentdesk.setup.detect.project import (
    Candidate,
    ReportFormat,
    Stated,
    TrackedFiles,
    in_folder,
    nearest,
    outermost,
    setup_in,
)

_RUST_TEST = r"#\[([a-z_]+::)*(test|rstest|test_case)|//[/!] *```(rust|should_panic|no_run|$)"
_CMAKE_TEST = re.compile(r"^[^#\n]*\b(?:\w*add_test|\w+_(?:discover|add)_tests) *\(", re.IGNORECASE | re.MULTILINE)
_CMAKE_OPTION = re.compile(r"^\s*(?:\w+_)?option *\(\s*(\w+)([^\n]*)", re.IGNORECASE | re.MULTILINE)
_NEEDS_MORE_TOOLS = re.compile(r"FUZZ|VALGRIND|SAN|COV|BENCH|CUDA|TIDY|DOC|SYSTEM|WERROR|INSTALL", re.IGNORECASE)
_JVM_TEST = r"(?:.*/)?src/(?:test|\w+Test)/.*\.(?:java|kt|groovy|scala)"


def cargo(project: TrackedFiles, stated: list[Stated]) -> Iterator[Candidate]:
    has_all_features = any(re.search(r"cargo .*test.* --all-features", each.command) for each in stated)
    for folder in outermost(set(project.folders_with("Cargo.toml"))):
        if try_git(project.main_tree / folder, "grep", "-qE", _RUST_TEST, "--", "*.rs") is not None:
            # Left to itself, cargo stops at the first test program that fails.
            run = "cargo test --workspace --no-fail-fast" + " --locked" * (folder / "Cargo.lock" in project.files)
            if has_all_features:
                yield _candidate("cargo", folder, f"{run} --all-features", "Cargo.toml, with CI's features", "libtest")
            yield _candidate("cargo", folder, run, "Cargo.toml", "libtest")


def go(project: TrackedFiles) -> Iterator[Candidate]:
    """`./...` stops at a nested module, so each has its own."""
    modules = project.folders_with("go.mod")
    tested = {nearest(modules, path) for path in project.files if path.name.endswith("_test.go")}
    for folder in filter(tested.__contains__, modules):
        # Without -count, a rerun would only replay Go's own cached result.
        yield _candidate("go", folder, "go test -json -count=1 ./...", "go.mod", "go")


def cmake(project: TrackedFiles, ci: list[Stated]) -> Iterator[Candidate]:
    for folder in outermost(set(project.folders_with("CMakeLists.txt"))):
        text = "\n".join(map(project.text, project.under(folder, r"(?:.*/)?(?:CMakeLists\.txt|[^/]*\.cmake)")))
        if not _CMAKE_TEST.search(text):
            continue
        build = _build_folder(project, folder)
        declared = {name: rest for name, rest in _CMAKE_OPTION.findall(text) if not _NEEDS_MORE_TOOLS.search(name)}
        off = [name for name, rest in declared.items() if not re.search(r"\bON\s*\)", rest, re.IGNORECASE)]
        for_tests = [
            name
            for name in off
            if re.search(r"TEST(?:S|ING)?$", name, re.IGNORECASE) and not re.search("DISABLE|SKIP|NO_", name)
        ]
        given = re.findall(r"-D ?(\w+)(?::BOOL)?=(\w+)", " ".join(each.command for each in ci))
        in_ci = [name for name in off if {value.upper() for key, value in given if key == name} == {"ON"}]
        cached = [f"-DCMAKE_{language}_COMPILER_LAUNCHER=ccache" for language in ("C", "CXX") if shutil.which("ccache")]
        # Some projects leave their tests out of the default target.
        targets = [
            "",
            *(f" --target {name}" for name in re.findall(r"add_custom_target\s*\(\s*(check|tests)\s", text)[:1]),
        ]
        # Meson's folder ignores itself. CMake's would make every card dirty.
        is_ignored = try_git(project.main_tree, "check-ignore", "-q", f"{folder / build}/") is not None
        ignore = "" if is_ignored else f" && echo '*' > {build}/.gitignore"
        for target in targets:
            for options in (dict.fromkeys([*for_tests, *in_ci]), for_tests):
                setup = " ".join([f"cmake -S . -B {build}", *(f"-D{name}=ON" for name in options), *cached]) + ignore
                steps = (
                    f'cmake --build {build}{target} --parallel "$(getconf _NPROCESSORS_ONLN)"',
                    f"ctest --test-dir {build} --output-on-failure",
                )
                yield _candidate("cmake", folder, " && ".join(steps), "CMakeLists.txt", setup=setup)


def meson(project: TrackedFiles) -> Iterator[Candidate]:
    for folder in outermost(set(project.folders_with("meson.build"))):
        if any(re.search(r"(?m)^\s*test *\(", project.text(path)) for path in project.under(folder, r".*meson\.build")):
            build = _build_folder(project, folder)
            declared = "\n".join(map(project.text, project.under(folder, r"meson(?:_options\.txt|\.options)")))
            switches = re.findall(r"option\(\s*'([\w-]*tests?)'[^)]*?type\s*:\s*'(boolean|feature)'", declared)
            options = "".join(f" -D{name}={'true' if kind == 'boolean' else 'enabled'}" for name, kind in switches)
            # By itself, `meson test` builds only what the tests need.
            run = f"ninja -C {build} && meson test -C {build} --print-errorlogs"
            for each in (options, ""):
                yield _candidate("meson", folder, run, "meson.build", setup=f"meson setup {build}{each}")


def jvm(project: TrackedFiles) -> Iterator[Candidate]:
    """The project's wrapper has the right version, but may be unable to download it."""
    gradle_files = [f"{name}.gradle{suffix}" for name in ("settings", "build") for suffix in ("", ".kts")]
    tools = (
        ("maven", "mvn", ["pom.xml"], "--batch-mode --fail-at-end test"),
        # A daemon would outlive the run, and the build cache would replay old results.
        ("gradle", "gradle", gradle_files, "--no-daemon --no-build-cache --console=plain --continue test"),
    )
    for ecosystem, program, manifests, arguments in tools:
        for folder in outermost(set(project.folders_with(*manifests))):
            if project.under(folder, _JVM_TEST):
                if folder / f"{program}w" in project.files:
                    yield _candidate(ecosystem, folder, f"./{program}w {arguments}", f"{program}w")
                manifest = next(name for name in manifests if folder / name in project.files)
                yield _candidate(ecosystem, folder, f"{program} {arguments}", manifest)


def _candidate(
    ecosystem: str,
    folder: PurePosixPath,
    run: str,
    source: str,
    report: ReportFormat = "auto",
    setup: str | None = None,
) -> Candidate:
    programs = dict.fromkeys(shell.words(command)[0] for command in (setup, run) if command)
    return Candidate(
        ecosystem=ecosystem,
        folder=folder,
        run=in_folder(folder, run),
        why=f"from {folder / source}",
        report=report,
        setup=setup and setup_in(folder, setup),
        programs=tuple("java" if "/" in program else program for program in programs),
    )


def _build_folder(project: TrackedFiles, folder: PurePosixPath) -> str:
    return "_build" if project.under(folder, r"(?i:build)(?:/.*)?") else "build"
