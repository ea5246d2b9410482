"""Codex: its app server's JSON-RPC when unattended, and its hooks when it shows its own interface."""

import contextlib
import itertools
import json
import re
import shlex
import subprocess
import threading
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import tomli_w

from agentdesk.agents.adapters.api import (
    Adapter,
    CliSetting,
    HookContext,
    Host,
    PermissionAnswer,
    Request,
    Response,
    Turn,
    TurnFailed,
    Wiring,
)
from agentdesk.agents.adapters.diffs import patched_paths, text_of, unified
from agentdesk.agents.adapters.failures import failure_in, failure_of_status
from agentdesk.agents.adapters.stream import SURPRISES, Json, Stream, entries_of
from agentdesk.git.run import try_git

_TESTED_VERSION = "0.177.3"
_EXIT_SECONDS = 5
_HOOK_SECONDS = 3600
_PATIENCE_SECONDS = _HOOK_SECONDS - 30
_PASSED_ON = [f"AGENTDESK_{name}" for name in ("ACTOR", "CARD", "ROLE", "RUN", "SESSION")]
_SYSTEM_SHELL = re.compile(r"(/usr|/usr/local|/opt/homebrew)?/bin/(ba|z)?sh")
_STATUSES = {
    "unauthorized": 401,
    "usageLimitExceeded": 429,
    "rateLimitExceeded": 429,
    "apiKeySpendLimitExceeded": 429,
    "projectSpendLimitExceeded": 429,
    "organizationSpendLimitExceeded": 429,
    "internalServerError": 500,
    "serverOverloaded": 503,
    "serverOverloadedBeforeInput": 503,
    "flexUnavailable": 503,
    "policyCapacityUnavailable": 503,
}
# It gives these the code `other`.
_CONNECTION_LOST = ("request timed out", "Connection failed", "Error while reading the server response")


def take_turn(turn: Turn, host: Host) -> str:
    server = _Server(host.spawn([*turn.command, "app-server"]), host)
    greeting = server.call("initialize", clientInfo={"name": "agentdesk", "version": "1"})
    server.stream.send({"method": "initialized"})
    match greeting:
        case {"userAgent": str(name)} if f"/{_TESTED_VERSION} " not in name:
            host.noted(f"This Codex calls itself {name}. agentdesk was tested with {_TESTED_VERSION}.")
    match server.call("account/read"):
        case {"account": None, "requiresOpenaiAuth": True}:
            raise TurnFailed("unavailable", "it is not logged in. Run: codex login")
    # No `cwd`: given one, Codex may mark the project as trusted in the person's own config.
    options: dict[str, Any] = {"model": turn.model}
    if turn.read_only:
        options |= {"sandbox": "read-only", "approvalPolicy": "never", "ephemeral": True}
    if turn.wiring:
        options["config"] = {"mcp_servers.agentdesk": _mcp_server(*turn.wiring.mcp)}
    if turn.conversation:
        opened = server.call("thread/resume", threadId=turn.conversation, excludeTurns=True, **options)
    else:
        opened = server.call("thread/start", **options)
    match opened:
        case {"thread": {"id": str(thread)}, "model": str(model)}:
            host.began(thread)
            return server.work(thread, model, turn.message)
    raise TurnFailed("failed", "its app server opened no thread")


class _Server:
    def __init__(self, child: subprocess.Popen[bytes], host: Host) -> None:
        self._child, self._host = child, host
        self.stream = Stream(child, host)
        self._messages, self._ids = iter(self.stream), itertools.count(1)
        self._thread = self._model = self._last_words = ""
        self._is_last_word = False
        self._outcome: Json | None = None
        self._retry_at: datetime | None = None
        self._calls: dict[str, Request] = {}
        self._turns: set[str] = set()
        self._busy_threads: set[str] = set()
        self._given_up: set[object] = set()
        self._steering: dict[object, str] = {}
        self._tokens: dict[str, tuple[int, int]] = {}
        """For each thread, its total before this turn and now."""

    def call(self, method: str, **params: Any) -> Any:
        self.stream.send({"id": (id_ := next(self._ids)), "method": method, "params": params})
        while True:
            match self._next():
                case {"id": replied_to, "result": result} if replied_to == id_:
                    return result
                case {"id": replied_to, "error": error} if replied_to == id_:
                    raise _failure(error)

    def work(self, thread: str, model: str, message: str) -> str:
        self._thread, self._model = thread, model
        self.call("turn/start", threadId=thread, input=[{"type": "text", "text": message}])
        # A subagent has a thread of its own, and may be at work after the turn that began it.
        while self._outcome is None or (self._busy_threads and self._outcome.get("status") == "completed"):
            self._next()
        for text in list(self._steering.values()):
            self._host.follow_up(text)
        # It saves the thread as it exits.
        self.stream.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(_EXIT_SECONDS)
        if (status := self._outcome.get("status")) != "completed":
            failed = _failure(self._outcome.get("error") or {"message": f"its turn ended as {status}"})
            raise TurnFailed(failed.ending, failed.reason, self._retry_at if failed.ending == "rate-limited" else None)
        if not self._is_last_word:
            raise TurnFailed("failed", "it ended its turn without a last message")
        return self._last_words

    def _next(self) -> Json:
        if (message := next(self._messages, None)) is None:
            raise self._host.exited(self._child)
        try:
            match message:
                case {"method": str(method), "id": id_}:
                    threading.Thread(target=self._answer, args=(id_, method, message), daemon=True).start()
                case {"method": str(method), "params": params}:
                    self._on_event(method, params)
                case {"id": id_, "result": _}:
                    self._steering.pop(id_, None)
        except SURPRISES:
            self._host.noted(f"Not understood: an event of the type {message.get('method')}")
        return message

    def _on_event(self, method: str, params: Json) -> None:
        host, is_ours = self._host, params.get("threadId") == self._thread
        match method, params:
            case "item/started", {"item": {"type": "contextCompaction"}} if is_ours:
                host.noted("Its context is being compacted")
                host.compacting(self._last_words)
                # Sent now, it waits for the compaction, and is in the first request after it.
                self._steer(params, host.reminder())
            case "item/started", {"item": item} if request := _call(item):
                self._calls[item["id"]] = request
                self._is_last_word &= not is_ours
                host.called(request)
            case "item/completed", {"item": {"type": "agentMessage" | "plan", "text": str(text)}}:
                host.replied(text)
                if is_ours:
                    self._last_words, self._is_last_word = text, bool(text.strip())
            case "item/completed", {"item": item} if self._calls.pop(item["id"], None):
                host.returned(_output(item), failed=item.get("status") != "completed")
            case "thread/tokenUsage/updated", {"tokenUsage": usage}:
                total = int(usage["total"]["totalTokens"])
                # A resumed thread begins by repeating its total so far.
                is_old = params["turnId"] not in self._turns
                first = total if is_old else total - int(usage["last"]["totalTokens"])
                self._tokens[params["threadId"]] = (self._tokens.get(params["threadId"], (first,))[0], total)
                if tokens := sum(now - before for before, now in self._tokens.values()):
                    host.used(tokens=tokens, model=self._model)
            case "turn/started", {"turn": {"id": str(turn)}}:
                self._turns.add(turn)
                self._busy_threads.add(params["threadId"])
                self._outcome = None if is_ours else self._outcome
            case "model/rerouted", {"toModel": str(model)} if is_ours:
                self._model = model
                host.used(model=model)
            case "account/rateLimits/updated", {"rateLimits": limits}:
                windows = filter(None, [limits.get("primary"), limits.get("secondary")])
                if resets := [window["resetsAt"] for window in windows if window["usedPercent"] >= 100]:
                    self._retry_at = datetime.fromtimestamp(max(resets), UTC)
            case "error", {"willRetry": True, "error": error}:
                failed = _failure(error)
                tell = host.rate_limited if failed.ending == "rate-limited" else host.noted
                tell(f"Codex will try again, after: {failed.reason}")
            case "warning", {"message": str(text)}:
                host.noted(text)
            case "serverRequest/resolved", {"requestId": id_}:
                self._given_up.add(id_)
            case "turn/completed", {"turn": dict(outcome)}:
                self._busy_threads.discard(params["threadId"])
                self._outcome = outcome if is_ours else self._outcome
            case "thread/closed", _:
                self._busy_threads.discard(params["threadId"])

    def _answer(self, id_: object, method: str, message: Json) -> None:
        reply: Json = {"error": {"code": -32601, "message": "agentdesk could not put this request to the person."}}
        try:
            reply = {"result": self._decide(method, message["params"], lambda: id_ in self._given_up)}
        except SURPRISES:
            self._host.noted(f"Not understood, and so denied: a request of the type {method}")
        finally:
            self.stream.send({"id": id_, **reply})

    def _decide(self, method: str, params: Json, withdrawn: Callable[[], bool]) -> Json:
        def permits(request: Request) -> bool:
            answer = self._host.permit(request, withdrawn)
            if not answer.approved and not withdrawn():
                # A refusal has no field for the reason. Sent first, the two reach the model together.
                self._steer(params, answer.text)
            return answer.approved

        match method:
            case "item/commandExecution/requestApproval":
                return {"decision": "accept" if permits(_command_asked(params)) else "decline"}
            case "item/fileChange/requestApproval":
                return {"decision": "accept" if permits(self._calls[params["itemId"]]) else "decline"}
            case "item/permissions/requestApproval":
                request = Request(tool="wider permissions", text=json.dumps(wanted := params["permissions"]))
                return {"permissions": wanted if permits(request) else {}, "scope": "turn"}
            case "mcpServer/elicitation/request" if not params["requestedSchema"]["properties"]:
                arguments = json.dumps((params.get("_meta") or {}).get("tool_params", {}), ensure_ascii=False)
                request = Request(tool=params["serverName"], text=f"{params['message']}\n{arguments}")
                return {"action": "accept" if permits(request) else "decline", "content": {}}
            case "item/tool/requestUserInput":
                answers = {asked["id"]: self._choose(asked, withdrawn).text for asked in params["questions"]}
                return {"answers": {question: {"answers": [text]} for question, text in answers.items()}}
        raise LookupError(method)

    def _choose(self, asked: Json, withdrawn: Callable[[], bool]) -> PermissionAnswer:
        if asked.get("isSecret"):
            return PermissionAnswer(False, "Answers are kept in a journal, so no secret can be asked for here.")
        options = {option["label"]: option.get("description", "") for option in asked.get("options") or ()}
        return self._host.choose(asked["question"], options, withdrawn)

    def _steer(self, about: Json, text: str | None) -> None:
        """Adds to the turn that is under way. What Codex does not take becomes a follow-up."""
        if text:
            self._steering[id_ := next(self._ids)] = text
            where = {"threadId": about["threadId"], "expectedTurnId": about["turnId"]}
            params = where | {"input": [{"type": "text", "text": text}]}
            self.stream.send({"id": id_, "method": "turn/steer", "params": params})


def _call(item: Json) -> Request | None:
    match item:
        case {"type": "commandExecution", "command": str(command)}:
            return Request(tool="shell", kind="command", text=_script(command))
        case {"type": "fileChange", "changes": list(changes)}:
            paths = [path for change in changes for path in (change["path"], change["kind"].get("move_path")) if path]
            diffs = [f"{change['path']}\n{_diff(change)}" if changes[1:] else _diff(change) for change in changes]
            return Request(tool="apply_patch", kind="edit", text="\n".join(diffs), paths=tuple(paths))
        case {"type": "mcpToolCall", "server": server, "tool": tool, "arguments": arguments}:
            return Request(tool=f"{server} {tool}", text=json.dumps(arguments, ensure_ascii=False))
        case {"type": "webSearch"}:
            return Request(tool="web search", text=item.get("query") or "")
    return None


def _command_asked(params: Json) -> Request:
    extras = {name: params[name] for name in ("networkApprovalContext", "additionalPermissions") if params.get(name)}
    tool = f"shell, with {json.dumps(extras)}" if extras else "shell, outside its sandbox"
    if params.get("kind", "command") != "command" or not params.get("command"):
        return Request(tool=tool, text="\n".join(filter(None, [params.get("reason"), params.get("command")])))
    return Request(tool=tool, kind="command", text=_script(params["command"]), cwd=params.get("cwd"))


def _script(command: str) -> str:
    """The script inside the shell call that Codex wraps it in. If the model named another shell, that must show."""
    match shlex.split(command):
        case [shell, "-c" | "-lc", script] if _SYSTEM_SHELL.fullmatch(shell):
            return script
    return command


def _diff(change: Json) -> str:
    """One file's change as a diff. For a file that is added or deleted, Codex gives its content."""
    text: str = change["diff"]
    sides = {"add": ("", text), "delete": (text, "")}.get(change["kind"]["type"])
    return unified(*sides) if sides else text.rstrip("\n")


def _output(item: Json) -> str:
    match item:
        case {"aggregatedOutput": str(text)} | {"error": {"message": str(text)}}:
            return text
        case {"result": {"content": list(blocks)}}:
            return "\n".join(block.get("text", "") for block in blocks)
    return str(item.get("status", ""))


def _failure(error: object) -> TurnFailed:
    if not isinstance(error, dict):
        return failure_in(str(error))
    words, status = ": ".join(str(error[key]) for key in ("message", "additionalDetails") if error.get(key)), None
    match error.get("codexErrorInfo"):
        case str(name):
            status = 503 if words.startswith(_CONNECTION_LOST) else _STATUSES.get(name)
        case dict(info):
            # A connection that failed has no status, and is the provider's failure too.
            failures = [each for each in info.values() if isinstance(each, dict) and "httpStatusCode" in each]
            status = (failures[0]["httpStatusCode"] or 503) if failures else None
    return failure_of_status(status, words) or failure_in(words)


def respond(event: Json, context: HookContext) -> Response:
    name = event["hook_event_name"]

    def reply(**fields: Any) -> Response:
        return Response({"hookSpecificOutput": {"hookEventName": name, **fields}})

    if name == "PreToolUse":
        if reason := context.objection(_hooked_call(event)):
            return reply(permissionDecision="deny", permissionDecisionReason=reason)
    elif name == "PermissionRequest":
        if answer := context.permit(_hooked_call(event), _PATIENCE_SECONDS):
            denial = {"behavior": "deny", "message": answer.text}
            return reply(decision={"behavior": "allow"} if answer.approved else denial)
    elif name == "SessionStart":
        context.began(event["session_id"])
        if event["source"] == "compact" and (reminder := context.reminder()):
            return reply(additionalContext=reminder)
    elif name == "UserPromptSubmit":
        context.prompted(event["prompt"])
    elif name == "PreCompact":
        context.compacting(_last_words(event["transcript_path"]))
    elif name == "Stop":
        if context.since:
            context.used(tokens=_tokens_since(event["transcript_path"], context.since), model=event["model"])
        if to_mend := context.stopped(event.get("last_assistant_message") or "", _PATIENCE_SECONDS):
            return Response({"decision": "block", "reason": to_mend})
    return Response()


def _hooked_call(event: Json) -> Request:
    match event["tool_name"], event["tool_input"]:
        case "Bash", {"command": str(command)}:
            return Request(tool="shell, outside its sandbox", kind="command", text=command, cwd=event["cwd"])
        case "apply_patch", {"command": str(patch)}:
            return Request(tool="apply_patch", kind="edit", text=patch, paths=patched_paths(patch), cwd=event["cwd"])
    return Request(tool=event["tool_name"], text=json.dumps(event["tool_input"], ensure_ascii=False))


def _last_words(record: str | None) -> str:
    words = ""
    for entry in entries_of(record):
        match entry:
            case {"payload": {"role": "assistant", "content": [{"text": str(text)}, *_]}}:
                words = text
    return words


def _tokens_since(record: str | None, since: datetime) -> int | None:
    """The tokens used since then, from the running totals in Codex's own record of the thread."""
    before = now = 0
    for entry in entries_of(record):
        match entry:
            case {"timestamp": str(at), "payload": {"info": {"total_token_usage": {"total_tokens": int(now)}}}}:
                before = now if datetime.fromisoformat(at) < since else before
    return now - before or None


def interactive(turn: Turn) -> list[str]:
    # In the shared daemon its hooks and commands would have the daemon's environment, and not the card's.
    flags = ["--no-daemon", *(["--model", turn.model] if turn.model else [])]
    if turn.wiring and not _is_connected(turn.cwd):
        overrides = {f"hooks.{name}": groups for name, groups in _hooks(turn.wiring).items()}
        for key, value in (overrides | {"mcp_servers.agentdesk": _mcp_server(*turn.wiring.mcp)}).items():
            flags += ["-c", f"{key}={_inline(value)}"]
    words = filter(None, [turn.conversation, turn.message])
    return [*turn.command, *(["resume"] if turn.conversation else []), *flags, "--", *words]


def settings(wiring: Wiring) -> list[CliSetting]:
    # Codex reads the main tree's hooks, but only in a worktree that has a .codex folder of its own.
    return [
        CliSetting(".codex/hooks.json", {"hooks": _hooks(wiring)}, serves_all_worktrees=True),
        CliSetting(
            ".codex/config.toml", tomli_w.dumps({"mcp_servers": {"agentdesk": _mcp_server("agentdesk", "mcp")}})
        ),
    ]


def _is_connected(worktree: Path) -> bool:
    """Whether Codex's settings have our hooks already. If they were passed again, they would run twice."""
    common_dir = try_git(worktree, "rev-parse", "--path-format=absolute", "--git-common-dir")
    hooks = text_of(Path(common_dir or worktree).parent / ".codex/hooks.json")
    return (worktree / ".codex").is_dir() and "agentdesk.hook" in hooks


def _hooks(wiring: Wiring) -> Json:
    hooks = {"hooks": [{"type": "command", "command": wiring.hook, "timeout": _HOOK_SECONDS}]}
    events = ("PermissionRequest", "SessionStart", "UserPromptSubmit", "PreCompact", "Stop")
    return {"PreToolUse": [{"matcher": "Bash|apply_patch"} | hooks]} | {name: [hooks] for name in events}


def _mcp_server(program: str, *args: str) -> Json:
    """The settings for our MCP server. It runs outside the sandbox, so it can write the journal."""
    return {"command": program, "args": list(args), "env_vars": _PASSED_ON, "default_tools_approval_mode": "approve"}


def _inline(value: object) -> str:
    """The value as TOML on one line, which tomli_w does not write."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


ADAPTER = Adapter(
    program="codex",
    family="openai",
    install="npm install -g @openai/codex",
    take_turn=take_turn,
    interactive=interactive,
    respond=respond,
    settings=settings,
    to_trust="Start `codex --no-daemon`, trust the project, and trust our hooks in /hooks: until then Codex skips "
    "them. Connect each worktree in which you start it yourself.",
)
