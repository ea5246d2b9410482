"""Keeping all the work that a worktree holds, and then removing it."""

import filecmp
import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.cards.provision import CACHE_FOLDERS, is_dependency_folder
from agentdesk.git.checkout.submodules import checked_out_submodules, has_own_commits, reconnect
from agentdesk.git.objects import ids_of
from agentdesk.git.repository import commit_of, resolve, tree_of
from agentdesk.git.run import NO_HOOKS, STALE_LOCK, GitFailed, fields, git, try_git
from agentdesk.git.snapshot import commit_tree, nested_repositories, snapshot_tree, staged_tree
from agentdesk.git.worktrees import git_dir_of, list_worktrees, recorded_git_dir
from agentdesk.project import Project

BUILD_OUTPUT = ".build-output"
"""The one part of a kept folder that is pruned in time."""
_BUILD_FOLDERS = {"build", "dist", "target", "coverage", "htmlcov", ".next", ".nuxt", ".svelte-kit", ".turbo"}
_DELETE_SECONDS = 2


def keep_work(project: Project, card: Card, ref: str, then: Callable[[], object]) -> Path | None:
    """Put commits and uncommitted changes under `ref`. What a commit cannot hold goes to the folder that is returned.

    `then` runs in between, while the worktree is still whole.
    """
    root, path = project.main_tree, Path(card.path)
    listed = [tree.head for tree in list_worktrees(root) if tree.path == path]
    on_branch, kept = ids_of(root, f"refs/heads/{card.branch}", ref)
    tips = [tip for tip in dict.fromkeys((on_branch, *listed, *_autostashes(path), kept)) if tip]
    # Even with its branch deleted and its worktree forgotten, a card's folder may hold work.
    tips = tips or [commit_of(root, project.trunk_ref)]
    if len(tips) > 1:
        tips = git(root, "merge-base", "--independent", *tips).split()
    tree = tree_of(root, tips[0])
    is_worktree = git_dir_of(path) is not None
    nested = nested_repositories(path) if is_worktree else frozenset()
    if is_worktree:
        staged, files = staged_tree(path) or tree, snapshot_tree(path, without=nested)
        if staged not in (tree, files):
            tips = [commit_tree(root, staged, tips, f"Staged changes of {card.id}")]
        tree = files
    unchanged = len(tips) == 1 and tree == tree_of(root, tips[0])
    tip = tips[0] if unchanged else commit_tree(root, tree, tips, f"Uncommitted changes of {card.id}")
    _clear_lock(project, ref)
    git(root, *NO_HOOKS, "update-ref", "--create-reflog", ref, tip)
    then()
    # Only now is the worktree taken apart, so that a snapshot of it whole is kept whatever happens.
    folder = kept_folder(project, card)
    if is_worktree:
        keep_loose_files(project, card, nested)
    else:
        if (git_dir := recorded_git_dir(project.folder.parent, path)) and has_own_commits(git_dir / "modules"):
            move_aside(git_dir / "modules", folder / ".git-modules")
        if path.is_dir():
            move_aside(path, folder / "worktree")
    return folder if folder.exists() else None


def kept_folder(project: Project, card: Card) -> Path:
    return project.worktrees_dir / "kept" / card.id


def loose_files(project: Project, worktree: Path) -> list[str]:
    """List the ignored files, and those whose edits git was told to overlook.

    What a tool or the main tree can give again is left out.
    """
    ignored = fields(git(worktree, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    tracked = [entry.split("\t", 1) for entry in fields(git(worktree, "ls-files", "-z", "--stage", "-v"))]
    overlooked = [name for about, name in tracked if about[0] in "hSs"]
    holding_files = map(Path, {os.path.dirname(name) for _, name in tracked} | {""})
    sources = {folder for inner in holding_files for folder in (inner, *inner.parents)}

    def is_spare(name: str) -> bool:
        file, original = worktree / name, project.main_tree / name
        # Of a folder that ignores itself, as a venv does, git lists what is inside.
        within = [file, *(worktree / folder for folder in Path(name).parents if folder not in sources)]
        if any(path.name in CACHE_FOLDERS or is_dependency_folder(path) for path in within):
            return True
        return file.is_file() and original.is_file() and filecmp.cmp(file, original, shallow=False)

    names = [name for name in (*ignored, *overlooked) if os.path.lexists(worktree / name)]
    # A folder with nothing but ignored files is listed along with them, and each of those is judged by itself.
    parents = {f"{folder}/" for name in names for folder in Path(name).parents}
    return [name for name in names if name not in parents and not is_spare(name)]


def keep_loose_files(project: Project, card: Card, nested: frozenset[str]) -> None:
    """Move the loose files, and the repositories inside the worktree, to the card's kept folder."""
    path, folder = Path(card.path), kept_folder(project, card)
    for name in (*loose_files(project, path), *nested):
        if os.path.lexists(file := path / name):
            is_output = file.name in _BUILD_FOLDERS and file.is_dir() and not any(file.rglob(".git"))
            move_aside(file, folder / BUILD_OUTPUT / name if is_output else folder / name)
    _keep_submodules(path, folder)


def _keep_submodules(worktree: Path, folder: Path) -> None:
    """Move the submodules to `folder`, still usable, if they hold work of their own.

    Their commits lie in the worktree's git folder, and may exist nowhere else.
    """
    modules = (git_dir_of(worktree) or worktree / ".git") / "modules"
    git_dirs = {inner: git_dir_of(inner) or inner for inner in checked_out_submodules(worktree)}
    is_plain = all(git_dir.is_relative_to(modules) and not _has_own_files(at) for at, git_dir in git_dirs.items())
    if is_plain and not has_own_commits(modules):
        return
    moved: dict[Path, Path] = {}
    for inner in git_dirs:
        outer = next((parent for parent in inner.parents if parent in moved), None)
        target = moved[outer] / inner.relative_to(outer) if outer else folder / inner.relative_to(worktree)
        moved[inner] = target if outer else move_aside(inner, target)
    if modules.exists():
        kept = move_aside(modules, folder / ".git-modules")
        for inner, git_dir in git_dirs.items():
            if git_dir.is_relative_to(modules):
                reconnect(moved[inner], kept / git_dir.relative_to(modules))


def _has_own_files(submodule: Path) -> bool:
    listing = git(submodule, "status", "--porcelain", "-z", "--no-renames", "--ignored", "--untracked-files=normal")
    paths = (submodule / entry[3:] for entry in fields(listing))
    is_overlooking = any(entry[0] != "H" for entry in fields(git(submodule, "ls-files", "-z", "-v")))
    return is_overlooking or any(path.name not in CACHE_FOLDERS and not is_dependency_folder(path) for path in paths)


def remove_worktree(project: Project, card: Card) -> None:
    # One rename ends the worktree, so that a kill cannot leave half of it looking like deleted files.
    doomed = Path(card.path).with_name(f".{card.id}.removed")
    shutil.rmtree(doomed, ignore_errors=True)
    if os.path.exists(card.path):
        os.rename(card.path, doomed)
    with _deleting(doomed):
        try_git(project.main_tree, "worktree", "remove", "--force", card.path)
        _clear_lock(project, f"refs/heads/{card.branch}")
        try:
            git(project.main_tree, "branch", "-D", "--", card.branch)
        except GitFailed as error:
            # Git also declines where the branch is checked out somewhere else, and rightly.
            if error.hint == STALE_LOCK:
                raise


@contextmanager
def _deleting(folder: Path) -> Iterator[None]:
    """Delete a folder meanwhile. A large one, such as `node_modules` makes, goes on being deleted afterwards."""
    quiet = subprocess.DEVNULL
    remove = partial(
        subprocess.call, ["rm", "-rf", "--", folder], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    waiting = threading.Thread(target=remove, daemon=True)
    waiting.start()
    yield
    waiting.join(_DELETE_SECONDS)


def _clear_lock(project: Project, ref: str) -> None:
    """Remove a stale lock on `ref`. Nobody else writes it while we hold the worktrees lock, so a killed git left it."""
    (project.repository.common_dir / f"{ref}.lock").unlink(missing_ok=True)


def _autostashes(worktree: Path) -> list[str | None]:
    """List the uncommitted work that an unfinished rebase or merge has put aside.

    No ref outside the worktree names it.
    """
    if not (git_dir := git_dir_of(worktree)):
        return []
    return [
        *(file.read_text().strip() for file in git_dir.glob("rebase-*/autostash")),
        resolve(worktree, "MERGE_AUTOSTASH"),
    ]


def free_path(wanted: Path) -> Path:
    names = (wanted.with_name(f"{wanted.name}.{n}") if n > 1 else wanted for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def move_aside(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(source, free_path(target)))
