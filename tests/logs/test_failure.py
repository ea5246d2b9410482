import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.logs.failure import failure_lines

BEFORE = "TypeError: thrown on purpose by a test\n" + "building an asset\n  ✓ reports an error\n" * 40
AFTER = (
    "cleaning up\n" * 30
    + """\
----------|---------|----------|---------|
File      | % Stmts | % Branch | % Funcs |
 errors.js |     100 |    87.5 |     100 |
shop/errors.py      385      3    99%
Tests: 0 failed, 40 passed
npm error Lifecycle script `test` failed with error:
npm ERR! code 1
 ELIFECYCLE  Test failed. See above for more details.
make: *** [Makefile:4: test] Error 1
"""
)


@pytest.fixture
def excerpt(tmp_path):
    def of(text, count=8):
        (tmp_path / "log").write_text(text)
        return failure_lines(tmp_path / "log", count)

    return of


@pytest.mark.parametrize(
    "failure",
    [
        "src/cart.c:12:5: error: expected ';' before 'return'\n   12 |     return total",
        "/usr/bin/ld: cart.o: undefined reference to `tax'",
        "src/cart.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        "error[E0425]: cannot find value `tax` in this scope\n --> src/lib.rs:2:5",
        "# shop\n./cart.go:2:13: undefined: tax",
        "[ERROR] /shop/src/Cart.java:[4,9] cannot find symbol",
        "/shop/src/cart.js\n  3:7  error  'tax' is never used  no-unused-vars",
        "shop/cart.py:1:8: F401 'os' imported but unused",
        "F401 [*] `os` imported but unused\n --> shop/cart.py:1:8",
        'Traceback (most recent call last):\n  File "check.py", line 2, in <module>\n    total()\nKeyError: 3',
        "AssertionError [ERR_ASSERTION]: 3 == 4\n    at check (test.js:2:8)",
        "cart: cart.c:9: main: Assertion `total == 3' failed.",
        "[fail] The total [3][4]",
        "cart_test.cc:9: Failure\n[  FAILED  ] Cart.Total (0 ms)",
    ],
)
def test_the_failure_is_found_among_passing_tests_tables_and_epilogues(excerpt, failure):
    assert failure in "\n".join(excerpt(f"{BEFORE}{failure}\n{AFTER}"))


def test_a_passing_check_that_speaks_of_failure_is_not_quoted(excerpt):
    assert excerpt("[pass] No such file - should fail\ncart.c:3:test_error:PASS\nit broke") == ["it broke"]


def test_go_events_are_quoted_as_the_text_that_they_carry(excerpt):
    texts = ["=== RUN   TestTax", "    tax_test.go:9: got 4", "--- FAIL: TestTax (0.00s)"]
    events = [{"Time": "", "Action": "output", "Output": f"{text}\n"} for text in texts] + [
        {"Time": "", "Action": "fail"}
    ]

    assert excerpt("\n".join([*map(json.dumps, events), '{"Time": cut'])) == [*texts[1:], '{"Time": cut']


def test_of_many_errors_the_first_is_shown(excerpt):
    errors = [f"cart.c:{line}:1: error: unknown type" for line in range(1, 60)]

    assert excerpt("\n".join(errors), 3) == errors[:3]


def test_a_plain_word_is_enough_where_nothing_clearer_is_there(excerpt):
    assert "the price check failed" in excerpt(f"the price check failed\n{AFTER}")


def test_with_no_sign_of_a_failure_it_is_the_last_lines_before_the_epilogue(excerpt):
    assert excerpt("one\n\x1b[31mtwo\x1b[0m\r\nthree\nmake: *** [Makefile:4: test] Error 1\n", 2) == ["two", "three"]


def test_a_failure_in_the_middle_of_a_huge_log_is_found_in_little_memory(tmp_path):
    filler = (b"." * 9999 + b"\n") * 2000
    (tmp_path / "log").write_bytes(filler + b"cart.c:1:1: error: here\n" + filler)
    tracemalloc.start()
    try:
        assert "cart.c:1:1: error: here" in failure_lines(tmp_path / "log", 8)
        assert tracemalloc.get_traced_memory()[1] < len(filler) // 2
    finally:
        tracemalloc.stop()


def test_a_missing_log_has_no_lines(tmp_path):
    assert failure_lines(tmp_path / "gone", 8) == []


@given(st.lists(st.sampled_from(["KeyError: 3", "error: a", "text", "failed"]), min_size=1), st.integers(1, 12))
def test_it_is_never_empty_or_longer_than_asked(excerpt, lines, count):
    assert 0 < len(excerpt("\n".join(lines), count)) <= count


def test_a_refused_push_shows_the_failure_and_not_the_end_of_the_log(repo):
    repo.gate("cat build.log; exit 2")
    repo.commit({"build.log": f"{BEFORE}src/cart.c:12:5: error: expected ';'\n{AFTER}"})
    repo.git("commit", "-qam", "Gate the build")

    push = repo.git("push", check=False)

    assert "src/cart.c:12:5: error: expected ';'" in push.stderr
    assert "npm ERR!" not in push.stderr
