"""What each worktree needs of the person, in plain words, with the one key that comes next."""

from collections.abc import Sequence
from enum import IntEnum, auto

from msgspec import Struct

from agentdesk.cards.card import IN_HAND, Card
from agentdesk.forge.record import PullRequest
from agentdesk.forge.words import describe
from agentdesk.status import words
from agentdesk.status.overview import Overview, Row
from agentdesk.status.words import StatusTone
from agentdesk.text import count, listed
from agentdesk.verdict import Verdict


class Need(IntEnum):
    """What a worktree needs of the person, the most pressing first."""

    ANSWER = auto()
    UNBLOCKING = auto()
    MENDING = auto()
    LANDING = auto()
    NOTHING = auto()


class NextKey(Struct, frozen=True):
    name: str
    """As in the person's settings."""
    does: str


class Situation(Struct, frozen=True):
    need: Need
    words: str
    tone: StatusTone
    next_key: NextKey | None = None
    matters: int = 1
    """How many things it adds to the count, unless it needs nothing. Each question and each alarm is one."""


_ANSWER = NextKey("approve", "says yes")
_FIX = NextKey("fix", "sends it back to be fixed")
_LAND = NextKey("land", "lands it")
_WATCH = NextKey("agent", "goes to its agent")
_WHY = NextKey("evidence", "shows why")
_FAILURES = NextKey("tests", "shows what fails")


def tally(situations: Sequence[Situation]) -> int:
    return sum(each.matters for each in situations if each.need < Need.NOTHING)


def describe_tally(number: int) -> str:
    return f"{number or 'nothing'} need{'s' * (number < 2)} you"


def prompts_at(row: Row, overview: Overview) -> tuple[str, ...]:
    """The ids of the prompts that belong to a row. The main tree's has those that no other can take."""
    prompts = [waiting.prompt for waiting in overview.prompts]
    if not row.is_main or not prompts:
        return tuple(prompt.id for prompt in prompts if row.card and prompt.card == row.card.id)
    with_rows = {other.card.id for other in overview.rows if other.card}
    return tuple(prompt.id for prompt in prompts if prompt.card not in with_rows)


def situation_of(row: Row, overview: Overview) -> Situation:
    return (
        _asking(row, overview)
        or _out_of_hand(row)
        or (row.card and _with_its_agent(row, row.card))
        or _faulty(row, overview.standing.trunk)
        or _faultless(row)
    )


def ready_to_land(overview: Overview) -> list[str]:
    """The claimed cards that need nothing but a landing or a yes to one, oldest first."""
    asked = {each.prompt.card for each in overview.prompts if each.prompt.asks_at("land")}
    claimed = [(row.card, row) for row in overview.rows if row.card and row.card.state == "claimed"]
    unlanded, ready = {card.id for card in overview.cards if card.state in IN_HAND}, []
    for card, row in sorted(claimed, key=lambda each: each[0].made_at):
        if unlanded.isdisjoint(card.after) and (card.id in asked or situation_of(row, overview).need is Need.LANDING):
            unlanded.discard(card.id)
            ready.append(card.id)
    return ready


def _asking(row: Row, overview: Overview) -> Situation | None:
    ids, alarms = prompts_at(row, overview), overview.loud_alarms if row.is_main else []
    if alarms:
        next_key = NextKey("restore", "puts it back") if alarms[0].can_restore else NextKey("accept", "closes it")
        parts = [count(len(alarms), "alarm"), *([count(len(ids), "question")] if ids else [])]
        return Situation(Need.ANSWER, ", ".join(parts), "bad", next_key, len(alarms) + len(ids))
    if len(ids) > 1:
        return Situation(Need.ANSWER, f"asks {len(ids)} questions", "warning", _ANSWER, len(ids))
    if prompt := next((waiting.prompt for waiting in overview.prompts if waiting.prompt.id in ids), None):
        if prompt.asks_at("land"):
            return Situation(Need.ANSWER, "asks to land", "warning", NextKey("approve", "lands it"))
        return Situation(Need.ANSWER, "asks a question", "warning", None if prompt.choices else _ANSWER)
    return None


def _out_of_hand(row: Row) -> Situation | None:
    """A worktree that cannot be read, or whose work has already left it."""
    tree, state = row.worktree, row.card.state if row.card else None
    if tree.missing or tree.error:
        next_key = NextKey("drop", "gives the card up") if row.card and tree.missing else None
        return Situation(Need.UNBLOCKING, ", ".join(tree.conditions), "warning", next_key)
    if state == "merged":
        return Situation(Need.UNBLOCKING, "merged, not pushed", "warning", NextKey("land", "pushes it"))
    if row.outlook.has_arrived:
        return Situation(Need.NOTHING, "in trunk", "good", NextKey("tidy", "clears it away"))
    if row.card and row.card.pull_request and (state == "proposed" or row.card.cause == "ci_failed"):
        return _on_the_forge(row, row.card, row.card.pull_request)
    return Situation(Need.NOTHING, "in a pull request", "plain") if state == "proposed" else None


def _on_the_forge(row: Row, card: Card, pull: PullRequest) -> Situation:
    said, tone = describe(pull, row.unsent)
    if row.worktree.head != card.landed_tip:
        return Situation(
            Need.LANDING, f"#{pull.number} lacks its new commits", "warning", NextKey("land", "pushes them")
        )
    if pull.checks == "failed" or pull.obstacle == "conflict" or row.unsent:
        return Situation(Need.MENDING, said, tone, _FIX)
    if pull.is_green and pull.obstacle == "behind":
        return Situation(Need.LANDING, said, tone, NextKey("land", "proves it again"))
    is_stuck = pull.refusal or pull.obstacle in ("pushed_to", "retargeted")
    return Situation(Need.UNBLOCKING if is_stuck else Need.NOTHING, said, tone, _WHY if tone == "warning" else None)


def _with_its_agent(row: Row, card: Card) -> Situation | None:
    if card.state == "blocked":
        return Situation(Need.UNBLOCKING, "gave up" if card.cause == "gave_up" else "blocked", "warning", _WHY)
    if card.state != "running":
        return None
    # A red gate is an agent's own business for as long as it works.
    state = row.session.state if row.session and row.session.state != "exited" else "working"
    if state == "waiting":
        return Situation(Need.ANSWER, "waits for you", "warning", _WATCH)
    if state == "idle" and row.session and not row.session.interactive:
        return Situation(Need.NOTHING, "being checked", "busy", _WATCH)
    if state == "stalled":
        return Situation(Need.UNBLOCKING, "has stalled", "warning", _WATCH)
    return Situation(Need.NOTHING, state, "warning" if state == "rate-limited" else "busy", _WATCH)


def _faulty(row: Row, trunk: str) -> Situation | None:
    if trunk in row.outlook.rivals:
        return Situation(Need.MENDING, f"conflicts with {trunk}", "bad", _FIX if row.card else _WHY)
    # A worktree with no commit of its own only repeats the trunk's verdict.
    verdict = row.verdict if row.is_main or row.worktree.ahead else None
    if verdict is Verdict.FAIL:
        failed = sum(run.tests.failed for run in row.runs.values() if run and run.tests)
        said = f"{count(failed, 'test')} fail{'s' * (failed == 1)}" if failed else "a gate fails"
        return Situation(Need.MENDING, said, "bad", _FIX if row.card else _FAILURES)
    if verdict is Verdict.BLOCKED:
        return Situation(Need.MENDING, "could not check", "warning", NextKey("rerun", "tries again"))
    if row.card and row.card.state == "rework":
        is_false = row.claim and any(line.ruling == "false" for line in row.claim.lines)
        return Situation(Need.MENDING, "false claim" if is_false else "needs rework", "bad", _FIX)
    return None


def _faultless(row: Row) -> Situation:
    card, tree = row.card, row.worktree
    if row.outlook.rivals:
        # Nothing can be mended until one of the two is in the trunk.
        first = NextKey("land", "lands this one first")
        return Situation(Need.LANDING, f"conflicts with {listed(row.outlook.rivals, 2)}", "warning", first)
    if card and card.state == "claimed":
        if (run := words.foremost_run(row)) and not run.verdict:
            return Situation(Need.NOTHING, "being checked", "busy")
        return Situation(Need.LANDING, "ready to land", "good", _LAND)
    if tree.conditions:
        return Situation(Need.NOTHING, ", ".join(tree.conditions), "warning")
    if not card:
        return Situation(Need.NOTHING, "main tree" if row.is_main else "", "quiet", _LAND if tree.ahead else None)
    return Situation(Need.NOTHING, "open", "plain", _LAND if tree.ahead else NextKey("start", "starts an agent"))
