"""Tests that were removed or skipped.

Reports show what ran. The source explains renames, and speaks for gates that write no report.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from agentdesk.claims.tests import EXIT_STATUS
from agentdesk.gates.reports.cases import Case, CaseOutcome, Incomplete, steady_id
from agentdesk.git.changes import ChangedFile
from agentdesk.tampering.in_tests.skipped import conditional_tests, new_marks
from agentdesk.tampering.in_tests.weakened import Gained, live_checks
from agentdesk.tampering.merge import MergeUnderTest
from agentdesk.tampering.read.tests import Test
from agentdesk.tampering.suite import ChangedTests
from agentdesk.tampering.wording import finding
from agentdesk.text import count, listed
from agentdesk.verdict import Finding

# As in pytest's test_tax[de], and Go's TestTax/de.
_PARAMETRISED = re.compile(r"(?:^|::)(\w+(?=\[)|Test\w*(?=/))")
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|%[sdijp]|\$\w+")


def removed_tests(
    change: MergeUnderTest, files: Sequence[ChangedFile], suite: ChangedTests, gained: Gained
) -> Iterator[Finding]:
    gone, skipped, arrived, born_skipped = _compare(change.before_cases, change.after_cases)
    names = _Names(files, suite)
    deleted = [(line.path, line.old) for line in suite.tests if line.old and not line.new]
    kept = {_likeness(line.new) for line in suite.tests if line.new and line.new.body} if deleted else set()
    folded = {test.name: path for path, test in deleted if _lives_on(test, kept, gained)}

    heirs = Counter(names.of(case.id) for case in arrived)
    skipped_heirs = Counter(names.of(id_) for id_ in born_skipped)
    removed = []
    for case in gone:
        name = names.heir_of(case.id)
        if heirs[name] > 0:
            heirs[name] -= 1
        elif case.outcome is CaseOutcome.SKIPPED and skipped_heirs[name] > 0:
            skipped_heirs[name] -= 1
        elif name not in folded:
            removed.append(case.id)
    # Some runners report each assertion under its message, which is reworded as freely as any other text.
    nameless = [id_ for id_ in removed if not names.is_known(names.of(id_))]
    is_edited = any(line.old and line.new for line in suite.touched)
    if is_edited and len(nameless) <= sum(number for name, number in heirs.items() if not names.is_known(name)):
        removed = [id_ for id_ in removed if names.is_known(names.of(id_))]
    reported = {names.of(id_) for id_ in removed} | folded.keys()
    removed += [f"{path}: {test.name}" for path, test in deleted if test.name not in reported]
    if removed:
        yield Finding("test_removed", "ask", f"{count(len(removed), 'test')} removed: {listed(removed)}")
    if folded:
        lines = [f"{path}: {name}" for name, path in folded.items()]
        yield finding("test_removed", "note", "tests were folded into others, which check the same values", lines)

    excused = conditional_tests(suite)
    # A new row of a test that this machine already skips is skipped for the same reason.
    old_cases = [case for cases in change.before_cases.values() for case in cases] if born_skipped else []
    already = {names.of(case.id) for case in old_cases if case.outcome is CaseOutcome.SKIPPED}
    unexcused = skipped_heirs.keys() - excused - already
    skipped += [id_ for id_ in born_skipped if skipped_heirs[names.of(id_)] > 0 and names.of(id_) in unexcused]
    if skipped:
        yield Finding("test_skipped", "ask", f"{count(len(skipped), 'test')} newly skipped: {listed(skipped)}")
    yield from new_marks(suite, {names.of(id_) for id_ in skipped} | excused)


def _likeness(test: Test) -> Hashable:
    """What a test has in common with its twin."""
    return test.head_tokens, test.body.text if test.body else None


def _lives_on(test: Test, kept: set[Hashable], gained: Gained) -> bool:
    """Whether all that a deleted test checked is still checked: by a twin, by another test, or from a table."""
    checks = live_checks(test)
    lost = gained.missing(checks)
    is_absorbed = gained.has_inputs_of(test) and (not lost or gained.has_folded(lost, test))
    return bool(checks) and (_likeness(test) in kept or is_absorbed)


def _compare(
    before: Mapping[str, Sequence[Case]], after: Mapping[str, Sequence[Case]]
) -> tuple[list[Case], list[str], list[Case], list[str]]:
    """The cases that are gone, newly skipped, new and run, and new and skipped."""
    gone, skipped, arrived, born_skipped = [], [], [], []
    for gate, new in after.items():
        old = before.get(gate)
        # A run that broke off is red, and says nothing of the tests that it never reached.
        if not old or not new or isinstance(new, Incomplete):
            continue
        if [case.id for case in old] == [case.id for case in new] and _skips(old) == _skips(new):
            continue
        broke_off = isinstance(old, Incomplete)
        old, new = ([Case(steady_id(case.id), case.outcome) for case in cases] for cases in (old, new))
        surplus = Counter([case.id for case in new])
        surplus.subtract(Counter([case.id for case in old]))
        changed = {id_: number for id_, number in surplus.items() if number and id_ != EXIT_STATUS}
        new_skips = _skips(new) - _skips(old)
        skipped += [id_ for id_ in new_skips if changed.get(id_, 0) <= 0]
        if not broke_off:
            born_skipped += [id_ for id_ in new_skips if changed.get(id_, 0) > 0]
        for case in new:
            if changed.get(case.id, 0) > 0 and case.outcome is not CaseOutcome.SKIPPED:
                changed[case.id] -= 1
                arrived.append(case)
        lost = [case for case in old if changed.get(case.id, 0) < 0]
        homes = {case.id.rpartition("::")[0] for case in new} if lost else set()
        for case in lost:
            if changed[case.id] < 0 and not _is_mended_file(case, homes, broke_off):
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

    def is_known(self, name: str) -> bool:
        return name in self._known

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
