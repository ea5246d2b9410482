"""Claude Code's hooks, for an agent that the person started."""

import json
import subprocess

import pytest

from agentdesk import prompts
from agentdesk.agents.adapters.api import Request
from agentdesk.agents.registry import wiring_of
from agentdesk.agents.runtime.ending import withdraw_abandoned
from agentdesk.agents.runtime.instructions import add_note
from agentdesk.agents.worker.hook_event import HookEvent
from agentdesk.cards.brief import Brief
from agentdesk.cards.card import find_card
from agentdesk.cards.make import make_card
from agentdesk.project import Project
from agentdesk.worker_main import check_claim
from tests.agents.scenes import next_prompt
from tests.world import GATES, RED, Repo, until, wait_for


@pytest.fixture
def project(repo):
    return Project.open(repo.path)


@pytest.fixture
def card(project):
    return make_card(project, "prices", brief=Brief("Whole cents. " * 2000))


@pytest.fixture
def fire(project, card):
    def fire(name, **fields):
        hook = subprocess.Popen(
            f"exec {wiring_of(project, 'claude').hook}", shell=True, stdin=-1, stdout=-1, stderr=-1, text=True
        )
        hook.stdin.write(json.dumps({"hook_event_name": name, "cwd": card.path, "session_id": "talk", **fields}))
        hook.stdin.close()
        return hook

    return fire


def reply(hook):
    with hook:
        printed = hook.stdout.read()
    return json.loads(printed)["hookSpecificOutput"] if printed else hook.returncode


def bash(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


def test_a_tool_call_is_denied_with_the_reason_or_left_alone(fire, repo, monkeypatch):
    edit = {"tool_name": "Write", "tool_input": {"file_path": str(repo.path / "a"), "content": ""}}
    assert "main tree" in reply(fire("PreToolUse", **edit))["permissionDecisionReason"]
    assert reply(fire("PreToolUse", **bash("git push --no-verify")))["permissionDecision"] == "deny"
    assert (reply(fire("PreToolUse")), reply(fire("SomeNewEvent"))) == (1, 0)
    repo.configure(GATES + "[guard]\nagents_on_main = 'off'\n")
    assert reply(fire("PreToolUse", **edit)) == 0

    monkeypatch.setenv("PATH", "/nowhere")  # A harmless call needs neither git nor the journal.
    assert reply(fire("PreToolUse", **bash("git commit -m Work"))) == 0


@pytest.mark.slow
def test_only_the_persons_yes_or_their_rule_allows(fire, project, card, repo, monkeypatch, tmp_path):
    hook = fire("PermissionRequest", **bash("git status"))
    repo.cli("answer", next_prompt(project).id, "--allow-like")
    assert reply(hook)["decision"]["behavior"] == "allow"
    assert reply(fire("PermissionRequest", **bash("git status -s")))["decision"]["behavior"] == "allow"

    other = make_card(project, "other")
    for request, end in [
        (bash("git status; rm -rf x"), "terminate"),
        (bash("git status") | {"cwd": other.path}, "kill"),
    ]:
        hook = fire("PermissionRequest", **request)
        prompt = next_prompt(project)
        getattr(hook, end)()
        assert reply(hook) in (1, -9, -15)
        monkeypatch.setattr("agentdesk.agents.runtime.ending._ABANDONED_SECONDS", 0.1)
        wait_for(lambda: withdraw_abandoned(project) or not project.journal.find(prompts.Prompt, "pending"))
        assert prompts.find_prompt(project, prompt.id).state == "withdrawn"

    hook = fire("PermissionRequest", transcript_path=str(tmp_path / "talk"), **bash("make"))
    next_prompt(project)
    blocks = [{"name": "Bash", "id": "call", "input": {"command": "make"}}, {"tool_use_id": "call"}]
    (tmp_path / "talk").write_text(json.dumps({"type": "user", "message": {"content": blocks}}))
    assert reply(hook) == 0  # It was answered in Claude Code's own dialog.

    context = HookEvent(project, "claude", None, check_claim)
    assert context.permit(Request(tool="Bash", kind="command", text="ls"), seconds=0) is None
    assert project.journal.find(prompts.Prompt, "pending") == []


@pytest.mark.slow
def test_a_stop_is_a_claim_and_compaction_loses_no_task(fire, project, card, repo, tmp_path):
    assert reply(fire("Stop", last_assistant_message="Shall I begin?")) == 0
    assert find_card(project, card.id).state == "open"
    Repo(card.path).commit(RED, "Half of it")
    repo.gate(f"{until(tmp_path / 'go')}; sh suite.sh", "report = 'tap'")
    context = HookEvent(Project.open(Repo(card.path).path), "claude", None, check_claim)
    assert "still being checked" in context.stopped("All tests pass.", seconds=0)
    (tmp_path / "go").touch()

    with fire("Stop", last_assistant_message="All tests pass.") as hook:
        assert ("not ok 2 - prices" in hook.stderr.read(), hook.wait()) == (True, 2)
    assert [bool(context.stopped("All tests pass.", 60)) for _ in range(3)] == [True, True, False]
    assert find_card(project, card.id).state == "rework"

    add_note(project, card, "Rounding is next.")
    said = {"type": "assistant", "message": {"model": "m", "content": [{"type": "text", "text": "Now the tax."}]}}
    (tmp_path / "talk").write_text(f"{json.dumps(said)}\n{{broken\n")
    assert reply(fire("PreCompact", transcript_path=str(tmp_path / "talk"))) == 0
    handed_back = reply(fire("SessionStart", source="compact"))["additionalContext"]
    for remembered in ("Whole cents.", "Rounding is next.", "Half of it", "Now the tax.", "unit: FAIL"):
        assert remembered in handed_back
    assert len(handed_back) < 10_000


def test_one_yes_allows_one_request_though_another_is_just_like_it(fire, project):
    def pending():
        return project.journal.find(prompts.Prompt, "pending")

    first = fire("PermissionRequest", **bash("make deploy"))
    next_prompt(project)
    second = fire("PermissionRequest", **bash("make deploy"))
    one, two = wait_for(lambda: len(pending()) == 2 and pending())
    prompts.answer(project, one.id, approved=True)
    prompts.answer(project, two.id, approved=False)
    assert [reply(hook)["decision"]["behavior"] for hook in (first, second)] == ["allow", "deny"]

    with fire("PermissionRequest", **bash("make deploy")) as killed:
        unheard = next_prompt(project)
        killed.kill()
    prompts.answer(project, unheard.id, approved=True)
    context = HookEvent(Project.open(Repo(find_card(project, "prices").path).path), "claude", None, check_claim)
    assert context.permit(Request(tool="Bash", kind="command", text="make deploy"), seconds=0) is None


@pytest.mark.slow
def test_a_stop_while_a_subagent_works_is_no_claim(fire, project, card):
    Repo(card.path).commit(RED)

    def stop(kind):
        tasks = [{"id": "t", "type": kind, "status": "running"}]
        return reply(fire("Stop", last_assistant_message="All tests pass.", background_tasks=tasks))

    assert (stop("subagent"), find_card(project, card.id).state) == (0, "open")
    assert stop("shell") == 2  # A server never ends.
