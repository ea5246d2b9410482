"""Where a branch is pushed. That may be a fork, and not the remote that the trunk is fetched from."""

from pathlib import Path

from agentdesk.git.run import try_git


def push_remote(root: Path, branch: str, usual: str) -> str:
    """The remote that `git push` would send this branch to, or `usual` where git's config names none."""
    listing = try_git(root, "config", "--get-regexp", r"^(branch\..*\.pushremote|remote\.pushdefault)$") or ""
    settings = dict(line.partition(" ")[::2] for line in listing.split("\n"))
    return settings.get(f"branch.{branch}.pushremote") or settings.get("remote.pushdefault") or usual


def push_url(root: Path, remote: str) -> str:
    """The address that a push to `remote` goes to. It may hold a password, so it is never shown."""
    return try_git(root, "remote", "get-url", "--push", "--", remote) or remote


def pushed_to(root: Path, remote: str) -> str:
    """What to ask about a push to `remote`: its name, unless it is fetched from one address and pushed to another."""
    url = push_url(root, remote)
    return remote if url == try_git(root, "remote", "get-url", "--", remote) else url
