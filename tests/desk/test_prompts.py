import json
from threading import current_thread

import pytest
from textual.events import Key

from agentdesk import prompts
from agentdesk.desk.panes import question
from agentdesk.desk.panes.question import question_lines
from agentdesk.desk.widgets import key_delay
from agentdesk.project import Project
from tests.desk.seat import sit_at
from tests.world import Repo


def answer_to(project, prompt):
    prompt = prompts.find_prompt(project, prompt.id)
    return prompt.state != "pending" and (prompt.approved, prompt.feedback, prompt.data)


@pytest.mark.slow
async def test_keys_answer_from_any_pane_at_80_by_24(repo):
    project = Project.open(repo.path)
    async with sit_at(repo, (80, 24)) as seat:
        assert "approve" not in seat.text()
        payload = json.dumps({"command": "rm -rf \x1b[2Jcache"})
        asker = repo.start("--json", "ask", "Run [b]this[/b]?", "--step", "[/]tidy", "--payload", payload)
        await seat.sees("[/]tidy", "command: rm -rf �[2Jcache", "1 needs you", "? help  q quit", without="nobody is")
        await seat.reads("Run [b]this[/b]?")
        await seat.press("tab", "y")
        await seat.until(lambda: asker.poll() is not None)
        assert (asker.returncode, json.loads(asker.stdout.read())["approved"]) == (0, True)

        long = prompts.post(project, "Delete these?", payload=[f"file {number}" for number in range(60)])
        choice = prompts.post(project, "Which one?", choices=["left", "right"])
        await seat.sees("Prompts 1/2", "nobody is waiting", "more lines")
        await seat.press("tab", "end")
        await seat.sees("- file 59", without="more lines")
        await seat.press("p")
        await seat.reads("2 right")
        await seat.press("3", "2")
        await seat.reads("Delete these?")
        await seat.press("n")
        await seat.sees("nothing needs you", without="Prompts")
    assert answer_to(project, choice) == (True, None, {"choice": "right"})
    assert answer_to(project, long) == (False, None, None)


@pytest.mark.slow
async def test_a_key_never_answers_a_prompt_that_has_only_just_appeared(repo, monkeypatch):
    project = Project.open(repo.path)
    clock = [0.0]
    monkeypatch.setattr(key_delay, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    async def press_after(seat, seconds, key):
        await seat.pilot.pause()
        await seat.pilot.pause()
        clock[0] += seconds
        await seat.press(key)

    async with sit_at(repo) as seat, sit_at(repo) as other:
        first, second, third = (prompts.post(project, f"{word}?") for word in ("First", "Second", "Third"))
        await seat.sees("First?", "Prompts 1/3")
        await press_after(seat, 0.29, "n")
        await press_after(seat, 0.02, "y")
        await seat.sees("Second?")
        await other.sees("Second?")
        await seat.press("n")

        await press_after(other, 1, "y")
        await seat.sees("Third?")
        await press_after(seat, 0.29, "n")

        await press_after(seat, 1, "question_mark")
        await seat.sees("these ten")
        await seat.press("n", "escape", "n")
        await press_after(seat, 1, "y")
        await other.sees("nothing needs you")

        # The palette answers the prompt that it covered, and none that came while it was open.
        fourth, fifth = (prompts.post(project, f"{word}?") for word in ("Fourth", "Fifth"))
        await seat.sees("Fourth?", "Prompts 1/2")
        await press_after(seat, 1, "colon")
        await seat.types("reject")
        prompts.answer(project, fourth.id, approved=True)
        await seat.until(lambda: len(seat.app.desk_state.overview.prompts) == 1)
        await press_after(seat, 1, "enter")
        await seat.sees("Fifth?", without="Commands")
        await press_after(seat, 1, "colon")
        await seat.press(*"approve", "enter")
        await other.sees("nothing needs you")
    assert all(answer_to(project, prompt)[0] for prompt in (first, second, third, fourth, fifth))


@pytest.mark.slow
async def test_feedback_stays_with_its_prompt_and_is_never_lost(repo, monkeypatch):
    project = Project.open(repo.path)
    first, second, third = (prompts.post(project, f"{word}?") for word in ("First", "Second", "Third"))
    async with sit_at(repo) as seat:
        await seat.reads("First?")
        await seat.types("fy/ q1?")
        prompts.answer(project, first.id, approved=True)
        await seat.sees("First?", "answered elsewhere", "y/ q1?")
        await seat.press("n", "enter")
        await seat.reads("Second?")
        assert not answer_to(project, second)

        await seat.press("f", "enter")
        await seat.reads("Third?")
        await seat.press("f", "end", "o", "k", "ctrl+y")
        await seat.sees("Approved with feedback", "nothing needs you")

        threads = set()
        monkeypatch.setattr(question, "question_lines", lambda *a: threads.add(current_thread()) or question_lines(*a))
        huge = prompts.post(project, "Which?", payload="word " * 20_000, choices=["left", "right"])
        await seat.reads("word word")
        await seat.press("f", "a", "up")
        await seat.sees("enter choose right")
        await seat.press("enter")
        await seat.sees("Chose right with feedback")
    assert threads
    assert current_thread() not in threads
    assert answer_to(project, huge) == (True, "a", {"choice": "right"})
    assert answer_to(project, first) == (True, None, None)
    assert answer_to(project, second) == (False, "y/ q1?n", None)
    assert answer_to(project, third) == (True, "ok", None)


@pytest.mark.slow
async def test_the_prompt_on_show_is_the_selected_cards_and_one_key_goes_round_what_needs_me(repo):
    repo.configure("gate = []")
    for id_, title in (("asks", "配方を追加"), ("other", "Other"), ("ready", "Ready")):
        Repo(repo.json("new", title, "--id", id_)["card"]["path"]).commit({id_: "text"})
    repo.json("claim", "ready")
    project = Project.open(repo.path)
    first, second = (prompts.post(project, f"{word}?", card="asks") for word in ("First", "Second"))

    async with sit_at(repo, (80, 24)) as seat:
        await seat.reads("First?")
        await seat.sees("▸ asks … 配方を追加 … asks 2 questions", "ready … ready to land", "3 need you")
        # In one burst, so that no pane has had time to draw.
        seat.app.post_message(Key("j", "j"))
        seat.app.post_message(Key("y", "y"))
        await seat.sees("▸ ready", "l lands it", without="Prompts")

        late = prompts.post(project, "Late?", card="other")
        await seat.sees("▸ ready", "other … asks a question", "4 need you", without="Prompts")
        await seat.press("y", "n")
        for row, shown in [("asks", "First?"), ("asks", "Second?"), ("other", "Late?"), ("ready", "l lands it")]:
            await seat.press(".")
            await seat.sees(f"▸ {row}", shown)
        assert not any(answer_to(project, prompt) for prompt in (first, second, late))

        await seat.press("P")
        await seat.reads("Late?")
        await seat.press("y")
        await seat.sees("▸ asks", "First?", "3 need you")
    assert [answer_to(project, prompt) for prompt in (first, second, late)] == [False, False, (True, None, None)]
