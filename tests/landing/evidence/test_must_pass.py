"""The tests that a brief names as the meaning of "done"."""

import sys

import pytest

from agentdesk.agents.runtime.instructions import task_text
from agentdesk.cards.brief import Brief, parse_brief
from agentdesk.cards.card import Card, find_card
from agentdesk.errors import WrongUsage
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.journal.events import now
from agentdesk.landing.evidence.must_pass import not_finished
from agentdesk.project import Project
from tests.landing.scenes import kinds, said
from tests.queue.scripts import brief
from tests.world import Repo

PYTHON = "def test_tax():\n    assert tax(10) == 2\n\n\ndef test_sum():\n    assert add(1, 1) == 2\n"
TWINS = "class TestA:\n    def test_x(self):\n        assert a\nclass TestB:\n    def test_x(self):\n        assert b\n"
JS = "test('adds', () => { is(add(1), 2) })\ntest('never adds', () => { is(add(0), 0) })\n"
RUBY = "class T\n  def test_vat\n    assert_equal 2, vat\n  end\n  def test_fee\n    assert fee\n  end\nend\n"
FILES = {"tests/test_a.py": PYTHON, "tests/test_b.py": PYTHON, "tests/test_c.py": TWINS}
FILES |= {"test/cart.test.js": JS, "test/vat_test.rb": RUBY}
IDS = [f"tests.test_{file}::test_{name}" for file in "ab" for name in ("tax", "sum")]
IDS += ["tests.test_c.TestA::test_x", "tests.test_c.TestB::test_x", "cart adds", "cart never adds", "T::test_vat"]


def cases(*ids, **outcomes):
    return {"unit": [Case(id_, CaseOutcome(outcomes.get(id_, "passed"))) for id_ in ids]}


def faults(repo, part, before, after, base="main", made_from=None):
    card = Card(
        id="a",
        state="open",
        title="A",
        path="",
        branch="",
        made_at=now(),
        brief=Brief("", must_pass=(part,)),
        base=made_from,
    )
    return "\n".join(f"{f.severity}: {f.message}" for f in not_finished(repo.path, card, base, "HEAD", before, after))


@pytest.fixture
def shop(tmp_path):
    repo = Repo.create(tmp_path / "plain")
    repo.commit(FILES)
    repo.git("branch", "-M", "main")
    return repo


def test_each_match_must_run_and_pass(shop):
    for before, after, fault in [
        (cases(), cases("tax[1]", "tax[2]"), ""),
        (cases("tests.test_tax"), cases("tests.test_tax::test_one"), ""),  # the file did not import on the trunk
        (cases(), cases("sum"), "no test that ran"),
        (cases(), cases("(exit status)"), "no gate reported its tests by name"),
        (cases(), cases("tax_a", "tax_b", tax_b="failed"), "tax_b, which fails"),
        (cases(), cases("tax", tax="skipped"), "tax, which is skipped"),
        (cases("tax_a", "tax_b"), cases("tax_a"), "tax_b, which no longer runs"),
        (cases("tax_a"), cases("tax", "tax_a", tax_a="failed"), "tax_a, which fails"),
    ]:
        found = faults(shop, "tax", before, after)
        assert fault in found if fault else not found


@pytest.mark.parametrize(
    ("part", "path", "old", "new", "severity"),
    [
        ("test_a::test_tax", "tests/test_a.py", "tax(10) == 2", "tax(10)", "refuse"),
        ("tests/test_a.py::test_tax", "tests/test_a.py", "def test_tax", "@skip\ndef test_tax", "refuse"),
        ("tests/test_a.py", "tests/test_a.py", "add(1, 1) == 2", "True", "refuse"),
        ("test_a::test_tax", "tests/test_a.py", "def test_sum", "def test_tax(): ...\ndef test_sum", "refuse"),
        ("test_a::test_tax", "tests/test_a.py", "add(1, 1)", "add(2, 0)", ""),
        ("test_a::test_tax", "tests/test_a.py", "tax(10) == 2", "tax( 10 )  ==  2  # a fifth", ""),
        ("test_a::test_tax", "tests/test_b.py", "tax(10) == 2", "tax(10)", ""),
        ("TestA::test_x", "tests/test_c.py", "assert a", "pass", "ask"),
        ("cart adds", "test/cart.test.js", "add(1), 2", "2, 2", "refuse"),
        ("never adds", "test/cart.test.js", "add(1), 2", "2, 2", ""),
        ("test_vat", "test/vat_test.rb", "2, vat", "2, 2", "refuse"),
        ("test_vat", "test/vat_test.rb", "assert fee", "assert fee > 0", ""),
    ],
)
def test_a_test_that_was_there_may_not_be_edited(shop, part, path, old, new, severity):
    start = shop.head()
    shop.commit({path: FILES[path].replace(old, new)})

    # With no cases from the trunk, as when its tests cannot yet be imported.
    assert faults(shop, part, cases(), cases(*IDS), start).partition(":")[0] == severity


def test_a_test_from_the_commit_that_the_card_was_made_from_counts_as_there(shop):
    trunk, start = shop.head(), shop.commit({"tests/test_new.py": PYTHON})
    shop.commit({"tests/test_new.py": PYTHON.replace("tax(10) == 2", "True")})
    after = cases("tests.test_new::test_tax")

    assert not faults(shop, "test_tax", cases(), after, trunk)
    assert "edits it in tests/test_new.py" in faults(shop, "test_tax", cases(), after, trunk, made_from=start)


@pytest.mark.parametrize("value", ['[" "]', '"test_tax"', "[1]"])
def test_a_bad_list_is_refused_with_its_line(value):
    with pytest.raises(WrongUsage, match="line 2"):
        parse_brief(f"+++\nmust_pass = {value}\n+++\n", "brief.md")


@pytest.mark.slow
def test_a_card_lands_only_once_its_named_test_passes_unedited(repo):
    test = "from prices import tax\n\n\ndef test_tax():\n    assert tax(10) == 2\n"
    repo.gate(f'{sys.executable} -m pytest -p no:cacheprovider --junitxml="$AGENTDESK_REPORT"', "report = 'junit'")
    repo.commit({"test_prices.py": test, "prices.py": "def tax(n):\n    return 0\n"})
    card = repo.card("a", "--brief", brief("a", must_pass=["test_prices.py::test_tax"]))
    project = Project.open(repo.path)
    assert "as they are.\n- test_prices.py::test_tax" in task_text(project, find_card(project, "a"))

    card.commit({"notes.md": "The trunk fails it too, so this is no regression."})
    assert kinds(repo.json("land", "a", exits=1)) == ["not_finished"]
    card.commit({"test_prices.py": test.replace("== 2", "== 0")})
    assert "edits it in test_prices.py" in said(repo.json("land", "a", exits=1))
    card.commit({"test_prices.py": test, "prices.py": "def tax(n):\n    return n / 5\n"})
    assert repo.json("land", "a")["card"]["state"] == "done"
