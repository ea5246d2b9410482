import pytest

from agentdesk.gates.reports import ctest
from agentdesk.gates.reports.cases import Unreadable

LOG = """\
Test project /shop/build
    Start 1: adds
1/8 Test #1: adds .............................   Passed    0.01 sec
    Start 2: tax rounds up
2/8 Test #2: tax rounds up ....................***Failed    0.00 sec
cart.c:9:rounds_down:PASS
cart.c:12: expected 3
Test project /shop/build/inner
1/1 Test #1: inner ............................***Failed    0.00 sec
0% tests passed, 1 tests failed out of 1
    Start 3: crashes
3/8 Test #3: crashes ..........................***Exception: SegFault  0.00 sec
4/8 Test #4: hangs ............................***Timeout   0.20 sec
5/8 Test #5: missing ..........................***Not Run   0.00 sec
6/8 Test #6: disabled .........................***Not Run (Disabled)   0.00 sec
7/8 Test #7: skips ............................***Skipped   0.00 sec
8/8 Test #8: pattern ..........................***Failed  Required regular expression not found. Regex=[yes
]  0.00 sec

29% tests passed, 5 tests failed out of 7
""".splitlines()


def test_each_way_to_end_has_its_outcome():
    cases = {case.id: case for case in ctest.parse(LOG)}

    assert {name: case.outcome for name, case in cases.items()} == {
        "adds": "passed",
        **dict.fromkeys(["tax rounds up", "crashes", "hangs", "missing", "pattern"], "failed"),
        **dict.fromkeys(["disabled", "skips"], "skipped"),
    }
    assert cases["tax rounds up"].message.startswith("Failed\ncart.c:12: expected 3")


def test_a_repeated_test_counts_once_by_its_last_result():
    first = "    Test #1: adds .....***Failed    0.00 sec"
    last = "1/1 Test #1: adds .....   Passed    0.00 sec"

    assert [case.outcome for case in ctest.parse([LOG[0], first, last, LOG[-1]])] == ["passed"]


@pytest.mark.parametrize(("lines", "fault"), [(LOG[:3], "ends before"), ([*LOG[:3], LOG[-1]], "ran 1 of 8 tests")])
def test_a_run_that_stops_early_is_unreadable(lines, fault):
    with pytest.raises(Unreadable, match=fault):
        list(ctest.parse(lines))
