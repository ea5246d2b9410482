"""Tests that were removed or skipped.

Reports show what ran. The source explains renames, and speaks for gates that write no report.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from agentdesk.claims.tests import EXIT_STATUS
from agentdesk.gates.reports.cases import Case, CaseOutcome, Incomplete
from agentdesk.git.changes import ChangedFile
from agentdesk.tampering.read.tokens import Tokens, outline
from agentdesk.tampering.suite import ChangedTests, MergeUnderTest
from agentdesk.text import count, listed
from agentdesk.verdict import Finding

_MARK = re.compile(
    r"""\b(?:mark|pytest|unittest|self|t|this|test|it|describe|suite)\ \.\ (?:concurrent\ \.\ )?
          (?P<called>[sS]kip\w*|xfail|importorskip|todo|only|failing|fails|fixme|runIf)\b
      | \b(?P<named>expectedFailure|xit|xtest|xdescribe|fdescribe|Disabled)\b
      | [{,]\ (?P<option>skip|todo|only)\ :\ (?:true|"")
      | \#\ \[\ (?P<attribute>ignore)\b""",
    re.VERBOSE,
)
# As in pytest's test_tax[de], and Go's TestTax/de.
_PARAMETRISED = re.compile(r"(?:^|::)(\w+(?=\[)|Test\w*(?=/))")
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|%[sdijp]|\$\w+")
_CONDITIONAL = re.compile(r'\b(?:skip[iI]f|skipUnless|importorskip|runIf)\b(?! \( [tT]rue)|\bskip : (?!true|"")')


def removed_tests(change: MergeUnderTest, files: Sequence[ChangedFile], suite: ChangedTests) -> Iterator[Finding]:
    gone, skipped, arrived, born_skipped = _compare(change.before_cases, change.after_cases)
    names = _Names(files, suite)

    heirs = Counter(names.of(case.id) for case in arrived)
    skipped_heirs = Counter(names.of(id_) for id_ in born_skipped)
    removed = []
    for case in gone:
        name = names.heir_of(case.id)
        if heirs[name] > 0:
            heirs[name] -= 1
        elif case.outcome is CaseOutcome.SKIPPED and skipped_heirs[name] > 0:
            skipped_heirs[name] -= 1
        else:
            removed.append(case.id)
    reported = {names.of(id_) for id_ in removed}
    removed += [f"{t.path}: {t.old.name}" for t in suite.tests if t.old and not t.new and t.old.name not in reported]
    if removed:
        yield Finding("test_removed", "ask", f"{count(len(removed), 'test')} removed: {listed(removed)}")

    # A new test that needs another platform or package hides nothing.
    excused = _conditional_tests(suite)
    skipped += [id_ for id_ in born_skipped if skipped_heirs[names.of(id_)] > 0 and names.of(id_) not in excused]
    if skipped:
        yield Finding("test_skipped", "ask", f"{count(len(skipped), 'test')} newly skipped: {listed(skipped)}")
    if marks := list(_new_marks(suite, {names.of(id_) for id_ in skipped} | excused)):
        yield Finding("test_skipped", "ask", f"newly marked: {listed(marks)}")


def _compare(
    before: Mapping[str, Sequence[Case]], after: Mapping[str, Sequence[Case]]
) -> tuple[list[Case], list[str], list[Case], list[str]]:
    """The cases that are gone, newly skipped, new and run, and new and skipped."""
    gone, skipped, arrived, born_skipped = [], [], [], []
    for gate, new in after.items():
        old = before.get(gate)
        # A run that broke off is red, and says nothing of the tests that it never reached.
        if not old or not new or isinstance(new, Incomplete) or old == new:
            continue
        surplus = Counter([case.id for case in new])
        surplus.subtract(Counter([case.id for case in old]))
        changed = {id_: number for id_, number in surplus.items() if number and id_ != EXIT_STATUS}
        new_skips = _skips(new) - _skips(old)
        skipped += [id_ for id_ in new_skips if changed.get(id_, 0) <= 0]
        if not isinstance(old, Incomplete):
            born_skipped += [id_ for id_ in new_skips if changed.get(id_, 0) > 0]
        for case in new:
            if changed.get(case.id, 0) > 0 and case.outcome is not CaseOutcome.SKIPPED:
                changed[case.id] -= 1
                arrived.append(case)
        lost = [case for case in old if changed.get(case.id, 0) < 0]
        homes = {case.id.rpartition("::")[0] for case in new} if lost else set()
        for case in lost:
            if changed[case.id] < 0 and not _is_mended_file(case, homes, isinstance(old, Incomplete)):
                changed[case.id] += 1
                gone.append(case)
    return gone, skipped, arrived, born_skipped


def _skips(cases: Sequence[Case]) -> Counter[str]:
    skipped = CaseOutcome.SKIPPED
    return Counter([case.id for case in cases if case.outcome is skipped])


def _is_mended_file(case: Case, homes: set[str], broke_off: bool) -> bool:
    """Whether a case stood for a file or suite that failed to load. Such a case goes when it loads."""
    is_file = re.fullmatch(r"(?:/.*|\S+)\.[cm]?[jt]sx?", case.id)
    return case.outcome is CaseOutcome.FAILED and bool(broke_off or is_file or case.id in homes)


class _Names:
    """Maps an id in a report to the test's name in the source, which all its parameters share."""

    def __init__(self, files: Sequence[ChangedFile], suite: ChangedTests) -> None:
        self._known = {test.name for line in suite.tests for test in (line.old, line.new) if test}
        self._templates = {name: _fixed_parts(name) for name in self._known if _PLACEHOLDER.search(name)}
        self._renamed = {t.old.name: t.new.name for t in suite.tests if t.old and t.new and t.old.name != t.new.name}
        # Some runners make a test of each file.
        for file in files:
            if file.old_blob == file.new_blob:
                old, new = PurePosixPath(file.old_path), PurePosixPath(file.new_path)
                self._renamed |= {old.stem: new.stem, old.name: new.name, str(old): str(new)}

    def of(self, id_: str) -> str:
        whole = id_.rpartition("::")[2]
        name = parametrised[1] if (parametrised := _PARAMETRISED.search(id_)) else whole
        # Jest and Vitest put the names of the suites in front.
        endings = [name, whole, *(whole[space.end() :] for space in re.finditer(" ", whole[:500]))]
        known = next((ending for ending in endings if ending in self._known), None)
        return known or next((text for text, parts in self._templates.items() if _fills(whole, parts)), name)

    def heir_of(self, id_: str) -> str:
        name = self.of(id_)
        return self._renamed.get(name, name)


def _fixed_parts(template: str) -> list[str]:
    return [part for part in _PLACEHOLDER.split(template) if part]


def _fills(name: str, parts: list[str]) -> bool:
    for part in parts:
        _, found, name = name.partition(part)
        if not found:
            return False
    return bool(parts)


def _conditional_tests(suite: ChangedTests) -> set[str]:
    new_files = {e.file.path for e in suite.sources if not e.file.old_path and _is_conditional(e.new.support)}
    added = [(line.path, line.new) for line in suite.tests if line.new and not line.old]
    return {test.name for path, test in added if path in new_files or _is_conditional(test.head + test.body)}


def _is_conditional(tokens: Tokens) -> bool:
    return bool(_CONDITIONAL.search(outline(tokens)))


def _new_marks(suite: ChangedTests, reported: set[str]) -> Iterator[str]:
    """The new skips and xfails in the source.

    A report does not show a lenient xfail on a passing test, or a skip that waits for another machine.
    """
    for line in suite.tests:
        if line.new and line.new.name not in reported and line.new != line.old:
            old = _marks(line.old.head + line.old.body) if line.old else Counter()
            for mark in _marks(line.new.head + line.new.body) - old:
                # In a new test, a call to skip is mostly under a condition. If it is taken, the report shows it.
                if line.old or mark in _marks(line.new.head):
                    yield f"{mark} on {line.new.name} in {line.path}"
    for edited in suite.sources:
        old = _marks(edited.old.support)
        for mark in _marks(edited.new.support) - old:
            if edited.old.tests or mark in ("only", "xfail"):
                yield f"{mark} in {edited.file.path}"


def _marks(tokens: Tokens) -> Counter[str]:
    return Counter(match[match.lastgroup or 0] for match in _MARK.finditer(outline(tokens)))
