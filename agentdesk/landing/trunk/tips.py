"""The trunk as a landing finds it, here and on the remote."""

from msgspec import Struct

from agentdesk.errors import Blocked, Refused
from agentdesk.git.merge import Conflict, merged_tree
from agentdesk.git.remote import NotThere, fetch_branch, tip_on
from agentdesk.git.repository import commit_of, is_ancestor, ref_tips
from agentdesk.git.worktrees import unfinished_operation
from agentdesk.guard.alarm import open_alarms
from agentdesk.guard.catch_up import catch_up
from agentdesk.guard.head.record import last_seen_trunk, position
from agentdesk.guard.push.withdrawn import must_not_put_back
from agentdesk.guard.restore import must_have_the_trunk_free
from agentdesk.landing.trunk.merge import merge_trunk
from agentdesk.processes.terminal import MAY_ASK
from agentdesk.project import Project

_DOUBTFUL_TRUNK = ("trunk_rewound", "trunk_moved", "agent_on_main")


class Tips(Struct, frozen=True):
    local: str
    remote: str | None


def check_main_tree(project: Project) -> None:
    """Refuse unless the trunk may be moved: the main tree is on it, or away from it with the person's "that was me"."""
    at = position(project)
    is_away = at.branch != project.trunk
    has_looked = catch_up(project) if is_away or last_seen_trunk(project) != at.trunk else True
    alarms = open_alarms(project.journal)
    if not is_away and (operation := unfinished_operation(project.repository.main_git_dir)):
        raise Refused(f"the main tree is in the middle of a {operation}", "Finish it, or run: agentdesk restore")
    if is_away and ((left := next((a for a in alarms if a.kind == "left_trunk"), None)) or not has_looked):
        mine = f", or if that was you, leave it there with: agentdesk accept {left.id}" if left else ""
        where = at.branch or "a detached HEAD"
        raise Refused(
            f"the main tree is on {where}, not on {project.trunk}", f"Put it back with `agentdesk restore`{mine}"
        )
    if alarm := next((alarm for alarm in alarms if alarm.kind in _DOUBTFUL_TRUNK and not alarm.is_calm), None):
        raise Refused(
            alarm.message, f"First run `agentdesk restore`, or if you meant it, `agentdesk accept {alarm.id}`."
        )
    if is_away:
        must_have_the_trunk_free(project)


def known_tips(project: Project) -> Tips:
    root = project.main_tree
    tips = ref_tips(root, project.trunk_ref, project.remote_trunk_ref)
    return Tips(tips.get(project.trunk_ref) or commit_of(root, project.trunk_ref), tips.get(project.remote_trunk_ref))


def fetch_tips(project: Project) -> Tips:
    """Fetch the remote's trunk and return both tips. Raises `Unreachable`, or `Rewritten` if ours would undo theirs."""
    tips = fetch_unjudged(project)
    if project.remote:
        must_not_put_back(project, tips.local, tips.remote)
    return tips


def fetch_unjudged(project: Project) -> Tips:
    tips, root, remote = known_tips(project), project.main_tree, project.remote
    # Asking is quicker than fetching nothing, but a second connection may mean a second passphrase.
    if not remote or (not MAY_ASK.get() and tips.remote and tip_on(root, remote, project.trunk_ref) == tips.remote):
        return tips
    try:
        fetch_branch(root, remote, project.trunk)
    except NotThere:
        return Tips(tips.local, None)
    return known_tips(project)


def newest_known(project: Project, tips: Tips) -> str:
    """Return whichever of the two trunks holds the other. Where they have parted, that is the local one."""
    is_behind = tips.remote and tips.remote != tips.local and is_ancestor(project.main_tree, tips.local, tips.remote)
    return tips.remote if tips.remote and is_behind else tips.local


def joined(project: Project, tips: Tips) -> str:
    """Return a commit that holds both the local and the remote trunk, to build on."""
    root = project.main_tree
    if not tips.remote or tips.remote == tips.local or is_ancestor(root, tips.remote, tips.local):
        return tips.local
    if is_ancestor(root, tips.local, tips.remote):
        return tips.remote
    try:
        tree = merged_tree(root, tips.local, tips.remote)
    except Conflict as conflict:
        raise Blocked(
            f"{project.trunk} conflicts with {project.remote}/{project.trunk} in {conflict}",
            "Run `git pull --no-rebase` in the main tree and resolve it, then try again.",
        ) from None
    return merge_trunk(root, tree, [tips.local, tips.remote], f"{project.remote}/{project.trunk}")
