"""How many tests a change adds, by each way in which an honest writer might count them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.claims.tests import EXIT_STATUS
from agentdesk.gates.reports.cases import Case
from agentdesk.git.run import git

_TEST_SIDE = re.compile(r"test|spec|fixture|e2e|\.feature\b|\.rs\b", re.IGNORECASE)
_DECLARATION = re.compile(
    r"\s*(?:(?:async )?def test|func (?:Test|Fuzz|Example|Benchmark)|#\[(?:\w+::)*\w*test|@[Tt]est|\[(?:Fact|Test)"
    r"|(?:await )?(?:t\.)?(?:x?it|test|specify|Run)(?:\.\w+)*[ (]+[\"'`]|Scenario)"
)
# An assertion, or a row in a table of cases.
_CHECK = re.compile(r"\s*(?:[{(\[\"'-]|>>>|t\.\w+\(|pytest\.param|.{0,40}?(?:assert|expect|require\.|check|should))")


class NewTests(Struct, frozen=True):
    reported: int = 0
    """Cases that the gates report on the merged tree, and not on the trunk."""
    functions: int = 0
    """The same, with a test's parameters and subtests counted as one."""
    at_most: int = 0
    """The highest count that the change could bear out."""


def count_new_tests(
    repo: Path, fork: str, tip: str, before: Mapping[str, Sequence[Case]], after: Mapping[str, Sequence[Case]]
) -> NewTests:
    old, new = _ids(before), _ids(after)
    reported = (new - old).total()
    functions = len({_function(id_) for id_ in new} - {_function(id_) for id_ in old})
    lines, files = _added_to_tests(repo, fork, tip)
    declared = sum(bool(_DECLARATION.match(line)) for line in lines)
    # Where the gates do not show all that was written, a loop or a table may make a test of any line.
    is_shown = 0 < reported >= declared
    written = sum(bool(_CHECK.match(line)) for line in lines) if is_shown else len(lines)
    return NewTests(reported, functions, max(reported, written, files))


def _ids(cases: Mapping[str, Sequence[Case]]) -> Counter[str]:
    """How often each id occurs. A test that two gates run is still one test."""
    ids = Counter[str]()
    for found in cases.values():
        ids |= Counter(case.id for case in found if case.id != EXIT_STATUS)
    return ids


def _function(id_: str) -> str:
    home, mark, name = id_.partition("::")
    return home + mark + re.split(r"[\[/]", name)[0]


def _added_to_tests(repo: Path, before: str, after: str) -> tuple[list[str], int]:
    """The lines that tests, their fixtures and doctests gained, and the number of such files."""
    lines, files, is_test_side = [], 0, False
    for line in git(repo, "diff-tree", "-r", "-p", "-U0", "--find-renames", before, after).split("\n"):
        if line.startswith("diff --git "):
            is_test_side = bool(_TEST_SIDE.search(line))
            files += is_test_side
        elif line.startswith("+") and not line.startswith("+++ ") and (added := line[1:].strip()):
            lines += [added] if is_test_side or added.startswith(">>>") or _DECLARATION.match(added) else []
    return lines, files
