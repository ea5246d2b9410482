"""`show`."""

from pathlib import Path

import click

from agentdesk.agents.runtime.budget import describe
from agentdesk.agents.session import WORKER, Session, sessions_of, total
from agentdesk.agents.transcript import Transcript
from agentdesk.cards.card import IN_HAND, LIVE, Card, named_card
from agentdesk.claims.record import Claim
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, table
from agentdesk.cli.work.cards import kept_lines
from agentdesk.gates.progress.describe import explanation
from agentdesk.git.repository import ref_tips
from agentdesk.landing.approval import Approval
from agentdesk.landing.conflicts import Clash, forecast
from agentdesk.landing.evidence.facts import Fact
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.evidence.report import Section, as_markdown, as_text, evidence_sections
from agentdesk.processes.usage import Meter
from agentdesk.project import Project
from agentdesk.proof.record import current_proof
from agentdesk.review.comments import PlacedComment, comments_on
from agentdesk.status import words
from agentdesk.status.overview import assemble, read_standing
from agentdesk.status.survey import Survey, visible_worktrees
from agentdesk.text import inert, listed, one_line
from agentdesk.vetting.vet import Vetting, why_stale


@click.command()
@click.argument("id_", metavar="[ID]", required=False)
@click.option("--markdown", is_flag=True, help="The evidence alone, as the text for a pull request.")
def show(id_: str | None, markdown: bool) -> Reply:
    """Print one card, with its evidence."""
    project = open_project()
    card = named_card(project, id_)
    states = Survey(project).read([tree for tree in visible_worktrees(project) if tree.path == Path(card.path)])
    overview = assemble(project, read_standing(project), states, Meter().read([Path(card.path)]))
    row = overview.rows[0] if overview.rows else None
    sections, clashes = evidence_sections(project, card), _clashes(project, card)
    sessions = sessions_of(project, card.id)
    comments = comments_on(project, card) if card.state in LIVE else []
    last_output = _last_output(sessions) if card.state in IN_HAND else []
    fields = {
        "card": shapes.card_json(card),
        "brief": card.brief.text if card.brief else None,
        "worktree": shapes.worktree_json(row) if row else None,
        "sessions": [shapes.session_json(session) for session in sessions],
        "last_output": last_output,
        "conflicts": clashes,
        "comments": [_comment_json(placed) for placed in comments],
        "evidence": project.journal.get(Evidence, card.id),
        "claim": project.journal.get(Claim, card.id),
        "approval": project.journal.get(Approval, card.id),
        "proof": shapes.proof_json(current_proof(project, card)),
        "vetting": (vetting := project.journal.get(Vetting, card.id)),
        "markdown": "\n".join(as_markdown(card, sections)),
    }
    if markdown:
        return Reply(as_markdown(card, sections), fields)

    reason, *more_reason = (card.reason or "").split("\n")
    facts = [("state", ": ".join(filter(None, [card.state, reason]))), ("branch", card.branch)]
    if vetting and card.state in IN_HAND:
        stale = why_stale(project, card, vetting)
        facts.append(("vetting", f"stale: {stale}" if stale else vetting.verdict))
    runs = []
    if row:
        facts.append(("path", ", ".join([card.path, *row.worktree.conditions])))
        facts += [
            ("changes", words.plain(words.changes(row.worktree))),
            ("trunk", words.plain(words.distance(row.worktree))),
        ]
        facts += [("processes", words.plain(words.load(row))), ("gates", words.plain(words.gates(row, overview)))]
        runs = [line for run in row.runs.values() if run and run.verdict for line in ("", *explanation(run))]
    facts += [(session.role, _format_session(session)) for session in sessions]
    facts += [("spent", describe(total(session.usage for session in sessions)))] if len(sessions) > 1 else []
    facts += [("conflicts", f"with {clash.other} in {listed(clash.files)}") for clash in clashes]
    lines = [f"{card.id}: {one_line(card.title, 500)}", *table(facts, "  "), *more_reason, *kept_lines(card)]
    if last_output:
        lines += ["", "Its agent's last output", *(f"  {inert(line[:500])}" for line in last_output)]
    if comments:
        sections.append(Section("Comments, not yet sent", [_comment_fact(placed) for placed in comments]))
    return Reply([*lines, *(as_text(sections) or runs)], fields)


def _comment_json(placed: PlacedComment) -> dict[str, object]:
    comment = placed.comment
    where = {"path": comment.path, "line": placed.line, "original_line": comment.line}
    return {"id": comment.remark.id, **where, "quote": comment.quote and comment.quote.text, "text": comment.text}


def _comment_fact(placed: PlacedComment) -> Fact:
    first, *more = str(placed).split("\n")
    return Fact("?", f"{first} [{placed.comment.remark.id}]", more)


def _last_output(sessions: list[Session]) -> list[str]:
    """The end of the last worker's transcript, if it was cut short."""
    last = next((session for session in reversed(sessions) if session.role == WORKER), None)
    return Transcript(last.transcript).last_output() if last and last.ending not in (None, "finished") else []


def _format_session(session: Session) -> str:
    who = f"{session.agent} ({session.model})" if session.model else session.agent
    return f"{who}: {session.ending or session.state}; {describe(session.usage)}"


def _clashes(project: Project, card: Card) -> list[Clash]:
    tips = ref_tips(project.main_tree, "refs/heads")
    in_hand = project.journal.find(Card, *IN_HAND)
    heads = {other.id: tip for other in in_hand if (tip := tips.get(f"refs/heads/{other.branch}"))}
    return forecast(project, heads).get(card.id, []) if card.id in heads else []
