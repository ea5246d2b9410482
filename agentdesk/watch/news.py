"""What a change to a file means for the desk. Pure rules over paths."""

import enum


class News(enum.Flag):
    NONE = 0
    # For the desk: the fields of `Changes`.
    WORKTREE = enum.auto()
    REFS = enum.auto()
    LISTING = enum.auto()
    JOURNAL = enum.auto()
    WITNESS = enum.auto()
    HOOKS = enum.auto()
    # For the watcher itself.
    FOLDERS = enum.auto()  # Other folders may need watching now.
    EXCLUDES = enum.auto()  # The ignore rules that all worktrees share have changed.
    TABLES = enum.auto()  # A reftable changed, and only git can say whether HEAD did.


RESHAPED = News.WORKTREE | News.FOLDERS

_STATE = frozenset(
    {
        *("HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START", "BISECT_LOG"),
        *("rebase-merge", "rebase-apply", "sequencer", "locked"),
    }
)


def in_git_dir(path: str) -> News:
    """Interpret a change at `path` in one worktree's git dir. For the main tree, that is the common dir."""
    match path.split("/"):
        case [""] | ["index" | "logs"]:
            return RESHAPED  # `git add --force` can make an ignored folder matter.
        case [name] if name in _STATE:
            return News.WORKTREE
        case ["logs", "HEAD"]:
            return News.WORKTREE | News.REFS
        case ["reftable", "tables.list"]:
            return News.TABLES | News.REFS
    return News.NONE


def in_common_dir(path: str, is_folder: bool) -> News:
    """Interpret a change at `path` in the git folder that all worktrees share."""
    if path.endswith(".lock") and not is_folder:
        return News.NONE
    folders = News.FOLDERS if is_folder else News.NONE
    match path.split("/"):
        case ["refs" | "logs", *_] | ["packed-refs" | "reftable"] | ["reftable", "tables.list"]:
            return News.REFS | folders
        case ["config"] | ["agentdesk", "hooks", *_]:
            return News.HOOKS | folders
        case ["hooks", *_]:
            return News.HOOKS | News.FOLDERS  # It may be a link to a folder.
        case ["worktrees"] | ["worktrees", _] | ["worktrees", _, "gitdir" | "commondir" | "locked"]:
            return News.LISTING | folders
        case ["info"] | ["info", "exclude"]:
            return News.EXCLUDES | folders
    return News.NONE
