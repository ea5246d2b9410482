"""The tests that cards must still run and pass together, since they do so alone. Pure rules.

The trunk's report cannot show that one card silences a test that another adds, or breaks one that another mends.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from agentdesk.gates.reports.cases import Case, CaseOutcome, steady_id

# Parameters and a bench's number may differ from one run to the next.
_VARYING = re.compile(r"\[.*|(?<=/benches/)\d+")

Roll = Counter[tuple[str, str, bool]]
"""By gate and test: under False how often it ran, and under True how often it passed."""


def name_in_roll(id_: str) -> str:
    return _VARYING.sub("", steady_id(id_))


def roll_of(cases: Mapping[str, Sequence[Case]]) -> Roll:
    roll: Roll = Counter()
    for gate, found in cases.items():
        for case in (case for case in found if case.outcome is not CaseOutcome.SKIPPED):
            test = name_in_roll(case.id)
            roll[gate, test, False] += 1
            roll[gate, test, True] += case.outcome is CaseOutcome.PASSED
    return roll


def difference(before: Roll, after: Roll) -> Roll:
    """What a card adds to the roll, and as negative numbers what it takes off."""
    return Counter({key: change for key in before.keys() | after.keys() if (change := after[key] - before[key])})


def lacking(trunk: Roll, differences: Iterable[Roll], together: Roll) -> set[str]:
    """The tests that run or pass less often together than the trunk and each card's own difference add up to."""
    expected = trunk.copy()
    for each in differences:
        expected.update(each)
    return {test for _, test, _ in expected - together}
