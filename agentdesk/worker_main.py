"""The process that supervises one worker. It lies above landing, where the worker's last message is checked."""

import sys
from collections.abc import Callable
from pathlib import Path

from agentdesk.agents.session import Session
from agentdesk.agents.worker.loop import LastWords, work
from agentdesk.caller import AGENT, Caller
from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import refreshed
from agentdesk.claims.read import MAX_CHARACTERS, read_claim
from agentdesk.errors import DeskError, Refused, WrongUsage
from agentdesk.gates.request import Watch
from agentdesk.git.repository import is_ancestor
from agentdesk.landing.claim import claim
from agentdesk.landing.evidence.claimed import current_claim
from agentdesk.landing.evidence.proof_step import to_prove
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.give_up import give_up, reason_in
from agentdesk.landing.tip import tip_of
from agentdesk.processes.detach import heed_signals
from agentdesk.project import Project
from agentdesk.queue.controls import usd_left

# A command's output may be a whole log, and only its end is the agent's last word.
_WORDS_READ = 4000


def check_claim(
    project: Project, card: Card, words: LastWords, watch: Watch, then: Callable[[str | None], None]
) -> None:
    project, text = project.fresh(), words.report[-MAX_CHARACTERS:]

    def tell(evidence: Evidence) -> None:
        then(evidence.to_mend or to_prove(project, card, evidence))

    try:
        parts = read_claim(text)
    except WrongUsage:
        parts = []  # A log, rather than a report.
    try:
        if _gives_up(project, card, words, then):
            return
        # With nothing committed it has only stopped to talk.
        if words.is_attended and is_ancestor(Path(card.path), "HEAD", card.base or project.trunk_ref):
            return
        earlier = current_claim(project, card, tip_of(project, card))
        # What it claimed by command is not taken back by saying no more, nor by our own refusal among its output.
        if earlier and (not parts or any(each.message in text.replace('\\"', '"') for each in earlier.findings)):
            text, parts = earlier.text, list(earlier.parts)
        claim(project, card, text, parts, watch, tell, may_give_up=False)
    except DeskError as error:
        # Landing meets the same obstacle, and refuses.
        with project.journal.transaction():
            then(f"{error.message}. {error.hint}" if isinstance(error, Refused) else None)


def _gives_up(project: Project, card: Card, words: LastWords, then: Callable[[str | None], None]) -> bool:
    """Whether the agent gives up in these words, or did so by a command during its turn."""
    has_given_up = refreshed(project, card).cause == "gave_up"
    last = words.message[-_WORDS_READ:]
    why = None if has_given_up else reason_in(project, card, last, is_attended=words.is_attended)
    if not has_given_up and not why:
        return False
    with project.journal.transaction():
        if why:
            give_up(project, card, why)
        then(None)
    return True


def main() -> None:
    heed_signals()
    project = Project.open(Path(sys.argv[1]), Caller(AGENT))
    session = project.journal.get(Session, sys.argv[2])
    assert session
    work(project, session, check_claim, usd_left)


if __name__ == "__main__":
    main()
