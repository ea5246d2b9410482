"""Claude Code: its stream of JSON when unattended, and its hooks when it shows its own interface."""

import json
import subprocess
import threading
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agentdesk.agents.adapters.api import (
    Adapter,
    CliSetting,
    HookContext,
    Host,
    OverBudget,
    PermissionAnswer,
    Request,
    Response,
    Turn,
    TurnFailed,
    Wiring,
)
from agentdesk.agents.adapters.claude_record import answered_there, is_models, model_messages, text_in, tokens_of
from agentdesk.agents.adapters.diffs import text_of, unified
from agentdesk.agents.adapters.failures import failure_in, failure_of_status
from agentdesk.agents.adapters.stream import SURPRISES, Json, Stream

_TESTED_VERSION = "2.1.358"
_UNATTENDED = "-p --verbose --input-format stream-json --output-format stream-json --permission-prompt-tool stdio"
# The settings in the copy are the work under review, so they may not grant anything.
_READ_ONLY = "--tools Read,Grep,Glob,Bash --permission-mode dontAsk --setting-sources user --strict-mcp-config"
_HOOK_SECONDS = 3600
_PATIENCE_SECONDS = _HOOK_SECONDS - 30
_WAKES_THE_MODEL = 2
_MODEL_COUNTS = ("inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
_DELEGATED = ("local_agent", "local_workflow", "subagent", "workflow")
"""The background tasks that end by waking the model, as its stream and its hooks name them. A shell may never end."""
_TASK_ENDINGS = ("completed", "failed", "stopped", "killed")
_EXIT_SECONDS = 5
_WAKING_SECONDS = 300
"""How long to wait, with no subagent left, for a turn that Claude Code says is still to come."""
_STATUSES = {
    "authentication_failed": 401,
    "cloud_credential_error": 401,
    "billing_error": 402,
    "account_on_hold": 403,
    "oauth_org_not_allowed": 403,
    "verification_required": 403,
    "rate_limit": 429,
    "server_error": 500,
    "overloaded": 529,
}


def take_turn(turn: Turn, host: Host) -> str:
    flags = [*_UNATTENDED.split(), *(_READ_ONLY.split() if turn.read_only else []), *_flags(turn)]
    if turn.budget_usd is not None:
        flags += ["--max-budget-usd", f"{turn.budget_usd:.6f}"]
    # With CLAUDECODE set, it would take itself for a session inside another.
    child = host.spawn([*turn.command, *flags], {"CLAUDECODE": None, "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1"})
    listener = _Listener(child, host, turn.cwd)
    listener.listen(turn.message)
    if not (result := listener.result):
        raise host.exited(child)
    if result.get("subtype") == "error_max_budget_usd":
        raise OverBudget
    reply = result.get("result")
    if result.get("subtype") == "success" and result.get("is_error") is False and isinstance(reply, str):
        # It also calls it a success when the model's answer was empty.
        if not reply.strip():
            raise TurnFailed("failed", "it ended its turn without a last message")
        return reply
    error = str(reply or result.get("errors") or result.get("subtype"))
    failed = failure_of_status(result.get("api_error_status") or listener.status, error) or failure_in(error)
    raise TurnFailed(failed.ending, failed.reason, listener.retry_at if failed.ending == "rate-limited" else None)


class _Listener:
    """Follows one turn. A result is only a pause while subagents work on, whose requests still need our answers."""

    def __init__(self, child: subprocess.Popen[bytes], host: Host, cwd: Path) -> None:
        self._child, self._host, self._cwd = child, host, cwd
        self._stream = Stream(child, host, heartbeat="keep_alive")
        self._given_up: set[str] = set()
        self._tokens: dict[str, int] = {}
        self._bills: list[Json] = []
        self._tasks: set[str] = set()
        self._is_busy = self._is_over = False
        self._patience: threading.Timer | None = None
        self._result: Json | None = None
        self.status: int | None = None
        self.retry_at: datetime | None = None

    @property
    def result(self) -> Json | None:
        return self._result if self._is_over else None

    def listen(self, message: str) -> None:
        self._stream.send({"type": "user", "message": {"role": "user", "content": message}})
        for event in self._stream:
            try:
                self._on_event(event)
            except SURPRISES:
                self._host.noted(f"Not understood: an event of the type {event.get('type')}")
            self._wait_for_waking()

    def _wait_for_waking(self) -> None:
        is_waiting = bool(self._result and not self._tasks and not self._is_over)
        if self._patience and not is_waiting:
            self._patience.cancel()
            self._patience = None
        elif is_waiting and not self._patience:
            self._patience = _after(_WAKING_SECONDS, self._end)

    def _end_if_idle(self) -> None:
        if self._result and (self._result.get("is_error") or not (self._is_busy or self._tasks)):
            self._end()

    def _end(self) -> None:
        """Close its input, on which it exits. For a shell in the background it would first wait ten minutes."""
        self._is_over = True
        self._host.closing()
        self._stream.close()
        _after(_EXIT_SECONDS, self._child.terminate)

    def _on_event(self, event: Json) -> None:
        host = self._host
        match event:
            case {"type": "system", "subtype": "init"}:
                host.began(str(event["session_id"]))
                if (version := event.get("claude_code_version")) != _TESTED_VERSION:
                    host.noted(f"This is Claude Code {version}. agentdesk was tested with {_TESTED_VERSION}.")
            case {"type": "system", "subtype": "api_retry", "error_status": 429}:
                host.rate_limited("Rate-limited. Claude Code will try again.")
            case {"type": "system", "subtype": "api_retry"}:
                host.noted(f"Claude Code will try again, after: {event.get('error')}")
            case {"type": "system", "subtype": "compact_boundary"}:
                host.noted("Its context was compacted")
            case {"type": "system", "subtype": "session_state_changed", "state": state}:
                self._is_busy = state != "idle"
                self._end_if_idle()
            case {"type": "system", "subtype": "task_started", "task_type": kind} if kind in _DELEGATED:
                self._tasks.add(event["task_id"])
            case {"type": "system", "subtype": "task_updated", "patch": {"status": status}} if status in _TASK_ENDINGS:
                self._tasks.discard(event["task_id"])
            case {"type": "system", "subtype": "task_notification"}:
                self._tasks.discard(event["task_id"])
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": int(at)}}:
                self.retry_at = datetime.fromtimestamp(at, UTC)
            case {"type": "assistant", "message": message}:
                if not (is_subagent := bool(event.get("parent_tool_use_id"))) and not self._is_over:
                    self._result, self.status = None, _STATUSES.get(event.get("error", ""))
                self._hear_model(message, is_subagent=is_subagent)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    if block["type"] == "tool_result":
                        host.returned(text_in(block.get("content")), failed=bool(block.get("is_error")))
            case {"type": "control_request", "request_id": str(id_)}:
                threading.Thread(target=self._answer, args=(id_, event.get("request")), daemon=True).start()
            case {"type": "control_cancel_request", "request_id": str(id_)}:
                self._given_up.add(id_)
            case {"type": "result"}:
                self._result = event
                self._end_if_idle()
                self._hear_cost(event)

    def _hear_cost(self, result: Json) -> None:
        # A release that has the first of these carries the second over from before a resume.
        if "model_usage_since_last_result" in result:
            self._bills += result["model_usage_since_last_result"].values()
        else:
            self._bills = list(result["modelUsage"].values())
        if self._bills:
            tokens = sum(int(bill.get(name, 0)) for bill in self._bills for name in _MODEL_COUNTS)
            self._host.used(tokens=tokens, cost_usd=sum(float(bill["costUSD"]) for bill in self._bills))

    def _hear_model(self, message: Json, *, is_subagent: bool) -> None:
        if is_models(message):
            # Each block of a message comes in an event of its own, with the whole message's usage.
            self._tokens[message["id"]] = tokens_of(message)
            self._host.used(tokens=sum(self._tokens.values()), model=None if is_subagent else message["model"])
        for block in message["content"]:
            if block["type"] == "text":
                self._host.replied(block["text"])
            elif block["type"] == "tool_use":
                self._host.called(_request(block["name"], block["input"], self._cwd, is_asked=False))

    def _answer(self, id_: str, request: Any) -> None:
        def is_given_up() -> bool:
            return id_ in self._given_up

        reply: Json = {"subtype": "error", "error": "agentdesk could not put this request to the person."}
        try:
            if request["subtype"] == "can_use_tool":
                decision = _decide(
                    request["tool_name"],
                    request["input"],
                    self._cwd,
                    lambda asked: self._host.permit(asked, is_given_up),
                    lambda question, options: self._host.choose(question, options, is_given_up),
                )
                reply = {"subtype": "success", "response": decision}
        except SURPRISES:
            self._host.noted("Not understood, and so denied: a request for permission")
        finally:
            self._stream.send({"type": "control_response", "response": {"request_id": id_, **reply}})


def _after(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


def respond(event: Json, context: HookContext) -> Response:
    name, cwd, record = event["hook_event_name"], Path(event["cwd"]), Path(event.get("transcript_path", ""))

    def reply(**fields: Any) -> Response:
        return Response({"hookSpecificOutput": {"hookEventName": name, **fields}})

    if name == "PreToolUse":
        request = _request(event["tool_name"], event["tool_input"], cwd, is_asked=False, runs_in=str(cwd))
        if reason := context.objection(request):
            return reply(permissionDecision="deny", permissionDecisionReason=reason)
    elif name == "PermissionRequest":
        withdrawn = answered_there(record, event["tool_name"], event["tool_input"])
        decision = _decide(
            event["tool_name"],
            event["tool_input"],
            cwd,
            lambda request: context.permit(request, _PATIENCE_SECONDS, withdrawn),
            lambda question, options: context.choose(question, options, _PATIENCE_SECONDS, withdrawn),
            runs_in=str(cwd),
        )
        if decision:
            return reply(decision=decision)
    elif name == "SessionStart":
        context.began(event["session_id"])
        if event["source"] == "compact" and (reminder := context.reminder()):
            return reply(additionalContext=reminder)
    elif name == "UserPromptSubmit":
        context.prompted(event["prompt"])
    elif name == "PreCompact":
        replies = [text_in(message["content"]) for message in model_messages(record)]
        context.compacting(next(filter(None, reversed(replies)), ""))
    elif name == "StopFailure":
        context.waits(event.get("last_assistant_message") or event["error"])
    elif name == "Stop":
        if context.since and (messages := model_messages(record, context.since)):
            tokens = {message["id"]: tokens_of(message) for message in messages}
            context.used(tokens=sum(tokens.values()), model=messages[-1]["model"])
        if any(task.get("type") in _DELEGATED for task in event.get("background_tasks") or ()):
            return Response()  # Only a pause, and no claim.
        if to_mend := context.stopped(event.get("last_assistant_message", ""), _PATIENCE_SECONDS):
            return Response(errors=to_mend, status=_WAKES_THE_MODEL)
    return Response()


def interactive(turn: Turn) -> list[str]:
    return ["env", "-u", "CLAUDECODE", *turn.command, *_flags(turn), *(["--", turn.message] if turn.message else [])]


def settings(wiring: Wiring) -> list[CliSetting]:
    # Others may read .mcp.json too, so it holds no path of this machine's.
    return [
        CliSetting(".claude/settings.local.json", _settings(wiring), serves_all_worktrees=True),
        CliSetting(".mcp.json", _servers("agentdesk", "mcp")),
    ]


def _flags(turn: Turn) -> list[str]:
    flags = ["--model", turn.model] if turn.model else []
    if turn.conversation:
        flags += ["--resume", turn.conversation]
    if wiring := turn.wiring:
        flags += ["--mcp-config", json.dumps(_servers(*wiring.mcp)), "--settings", json.dumps(_settings(wiring))]
    return flags


def _servers(program: str, *args: str) -> Json:
    return {"mcpServers": {"agentdesk": {"command": program, "args": list(args)}}}


def _settings(wiring: Wiring) -> Json:
    hook = {"type": "command", "command": wiring.hook, "timeout": _HOOK_SECONDS}
    events = ("PermissionRequest", "SessionStart", "UserPromptSubmit", "PreCompact", "StopFailure")
    hooks = {name: [{"hooks": [hook]}] for name in events}
    return {
        "hooks": {
            "PreToolUse": [{"matcher": "Bash|Monitor|Edit|Write|NotebookEdit", "hooks": [hook]}],
            **hooks,
            # In the background, so that the person can type while the gates run.
            "Stop": [{"hooks": [hook | {"asyncRewake": True}]}],
        },
        "permissions": {"allow": ["mcp__agentdesk"]},
    }


def _decide(
    tool: str,
    arguments: Json,
    cwd: Path,
    permit: Callable[[Request], PermissionAnswer | None],
    choose: Callable[[str, Mapping[str, str]], PermissionAnswer | None],
    runs_in: str | None = None,
) -> Json | None:
    """Decide on a tool call. The decision has one shape in the stream and in a hook."""
    answer: PermissionAnswer | None = PermissionAnswer(True)
    if tool == "AskUserQuestion":
        answers = {}
        for asked in arguments["questions"]:
            options = {option["label"]: option.get("description", "") for option in asked["options"]}
            if not (answer := choose(asked["question"], options)) or not answer.approved:
                break
            answers[asked["question"]] = answer.text
        arguments = {**arguments, "answers": answers}
    else:
        answer = permit(_request(tool, arguments, cwd, is_asked=True, runs_in=runs_in))
    if not answer:
        return None
    if answer.approved:
        return {"behavior": "allow", "updatedInput": arguments}
    return {"behavior": "deny", "message": answer.text}


def _request(tool: str, arguments: Json, cwd: Path, *, is_asked: bool, runs_in: str | None = None) -> Request:
    """Describe a tool call. Only a call that is asked about is sure not to have changed its file yet."""
    match tool, arguments:
        case "Bash" | "Monitor", {"command": str(command)}:
            tool += ", outside its sandbox" if arguments.get("dangerouslyDisableSandbox") else ""
            return Request(tool=tool, kind="command", text=command, cwd=runs_in)
        case "Write", {"file_path": str(path), "content": str(content)}:
            diff = unified(text_of(cwd / path) if is_asked else "", content)
            return Request(tool=tool, kind="edit", text=diff, paths=(path,))
        case "Edit", {"file_path": str(path), "old_string": str(old), "new_string": str(new)}:
            if is_asked and old and old in (before := text_of(cwd / path)):
                old, new = before, before.replace(old, new, -1 if arguments.get("replace_all") else 1)
            return Request(tool=tool, kind="edit", text=unified(old, new), paths=(path,))
        case "NotebookEdit", {"notebook_path": str(path)}:
            return Request(tool=tool, kind="edit", text=json.dumps(arguments, indent=1), paths=(path,))
        case "ExitPlanMode", _:
            return Request(tool=tool, kind="plan", text=arguments.get("plan") or "The plan is in its last message.")
    return Request(tool=tool, text=json.dumps(arguments, ensure_ascii=False))


ADAPTER = Adapter(
    program="claude",
    family="anthropic",
    install="npm install -g @anthropic-ai/claude-code",
    take_turn=take_turn,
    interactive=interactive,
    respond=respond,
    settings=settings,
    to_trust="Start Claude Code again, trust the folder, and accept the MCP server agentdesk when it asks.",
)
