"""Git's content filters, such as git-crypt's, in a linked worktree."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.git.run import GitFailed, fields, git, try_git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.text import listed, one_line

# Git-crypt looks for its keys in each worktree's own git folder, and only the main tree's has them.
_KEYS = "git-crypt"
_CIPHERTEXT = b"\0GITCRYPT\0"


def add_with_keys(
    main_tree: Path,
    path: Path,
    revision: str,
    flags: Sequence[str],
    *,
    options: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
) -> None:
    """Run `git worktree add`, and give the worktree the main tree's keys.

    They are linked, so that locking leaves no copy behind.
    """
    keys = _keys(main_tree)
    if keys:
        # Files are checked out before the new worktree can be given its link.
        settings = try_git(main_tree, "config", "-z", "--get-regexp", r"^filter\.git-crypt.*\.(smudge|clean)$")
        in_main = f"GIT_DIR={shlex.quote(str(keys.parent))}".replace("%", "%%")
        for setting in fields(settings or ""):
            options = (*options, "-c", setting.replace("\n", f"={in_main} ", 1))
    try:
        git(main_tree, *options, "worktree", "add", *flags, path, revision, env=env)
    finally:
        # Git also exits with an error when all went well but somebody's post-checkout hook.
        if keys and (git_dir := git_dir_of(path)) and not os.path.lexists(git_dir / _KEYS):
            (git_dir / _KEYS).symlink_to(os.path.relpath(keys, git_dir))


def has_current_keys(main_tree: Path, git_dir: Path) -> bool:
    """Whether the worktree's keys are the main tree's.

    They are not if the repository was locked or unlocked since it was checked out.
    """
    return os.path.lexists(git_dir / _KEYS) == bool(_keys(main_tree))


def filtered_files(checkout: Path) -> dict[str, list[str]]:
    """List a checkout's filtered files, by the name of their filter. LFS is left to `lfs.py`."""
    names = git(checkout, "ls-files", "-z", "--", ":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)")
    answers = fields(git(checkout, "check-attr", "-z", "--stdin", "filter", stdin=names)) if names else []
    found: dict[str, list[str]] = {}
    for name, filter_ in zip(answers[::3], answers[2::3], strict=True):
        found.setdefault(filter_, []).append(name)
    return found


def must_have_working_filters(checkout: Path) -> None:
    """Refuse a checkout whose filters do not work.

    Unless a filter is `required`, git checks out what is stored when it is missing or fails.
    """
    for filter_, names in filtered_files(checkout).items():
        if locked := [name for name in names if filter_.startswith("git-crypt") and _is_encrypted(checkout / name)]:
            raise Blocked(f"git-crypt is locked, so {listed(locked, 3)} is encrypted", "Run: git-crypt unlock")
        if try_git(checkout, "config", "--get-regexp", rf"^filter\.{filter_}\.(smudge|process)$"):
            try:
                git(checkout, "-c", f"filter.{filter_}.required=true", "cat-file", "--filters", f":0:{names[0]}")
            except GitFailed as failure:
                cause = one_line(failure.message.partition(f"{checkout}: ")[2])
                raise Blocked(
                    f"git's filter {filter_} fails on {names[0]}: {cause}",
                    f"Mend it or give it its key; see: git config --get-regexp filter.{filter_}",
                ) from None


def _keys(main_tree: Path) -> Path | None:
    git_dir = git_dir_of(main_tree)
    return git_dir / _KEYS if git_dir and any((git_dir / _KEYS).glob("keys/*")) else None


def _is_encrypted(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_CIPHERTEXT)) == _CIPHERTEXT
