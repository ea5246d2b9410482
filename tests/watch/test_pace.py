import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentdesk.watch.area import LONGEST_WAIT_SECONDS, SHORTEST_GAP_SECONDS, Pace


def reports(events):
    pace, times = Pace(), []
    for now in [*events, math.inf]:
        if pace.due < now:
            times.append(pace.due)
            pace.report(pace.due)
        pace.on_event(now)
    return times


def test_a_burst_is_one_report_soon_after_it():
    assert reports([0, 0.01, 0.05]) == pytest.approx([0.15])


def test_churn_is_reported_once_a_second():
    assert reports([step / 100 for step in range(300)]) == pytest.approx([1, 2, 3], abs=0.05)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(0, 5)).map(sorted))
def test_every_event_is_reported_in_time_and_reports_are_spaced(events):
    times = reports(events)

    assert all(any(event <= time <= event + LONGEST_WAIT_SECONDS for time in times) for event in events)
    assert all(later >= earlier + SHORTEST_GAP_SECONDS for earlier, later in pairwise(times))
