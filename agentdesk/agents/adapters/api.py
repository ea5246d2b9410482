"""What an adapter is given, and what it must do.

An adapter speaks one CLI's protocol for one turn: a message goes in, and the agent's last message comes out.
Everything else is the same for all CLIs, and is the host's: the journal, the prompts, the limits and the claim.
Where the CLI shows its own interface we hear of it only by its hooks, which the adapter puts into calls on a context.
"""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from agentdesk.agents.session import Ending

Withdrawn = Callable[[], bool]
"""Whether the CLI has given up on a request."""


class Wiring(Struct, frozen=True):
    """How a CLI reaches us."""

    hook: str
    """A shell command. It takes an event as JSON on its input, and passes it to `Adapter.respond`."""
    mcp: tuple[str, ...]


class Turn(Struct, frozen=True, kw_only=True):
    message: str
    command: tuple[str, ...]
    """The program, and the arguments that the config adds."""
    cwd: Path
    folder: Path
    """The session's own, for any file that the CLI needs."""
    conversation: str | None = None
    """The one to resume."""
    model: str | None = None
    read_only: bool = False
    """A reviewer's or an evaluator's turn. The host denies whatever the CLI asks permission for."""
    wiring: Wiring | None = None
    """None in a read-only turn."""
    budget_usd: float | None = None
    """What is left under the caps, for a CLI that tells its cost only at the end."""


class Request(Struct, frozen=True, kw_only=True):
    """A tool call: one that was made, or one that needs permission."""

    tool: str
    kind: Literal["command", "edit", "plan", "other"] = "other"
    text: str = ""
    """The shell command, the diff, the plan, or the tool's arguments: whole, since the person answers for it."""
    paths: tuple[str, ...] = ()
    """What an edit would change."""
    cwd: str | None = None
    """Where a command would run, if the CLI says."""


class PermissionAnswer(Struct, frozen=True):
    approved: bool
    text: str = ""
    """For the model: why not, or what was chosen."""


class TurnFailed(Exception):
    """A turn ended without a last message."""

    def __init__(self, ending: Ending, reason: str, retry_at: datetime | None = None) -> None:
        super().__init__(reason)
        self.ending: Ending = ending
        self.reason = reason
        self.retry_at = retry_at


class OverBudget(Exception):
    """The card has reached its cap, or the CLI has spent the `budget_usd` of its turn."""


class Host(Protocol):
    """What an adapter calls to reach the desk. Any thread may call it."""

    def spawn(
        self, command: Sequence[str], env: Mapping[str, str | None] = ..., *, reads_errors: bool = ...
    ) -> subprocess.Popen[bytes]:
        """Start the CLI with its input and output on pipes. None removes a variable. The host ends it.

        Its errors go straight to the transcript, or with `reads_errors` to a pipe too.
        """

    def exited(self, child: subprocess.Popen[bytes]) -> TurnFailed:
        """What to raise when the CLI is gone before its turn is over."""

    def closing(self) -> None:
        """Note that the model has finished, so that no cap ends a turn of which only the CLI's exit is left."""

    def heard(self) -> None:
        """Note a sign of life, where there is nothing to show."""

    def replied(self, text: str) -> None:
        """Write the agent's words in the transcript."""

    def printed(self, text: str) -> None:
        """Write output with no structure in the transcript, as it comes."""

    def called(self, request: Request) -> None:
        """Write a tool call in the transcript."""

    def returned(self, text: str, *, failed: bool = False) -> None:
        """Write what a tool gave back in the transcript."""

    def noted(self, text: str) -> None:
        """Write a remark of ours or the CLI's in the transcript."""

    def began(self, conversation: str) -> None:
        """Record the name by which a later turn can resume this conversation."""

    def used(self, *, tokens: int | None = None, cost_usd: float | None = None, model: str | None = None) -> None:
        """Record this turn's running totals, and the model that answered. What is left out stays as it was."""

    def rate_limited(self, reason: str) -> None:
        """Note that the CLI is waiting out a rate limit, and will try again by itself."""

    def permit(self, request: Request, withdrawn: Withdrawn) -> PermissionAnswer:
        """Ask for permission, and wait for the person unless a rule decides.

        Keep reading the CLI's output meanwhile.
        """

    def choose(self, question: str, options: Mapping[str, str], withdrawn: Withdrawn) -> PermissionAnswer:
        """Waits for the person to pick a label, or to write an answer. `options` describes each label."""

    def follow_up(self, text: str) -> None:
        """Give the model this in its next turn, as with feedback that the protocol has no field for."""

    def compacting(self, last_words: str) -> None:
        """Saves the card's progress, for a CLI that tells of compaction in its protocol and not by a hook."""

    def reminder(self) -> str | None:
        """The task, the notes and the last gate result, for the model once its context is compacted."""


class HookContext(Protocol):
    """What an agent CLI's hook calls to reach the desk, for one event."""

    since: datetime | None
    """When our interactive session began, if that is where the event comes from."""

    def objection(self, request: Request) -> str | None:
        """Why a tool call must be denied."""

    def permit(self, request: Request, seconds: float, withdrawn: Withdrawn = ...) -> PermissionAnswer | None:
        """Ask the person, unless a rule decides.

        None leaves it to the CLI's own dialog, so pass fewer seconds than the CLI gives its hook.
        """

    def choose(
        self, question: str, options: Mapping[str, str], seconds: float, withdrawn: Withdrawn = ...
    ) -> PermissionAnswer | None: ...

    def began(self, conversation: str) -> None: ...

    def prompted(self, message: str) -> None:
        """Note that the agent was given a message, and is at work."""

    def waits(self, reason: str) -> None:
        """Note that the CLI wants something that only its own interface can give."""

    def goes_on(self) -> None:
        """Note that the CLI has got what it waited for."""

    def used(self, *, tokens: int | None = None, cost_usd: float | None = None, model: str | None = None) -> None:
        """Record the running totals since the session began."""

    def stopped(self, last_message: str, seconds: float) -> str | None:
        """Checks the claim, and returns what to send the agent back with, if anything."""

    def compacting(self, last_words: str) -> None:
        """Saves the card's progress."""

    def reminder(self) -> str | None:
        """The task, the notes and the last gate result, for the model once its context is compacted."""


class Response(Struct, frozen=True):
    """What a hook gives its CLI."""

    output: Mapping[str, Any] | None = None
    errors: str = ""
    status: int = 0


class CliSetting(Struct, frozen=True):
    """What `connect` adds to one file."""

    path: str
    """From the root of a worktree."""
    content: Mapping[str, Any] | str
    """A mapping is merged into JSON. Text is appended, as to TOML or to a file of our own."""
    serves_all_worktrees: bool = False
    """The CLI reads the main tree's copy wherever it runs."""
    allows_comments: bool = False
    """The CLI reads this JSON with comments in it."""


class Adapter(Struct, frozen=True, kw_only=True):
    program: str
    family: str | None
    """Of the models that it runs unless told otherwise."""
    install: str
    take_turn: Callable[[Turn, Host], str]
    """Blocks, in a thread of its own. Returns the last message or raises `TurnFailed`."""
    report_in: Callable[[str], str] = lambda message: message
    """The part of the last message that is checked as a claim."""
    resumes: bool = True
    interactive: Callable[[Turn], Sequence[str]] | None = None
    """The command that opens the CLI's own interface, with our hooks. The message is empty on a bare resume."""
    opens_connected: bool = False
    """The CLI takes hooks only from its settings, so the card's worktree is connected before its interface opens."""
    respond: Callable[[Mapping[str, Any], HookContext], Response] | None = None
    settings: Callable[[Wiring], Sequence[CliSetting]] | None = None
    to_trust: str = ""
    """What the person must still do in the CLI after `connect`."""
