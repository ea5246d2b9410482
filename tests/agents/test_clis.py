"""The adapters of Codex, Gemini CLI and OpenCode, on streams recorded from the real ones and on some that go wrong."""

import json
import subprocess
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import Mock

import pytest

from agentdesk import prompts
from agentdesk.agents.adapters import codex
from agentdesk.agents.adapters.api import HookContext, PermissionAnswer, Request, Turn
from agentdesk.agents.connect import apply, plan_connection, plan_undoing
from agentdesk.agents.consult import consult
from agentdesk.agents.registry import adapter_of, wiring_of
from agentdesk.agents.worker.start import start
from agentdesk.cards.brief import Brief
from agentdesk.cards.make import make_card
from agentdesk.project import Project
from tests.agents.scenes import ended, next_prompt, transcript
from tests.world import Repo, until, wait_for

CLIS = ("codex", "gemini", "opencode")
MODELS = {"codex": "gpt-5.5", "gemini": "gemini-2.5-pro", "opencode": "gpt-5.5"}
QUESTIONS = ("requestApproval", "requestUserInput", "request_permission", '.asked"')


def recorded(cli, name):
    return (Path(__file__).parent / f"streams/{cli}/{name}.jsonl").read_text().splitlines()


def place_of(lines, *words):
    return next(number for number, line in enumerate(lines) if any(word in line for word in words))


def first_turn(cli):
    """What the CLI printed up to its first tool call, from there to its last message, and from there to its end."""
    lines = recorded(cli, "asked")
    lines = lines[: place_of(lines, '"turn/completed"', '"stopReason"', '"session.idle"') + 1]
    call, last = place_of(lines, "Which currency?", "rm -r checks"), place_of(lines, "All 2 tests pass.")
    return lines[:call], lines[call:last], lines[last:]


@pytest.fixture
def project(repo):
    return Project.open(repo.path)


def started(project, cli):
    card = make_card(project, cli, agent=cli, brief=Brief("Keep every price in whole cents."))
    Repo(card.path).commit({"checks/prices": "ok"}, "Check prices")
    start(project, card)
    return card


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cli", "no", "yes", "cost_usd"),
    [
        ("codex", '"decision": "decline"', '"decision": "accept"', None),
        ("gemini", '"optionId": "cancel"', '"optionId": "proceed_once"', None),
        ("opencode", '"reply": "reject"', '"reply": "once"', pytest.approx(0.0006)),
    ],
)
def test_its_questions_reach_the_inbox_and_the_answers_reach_it(replayed, project, repo, cli, no, yes, cost_usd):
    (fake := replayed(cli)).will_replay("asked")
    card = started(project, cli)

    if cli != "gemini":
        question = next_prompt(project)
        assert (question.message, list(question.choices)) == ("Which currency?", ["euro", "yen"])
        prompts.answer(project, question.id, approved=True, choice="yen")
    command = next_prompt(project)
    assert (command.payload["command"], command.payload.get("in")) == ("rm -r checks", None)
    repo.cli("answer", command.id, "--reject", "--feedback", "keep them")
    edit = next_prompt(project)
    assert (edit.message, edit.payload["diff"].splitlines()[-1]) == ("Change checks/prices?", "+ok")
    prompts.answer(project, edit.id, approved=True)
    prompts.answer(project, next_prompt(project).id, approved=True)
    session, card = ended(project, card.id)

    heard = fake.heard()
    assert (heard.count(no), heard.count(yes), "said no: keep them" in heard) == (1, 2, True)
    assert ('["yen"]' in heard, '"session/load"' in heard) == (cli != "gemini", cli == "gemini")
    assert (session.ending, session.model, card.state) == ("finished", MODELS[cli], "claimed")
    assert (session.usage.tokens, session.usage.cost_usd) == (550, cost_usd)
    assert repo.json("show", card.id)["claim"]["state"] == "true"
    # A resumed conversation is told again from its start, and must not be shown again.
    assert transcript(session).count("\nAll 2 tests pass.") == 1


@pytest.mark.slow
@pytest.mark.parametrize("cli", CLIS)
def test_a_stream_that_goes_wrong_is_never_a_finished_turn(replayed, project, cli):
    def hear():
        return consult(project, cli, "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30)

    fake, (opening, calls, close) = replayed(cli), first_turn(cli)
    for ending in ("rate-limited", "outage", "unavailable"):
        fake.will_replay(ending)
        heard = hear()
        assert (heard.ending, heard.usage.tokens, heard.usage.cost_usd) == (ending, None, None)
    for lines, reason in [
        ([*opening, *close[:-1]], "exited before its turn was over"),
        ([*opening, close[-1]], "without a last message"),
        ([*opening, "!head -c 50000000 /dev/zero", *close], "more than 32 MB"),
    ]:
        fake.will(*lines)
        heard = hear()
        assert (heard.ending, heard.text) == ("failed", "")
        assert reason in heard.failure

    new = {"jsonrpc": "2.0", "method": "new/event", "params": {}, "type": "new", "properties": {}}
    fake.will(*opening, new, "{broken", "[]", *calls, *close)
    heard = hear()
    assert (heard.text, heard.model) == ("All 2 tests pass.", MODELS[cli])
    assert Path(heard.transcript).read_text().count("Not understood") == 2
    assert not any(yes in fake.heard() for yes in ('"accept"', '"proceed_once"', '"once"'))


@pytest.mark.slow
@pytest.mark.parametrize("cli", CLIS)
def test_a_request_that_it_gives_up_is_withdrawn(replayed, project, tmp_path, cli):
    opening, calls, close = first_turn(cli)
    asked = max(number for number, line in enumerate(calls) if any(word in line for word in QUESTIONS))
    before = [line for line in calls[:asked] if not any(word in line for word in (*QUESTIONS, '"result"'))]
    gives_up, ends = (f"!{until(tmp_path / name)}" for name in ("give up", "end"))
    (fake := replayed(cli)).will(*opening, *before, calls[asked], gives_up, *calls[asked + 1 :], ends, *close)
    card = started(project, cli)
    prompt = next_prompt(project)

    (tmp_path / "give up").touch()
    wait_for(lambda: prompts.find_prompt(project, prompt.id).state == "withdrawn")
    (tmp_path / "end").touch()

    assert ended(project, card.id)[0].ending == "finished"
    assert not any(yes in fake.heard() for yes in ('"accept"', '"proceed_once"', '"once"'))


def test_codex_is_handed_its_task_during_compaction_and_tells_of_a_swapped_model_and_a_limit(replayed, project):
    lines = [line for line in recorded("codex", "compacted") if "requestApproval" not in line]
    swapped = {"method": "model/rerouted", "params": {"threadId": "id-1", "toModel": "gpt-small"}}
    spent = {"rateLimits": {"primary": {"usedPercent": 100, "resetsAt": 1_900_000_000}}}
    limit = {"method": "account/rateLimits/updated", "params": spent}
    (fake := replayed("codex")).will(*lines[:-1], swapped, limit, recorded("codex", "rate-limited")[-1])

    session, _ = ended(project, started(project, "codex").id)

    steering = next(line for line in fake.heard().splitlines() if "turn/steer" in line)
    assert "whole cents" in steering
    assert "Committed: Check prices" in steering
    assert (session.ending, session.model) == ("rate-limited", "gpt-small")
    assert session.retry_at == datetime.fromtimestamp(1_900_000_000, UTC)


def test_opencodes_summary_of_its_context_is_paid_for_but_is_not_its_last_message(replayed, project):
    replayed("opencode").will_replay("compacted")

    heard = consult(project, "opencode", "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30)

    assert (heard.text, heard.usage.tokens) == ("Done.", 200_340)


def test_opencode_is_not_left_to_act_without_asking(replayed, project, repo):
    repo.configure("gate = []\n[agent.opencode]\nargs = ['--pure']\n")
    (fake := replayed("opencode")).will_replay("asked")

    session, card = ended(project, started(project.fresh(), "opencode").id)

    assert (session.ending, card.state, "prompt_async" in fake.heard()) == ("unavailable", "blocked", False)


PATCH = "*** Begin Patch\n*** Update File: a b\n*** Move to: /main/c\n*** End Patch"


@pytest.mark.parametrize(
    ("cli", "tool", "arguments", "paths", "cwd"),
    [
        ("codex", "Bash", {"command": "ls"}, (), "/work"),
        ("codex", "apply_patch", {"command": PATCH}, ("a b", "/main/c"), "/work"),
        ("gemini", "run_shell_command", {"command": "ls", "dir_path": "/main"}, (), "/main"),
        ("gemini", "replace", {"file_path": "/main/a"}, ("/main/a",), "/work"),
        ("opencode", "bash", {"command": "ls", "workdir": "../main"}, (), "/main"),
        ("opencode", "write", {"filePath": "/main/a", "content": ""}, ("/main/a",), None),
        ("opencode", "edit", {"filePath": "/main/a", "oldString": "a", "newString": "b"}, ("/main/a",), None),
        ("opencode", "apply_patch", {"patchText": PATCH}, ("a b", "/main/c"), None),
    ],
)
def test_a_hook_says_where_a_call_is_aimed_and_passes_on_the_denial(cli, tool, arguments, paths, cwd):
    context = Mock(HookContext, **{"objection.return_value": "Not there."})
    name = "BeforeTool" if cli == "gemini" else "PreToolUse"
    event = {"hook_event_name": name, "cwd": "/work", "tool_name": tool, "tool_input": arguments}

    response = adapter_of(cli).respond(event, context)

    request: Request = context.objection.call_args.args[0]
    assert (request.kind, request.paths, request.cwd) == ("edit" if paths else "command", paths, cwd)
    assert "Not there." in json.dumps(response.output)


@pytest.mark.parametrize(
    ("answer", "codex", "opencode"),
    [(None, None, None), (PermissionAnswer(True), "allow", "once"), (PermissionAnswer(False, "No."), "deny", "reject")],
)
def test_a_hook_approves_only_on_a_yes(answer, codex, opencode):
    context = Mock(HookContext, **{"permit.return_value": answer})
    event = {"hook_event_name": "PermissionRequest", "cwd": "/work", "tool_name": "Bash", "tool_input": {}}
    event["asked"] = {"permission": "bash", "metadata": {"command": "ls"}}

    first, second = (adapter_of(cli).respond(event, context).output for cli in ("codex", "opencode"))

    assert (first and first["hookSpecificOutput"]["decision"]["behavior"]) == codex
    assert (second and second["reply"]) == opencode


def test_geminis_claim_is_its_last_message_alone_and_each_message_counts_once(tmp_path):
    def said(id_, year, content):
        fields = {"id": id_, "timestamp": f"{year}-01-01T00:00:00.000Z", "content": content}
        return json.dumps({"type": "gemini", "model": "gemini-x", "tokens": {"total": 110}, **fields})

    record = tmp_path / "record.jsonl"
    lines = [said("a", 2020, "Long ago."), said("b", 2030, "All pass."), "{broken", *[said("c", 2030, "Mended.")] * 2]
    record.write_text("\n".join(lines))
    context = Mock(HookContext, since=datetime(2025, 1, 1, tzinfo=UTC), **{"stopped.return_value": "Red."})
    event = {"hook_event_name": "AfterAgent", "transcript_path": str(record), "prompt_response": "All pass.\nMended."}

    response = adapter_of("gemini").respond(event, context)

    assert (context.stopped.call_args.args[0], response.output) == ("Mended.", {"decision": "deny", "reason": "Red."})
    context.used.assert_called_once_with(tokens=220, model="gemini-x")


def test_each_opens_with_our_hooks_and_connect_can_be_undone(project, repo, tmp_path):
    card = make_card(project, "prices")
    worktree, there = Repo(card.path), Project.open(Path(card.path))

    def opening(cli):
        turn = Turn(message="-x", command=(cli,), cwd=worktree.path, folder=tmp_path, wiring=wiring_of(project, cli))
        return adapter_of(cli).interactive(turn)

    overrides = tomllib.loads("\n".join(word for word in opening("codex") if "=" in word))
    assert overrides["hooks"]["Stop"][0]["hooks"][0]["command"] == wiring_of(project, "codex").hook

    # As Gemini's shell runs git: our repository gets its hooks back, and no other is given them.
    emptied = ["GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0="]
    command = [*opening("gemini")[:2], *emptied, "git", "config", "core.hooksPath"]
    found = [subprocess.check_output(command, cwd=each.path, text=True) for each in (worktree, repo, repo.remote)]
    usual = [each.git("rev-parse", "--path-format=absolute", "--git-path", "hooks").stdout for each in (worktree, repo)]
    assert found == [*usual, "\n"]

    for cli in CLIS:
        apply(there, plan_connection(there, cli))
        assert plan_connection(there, cli) == []
    assert opening("codex") == ["codex", "--no-daemon", "--", "-x"]
    assert worktree.git("status", "--porcelain").stdout == repo.git("status", "--porcelain").stdout == ""
    assert len(worktree.git("ls-files", "--others").stdout.split()) == 3
    apply(there, plan_undoing(there))
    assert worktree.git("ls-files", "--others").stdout == repo.git("ls-files", "--others").stdout == ""


def test_codex_reports_its_providers_failures_under_many_names():
    errors = [
        ("other", "stream disconnected before completion: error sending request", "outage"),
        ("other", "request timed out", "outage"),
        ("serverOverloadedBeforeInput", "Try later", "outage"),
        ("projectSpendLimitExceeded", "No more", "rate-limited"),
        ("other", "stream disconnected before completion: Incomplete response returned, reason: filter", "failed"),
        ("contextWindowExceeded", "Codex ran out of room", "failed"),
    ]
    heard = [(code, words, codex._failure({"codexErrorInfo": code, "message": words})) for code, words, _ in errors]
    assert [(code, words, failed.ending) for code, words, failed in heard] == errors


def test_a_subagent_that_outlives_the_turn_is_waited_for(replayed, project):
    def codex_turn(method):
        return json.dumps({"method": method, "params": {"threadId": "sub", "turn": {"id": "t"}}})

    def opencode_session(kind, **more):
        return json.dumps({"type": kind, "properties": {"sessionID": "sub", **more}})

    late = {"type": "agentMessage", "text": "Late work"}
    scripts = {
        "codex": (
            codex_turn("turn/started"),
            [json.dumps({"method": "item/completed", "params": {"item": late}}), codex_turn("turn/completed")],
        ),
        "opencode": (
            opencode_session("session.status", status={"type": "busy"}),
            [opencode_session("session.error", error={"name": "Late work"}), opencode_session("session.idle")],
        ),
    }
    for cli, (begins, afterwards) in scripts.items():
        opening, calls, (*close, last) = first_turn(cli)
        opening += [line for line in calls if "message.updated" in line]
        # Spelt otherwise, an ending does not end the replay.
        pause, *afterwards = (
            line.replace('"turn/', r'"turn\/').replace(".idle", r"\u002eidle") for line in [last, *afterwards]
        )
        replayed(cli).will(*opening, begins, *close, pause, *afterwards, last)
        heard = consult(project, cli, "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30)
        assert (heard.failure, "Late work" in Path(heard.transcript).read_text()) == (None, True)
