"""Who is calling: the person, an agent, or an orchestrator.

The hooks ask this on every call, so it imports next to nothing.
"""

import os

from agentdesk.errors import Refused

PERSON, AGENT, ORCHESTRATOR = "person", "agent", "orchestrator"

# Not CLAUDECODE: editors set that in the person's own terminal too.
AGENT_VARIABLES = {
    "CLAUDE_CODE_CHILD_SESSION": "claude",
    "CODEX_THREAD_ID": "codex",
    "GEMINI_CLI": "gemini",
    "OPENCODE": "opencode",
}
_AGENT_PROGRAMS = {*AGENT_VARIABLES.values(), "aider", "cursor-agent"}
_AGENT_PACKAGES = {
    "/@anthropic-ai/claude-code/": "claude",
    "/@openai/codex/": "codex",
    "/@google/gemini-cli/": "gemini",
}
_INTERPRETERS = {"node", "bun", "deno", "python", "sh", "bash", "dash"}


class Caller:
    def __init__(self, actor: str, card: str | None = None, agent: str | None = None) -> None:
        self.actor = actor
        self.card = card
        self.agent = agent

    def must_be_person(self, action: str, *, or_orchestrator: bool = False) -> None:
        if self.actor != PERSON and not (or_orchestrator and self.actor == ORCHESTRATOR):
            raise Refused(
                f"an {self.actor} may not {action}",
                'That is for the person to decide. Put it to them with: agentdesk ask "…"',
            )


def identify() -> Caller:
    agent = next((name for variable, name in AGENT_VARIABLES.items() if os.environ.get(variable)), None)
    if card := os.environ.get("AGENTDESK_CARD"):
        return Caller(AGENT, card, agent)
    if actor := os.environ.get("AGENTDESK_ACTOR", "").strip().lower():
        # A misspelt actor gets the fewest rights.
        actor = actor if actor in (PERSON, ORCHESTRATOR) else AGENT
        return Caller(actor, None, agent if actor != PERSON else None)
    agent = agent or next(filter(None, (agent_program(command) for _, command in ancestors())), None)
    return Caller(AGENT, None, agent) if agent else Caller(PERSON)


def agent_program(command: list[str]) -> str | None:
    """The agent CLI that this command line runs, if any."""
    program = command[0] if command else ""
    if os.path.basename(program).lower().rstrip("0123456789.") in _INTERPRETERS:
        program = _script(command[1:])
    if (name := os.path.basename(program)) in _AGENT_PROGRAMS:
        return name
    return next((name for package, name in _AGENT_PACKAGES.items() if package in program), None)


def _script(arguments: list[str]) -> str:
    """The file or module that an interpreter runs. After `-c` or `-lc` comes code, which is neither."""
    for word in arguments:
        if not word.startswith("-"):
            return word
        if not word.startswith("--") and word.endswith("c"):
            break
    return ""


def ancestors() -> list[tuple[int, list[str]]]:
    """The id and command line of each process above this one, nearest first."""
    if not os.path.exists("/proc/self/stat"):
        return _ancestors_by_psutil()
    found = []
    pid = os.getppid()
    while pid > 0:
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as cmdline, open(f"/proc/{pid}/stat", "rb") as stat:
                found.append((pid, os.fsdecode(cmdline.read()).rstrip("\0").split("\0")))
                pid = int(stat.read().rpartition(b")")[2].split()[1])
        except OSError:
            break
    return found


def _ancestors_by_psutil() -> list[tuple[int, list[str]]]:
    # Importing psutil takes longer than a whole hook may, so it serves only where there is no /proc.
    import psutil

    from agentdesk.system import process_errors

    found = []
    for parent in psutil.Process().parents():
        try:
            found.append((parent.pid, parent.cmdline() or [""]))
        except process_errors():
            found.append((parent.pid, [""]))
    return found
