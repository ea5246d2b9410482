"""Commits that the remote's trunk once held and has given up, and what would put them back.

After a purge by force push, git sees only a local trunk with commits to send. The tracking ref's log knows better,
whoever ran the fetch. What it says is journalled, since `fetch --prune` deletes that log and gc expires it.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.errors import Refused
from agentdesk.fastpath.ref_updates import Update, without_login
from agentdesk.git.fork import push_url
from agentdesk.git.reflog import Bookmark, read_since
from agentdesk.git.repository import resolve
from agentdesk.git.run import NO_HOOKS, fields, git
from agentdesk.journal.layout import REMOTE_TRUNK
from agentdesk.project import Project
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

_COMMITS_SHOWN = 5
_PUSHED = "update by push"


class RemoteTrunk(Struct, frozen=True):
    ref: str
    tip: str | None = None
    """The last commit that it was known to hold."""
    log: Bookmark = Bookmark()
    withdrawn: tuple[str, ...] = ()
    """Earlier tips that a later one lacked. It may have regained some since."""
    own: tuple[str, ...] = ()
    """Those of them that a push from this clone took away."""
    address: str | None = None
    """Where the remote was when it last said that it had the trunk."""
    wanted: tuple[str, ...] = ()
    """Purged files that the person has taken up again."""


class Rewritten(Refused):
    """The remote's trunk was rewritten, renamed or deleted, and going on would undo that."""

    def __init__(self, message: str, hint: str, account: Sequence[str]) -> None:
        super().__init__(message, hint)
        self.finding = Finding("remote_rewritten", "refuse", "\n".join(account))


def last_seen(project: Project) -> RemoteTrunk:
    ref = project.remote_trunk_ref
    seen = project.journal.observed(REMOTE_TRUNK, RemoteTrunk) or RemoteTrunk(ref)
    # What was purged stays purged under another name.
    return seen if seen.ref == ref else RemoteTrunk(ref, withdrawn=seen.withdrawn, own=seen.own, wanted=seen.wanted)


def look_at_remote(project: Project, held: str | None, *, is_fresh: bool = False) -> RemoteTrunk:
    """Journal what the remote's trunk, which is now at `held` or absent, has given up since the last look.

    `is_fresh` means that the remote has just said so. The tracking ref may be from before a change of address.
    """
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
    address = _address(project) if (held and is_fresh) or not seen.address else seen.address
    # The reflog's message for the move that each tip gave way to.
    ended_by = dict(zip(former[-len(entries) - 1 : -1][::-1], (entry.message for entry in entries[::-1]), strict=False))
    own = [each for each in newest if ended_by.get(each) == _PUSHED]
    if newest or (tip, log, address) != (seen.tip, seen.log, seen.address):
        with project.journal.transaction():
            seen = last_seen(project)
            withdrawn = tuple(dict.fromkeys([*seen.withdrawn, *newest]))
            seen = replace(seen, tip=tip, log=log, withdrawn=withdrawn, own=(*seen.own, *own), address=address)
            project.journal.observe(REMOTE_TRUNK, seen)
    return seen


def _address(project: Project) -> str:
    return without_login(push_url(project.main_tree, project.remote or ""))


def _is_new(project: Project, seen: RemoteTrunk) -> bool:
    """Whether the remote's name now stands for an empty repository, which never had the trunk."""
    from agentdesk.git.remote import NeedsTerminal, branches_on  # Slow to import, and every command starts here.

    try:
        return seen.address != _address(project) and not branches_on(project.main_tree, project.remote or "")[0]
    except NeedsTerminal:
        return False  # A hook cannot ask, and the refusal says how to go on.


def withdrawn_in(project: Project, commit: str, *held: str, but_own: bool = False) -> list[str]:
    """The withdrawn commits that `commit` has and none of `held` has, newest first."""
    seen = last_seen(project)
    if commit in held or not (withdrawn := _by_others(seen) if but_own else seen.withdrawn):
        return []
    own = set(commits_between(project, [commit], [*held, *withdrawn]))
    return [each for each in commits_between(project, [commit], held) if each not in own]


def _by_others(seen: RemoteTrunk) -> list[str]:
    return [tip for tip in seen.withdrawn if tip not in seen.own]


def purged_in(project: Project, commit: str, held: str, *known: str) -> dict[str, str]:
    """The files that somebody purged from the trunk at `held`, each with the commit of `commit` that adds it again.

    That is a withdrawn commit, or a copy of one, as `git rebase` and `git cherry-pick` make.
    """
    seen = last_seen(project)
    if not (withdrawn := _by_others(seen)) or not (outgoing := _additions(project, [commit], [held, *known])):
        return {}
    dropped = _additions(project, withdrawn, [held])
    kept = {*seen.wanted, *(path for _, path in _additions(project, [held], withdrawn))}
    return {path: by for (said, path), by in outgoing.items() if (said, path) in dropped and path not in kept}


def allow_copies(project: Project, commit: str, *known: str) -> None:
    """Take the person's word that the purged files which `commit` adds again belong on the remote."""
    if (held := last_seen(project).tip) and (files := purged_in(project, commit, held, *known)):
        with project.journal.transaction():
            seen = last_seen(project)
            project.journal.observe(REMOTE_TRUNK, replace(seen, wanted=(*seen.wanted, *files)))


def _additions(project: Project, tips: Sequence[str], without: Sequence[str]) -> dict[tuple[str, str], str]:
    """The commits that add files, by what a copy keeps of them (author, date and subject) and the file's path."""
    flags = (
        "-z",
        "--root",
        "--name-only",
        "--diff-filter=A",
        "--no-renames",
        "--no-show-signature",
        "--ignore-missing",
    )
    log = git(project.main_tree, "log", *flags, "--format=/%H %ae %at %s", *tips, "--not", *without, "--")
    found, commit, said = {}, "", ""
    for field in fields(log):
        if field.startswith("/"):  # as no path does
            commit, _, said = field[1:].partition(" ")
        else:
            found[said, field.removeprefix("\n")] = commit
    return found


def commits_between(project: Project, tips: Sequence[str], without: Sequence[str]) -> list[str]:
    """The commits of `tips` that are in none of `without`, children first. Any that gc has pruned is passed over."""
    return git(
        project.main_tree, "rev-list", "--topo-order", "--ignore-missing", *tips, "--not", *without, "--"
    ).split()


def must_not_put_back(project: Project, commit: str, held: str | None, *, but_own: bool = False) -> None:
    """Raise `Rewritten` if a trunk at `commit` would undo a change to the remote's, which is at `held` or absent.

    With `but_own`, what a push from this clone took away may go back.
    """
    seen, theirs = look_at_remote(project, held, is_fresh=True), f"{project.remote}/{project.trunk}"
    if not held and seen.tip and not _is_new(project, seen):
        raise Rewritten(
            f"{theirs} was renamed or deleted, and a push would make it again",
            "Follow a renaming with `agentdesk follow`, or make it again with `agentdesk push --put-back`.",
            [f"{project.remote} has no {project.trunk} any more. It was last at {seen.tip[:8]}"],
        )
    if held and (commits := withdrawn_in(project, commit, held, but_own=but_own)):
        raise Rewritten(
            f"{theirs} was rewritten, and {project.trunk} would put back what was taken away",
            "Run `agentdesk follow`, which keeps your own work. If it was a mistake, run `agentdesk push --put-back`.",
            _account(project, commits, held),
        )
    if held and (files := purged_in(project, commit, held)):
        raise Rewritten(
            f"{theirs} was rewritten, and {project.trunk} has a copy of what was taken away",
            f"Take it out with `{_way_to_drop(files)}`. If it belongs there, run `agentdesk push --put-back`.",
            _account_of_files(project, files),
        )


def must_not_spread(project: Project, update: Update, known: Sequence[str]) -> None:
    """Raise `Rewritten` if a branch or a tag would give the remote a file that was purged from its trunk."""
    if update.new and (held := last_seen(project).tip) and (files := purged_in(project, update.new, held, *known)):
        raise Rewritten(
            f"{project.remote}/{project.trunk} was rewritten, and {update.name} would put back what was taken away",
            f"`agentdesk follow` moves the cards over. Elsewhere, take it out with `{_way_to_drop(files)}`.",
            _account_of_files(project, files),
        )


def _way_to_drop(files: dict[str, str]) -> str:
    newest = next(iter(files.values()))[:12]
    return f"git rebase --onto {newest}~ {newest}"


def _account_of_files(project: Project, files: dict[str, str]) -> list[str]:
    commits = listed([commit[:8] for commit in dict.fromkeys(files.values())])
    return [f"{project.remote}/{project.trunk} has dropped {listed(list(files), 10)}, added here by {commits}"]


def brought_back(project: Project, card: str, base: str, tip: str) -> list[Finding]:
    """Refuse a card that began on withdrawn commits. Even squashed, it would bring their files back."""
    held = last_seen(project).tip or base
    if not (commits := withdrawn_in(project, tip, base, held)):
        if not (files := purged_in(project, tip, held, base)):
            return []
        step = f"Take that out with `{_way_to_drop(files)}`. If it belongs there, add it in a new commit."
        return [Finding("remote_rewritten", "refuse", "\n".join([*_account_of_files(project, files), step]))]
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
    allow_copies(project, commit)


def never_arrived(project: Project, commit: str, before: str | None, held: str | None) -> None:
    """Forget a push that git logged and the remote does not hold. What the remote held `before` it still counts."""
    withdrawn = [tip for tip in look_at_remote(project, held).withdrawn if tip != commit]
    _believe(project, held, [*withdrawn, before] if before and before != held else withdrawn)


def _believe(project: Project, held: str | None, withdrawn: Sequence[str]) -> None:
    seen = replace(last_seen(project), tip=held, withdrawn=tuple(withdrawn))
    if not held:
        git(project.main_tree, *NO_HOOKS, "update-ref", "-d", seen.ref)
    project.journal.observe(REMOTE_TRUNK, seen)
