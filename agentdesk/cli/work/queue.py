"""`run`, `queue`, `report` and `recover`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from agentdesk.cards.brief import read_brief
from agentdesk.cards.card import SHOWN, Card
from agentdesk.cards.from_briefs import make_cards
from agentdesk.cli import shapes
from agentdesk.cli.opening import here, open_project
from agentdesk.cli.reply import Reply, table
from agentdesk.errors import Blocked, WrongUsage
from agentdesk.project import Project
from agentdesk.queue import controls
from agentdesk.queue.board import read_outlook
from agentdesk.queue.leader import lead
from agentdesk.queue.schedule import NO_AGENT, QueuePlace
from agentdesk.recovery import recover as recovery
from agentdesk.stats.flaky import card_to_mend
from agentdesk.stats.interventions import KINDS, InterventionKind, mark
from agentdesk.stats.report import HOURS, Entry, Report, money, rate, read_report
from agentdesk.text import count, listed, one_line, say
from agentdesk.verdict import Verdict


@click.command()
@click.option("--until-idle", is_flag=True, help="Exit when nothing more can move.")
def run(until_idle: bool) -> Reply:
    """Work the queue: vet, start, retry and land each card.

    Agents go on if this is ended, and the next `run` picks them up. With --until-idle it exits 0 if every card
    has landed, and 3 if some are left waiting.
    """
    project, turns = lead(open_project(), lambda line: say(f"{datetime.now():%H:%M:%S} {line}"), until_idle=until_idle)
    cards = project.journal.find(Card, *SHOWN)
    reasons = {card.id: NO_AGENT for card in cards if card.state == "open" and not card.reason}
    reasons |= {turn.card.id: turn.reason for turn in turns}
    fields = {"cards": [shapes.card_json(card) | {"reason": reasons.get(card.id, card.reason)} for card in cards]}
    if left := [turn.card.id for turn in turns if turn.card.state != "proposed"]:
        error = Blocked(f"{count(len(left), 'card')} cannot move: {listed(left)}", "See: agentdesk report")
        return Reply(_turn_lines(turns), fields, Verdict.BLOCKED, error)
    return Reply([*_turn_lines(turns), "Nothing more to do. See: agentdesk report", *_left_out(cards, turns)], fields)


@click.group(invoke_without_command=True)
@click.pass_context
def queue(ctx: click.Context) -> Reply | None:
    """Show the queue; add to it, pause it, reorder it or cap its cost.

    \b
      agentdesk queue add briefs/*.md --agent claude
      agentdesk queue cap 25
    """
    return None if ctx.invoked_subcommand else _outlook(open_project())


_json = click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")


@queue.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--agent", metavar="NAME", help="The agent that will work on them.")
@_json
def add(files: tuple[Path, ...], agent: str | None) -> Reply:
    """Make a card of each brief. Its file's name is its id."""
    briefs = {file.stem: read_brief(file) for file in files}
    if len({id_.lower() for id_ in briefs}) < len(files):
        raise WrongUsage("two of the briefs have the same name", "A card's id is its file's name, so rename one.")
    project = open_project()
    make_cards(project, briefs, agent)
    return _outlook(project)


@queue.command()
@_json
def pause() -> Reply:
    """Begin nothing more. What is under way finishes."""
    controls.pause(project := open_project())
    return _outlook(project)


@queue.command()
@_json
def resume() -> Reply:
    """Go on, after a pause or a halt."""
    controls.resume(project := open_project())
    return _outlook(project)


@queue.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@_json
def first(ids: tuple[str, ...]) -> Reply:
    """Move these cards to the front, in this order."""
    controls.put_first(project := open_project(), ids)
    return _outlook(project)


@queue.command()
@click.argument("dollars", metavar="DOLLARS|none")
@_json
def cap(dollars: str) -> Reply:
    """Stop the agents, and start no more, once this much more has been spent."""
    controls.set_cap(project := open_project(), dollars)
    return _outlook(project)


@click.command()
@click.option("--hours", type=click.IntRange(1, 10**6), default=HOURS, show_default=True, help="How far back to look.")
@click.option("--mark", "marked", type=(str, click.Choice(KINDS)), metavar="N KIND", help=f"One of {', '.join(KINDS)}.")
@click.option("--mend", metavar="TEST", help="Make a card to mend this flaky test.")
def report(hours: int, marked: tuple[str, InterventionKind] | None, mend: str | None) -> Reply:
    """Sum up what landed, what waits, the cost, and your part.

    Why you stepped in is inferred. To correct it:

    \b
      agentdesk report --mark 412 context
    """
    project = open_project()
    if marked:
        mark(project, *marked)
    if mend is not None:
        card = card_to_mend(project, mend)
        return Reply([f"{card.id} is {card.state}, in {card.path}"], {"card": shapes.card_json(card)})
    summary = read_report(project, hours)
    return Reply(_report_lines(summary, hours), asdict(summary))


@click.command()
def recover() -> Reply:
    """Mend the journal, clear up after crashes, and prune old logs.

    Safe at any time. A damaged journal is set aside, never deleted.
    """
    project, account = recovery.recover(here())
    project.must_be_set_up()
    return Reply(account.lines or ["The journal is sound, and there was nothing to clear up."], asdict(account))


def _outlook(project: Project) -> Reply:
    outlook = read_outlook(project)
    fields: dict[str, Any] = {
        "state": outlook.queue.state,
        "leader": outlook.leader,
        "cap_usd": outlook.queue.cap_usd,
        "spent_usd": outlook.spent_usd,
        "cards": [shapes.card_json(turn.card) | {"reason": turn.reason} for turn in outlook.turns],
    }
    cards = project.journal.find(Card, "open")
    lines = _turn_lines(outlook.turns) or ["The queue is empty."]
    return Reply([outlook.headline, *lines, *_left_out(cards, outlook.turns)], fields)


def _turn_lines(turns: Sequence[QueuePlace]) -> list[str]:
    return table([(turn.card.id, turn.card.state, turn.reason) for turn in turns], "  ")


def _left_out(cards: Sequence[Card], turns: Sequence[QueuePlace]) -> list[str]:
    queued = {turn.card.id for turn in turns}
    ids = [card.id for card in cards if card.state == "open" and card.id not in queued]
    return [f"With no agent, so not in the queue: {listed(ids)}. `[queue] agent` names a default."] if ids else []


def _report_lines(summary: Report, hours: int) -> list[str]:
    lines = [f"The last {count(hours, 'hour')}: {summary.headline}"]
    for heading, entries in (("Landed", summary.landed), ("Blocked", summary.blocked), ("Waiting", summary.waiting)):
        lines += ["", heading, *_entry_lines(entries)] if entries else []
    flaky = [
        (one_line(each.test, 100), each.gate, each.record, f"card {each.card}" if each.card else "")
        for each in summary.flaky
    ]
    if flaky:
        lines += [
            "",
            "Flaky tests, worst first",
            *table(flaky, "  "),
            *([f"  and {summary.more_flaky} more"] if summary.more_flaky else []),
            "  Make a card for one: agentdesk report --mend TEST",
        ]
    if red := [(check, count(times, "time")) for check, times in summary.red_in_ci.items()]:
        lines += [
            "",
            "Green here, red in CI",
            *table(red, "  "),
            "  A gate that runs the same would catch these first.",
        ]
    stepped_in = [(each.id, each.kind, each.card or "–", each.what) for each in summary.interventions]
    lines += ["", summary.needed, *table(stepped_in, "  ")]
    scores = [
        (each.agent, rate(each.first_try, each.cards), rate(each.false_claims, each.claims), money(each.cost_usd))
        for each in summary.agents
    ]
    return lines + (["", *table([("agent", "landed at first try", "false claims", "cost"), *scores])] if scores else [])


def _entry_lines(entries: Sequence[Entry]) -> list[str]:
    rows = table(
        [(e.id, count(e.attempts, "attempt"), money(e.cost_usd), one_line(e.title, 80)) for e in entries], "  "
    )
    lines = []
    for row, entry in zip(rows, entries, strict=True):
        lines += [row, *(f"      {line}" for line in (entry.reason or "").splitlines())]
    return lines
