"""Submodules: which a commit has, giving a checkout their content, and whether their commits exist elsewhere."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.errors import Blocked
from agentdesk.git.checkout.lfs import POINTERS_ONLY, fill_lfs, uses_lfs
from agentdesk.git.remote import Unreachable, clone_submodule
from agentdesk.git.repository import object_format, resolve
from agentdesk.git.run import NO_HOOKS, fields, git, try_git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.processes.locks import hold

GITLINK = "160000"


class Submodule(Struct, frozen=True):
    name: str
    path: str
    commit: str


def submodules_of(root: Path, commit: str) -> list[Submodule]:
    """List the submodules that a commit's `.gitmodules` declares. Git has no way to fill any other gitlink."""
    listing = try_git(root, "config", "-z", f"--blob={commit}:.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    settings = (entry.partition("\n") for entry in fields(listing or ""))
    names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in settings}
    entries = fields(git(root, "--literal-pathspecs", "ls-tree", "-z", commit, "--", *names)) if names else []
    rows = ((*about.split(), path) for about, _, path in (entry.partition("\t") for entry in entries))
    return [Submodule(names[path], path, id_) for mode, _, id_, path in rows if mode == GITLINK and path in names]


def fill_submodules(checkout: Path, siblings: Sequence[Path], config_lock: Path, was: str | None = None) -> None:
    """Give a checkout its submodules' content.

    `siblings` are other checkouts. Their copies serve before the network, and may hold unpublished commits.

    One that is already filled is moved only if it still stands where the commit `was` had it.
    """
    if not (checkout / ".gitmodules").exists():
        return
    before = {submodule.path: submodule.commit for submodule in submodules_of(checkout, was)} if was else {}
    for submodule in submodules_of(checkout, "HEAD"):
        folder, copies = checkout / submodule.path, [sibling / submodule.path for sibling in siblings]
        old, is_empty = before.get(submodule.path), all(entry.name == ".git" for entry in folder.glob("*"))
        if not is_empty and (old in (None, submodule.commit) or resolve(folder, "HEAD") != old):
            continue
        with hold(config_lock):
            git(checkout, "--literal-pathspecs", "submodule", "init", "--", submodule.path)
        if try_git(checkout, "config", f"submodule.{submodule.name}.update") == "none":
            continue
        if donor := next((copy for copy in copies if holds(copy, submodule.commit)), None):
            _fetch_from(donor, checkout, submodule)
            flags = ("--quiet", *["--force"] * is_empty, "--detach")
            git(folder, *NO_HOOKS, "checkout", *flags, submodule.commit, env=POINTERS_ONLY)
        else:
            _clone(checkout, submodule, force=is_empty)
        if uses_lfs(folder):
            _fill_lfs(folder, submodule, copies)
        fill_submodules(folder, copies, config_lock, None if is_empty else old)


def holds(copy: Path, commit: str) -> bool:
    return git_dir_of(copy) is not None and resolve(copy, f"{commit}^{{commit}}") is not None


def checked_out_submodules(checkout: Path) -> Iterator[Path]:
    """Yield the submodules that are checked out, at any depth, and whether or not they are committed yet."""
    for entry in fields(git(checkout, "ls-files", "-z", "--stage")):
        if entry.startswith(GITLINK) and git_dir_of(folder := checkout / entry.partition("\t")[2]):
            yield folder
            yield from checked_out_submodules(folder)


def edited_submodule(checkout: Path) -> Path | None:
    """Find a submodule whose tracked files differ from its HEAD.

    No commit of the checkout itself can hold those edits.
    """
    folders = checked_out_submodules(checkout) if (checkout / ".gitmodules").exists() else ()
    flags = ("--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
    return next((folder for folder in folders if git(folder, "status", *flags)), None)


def has_own_commits(modules: Path) -> bool:
    """Whether a repository under this `modules` folder holds a commit that its remote is not known to have."""
    for folder, folders, files in os.walk(modules):
        if "HEAD" in files and "objects" in folders:
            folders[:] = [name for name in folders if name == "modules"]
            # The work tree that its config names may be gone.
            place = (f"--git-dir={folder}", f"--work-tree={folder}")
            if try_git(modules, *place, "rev-list", "-1", "--all", "--reflog", "--not", "--remotes") != "":
                return True
    return False


def reconnect(folder: Path, git_dir: Path) -> None:
    """Link a submodule's folder and its git folder again, after either has been moved."""
    (folder / ".git").write_bytes(b"gitdir: " + os.fsencode(git_dir) + b"\n")
    git(folder.parent, "config", f"--file={git_dir / 'config'}", "core.worktree", folder, env={"GIT_DIR": os.devnull})


def _fetch_from(donor: Path, checkout: Path, submodule: Submodule) -> None:
    folder = checkout / submodule.path
    git_dir = Path(git(checkout, "rev-parse", "--absolute-git-dir"), "modules", submodule.name)
    git_dir.parent.mkdir(parents=True, exist_ok=True)
    flags = (f"--separate-git-dir={git_dir}", f"--object-format={object_format(submodule.commit)}")
    if not git_dir_of(folder):
        # Its config names the folder where it last stood, and the submodule may have been moved since.
        if (git_dir / "config").exists():
            reconnect(folder, git_dir)
        git(checkout, "init", "--quiet", *flags, folder)
    git(folder, "config", "remote.origin.url", git(checkout, "config", f"submodule.{submodule.name}.url"))
    git(folder, "config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    # What the donor knows of the remote, rather than its own branches, so that nothing passes for published.
    wanted = (submodule.commit, "+refs/remotes/origin/*:refs/remotes/origin/*")
    git(folder, *NO_HOOKS, "fetch", "--quiet", "--update-shallow", "--no-recurse-submodules", donor, *wanted)


def _fill_lfs(folder: Path, submodule: Submodule, copies: Sequence[Path]) -> None:
    """Give a submodule its LFS files, from its other copies first.

    Unlike the worktrees themselves, those share no LFS store.
    """
    try:
        fill_lfs(folder, [git_dir / "lfs" for copy in copies if (git_dir := git_dir_of(copy))])
    except Blocked as error:
        raise Blocked(f"in the submodule {submodule.path}, {error.message}", error.hint) from None


def _clone(checkout: Path, submodule: Submodule, *, force: bool) -> None:
    try:
        clone_submodule(checkout, submodule.path, force=force)
    except Unreachable as error:
        raise Blocked(
            f"the submodule {submodule.path} could not be fetched at {submodule.commit[:8]}: {error.cause}",
            "Push that commit, or fetch it in the main tree with: git submodule update --init --recursive",
        ) from None
