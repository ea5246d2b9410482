"""The candidates of every ecosystem, grouped into suites: one for each gate to be."""

import re
import shutil
from collections import defaultdict
from pathlib import Path, PurePosixPath

from msgspec import Struct

from agentdesk.planting.defects import is_test
from agentdesk.setup.detect import compiled, node, shell
from agentdesk.setup.detect.ignored import files_to_copy
from agentdesk.setup.detect.project import ROOT, Candidate, Stated, TrackedFiles
from agentdesk.setup.detect.python import suites as python
from agentdesk.setup.detect.reach import ecosystems_reached
from agentdesk.setup.detect.stated import as_written, test_commands
from agentdesk.setup.detect.workflows import stated_in_ci
from agentdesk.text import one_line

# Two builds of the same sources.
_SAME_TESTS = {"meson": "cmake", "gradle": "maven"}
_ASIDE = re.compile(
    r"docs?|documentation|website|site|www|demos?|samples?|playgrounds?|bench\w*|fuzz\w*|\..*"
    r"|deps|extern(?:als?)?|subprojects|_?vendor(?:ed)?|(?:third|3rd)[-_]?party"
)
_OTHER_TOOLS = re.compile(
    r"bundle|rake|.*rails|.*phpunit|composer|mix|dotnet|swift|zig|deno|dart|flutter|sbt|lein|cabal|stack|dune|bats"
)
_OTHER_TEST = re.compile(r"(?:^|/)(?:tests?|spec|t)/.*\.(?:exs|hs|ml|zig|clj|erl|jl|nim|[Rrt])$|\.bats$|_test\.\w+$")


class Suite(Struct, frozen=True):
    """Tests that will be one gate, and the ways to run them, likeliest first."""

    name: str
    candidates: tuple[Candidate, ...]


class Proposal(Struct, frozen=True):
    suites: tuple[Suite, ...]
    copy: tuple[str, ...]
    notes: tuple[str, ...]


def detect(main_tree: Path) -> Proposal:
    project = TrackedFiles(main_tree)
    ci = stated_in_ci(project)
    stated = test_commands(project, ci)
    groups: defaultdict[tuple[str, PurePosixPath], list[Candidate]] = defaultdict(list)
    for candidate in (
        *python.candidates(project, stated, ci),
        *node.candidates(project, stated),
        *compiled.cargo(project, stated),
        *compiled.go(project),
        *compiled.cmake(project, ci),
        *compiled.meson(project),
        *compiled.jvm(project),
    ):
        groups[_SAME_TESTS.get(candidate.ecosystem, candidate.ecosystem), candidate.folder].append(candidate)
    found = [group for (_, folder), group in groups.items() if not any(map(_ASIDE.fullmatch, folder.parts))]
    for group in found:
        if group[0].ecosystem in ("cargo", "go"):
            group += _same_runner(project, stated, group[0])
    found += filter(None, [_of_no_known_runner(project, stated, has_others=bool(found))])
    found = found or list(groups.values())
    suites = (Suite(name, _without_repeats(group)) for name, group in zip(_names(found), found, strict=True))
    notes = dict.fromkeys(one_line(note, 300) for note in project.notes)
    return Proposal(tuple(suites), files_to_copy(main_tree), tuple(notes))


def files_like_tests(main_tree: Path) -> list[str]:
    project = TrackedFiles(main_tree)
    paths = (path for path in sorted(project.files) if is_test(str(path)) or _OTHER_TEST.search(str(path)))
    # Django starts each app with a tests.py that holds none.
    return [str(path) for path in paths if path.name != "tests.py" or "def test" in project.text(path)]


def missing_program(candidate: Candidate) -> str | None:
    return next((program for program in candidate.programs if not shutil.which(program)), None)


def _same_runner(project: TrackedFiles, stated: list[Stated], first: Candidate) -> list[Candidate]:
    """The project's own command may generate code first, or pass a tag."""
    own = [e for e in stated if e.folder == first.folder and ecosystems_reached(project, e) == {first.ecosystem}]
    return list(as_written(project, own, first.ecosystem))


def _of_no_known_runner(project: TrackedFiles, stated: list[Stated], *, has_others: bool) -> list[Candidate]:
    """Such as `make test` or `mix test`. Beside other suites, a recipe may only repeat them, or be a demo."""
    at_root = [each for each in stated if each.folder == ROOT and shell.words(each.command)]
    own = [each for each in at_root if not has_others or _OTHER_TOOLS.fullmatch(shell.words(each.command)[0])]
    for each in at_root:
        if each not in own and each.command.startswith(("make", "just")) and not ecosystems_reached(project, each):
            project.notes.append(f"`{each.command}` is not a gate. Add it if it checks more than the gates do.")
            break
    return list(as_written(project, own, "tests"))


def _without_repeats(candidates: list[Candidate]) -> tuple[Candidate, ...]:
    unique: dict[tuple[str | None, str], Candidate] = {}
    for candidate in candidates:
        unique.setdefault((candidate.setup, candidate.run), candidate)
    return tuple(unique.values())


def _names(groups: list[list[Candidate]]) -> list[str]:
    if len(groups) == 1:
        return ["tests"]
    names: list[str] = []
    for first, *_ in groups:
        name = base = "-".join(re.findall(r"[a-z0-9]+", first.folder.name.lower()))[:60] or first.ecosystem
        number = 1
        while name in names:
            number += 1
            name = f"{base}-{number}"
        names.append(name)
    return names
