"""The test commands that a project has written down: in its CI, its recipes, its tasks and its scripts."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from agentdesk.setup.detect import shell
from agentdesk.setup.detect.project import ROOT, Candidate, Stated, TrackedFiles, in_folder
from agentdesk.setup.detect.reach import ecosystems_reached, is_safe, recipe_file

# A recipe whose parameters can all be left out.
_JUST = r"""^@?{}(?: +(?:\*\$?[\w-]+|[+$]*[\w-]+ *= *(?:"[^"\n]*"|'[^'\n]*'|[\w-]+)))* *:(?!=)"""
# A rule, perhaps for several targets, and not an assignment.
_MAKE = r"^(?:[\w./-]+ +)*{}(?: +[\w./-]+)* *::?(?![:=])(?![^#;\n]*=)"
_SCRIPT = r"(?:(?:scripts?|bin|tests?)/)?(?:run[-_]?)?tests?\.sh|tests?/run\.sh|(?:scripts?|bin)/test"


def test_commands(project: TrackedFiles, ci: list[Stated]) -> list[Stated]:
    """CI's come first, since those are known to work. Some may publish as well: ask `is_safe` before running one."""
    folders = {path.parent for path in project.files}
    tests = (
        each
        for each in ci
        if each.folder in {ROOT, *folders}
        and "$" not in each.command
        and (shell.is_named_for_tests(each.command) or ecosystems_reached(project, each))
    )
    return list({(each.folder, each.command): each for each in (*tests, *_recipes(project, ROOT))}.values())


def as_written(project: TrackedFiles, stated: list[Stated], ecosystem: str) -> Iterator[Candidate]:
    for each in stated:
        if is_safe(project, each):
            program = shell.words(each.command)[0]
            yield Candidate(
                ecosystem=ecosystem,
                folder=each.folder,
                run=in_folder(each.folder, each.command),
                why=f"from {each.source}",
                programs=() if "/" in program else (program,),
                is_opaque=not ecosystems_reached(project, each),
            )


def _recipes(project: TrackedFiles, folder: PurePosixPath) -> Iterator[Stated]:
    for target in ("test", "tests", "check"):
        for program, rule in (("just", _JUST), ("make", _MAKE)):
            file = recipe_file(project, folder, program)
            if file and re.search(rule.format(target), project.text(file), re.MULTILINE):
                yield Stated(f"{program} {target}", folder, str(file))
    for path in project.under(folder, _SCRIPT):
        interpreter = "bash" if "bash" in project.text(path).partition("\n")[0] else "sh"
        yield Stated(f"{interpreter} {shlex.quote(str(path))}" if path.suffix else f"./{path}", folder, str(path))
