"""Cards whose work reached the trunk by another way than `land`: a plain push, or a merge made elsewhere."""

from msgspec.structs import replace

from agentdesk.cards.card import IN_HAND, Card
from agentdesk.cards.lifecycle import move
from agentdesk.git.merge import changed_paths
from agentdesk.git.repository import is_ancestor, resolve
from agentdesk.git.run import try_git
from agentdesk.guard.alarm import open_alarms
from agentdesk.journal.events import Event
from agentdesk.landing.approval import stop_asking
from agentdesk.landing.finish import finish
from agentdesk.landing.tip import tip_of
from agentdesk.landing.trunk.propose import has_arrived
from agentdesk.landing.trunk.tips import Tips
from agentdesk.processes.locks import try_hold
from agentdesk.project import Project


def merged_elsewhere(project: Project, card: Card, tips: Tips) -> str | None:
    """The trunk, the remote's before ours, into which somebody squashed or rebased all of the card's work."""
    trunks = [tips.remote] if project.config.land.via == "branch" else [tips.remote, tips.local]
    if card.state not in IN_HAND or not (moved := [each for each in trunks if each and each != card.start]):
        return None
    root, tip = project.main_tree, tip_of(project, card)
    for trunk in dict.fromkeys(moved):
        # A branch that the trunk holds as it is may simply have no work yet.
        if not (fork := try_git(root, "merge-base", tip, trunk)) or fork in (tip, trunk):
            continue
        # If none of its files differs from what it was, the work never arrived, or was reverted.
        is_touched = set(changed_paths(root, fork, tip)) & set(changed_paths(root, fork, trunk))
        if is_touched and has_arrived(root, tip, trunk, card.undone_by):
            return trunk
    return None


def record_arrival(project: Project, card: Card, trunk: str, *, is_pushed: bool) -> Card:
    """Make a card that was merged elsewhere done, or merged while only our own trunk has it."""
    stop_asking(project, card)
    tip = tip_of(project, card)
    if is_pushed:
        return finish(project, replace(card, landed_tip=tip), trunk)[0]
    return move(project, card, Event.CARD_MERGED, reason="not pushed yet", landed_tip=tip, landed_as=trunk)


def finish_pushed(project: Project) -> list[str]:
    """Finish the merged cards that a plain `git push` has taken to the remote, and say which.

    The remote is not asked: the tracking ref is git's record of its answer to that push.
    """
    if not project.setup or not (lock := try_hold(project.lock("landing"))):
        return []
    news = []
    with lock:
        root, held = project.main_tree, resolve(project.main_tree, project.remote_trunk_ref)
        for card in project.journal.find(Card, "merged") if held else ():
            if held and card.landed_as and is_ancestor(root, card.landed_as, held) and not _is_doubtful(project, held):
                card, void = finish(project, card, held)
                news += [finding.message for finding in void]
                news += [f"{card.id} is done: it was pushed to {project.remote}"] * (card.state == "done")
    return news


def _is_doubtful(project: Project, commit: str) -> bool:
    """Whether the remote has been caught not holding a push, or this is a push of ours that was never read back."""
    if any(alarm.kind == "remote_mismatch" for alarm in open_alarms(project.journal)):
        return True
    ours = project.journal.events(kinds=[Event.PUSH_STARTED, Event.PUSH_READ_BACK])
    steps = [event.kind for event in ours if event.data.get("commit") == commit]
    return steps[-1:] == [Event.PUSH_STARTED]
