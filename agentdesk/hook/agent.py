"""Where an agent CLI's hooks enter Python: the CLI's name and the main tree as arguments, the event as input.

Most events are harmless tool calls, and the agent waits on each, so those are let through before anything is opened.
"""

import json
import os
import sys

from agentdesk.agents.deny_rules import violations

_BEFORE_A_TOOL = ("PreToolUse", "BeforeTool")


def main() -> None:
    cli, main_tree = sys.argv[1:]
    try:
        event = json.loads(sys.stdin.buffer.read())
        status = 0 if _is_harmless(event, main_tree) else _respond(cli, main_tree, event)
    except (Exception, KeyboardInterrupt) as error:
        from agentdesk.failure import as_desk_error

        # To every CLI, 1 is a failure that decides nothing, and so approves nothing.
        print(f"agentdesk: {as_desk_error(error).message}", file=sys.stderr)
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _is_harmless(event: object, main_tree: str) -> bool:
    match event:
        case {"hook_event_name": name, "cwd": str(cwd), "tool_input": dict(arguments)} if name in _BEFORE_A_TOOL:
            match arguments:
                # A patch comes as a command too, and its adapter must read it.
                case {"command": str(command)} if not command.startswith("***") and "dir_path" not in arguments:
                    return not violations(command, (), cwd, main_tree)
                case {"file_path": str(path)}:
                    return not violations("", [path], cwd, main_tree)
    return False


def _respond(cli: str, main_tree: str, event: object) -> int:
    import signal
    from pathlib import Path

    from agentdesk.agents.registry import adapter_of
    from agentdesk.agents.worker.hook_event import HookEvent
    from agentdesk.caller import AGENT, Caller
    from agentdesk.errors import Blocked
    from agentdesk.git.run import try_git
    from agentdesk.project import Project
    from agentdesk.worker_main import check_claim

    # A CLI that gives up on a question ends its hook, which then withdraws the prompt.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    if not isinstance(event, dict) or not (respond := adapter_of(cli).respond):
        raise Blocked(f"that is not an event of {cli}'s hooks", "")
    caller = Caller(AGENT, os.environ.get("AGENTDESK_CARD"), cli)
    project = Project.open(Path(main_tree), caller)
    # The agent may have wandered into another repository, or out of any.
    cwd = Path(event.get("cwd", main_tree))
    if try_git(cwd, "rev-parse", "--path-format=absolute", "--git-common-dir") == str(project.repository.common_dir):
        project = Project.open(cwd, caller)
    if not project.setup:
        return 0
    response = respond(event, HookEvent(project, cli, os.environ.get("AGENTDESK_SESSION"), check_claim))
    if response.output is not None:
        print(json.dumps(response.output))
    print(response.errors, end="", file=sys.stderr)
    return response.status
