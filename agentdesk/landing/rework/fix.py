"""Telling a card's agent everything that is wrong with it, in one message."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from agentdesk.agents.session import live_workers
from agentdesk.agents.worker.start import describe_delivery, must_heed_interrupt, start, tell
from agentdesk.cards.card import IN_HAND, Card
from agentdesk.cards.change import fork_of
from agentdesk.cards.lifecycle import refreshed, try_move
from agentdesk.cards.turns import keep_turn
from agentdesk.errors import Refused
from agentdesk.gates.request import Watch
from agentdesk.git.merge import Conflict, merged_tree
from agentdesk.git.repository import is_ancestor, resolve
from agentdesk.git.worktrees import git_dir_of, unfinished_operation
from agentdesk.journal.events import Event
from agentdesk.landing.approval import collect_no, rejection, stop_asking
from agentdesk.landing.evidence.claimed import standing_findings
from agentdesk.landing.evidence.gather import examine
from agentdesk.landing.evidence.proof_step import with_proof
from agentdesk.landing.rework.resolution import bring_in, in_conflict
from agentdesk.landing.summary import left_behind
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.tips import known_tips, newest_known
from agentdesk.project import Project
from agentdesk.review.comments import PlacedComment, as_instructions, comments_on, mark_sent
from agentdesk.review.triage import standing_remarks
from agentdesk.text import count, listed
from agentdesk.verdict import Verdict

_OPENING = "Mend all of this, commit, and report again."
_NOT_THE_CARDS = ("no_gates", "baseline_unknown")


class Fault(Struct, frozen=True):
    name: str
    """For the person: "a conflict", "2 comments"."""
    text: str
    """For the agent."""


def fix(
    project: Project, card: Card, *, message: str = "", agent: str | None = None, watch: Watch | None = None
) -> str:
    """Send a card back with all that is wrong with it, start its agent on that, and say what was done.

    It runs the gates if their verdict is not known. An agent that is still at work gets only what the person has said.
    """
    project.caller.must_be_person("send a card back", or_orchestrator=True)
    project.must_be_set_up()
    if project.config.forge:
        from agentdesk.landing.pull_request.heed import look_again  # slow to import, and seldom configured

        look_again(project, card)
    if (card := refreshed(project, card)).state not in (*IN_HAND, "proposed"):
        hint = (
            f"To take it back first: agentdesk undo {card.id}" if card.landed_tip else f"See: agentdesk show {card.id}"
        )
        raise Refused(f"{card.id} is {card.state}, so nobody is working on it", hint)
    must_heed_interrupt(project, card)
    agent = agent or card.agent or project.config.queue.agent
    is_at_work, comments = card.id in live_workers(project), comments_on(project, card)
    faults = [*_from_ci(card), *_from_the_person(project, card, comments, message)]
    if not is_at_work or card.state != "running":
        faults = [*_from_the_checks(project, card, watch, merges=bool(agent), is_all=not faults), *faults]
    if not faults:
        hint = f'To ask for a change: agentdesk review {card.id} --comment PATH:LINE "…" --send'
        raise Refused("there is nothing to send back", hint)
    text, sent = "\n\n".join([_OPENING, *(fault.text for fault in faults)]), listed([f.name for f in faults], 8)
    if not is_at_work:
        reason = f"it was sent back, with {sent}" if agent else text
        card = try_move(project, card, Event.CARD_SENT_BACK, (*IN_HAND, "proposed"), reason=reason)
    collect_no(project, card)
    stop_asking(project, card)
    if not agent:
        summary = f"{card.id} goes back for rework with {sent}. It has no agent to tell: see agentdesk show {card.id}"
    elif is_at_work or agent == card.agent:
        summary = f"Sent back with {sent}: {describe_delivery(tell(project, card, text))}"
    else:
        session = start(project, card, agent=agent, instructions=text, follow_up=text)
        summary = f"Sent back with {sent}: {describe_delivery(session)}"
    mark_sent(project, comments)
    return summary


def conflict_with_trunk(project: Project, tip: str) -> tuple[str, list[str]]:
    """The name of the newest trunk that is known, and the files in which `tip` conflicts with it."""
    tips = known_tips(project)
    trunk = newest_known(project, tips)
    name = project.trunk if trunk == tips.local else f"{project.remote}/{project.trunk}"
    try:
        merged_tree(project.main_tree, tip, trunk)
    except Conflict as conflict:
        return name, conflict.files
    return name, []


def _from_ci(card: Card) -> Iterator[Fault]:
    if (pull := card.pull_request) and pull.state == "open" and pull.failed:
        yield Fault(
            count(len(pull.failed), "red check"), "\n".join([f"## CI is red on {pull.commit[:8]}", *pull.failures])
        )


def _from_the_person(project: Project, card: Card, comments: list[PlacedComment], message: str) -> Iterator[Fault]:
    if no := rejection(project, card):
        asked = [f"- {each.message}" for each in no.findings if each.kind not in ("approval", "review")]
        lines = [
            "## The person said no to landing it",
            no.feedback,
            *(["They had been shown this:", *asked] if asked else []),
        ]
        yield Fault('your "no"', "\n".join(filter(None, lines)))
    if comments:
        yield Fault(count(len(comments), "comment"), as_instructions(comments))
    if remarks := standing_remarks(project, card):
        yield Fault(count(len(remarks), "finding"), "\n".join(["## The review asks for these changes", *remarks]))
    if message.strip():
        yield Fault("your message", f"## The person adds\n{message.strip()}")


def _from_the_checks(project: Project, card: Card, watch: Watch | None, *, merges: bool, is_all: bool) -> list[Fault]:
    """With `is_all` the person has named no fault, so what a landing would only ask about counts as one."""
    root, path, faults = project.main_tree, Path(card.path), []
    if card.reason and card.cause in ("agent_ended", "taken_back"):
        faults.append(Fault("why it stopped", f"## What happened last\n{card.reason}"))
    if (git_dir := git_dir_of(path)) and (operation := unfinished_operation(git_dir)):
        files = f" These files are in conflict: {listed(left, 50)}." if (left := in_conflict(path)) else ""
        faults.append(Fault(f"an unfinished {operation}", f"## A {operation} is unfinished\nFinish it.{files}"))
        tip = resolve(root, f"refs/heads/{card.branch}")
        return faults + (_from_the_gates(project, card, fork_of(project, card, tip), tip, watch, is_all) if tip else [])
    faults += [Fault("uncommitted work", f"## Not committed\n{found.message}") for found in left_behind(card)]
    tip, base = tip_of(project, card), newest_known(project, known_tips(project))
    if is_ancestor(root, tip, base):
        return faults
    trunk, in_the_way = conflict_with_trunk(project, tip)
    if in_the_way:
        # No gate can run on a merge that conflicts, so the card is judged where it left the trunk.
        faults += _from_the_gates(project, card, fork_of(project, card, tip), tip, watch, is_all)
        return [_conflict(project, card, trunk, in_the_way, merges=merges), *faults]
    return faults + _from_the_gates(project, card, base, tip, watch, is_all, proves=is_all)


def _conflict(project: Project, card: Card, trunk: str, files: list[str], *, merges: bool) -> Fault:
    if merges:
        keep_turn(project, card, f"before {trunk} was brought in", if_changed=True)
    if merges and git_dir_of(Path(card.path)) and bring_in(Path(card.path), trunk):
        how = f"A merge of {trunk} has been begun in your worktree, and those files hold its conflict markers."
    else:
        how = f"Commit your work, and run: git merge {trunk}"
    keep = "Resolve each conflict so that both sides keep their purpose, and commit the merge before any other change."
    return Fault("a conflict", f"## It conflicts with {trunk}\nThe conflict is in {listed(files, 50)}.\n{how}\n{keep}")


def _from_the_gates(
    project: Project, card: Card, base: str, tip: str, watch: Watch | None, is_all: bool, *, proves: bool = False
) -> list[Fault]:
    evidence, _ = examine(project, card, base, tip, watch=watch)
    if proves:
        evidence = with_proof(project, card, evidence, watch, claim=None)
    faults = []
    if false := standing_findings(project, card, tip):
        faults.append(
            Fault("a false claim", "\n".join(["## Your report was false", *(f"- {f.message}" for f in false)]))
        )
    if to_mend := evidence.to_mend:
        is_red = any(gate.verdict is Verdict.FAIL for gate in evidence.gates)
        faults.append(Fault("failing tests" if is_red else "what stops it", f"## It cannot land as it is\n{to_mend}"))
    asks = [f"- {each.message}" for each in evidence.found("ask") if each.kind not in _NOT_THE_CARDS]
    if is_all and asks:
        faults.append(Fault(count(len(asks), "finding"), "\n".join(["## The person does not accept this", *asks])))
    return faults
