import json
from threading import current_thread

import pytest

from agentdesk import prompts
from agentdesk.desk.panes import question
from agentdesk.desk.panes.question import question_lines
from agentdesk.desk.widgets import key_delay
from agentdesk.project import Project
from tests.desk.seat import sit_at


def answer_to(project, prompt):
    prompt = prompts.find_prompt(project, prompt.id)
    return prompt.state != "pending" and (prompt.approved, prompt.feedback, prompt.data)


async def test_keys_answer_from_any_pane_at_80_by_24(repo):
    project = Project.open(repo.path)
    async with sit_at(repo, (80, 24)) as seat:
        assert "approve" not in seat.text()
        payload = json.dumps({"command": "rm -rf \x1b[2Jcache"})
        asker = repo.start("--json", "ask", "Run [b]this[/b]?", "--step", "[/]tidy", "--payload", payload)
        await seat.sees("[/]tidy", "command: rm -rf �[2Jcache", "1 waiting", "? help  q quit", without="nobody is")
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
        await seat.sees("0 waiting", without="Prompts")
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
        await seat.sees("The selected worktree")
        await seat.press("n", "escape", "n")
        await press_after(seat, 1, "y")
        await other.sees("Nothing needs you")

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
        await other.sees("Nothing needs you")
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
        await seat.sees("Approved with feedback", "Nothing needs you")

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
