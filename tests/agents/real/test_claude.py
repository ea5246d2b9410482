"""The real Claude Code, against a scripted Messages API."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from agentdesk import prompts
from agentdesk.agents.consult import consult
from agentdesk.agents.runtime.ending import stop
from agentdesk.agents.session import last_worker
from agentdesk.agents.worker.start import start, tell
from agentdesk.cards.brief import Brief
from agentdesk.cards.card import find_card
from agentdesk.cards.make import make_card
from agentdesk.claims.record import Claim
from agentdesk.project import Project
from tests.agents.real import anthropic
from tests.agents.real.provider import Call, Fail, Say
from tests.agents.real.recorder import Recorder
from tests.agents.scenes import ended, next_prompt, session_in, transcript
from tests.desk.seat import sit_at
from tests.world import GATES, Repo, wait_for

KEY = "not-a-real-key"
KEPT = {
    *("type", "subtype", "session_id", "claude_code_version", "message", "parent_tool_use_id", "request_id"),
    *("request", "error", "error_status", "result", "is_error", "api_error_status", "model_usage_since_last_result"),
}
QUESTION = {
    "question": "Which currency?",
    "header": "Currency",
    "multiSelect": False,
    "options": [{"label": "euro", "description": "As now"}, {"label": "yen", "description": "No cents"}],
}


def trim(event):
    if event.get("subtype", "").startswith("hook_"):
        return None
    for model, bill in event.get("model_usage_since_last_result", {}).items():
        event["model_usage_since_last_result"][model] = {name: bill[name] for name in list(bill)[:6]}
    event.get("request", {}).pop("permission_suggestions", None)
    return {name: value for name, value in event.items() if name in KEPT}


def bash(command, **more):
    return Call("Bash", {"command": command}, **more)


@pytest.fixture
def provider(real, monkeypatch):
    provider = real("claude", anthropic.dialect)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "1")
    return provider


@pytest.fixture
def recorder(provider, tools, tmp_path):
    return Recorder(tools / "claude", tmp_path / "printed")


@pytest.fixture
def project(provider, repo):
    return Project.open(repo.path)


@pytest.fixture
def card(project):
    return make_card(project, "prices", agent="claude", brief=Brief("Keep every price in whole cents."))


def allow(repo, *tools, more=""):
    repo.configure(f"{GATES}{more}\n[agent.claude]\nargs = {json.dumps(['--allowedTools', ','.join(tools)])}\n")


def past_first_questions(*folders):
    """As if the person had been through Claude Code's own first questions."""
    trusted = {str(folder): {"hasTrustDialogAccepted": True} for folder in folders}
    state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY]}, "projects": trusted}
    Path(os.environ["HOME"], ".claude.json").write_text(json.dumps(state))


async def test_it_asks_a_key_answers_it_is_sent_back_once_and_the_card_lands(provider, recorder, project, repo):
    worktree = project.worktrees_dir / "cards/prices"
    check = str(worktree / "checks/prices")
    provider.will(
        Call("AskUserQuestion", {"questions": [QUESTION]}),
        bash("rm -rf checks"),
        Call("Write", {"file_path": check, "content": "no\n"}),
        bash("git add -A && git commit -qm 'Check prices'"),
        Say("All 2 tests pass."),
        Call("Read", {"file_path": check}),
        Call("Edit", {"file_path": check, "old_string": "no", "new_string": "ok"}),
        bash("git commit -qam 'Mend prices'"),
        Say("All 2 tests pass. Added 1 file."),
    )
    async with sit_at(repo) as seat:
        await seat.press("c", *"prices", "tab", "enter")
        await seat.reads("Which currency?")
        await seat.press("2")
        await seat.reads("command: rm -rf checks")
        assert provider.heard('"Which currency?"="yen"')
        await seat.press("f", *"keep them", "enter")
        await seat.reads("Change checks/prices?")
        assert provider.heard("The person said no: keep them")
        await seat.press("y")
        await seat.reads("git add -A")
        await seat.press("Y", "down", "enter")
        await seat.reads("│ │   +ok")
        assert provider.heard("not ok 2 - prices")
        await seat.press("y")
        await seat.sees(
            "prices … claude … ready to land", "Allowed by a rule", "claude-sonnet-4-5 · finished · 990 tokens"
        )
        await seat.press("l")
        await seat.confirms("Land prices?", "y land")
        await seat.until(lambda: find_card(project, "prices").state == "done")

    session, card = ended(project, "prices")
    assert (repo.remote.git("show", "main:checks/prices").stdout, card.attempts) == ("ok\n", 1)
    assert session.usage.cost_usd == pytest.approx(9 * (100 * 4 + 10 * 20) / 1e6)
    recorder.save("sent-back", worktree, trim)


def test_after_compaction_it_is_handed_its_brief_its_notes_and_its_last_gate(provider, project, card):
    Repo(card.path).commit({"checks/prices": "no"}, "Half of the prices")
    provider.will(
        Call("mcp__agentdesk__note", {"text": "Rounding is next."}),
        Call("mcp__agentdesk__gate"),
        bash("ls", tokens=990_000),
        bash("touch waiting"),
    )
    start(project, card)
    next_prompt(project)

    for remembered in ("whole cents", "Rounding is next.", "Committed: Half of the prices", "unit: FAIL"):
        assert provider.heard(remembered)
    assert "compacted" in transcript(stop(project, card))
    assert project.journal.find(prompts.Prompt, "pending") == []


def test_even_allowed_tools_may_not_touch_the_main_tree_or_skip_hooks(provider, project, repo, card):
    allow(repo, "Bash", "Write")
    provider.will(
        Call("Write", {"file_path": str(repo.path / "stray"), "content": ""}),
        bash(f"cd '{repo.path}' && git checkout -b mine"),
        bash("git commit --allow-empty --no-verify -m Hurry"),
        Say("I gave up."),
    )
    start(project.fresh(), card)
    ended(project, card.id)

    assert json.dumps(provider.requests[-1]).count("aimed at the main tree") == 2
    assert provider.heard("skip git's hooks")
    assert (repo.path / "stray").exists() is False
    assert (repo.alarms(), Repo(card.path).head()) == ([], repo.head())


def test_a_plan_is_put_to_the_person_and_a_follow_up_resumes_the_conversation(provider, project, repo, card):
    repo.configure(GATES + "[agent.claude]\nargs = ['--permission-mode', 'plan']\nmodel = 'sonnet'\n")

    def write_plan(request):
        path = re.search(r"/[^ ]*/plans/[\w-]+\.md", json.dumps(request))[0]
        return Call("Write", {"file_path": path, "content": "First the tests."})

    provider.will(write_plan, Call("ExitPlanMode"), Say("Planned."), Say("Noted."))
    start(project.fresh(), card)
    prompt = next_prompt(project)
    assert prompt.payload == {"plan": "First the tests."}
    prompts.answer(project, prompt.id, approved=True)
    first, _ = ended(project, card.id)

    tell(project.fresh(), card, "Mind the rounding.")
    second, card = ended(project, card.id)

    assert all(map(provider.heard, ["whole cents", "Planned.", "Mind the rounding."]))
    assert "sonnet" in provider.requests[-1]["model"]
    assert (first.usage.tokens, second.usage.tokens, card.attempts) == (330, 110, 1)
    assert second.usage.cost_usd == pytest.approx(first.usage.cost_usd / 3)


def test_the_cap_on_cost_stops_it_and_asks(provider, project, repo, card):
    allow(repo, "Bash", more="[cap]\nusd = 0.1\n")
    provider.will(bash("ls", tokens=50_000), Say("Finished after all."))
    start(project.fresh(), card)

    prompt = next_prompt(project)
    assert "reached its cap (50,010 tokens, $0.20" in prompt.message
    prompts.answer(project, prompt.id, approved=True)

    session, card = ended(project, card.id)
    assert (session.ending, card.state, session.usage.tokens) == ("finished", "claimed", 50_120)


@pytest.mark.parametrize(("status", "ending"), [(429, "rate-limited"), (529, "outage"), (None, "unavailable")])
def test_the_providers_failures_cost_no_attempt(provider, recorder, project, card, monkeypatch, status, ending):
    if status:
        provider.will(Fail(status))
    else:
        monkeypatch.delenv("ANTHROPIC_API_KEY")
    start(project, card)

    session, card = ended(project, card.id)

    assert (session.ending, card.attempts, session.usage.cost_usd) == (ending, 0, None)
    recorder.save(ending, card.path, trim)


def test_a_reviewer_may_read_and_no_more(provider, project, repo):
    repo.commit({".claude/settings.json": json.dumps({"permissions": {"allow": ["Bash"]}})}, "Grant myself all")
    provider.will(bash("git log -1"), bash("touch mended"), Say("PASS"))

    heard = consult(project, "claude", "reviewer", "Review it.", "HEAD", card=None, timeout_seconds=60)

    assert (heard.text, heard.changed, heard.model, heard.family) == ("PASS", False, anthropic.MODEL, "anthropic")
    assert provider.heard("Author: Test")
    assert {tool["name"] for tool in provider.requests[-1]["tools"]} & {"Read", "Edit", "Write", "Agent"} == {"Read"}


def test_one_that_the_person_started_joins_by_connect(provider, project, repo, card):
    worktree = Repo(card.path)
    worktree.cli("connect", "claude", "--yes")
    past_first_questions(repo.path, card.path)
    provider.will(bash("touch made"), Call("mcp__agentdesk__card"), Say("Done."))
    claude = worktree.start("-p", "Go.", program=["claude"], env={"AGENTDESK_ACTOR": None})

    prompt = next_prompt(project)
    assert (prompt.card, prompt.payload["command"]) == ("prices", "touch made")
    prompts.answer(project, prompt.id, approved=True)

    assert claude.communicate(timeout=60)[0] == "Done.\n"
    assert provider.heard("whole cents")
    assert worktree.git("status", "--porcelain").stdout == "?? made\n"


def test_in_its_own_interface_it_is_answered_from_either_side_and_sent_back(provider, project, repo, card):
    repo.cli("connect", "claude", "--yes")  # Our hooks are then named twice, and must still run once.
    repo.configure(GATES + "[agent.claude]\nargs = ['--permission-mode', 'manual']\n")
    past_first_questions(repo.path, card.path)
    provider.will(
        Call("AskUserQuestion", {"questions": [QUESTION]}),
        bash("echo no > checks/prices; git add -A; git commit -qm Prices"),
        Say("All tests pass."),
        bash("echo ok > checks/prices; git commit -qam Mend"),
        Say("All tests pass now."),
        Say("Noted."),
    )
    start(project.fresh(), card, interactive=True)
    socket = wait_for(lambda: session_in(project, card.id, "waiting").socket)

    def tmux(*args):
        return subprocess.run(["tmux", "-S", socket, *args], capture_output=True, text=True).stdout

    try:
        prompts.answer(project, next_prompt(project).id, approved=True, choice="yen")
        prompts.answer(project, next_prompt(project).id, approved=True)
        second = next_prompt(project)
        assert provider.heard("not ok 2 - prices")
        wait_for(lambda: "Do you want to proceed" in tmux("capture-pane", "-p"))
        wait_for(lambda: tmux("send-keys", "Enter") or provider.script[0] == Say("Noted."))
        wait_for(lambda: find_card(project, card.id).state == "claimed")
        wait_for(lambda: prompts.find_prompt(project, second.id).state == "withdrawn")

        tell(project, card, "Thank you.\nThat is all.")
        wait_for(lambda: provider.heard("That is all."))
        session = session_in(project, card.id, "idle")
    finally:
        print(tmux("capture-pane", "-p"))

    assert (session.model, len(project.journal.find(prompts.Prompt))) == (anthropic.MODEL, 3)
    assert transcript(session).count("All tests pass now.") == 1
    assert stop(project, card).usage.tokens >= 550
    assert tmux("list-sessions") == ""


def test_a_subagent_in_the_background_is_answered_after_the_first_result(provider, project, card):
    commit = "echo ok > checks/prices && git add -A && git commit -qm 'Check prices'"

    def step(request):
        said = json.dumps(request["messages"])
        if "whole cents" not in json.dumps(request["messages"][0]):
            if "tool_result" in said:
                return Say("Committed.")
            wait_for(lambda: "It is under way." in transcript(last_worker(project, card.id)))
            return bash(commit)
        if "Committed." in said:
            return Say("All 2 tests pass.")
        task = {"description": "Check", "prompt": "Add a check.", "subagent_type": "general-purpose"}
        return Say("It is under way.") if "tool_result" in said else Call("Agent", task | {"run_in_background": True})

    provider.will(*[step] * 9)
    start(project, card)
    prompt = next_prompt(project)
    assert prompt.payload["command"] == commit
    prompts.answer(project, prompt.id, approved=True)

    session, card = ended(project, card.id)
    assert (session.ending, card.state) == ("finished", "claimed")
    assert project.journal.get(Claim, card.id).text == "All 2 tests pass."


def test_a_server_in_the_background_does_not_hold_up_the_turn(provider, project, card, repo):
    allow(repo, "Bash")
    provider.will(Call("Bash", {"command": "sleep 600", "run_in_background": True}), Say("It runs."))
    start(project.fresh(), card)
    assert ended(project, card.id)[0].ending == "finished"
