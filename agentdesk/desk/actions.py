"""What the keys do, off the interface thread.

Each imports what only it needs, so that the first paint does not wait.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from agentdesk import operations, prompts
from agentdesk.cards.card import LANDED, Card, find_card
from agentdesk.config import FILE_NAME
from agentdesk.desk.jobs import STEP_ASIDE
from agentdesk.desk.keys import key_for
from agentdesk.errors import Blocked
from agentdesk.gates.request import request, snapshot
from agentdesk.git.repository import commit_of
from agentdesk.guard import alarm as alarms
from agentdesk.guard.catch_up import catch_up
from agentdesk.journal.events import Event
from agentdesk.processes.detach import PYTHON
from agentdesk.project import Project
from agentdesk.status.overview import Row
from agentdesk.text import count, listed, one_line, say
from agentdesk.verdict import Finding, Verdict, overall

if TYPE_CHECKING:
    from agentdesk.desk.model.task import TypedTask
    from agentdesk.landing.summary import LandingSummary

_ITEMS_SHOWN = 2


class CommandRefused(Blocked):
    """A command ran to its end, and its checks said no."""


class LandingPreview(msgspec.Struct, frozen=True):
    """What a dry run of a landing found."""

    verdict: Verdict
    outcome: str
    findings: Sequence[Finding]
    summary: "LandingSummary | None"
    """None where no merge is left to make."""

    @property
    def can_land(self) -> bool:
        return not any(finding.severity == "refuse" for finding in self.findings)


def gate(project: Project, row: Row, rerun: bool) -> str:
    if not (gates := project.config.gate):
        raise Blocked("there are no gates", f"Add a [[gate]] to {FILE_NAME}.")
    path, dirty = row.worktree.path, row.worktree.dirty
    commit = snapshot(project, path) if dirty else commit_of(path, "HEAD")
    results = request(project, commit, gates, worktree=path, rerun=rerun)
    if all(result.cached for result in results):
        verdict = overall([result.verdict for result in results])
        return f"These files were already judged: {verdict}. Press {key_for('rerun')} to run the gates again."
    return f"Gating {row.name}{', with its uncommitted work' if dirty else ''}."


def new(project: Project, task: "TypedTask", agent: str | None) -> str:
    from agentdesk.agents.worker.start import start
    from agentdesk.cards.make import choose_id, make_card
    from agentdesk.desk.model.task import short_id

    id_ = task.id or choose_id(project, short_id(task.title), None)
    card = make_card(project, task.title, id_=id_, brief=task.brief, agent=agent)
    if card.state == "blocked":
        raise Blocked(
            card.reason or "its setup failed", f"Card {card.id} is there; its Log tab has the setup's output."
        )
    if agent:
        return f"{start(project, card).agent} is at work on {card.id}."
    return f"Card {card.id} is ready in {card.path}"


def start(project: Project, card: Card, agent: str | None, instructions: str, interactive: bool, resume: bool) -> str:
    from agentdesk.agents.worker import start as starting
    from agentdesk.queue.by_hand import prepare_by_hand

    prepare_by_hand(project, card)
    added = instructions or None
    session = starting.start(project, card, agent=agent, instructions=added, interactive=interactive, resume=resume)
    verb = "join" if interactive else "watch"
    return f"{session.agent} is at work on {card.id}. Press {key_for('agent')} to {verb} it."


def tell(project: Project, card: Card, message: str) -> str:
    from agentdesk.agents.worker import start as starting

    return starting.describe_delivery(starting.tell(project, card, message))


def stop(project: Project, card: Card) -> str:
    from agentdesk.agents.runtime import ending

    return f"Stopped {ending.stop(project, card).agent}."


def drop(project: Project, id_: str) -> str:
    card = operations.drop(project, id_)
    kept = [place for place in (card.kept_ref, card.kept_folder) if place]
    return f"Dropped {card.id}." + (f" Its work is kept in {' and '.join(kept)}" if kept else "")


def answer(project: Project, id_: str, *, approved: bool, choice: str | None, feedback: str | None) -> str:
    is_awaited = prompts.is_awaited(project, prompts.find_prompt(project, id_))
    prompt, _ = operations.answer(project, id_, approved=approved, choice=choice, feedback=feedback)
    if prompt.asks_at("land") and prompt.card and not is_awaited:
        if approved:
            return _command(project, "land", "--approved", "--", prompt.card)
        if outcome := operations.follow_answer(project, prompt):
            return outcome.summary
    did = f"Chose {one_line(choice, 30)}" if choice else "Approved" if approved else "Rejected"
    return f"{did}{' with feedback' if feedback else ''}: {one_line(prompt.message, 50)}"


def allow_the_like(project: Project, id_: str) -> str:
    from agentdesk.agents import permissions

    prompt = permissions.allow_the_like(project, id_)
    return f"Allowed for {prompt.card}: {one_line(prompt.payload[permissions.LIKE], 80)}"


def restore(project: Project) -> str:
    from agentdesk.guard import restore as restoring

    catch_up(project)
    restored = restoring.restore(project)
    lines = [f"The main tree is back on {project.trunk}."]
    if restored.card:
        lines.append(f"Its stray work is now card {restored.card.id}.")
    if restored.restore and restored.restore.kept_ref:
        lines.append(f"Commits that were taken off {project.trunk} are kept at {restored.restore.kept_ref}")
    if restored.restore and restored.restore.kept_folder:
        lines.append(f"Ignored files that were in the way are in {restored.restore.kept_folder}")
    return " ".join(lines)


def accept(project: Project, id_: str) -> str:
    return f"Accepted: {one_line(alarms.accept(project, id_).message, 60)}"


def preview_landing(project: Project, name: str) -> LandingPreview:
    reply = _run(project, "land", "--dry-run", "--", name)
    if "would_land" not in reply:
        raise Blocked(reply["error"]["message"], reply["error"]["hint"])
    return _preview(reply)


def preview_batch(project: Project, ids: Sequence[str]) -> list[LandingPreview]:
    reply = _run(project, "land", "--dry-run", "--", *ids)
    if not any("would_land" in each for each in reply.get("landings", ())):
        raise Blocked(reply["error"]["message"], reply["error"]["hint"])
    return [_preview(each) for each in reply["landings"]]


def _preview(reply: Any) -> LandingPreview:
    from agentdesk.landing.summary import LandingSummary

    summary = msgspec.convert(reply["would_land"], LandingSummary) if reply.get("would_land") else None
    findings = msgspec.convert(reply["findings"], list[Finding])
    outcome = reply.get("summary") or f"{reply['card']['id']}: {reply['error']['message']}"
    return LandingPreview(Verdict(reply["verdict"]), outcome, findings, summary)


def land_batch(project: Project, previews: Sequence[LandingPreview]) -> str:
    """Land the cards that the person saw would land, only as they saw them, and send back those that would not."""
    seen = [each.summary for each in previews if each.summary and each.verdict is Verdict.PASS]
    # All at once, or a running queue would set off with the first.
    with project.journal.transaction():
        for summary in seen:
            operations.confirm_landing(project, summary)
    _command(project, "land", "--approved", "--", *(summary.card for summary in seen))
    refused = [each.summary for each in previews if each.summary and not each.can_land]
    for summary in refused:
        operations.send_back_as_seen(project, summary)
    landed, sent_back = (listed([summary.card for summary in each]) for each in (seen, refused))
    return f"Landed {landed}." + (f" Sent back {sent_back}." if refused else "")


def land(project: Project, name: str, seen: "LandingSummary | None") -> str:
    """Land a card. Where the person has seen a summary, only as that has it."""
    if not seen:
        return _command(project, "land", "--wait", "--", name)
    operations.confirm_landing(project, seen)
    return _command(project, "land", "--approved", "--", seen.card)


def fix(project: Project, id_: str, agent: str | None) -> str:
    # Its verdict is that of the last review, which is no news of the sending.
    reply = _run(project, "review", "--send", *(["--agent", agent] if agent else []), "--", id_)
    if error := reply.get("error"):
        raise Blocked(error["message"], error["hint"])
    return str(reply["summary"])


def landed_cards(project: Project) -> list[Card]:
    """The cards whose work is in the trunk, the latest landing first."""
    places = {event.card: event.seq for event in project.journal.events(kinds=[Event.CARD_MERGED, Event.CARD_DONE])}
    return sorted(project.journal.find(Card, *LANDED), key=lambda card: -places.get(card.id, 0))


def undo(project: Project, id_: str, *, as_card: bool) -> str:
    return _command(project, "undo", *["--as-card"] * as_card, "--", id_)


def put_back(project: Project, id_: str, turn: int) -> str:
    saved = operations.put_back(project, id_, turn)
    return (
        f"{id_} is back at turn {turn}. To come forward again, press {key_for('earlier-turn')} and pick {saved.number}."
    )


def review(project: Project, id_: str) -> str:
    return _command(project, "review", "--", id_)


def push(project: Project) -> str:
    return _command(project, "push")


def follow(project: Project) -> str:
    reply = _run(project, "follow")
    if error := reply.get("error"):
        raise Blocked(error["message"], error["hint"])
    if reply["verdict"] != "PASS":
        raise CommandRefused(reply["summary"], reply["details"][-1])
    return f"{'; '.join([reply['summary'], *reply['details']])}."


def update(project: Project, id_: str) -> str:
    from agentdesk.landing import update as updating

    changed = updating.update(project, find_card(project, id_))
    return f"{id_} {'is now' if changed else 'was already'} up to date with {project.trunk}."


def tidy(project: Project, paths: Sequence[str]) -> str:
    from agentdesk.landing import tidy as tidying

    spent = tidying.clear(project, [each for each in tidying.find_spent(project) if str(each.worktree.path) in paths])
    freed = [each.freed_bytes for each in spent if not each.obstacle]
    stayed = "".join(f" {each.worktree.path.name} stays: {each.obstacle}." for each in spent if each.obstacle)
    return f"Cleared {count(len(freed), 'worktree')}, {sum(freed) / 1e6:.1f} MB.{stayed}"


def _run(project: Project, *args: str) -> Any:
    """Run a command in a process of its own. It can take as long as the gates, and closing the desk must not end it.

    If it stops at a login, the desk steps aside and runs it again, so that git can ask.
    """
    reply = _reply_to(project, args, in_terminal=False)
    if not reply.get("needs_terminal") or not (step_aside := STEP_ASIDE.get()):
        return reply
    # An undoing that got as far as the trunk has only its push left. Nobody could answer a question that is waited for.
    is_undone = args[0] == "undo" and reply["card"]["state"] == "open"
    again = ["push"] if is_undone else [arg for arg in args if arg != "--wait"]
    return step_aside(partial(_reply_to, project, again, in_terminal=True)) or reply


def _reply_to(project: Project, args: Sequence[str], *, in_terminal: bool) -> Any:
    if in_terminal:
        say(f"agentdesk: {project.remote} wants your login. The desk comes back after: agentdesk {args[0]}")
    with tempfile.TemporaryFile() as output:
        subprocess.run(
            [*PYTHON, "-m", "agentdesk", "--json", *args],
            cwd=project.main_tree,
            env=os.environ | {"AGENTDESK_ACTOR": project.caller.actor},
            stdin=None if in_terminal else subprocess.DEVNULL,
            stdout=output,
            stderr=None if in_terminal else subprocess.DEVNULL,
            start_new_session=not in_terminal,
        )
        output.seek(0)
        reply = json.loads(output.read() or b"null")
    if not reply:
        raise Blocked("it was ended from outside", "Try again: it picks up where it stopped.")
    return reply


def _command(project: Project, *args: str) -> str:
    """Run a command, and word what came of it."""
    reply = _run(project, *args)
    if error := reply.get("error"):
        raise Blocked(error["message"], error["hint"])
    findings = reply.get("findings", ())
    if reply["verdict"] != "PASS":
        why = next((finding["message"] for finding in findings if finding["severity"] == "refuse"), None)
        hint = f"Press {key_for('evidence')} for the evidence." if reply["card"] else reply["next_step"]
        if any(finding["kind"] == "remote_rewritten" for finding in findings):
            hint = f"{reply['next_step']} Here, {key_for('follow-remote')} follows the remote."
        raise CommandRefused(_gist(why or reply["summary"]), hint)
    notes = (f"Note: {_gist(finding['message'])}." for finding in findings if finding["severity"] == "note")
    return " ".join([f"{reply['summary'].removesuffix('.')}.", *notes])


def _gist(message: str) -> str:
    """A finding on one line: its heading, and the first of what it lists."""
    heading, *items = (one_line(line, 120) for line in message.strip().split("\n"))
    if not items:
        return one_line(message, 300)
    more = "; …" if len(items) > _ITEMS_SHOWN else ""
    return f"{heading.rstrip(':.')}: {'; '.join(items[:_ITEMS_SHOWN])}{more}"
