"""An unfinished merge, rebase, cherry-pick, revert, am or bisect, as files and refs."""

import shutil
from pathlib import Path

from agentdesk.git.repository import ref_tips, resolve
from agentdesk.git.run import NO_HOOKS, git
from agentdesk.git.worktrees import rebase_folder, unfinished_operation

_PATHS = ("MERGE_*", "SQUASH_MSG", "BISECT_*", "rebase-merge", "rebase-apply", "sequencer")
# With reftable these are no files.
_PICKS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
_REFS = (*_PICKS, "REBASE_HEAD", "MERGE_AUTOSTASH", "AUTO_MERGE", "BISECT_EXPECTED_REV", "BISECT_HEAD")


def is_unfinished(worktree: Path) -> bool:
    return bool(unfinished_operation(_git_dir(worktree))) or any(resolve(worktree, ref) for ref in _PICKS)


def copy(source: Path, target: Path, branch: str) -> None:
    """Let the worktree `target` go on with what `source` began, on its own `branch`."""
    target_dir = _git_dir(target)
    for path in _paths(source):
        if path.is_dir():
            shutil.copytree(path, target_dir / path.name, dirs_exist_ok=True)
        else:
            shutil.copy2(path, target_dir)
    # `git am --abort` goes back to ORIG_HEAD.
    for ref, tip in _refs(source, "ORIG_HEAD").items():
        git(target, *NO_HOOKS, "update-ref", ref, tip)
    # A rebase or a bisect runs detached, and at its end returns to the branch named here. That must not be the trunk.
    if (target_dir / "BISECT_START").exists():
        (target_dir / "BISECT_START").write_text(f"{branch}\n")
    if rebase := rebase_folder(target_dir):
        git(target, *NO_HOOKS, "update-ref", "--no-deref", "HEAD", git(source, "rev-parse", "HEAD"))
        git(target, *NO_HOOKS, "update-ref", f"refs/heads/{branch}", (rebase / "orig-head").read_text().strip())
        (rebase / "head-name").write_text(f"refs/heads/{branch}\n")


def forget(worktree: Path) -> None:
    for ref in _refs(worktree):
        git(worktree, *NO_HOOKS, "update-ref", "-d", ref)
    for path in _paths(worktree):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _paths(worktree: Path) -> list[Path]:
    git_dir = _git_dir(worktree)
    return [path for pattern in _PATHS for path in git_dir.glob(pattern)]


def _refs(worktree: Path, *more: str) -> dict[str, str]:
    single = {ref: tip for ref in (*_REFS, *more) if (tip := resolve(worktree, ref))}
    return single | ref_tips(worktree, "refs/rewritten", "refs/bisect")


def _git_dir(worktree: Path) -> Path:
    return Path(git(worktree, "rev-parse", "--absolute-git-dir"))
