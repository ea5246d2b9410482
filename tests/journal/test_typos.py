"""A misspelt state, field or finding kind is refused, and nothing is written."""

import ast
import importlib
from pathlib import Path

import msgspec
import pytest

import agentdesk
from agentdesk.cards.card import Card
from agentdesk.journal.events import Event, now
from agentdesk.journal.store import Journal
from agentdesk.landing.approval import Approval
from agentdesk.verdict import Finding

PACKAGE = Path(agentdesk.__file__).parent
CARD = Card(id="cart", state="open", title="", path="", branch="cart", made_at=now())
MISSPELT = Approval(id="a", state="asked", card="a", tree="", prompt="", findings=[Finding("conflcit", "ask", "")])


@pytest.mark.parametrize(
    ("typo", "named"),
    [
        (lambda journal: journal.change(Event.CARD_SENT_BACK, CARD, state="reworked"), "reworked"),
        (lambda journal: journal.change(Event.GATE_QUEUED, CARD, stat="finished"), "stat"),
        (lambda journal: journal.change(Event.CARD_HELD, CARD, attempts="3"), "attempts"),
        (lambda journal: journal.change(Event.CARD_HELD, CARD, cause="veting_failed"), "veting_failed"),
        (lambda journal: journal.find(Card, "mergd"), "mergd"),
        (lambda journal: journal.add(Event.APPROVAL_ASKED, MISSPELT), "conflcit"),
    ],
)
def test_a_typo_is_refused(tmp_path, typo, named):
    journal = Journal(tmp_path, None)
    journal.add(Event.CARD_ADOPTED, CARD)

    with pytest.raises((msgspec.ValidationError, TypeError), match=named):
        typo(journal)

    assert (journal.last_seq(), journal.find(Card)) == (1, [CARD])


def test_every_state_that_the_source_looks_for_exists(tmp_path):
    """Mypy cannot tie the states in `find` to the record's type, so this tries each such call."""
    journal, tried = Journal(tmp_path, None), 0
    for path in PACKAGE.rglob("*.py"):
        for call in ast.walk(ast.parse(source)) if "journal.find(" in (source := path.read_text()) else ():
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("journal.find"):
                module = importlib.import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
                first, *rest = ast.unparse(call.args[0]).split(".")
                if type_ := getattr(module, first, None):
                    states = [arg.value for arg in call.args if isinstance(arg, ast.Constant)]
                    journal.find(getattr(type_, rest[0]) if rest else type_, *states)
                    tried += len(states)
    assert tried > 20


def test_only_the_journal_speaks_sql():
    speakers = {path.parent.name for path in PACKAGE.rglob("*.py") if "SELECT " in path.read_text()}
    assert speakers == {"journal"}
