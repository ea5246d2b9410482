"""Who wrote a card, who sits on it and who is heard again, in process and on a real journal."""

import pytest
from msgspec.structs import replace

from agentdesk.agents.session import Session
from agentdesk.cards.card import Card
from agentdesk.journal.events import Event, now
from agentdesk.project import Project
from agentdesk.review.change import ReviewDiff
from agentdesk.review.instructions.compose import ReviewInput
from agentdesk.review.opinion import Remark
from agentdesk.review.panel import authors_of, convene
from agentdesk.review.round import Review
from agentdesk.review.run_reviewers import ReviewerRun, definition
from agentdesk.review.tally import verdict_of
from tests.world import Repo

FAMILIES = {"writer": "acme", "twin": "acme", "ann": "north", "bob": "south"}
CARD = Card(id="cart", state="claimed", title="", path="", branch="cart", made_at=now(), agent="writer")


class Chamber:
    """A repository whose reviewers answer at once, with whatever `answers` holds for them."""

    def __init__(self, path):
        self.repo, self.answers, self.heard = Repo(path), {}, []
        self.repo.git("init", "-q")
        self.repo.commit({"shop.py": "total = 1\n"})
        self.seat(["ann"])

    def seat(self, panel, more="skeptic = 'bob'", **families):
        agents = [f"[agent.{name}]\nrun = 'true'\nfamily = '{its}'" for name, its in (FAMILIES | families).items()]
        self.repo.gate("true", "\n".join([f"[review]\npanel = {panel}", more, *agents]))
        self.project = Project.open(self.repo.path)

    def worked(self, agent, family, role="worker"):
        journal = self.project.journal
        fields = {"id": f"s{journal.next_number(Session)}", "state": "exited", "folder": "", "started_at": now()}
        journal.add(Event.AGENT_STARTED, Session(card=CARD.id, agent=agent, family=family, role=role, **fields))

    def run(self, seats):
        for seat in seats:
            self.heard.append(seat.agent)
            fields = {"family": self.project.config.agent[seat.agent].family} | self.answers.get(seat.agent, {})
            yield Review(seat=seat, definition=definition(self.project, seat.agent), **fields)

    def convene(self, missing_products=()):
        self.heard = []
        return convene(
            self.project, CARD, ReviewInput(ReviewDiff(self.repo.path, "HEAD", "HEAD"), ""), missing_products
        )


@pytest.fixture
def chamber(tmp_path, monkeypatch):
    chamber = Chamber(tmp_path)
    monkeypatch.setattr(ReviewerRun, "run", chamber.run)
    return chamber


def test_the_authors_are_every_family_that_worked_on_the_card(chamber):
    assert authors_of(chamber.project, CARD) == {"writer": "acme"}
    assert authors_of(chamber.project, replace(CARD, agent=None)) == {}
    chamber.worked("bob", "south", "reviewer")
    for agent, family in [("twin", "acme"), ("twin", "acme"), ("twin", "north"), ("ann", None)]:
        chamber.worked(agent, family)
    assert authors_of(chamber.project, CARD) == {"twin": "acme", "twin as north": "north", "ann": None}


@pytest.mark.parametrize(
    ("panel", "more", "heard", "recused", "verdict"),
    [
        (["twin", "ann"], "skeptic = 'bob'", ["ann", "bob"], ["twin"], "PASS"),
        (["twin", "ann"], "skeptic = 'twin'", ["ann", "twin"], ["twin"], "BLOCKED"),
        (["twin"], "skeptic = 'bob'", ["twin", "bob"], [], "BLOCKED"),
        (["twin", "ann"], "skeptic = 'twin'\nsame_family = true", ["twin", "ann", "twin"], [], "PASS"),
        (["ann", "bob"], "", ["ann", "bob"], [], "BLOCKED"),
    ],
)
def test_the_authors_family_has_no_say(chamber, panel, more, heard, recused, verdict):
    chamber.seat(panel, more)
    round_ = chamber.convene()
    assert (chamber.heard, round_.recused, verdict_of(round_)) == (heard, recused, verdict)


def test_whatever_decides_who_answers_is_part_of_the_definition(chamber):
    entries = ["", "run = 'true'", "cli = 'codex'", "model = 'small'", "args = ['-q']", "family = 'north'"]
    chamber.repo.gate("true", "".join(f"[agent.a{number}]\n{entry}\n" for number, entry in enumerate(entries)))
    project = chamber.project.fresh()
    assert len({definition(project, agent) for agent in project.config.agent}) == len(entries)
    assert definition(project, "unlisted") == definition(project, "a0")


def test_a_seat_is_heard_again_only_after_a_failure_a_new_definition_or_a_new_tree(chamber):
    def sitting():
        return verdict_of(chamber.convene()), chamber.heard

    chamber.answers = {"bob": {"failure": "it crashed"}}
    assert sitting() == ("BLOCKED", ["ann", "bob"])
    chamber.answers = {}
    assert sitting() == ("PASS", ["bob"])
    assert chamber.convene(["art"]).missing_products == ["art"]

    chamber.seat(["ann"], ann="east")
    chamber.answers = {"ann": {"remarks": [Remark("critical", "It leaks.")]}}
    assert sitting() == ("FAIL", ["ann"])
    # Asking again until it says yes would be no review.
    chamber.answers = {}
    assert sitting() == ("FAIL", [])

    chamber.repo.commit({"shop.py": "total = 2\n"})
    assert sitting() == ("PASS", ["ann", "bob"])
    assert (chamber.convene().number, chamber.heard) == (2, [])
    chamber.worked("twin", "east")
    assert verdict_of(chamber.convene()) == "BLOCKED"
