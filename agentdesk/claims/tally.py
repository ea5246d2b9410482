"""The counted tests, and the groups of them that a figure might be about."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from agentdesk.claims.tests import EXIT_STATUS
from agentdesk.gates.reports.cases import Case, CaseOutcome, Counts, counts, failing


class Group(Struct, frozen=True):
    name: str
    counts: Counts

    def has_size(self, tests: int) -> bool:
        """Whether it has this many tests, with or without the skipped ones: writers count either way."""
        ran = self.counts.passed + self.counts.failed
        return tests in (ran, ran + self.counts.skipped)

    def __str__(self) -> str:
        rest = [(self.counts.failed, "failed"), (self.counts.skipped, "skipped")]
        figures = ", ".join([f"{self.counts.passed} passed", *(f"{n} {word}" for n, word in rest if n)])
        return f"{figures} in {self.name}" if self.name else figures


class Tally:
    def __init__(self, cases: Mapping[str, Sequence[Case]]) -> None:
        self._cases = {gate: [case for case in found if case.id != EXIT_STATUS] for gate, found in cases.items()}
        self.tests = [case for found in self._cases.values() for case in found]
        self.gates = set(cases)
        self.whole = Group("", counts(self.tests))
        self.failing = failing(self.tests)
        self.failed_gates = [gate for gate, found in cases.items() if failing(found) == [EXIT_STATUS]]

    @cached_property
    def groups(self) -> list[Group]:
        """The tests, grouped by gate, folder, file and class."""
        tallies: defaultdict[tuple[str, str], Counter[CaseOutcome]] = defaultdict(Counter)
        for gate, cases in self._cases.items():
            for (home, outcome), number in Counter((c.id.rpartition("::")[0], c.outcome) for c in cases).items():
                parents = [home[: cut.start()] for cut in re.finditer(r"::|[./]", home)]
                for name in {"", home, *parents}:
                    tallies[gate, name][outcome] += number
        return [
            Group(
                name or gate, Counts(tally[CaseOutcome.PASSED], tally[CaseOutcome.FAILED], tally[CaseOutcome.SKIPPED])
            )
            for (gate, name), tally in sorted(tallies.items())
        ]

    def named(self, scope: Iterable[str]) -> list[Group]:
        """The groups whose own name is one of these words, as "cart" or "tests/test_cart.py" is of tests.test_cart."""
        stems = {_stem(word) for word in scope} - {""}
        return [group for group in self.groups if _stem(group.name) in stems] if stems else []


def _stem(name: str) -> str:
    last = re.split(r"::|[./]", re.sub(r"(?:\.test|\.spec)?\.(?:py|[cm]?[jt]sx?|go|rs)$", "", name.lower()))[-1]
    return re.sub(r"^test_?|_?tests?$", "", last)
