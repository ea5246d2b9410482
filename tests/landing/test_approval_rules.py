"""What an answer counts for, in process and on a real journal."""

import pytest

from agentdesk import prompts
from agentdesk.cards.card import Card
from agentdesk.config.schema import FindingsTable
from agentdesk.journal.events import now
from agentdesk.landing.approval import at_their_levels, seek_approval, stop_asking
from agentdesk.project import Project
from agentdesk.verdict import Finding
from tests.world import Repo

CARD = Card(id="cart", state="claimed", title="", path="", branch="cart", made_at=now())
SKIP, GONE = Finding("test_skipped", "ask", "prices is skipped"), Finding("test_removed", "ask", "tax is gone")


@pytest.fixture
def project(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q")
    repo.git("commit", "-q", "--allow-empty", "-m", "Begin")
    return Project.open(tmp_path)


def pending(project):
    return [prompt.id for prompt in project.journal.find(prompts.Prompt, "pending")]


def test_a_question_is_put_once_and_a_yes_counts_for_its_tree_and_findings(project):
    asked = seek_approval(project, CARD, "tree", [SKIP, GONE])
    assert seek_approval(project, CARD, "tree", [SKIP, GONE]).prompt == asked.prompt
    assert (asked.state, pending(project)) == ("asked", [asked.prompt])

    prompts.answer(project, asked.prompt, approved=True)

    for findings in ([SKIP, GONE], [SKIP]):
        given = seek_approval(project, CARD, "tree", findings)
        assert (given.state, given.by) == ("given", "person")
    assert prompts.find_prompt(project, asked.prompt).state == "delivered"
    assert len(list(project.journal.events(kinds=["approval_given"]))) == 1


@pytest.mark.parametrize("progress", ["asked", "answered", "collected"])
@pytest.mark.parametrize(("tree", "findings"), [("other", [SKIP]), ("tree", [SKIP, GONE]), ("tree", [GONE])])
def test_another_tree_or_a_new_finding_is_a_new_question(project, progress, tree, findings):
    first = seek_approval(project, CARD, "tree", [SKIP])
    if progress != "asked":
        prompts.answer(project, first.prompt, approved=True)
    if progress == "collected":
        seek_approval(project, CARD, "tree", [SKIP])

    second = seek_approval(project, CARD, tree, findings)

    assert second.prompt != first.prompt
    assert (second.state, pending(project)) == ("asked", [second.prompt])
    assert all(finding.message in prompts.find_prompt(project, second.prompt).message for finding in findings)


def test_a_no_is_told_once_and_a_withdrawn_question_is_no_answer(project):
    prompts.answer(project, seek_approval(project, CARD, "tree", [SKIP]).prompt, approved=False, feedback="Keep it")
    denied = seek_approval(project, CARD, "tree", [SKIP])
    assert (denied.state, denied.feedback) == ("denied", "Keep it")
    assert seek_approval(project, CARD, "tree", [SKIP]).state == "asked"

    stop_asking(project, CARD)

    assert not pending(project)
    assert seek_approval(project, CARD, "tree", [SKIP]).state == "asked"


@pytest.mark.parametrize(("number", "ending"), [(30, "prices is skipped"), (32, "and 2 more: agentdesk show cart")])
def test_a_question_says_how_many_findings_it_leaves_out(project, number, ending):
    message = prompts.find_prompt(project, seek_approval(project, CARD, "tree", [SKIP] * number).prompt).message
    assert message.count("•") == 30
    assert message.endswith(ending)


def severities(project, findings, levels="", tree="next", changes_config=False):
    (project.main_tree / ".agentdesk.toml").write_text(f"gate = []\n[findings]\n{levels}")
    found = at_their_levels(project.fresh(), CARD, tree, findings, changes_config=changes_config)
    return [finding.severity for finding in found]


@pytest.mark.parametrize("kind", FindingsTable.__struct_fields__)
def test_the_config_sets_a_kinds_level_but_lets_no_refusal_pass(project, kind):
    findings = [Finding(kind, "ask", ""), Finding(kind, "refuse", ""), Finding("no_gates", "ask", "")]
    assert severities(project, findings) == ["ask", "refuse", "ask"]
    assert severities(project, findings, f'{kind} = "note"') == ["note", "refuse", "ask"]
    assert severities(project, findings, f'{kind} = "off"') == ["refuse", "ask"]


def test_a_change_to_the_config_is_asked_about_at_any_level(project):
    changed = [Finding("config_changed", "ask", "")]
    assert severities(project, changed, 'config_changed = "off"', changes_config=True) == ["ask"]


def test_one_key_approves_and_makes_a_kind_a_note_until_the_config_says_otherwise(project):
    asked = seek_approval(project, CARD, "tree", [SKIP, GONE])
    prompts.answer(project, asked.prompt, approved=True, choice="2")

    assert severities(project, [SKIP, GONE]) == ["ask", "note"]
    assert severities(project, [SKIP, GONE], tree="tree") == ["ask", "ask"]
    assert seek_approval(project, CARD, "tree", [SKIP, GONE]).state == "given"
    assert severities(project, [SKIP, GONE], 'test_removed = "ask"') == ["ask", "ask"]
    again = seek_approval(project.fresh(), CARD, "next", [SKIP, GONE])
    assert prompts.find_prompt(project, again.prompt).choices == ("yes, and only note test_skipped from now on",)


def test_an_agents_question_with_the_same_choice_sets_no_level(project):
    theirs = prompts.post(project, "Land?", step="land", choices=["yes, and only note test_skipped from now on"])
    prompts.answer(project, theirs.id, approved=True, choice="1")

    assert severities(project, [SKIP]) == ["ask"]


def test_our_own_question_is_put_once_and_its_answer_collected_once(project):
    asked = prompts.ask_once(project, "review", "Go on?")
    assert prompts.ask_once(project, "review", "Go on?") == asked
    prompts.answer(project, asked.id, approved=True)

    assert prompts.ask_once(project, "review", "Go on?", keep_yes=True).approved
    assert prompts.ask_once(project, "review", "Go on?").approved
    assert prompts.ask_once(project, "review", "Go on?").state == "pending"


def test_an_agents_question_in_the_same_words_is_not_ours(project):
    theirs = prompts.post(project, "Go on?", step="review")
    ours = prompts.ask_once(project, "review", "Go on?")

    assert (theirs.asks_at("review"), ours.asks_at("review")) == (False, True)


def test_a_question_that_may_not_be_rejoined_is_new_each_time(project):
    first, second = (prompts.post(project, "Run this?", rejoin=False) for _ in range(2))

    assert pending(project) == [first.id, second.id]
