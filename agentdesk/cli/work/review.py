"""`review` and `drill`."""

import random
from typing import Any

import click
from msgspec.structs import asdict

from agentdesk.cards.card import Card, find_card, named_card
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, table
from agentdesk.errors import Blocked, DeskError
from agentdesk.gates.progress.ticker import Ticker
from agentdesk.landing.evidence.facts import fact_lines, finding_fact
from agentdesk.landing.evidence.report import review_facts
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.review_step import review_card
from agentdesk.landing.rework.fix import fix
from agentdesk.project import Project
from agentdesk.review import triage
from agentdesk.review.comments import unsent_findings
from agentdesk.review.convergence import drift
from agentdesk.review.round import Round, Seat, current_rounds
from agentdesk.review.tally import findings_of, seat_verdict, verdict_of
from agentdesk.stats.agreement import agreements
from agentdesk.stats.drill import DrillTrial, hold_drill
from agentdesk.text import one_line, say
from agentdesk.verdict import Finding, Verdict


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--accept", metavar="FINDING", multiple=True, help="Agree with a finding, by the id at its end.")
@click.option("--dismiss", metavar="FINDING", multiple=True, help="Overrule a finding, on the record.")
@click.option("--comment", metavar="PATH:LINE TEXT", nargs=2, multiple=True, help="Comment on a line. Needs no panel.")
@click.option("--send", is_flag=True, help="Have its agent fix all that is wrong, your comments included.")
@click.option("--agent", metavar="NAME", help="With --send: this agent, not the card's own.")
def review(
    id_: str | None,
    accept: list[str],
    dismiss: list[str],
    comment: list[tuple[str, str]],
    send: bool,
    agent: str | None,
) -> Reply:
    """Comment on a card and send it back, or have the panel review it.

    --send gives the agent your comments and all else that is wrong: a conflict, failing tests,
    a false claim, your "no".

    With no flag the panel sits. It exits 1 on a critical finding, and 3 when a review is missing,
    unclear or not independent.
    An unchanged tree is not reviewed again.

    \b
      agentdesk review recipes --comment shop/cart.py:12 "Round once" --send
      agentdesk review recipes
      agentdesk review recipes --dismiss 3f9a1c
    """
    if agent and not send:
        raise click.UsageError("--agent goes with --send")
    project = open_project()
    card = named_card(project, id_)
    try:
        if not (accept or dismiss or comment or send):
            with Ticker() as ticker:
                return _reply(project, card, review_card(project, card, ticker))
        with project.journal.transaction():
            for finding in accept:
                triage.rule(project, card, finding, "accepted")
            for finding in dismiss:
                triage.rule(project, card, finding, "dismissed")
            for place, text in comment:
                triage.comment(project, card, *_path_and_line(place), text)
        rounds = current_rounds(project, card)
        with Ticker() as ticker:
            summary = fix(project, card, agent=agent, watch=ticker) if send else "Recorded."
    except DeskError as error:
        return Reply.of_error(error, findings=[], reviews=[])
    verdict, findings = (verdict_of(rounds[-1]), findings_of(rounds[-1])) if rounds else (Verdict.PASS, [])
    findings += [finding for finding in unsent_findings(project, card) if finding not in findings]
    hint = f"To send it: agentdesk review {card.id} --send" if comment and not send and not rounds else None
    return _reply(project, card, Outcome(verdict=verdict, summary=summary, hint=hint, findings=findings))


def _path_and_line(place: str) -> tuple[str, int | None]:
    path, _, line = place.rpartition(":")
    return (path, int(line)) if path and line.isdecimal() and len(line) < 10 else (place, None)


def _reply(project: Project, card: Card, outcome: Outcome) -> Reply:
    rounds = current_rounds(project, card)
    round_ = rounds[-1] if rounds else None
    agreement = agreements(project.journal.find(Round))
    drifted = [Finding("review", "note", message) for message in [drift(rounds) if rounds else None] if message]
    fields = {
        "card": shapes.card_json(find_card(project, card.id)),
        "tree": round_.tree if round_ else None,
        "findings": [*outcome.findings, *drifted],
        "reviews": [_review_json(round_, seat) for seat in round_.seats] if round_ else [],
        "agreement": agreement,
        "prompt": outcome.prompt,
        "summary": outcome.summary,
    }
    known = findings_of(round_) if round_ else []
    facts = [*review_facts(rounds), *(finding_fact(finding) for finding in outcome.findings if finding not in known)]
    lines = [*fact_lines(facts), *(f"  · {each}" for each in agreement)]
    if outcome.verdict is Verdict.BLOCKED and outcome.hint:
        return Reply(lines, fields, outcome.verdict, Blocked(outcome.summary, outcome.hint))
    return Reply([outcome.summary, *lines, *filter(None, [outcome.hint])], fields, outcome.verdict)


def _review_json(round_: Round, seat: Seat) -> dict[str, Any]:
    review = round_.review_by(seat)
    remarks = review.remarks if review else ()
    facts = ("failure", "focus", "model", "family", "invariants", "scores", "rubric", "seconds", "transcript")
    return {
        "agent": seat.agent,
        "role": seat.role,
        "verdict": seat_verdict(round_, seat),
        "findings": [asdict(r) | {"id": r.id, "ruling": round_.rulings.get(r.id)} for r in remarks],
    } | {name: getattr(review, name, None) for name in facts}


@click.command()
@click.option("--changes", metavar="N", type=click.IntRange(1, 100), default=5, show_default=True, help="At most.")
@click.option("--seed", type=click.IntRange(0, 10**9), help="Repeat an earlier drill's choices.")
def drill(changes: int, seed: int | None) -> Reply:
    """Measure the reviewers on planted defects.

    Each reviewer reads N real changes from the trunk twice: as they were, and with a defect
    planted. Nothing planted is on any branch. Exits 3 if a review is missing.

    To play it as a game, press V on the desk.
    """
    seed = random.randrange(10**6) if seed is None else seed
    held = hold_drill(open_project(), changes, seed, lambda progress: say(f"agentdesk: {progress}"))
    rows = [(f"{r.agent} ({r.role})", str(r.caught), str(r.false_alarms), str(r.unanswered)) for r in held.reviewers]
    lines = [
        *table([("reviewer", "caught (95%)", "false alarms (95%)", "unanswered"), *rows]),
        *map(str, held.agreement),
        "",
        *(line for trial in held.trials for line in _trial_lines(trial)),
        f"To repeat it: agentdesk drill --changes {changes} --seed {seed}",
    ]
    fields = {"seed": seed, "reviewers": held.reviewers, "agreement": held.agreement, "trials": held.trials}
    if silent := next((showing for showing in held.reviewers if showing.failure), None):
        error = Blocked(f"no review from {silent.agent}: {silent.failure}", "Its rates leave those changes out.")
        return Reply(lines, fields, Verdict.BLOCKED, error)
    return Reply(lines, fields)


def _trial_lines(trial: DrillTrial) -> list[str]:
    who = ", ".join(trial.objected)
    if trial.defect:
        return [f"{trial.source[:8]} with {one_line(str(trial.defect), 300)}", f"  caught by {who or 'nobody'}"]
    return [f"{trial.source[:8]} as it was", f"  objected to by {who}"] if who else []
