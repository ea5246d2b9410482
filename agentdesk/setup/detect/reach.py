"""Following a command through package scripts, make and just recipes, tasks and shell scripts."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.package import Package, package_in
from agentdesk.setup.detect.project import Stated, TrackedFiles, joined
from agentdesk.setup.detect.python.tasks import tasks_named
from agentdesk.tampering.read.makefile import Makefile

RECIPE_FILES = {"just": ("justfile", "Justfile", ".justfile"), "make": ("GNUmakefile", "makefile", "Makefile")}

_MOST_COMMANDS = 2000
_SCRIPT_RUNNERS = re.compile(r"npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?|concurrently|turbo|lerna|nx|nr|--run")
_IN_MEMBERS = re.compile(r"(?<!\S)(?:-r|--recursive|-ws?|-F|(?:--)?workspaces?|--filter|--prefix|-C|turbo|lerna|nx)\b")


def reach(project: TrackedFiles, start: Stated) -> list[Stated]:
    """The command, and all that it may run. Where that is in doubt, more rather than less."""
    found = [start]
    seen = {(start.folder, start.command)}
    for stated in found:
        for script, folder, source in _called_by(project, stated):
            for inner in in_order(script, folder, source):
                if (inner.folder, inner.command) not in seen and len(found) < _MOST_COMMANDS:
                    seen.add((inner.folder, inner.command))
                    found.append(inner)
    return found


def in_order(script: str, folder: PurePosixPath, source: str) -> Iterator[Stated]:
    """A script's commands, each in the folder that the `cd` before it led to."""
    for command in shell.commands(script):
        match shell.words(command):
            case ["cd" | "pushd", path]:
                folder = folder if "$" in path else joined(folder, path)
            case _:
                yield Stated(command, folder, source)


def is_safe(project: TrackedFiles, stated: Stated) -> bool:
    """False, with a note, if it may publish, deploy or upload."""
    if sending := next((each for each in reach(project, stated) if shell.sends(each.command)), None):
        project.notes.append(f"`{stated.command}` was not tried: it runs `{sending.command}`, which may publish.")
    return not sending


def ecosystems_reached(project: TrackedFiles, stated: Stated) -> set[str]:
    return {name for each in reach(project, stated) if (name := shell.ecosystem_of(each.command))}


def recipe_file(project: TrackedFiles, folder: PurePosixPath, program: str) -> PurePosixPath | None:
    return next((folder / name for name in RECIPE_FILES[program] if folder / name in project.files), None)


def _called_by(project: TrackedFiles, stated: Stated) -> Iterator[tuple[str, PurePosixPath, str]]:
    folder, words = stated.folder, shell.words(stated.command)
    if any(map(_SCRIPT_RUNNERS.fullmatch, words[:2])):
        members = project.folders_with("package.json") if _IN_MEMBERS.search(stated.command) else [folder]
        for member in members:
            for script in _scripts_named(package_in(project, member), words[1:]):
                yield script, member, str(member / "package.json")
    elif program := next((word for word in words[:3] if word in RECIPE_FILES), None):
        yield from _recipes(project, folder, program, words[words.index(program) + 1 :])
    elif words[:2] in (["sh", "-c"], ["bash", "-c"]):
        yield " ".join(words[2:]), folder, stated.source
    for task in tasks_named(project, folder, words):
        yield task.command, task.folder, task.source
    for path in (joined(folder, word) for word in words[:2]):
        text = project.text(path) if path.suffix in ("", ".sh", ".bash") else ""
        if path.suffix or re.match(r"#!.*sh\b", text):
            yield text, folder, str(path)


def _scripts_named(package: Package, arguments: list[str]) -> Iterator[str]:
    patterns = ["test" if word == "t" else re.sub(r"^(?:npm|pnpm|yarn):", "", word) for word in arguments]
    for name in dict.fromkeys(name for pattern in patterns for name in package.named(pattern)):
        yield from (package.script(each) for each in (f"pre{name}", name, f"post{name}"))
    # As in `concurrently "npm run a"`.
    yield from (word for word in arguments if " " in word)


def _recipes(
    project: TrackedFiles, folder: PurePosixPath, program: str, arguments: list[str]
) -> Iterator[tuple[str, PurePosixPath, str]]:
    if "-C" in arguments[:-1]:
        folder = joined(folder, arguments.pop(arguments.index("-C") + 1))
    if file := recipe_file(project, folder, program):
        # To just, what follows a recipe's name are its parameters, and a default would read as an assignment.
        text = project.text(file)
        text = re.sub(r"(?m)^(@?[\w-]+) [^\n:]*:(?!=)", r"\1:", text) if program == "just" else text
        makefile = Makefile(text, lambda name: project.text(joined(folder, name)))
        for _, _, recipe in makefile.needed_for([word for word in arguments if word[:1] != "-" and "=" not in word]):
            # Each line has a shell of its own, so a `cd` ends with it.
            yield from ((line, folder, str(file)) for line in recipe.split("\n"))
