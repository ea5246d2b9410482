"""Outgoing commits that name a submodule commit which nobody else could fetch."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from agentdesk.errors import Blocked
from agentdesk.git.checkout.submodules import GITLINK, Submodule, holds, submodules_of
from agentdesk.git.remote import Unreachable, offers
from agentdesk.git.run import fields, git, try_git
from agentdesk.git.worktrees import git_dir_of, list_worktrees
from agentdesk.verdict import Finding


def unpublished_submodules(root: Path, tips: list[str], known: list[str]) -> list[Finding]:
    """Find outgoing commits that name an unpublished submodule commit, at most one for each submodule.

    `known` names what the remote is known to have.
    """
    findings = []
    for tip in tips:
        for submodule in submodules_of(root, tip):
            named = _commits_named(root, submodule, tip, known)
            checkouts = [root, *(worktree.path for worktree in list_worktrees(root))] if named else []
            missing = (found for id_ in named for found in _unpublished(checkouts, replace(submodule, commit=id_)))
            if found := next(missing, None):
                path, commit = found
                message = (
                    f"the submodule {path} is at {commit[:8]}, which its remote does not have. "
                    f"Push that first, from {path}"
                )
                findings.append(Finding("submodule_unpublished", "refuse", message))
    return list(dict.fromkeys(findings))


def _commits_named(root: Path, submodule: Submodule, tip: str, known: list[str]) -> list[str]:
    commits = git(root, "rev-list", tip, "--ignore-missing", "--not", *known, "--")
    flags = ("--stdin", "--root", "-r", "-c", "-z", "--raw", "--no-commit-id", "--ignore-submodules=none")
    changes = git(root, "diff-tree", *flags, "--", f":(literal){submodule.path}", stdin=f"{commits}\n" * bool(commits))
    named = []
    for about, path in zip(fields(changes)[::2], fields(changes)[1::2], strict=True):
        # The modes and then the ids, each for every parent and last for the commit itself.
        words = about.split()
        if path == submodule.path and words[about.count(":")] == GITLINK:
            named.append(words[-2])
    return list(dict.fromkeys(named))


def _unpublished(checkouts: list[Path], submodule: Submodule, above: str = "") -> Iterator[tuple[str, str]]:
    """The path and commit of this submodule, or of any within it, that its remote lacks. Innermost first."""
    path, commit = f"{above}{submodule.path}", submodule.commit
    copies = [checkout / submodule.path for checkout in checkouts if git_dir_of(checkout / submodule.path)]
    holders = [copy for copy in copies if holds(copy, commit)]
    for inner in submodules_of(holders[0], commit) if holders else ():
        yield from _unpublished(copies, inner, f"{path}/")
    if any(git(copy, "for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes") for copy in holders):
        return
    urls = (try_git(checkout, "config", f"submodule.{submodule.name}.url") for checkout in checkouts)
    url = next(filter(None, urls), None)
    # An inner submodule that was never checked out here has no commit of ours.
    if (url or holders or not above) and not _is_offered(url, path, commit):
        yield path, commit


def _is_offered(url: str | None, path: str, commit: str) -> bool:
    unknown = f"could not tell whether the submodule {path} has published {commit[:8]}"
    hint = "Fetch it in the main tree with `git submodule update --init --recursive`, then try again."
    if not url:
        raise Blocked(unknown, hint)
    try:
        return offers(url, commit)
    except Unreachable as error:
        raise Blocked(f"{unknown}: {error.cause}", hint) from None
