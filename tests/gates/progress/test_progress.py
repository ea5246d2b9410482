import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.gates.progress.read import Progress, read_progress


@pytest.mark.parametrize(
    ("log", "fraction", "step"),
    [
        ("4/9 assets", 4 / 9, "4/9 assets"),
        ("packed 4/9 assets...", 4 / 9, "4/9 assets"),
        ("[4/9] assets", 4 / 9, "4/9 assets"),
        ("[31/52] Building CXX object a/b.o", 31 / 52, "31/52"),
        ("[ 3/52] compiling a.c", 3 / 52, "3/52"),
        ("Step 2/8 : RUN make", 2 / 8, "2/8"),
        ("3/4 src/cart.js", 3 / 4, "3/4"),
        ("file 3 of 12.", 3 / 12, "3/12"),
        ("copied 3 of 12 from the cache", 3 / 12, "3/12"),
        ("2026/01/02 10:00:00 1/4 shards", 1 / 4, "1/4 shards"),
        (" 45%|████▌     | 450/1000 [00:04<00:05, 9.9it/s]", 0.45, "450/1000"),
        ("tests/test_a.py ....F..    [ 57%]", 0.57, "57%"),
        ("tests/test_coverage.py::test_cut[1/2] PASSED [  7%]", 0.07, "7%"),
        ("[gw1] [100%] PASSED tests/test_a.py::test_b", 1, "100%"),
        ("." * 100_000 + " [ 57%]", 0.57, "57%"),
        ("Downloading 99.9%", pytest.approx(0.999), "99%"),
        ("1/9\n2/9\nwaiting for the lock\n", 2 / 9, "2/9"),
        ("a.py .. [100%]\nName Stmts Miss Cover\na.py   10   2   80%\nTOTAL   10   2   80%", 1, "100%"),
        ("1..4", 0, "0/4"),
        ("1..4\r\nok 1\r\nnot ok 2 - cuts 1/2\r\n    1..9\r\n    ok 1\r", 0.5, "2/4"),
        ("ok 1\nok 2", None, "test 2"),
        ("ok 1\nok 2\n1..2\n# pass 2", 1, "2/2"),
        ("ok 1\nok 2\n1..2\nok 1", None, "test 1"),
        ("1..2\nok 1\nok 2\n1..2\nok 1", 0.5, "1/2"),
        ("ok 1\nTAP version 14\n1..1", 0, "0/1"),
        ("running 4 tests", 0, "0/4"),
        ("running 1 test\ntest a ... ok\nrunning 4 tests\ntest b ... FAILED\ntest c ... ", 0.25, "1/4"),
        ("running 1 test\ntest a ... ok\nrunning 0 tests", 1, "1/1"),
        ("test cart::adds ... ok", None, "cart::adds"),
    ],
    ids=lambda value: repr(value)[-50:],
)
def test_the_latest_step_is_read(log, fraction, step):
    assert read_progress(log.split("\n")) == Progress(fraction, step)


@pytest.mark.parametrize(
    "line",
    [
        "",
        "built on 3/12/2026",
        "2026/01/02 started",
        "expires 09/2027",
        "wrote build/1/2",
        "open 1/2/notes.txt",
        "see 1/2.png",
        "HTTP/1.1 200",
        "python 3.11/3.12",
        "listening on 10.0.0.0/24",
        "9/4",
        "0/0",
        "1..0 # SKIP",
        "grew by 250%",
        "GET /a%20b 5%2F",
        "cart.py      120     12    90%   4-9",
        "TOTAL   120   12   30   2   88.5%",
        "ok  \texample.com/shop\t0.1s\tcoverage: 80.0% of statements",
        "Statements   : 80% ( 4/5 )",
        "cart.rs  80.00%  75.00%",
        "⎯⎯⎯⎯[1/2]⎯",
        "E   where 1/2 == half()",
        "    assert share == 1 / 2",
        '{"Action":"output","Output":"got 1/2 of it"}',
    ],
)
def test_other_numbers_are_not_progress(line):
    assert read_progress([line]) is None


PIECES = [
    "ok ",
    "1..",
    "running ",
    " tests",
    "test a ... ok",
    "/",
    " of ",
    "%",
    "[",
    "]",
    " ",
    "0",
    "3",
    "99",
]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join)))
def test_any_log_gives_a_drawable_bar_and_a_short_step(lines):
    if progress := read_progress(lines):
        assert progress.fraction is None or 0 <= progress.fraction <= 1
        assert len(progress.step) <= 40
