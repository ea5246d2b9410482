"""Where a repository is on its forge, as a remote's address tells it."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from agentdesk.git.run import try_git

_SCP_LIKE = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)(.+)")


class Address(Struct, frozen=True):
    server: str | None
    """Its web address, with no password. None for a remote that is a folder."""
    owner: str
    name: str

    @property
    def repository(self) -> str:
        return f"{self.owner}/{self.name}"


def parse_address(url: str) -> Address | None:
    if scp := _SCP_LIKE.fullmatch(url):
        url = f"ssh://{scp[1]}/{scp[2]}"
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    folders = [part for part in parts.path.rstrip("/").removesuffix(".git").split("/") if part]
    if len(folders) < 2:
        return None
    *above, owner, name = folders
    if parts.scheme in ("http", "https"):
        server = "/".join([f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", *above])
    else:
        host = "github.com" if parts.hostname == "ssh.github.com" else parts.hostname
        server = f"https://{host}" if host else ""
    return Address(server or None, unquote(owner), unquote(name))


def address_of(root: Path, remote: str, *, to_push: bool = False) -> Address | None:
    """`insteadOf` may turn a short name into an address, or an address into a mirror's folder. Both are tried."""
    rewritten = try_git(root, "remote", "get-url", *["--push"] * to_push, "--", remote)
    written = (to_push and try_git(root, "config", f"remote.{remote}.pushurl")) or try_git(
        root, "config", f"remote.{remote}.url"
    )
    found = [address for url in (rewritten, written or remote) if url and (address := parse_address(url))]
    return min(found, key=lambda address: address.server is None, default=None)
