"""The tools. None of them can answer, waive or land."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from agentdesk import prompts
from agentdesk.agents.runtime import instructions
from agentdesk.caller import AGENT, Caller, identify
from agentdesk.cards.card import Card, callers_card, find_card
from agentdesk.claims.read import read_claim
from agentdesk.errors import Blocked, Refused
from agentdesk.failure import as_desk_error
from agentdesk.gates.progress.describe import explanation, news_for_an_agent
from agentdesk.gates.request import Watch, request, snapshot, wait
from agentdesk.gates.run import Run
from agentdesk.git.repository import commit_of
from agentdesk.landing import claim as claiming
from agentdesk.landing.evidence.facts import fact_lines, proof_facts
from agentdesk.landing.give_up import give_up
from agentdesk.project import Project
from agentdesk.verdict import overall

# Some clients give a call only a minute.
PATIENCE_SECONDS = 40
_PENDING = {"status": "pending", "next_step": "That is neither a yes nor a pass. Make the same call again."}


class _StillRunning(Exception):
    pass


def serve(cwd: Path) -> None:
    make_server(cwd).run()


def make_server(cwd: Path, patience_seconds: float = PATIENCE_SECONDS) -> MCPServer:
    about = "The person's desk: ask them, run the project's checks, and say when you are finished."
    server = MCPServer("agentdesk", instructions=about, log_level="WARNING")
    tools = _Tools(cwd, patience_seconds)
    for tool in (tools.ask, tools.gate, tools.claim, tools.card, tools.note):
        server.add_tool(tool)
    return server


class _Tools:
    def __init__(self, cwd: Path, patience_seconds: float) -> None:
        self._cwd, self._patience_seconds = cwd, patience_seconds
        found = identify()
        self._caller = Caller(AGENT, found.card, found.agent)

    def ask(self, message: str, choices: list[str] | None = None, details: str | None = None) -> dict[str, Any]:
        """Put a question to the person: yes or no, or up to 9 choices. If it is pending, ask the same again."""
        with self._project() as project:
            deadline = time.monotonic() + self._patience_seconds
            prompt = prompts.post(project, message, card=callers_card(project), payload=details, choices=choices or ())
            prompt = prompts.wait(project, prompt, lambda: time.monotonic() > deadline)
            if prompt.state == "pending":
                return _PENDING
            if prompt.state == "withdrawn":
                raise Blocked("the question was withdrawn", "That is not a yes.")
            prompts.mark_delivered(project, prompt)
            choice = prompt.data.get("choice") if isinstance(prompt.data, dict) else None
            return {"status": "answered", "approved": prompt.approved, "choice": choice, "feedback": prompt.feedback}

    def gate(self, uncommitted: bool = True) -> dict[str, Any]:
        """Run the project's checks on your worktree, or on its last commit. If it is pending, call it again."""
        pending = dict(_PENDING)
        with self._project() as project, contextlib.suppress(_StillRunning):
            project.must_be_set_up()
            if not (gates := project.config.gate):
                raise Blocked("no gates, so nothing was checked", "Say so in your report.")
            here = project.repository.here
            commit = snapshot(project, here) if uncommitted else commit_of(here, "HEAD")
            results = wait(project, request(project, commit, gates, worktree=here), self._watch(project, pending))
            report = "\n".join(line for result in results for line in explanation(result.run, cached=result.cached))
            return {"status": "finished", "verdict": overall([result.verdict for result in results]), "report": report}
        return pending

    def claim(
        self,
        text: str = "",
        tests_passed: Annotated[int, Field(ge=0, le=10**9)] | None = None,
        cannot: str | None = None,
    ) -> dict[str, Any]:
        """Say that your committed work is finished, and have that checked. If it is pending, claim the same again.

        If the work cannot be done as asked, give the reason as `cannot` instead. The person reads it.
        """
        pending = dict(_PENDING)
        with self._project() as project, contextlib.suppress(_StillRunning):
            parts = read_claim(text, tests_passed=tests_passed)
            if cannot:
                outcome = give_up(project, _own_card(project), f"{cannot}\n{text}")
            else:
                outcome = claiming.claim(project, _own_card(project), text, parts, self._watch(project, pending))
            findings = msgspec.to_builtins(outcome.findings)
            proof = "\n".join(fact_lines(proof_facts(outcome.proof)))
            return {
                "status": "finished",
                "verdict": outcome.verdict,
                "summary": outcome.summary,
                "findings": findings,
                "proof": proof,
            }
        return pending

    def card(self) -> str:
        """Your task: the brief, your notes, and the last result of the checks."""
        with self._project() as project:
            return instructions.standing(project, _own_card(project))

    def note(self, text: Annotated[str, Field(min_length=1, max_length=2000)]) -> str:
        """Write down your progress. It is handed back after compaction, and to whoever takes the card next."""
        with self._project() as project:
            instructions.add_note(project, _own_card(project), text)
            return "Noted."

    @contextlib.contextmanager
    def _project(self) -> Iterator[Project]:
        try:
            yield Project.open(self._cwd, self._caller)
        except Exception as cause:
            error = as_desk_error(cause)
            raise ToolError(f"{error.message}. {error.hint}") from None

    def _watch(self, project: Project, pending: dict[str, str]) -> Watch:
        """End the wait when patience runs out, or with a first failure, which is put in `pending`."""
        deadline = time.monotonic() + self._patience_seconds

        def watch(run: Run) -> None:
            if news := news_for_an_agent(project.journal, run, project.repository.here):
                pending["first_failure"] = news
            if news or time.monotonic() > deadline:
                raise _StillRunning

        return watch


def _own_card(project: Project) -> Card:
    if id_ := callers_card(project):
        return find_card(project, id_)
    raise Refused("this folder is not a card's worktree", 'Make one with: agentdesk new "TITLE"')
