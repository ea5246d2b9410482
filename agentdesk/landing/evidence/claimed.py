"""What has been claimed of a card's work as it now stands."""

from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.claims.record import Claim
from agentdesk.git.merge import Conflict, changed_paths, merged_tree
from agentdesk.git.repository import resolve, tree_of
from agentdesk.git.run import try_git
from agentdesk.journal.events import Event
from agentdesk.landing.trunk.tips import known_tips, newest_known
from agentdesk.project import Project
from agentdesk.verdict import Finding


def current_claim(project: Project, card: Card, tip: str) -> Claim | None:
    """The claim that was made of this work. A false one follows the work through a merge of the trunk or a rebase."""
    journal, tree = project.journal, tree_of(project.main_tree, tip)
    record = journal.get(Claim, card.id)
    if not record or record.tree == tree:
        return record
    if not record.findings or not record.tip or not _is_same_work(project, record.tip, tip):
        return None
    with journal.transaction():
        is_latest = journal.get(Claim, card.id) == record
        return journal.change(Event.CLAIM_CARRIED, record, tree=tree, tip=tip) if is_latest else None


def _is_same_work(project: Project, old: str, new: str) -> bool:
    """Whether the two commits differ only by what the trunk has gained."""
    root = project.main_tree
    fork = try_git(root, "merge-base", newest_known(project, known_tips(project)), new)
    if not fork or not resolve(root, f"{old}^{{commit}}"):
        return False
    try:
        return merged_tree(root, old, fork) == tree_of(root, new)
    except Conflict as conflict:
        # Resolving it took edits, but only those elsewhere are new work.
        return set(changed_paths(root, conflict.tree, new)) <= set(conflict.files)


def standing_findings(project: Project, card: Card, tip: str) -> list[Finding]:
    """The findings of a false claim. They hold the card back until its work changes, or the claim is put right."""
    record = current_claim(project, card, tip)
    hint = f". To withdraw that, run: agentdesk claim {card.id}"
    return [replace(finding, message=finding.message + hint) for finding in record.findings] if record else []
