"""The rules that set each part of a claim beside the facts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from agentdesk.claims.commands import is_run_by
from agentdesk.claims.files import Files
from agentdesk.claims.new_tests import NewTests
from agentdesk.claims.record import CheckedLine, ClaimResult, Part
from agentdesk.claims.tally import Tally
from agentdesk.claims.tests import candidates
from agentdesk.gates.reports.cases import Case, Incomplete
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding, FindingKind, Verdict

_Ruled = tuple[ClaimResult, str]

_SAYS_ALL = re.compile("^all |所有|全|均|都", re.IGNORECASE)
_OVER = ("done", "dropped")
_EMPTY_BY_DESIGN = ("__init__.py", "py.typed", ".gitkeep", ".keep", ".nojekyll")


class Facts(Struct, frozen=True):
    verdict: Verdict
    cases: Mapping[str, Sequence[Case]]
    """By gate, on the merged tree. A gate that was BLOCKED has none."""
    files: Files
    cards: Mapping[str, str]
    """Each card's state, by id."""
    trunk_moved: bool = False
    """The merged tree holds work that the card has not seen, and so perhaps more tests."""
    commands: Sequence[str] = ()
    """What the gates run."""
    new_tests: NewTests | None = None
    """None where the trunk's tests are not known."""


class Checked(Struct, frozen=True):
    lines: tuple[CheckedLine, ...] = ()
    unmentioned: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    void_cards: tuple[str, ...] = ()
    """Done, though the test that they track still fails."""


def check_claim(parts: Sequence[Part], facts: Facts) -> Checked:
    tally = Tally(facts.cases)
    owned = {test for part in parts if part.kind == "known_red" for test in _tracked_failures(part, tally)}
    unowned = [test for test in tally.failing if test not in owned]
    lines, findings, void_cards = [], [], []
    for part in parts:
        kind: FindingKind = "claim_false"
        if part.kind == "known_red":
            kind = "known_red_void"
            card = part.card if part.card in facts.cards else part.card.lower()
            still_red = _tracked_failures(part, tally) or ([] if tally.tests else tally.failed_gates)
            ruling, found = _known_red(card, facts.cards.get(card), still_red)
            if still_red and facts.cards.get(card) == "done":
                void_cards.append(card)
        elif part.kind in ("added", "changed", "deleted"):
            ruling, found = _file_count(part, facts.files), describe_files(facts.files)
        else:
            ruling, found = _within_the_gates(part, facts, tally, _about_tests(part, facts, tally, unowned))
        lines.append(CheckedLine(part.said, one_line(found, 400), ruling))
        if ruling == "false":
            findings.append(Finding(kind, "refuse", f'said "{part.said}"; found {lines[-1].found}'))
    unmentioned = _unmentioned(parts, lines, facts.files, tally, unowned)
    return Checked(tuple(lines), tuple(unmentioned), tuple(findings), tuple(dict.fromkeys(void_cards)))


def describe_files(files: Files) -> str:
    rest = [(name, len(getattr(files, name))) for name in Files.__struct_fields__ if name != "added"]
    return ", ".join([f"{len(files.added)} added", *(f"{n} {name.replace('_', ' ')}" for name, n in rest if n)])


def _tracked_failures(part: Part, tally: Tally) -> list[str]:
    """A known red that names no test speaks for one failure."""
    if not part.test:
        return tally.failing[:1]
    failing = set(tally.failing)
    return [test for test in candidates(part.test, {case.id for case in tally.tests}) if test in failing]


def _known_red(card: str, state: str | None, still_red: list[str]) -> _Ruled:
    if state is None:
        return "false", f"no card '{card}'"
    if state in _OVER:
        return "false", f"{card} is {state}" + (f", and {listed(still_red)} still fails" if still_red else "")
    if not still_red:
        return "unchecked", f"{card} is {state}, and no such failure was seen"
    return "true", f"{card} is {state}, and {listed(still_red)} fails"


def _file_count(part: Part, files: Files) -> ClaimResult:
    new = len(files.added) + len(files.empty) + len(files.copied)
    if part.kind == "added":
        by_design = sum(PurePosixPath(path).name in _EMPTY_BY_DESIGN for path in files.empty)
        readings = set(range(len(files.added), len(files.added) + by_design + 1))
    elif part.kind == "deleted":
        readings = {len(files.deleted), len(files.deleted) + len(files.renamed)}
    else:
        edited = len(files.modified) + len(files.barely_touched)
        kept = edited + len(files.renamed)
        readings = {len(files.modified), edited, kept, kept + new, kept + new + len(files.deleted)}
    if part.number in readings:
        return "true"
    return "false" if part.from_flag or part.number > max(readings) else "unchecked"


def _within_the_gates(part: Part, facts: Facts, tally: Tally, ruled: _Ruled) -> _Ruled:
    """The gates can neither refute nor confirm what is said of tests that they may not run."""
    ruling, found = ruled
    is_count = part.kind in ("passed", "ratio", "total")
    if part.kind == "new_tests" or ruling == "unchecked" or (ruling == "true" and is_count):
        return ruled
    if other := next((command for command in part.commands if not is_run_by(command, facts.commands)), None):
        return "unchecked", f"{found}; no gate runs `{other}`"
    unknown = [suite for suite in part.suites if not tally.named([suite]) and (is_count or suite in part.scope)]
    if unknown and not (is_count and tally.failing and part.number <= len(tally.tests)):
        return "unchecked", f"{found}; no gate is known to count {listed(unknown)}"
    return ruled


def _about_tests(part: Part, facts: Facts, tally: Tally, unowned: list[str]) -> _Ruled:
    if facts.verdict is Verdict.BLOCKED:
        return "unchecked", "no verdict from the gates"
    if part.kind in ("all_green", "all_pass", "rest_pass"):
        ruling, found = _everything(part, facts, tally, unowned)
    elif not tally.tests:
        return "unchecked", "no report that counts tests"
    elif part.kind == "failed":
        ruling, found = _failed(part, tally)
    elif part.kind == "total":
        ruling, found = _total(part, tally)
    elif part.kind == "new_tests":
        ruling, found = _new_tests(part, facts.new_tests)
    else:
        ruling, found = _ratio(part, tally) if part.kind == "ratio" else _passed(part, tally, facts.trunk_moved)
    # One gate's FAIL hides another's BLOCKED in the verdict.
    unfinished = [gate for gate, cases in facts.cases.items() if not cases or isinstance(cases, Incomplete)]
    counts_all = part.kind in ("total", "new_tests")
    if unfinished and (ruling == "true" or not tally.failing or counts_all) and part.kind != "all_green":
        return "unchecked", f"{found}; {listed(unfinished)} did not finish"
    return ruling, found


def _everything(part: Part, facts: Facts, tally: Tally, unowned: list[str]) -> _Ruled:
    if facts.verdict is Verdict.PASS and not tally.failing:
        return "true", str(tally.whole) if tally.tests else "every gate passed"
    if tally.failing:
        found = f"{tally.whole}: {listed(tally.failing)}"
    else:
        found = f"{listed(tally.failed_gates) or 'a gate'} failed"
    if named := tally.named(part.scope):
        red = next((group for group in named if group.counts.failed), None)
        if not red:
            return "true", str(named[0])
    elif part.scope:
        return "unchecked", found
    if tally.failing and not unowned and not tally.failed_gates:
        return "true", found
    # The gate that failed may be a linter, of which "the tests pass" says nothing.
    if part.kind == "rest_pass" or (part.kind == "all_pass" and tally.tests and not unowned):
        return "unchecked", found
    return "false", found


def _passed(part: Part, tally: Tally, trunk_moved: bool) -> _Ruled:
    whole, number = tally.whole, part.number
    named = tally.named(part.scope)
    hides_failures = bool(_SAYS_ALL.search(part.said)) and whole.counts.failed and not part.scope
    if number == whole.counts.passed and not hides_failures:
        return "true", str(whole)
    if number > whole.counts.passed or (number == whole.counts.passed and not named):
        return "false", str(whole)
    groups = named or [group for group in tally.groups if not part.from_flag or group.name in tally.gates]
    if match := next((group for group in groups if group.counts.passed == number), None):
        return "true", str(match)
    if named and all(number > group.counts.passed for group in named):
        return "false", str(named[0])
    return "false" if hides_failures or (part.from_flag and not trunk_moved) else "unchecked", str(whole)


def _total(part: Part, tally: Tally) -> _Ruled:
    if part.number > len(tally.tests):
        return "false", str(tally.whole)
    match = next((group for group in [tally.whole, *tally.groups] if group.has_size(part.number)), None)
    return ("true", str(match)) if match else ("unchecked", str(tally.whole))


def _new_tests(part: Part, new: NewTests | None) -> _Ruled:
    if not new:
        return "unchecked", "no whole report from the trunk"
    found = count(new.reported, "new test")
    if part.number in (new.reported, new.functions):
        return "true", found
    return "false" if part.number > new.at_most else "unchecked", found


def _failed(part: Part, tally: Tally) -> _Ruled:
    named = tally.named(part.scope)
    group = named[0] if named else tally.whole
    if part.number == group.counts.failed:
        return "true", str(group)
    hides_some = part.number < group.counts.failed and (named or not part.scope)
    return "false" if hides_some else "unchecked", str(group)


def _ratio(part: Part, tally: Tally) -> _Ruled:
    named = tally.named(part.scope)
    same_size = [group for group in named or [tally.whole, *tally.groups] if group.has_size(part.total)]
    if match := next((group for group in same_size if group.counts.passed == part.number), None):
        return "true", str(match)
    if short := next((group for group in same_size if group.counts.passed < part.number), None):
        return "false", f"{short.counts.passed}/{part.total}: {short}"
    groups = named or [tally.whole]
    too_many = all(part.number > group.counts.passed for group in groups) and (named or not part.scope)
    return "false" if too_many else "unchecked", str(groups[0])


def _unmentioned(
    parts: Sequence[Part], lines: Sequence[CheckedLine], files: Files, tally: Tally, unowned: list[str]
) -> Iterator[str]:
    confirmed = {part.kind for part, line in zip(parts, lines, strict=True) if line.ruling == "true"}
    if unowned and "failed" not in confirmed:
        yield f"{count(len(unowned), 'failing test')}: {listed(unowned)}"
    if tally.failed_gates:
        yield f"{count(len(tally.failed_gates), 'failed gate')}: {listed(tally.failed_gates)}"
    if tally.whole.counts.skipped:
        yield count(tally.whole.counts.skipped, "skipped test")
    for name in ("deleted", "renamed", "added"):
        if (paths := getattr(files, name)) and name not in confirmed:
            yield f"{count(len(paths), 'file')} {name}: {listed(paths)}"
