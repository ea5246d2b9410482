"""The rules of a proof, apart from any run."""

from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.gates.reports.cases import Case, CaseOutcome, Unreadable
from agentdesk.git.changes import ChangedFile
from agentdesk.planting.defects import Defect, defect_for_each_line
from agentdesk.proof.change import SourceFile
from agentdesk.proof.coverage_reports import read_coverage
from agentdesk.proof.lines import Reach
from agentdesk.proof.new_tests import outcomes_on_trunk
from agentdesk.proof.record import DefectsCaught, LinesRun, NewTest, Proof
from agentdesk.proof.statements import read_statements
from agentdesk.proof.untested import claimed_fix, unrun_functions
from agentdesk.proof.words import details, mark, summary
from agentdesk.syntax.tree import parse

TESTED = "def old():  # old ran\n    return 1  # old ran\n"


def reach_of(text, path="shop/cart.py"):
    """Each line has changed unless it says "old", and was run if it says "ran"."""
    lines = dict(enumerate((text := dedent(text)).split("\n"), 1))
    statements, definitions = read_statements(parse(path, text))
    changed = frozenset(number for number, line in lines.items() if " old" not in line)
    old = frozenset(each.full_name for each in definitions if each.line not in changed)
    reach = Reach(SourceFile(ChangedFile(path, path, "", "", "", ""), text, changed, statements, definitions, old))
    for place, statement in enumerate(statements):
        if " ran" in lines[statement.line]:
            reach.add(place, "gate", {"test"})
    return reach


def test_a_statement_counts_once_on_its_first_changed_line():
    reach = reach_of('''\
        import os
        def total(prices):
            """Words."""
            # More words.
            table = {  # old ran
                "a": 1,
                "b": 2,
            }
            while True:
                step()  # ran
            if prices:  # old ran
                fail()
            else:
                return 0  # old ran
        ''')

    assert reach.lines == {6: True, 9: True, 10: True, 12: False}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (TESTED + "def new():\n    raise NotImplementedError\n", ["new"]),
        (TESTED + "class Cart:\n    def new(self):\n        raise NotImplementedError\n", ["Cart.new"]),
        ("def new():\n    return 2\n", ["new"]),
        (TESTED + "def new():\n    return 2  # ran\n", []),
        ("def a():  # old\n    return 1  # old\ndef new():\n    return 2\n", []),
        (TESTED + "def renamed():\n    return 2  # old\n", []),
        (TESTED + "def moved():\n    taken_out()\n", []),
        (TESTED + "if WINDOWS:\n    def new():\n        return 2\n", []),
        (TESTED + "def outer():\n    def on_error():\n        return 2\n    return on_error  # ran\n", []),
        (TESTED + "class Cart:\n    def __repr__(self):\n        return 'cart'\n", []),
        (TESTED + "class Cart(Protocol):\n    def new(self): ...\n", []),
        (TESTED + "class Cart:\n    @abstractmethod\n    def new(self):\n        raise NotImplementedError\n", []),
        (TESTED + "class BaseCart:\n    def new(self):\n        raise NotImplementedError\n", []),
        ("class A:\n  def f(self):\n    raise NotImplementedError\nclass B(A):\n  def f(self):\n    g()  # ran\n", []),
    ],
)
def test_only_a_plainly_new_function_in_tested_code_is_unrun(text, names):
    assert [each.name for each in unrun_functions([reach_of(text)], {"shop/tax.py"}, {"taken_out()"})] == names


@pytest.mark.parametrize("path", ["scripts/release.py", "examples/cart.py", "tools/report.py"])
def test_a_new_file_away_from_the_tested_code_is_not_asked_about(path):
    assert unrun_functions([reach_of("def new():\n    return 2\n", path)], {"shop/tax.py"}, set()) == []


@pytest.mark.parametrize(
    ("text", "is_fix"),
    [
        ("Fix the total of an empty cart", True),
        ("fix(cart): round half up", True),
        ("Bugfix: totals", True),
        ("修复空购物车的总价", True),
        ("Fix a typo, and add tests", False),
        ("fix(types): narrow the result", False),
        ("Fix the flaky test", False),
        ("Fix paths on Windows", False),
        ("Add a prefix and a fixture", False),
        ("Add fixed-width columns", False),
        ("Use a fixed seed", False),
        ("Ran ruff --fix", False),
    ],
)
def test_a_fix_is_claimed_only_of_behaviour(text, is_fix):
    assert bool(claimed_fix([text])) == is_fix


@pytest.mark.parametrize(
    ("new", "seen", "outcomes"),
    [
        (["a::x", "a::y", "a::z"], {"a::x": "failed", "a::y": "passed", "a::z": "skipped"}, ["failed", "passed", None]),
        (["tests.a.Cart::x", "tests.ab::y"], {"tests.a": "failed"}, ["failed", None]),
        (["a.Cart::x"], {"a.Cart::setUpClass": "failed"}, ["failed"]),
        (["halves", "doubles"], {"/bench/test/b.js": "failed", "doubles": "passed"}, ["failed", "passed"]),
        (["a::x"], {"old::test": "failed"}, [None]),
    ],
)
def test_a_file_that_does_not_load_fails_its_own_tests_only(new, seen, outcomes):
    cases = [Case(id_, CaseOutcome(outcome)) for id_, outcome in seen.items()]

    found = outcomes_on_trunk(new, {*new, "old::test"}, cases)

    assert [found.get(id_) for id_ in new] == outcomes


@pytest.mark.parametrize(
    ("path", "line", "planted"),
    [
        ("a.py", "    if low < 3:", "    if low >= 3:"),
        ("a.py", "    if name := find('a'):", "    if not (name := find('a')):"),
        ("a.py", "    return name.strip()", "    return None and name.strip()"),
        ("a.py", "    items.append(item)", "    None and items.append(item)"),
        ("a.py", "    raise ValueError('a == b')", "    return ValueError('a == b')"),
        ("a.py", "LIMIT = 9", "LIMIT = 10"),
        ("a.py", "    logger.info(name)", None),
        ("a.py", "    name = 'a + b'  # 1 < 2", None),
        ("a.ts", "  return a + b === c;", "  return a + b !== c;"),
        ("a.js", "  if (ready) go();\r", "  if (!(ready)) go();\r"),
        ("a.go", "\treturn n / 2", "\treturn n * 2"),
    ],
)
def test_a_line_takes_one_defect_at_most(path, line, planted):
    defects = defect_for_each_line(path, f"x = 1 + 2\n{line}\n", {2})

    assert [defect.planted for defect in defects] == [planted] * bool(planted)


COBERTURA = """<?xml version="1.0"?><coverage><sources><source>%s</source></sources><packages><package><classes>
<class filename="%s"><lines><line number="1" hits="3"/><line number="2" hits="0"/></lines></class>
</classes></package></packages></coverage>"""
TRACKED = ["api/cart.rb", "web/cart.rb", "src/main/shop/Tax.java", "café.c"]


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("\ufeffSF:/x/shop.agentdesk/benches/2/api/cart.rb\r\nDA:1,3\r\nDA:2,0\r\nend_of_record\r\n", "api/cart.rb"),
        ("SF:../café.c\nDA:1,1\nDA:2,0\nend_of_record\nSF:café.c\nDA:1,0\nend_of_record\n", "café.c"),
        ("SF:cart.rb\nDA:1,1\nend_of_record\n", None),
        ("SF:/usr/lib/api/cart.rb\nDA:1,1\nend_of_record\n", None),
        (COBERTURA % ("/x/benches/1/web", "cart.rb"), "web/cart.rb"),
        (COBERTURA % ("", "shop/Tax.java"), "src/main/shop/Tax.java"),
    ],
)
def test_a_coverage_file_counts_for_a_path_only_where_it_can_mean_no_other(tmp_path, text, path):
    (file := tmp_path / "coverage").write_bytes(text.encode())

    assert read_coverage([file], TRACKED) == ({path: {1: True, 2: False}} if path else {})


@pytest.mark.parametrize("text", ["SF:café.c\nDA:1,1\n", "<coverage>", '<!DOCTYPE a [<!ENTITY b "c">]><a/>'])
def test_a_broken_coverage_file_proves_nothing(tmp_path, text):
    (file := tmp_path / "coverage").write_text(text)

    with pytest.raises(Unreadable):
        read_coverage([file], TRACKED)


def proof_of(**facts):
    return Proof(id="a", state="measured", card="a", tree="", trunk="main", **facts)


def test_the_line_reads_as_one_sentence():
    survivor = Defect("a wrong number", "a.py", 9, "x = 1", "x = 2")
    proof = proof_of(
        new_tests=[NewTest(name, "failed") for name in "abc"],
        lines=LinesRun(44, 41, {"a.py": [3, 4, 7]}),
        mutants=DefectsCaught(10, 9, [survivor]),
    )

    assert summary(proof) == "3 new tests, all fail on main · 41 of 44 changed lines run · 9 of 10 defects caught"
    assert details(proof) == ["never run: a.py:3-4,7", f"no test noticed {survivor}"]
    assert mark(proof) == "?"


@given(st.sets(st.sampled_from(["new_tests", "lines", "mutants"])), st.booleans())
def test_what_was_not_measured_says_so_and_gets_no_tick(lacking, is_partly_known):
    facts = {"new_tests": [NewTest("a", "failed")], "lines": LinesRun(1, 1), "mutants": DefectsCaught(1, 1)}
    facts |= {} if is_partly_known else dict.fromkeys(lacking)

    proof = proof_of(**facts, unmeasured={part: ["a cause"] for part in lacking})

    assert summary(proof).count("not measured") == len(lacking)
    assert (mark(proof) == "✓") == (not lacking)
