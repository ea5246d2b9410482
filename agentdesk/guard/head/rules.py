"""Which movements are alarms, and how they are told. Pure rules."""

import re
from typing import Literal

from agentdesk.caller import PERSON
from agentdesk.config.schema import AgentsOnMain
from agentdesk.guard.alarm import AlarmKind
from agentdesk.guard.head.movements import Movement
from agentdesk.guard.head.movers import Mover

OUR_REFLOG_PREFIX = "agentdesk "

LostCommits = Literal["nothing", "unpushed", "pushed"]

# If one of these drops a commit that was never pushed, it has put another in its place.
_EVERYDAY_WORK = ("commit", "rebase", "pull", "merge", "cherry-pick", "revert", "am")
_ACTIONS = (*_EVERYDAY_WORK, "checkout", "reset", "branch", "fetch", "push", f"{OUR_REFLOG_PREFIX}[a-z]+")
_ACTION = re.compile(rf"(?:commit \(amend\)|{'|'.join(_ACTIONS)})(?=[ :]|$)", re.IGNORECASE)


def action(movement: Movement) -> str | None:
    """The command that the reflog names. The rest of its message may hold a subject or a URL, and so a secret."""
    named = _ACTION.match(movement.message)
    return named[0].lower() if named else None


def alarm_for(
    movement: Movement, mover: Mover, loss: LostCommits, trunk: str, policy: AgentsOnMain
) -> AlarmKind | None:
    """The kind of alarm that a movement raises, if any.

    `loss` is what the trunk held before the movement and does not hold after it.
    """
    before, after = movement.before, movement.after
    if movement.message.startswith(OUR_REFLOG_PREFIX):
        return None
    if before.branch == trunk and after.branch != trunk:
        return "left_trunk"
    if loss == "pushed" or (loss == "unpushed" and not _is_everyday_work(movement, mover)):
        return "trunk_rewound"
    if mover.is_agent and policy != "off":
        return "agent_on_main"
    # The main tree's files stayed behind, so its next commit would undo what arrived.
    if movement.how == "outside" and after.branch == trunk:
        return "trunk_moved"
    return None


def is_calm(kind: AlarmKind, movement: Movement, mover: Mover, loss: LostCommits, *, lost_a_landing: bool) -> bool:
    """Whether a hook saw the person make the movement, and it cost nothing that they had not kept to themselves."""
    is_harmless = kind in ("left_trunk", "trunk_rewound") and movement.after.trunk is not None
    return is_harmless and mover.actor == PERSON and loss != "pushed" and not lost_a_landing


def describe(kind: AlarmKind, movement: Movement, mover: Mover, trunk: str) -> str:
    before, after = movement.before, movement.after
    place = after.branch or f"a detached HEAD at {_short(after.head)}"
    span = f"from {_short(before.trunk)} to {_short(after.trunk)}"
    if kind == "left_trunk":
        what = f"the main tree left {trunk} for {place}"
    elif kind == "trunk_rewound":
        what = f"{trunk} was rewound {span}" if after.trunk else f"{trunk} was deleted at {_short(before.trunk)}"
    elif kind == "trunk_moved":
        what = f"{trunk} was moved {span} from outside the main tree, whose files stayed behind"
    elif before.trunk != after.trunk:
        what = f"{trunk} was moved {span} in the main tree"
    else:
        what = f"the main tree's HEAD was moved to {place}"
    if mover.is_agent:
        what += f", by {mover.agent or 'an agent'}" + (f" of card {mover.card}" if mover.card else "")
    return f"{what}, with `{mover.command}`" if mover.command else what


def _is_everyday_work(movement: Movement, mover: Mover) -> bool:
    command = action(movement) or (mover.command or "").removeprefix("git ")
    return movement.how == "rebase" or command.partition(" ")[0] in _EVERYDAY_WORK


def _short(commit: str | None) -> str:
    return commit[:8] if commit else "nothing"
