"""Commits that the remote's trunk once held and has given up, and what would put them back.

After a purge by force push, git sees only a local trunk with commits to send. The tracking ref's log knows better,
whoever ran the fetch. What it says is journalled, since `fetch --prune` deletes that log and gc expires it.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.errors import Refused
from agentdesk.git.reflog import Bookmark, read_since
from agentdesk.git.repository import resolve
from agentdesk.git.run import NO_HOOKS, fields, git
from agentdesk.journal.layout import REMOTE_TRUNK
from agentdesk.project import Project
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

_COMMITS_SHOWN = 5


class RemoteTrunk(Struct, frozen=True):
    ref: str
    tip: str | None = None
    """The last commit that it was known to hold."""
    log: Bookmark = Bookmark()
    withdrawn: tuple[str, ...] = ()
    """Earlier tips that a later one lacked. It may have regained some since."""


class Rewritten(Refused):
    """The remote's trunk was rewritten, renamed or deleted, and going on would undo that."""

    def __init__(self, message: str, hint: str, account: Sequence[str]) -> None:
        super().__init__(message, hint)
        self.finding = Finding("remote_rewritten", "refuse", "\n".join(account))


def last_seen(project: Project) -> RemoteTrunk:
    ref = project.remote_trunk_ref
    seen = project.journal.observed(REMOTE_TRUNK, RemoteTrunk) or RemoteTrunk(ref)
    # What was purged stays purged under another name.
    return seen if seen.ref == ref else RemoteTrunk(ref, withdrawn=seen.withdrawn)


def look_at_remote(project: Project, held: str | None) -> RemoteTrunk:
    """Journal what the remote's trunk, which is now at `held` or absent, has given up since the last look."""
    root, seen = project.main_tree, last_seen(project)
    entries, log = read_since(root, seen.ref, seen.log)
    former = [*filter(None, [seen.tip]), *(entry.commit for entry in entries)]
    # A clone logs nothing, so its first tip shows only as what the oldest entry replaced.
    if entries and not seen.tip and (first := resolve(root, f"{seen.ref}@{{{len(entries)}}}")):
        former.insert(0, first)
    lost = set(former) - {held}
    if held and lost:
        lost &= set(commits_between(project, list(lost), [held]))
    newest = git(root, "merge-base", "--independent", *lost).split() if held and lost else []
    tip = held or (former[-1] if former else None)
    if newest or (tip, log) != (seen.tip, seen.log):
        with project.journal.transaction():
            seen = RemoteTrunk(seen.ref, tip, log, tuple(dict.fromkeys([*last_seen(project).withdrawn, *newest])))
            project.journal.observe(REMOTE_TRUNK, seen)
    return seen


def withdrawn_in(project: Project, commit: str, *held: str) -> list[str]:
    """The withdrawn commits that `commit` has and none of `held` has, newest first."""
    if commit in held or not (withdrawn := last_seen(project).withdrawn):
        return []
    own = set(commits_between(project, [commit], [*held, *withdrawn]))
    return [each for each in commits_between(project, [commit], held) if each not in own]


def commits_between(project: Project, tips: Sequence[str], without: Sequence[str]) -> list[str]:
    """The commits of `tips` that are in none of `without`, children first. Any that gc has pruned is passed over."""
    return git(
        project.main_tree, "rev-list", "--topo-order", "--ignore-missing", *tips, "--not", *without, "--"
    ).split()


def must_not_put_back(project: Project, commit: str, held: str | None) -> None:
    """Raise `Rewritten` if a trunk at `commit` would undo a change to the remote's, which is at `held` or absent."""
    seen, theirs = look_at_remote(project, held), f"{project.remote}/{project.trunk}"
    if not held and seen.tip:
        raise Rewritten(
            f"{theirs} was renamed or deleted, and a push would make it again",
            "Follow a renaming with `agentdesk follow`, or make it again with `agentdesk push --put-back`.",
            [f"{project.remote} has no {project.trunk} any more. It was last at {seen.tip[:8]}"],
        )
    if held and (commits := withdrawn_in(project, commit, held)):
        raise Rewritten(
            f"{theirs} was rewritten, and {project.trunk} would put back what was taken away",
            "Run `agentdesk follow`, which keeps your own work. If it was a mistake, run `agentdesk push --put-back`.",
            _account(project, commits, held),
        )


def brought_back(project: Project, card: str, base: str, tip: str) -> list[Finding]:
    """Refuse a card that began on withdrawn commits. Even squashed, it would bring their files back."""
    held = last_seen(project).tip or base
    if not (commits := withdrawn_in(project, tip, base, held)):
        return []
    heading, *rest = _account(project, commits, held)
    step = f"{heading} that {card} would put back. To move its own work over, run: agentdesk update {card}"
    return [Finding("remote_rewritten", "refuse", "\n".join([step, *rest]))]


def _account(project: Project, commits: list[str], held: str) -> list[str]:
    """Say which commits and files were taken away."""
    root = project.main_tree
    changes = fields(git(root, "diff-tree", "-r", "-z", "--name-status", "--no-renames", commits[0], held))
    statuses = dict(zip(changes[1::2], changes[::2], strict=True))
    lines = [f"{project.remote}/{project.trunk} has dropped {count(len(commits), 'commit')}"]
    log = git(root, "rev-list", "--no-walk=unsorted", "--oneline", *commits[:_COMMITS_SHOWN], "--")
    for label, kinds in (("files gone", "D"), ("files changed", "MT")):
        if paths := [path for path, status in statuses.items() if status in kinds]:
            lines.append(f"  {label}: {listed(paths, 10)}")
    lines += [f"  {one_line(line, 100)}" for line in log.split("\n")]
    return lines + [f"  and {len(commits) - _COMMITS_SHOWN} more"] * (len(commits) > _COMMITS_SHOWN)


def allow_back(project: Project, commit: str, held: str | None) -> None:
    """Take the person's word that what `commit` would put back belongs on the remote."""
    seen = look_at_remote(project, held)
    wanted = set(withdrawn_in(project, commit, held)) if held else set()
    rest = [tip for tip in seen.withdrawn if not wanted or wanted.isdisjoint(commits_between(project, [tip], []))]
    _believe(project, held, rest)


def never_arrived(project: Project, commit: str, before: str | None, held: str | None) -> None:
    """Forget a push that git logged and the remote does not hold. What the remote held `before` it still counts."""
    withdrawn = [tip for tip in look_at_remote(project, held).withdrawn if tip != commit]
    _believe(project, held, [*withdrawn, before] if before and before != held else withdrawn)


def _believe(project: Project, held: str | None, withdrawn: Sequence[str]) -> None:
    seen = replace(last_seen(project), tip=held, withdrawn=tuple(withdrawn))
    if not held:
        git(project.main_tree, *NO_HOOKS, "update-ref", "-d", seen.ref)
    project.journal.observe(REMOTE_TRUNK, seen)
