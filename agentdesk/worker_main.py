"""The process that supervises one worker. It lies above landing, where the worker's last message is checked."""

import sys
from collections.abc import Callable
from pathlib import Path

from agentdesk.agents.session import Session
from agentdesk.agents.worker.loop import work
from agentdesk.caller import AGENT, Caller
from agentdesk.cards.card import Card
from agentdesk.claims.read import MAX_CHARACTERS, read_claim
from agentdesk.errors import DeskError, Refused, WrongUsage
from agentdesk.git.repository import tree_of
from agentdesk.landing.claim import claim, current_claim
from agentdesk.landing.tip import tip_of
from agentdesk.processes.detach import heed_signals
from agentdesk.project import Project


def check_claim(
    project: Project, card: Card, text: str, watch: Callable[[], None], then: Callable[[str | None], None]
) -> None:
    project, text = project.fresh(), text[-MAX_CHARACTERS:]
    try:
        parts = read_claim(text)
    except WrongUsage:
        parts = []  # A log, rather than a report.
    try:
        earlier = current_claim(project, card, tree_of(project.main_tree, tip_of(project, card)))
        # What it claimed by command is not taken back by saying no more, nor by our own refusal among its output.
        if earlier and (not parts or any(each.message in text.replace('\\"', '"') for each in earlier.findings)):
            text, parts = earlier.text, list(earlier.parts)
        claim(project, card, text, parts, lambda _: watch(), lambda evidence: then(evidence.to_mend))
    except DeskError as error:
        # Landing meets the same obstacle, and refuses.
        with project.journal.transaction():
            then(f"{error.message}. {error.hint}" if isinstance(error, Refused) else None)


def main() -> None:
    heed_signals()
    project = Project.open(Path(sys.argv[1]), Caller(AGENT))
    session = project.journal.get(Session, sys.argv[2])
    assert session
    work(project, session, check_claim)


if __name__ == "__main__":
    main()
