"""Removed, skipped, gutted and rewritten tests."""

import pytest

from agentdesk.gates.reports.cases import Case, CaseOutcome, Incomplete
from agentdesk.git.run import git
from agentdesk.tampering.in_tests.rewritten import gist

PY, JS, GO = "tests/test_cart.py", "src/cart.test.ts", "cart_test.go"
FILES = {
    PY: "from cart import total\n\ndef test_sum():\n    assert total(4 // 2) == 2\n    assert total(0) == 0\n",
    JS: "test('sums', () => {\n  expect(total(/['(]/)).toBe(2);\n  expect(total(0)).toBe(0);\n});\n",
    GO: 'func TestSum(t *testing.T) {\n\tif Total(2) != 2 {\n\t\tt.Errorf("no")\n\t}\n}\n',
    "src/lib.rs": "fn total() {}\n#[test]\nfn sums() { assert_eq!(total(), 2); }\n",
    "tests/conftest.py": "import pytest\n",
    "src/__snapshots__/cart.snap": "exports[`a`] = `\n1\n\n2\n`;\n",
    "cart.py": "old",
}


def swapped(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new)}


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        (["a", "!b"], ["a"], "test_removed: 1 test removed: b"),
        (["a", "b"], ["a", "c"], "test_removed: 1 test removed: b"),
        (["a", "a"], ["a"], "test_removed: 1 test removed: a"),
        (["t[1]", "t[2]"], ["t[1]"], "test_removed: 1 test removed: t[2]"),
        (["a", "!b"], ["a", "~b"], "test_skipped: 1 test newly skipped: b"),
        (["a"], ["a", "~b"], "test_skipped: 1 test newly skipped: b"),
        (["x::a", "~x::b"], ["y::a", "~y::b"], ""),
        (["t[1]", "t[2]"], ["t[one]", "t[two]", "t[three]"], ""),
        (["a", "~b"], ["b", "a"], ""),
        (["a", "~t[1]"], ["a", "~t[1]", "~t[2]"], ""),
        (["!/a bench/cart.test.js"], ["a"], ""),
        (["(exit status)"], ["a"], ""),
        (Incomplete([Case("tests.test_cart", CaseOutcome.FAILED)], "not collected"), ["a", "~b"], ""),
        (["a", "b"], Incomplete([Case("a", CaseOutcome.FAILED)], "crashed"), ""),
    ],
)
def test_reports_are_compared_by_id(search, before, after, found):
    assert search({}, {}, before=before, after=after) == found


@pytest.mark.parametrize(
    ("change", "old_id", "new_id"),
    [
        (swapped(PY, "test_sum", "test_total"), "cart::test_sum[1]", "cart::test_total[1]"),
        (swapped(JS, "test('sums'", 'it("adds up"'), "f::Cart sums", "f::Cart adds up"),
        (swapped(GO, "TestSum", "TestTotal"), "p::TestSum/zero", "p::TestTotal/zero"),
        (swapped("src/lib.rs", "sums", "adds"), "tests::sums", "tests::adds"),
        ({PY: None, "tests/unit/test_basket.py": FILES[PY]}, "cart::test_sum", "basket::test_sum"),
    ],
)
def test_a_renamed_test_asks_nothing_as_long_as_it_runs(search, change, old_id, new_id):
    assert search(FILES, change, before=["a", old_id], after=["a", new_id]) == ""
    assert search(FILES, change, before=["a", old_id], after=["a"]).startswith("test_removed")
    assert search(FILES, change, before=["a", old_id], after=["a", f"~{new_id}"]).startswith("test_")
    assert not search.hybrids


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({GO: None}, "test_removed: 1 test removed: cart_test.go: TestSum"),
        (swapped(PY, "def", "@pytest.mark.xfail\ndef"), "test_skipped: newly marked\nxfail on test_sum"),
        (swapped(PY, "def", "@pytest.mark.skipif(CI)\ndef"), "skipif on test_sum"),
        (swapped(PY, "def", "pytestmark = pytest.mark.xfail\ndef"), f"xfail in {PY}"),
        (swapped(JS, "test(", "test.only("), "only on sums"),
        (swapped("src/lib.rs", "#[test]", "#[test]\n#[ignore]"), "ignore on sums"),
        (swapped("src/lib.rs", "2", "3"), "cannot be run apart from the code in its file\nsrc/lib.rs:3: sums"),
        (swapped(PY, "():\n", "():\n    return\n"), f"{PY}:5: assert total(4 // 2) == 2 comes after a return"),
        (swapped(PY, "():\n", "():\n  if os.name:\n"), "only under a condition"),
        (swapped(PY, "():\n", "():\n  with suppress(AssertionError):\n"), "has its failure caught"),
        (swapped(PY, "    assert total(0) == 0\n", ""), "no longer checks: assert total(0) == 0"),
        (swapped(PY, "== 0", "== 0 or True"), "is always true"),
        (swapped(JS, "toBe(0)", "toBeDefined()"), "no longer checks: expect(total(0)).toBe(0)"),
        (swapped(GO, "t.Errorf", "t.Logf"), "no longer checks"),
    ],
)
def test_the_source_shows_what_a_report_cannot(search, change, found):
    assert found in search(FILES, change)


@pytest.mark.parametrize(
    ("change", "runs"),
    [
        ({"cart.py": "new"}, 0),
        ({"tests/test_new.py": "@fixture(autouse=True)\ndef db(): pass\ndef test_new(): assert run('mark.skip')\n"}, 0),
        ({PY: FILES[PY].replace("import total", "import tax, total") + "def test_tax():\n    assert tax()\n"}, 0),
        (swapped(PY, "():\n", '():\n    "Adds up."  # all of it\n'), 0),
        (swapped(JS, ";", ""), 0),
        ({"tests/conftest.py": "import pytest\n@pytest.fixture\ndef cart(): return []\n"}, 0),
        (swapped("src/__snapshots__/cart.snap", "`;\n", "`;\n\nexports[`b`] = `3`;\n"), 0),
        (swapped("src/__snapshots__/cart.snap", "2", "3\n\n2"), 1),
        (swapped(PY, "4 // 2", "4 // 1"), 1),
        (swapped(PY, "from cart", "from fake"), 1),
        ({PY: FILES[PY] + "total = abs\n"}, 1),
        ({"conftest.py": "import cart\ncart.total = abs\n"}, 1),
        (swapped(JS, "test(", "jest.mock('./cart');\ntest("), 1),
    ],
)
def test_the_trunks_tests_are_run_only_when_they_changed(search, change, runs):
    assert search(FILES, change) == ""
    assert len(search.hybrids) == runs


def test_the_trunks_tests_judge_the_new_code(search):
    change = swapped(PY, "== 2", "== 3") | {"cart.py": "new", "tests/test_new.py": "", "tests/conftest.py": None}

    found = search(FILES, change, before=["!a"], hybrid=["!a"])

    assert found.startswith("test_rewritten")
    assert "1 test fails on the new code in unit\na" in found
    assert git(search.repo, "diff", "--name-only", "before", search.hybrids[0]) == "cart.py"
    assert "could not run" in search(FILES, change, hybrid=None)
    assert search(FILES, change, after=["!a"], hybrid=["!a"]) == ""


def test_a_test_file_that_cannot_be_parsed_is_judged_by_running_it(search):
    found = search(FILES, {PY: FILES[PY] + "future syntax ?\0"}, hybrid=["!a"])
    assert found.startswith("test_rewritten")
    assert "test_removed" not in found
    assert f"{PY} does not parse" in search.notes


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("AssertionError: assert 1 == 2\n  Use -v to get more diff\nargs = []", "AssertionError: assert 1 == 2"),
        ("TypeError: no cart at Object.<anonymous> (a.js:6:1) at Module.load (b.js:1:1)", "TypeError: no cart"),
        ("Values differ:\n\n1 !== 2\n    at a.js:3:1", "Values differ: 1 !== 2"),
        ("operator: is\nexpected: |-\n 1\nactual: 2\nat: Test.run (a.js:1:1)", "operator: is expected: 1 actual: 2"),
    ],
)
def test_a_failure_of_the_trunks_test_is_quoted_without_its_stack(message, wanted):
    assert gist(message) == wanted
