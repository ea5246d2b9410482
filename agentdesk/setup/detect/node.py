"""JavaScript packages, through npm, pnpm, yarn or bun."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.package import Package, package_in, without_watch
from agentdesk.setup.detect.project import Candidate, Stated, TrackedFiles, in_folder, setup_in
from agentdesk.setup.detect.reach import ecosystems_reached, is_safe, reach


class _Installer(Struct, frozen=True):
    program: str
    install: str
    frozen: str
    shell: str  # Runs a command line as it would a script.
    lenient: str = ""  # Takes what it can from a lock file that has fallen behind, and leaves it unchanged.


_NPM = _Installer("npm", "npm install --no-package-lock", "npm ci", "npm exec -c", "npm install --no-save")
# Outside CI, pnpm wants a terminal's consent to replace node_modules.
_PNPM = _Installer(
    "pnpm",
    "CI=true pnpm install --no-lockfile",
    "CI=true pnpm install --frozen-lockfile",
    "pnpm exec sh -c",
    "CI=true pnpm install --no-frozen-lockfile --config.save-lockfile=false",
)
# Two installs at once corrupt the cache that yarn 1 shares between them.
_YARN_INSTALL = 'yarn install --mutex "file:$HOME/.yarn-mutex"'
_YARN = _Installer(
    "yarn",
    f"{_YARN_INSTALL} --no-lockfile",
    f"{_YARN_INSTALL} --frozen-lockfile",
    "yarn exec -- sh -c",
    f"{_YARN_INSTALL} --pure-lockfile",
)
_BERRY = _Installer("yarn", "yarn install --no-immutable", "yarn install --immutable", "yarn exec")
_BUN = _Installer("bun", "bun install --no-save", "bun install --frozen-lockfile", "bun run sh -c")
_BY_LOCK = {
    "pnpm-lock.yaml": _PNPM,
    "yarn.lock": _YARN,
    "bun.lock": _BUN,
    "bun.lockb": _BUN,
    "package-lock.json": _NPM,
    "npm-shrinkwrap.json": _NPM,
}
_PLACEHOLDER = re.compile(r"(?:echo\b[^&|;]*|true|exit \d)(?:(?:&&|;) *exit \d)?")
_TEST_SCRIPTS = ("test", "test:unit", "test-unit", "unit", "test:node", "test:ci", "test-ci", "tests", "tests-only")
# What a test script may do besides, and be red for with every test green.
_CHECKS = re.compile(
    r"""lint|prettier|biome|fmt|format|spell|audit|--no-?emit|typecheck|browser|playwright|cypress|e2e|check-coverage
      | \b(?:xo|(?:semi|ts-)?standard|tsd|tstyche|attw|knip|size-limit|flow)\b""",
    re.VERBOSE | re.IGNORECASE,
)
# Its answer changes with the day and the network, while a verdict is kept for as long as the tree stays the same.
_ASKS_A_REGISTRY = re.compile(r"\b(?:npm|pnpm|yarn|bun)\b.* (?:audit|outdated)\b|^(?:npx )?(?:aud|audit-ci|snyk|nsp)\b")
_PLAIN_TEST = re.compile(r"(?:(?:nyc|c8) )?(?:node|tsx|ts-node) .*(?:test|spec)")
_BUN_REPORT = '--reporter=junit --reporter-outfile="$AGENTDESK_REPORT"'


def candidates(project: TrackedFiles, stated: list[Stated]) -> Iterator[Candidate]:
    tested = set()
    for folder in project.folders_with("package.json"):
        root = _workspace_root(project, folder)
        if {"test", "tests"}.intersection(folder.parts) or root in tested:
            continue
        for candidate in _candidates(project, folder, root, [each for each in stated if each.folder == folder]):
            # A workspace's own test script answers for its members.
            tested.add(folder)
            yield candidate


def _candidates(
    project: TrackedFiles, folder: PurePosixPath, root: PurePosixPath, stated: list[Stated]
) -> Iterator[Candidate]:
    package, top = package_in(project, folder), package_in(project, root)
    installer, lock = _installer(project, root, top)
    installs = lock or top.workspaces or any(each.dependencies or each.dev_dependencies for each in (package, top))
    setups = [setup_in(root, command) for command in _installs(installer, lock)] if installs else []
    unique: dict[str, tuple[str, str, bool]] = {}
    for each in _commands(project, folder, package, installer, stated):
        unique.setdefault(each[0], each)
    found = list(unique.values())
    build = Stated(f"{installer.program} run build", folder, "")
    # Tests of what is built fail on a clean checkout until it is.
    if (
        found
        and not set(package.steps("build")) <= set(package.steps("test"))
        and not re.search("watch", package.script("build"))
        and is_safe(project, build)
    ):
        # Each comes straight after its plain form, since two reds that agree end the trial.
        for at, (run, why, known) in enumerate(found[:2]):
            found.insert(2 * at + 1, (f"{build.command} && CI=true {run}", f"{why}, after the build", known))
    for run, why, is_known in found:
        is_bun = package.steps("test") in ([], ["bun test"]) and run in ("bun test", "bun run test")
        yield Candidate(
            ecosystem="node",
            folder=folder,
            # CI keeps runners from watching, and from writing a snapshot that is missing.
            run=in_folder(folder, f"CI=true {run} {_BUN_REPORT}" if is_bun else f"CI=true {run}"),
            report="junit" if is_bun else "auto",
            why=why,
            setup=next(iter(setups), None),
            other_setups=tuple(setups[1:]),
            programs=(installer.program,),
            is_opaque=not is_known,
        )


def _installs(installer: _Installer, lock: str | None) -> list[str]:
    """The ways to install, strictest first."""
    commands = [installer.frozen, installer.lenient or installer.install] if lock else [installer.install]
    # Since version 7, npm refuses peer dependencies that older projects have always had.
    return [*commands, f"{commands[-1]} --legacy-peer-deps"] if installer is _NPM else commands


def _commands(
    project: TrackedFiles, folder: PurePosixPath, package: Package, installer: _Installer, stated: list[Stated]
) -> Iterator[tuple[str, str, bool]]:
    """Each with where it comes from, and whether a known runner is behind it."""
    manifest = str(folder / "package.json")

    def runs_tests(command: str) -> bool:
        return bool(ecosystems_reached(project, Stated(command, folder, manifest)))

    def spelt_out(steps: list[str]) -> str:
        is_one_call = len(steps) == 1 and re.fullmatch(rf"{installer.program} run \S+", steps[0])
        return steps[0] if is_one_call else f"{installer.shell} {shlex.quote(' && '.join(steps))}"

    called = [word for each in stated for word in shell.words(each.command)[1:] if runs_tests(each.command)]
    names = [
        name
        for name in dict.fromkeys([_TEST_SCRIPTS[0], *called, *_TEST_SCRIPTS])
        if package.script(name) and not _PLACEHOLDER.fullmatch(package.script(name))
    ]
    for name in names:
        whole, why = f"{installer.program} run {shlex.quote(name)}", f"the {name} script of {manifest}"
        # Few runners let a later option undo --watch, so the script's text is run without it.
        steps = {step: without_watch(step) for step in package.steps(name)}
        if audit := next(filter(_ASKS_A_REGISTRY.search, steps), None):
            project.notes.append(f"`{audit}` is left out of the gate: its answer does not depend on the tree alone.")
        steps = {step: once for step, once in steps.items() if not _ASKS_A_REGISTRY.search(step)}
        parts = [(list(steps), why)] if steps and is_safe(project, Stated(whole, folder, manifest)) else []
        for part in _test_parts(project, [Stated(step, folder, manifest) for step in steps]):
            parts.append((part, f"the part of {why} that runs tests"))
        for part, source in parts:
            kept = {step: steps[step] for step in part}
            yield spelt_out(package.rewritten(name, installer.program, kept)), source, runs_tests(whole)
    for each in stated:
        if shell.ecosystem_of(each.command) == "node" and is_safe(project, each):
            yield spelt_out([without_watch(each.command)]), f"from {each.source}", True
    if not names and installer is _BUN and project.under(folder, r".*[._](?:test|spec)\.[cm]?[jt]sx?"):
        yield "bun test", "bun's own runner", True
    elif not names and not package.workspaces and _uses_node_test(project, folder):
        yield "node --test", "Node's own runner", True


def _test_parts(project: TrackedFiles, steps: list[Stated]) -> Iterator[list[str]]:
    """A script without what checks or publishes; then without what builds, too."""
    kept, tests = [], []
    for step in steps:
        if "karma" in step.command or any(shell.sends(each.command) for each in reach(project, step)):
            continue
        if ecosystems_reached(project, step) or _PLAIN_TEST.match(step.command):
            tests.append(step.command)
        elif _CHECKS.search(step.command):
            continue
        elif shell.is_named_for_tests(step.command):
            tests.append(step.command)
        kept.append(step.command)
    yield from (kept, tests) if tests else ()


def _uses_node_test(project: TrackedFiles, folder: PurePosixPath) -> bool:
    tests = project.under(folder, r"(?:tests?/.*|(?:(?:src|lib)/.*|[^/]*)\.test|test)\.[cm]?js")
    return any("node:test" in project.text(path) for path in tests[:5])


def _workspace_root(project: TrackedFiles, folder: PurePosixPath) -> PurePosixPath:
    if not any(folder / lock in project.files for lock in _BY_LOCK):
        for parent in folder.parents:
            if parent / "pnpm-workspace.yaml" in project.files or package_in(project, parent).workspaces:
                return parent
    return folder


def _installer(project: TrackedFiles, root: PurePosixPath, package: Package) -> tuple[_Installer, str | None]:
    """With the lock file that it reads. The packageManager field settles a choice between several."""
    program, _, version = package.package_manager.partition("@")
    known = {name: found for name, found in _BY_LOCK.items() if found.program == program}
    lock = next((name for name in known or _BY_LOCK if root / name in project.files), None)
    installer = _BY_LOCK[lock] if lock else next(iter(known.values()), _NPM)
    if installer is _YARN and (root / ".yarnrc.yml" in project.files or _is_berry(project, root, version)):
        return _BERRY, lock
    return installer, lock


def _is_berry(project: TrackedFiles, root: PurePosixPath, version: str) -> bool:
    return not version.startswith("1.") if version else "\n__metadata:" in project.text(root / "yarn.lock")
