"""Gemini CLI: the Agent Client Protocol when unattended, and its hooks when it shows its own interface."""

import json
import os
import re
from datetime import datetime
from pathlib import Path

from agentdesk.agents.adapters.api import Adapter, CliSetting, HookContext, Host, Request, Response, Turn, Wiring
from agentdesk.agents.adapters.stream import Json, entries_of
from agentdesk.git.run import git, try_git

_TESTED_VERSION = "0.72.0"
_HOOK_SECONDS = 3600
_PATIENCE_SECONDS = _HOOK_SECONDS - 30


def take_turn(turn: Turn, host: Host) -> str:
    # The protocol's package takes most of a second to import, which no hook can spare.
    from agentdesk.agents.adapters.acp import converse

    flags = ["--acp", *(["--model", turn.model] if turn.model else [])]
    if turn.read_only:
        # The settings in the copy are the work under review, so they may not grant anything.
        child = host.spawn([*turn.command, *flags], {"GEMINI_CLI_TRUST_WORKSPACE": "false"})
    else:
        child = host.spawn([*turn.command, *flags], _with_git_hooks(turn))
    return converse(child, turn, host, _TESTED_VERSION)


def _with_git_hooks(turn: Turn) -> dict[str, str]:
    """Put core.hooksPath back for a command, in our repository alone.

    Gemini's shell empties it, so no guard would see its git.
    """
    common_dir = git(turn.cwd, "rev-parse", "--path-format=absolute", "--git-common-dir")
    pattern = re.sub(r"[*?[\\]", r"\\\g<0>", common_dir)
    includes = []
    for name, place, below in (("main", Path(common_dir), ""), ("linked", turn.cwd, "/worktrees/")):
        config = turn.folder / f"{name}.gitconfig"
        hooks = try_git(place, "config", "--type=path", "core.hooksPath") or f"{common_dir}/hooks"
        git(place, "config", "--file", config, "core.hooksPath", hooks)
        includes.append(_quoted(f"includeIf.gitdir:{pattern}{below}.path") + "=" + _quoted(str(config)))
    return {"GIT_CONFIG_PARAMETERS": " ".join(includes)}


def _quoted(word: str) -> str:
    """Quote the text as git does, which is not as shlex does."""
    return "'" + word.replace("'", r"'\''") + "'"


def respond(event: Json, context: HookContext) -> Response:
    """Answer an event from Gemini's hooks.

    They can deny a tool call but never approve one, and none reports that the context was compacted.
    """
    match event["hook_event_name"]:
        case "BeforeTool" if reason := context.objection(_call(event)):
            return Response({"decision": "deny", "reason": reason})
        case "Notification":
            context.waits(event["message"])
        case "AfterTool":
            context.goes_on()
        case "SessionStart":
            context.began(event["session_id"])
        case "BeforeAgent":
            context.prompted(event["prompt"])
        case "AfterAgent":
            if context.since:
                _count(event["transcript_path"], context.since, context)
            if to_mend := context.stopped(_last_message(event), _PATIENCE_SECONDS):
                return Response({"decision": "deny", "reason": to_mend})
    return Response()


def _call(event: Json) -> Request:
    tool, arguments = event["tool_name"], event["tool_input"]
    match arguments:
        case {"command": str(command)}:
            cwd = os.path.join(event["cwd"], arguments.get("dir_path") or "")
            return Request(tool=tool, kind="command", text=command, cwd=cwd)
        case {"file_path": str(path)}:
            return Request(tool=tool, kind="edit", paths=(path,), cwd=event["cwd"])
    return Request(tool=tool, text=json.dumps(arguments, ensure_ascii=False))


def _last_message(event: Json) -> str:
    """The agent's last message. The event has all since the person spoke, even a claim that was sent back."""
    text: str = event["prompt_response"]
    for entry in entries_of(event["transcript_path"]):
        match entry:
            case {"type": "gemini", "content": str(words)} if words.strip() and words in event["prompt_response"]:
                text = words
    return text


def _count(record: str, since: datetime, context: HookContext) -> None:
    """Report the usage in Gemini's own record of the conversation.

    There a message is written again each time it changes.
    """
    tokens, model = {}, None
    for entry in entries_of(record):
        match entry:
            case {"id": str(id_), "timestamp": str(at), "model": str(name), "tokens": {"total": int(total)}}:
                if datetime.fromisoformat(at) >= since:
                    tokens[id_], model = total, name
    context.used(tokens=sum(tokens.values()) or None, model=model)


def interactive(turn: Turn) -> list[str]:
    options = {"model": turn.model, "resume": turn.conversation, "prompt-interactive": turn.message}
    env = [f"{name}={value}" for name, value in _with_git_hooks(turn).items()]
    return ["env", *env, *turn.command, *(f"--{name}={value}" for name, value in options.items() if value)]


def settings(wiring: Wiring) -> list[CliSetting]:
    def run(command: str, **more: str) -> list[Json]:
        hook = {"name": "agentdesk", "type": "command", "command": command, "timeout": _HOOK_SECONDS * 1000}
        return [{**more, "hooks": [hook]}]

    # Only the call that was waited for tells us anything by ending, so the others are spared a start of Python.
    flag = '"$AGENTDESK_PROMPT.waits"'
    hooks = {name: run(wiring.hook) for name in ("SessionStart", "BeforeAgent", "AfterAgent")} | {
        "BeforeTool": run(wiring.hook, matcher="run_shell_command|write_file|replace"),
        "Notification": run(f'if [ -f "$AGENTDESK_PROMPT" ]; then touch {flag}; {wiring.hook}; fi'),
        "AfterTool": run(f"if [ -f {flag} ]; then rm {flag}; {wiring.hook}; fi"),
    }
    server = {"command": wiring.mcp[0], "args": list(wiring.mcp[1:]), "trust": True}
    content = {"hooks": hooks, "mcpServers": {"agentdesk": server}}
    return [CliSetting(".gemini/settings.json", content, allows_comments=True)]


ADAPTER = Adapter(
    program="gemini",
    family="google",
    install="npm install -g @google/gemini-cli",
    take_turn=take_turn,
    interactive=interactive,
    opens_connected=True,
    respond=respond,
    settings=settings,
    to_trust="Start Gemini CLI again, and trust the folder. Connect each worktree in which you start it yourself. "
    "Its questions stay in its own interface, and its shell runs no git hooks, so a push from there is not gated.",
)
