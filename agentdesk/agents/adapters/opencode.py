"""OpenCode: its server on loopback when unattended, and our plugin, opencode.js, which gives it hooks."""

import base64
import contextlib
import functools
import http.client
import json
import math
import os
import re
import secrets
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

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
from agentdesk.agents.adapters.diffs import patched_paths, unified
from agentdesk.agents.adapters.failures import failure_in, failure_of_status
from agentdesk.agents.adapters.stream import MAX_LINE_BYTES, SURPRISES, Json, objects
from agentdesk.text import one_line

_TESTED_VERSION = "1.19.5"
_LISTENING = re.compile(rb"listening on http://127\.0\.0\.1:(\d+)")
_MAX_GREETING_BYTES = 4096
_CALL_SECONDS = 10
_PATIENCE_SECONDS = 24 * 3600
# The last rule that fits decides, and a session's own come last.
_READ_ONLY = [
    {"permission": name, "pattern": "*", "action": "deny" if name == "*" else "allow"}
    for name in ("*", "read", "glob", "grep", "list")
]
_NOT_UNDERSTOOD: Mapping[str, Json] = {
    "permission": {"reply": "reject", "message": "agentdesk could not put this request to the person."},
    "question": {"answers": []},
}


def take_turn(turn: Turn, host: Host) -> str:
    password = secrets.token_urlsafe()
    env = {"OPENCODE_SERVER_USERNAME": "opencode", "OPENCODE_SERVER_PASSWORD": password}
    # The settings in a reviewer's copy are the work under review, so they may not grant or run anything.
    env |= {"OPENCODE_DISABLE_PROJECT_CONFIG": "1", "OPENCODE_PURE": "1"} if turn.read_only else _with_plugin(turn)
    child = host.spawn([*turn.command, "serve", "--hostname", "127.0.0.1", "--port", "0"], env)
    server = _Server(_port_of(child, host), password)
    try:
        events = server.events(host)
        if not turn.read_only and "bash*" not in server.call("/config").get("permission", {}):
            raise TurnFailed(
                "unavailable", "it did not load our plugin, and would act without asking. Is it run --pure?"
            )
        if not (session := turn.conversation):
            rules = {"permission": _READ_ONLY} if turn.read_only else {}
            # With a title, it spends no request on making one.
            opened = server.call("/session", {"title": f"agentdesk: {turn.cwd.name}", **rules})
            host.began(session := str(opened["id"]))
            if (version := opened.get("version")) != _TESTED_VERSION:
                host.noted(f"This is OpenCode {version}. agentdesk was tested with {_TESTED_VERSION}.")
        prompt: dict[str, Any] = {"parts": [{"type": "text", "text": turn.message}]}
        if turn.model:
            provider, _, model = turn.model.partition("/")
            prompt["model"] = {"providerID": provider, "modelID": model}
        server.call(f"/session/{session}/prompt_async", prompt)
        if (last_message := _Listener(server, host, session, turn.cwd).listen(events)) is not None:
            return last_message
    except (OSError, http.client.HTTPException):
        pass  # Its exit says more than the broken connection does.
    except SURPRISES as error:
        raise TurnFailed("failed", f"its server's answer was not understood: {error!r}") from None
    raise host.exited(child)


def _port_of(child: subprocess.Popen[bytes], host: Host) -> int:
    output = child.stdout
    assert output

    def pass_on() -> None:
        while line := output.readline(_MAX_GREETING_BYTES):
            host.noted(line.decode(errors="replace"))

    while line := output.readline(_MAX_GREETING_BYTES):
        if found := _LISTENING.search(line):
            threading.Thread(target=pass_on, daemon=True).start()
            return int(found[1])
        host.noted(line.decode(errors="replace"))
    raise host.exited(child)


class _Server:
    def __init__(self, port: int, password: str) -> None:
        self._port = port
        login = base64.b64encode(f"opencode:{password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}

    def call(self, path: str, body: Json | None = None) -> Any:
        with self._open(path, body) as response:
            return json.loads(response.read(MAX_LINE_BYTES) or "null")

    def events(self, host: Host) -> Iterator[Json]:
        """Subscribe to the server's events. It returns once the first has come, so no later one is missed."""
        events = objects(self._open("/event", None), host, prefix=b"data:")
        next(events, None)
        return events

    def _open(self, path: str, body: Json | None) -> http.client.HTTPResponse:
        # Not urllib, which would send this to the person's proxy.
        connection = http.client.HTTPConnection("127.0.0.1", self._port)
        payload = None if body is None else json.dumps(body)
        connection.request("POST" if payload else "GET", path, payload, self._headers | {"Connection": "close"})
        if (response := connection.getresponse()).status >= 400:
            with response:
                words = one_line(response.read(2000).decode(errors="replace"), 400)
            raise TurnFailed("failed", f"its server answered {path} with {response.status}: {words}")
        return response


class _Listener:
    """Follows one turn's events. The server is this turn's alone, so any other session on it is a subagent's."""

    def __init__(self, server: _Server, host: Host, session: str, cwd: Path) -> None:
        self._server, self._host, self._session, self._cwd = server, host, session, cwd
        self._messages: dict[str, Json] = {}
        self._texts: dict[str, list[str]] = {}
        self._arguments: dict[str, Json] = {}
        self._has_arguments = threading.Condition()
        self._shown: set[tuple[str, str]] = set()
        self._given_up: set[str] = set()
        self._busy_subagents: set[str] = set()
        self._last: Json = {}
        self._error: TurnFailed | None = None

    def listen(self, events: Iterator[Json]) -> str | None:
        for event in events:
            # The server's heartbeat goes on however stuck the agent is.
            if event.get("type") != "server.heartbeat":
                self._host.heard()
            match event:
                case {"type": "session.idle", "properties": {"sessionID": self._session}}:
                    # A subagent in the background wakes the session when it ends.
                    if self._error or not self._busy_subagents:
                        return self._last_message()
                case {"type": "session.idle", "properties": {"sessionID": str(other)}}:
                    self._busy_subagents.discard(other)
                case {"type": "session.status", "properties": {"sessionID": str(other), "status": {"type": "busy"}}}:
                    self._busy_subagents |= {other} - {self._session}
            try:
                self._on_event(event["type"], event["properties"])
            except SURPRISES:
                self._host.noted(f"Not understood: an event of the type {event.get('type')}")
        return None

    def _last_message(self) -> str:
        text = "\n\n".join(self._texts.get(self._last.get("id", ""), []))
        if self._error:
            raise self._error
        if self._last.get("finish") != "stop" or not text.strip():
            raise TurnFailed("failed", "it ended its turn without a last message")
        return text

    def _on_event(self, kind: str, about: Json) -> None:
        host = self._host
        match kind, about:
            case "message.updated", {"info": {"role": "assistant"} as message}:
                self._hear_message(message)
            case "message.part.updated", {"part": part} if part["messageID"] in self._messages:
                self._hear_part(part)
            case "permission.asked" | "question.asked", {"id": str(id_)}:
                threading.Thread(target=self._answer, args=(kind, id_, about), daemon=True).start()
            case "permission.replied" | "question.replied" | "question.rejected", {"requestID": str(id_)}:
                self._given_up.add(id_)
            case "session.status", {"status": {"type": "retry", "message": str(words)}}:
                tell = host.rate_limited if failure_in(words).ending == "rate-limited" else host.noted
                tell(f"OpenCode will try again, after: {words}")
            case "session.compacted", _:
                host.noted("Its context was compacted")
            case "session.error", {"sessionID": self._session, "error": error}:
                self._error = self._error or _failure(error)
                # A turn that fails before it has begun never becomes idle.
                if not self._last:
                    raise self._error
            case "session.error", {"error": error}:
                host.noted(_failure(error).reason)

    def _hear_message(self, message: Json) -> None:
        if message["sessionID"] == self._session and not message.get("summary"):
            # It gets over some errors, such as a context that is too long.
            if message["id"] not in self._messages:
                self._error = None
            self._last = message
        self._messages[message["id"]] = message
        if usage := _usage(list(self._messages.values())):
            self._host.used(**usage, model=self._last.get("modelID"))

    def _hear_part(self, part: Json) -> None:
        host, state = self._host, part.get("state", {})
        if part["type"] == "text" and "end" in part.get("time", ()) and self._is_new(part, "said"):
            self._texts.setdefault(part["messageID"], []).append(part["text"])
            host.replied(part["text"])
        elif part["type"] == "tool" and state["status"] != "pending":
            if self._is_new(part, "called"):
                with self._has_arguments:
                    self._arguments[part["callID"]] = state["input"]
                    self._has_arguments.notify_all()
                host.called(_call(part["tool"], state["input"], self._cwd))
            if state["status"] != "running" and self._is_new(part, "returned"):
                host.returned(state.get("output") or state.get("error") or "", failed=state["status"] == "error")

    def _is_new(self, part: Json, what: str) -> bool:
        is_new = (part["id"], what) not in self._shown
        self._shown.add((part["id"], what))
        return is_new

    def _answer(self, kind: str, id_: str, asked: Json) -> None:
        def is_given_up() -> bool:
            return id_ in self._given_up

        host, subject = self._host, kind.removesuffix(".asked")
        reply: Json | None = _NOT_UNDERSTOOD[subject]
        try:
            if subject == "question":
                reply = _answers(asked, lambda question, options: host.choose(question, options, is_given_up))
            else:
                reply = _permission(host.permit(_asked(asked, self._arguments_of(asked), self._cwd), is_given_up))
        except SURPRISES:
            host.noted(f"Not understood, and so denied: a {subject}")
        finally:
            # If the server has gone, that shows in its events.
            with contextlib.suppress(OSError, http.client.HTTPException, TurnFailed):
                if not is_given_up():
                    self._server.call(f"/{subject}/{id_}/reply", reply)

    def _arguments_of(self, asked: Json) -> Json | None:
        """The arguments of the call that a request is about. The request can overtake the call's event."""
        if not (call := asked.get("tool", {}).get("callID")):
            return None
        with self._has_arguments:
            self._has_arguments.wait_for(lambda: call in self._arguments, _CALL_SECONDS)
            return self._arguments[call]


def _call(tool: str, arguments: Json, cwd: Path) -> Request:
    match tool, arguments:
        case "bash", {"command": str(command)}:
            folder = os.path.normpath(cwd / (arguments.get("workdir") or ""))
            return Request(tool=tool, kind="command", text=command, cwd=folder)
        case "write", {"filePath": str(path), "content": str(content)}:
            return Request(tool=tool, kind="edit", text=unified("", content), paths=(path,))
        case "edit", {"filePath": str(path), "oldString": str(old), "newString": str(new)}:
            return Request(tool=tool, kind="edit", text=unified(old, new), paths=(path,))
        case "apply_patch", {"patchText": str(patch)}:
            return Request(tool=tool, kind="edit", text=patch, paths=patched_paths(patch))
    return Request(tool=tool, text=json.dumps(arguments, ensure_ascii=False))


def _asked(asked: Json, arguments: Json | None, cwd: Path) -> Request:
    """Describe a request for permission.

    It leaves out a command's folder and an MCP tool's arguments, which are in the call.
    """
    permission, details = asked["permission"], asked["metadata"]
    match permission, details:
        case "bash", {"command": str()}:
            return _call(permission, {**(arguments or {}), **details}, cwd)
        case "edit", {"diff": str(diff), "files": list(files)}:
            paths = tuple(file[key] for file in files for key in ("filePath", "movePath") if key in file)
            return Request(tool=permission, kind="edit", text=_bare(diff), paths=paths)
        case "edit", {"diff": str(diff), "filepath": str(path)}:
            return Request(tool=permission, kind="edit", text=_bare(diff), paths=(path,))
    shown = {"for": asked["patterns"], **details, **(arguments or {})}
    return Request(tool=permission, text=json.dumps(shown, ensure_ascii=False))


def _bare(diff: str) -> str:
    return re.sub(r"(?m)^Index: .*\n=+\n", "", diff).rstrip("\n")


def _permission(answer: PermissionAnswer | None) -> Json | None:
    """Word an answer for OpenCode.

    It is never "always", which would outlast the card, nor a rejection with no message, which would end the turn.
    """
    if not answer:
        return None
    return {"reply": "once"} if answer.approved else {"reply": "reject", "message": answer.text}


def _answers(asked: Json, choose: Callable[[str, Mapping[str, str]], PermissionAnswer | None]) -> Json | None:
    answers = []
    for each in asked["questions"]:
        options = {option["label"]: option.get("description", "") for option in each["options"]}
        if not (answer := choose(each["question"], options)):
            return None
        answers.append([answer.text])
    return {"answers": answers}


def _usage(messages: list[Json]) -> dict[str, Any]:
    """Sum the messages' usage. OpenCode gives a model with no price a cost of 0, which is unknown and not free."""
    counts = [message["tokens"] for message in messages]
    tokens = sum(n["input"] + n["output"] + n["reasoning"] + sum(n["cache"].values()) for n in counts)
    cost = sum(message["cost"] for message in messages)
    return {"tokens": int(tokens), "cost_usd": float(cost) or None} if tokens else {}


def _failure(error: Json) -> TurnFailed:
    details = error.get("data", {})
    words = str(details.get("message") or error["name"])
    status = 401 if error["name"] == "ProviderAuthError" else details.get("statusCode")
    return failure_of_status(status, words) or failure_in(words)


def respond(event: Json, context: HookContext) -> Response:
    """Answer an event from our plugin, which names its events as the other CLIs do."""
    cwd = Path(event["cwd"])
    match event["hook_event_name"]:
        case "PreToolUse":
            return Response({"denial": context.objection(_call(event["tool_name"], event["tool_input"], cwd))})
        case "PermissionRequest":
            request = _asked(event["asked"], event.get("tool_input"), cwd)
            return Response(_permission(context.permit(request, _PATIENCE_SECONDS)))
        case "Question":
            choose = functools.partial(context.choose, seconds=_PATIENCE_SECONDS)
            return Response(_answers(event["asked"], choose))
        case "SessionStart":
            context.began(event["session_id"])
        case "UserPromptSubmit":
            context.began(event["session_id"])
            context.prompted(event["prompt"])
        case "PreCompact":
            context.compacting(event["last_message"])
            return Response({"reminder": context.reminder()})
        case "StopFailure":
            context.waits(_failure(event["error"]).reason)
        case "Stop":
            since = context.since.timestamp() * 1000 if context.since else math.inf
            if messages := [message for message in event["messages"] if message["time"]["created"] >= since]:
                context.used(**_usage(messages), model=messages[-1]["modelID"])
            return Response({"to_mend": context.stopped(event["last_message"], _PATIENCE_SECONDS)})
    return Response()


def interactive(turn: Turn) -> list[str]:
    # It ignores --prompt when it resumes, so then the plugin gives the message.
    resumed = {"id": turn.conversation, "text": turn.message} if turn.conversation else None
    options = {"model": turn.model, "session": turn.conversation, "prompt": None if resumed else turn.message}
    env = [f"{name}={value}" for name, value in _with_plugin(turn, resumed).items()]
    return ["env", *env, *turn.command, *(f"--{name}={value}" for name, value in options.items() if value)]


def settings(wiring: Wiring) -> list[CliSetting]:
    return [CliSetting(".opencode/plugins/agentdesk.js", _plugin(wiring))]


def _plugin(wiring: Wiring, resumed: Json | None = None) -> str:
    source = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    return f"const wiring = {msgspec.json.encode(wiring).decode()}\nlet resumed = {json.dumps(resumed)}\n{source}"


def _with_plugin(turn: Turn, resumed: Json | None = None) -> dict[str, str]:
    assert turn.wiring
    plugin, config = turn.folder / "agentdesk.js", turn.folder / "opencode.json"
    plugin.write_text(_plugin(turn.wiring, resumed), encoding="utf-8")
    config.write_text(json.dumps({"plugin": [plugin.as_uri()]}), encoding="utf-8")
    # OpenCode adds up its configs, and two variables can each give one. The person may be using either.
    if "OPENCODE_CONFIG" not in os.environ:
        return {"OPENCODE_CONFIG": str(config)}
    if "OPENCODE_CONFIG_CONTENT" not in os.environ:
        return {"OPENCODE_CONFIG_CONTENT": config.read_text(encoding="utf-8")}
    raise TurnFailed("unavailable", "our plugin needs OPENCODE_CONFIG or OPENCODE_CONFIG_CONTENT. Unset one of them")


ADAPTER = Adapter(
    program="opencode",
    family=None,
    install="npm install -g opencode-ai",
    take_turn=take_turn,
    interactive=interactive,
    respond=respond,
    settings=settings,
    to_trust="Start OpenCode again. It will now ask before commands and edits, unless your own config allows them. "
    "Connect each worktree in which you start it yourself.",
)
