"""An agent's questions, as prompts on the desk. Only the person's yes, or a rule that they made, approves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from agentdesk import prompts
from agentdesk.agents import deny_rules
from agentdesk.agents.adapters.api import PermissionAnswer, Request, Withdrawn
from agentdesk.agents.allow_rules import rules_for
from agentdesk.agents.transcript import Transcript
from agentdesk.cards.card import Card
from agentdesk.errors import Refused, WrongUsage
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.text import one_line

LIKE = "the like"
"""In a prompt's payload, what allowing the like would allow. In an answer's data, that the person did."""
_REJECTED = "The person said no."
_PAYLOAD_NAMES = {"command": "command", "edit": "diff", "plan": "plan", "other": "arguments"}


class Allowance(Record, frozen=True, kw_only=True):
    """What one card's agents may do without asking. Its id is the card's."""

    TYPE: ClassVar[str] = "allowance"

    state: Literal["granted"] = "granted"
    card: str
    rules: frozenset[str]


def objection(project: Project, request: Request, cwd: Path) -> str | None:
    command = request.text if request.kind == "command" else ""
    found = deny_rules.violations(command, request.paths, request.cwd or str(cwd), str(project.main_tree))
    if project.lenient_config.guard.agents_on_main != "refuse":
        found.discard(deny_rules.ON_MAIN)
    return " ".join(sorted(found)) or None


def offers_the_like(prompt: prompts.Prompt) -> bool:
    return bool(prompt.session) and isinstance(prompt.payload, dict) and LIKE in prompt.payload


def allow_the_like(project: Project, id_: str, feedback: str | None = None) -> prompts.Prompt:
    if not offers_the_like(prompt := prompts.find_prompt(project, id_)):
        raise Refused(f"{prompt.id} is not a request whose like can be allowed", "Use --approve or --reject.")
    return prompts.answer(project, id_, approved=True, feedback=feedback, data={LIKE: True})


class PermissionBroker:
    """Puts an agent's requests to the rules and then the person.

    An answer of None means that there was none. An agent that the person started may have no card.
    """

    def __init__(
        self, project: Project, card: Card | None, agent: str, session: str, transcript: Transcript | None
    ) -> None:
        self._project, self._agent, self._session, self._transcript = project, agent, session, transcript
        self._card = card.id if card else None
        self._worktree = Path(card.path) if card else project.repository.here

    def is_waiting(self) -> bool:
        """Whether the agent waits for the person, also on a question that it put with `ask`."""
        pending = self._project.journal.find(prompts.Prompt, "pending")
        return any(prompts.is_awaited(self._project, prompt) for prompt in pending if prompt.card == self._card)

    def permit(self, request: Request, withdrawn: Withdrawn) -> PermissionAnswer | None:
        if reason := objection(self._project, request, self._worktree):
            self._note(f"Denied: {reason}")
            return PermissionAnswer(False, reason)
        rules = rules_for(request, self._worktree) if self._card else frozenset()
        if rules and rules <= self._allowed():
            self._note("Allowed by a rule of this card's")
            return PermissionAnswer(True)
        payload = {_PAYLOAD_NAMES[request.kind]: request.text}
        if request.cwd and Path(request.cwd) != self._worktree:
            payload["in"] = request.cwd
        if rules:
            payload[LIKE] = "; ".join(sorted("only this again" if ": exactly " in rule else rule for rule in rules))
        try:
            prompt = self._ask(self._question(request), payload, (), withdrawn)
        except WrongUsage:
            return PermissionAnswer(False, "That is too large to show to the person. Do it in smaller steps.")
        if not prompt:
            return None
        if prompt.approved and prompt.data == {LIKE: True}:
            self._allow(rules)
        return PermissionAnswer(True, prompt.feedback or "") if prompt.approved else _rejection(prompt)

    def choose(self, question: str, options: Mapping[str, str], withdrawn: Withdrawn) -> PermissionAnswer | None:
        labels = [label for label in options if label.strip()][: prompts.MAX_CHOICES]
        described = {label: text for label, text in options.items() if text or label not in labels}
        try:
            prompt = self._ask(question, described or None, labels, withdrawn)
        except WrongUsage as error:
            return PermissionAnswer(False, f"{error.message}. {error.hint}")
        if not prompt:
            return None
        choice = prompt.data.get("choice") if isinstance(prompt.data, dict) else None
        # Words in place of a choice are an answer too.
        if text := "; ".join(filter(None, [choice, prompt.feedback])):
            return PermissionAnswer(True, text)
        return PermissionAnswer(False, "The person chose none of these.")

    def confirm(self, question: str, withdrawn: Withdrawn) -> bool:
        prompt = self._ask(question, None, (), withdrawn)
        return bool(prompt and prompt.approved)

    def _question(self, request: Request) -> str:
        if request.kind == "edit":
            names = (str(Path(self._worktree, path)).removeprefix(f"{self._worktree}/") for path in request.paths)
            return f"Change {', '.join(names) or 'these files'}?"
        known = {"command": f"Run this with {request.tool}?", "plan": "Go ahead with this plan?"}
        return known.get(request.kind, f"Use {request.tool}?")

    def _ask(self, message: str, payload: Any, choices: Sequence[str], withdrawn: Withdrawn) -> prompts.Prompt | None:
        project = self._project
        prompt = prompts.post(
            project,
            message,
            card=self._card,
            step=self._agent,
            payload=payload,
            choices=choices,
            session=self._session,
            rejoin=False,  # or one yes would allow two requests in the same words
        )
        self._note(f"Asked {prompt.id}: {one_line(message)}")
        try:
            prompts.wait(project, prompt, withdrawn)
        finally:
            with project.journal.transaction():
                if (prompt := prompts.find_prompt(project, prompt.id)).state == "answered":
                    prompts.mark_delivered(project, prompt)
                else:
                    prompts.withdraw(project, prompt.id)
        if prompt.state in ("pending", "withdrawn"):
            self._note(f"{prompt.id} was withdrawn")
            return None
        self._note(f"{prompt.id} was {'approved' if prompt.approved else 'rejected'}")
        return prompt

    def _allowed(self) -> frozenset[str]:
        allowance = self._project.journal.get(Allowance, self._card) if self._card else None
        return allowance.rules if allowance else frozenset()

    def _allow(self, rules: frozenset[str]) -> None:
        if card := self._card:
            with self._project.journal.transaction():
                self._project.journal.add(
                    Event.LIKE_ALLOWED, Allowance(id=card, card=card, rules=self._allowed() | rules)
                )

    def _note(self, text: str) -> None:
        if self._transcript:
            self._transcript.noted(text)


def _rejection(prompt: prompts.Prompt) -> PermissionAnswer:
    return PermissionAnswer(False, f"The person said no: {prompt.feedback}" if prompt.feedback else _REJECTED)
