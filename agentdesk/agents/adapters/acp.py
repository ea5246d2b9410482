"""One turn over the Agent Client Protocol, in the way that Gemini CLI speaks it. The protocol is its package's job."""

import asyncio
import contextlib
import os
import re
import subprocess
import threading
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema

from agentdesk.agents.adapters.api import Host, Request, Turn, TurnFailed
from agentdesk.agents.adapters.diffs import unified
from agentdesk.agents.adapters.failures import failure_in, failure_of_status
from agentdesk.agents.adapters.stream import SURPRISES, Stream
from agentdesk.text import one_line

_NOT_LOGGED_IN = -32000
_RETRY = re.compile(r"\[Retry \d+/\d+\]")
# A command's folder comes only in the words that explain the call, ahead of the model's description.
_FOLDER = re.compile(r"\[(?:in|current working directory) (.*?)\](?: \(| \[background\]$|$)", re.DOTALL)
_ToolCall = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


def converse(child: subprocess.Popen[bytes], turn: Turn, host: Host, tested_version: str) -> str:
    stream = Stream(child, host)
    transport, client = _Transport(stream, host), _Client(host, turn.cwd)
    try:
        response = asyncio.run(_converse(transport, client, turn, host, tested_version))
    except acp.RequestError as error:
        words = ": ".join(map(str, filter(None, [error, error.data])))
        if error.code == _NOT_LOGGED_IN:
            raise TurnFailed("unavailable", one_line(f"it is not logged in: {words}", 500)) from None
        raise failure_of_status(error.code, words) or failure_in(words) from None
    except ConnectionError:
        raise transport.failed or host.exited(child) from None
    except SURPRISES as error:
        raise TurnFailed("failed", one_line(f"its answer was not understood: {error}", 500)) from None
    finally:
        last_message = client.flush()
    # Gemini's total leaves out the model's thinking.
    tokens = usage.input_tokens + usage.output_tokens + (usage.thought_tokens or 0) if (usage := response.usage) else 0
    host.used(tokens=tokens or None, model=_busiest_model(response))
    if response.stop_reason != "end_turn":
        raise TurnFailed("failed", f"its turn ended with {response.stop_reason}")
    # Gemini also ends its turn in this way when the model's answer was empty or broken.
    if not last_message.strip():
        raise TurnFailed("failed", "it ended its turn without a last message")
    return last_message


async def _converse(
    transport: "_Transport", client: "_Client", turn: Turn, host: Host, tested_version: str
) -> schema.PromptResponse:
    transport.listen()
    async with acp.connect_to_agent(cast(acp.Client, client), transport) as agent:
        about = (await agent.initialize(acp.PROTOCOL_VERSION)).agent_info
        if about and about.version != tested_version:
            host.noted(f"This is {about.name} {about.version}. agentdesk was tested with {tested_version}.")
        servers: list[Any] = []
        if turn.wiring:
            program, *args = turn.wiring.mcp
            servers.append(schema.McpServerStdio(name="agentdesk", command=program, args=args, env=[]))
        if session := turn.conversation:
            await agent.load_session(cwd=str(turn.cwd), session_id=session, mcp_servers=servers)
        else:
            session = (await agent.new_session(cwd=str(turn.cwd), mcp_servers=servers)).session_id
            host.began(session)
        # Until now, all that came was the conversation so far.
        client.is_live = True
        return await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=turn.message)])


class _Transport:
    """Carries messages to and from the CLI. The package's own has no limit on a line, and drops a broken one."""

    def __init__(self, stream: Stream, host: Host) -> None:
        self._stream, self._host = stream, host
        self._messages: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        self.failed: TurnFailed | None = None

    def listen(self) -> None:
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()

    async def receive(self) -> dict[str, Any] | None:
        return await self._messages.get()

    async def send(self, message: dict[str, Any]) -> None:
        self._stream.send(message)

    async def close(self) -> None:
        self._stream.close()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        # Once the turn is over, so is the loop.
        with contextlib.suppress(RuntimeError):
            try:
                for message in self._stream:
                    loop.call_soon_threadsafe(self._messages.put_nowait, message)
            except TurnFailed as failed:
                self.failed = failed
            loop.call_soon_threadsafe(self._messages.put_nowait, None)


class _Client:
    """Implements what a client must of `acp.Client`. We offer no files and no terminal."""

    def __init__(self, host: Host, cwd: Path) -> None:
        self._host, self._cwd = host, cwd
        self._words: list[str] = []
        self._given_up: set[str] = set()
        self._tokens = 0
        self.is_live = False

    def flush(self) -> str:
        """Pass on the agent's text since its last tool call, which comes in pieces."""
        text, self._words = "".join(self._words), []
        if text.strip():
            self._host.replied(text)
        return text

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        host = self._host
        match update if self.is_live else None:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text), field_meta=meta):
                self._words = [text] if meta and meta.get("reset") else [*self._words, text]
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)) if _RETRY.match(text):
                (host.rate_limited if failure_in(text).ending == "rate-limited" else host.noted)(text)
            case schema.ToolCallStart() as call:
                self.flush()
                host.called(self._request(call))
            case schema.ToolCallProgress(status="completed" | "failed") as call:
                self.flush()
                self._given_up.add(call.tool_call_id)
                host.returned(_text(call), failed=call.status == "failed")
            case schema.UsageUpdate(used=used):
                # Each is one request's, so their sum lets a cap act before the turn is over.
                self._tokens += used
                host.used(tokens=self._tokens or None)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        kind = "allow_once" if await self._permits(tool_call) else "reject_once"
        if chosen := next((option.option_id for option in options if option.kind == kind), None):
            return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen))
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def _permits(self, call: schema.ToolCallUpdate) -> bool:
        match call.field_meta:
            case {"gemini-cli": {"mcp": {"server_name": "agentdesk"}}}:
                return True
        request, id_ = self._request(call), call.tool_call_id
        self._given_up.discard(id_)
        try:
            answer = await asyncio.to_thread(self._host.permit, request, lambda: id_ in self._given_up)
        except asyncio.CancelledError:
            self._given_up.add(id_)
            raise
        if not answer.approved and id_ not in self._given_up:
            # A refusal has no field for the reason.
            self._host.follow_up(f"You were refused this: {one_line(call.title or request.tool)}\n{answer.text}")
        return answer.approved

    def _request(self, call: _ToolCall) -> Request:
        title, explanation = call.title or "", _text(call)
        if call.kind == "execute":
            folder = _FOLDER.match(explanation)
            cwd = os.path.normpath(self._cwd / folder[1]) if folder else None
            return Request(tool="shell", kind="command", text=title, cwd=cwd)
        if edits := [block for block in call.content or () if isinstance(block, schema.FileEditToolCallContent)]:
            diff = "\n".join(unified(edit.old_text or "", edit.new_text) for edit in edits)
            return Request(tool="edit", kind="edit", text=diff, paths=tuple(edit.path for edit in edits))
        return Request(tool=call.kind or "tool", text=f"{title}\n{explanation}".strip())


def _text(call: _ToolCall) -> str:
    blocks = [block.content for block in call.content or () if isinstance(block, schema.ContentToolCallContent)]
    return "\n".join(block.text for block in blocks if isinstance(block, schema.TextContentBlock))


def _busiest_model(response: schema.PromptResponse) -> str | None:
    try:
        usages = cast(Any, response.field_meta)["quota"]["model_usage"]
        return str(max(usages, key=lambda usage: usage["token_count"]["output_tokens"])["model"])
    except SURPRISES:
        return None
