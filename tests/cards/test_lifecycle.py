"""The table of moves, and the races that it settles."""

import ast
import os
import random
from pathlib import Path
from typing import get_args

import pytest
from msgspec.structs import replace

import agentdesk
from agentdesk.cards.card import IN_HAND, SHOWN, Card, CardState, find_card
from agentdesk.cards.lifecycle import ENTRIES, MOVES, Advance, move, try_move
from agentdesk.errors import Refused
from agentdesk.journal.events import Event, now
from agentdesk.project import Project
from tests.landing.scenes import finished, reconfigure, remote_hook, state
from tests.world import Repo, until, wait_for

PACKAGE = Path(agentdesk.__file__).parent
CARD = Card(id="cart", state="open", title="", path="", branch="cart", made_at=now())


@pytest.fixture
def project(tmp_path):
    Repo(tmp_path).git("init", "-q")
    Repo(tmp_path).git("commit", "-q", "--allow-empty", "-m", "Begin")
    return Project.open(tmp_path)


def test_a_move_starts_from_the_journals_state_and_not_the_callers(project):
    for event, (sources, target, _) in MOVES.items():
        for stored in get_args(CardState):
            project.journal.add(Event.CARD_REBUILT, replace(CARD, state=stored))
            stale = replace(CARD, state=sources[0])
            if stored in sources:
                assert move(project, stale, event).state == (target or stored)
                continue
            with pytest.raises(Refused, match=f"cart is {stored}, so"):
                move(project, stale, event)
            assert try_move(project, stale, event).state == stored


def test_a_cause_goes_with_its_reason_and_never_comes_from_its_words(project):
    project.journal.add(Event.CARD_REBUILT, CARD)

    assert move(project, CARD, Event.CARD_BLOCKED, reason="Reworded", cause="vetting_failed").cause == "vetting_failed"
    assert move(project, CARD, Event.CARD_UPDATED, start="abc").cause == "vetting_failed"
    move(project, CARD, Event.CARD_HELD, reason="the person said no to something else")
    assert find_card(project, "cart").cause == "other"
    assert move(project, CARD, Event.CARD_STARTED).cause is None


def card_writes(source):
    """The lines that give the journal a card, or one of a card's events."""
    events = {f"Event.{event.name}" for event in (*MOVES, *ENTRIES)}
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(("journal.add", "journal.change")):
            event, record = map(ast.unparse, call.args)
            if event in events or record.endswith("card") or record.startswith(("Card(", "find_card(", "replace(card")):
                yield call.lineno


@pytest.mark.slow
def test_no_other_module_writes_a_card():
    assert list(card_writes('journal.change(Event.GATE_QUEUED, self.card, state="done")')) == [1]
    writers = {path for path in PACKAGE.rglob("*.py") if any(card_writes(path.read_text()))}
    assert writers == {PACKAGE / "cards/lifecycle.py"}


def test_the_table_has_every_event_of_a_card():
    assert {event for event in Event if event.startswith("card_")} <= {*MOVES, *ENTRIES}


def test_the_manuals_diagram_is_drawn_from_the_table():
    arrows = []
    for event, (sources, target, _) in MOVES.items():
        if set(IN_HAND) <= set(sources):
            sources = ("in_hand", *(each for each in sources if each not in IN_HAND))
        names = ["[*]" if source == "begun" else source for source in sources if source != target]
        label = event.removeprefix("card_").replace("_", " ")
        arrows += [f"{name} --> {target}: {label}" for name in names if target in SHOWN]
    in_hand = ", ".join(IN_HAND)
    lines = [f'state "any of {in_hand}" as in_hand', *arrows]
    diagram = "```mermaid\nstateDiagram-v2\n" + "".join(f"    {line}\n" for line in lines) + "```\n"

    pages = [page.read_text() for page in PACKAGE.parent.glob("docs/*.md")]
    assert any(diagram in page for page in pages), f"The manual should have:\n{diagram}"


@pytest.mark.slow
def test_a_card_that_lands_during_its_teardown_is_not_dropped(repo, tmp_path):
    began, go = tmp_path / "began", tmp_path / "go"
    reconfigure(repo, f"[worktree]\nteardown = '''[ -e {began} ] || {{ touch {began}; {until(go)}; }}'''\n")
    finished(repo, "tax", {"checks/tax": "ok"})
    drop = repo.start("drop", "tax")
    wait_for(began.exists)

    repo.cli("land", "tax")
    go.touch()

    assert "tax is done, so there is nothing to give up" in drop.communicate()[1]
    assert (drop.returncode, state(repo, "tax")) == (1, "done")


def test_a_card_that_is_dropped_during_its_gates_does_not_land(repo, tmp_path):
    began, go = tmp_path / "began", tmp_path / "go"
    finished(repo, "tax", {"checks/tax": "ok"})
    repo.gate(f"touch {began}; {until(go)}")
    trunk, land = repo.head(), repo.start("land", "tax")
    wait_for(began.exists)

    repo.cli("drop", "tax")
    go.touch()

    assert "tax was dropped" in land.communicate()[1]
    assert (land.returncode, state(repo, "tax"), repo.head()) == (1, "dropped", trunk)


def test_a_card_that_is_dropped_during_its_set_up_stays_dropped(repo, tmp_path):
    began, go = tmp_path / "began", tmp_path / "go"
    repo.gate("true", before=f"[worktree]\nsetup = '''touch {began}; {until(go)}; false'''")
    new = repo.start("new", "tax")
    wait_for(began.exists)

    repo.cli("drop", "tax", "--force")
    go.touch()
    new.wait()

    assert state(repo, "tax") == "dropped"


def test_a_card_whose_fast_forward_was_killed_cannot_be_dropped(repo):
    old, tip = repo.head(), finished(repo, "tax", {"checks/tax": "ok"}).head()
    step = Advance(id="1", state="started", old=old, new=tip, card="tax", tip=tip)
    Project.open(repo.path).journal.add(Event.ADVANCE_STARTED, step)
    repo.git("merge", "-q", "--ff-only", tip)

    assert "agentdesk recover" in repo.json("drop", "tax", exits=1)["error"]["hint"]
    repo.cli("recover")
    assert state(repo, "tax") == "merged"


COMMANDS = ["land", "land", "drop", "claim", "update", "start", "stop", "push", "tidy", "recover"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_after_commands_in_any_order_and_at_once_the_record_agrees_with_git(repo, seed):
    reconfigure(repo, "[worktree]\nteardown = 'true'\n[agent.idle]\nrun = 'exit 1'\n")
    choose, project = random.Random(seed), Project.open(repo.path)
    tips = {}
    for number in range(8):
        live = [card.id for card in project.journal.find(Card, *IN_HAND)]
        if len(live) < 2:
            live.append(id_ := f"c{number}")
            tips[id_] = finished(repo, id_, {f"checks/{id_}": choose.choice(["ok", "ok", "ok", "broken"])}).head()
        remote_hook(repo, "pre-receive", f"exit {choose.choice([0, 0, 0, 1])}")
        # Mostly on one card, since that is where commands meet.
        names = [*[choose.choice(live)] * 3 * len(tips), *tips]
        commands = [
            [command] if command in ("push", "tidy", "recover") else [command, choose.choice(names)]
            for command in choose.sample(COMMANDS, choose.randint(1, 3))
        ]
        for process in [repo.start(*command) for command in commands]:
            errors = process.communicate()[1]
            assert process.returncode in (0, 1, 3), (commands, errors)
            assert "a bug in agentdesk" not in errors, (commands, errors)
        for card in project.journal.find(Card):
            assert_agrees_with_git(repo, card, tips[card.id])

    states = {}
    for event in project.journal.events(kinds=[*MOVES, *ENTRIES]):
        assert event.kind in ENTRIES or states[event.card] in MOVES[event.kind].sources
        states[event.card] = event.data.get("state") or states[event.card]
    assert states == {card.id: card.state for card in project.journal.find(Card)}


def assert_agrees_with_git(repo, card, tip):
    def holds(where, ref):
        return where.git("merge-base", "--is-ancestor", tip, ref, check=False).returncode == 0

    assert holds(repo.remote, "main") == (card.state == "done"), card
    assert holds(repo, "main") == (card.state in ("merged", "done")), card
    assert holds(repo, card.kept_ref or card.branch), card
    assert os.path.isdir(card.path) == (not card.kept_ref), card
    assert card.kept_ref or card.state != "dropped", card
