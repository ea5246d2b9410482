"""`vet`, `cut` and `backtest`."""

from collections.abc import Sequence
from pathlib import Path

import click

from agentdesk.cards.brief import read_brief, read_markdown
from agentdesk.cards.card import named_card
from agentdesk.cards.from_briefs import change_brief
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, table
from agentdesk.config import FILE_NAME
from agentdesk.errors import Blocked, Refused, WrongUsage
from agentdesk.landing.evidence.facts import Fact, fact_lines, finding_fact
from agentdesk.stats import backtest as backtesting
from agentdesk.text import count, say
from agentdesk.verdict import Finding, Verdict
from agentdesk.vetting import cut as cutting
from agentdesk.vetting import vet as vetting
from agentdesk.vetting.answer import NoAnswer

_FILE = click.Path(path_type=Path)


def _lines(findings: Sequence[Finding]) -> list[str]:
    return fact_lines([finding_fact(finding) for finding in findings])


def _agent_for(role: str, name: str | None) -> str:
    if not name:
        raise WrongUsage(f"there is no {role}", f"Pass --agent NAME, or set [vet] {role} in {FILE_NAME}.")
    return name


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--brief", "file", type=_FILE, metavar="FILE", help="Give the card this brief first.")
@click.option("--rerun", is_flag=True, help="Ask the evaluator again, even where its rulings still stand.")
def vet(id_: str | None, file: Path | None, rerun: bool) -> Reply:
    """Check a card's brief against the repository.

    A blocked card goes back to the queue once its mended brief passes.

    \b
      agentdesk vet recipes --brief briefs/recipes.md
    """
    project = open_project()
    project.must_be_set_up()
    card = before = named_card(project, id_)
    card = change_brief(project, card, read_brief(file)) if file else card
    try:
        if not card.brief:
            raise Blocked(f"{card.id} has no brief to check", f"Give it one: agentdesk vet {card.id} --brief FILE")
        result, cached = vetting.vet(project, card, card.brief, rerun=rerun)
    except Blocked as error:
        return Reply.of_error(error, card=shapes.card_json(card), findings=[], claims=[])
    if result.verdict is Verdict.PASS:
        card = vetting.release(project, card, has_new_brief=card.brief != before.brief)
    claims = [{"text": each.text, "ruling": each.ruling, "evidence": each.evidence} for each in result.claims]
    fields = {"card": shapes.card_json(card), "findings": result.findings, "claims": claims, "cached": cached}
    held = [Fact("✓", claim.text, [claim.evidence or ""]) for claim in result.claims if claim.ruling == "held"]
    how = f"ruled on by {result.evaluator}{' earlier' if cached else ''}" if result.evaluator else "with no model"
    lines = [f"{card.id}: {result.verdict}, {how}", *fact_lines(held), *_lines(result.findings)]
    mend = f"Mend the brief, then run: agentdesk vet {card.id} --brief FILE"
    if result.verdict is Verdict.BLOCKED:
        return Reply(lines, fields, result.verdict, Blocked("part of the brief could not be verified", mend))
    return Reply([*lines, *([mend] if result.verdict is Verdict.FAIL else [])], fields, result.verdict)


@click.command()
@click.argument("spec", type=_FILE)
@click.option("--out", type=_FILE, metavar="FOLDER", help="A new or empty folder. By default, SPEC's name + -briefs.")
@click.option("--agent", metavar="NAME", help="The cutter. By default, the config's [vet] cutter.")
def cut(spec: Path, out: Path | None, agent: str | None) -> Reply:
    """Have an agent cut a spec into small briefs, for you to read and queue."""
    project, text = open_project(), read_markdown(spec)
    cutter = _agent_for("cutter", agent or project.config.vet.cutter)
    folder = (out or spec.with_name(f"{spec.stem}-briefs")).resolve()
    # Before anything is spent.
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise Refused(f"{folder} is not empty", "Name another with --out.")
    try:
        result = cutting.cut(project, text, cutter, say)
    except NoAnswer as error:
        return Reply.of_error(error, briefs=[], findings=[])
    paths = {id_: folder / f"{id_}.md" for id_ in result.briefs}
    for id_, path in paths.items():
        path.write_text(result.briefs[id_], encoding="utf-8", errors="replace")
    briefs = [{"id": id_, "path": path} for id_, path in paths.items()]
    fields = {"briefs": briefs, "findings": result.findings, "rounds": result.rounds}
    lines = [f"{count(len(paths), 'brief')} after {count(result.rounds, 'round')}, in order:"]
    lines += [*(f"  {path}" for path in paths.values()), *_lines(result.findings)]
    hint = f"Read them and mend them, then run: agentdesk queue add '{folder}'/*.md --agent NAME"
    if (verdict := vetting.verdict_of(result.findings)) is Verdict.BLOCKED:
        return Reply(lines, fields, verdict, Blocked("some questions are left for you", hint))
    return Reply([*lines, hint], fields, verdict)


@click.command()
@click.argument("folder", type=_FILE, required=False)
@click.option("--journal", "from_journal", is_flag=True, help="Take the cases from this project's own cards.")
@click.option("--agent", metavar="NAME", help="The evaluator. By default, the config's [vet] evaluator.")
def backtest(folder: Path | None, from_journal: bool, agent: str | None) -> Reply:
    """Measure the evaluator on briefs whose outcome is known.

    By default on the five defective briefs that come with agentdesk, and their mended twins. Each case is one
    call to the evaluator. Exits 1 if a defect is missed or a sound brief is stopped.
    """
    if folder and from_journal:
        raise click.UsageError("give a folder or --journal, not both")
    project = open_project()
    evaluator = _agent_for("evaluator", agent or project.config.vet.evaluator)
    if not from_journal:
        cases = backtesting.cases_in(project, folder or backtesting.SHIPPED)
    elif not (cases := backtesting.cases_from_journal(project)):
        raise Blocked("no brief here has landed, or failed twice in the same way", "Leave out --journal.")
    trials = []
    for case in cases:
        trials.append(backtesting.try_case(project, evaluator, case))
        say(f"{len(trials)}/{len(cases)} {case.name}: {trials[-1].result}")
    tally = backtesting.tally(trials)
    plain = sum(trial.defective and trial.refused_without_model for trial in trials)
    lines = [
        *table([(trial.name, trial.result, trial.reason or "") for trial in trials]),
        f"{evaluator} caught {tally['caught']} of {count(tally['defective'], 'defect')}, and raised "
        f"{count(tally['false_alarms'], 'false alarm')} on {count(tally['sound'], 'sound brief')}.",
        f"The checks that need no model catch {plain} of those defects.",
    ]
    fields = {**tally, "cases": trials}
    if any(trial.result in ("missed", "false alarm") for trial in trials):
        return Reply(lines, fields, Verdict.FAIL)
    if tally["no_verdict"]:
        error = Blocked(
            f"{evaluator} gave no verdict on {count(tally['no_verdict'], 'case')}", "See the reasons above."
        )
        return Reply(lines, fields, Verdict.BLOCKED, error)
    return Reply(lines, fields)
