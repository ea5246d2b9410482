import contextlib

import pytest
from textual.events import Key, Paste

from agentdesk import prompts
from agentdesk.cards.card import find_card
from agentdesk.desk.model.task import read_task, short_id
from agentdesk.desk.widgets import text_box
from agentdesk.desk.widgets.drafts import Draft
from agentdesk.project import Project
from tests.desk.seat import sit_at
from tests.queue.scripts import HONEST, hire, home


def burst(seat, *keys):
    """Send keys as a fast typist would, with no time for anything to be drawn between them."""
    for key in keys:
        seat.app.post_message(Key(key, key if len(key) == 1 else None))


@pytest.mark.parametrize(
    ("typed", "title", "id_", "has_brief"),
    [
        ("Fix the rounding in cart totals", "Fix the rounding in cart totals", "fix-rounding-cart", False),
        ("## Add recipes\n\nWith eggs.", "Add recipes", "add-recipes-2", True),
        ("Bracket the symbol's repr", "Bracket the symbol's repr", "bracket-symbol-repr", False),
        ("#12 is back", "#12 is back", "12-is-back", False),
        ("+++\nedit = ['a']\n+++\nThe", "The", "the", True),
        ("配方を追加", "配方を追加", "card", False),
        ("word " * 99 + "end", ("word " * 24)[:119] + "…", "word-word-word", True),
    ],
)
def test_a_task_gives_a_title_and_a_short_id_and_none_of_it_is_dropped(typed, title, id_, has_brief):
    task = read_task(typed, None)

    assert (task.title, short_id(typed, ["add-recipes"])) == (title, id_)
    assert (task.brief.text if task.brief else None) == (f"{typed}\n" if has_brief else None)


def test_a_draft_is_kept_until_its_job_has_succeeded(plain):
    def after_a_crash():
        return Draft(journal, "task", lambda: None).text

    journal = Project.open(plain.path).journal
    draft = Draft(journal, "task", lambda: draft.save())
    draft.keep("first")
    failing = draft.sent_by(lambda: 1 / 0)
    assert (draft.text, after_a_crash()) == ("", "first")

    draft.keep("second")
    with contextlib.suppress(ZeroDivisionError):
        failing()
    assert draft.text == after_a_crash() == "first\n\nsecond"

    assert draft.sent_by(lambda: "sent")() == "sent"
    assert draft.text == after_a_crash() == ""


@pytest.mark.slow
async def test_a_pasted_task_outlives_the_desk_and_reaches_its_agent_whole(repo):
    hire(repo, mine=HONEST)
    async with sit_at(repo, (80, 24)) as seat:
        await seat.press("c")
        seat.app.post_message(Paste("Scale the recipes\r\r\tby [b]two\x1b[2J\rand round"))
        await seat.sees("by [b]two�[2J", "and round", "id … scale-recipes")

    async with sit_at(repo, (80, 24)) as seat:
        await seat.press("c")
        await seat.sees("and round", "id … scale-recipes", "● no agent … press tab to give it to one")
        burst(seat, "ctrl+j", *"oncx", "backspace", "e", "tab", "shift+tab", "ctrl+u", *"a b", "enter")
        await seat.sees("'a b' cannot be an id")
        burst(seat, "ctrl+u", *"eggs", "enter")
        await seat.sees("▸ eggs … Scale the recipes … ready to land")
        assert "Scale the recipes\n\n\tby [b]two�[2J\nand round\nonce\n" in home("prompt-worker-eggs").read_text()

        await seat.press("c")
        await seat.sees("● mine", without="and round")


@pytest.mark.slow
async def test_a_paste_past_the_limit_stays_in_the_box_and_no_key_is_lost_as_a_dialog_closes(repo, monkeypatch):
    repo.configure("gate = []")
    monkeypatch.setattr(text_box, "MAX_CHARACTERS", 10)
    async with sit_at(repo) as seat:
        await seat.press("c")
        await seat.sees("No agent was found")
        seat.app.post_message(Paste("eleven long"))
        await seat.press("enter")
        await seat.sees("eleven long", "11 characters, and the limit is 10")

        burst(seat, "backspace", "enter", "c", "x", "f7", *"next", "enter", "colon", *"filter", "enter")
        await seat.sees("Card", "eleven-lon", "next", "filter by any words")
    project = Project.open(repo.path)
    assert [find_card(project, id_).title for id_ in ("eleven-lon", "next")] == ["eleven lon", "next"]


async def test_pasted_feedback_arrives_whole(repo):
    project = Project.open(repo.path)
    prompt = prompts.post(project, "May I?")
    async with sit_at(repo, (80, 24)) as seat:
        await seat.reads("May I?")
        await seat.press("f")
        seat.app.post_message(Paste("one\rtwo\r\nthree"))
        await seat.sees("three")
        await seat.press("enter")
        await seat.sees("Rejected with feedback")
    assert prompts.find_prompt(project, prompt.id).feedback == "one\ntwo\nthree"
