"""Landing where the trunk takes only pull requests, and noticing when work has arrived in the trunk."""

from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.cards.lifecycle import move
from agentdesk.config import FILE_NAME
from agentdesk.errors import Blocked
from agentdesk.gates.request import Watch
from agentdesk.git.fork import push_remote, pushed_to
from agentdesk.git.merge import Conflict, changed_paths, merged_tree
from agentdesk.git.remote import Rejected, push_commit, tip_on
from agentdesk.git.repository import is_ancestor, resolve, tree_of
from agentdesk.git.run import git, try_git
from agentdesk.journal.events import Event
from agentdesk.landing.finish import finish, tidy
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.trunk.merge import merge_trunk
from agentdesk.landing.trunk.publish import mismatch
from agentdesk.landing.trunk.red_trunk import red_trunk, unexcused_runs
from agentdesk.project import Project
from agentdesk.verdict import Verdict

_COMMITS_SEARCHED = 300


def branch_commit(project: Project, base: str, tip: str) -> str:
    """Bring the card's branch up to the trunk, so that the tree which is pushed is the one that was proven."""
    root = project.main_tree
    if is_ancestor(root, base, tip):
        return tip
    return merge_trunk(root, merged_tree(root, tip, base), [tip, base], project.trunk)


def hold_back(project: Project, base: str, commit: str, watch: Watch | None) -> Outcome | None:
    """Stop the proposal of a red branch, or return None. A card that adds no failure to a red trunk is still red."""
    if not unexcused_runs(project, commit, watch):
        return None
    ruling = f"{project.remote}/{project.trunk} is red, so this branch is too"
    return red_trunk(project, base, unexcused_runs(project, base, watch), ruling, "land again", watch)


def propose(project: Project, remote: str, card: Card, tip: str, commit: str) -> Outcome:
    root, ref = project.main_tree, f"refs/heads/{card.branch}"
    remote = push_remote(root, card.branch, remote)
    place = pushed_to(root, remote)
    # Only a commit of our own may be replaced.
    held = tip_on(root, place, ref)
    ours = held if held and (held == card.landed_as or _is_our_merge(root, held, tip)) else None
    try:
        push_commit(root, remote, commit, ref, replacing=ours)
    except Rejected as error:
        if not error.by_remote:
            raise
        hint = (
            f"If {remote} wants another name, run `git branch -m NAME` in {card.path}, and land again. "
            f"For new cards, set `branch` under [worktree] in {FILE_NAME}."
        )
        raise Blocked(error.message, hint) from None
    if (held := tip_on(root, place, ref)) != commit:
        return mismatch(project, card.branch, commit, held, remote)
    return proposed(project, move(project, card, Event.CARD_PROPOSED, landed_tip=tip, landed_as=commit))


def proposed(project: Project, card: Card) -> Outcome:
    remote = push_remote(project.main_tree, card.branch, project.remote or "")
    return Outcome(
        verdict=Verdict.PASS,
        summary=f"{card.id} is proposed: {remote} holds its proven branch, {card.branch}",
        hint=f"Open a pull request for it. Its text: agentdesk show {card.id} --markdown",
        card=card,
        remote_sha=card.landed_as,
    )


def finish_proposed(project: Project, remote_trunk: str) -> list[str]:
    """Finish the proposed cards that have reached the remote's trunk, and say which. Hold the landing lock."""
    news = []
    for card in project.journal.find(Card, "proposed"):
        if card.landed_as and has_arrived(project.main_tree, card.landed_as, remote_trunk, card.undone_by):
            card, void = finish(project, card, remote_trunk)
            news += [finding.message for finding in void]
            if card.state == "done":
                news.append(f"{card.id} is done: {project.remote}/{project.trunk} has its change")
                tidy(project, card)
                _see_how_it_ended(project, card)
    return news


def _see_how_it_ended(project: Project, card: Card) -> None:
    """That the trunk has a card's change does not say whether its pull request was merged."""
    if project.config.forge and card.pull_request and card.pull_request.state == "open":
        from agentdesk.landing.pull_request.heed import look_again  # slow to import, and seldom configured

        look_again(project, card)


def has_arrived(root: Path, tip: str, trunk: str, since: str | None = None) -> bool:
    """Whether some commit of the trunk held all of `tip`'s change: merged, rebased or squashed.

    Not only the newest, since later commits may have changed the same lines again. For a card that was
    undone, only those `since` then.
    """
    if not (fork := try_git(root, "merge-base", tip, trunk)) or fork == tip:
        return fork == tip
    if not (paths := changed_paths(root, fork, tip)):
        return False
    pathspecs = [f":(literal){path}" for path in paths[:200]]
    span = [f"{fork}..{trunk}", *([f"^{since}"] if since else [])]
    # This keeps each commit that changed those files on any branch, and leaves out merges that only pass them on.
    candidates = git(
        root, "rev-list", "--reverse", "--simplify-merges", "--ignore-missing", *span, "--", *pathspecs
    ).split()
    for commit in candidates[:_COMMITS_SEARCHED]:
        try:
            if merged_tree(root, commit, tip) == tree_of(root, commit):
                return True
        except Conflict:
            continue
    return False


def _is_our_merge(root: Path, commit: str, tip: str) -> bool:
    return resolve(root, f"{commit}^1") == tip and resolve(root, f"{commit}^2") is not None
