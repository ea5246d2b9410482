"""From a claim to the remote: `claim`, `land`, `undo`, `push` and `waive`.

Each imports its own steps, so that `land` can start the gate's supervisor first, and import them while that starts.
"""

from contextlib import nullcontext
from typing import TYPE_CHECKING, get_args

import click
from msgspec.structs import replace

from agentdesk.cards.adopt import card_or_worktree
from agentdesk.cards.card import IN_HAND, LANDED, find_card, named_card
from agentdesk.claims.record import Claim
from agentdesk.claims.tests import candidates, match_test
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply
from agentdesk.config.schema import Method
from agentdesk.errors import Blocked, DeskError, Refused, WrongUsage
from agentdesk.gates.launch import supervisor_ahead
from agentdesk.gates.progress.ticker import Ticker
from agentdesk.gates.request import request, wait
from agentdesk.gates.run import Run
from agentdesk.git.repository import commit_of
from agentdesk.guard.head.record import last_seen_trunk
from agentdesk.guard.push import waivers
from agentdesk.guard.push.withdrawn import Rewritten
from agentdesk.landing.evidence.facts import claim_facts, fact_lines, finding_fact, proof_facts
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.outcome import Outcome
from agentdesk.project import Project
from agentdesk.prompts import collect_from_phone
from agentdesk.verdict import Verdict

if TYPE_CHECKING:
    from agentdesk.landing.summary import LandingSummary

_RECENT_RUNS = 200


def landing_reply(outcome: Outcome, lines: list[str] | None = None, **more: object) -> Reply:
    facts = [*proof_facts(outcome.proof), *map(finding_fact, outcome.findings)]
    lines = fact_lines(facts) if lines is None else lines
    lines += [f"  {detail}" for detail in outcome.details]
    fields = {
        "card": shapes.card_json(outcome.card) if outcome.card else None,
        "findings": outcome.findings,
        "proof": shapes.proof_json(outcome.proof),
        "remote_sha": outcome.remote_sha,
        "prompt": outcome.prompt,
        "summary": outcome.summary,
        "details": outcome.details,
        "next_step": outcome.hint,
        "needs_terminal": outcome.needs_terminal,
    }
    if outcome.verdict is Verdict.BLOCKED:
        return Reply(lines, fields | more, outcome.verdict, Blocked(outcome.summary, outcome.hint or ""))
    return Reply([outcome.summary, *lines, *filter(None, [outcome.hint])], fields | more, outcome.verdict)


def _known_red(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> list[tuple[str, str]]:
    split = [pair.rpartition("=") for pair in pairs]
    if not all(test and card for test, _, card in split):
        raise click.BadParameter("write it as TEST=CARD")
    return [(test, card) for test, _, card in split]


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--text", metavar="T", default="", help="The report, in the agent's own words.")
@click.option("--tests-passed", metavar="N", type=click.IntRange(0, 10**9), help="How many tests pass.")
@click.option("--files-added", metavar="N", type=click.IntRange(0, 10**9), help="How many files are new.")
@click.option("--known-red", metavar="TEST=CARD", multiple=True, callback=_known_red, help="A failure, and its card.")
@click.option("--cannot", metavar="TEXT", help="Give up: why the work cannot be done as asked.")
def claim(
    id_: str | None,
    text: str,
    tests_passed: int | None,
    files_added: int | None,
    known_red: list[tuple[str, str]],
    cannot: str | None,
) -> Reply:
    """Say that a card is finished, and have that checked.

    The gates run on the card merged with the trunk. Exits 1 if any part of the claim is false.

    \b
      agentdesk claim --text "All 292 tests pass. Added 9 files."
      agentdesk claim --cannot "The brief and test_tax disagree."
    """
    from agentdesk.claims.read import read_claim  # its patterns are slow to compile
    from agentdesk.landing import claim as claiming
    from agentdesk.landing.give_up import give_up

    parts = read_claim(text, tests_passed=tests_passed, files_added=files_added, known_red=known_red)
    if cannot is not None and (text or parts):
        raise WrongUsage(
            "--cannot claims nothing, so it takes no other flag", "Put all that you have to say in its text."
        )
    project = open_project()
    card = card_or_worktree(project, id_)
    with Ticker() as ticker:
        outcome = (
            claiming.claim(project, card, text, parts, ticker) if cannot is None else give_up(project, card, cannot)
        )
    if outcome.card and outcome.card.cause == "gave_up":
        return landing_reply(outcome, claim=None)
    record = project.journal.get(Claim, card.id)
    assert record
    others = [finding_fact(finding) for finding in outcome.findings if finding not in record.findings]
    return landing_reply(
        outcome, fact_lines([*claim_facts(record), *proof_facts(outcome.proof), *others]), claim=record
    )


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--method", type=click.Choice(get_args(Method)), help="By default, the config's [land] method.")
@click.option("--rerun", is_flag=True, help="Run the gates again, even where the verdict is known.")
@click.option("--wait", "wait_", is_flag=True, help="If there is a question, wait for its answer.")
@click.option("--dry-run", is_flag=True, help="Check it and say what would happen. Move, push and ask nothing.")
@click.option("--approved", is_flag=True, help="Land it only as you approved it. If it has changed, ask again.")
def land(ids: tuple[str, ...], method: Method | None, rerun: bool, wait_: bool, dry_run: bool, approved: bool) -> Reply:
    """Merge a card aside, prove it, push it, and read it back.

    ID may also be the branch or the path of any worktree. Several are gated together. Exits 0 when
    done, 1 when refused, and 3 while an answer is needed or the remote does not have it.

    \b
      agentdesk land recipes --dry-run
      agentdesk land recipes
      agentdesk land recipes screens --method squash
    """
    project = open_project()
    project.caller.must_be_person("land a card", or_orchestrator=True)
    if dry_run and (wait_ or approved):
        raise click.UsageError("--dry-run asks nothing, so it takes neither --wait nor --approved")
    names = list(dict.fromkeys(card_or_worktree(project, id_).id for id_ in ids or [None]))
    collect_from_phone(project, landing=names)
    with supervisor_ahead(project) if _may_need_a_run(project, names) else nullcontext(), Ticker() as ticker:
        from agentdesk.landing import land as landing

        if len(ids) > 1:
            from agentdesk.landing.batch.together import dry_run_together, land_together

            if dry_run:
                endings, summaries = dry_run_together(project, names, method=method, rerun=rerun, watch=ticker)
                return _all_of([_reply(project, id_, endings[id_], would_land=summaries.get(id_)) for id_ in names])
            endings = land_together(
                project, names, method=method, rerun=rerun, wait=wait_, as_approved=approved, watch=ticker
            )
            return _all_of([_reply(project, id_, endings[id_]) for id_ in names])
        (id_,) = names
        try:
            if dry_run:
                from agentdesk.landing import dry_run as dry_running

                outcome, summary = dry_running.dry_run(project, id_, method=method, rerun=rerun, watch=ticker)
                return _reply(project, id_, outcome, would_land=summary)
            return landing_reply(
                landing.land(project, id_, method=method, rerun=rerun, wait=wait_, as_approved=approved, watch=ticker)
            )
        except DeskError as error:
            return _reply(project, id_, error)


def _may_need_a_run(project: Project, names: list[str]) -> bool:
    """A guess from the journal alone: whether a card has yet to be examined on the trunk as it is now."""
    trunk = last_seen_trunk(project)
    evidence = [project.journal.get(Evidence, id_) for id_ in names if find_card(project, id_).state in IN_HAND]
    return any(not each or each.base != trunk for each in evidence)


def _reply(project: Project, id_: str, ending: Outcome | DeskError, **more: "LandingSummary | None") -> Reply:
    from agentdesk.git.remote import NeedsTerminal
    from agentdesk.landing.trunk.publish import stopped_by

    if isinstance(ending, Rewritten):
        return landing_reply(replace(stopped_by(ending), card=find_card(project, id_)), would_land=None)
    if isinstance(ending, DeskError):
        card, needs_terminal = shapes.card_json(find_card(project, id_)), isinstance(ending, NeedsTerminal)
        return Reply.of_error(ending, card=card, findings=[], remote_sha=None, needs_terminal=needs_terminal)
    summary = more.get("would_land")
    return landing_reply(ending, summary.lines() if summary else None, **more)


def _all_of(replies: list[Reply]) -> Reply:
    """The replies for several cards as one, which has the worst verdict and that card's fields."""
    worst = min(replies, key=lambda reply: [Verdict.FAIL, Verdict.BLOCKED, Verdict.PASS].index(reply.verdict))
    # Those that pass share their next step, if they have one.
    shared = {reply.fields["next_step"] for reply in replies if reply.verdict is Verdict.PASS} - {None}
    lines: list[str] = []
    landings = []
    for reply in replies:
        error = reply.error
        own = [*([error.message] if error else []), *(line for line in reply.lines if line not in shared)]
        lines += own if own != lines else []  # What stops every card is said once.
        lines += [error.hint] if error and error.hint and reply is not worst else []
        cause = {"error": {"message": error.message, "hint": error.hint}} if error else {}
        landings.append({"verdict": reply.verdict, **reply.fields, **cause})
    return Reply([*lines, *sorted(shared)], {**worst.fields, "landings": landings}, worst.verdict, worst.error)


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--as-card", is_flag=True, help="Only make a card for the undoing, to be mended and landed.")
def undo(id_: str | None, as_card: bool) -> Reply:
    """Take a landing back with a new commit, and reopen its card.

    The commit is checked and pushed as a landing is. If it conflicts or turns the trunk red,
    nothing is changed, and it exits 1. Landing the card again brings its work back.

    \b
      agentdesk undo recipes
    """
    from agentdesk.landing.undo import undo as undoing

    project = open_project()
    project.caller.must_be_person("undo a landing")
    card = named_card(project, id_, likely=LANDED)
    try:
        with Ticker() as ticker:
            return landing_reply(undoing.undo(project, card.id, as_card=as_card, watch=ticker))
    except DeskError as error:
        return _reply(project, card.id, error)


@click.command()
@click.option("--override", metavar="REASON", help="In an emergency: let this one tree past the gates. Never the scan.")
@click.option("--put-back", is_flag=True, help="Give the remote again what a force push or a deletion took from it.")
def push(override: str | None, put_back: bool) -> Reply:
    """Push the trunk through the checks, and read it back."""
    from agentdesk.landing.trunk import publish

    with Ticker() as ticker:
        return landing_reply(publish.push(open_project(), override=override, put_back=put_back, watch=ticker))


@click.command()
@click.argument("branch", required=False)
def follow(branch: str | None) -> Reply:
    """Follow a remote trunk that was rewritten or renamed.

    Your unpushed commits and your cards are moved onto it, without what it took away. BRANCH is the
    trunk's new name, where that is not plain to see. Nothing is pushed.
    """
    from agentdesk.git.remote import NeedsTerminal
    from agentdesk.landing.trunk import follow as following

    try:
        return landing_reply(following.follow(open_project(), branch))
    except NeedsTerminal as error:
        return Reply.of_error(error, needs_terminal=True)


@click.command()
@click.argument("test")
@click.option("--card", "id_", metavar="ID", required=True, help="The open card that tracks the failure.")
def waive(test: str, id_: str) -> Reply:
    """Let one failing test be pushed while its card is open.

    TEST is any unique part of the test's id.
    """
    from agentdesk.planting.runs import is_planted

    project = open_project()
    project.caller.must_be_person("waive a test")
    card = named_card(project, id_)
    with Ticker() as ticker:
        trunk = commit_of(project.main_tree, project.trunk_ref)
        results = wait(project, request(project, trunk, project.config.gates_for("push")), ticker)
    runs = [result.run for result in results]
    if not candidates(test, {name for run in runs for name in run.failing}):
        runs += [run for run in project.journal.find(Run, "finished") if not is_planted(run)][-_RECENT_RUNS:]
    test = match_test(test, {name for run in runs for name in run.failing})
    if cut_short := next((r.run.gate for r in results if test in r.run.failing and not r.run.complete), None):
        raise Refused(
            f"{cut_short} stops when that test fails, so a waiver would hide all that comes after it",
            "Have it run to the end: drop -x or --bail, and make what follows && a gate of its own.",
        )
    waiver = waivers.waive(project, test, card, runs)
    return Reply(
        [f"{waiver.test} may fail while {card.id} is open."], {"test": waiver.test, "card": shapes.card_json(card)}
    )
