import pytest

from agentdesk.processes.stall import StallTimer


def first_second(outcome, *, speaks_until=0, cpu_share=0.0, paused_until=0):
    """When a timer of 60 s to a stall, and 1,000 s in all, first gives this outcome."""
    now = 0
    timer = StallTimer(60, 1000, lambda: now * cpu_share, 0.05, now)
    for now in range(1, 2000):
        if timer.look(now, min(now, speaks_until), is_paused=now <= paused_until) == outcome:
            return now
    return None


@pytest.mark.parametrize(
    ("outcome", "work", "second"),
    [
        ("quiet", {"speaks_until": 10}, 41),
        ("stalled", {"speaks_until": 10}, 71),
        ("stalled", {"speaks_until": 10, "cpu_share": 0.04}, 71),
        ("stalled", {"speaks_until": 10, "cpu_share": 0.06}, 311),
        ("stalled", {"paused_until": 500}, 561),
        ("stalled", {"speaks_until": 2000}, None),
        ("timed out", {"speaks_until": 2000}, 1001),
        ("timed out", {"speaks_until": 2000, "paused_until": 500}, 1501),
    ],
)
def test_silence_stalls_work_later_if_it_uses_cpu_and_a_pause_counts_for_nothing(outcome, work, second):
    assert first_second(outcome, **work) == second
