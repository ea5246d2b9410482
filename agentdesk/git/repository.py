"""Finding a repository, and asking it small questions."""

import functools
import hashlib
import os
import re
from pathlib import Path

from msgspec import Struct

from agentdesk.errors import Blocked, WrongUsage
from agentdesk.git.run import GitFailed, git, try_git
from agentdesk.git.worktrees import git_dir_of, list_worktrees, worktree_of

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Repository(Struct, frozen=True):
    common_dir: Path
    main_tree: Path
    here: Path
    """The top of the worktree that the caller is in."""

    @property
    def main_git_dir(self) -> Path:
        return git_dir_of(self.main_tree) or self.common_dir


def find_common_dir(cwd: Path) -> Path:
    try:
        return Path(git(cwd, "rev-parse", "--path-format=absolute", "--git-common-dir", env={"LC_ALL": "C"}))
    except GitFailed as error:
        if "not a git repository" not in error.message:
            raise
        raise Blocked(
            f"{cwd} is not in a git repository",
            "Go to your project's folder, or take the tour with: agentdesk demo",
        ) from None


def locate(cwd: Path) -> tuple[Path, str | None]:
    """Git's common folder, and the top of the worktree if `cwd` is in one that has a commit."""
    said = try_git(cwd, "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel", "HEAD", "--")
    match (said or "").split("\n"):
        case [common_dir, top, _, "--"]:
            return Path(common_dir), top
    return find_common_dir(cwd), None


def find_repository(cwd: Path, common_dir: Path, remembered: Path | None, born_top: str | None = None) -> Repository:
    """`born_top` is what `locate` found, and spares two gits."""
    top = born_top or try_git(cwd, "rev-parse", "--show-toplevel")
    known = [Path(top)] if top else []
    git_dir = git_dir_of(Path(top)) if top else None
    # A copied worktree still leads to the original's repository, and everything done from it would be done there.
    original = git_dir and worktree_of(git_dir)
    if original and top and git_dir_of(original) == git_dir and not original.samefile(top):
        raise Blocked(
            f"{top} is a copy of the worktree {original}, and still leads to its repository",
            "If you copied the repository too, run `agentdesk init` in the copy's main tree.",
        )
    # With --separate-git-dir git cannot name the main tree from outside it, so it is remembered.
    candidates = [*known, common_dir.parent, *([remembered] if remembered else [])]
    main_tree = next((path for path in candidates if git_dir_of(path) == common_dir), None)
    # The folder that holds a bare repository and its worktrees often has a .git too.
    if not main_tree or (main_tree not in known and git(common_dir, "rev-parse", "--is-bare-repository") == "true"):
        main_tree = _main_tree_of_bare(common_dir, remembered)
    # Not `rev-list --all`, which fails on the HEAD of a worktree that is still being added.
    if not (born_top or git(common_dir, "for-each-ref", "--count=1", "--format=%(refname)") or resolve(cwd, "HEAD")):
        raise Blocked("this repository has no commits yet", "Make a first commit, then try again.")
    return Repository(common_dir, main_tree, known[0] if known else main_tree)


def _main_tree_of_bare(common_dir: Path, remembered: Path | None) -> Path:
    # A copy of a bare repository also lists the original's.
    worktrees = [tree for tree in list_worktrees(common_dir) if common_dir in (git_dir_of(tree.path) or Path()).parents]
    if any(worktree.path == remembered for worktree in worktrees) and remembered:
        return remembered
    branch = current_branch(common_dir)
    # `git init --bare` may have left HEAD on a branch that never came to be.
    is_born = resolve(common_dir, "HEAD") is not None
    for name in [branch] if is_born else ["main", "master", "trunk"]:
        if found := next((worktree.path for worktree in worktrees if worktree.branch == name), None):
            return found
    raise Blocked(
        f"{common_dir} is a bare repository with no worktree on {branch}",
        f"Work in a clone, or add one with: git worktree add ../{branch} {branch}",
    )


def current_branch(worktree: Path) -> str | None:
    ref = try_git(worktree, "symbolic-ref", "-q", "HEAD")
    return ref.removeprefix("refs/heads/") if ref else None


def is_plainly_on(worktree: Path, branch: str) -> bool:
    """Whether the file HEAD names the branch. If not, ask git, since with reftable that file is a stub."""
    try:
        git_dir = git_dir_of(worktree)
        return git_dir is not None and (git_dir / "HEAD").read_bytes() == os.fsencode(f"ref: refs/heads/{branch}\n")
    except OSError:
        return False


def resolve(cwd: Path, revision: str) -> str | None:
    return try_git(cwd, "rev-parse", "--verify", "-q", "--end-of-options", revision)


def commit_of(cwd: Path, revision: str) -> str:
    """The commit that the user named."""
    # In two steps, since a suffix would become part of a search such as ":/fix".
    named = resolve(cwd, revision)
    if commit := named and resolve(cwd, f"{named}^{{commit}}"):
        return commit
    raise WrongUsage(f"'{revision}' is not a commit in this repository", "Name a branch, a tag or a commit.")


def tree_of(cwd: Path, commit: str) -> str:
    # A name can move, but an id's tree never changes.
    return _tree_of(cwd, commit) if _OBJECT_ID.fullmatch(commit) else _tree_of.__wrapped__(cwd, commit)


@functools.lru_cache(maxsize=256)
def _tree_of(cwd: Path, commit: str) -> str:
    return git(cwd, "rev-parse", f"{commit}^{{tree}}")


def object_format(object_id: str) -> str:
    return "sha1" if len(object_id) == 40 else "sha256"


def empty_tree(like: str) -> str:
    """The id of the tree with no files, in the repository that has the object `like`."""
    return hashlib.new(object_format(like), b"tree 0\0").hexdigest()


def is_ancestor(cwd: Path, older: str, newer: str) -> bool:
    return try_git(cwd, "merge-base", "--is-ancestor", older, newer) is not None


def ref_tips(cwd: Path, *patterns: str) -> dict[str, str]:
    """Full ref names and their object ids. Symbolic refs are left out."""
    listing = git(cwd, "for-each-ref", "--format=%(refname) %(objectname) %(symref)", *patterns)
    rows = (line.split(" ") for line in listing.split("\n") if line)
    return {name: tip for name, tip, target in rows if not target}


def git_version() -> tuple[int, int]:
    major, minor = git(Path("/"), "version").split()[2].split(".")[:2]
    return int(major), int(minor)
