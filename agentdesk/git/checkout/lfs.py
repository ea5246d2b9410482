"""Git LFS content. A checkout is made with pointers, since git would wait on the network for ever, and then filled."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.git.remote import Unreachable, pull_lfs
from agentdesk.git.run import NO_HOOKS, fields, git, try_git
from agentdesk.text import listed

POINTERS_ONLY = {"GIT_LFS_SKIP_SMUDGE": "1"}
_POINTER = b"version https://git-lfs.github.com/spec/"
_POINTER_BYTES = 1024


def uses_lfs(checkout: Path) -> bool:
    return try_git(checkout, "grep", "--cached", "--quiet", "filter=lfs", "--", "*.gitattributes") is not None


def fill_lfs(checkout: Path, stores: Iterable[Path] = ()) -> None:
    """Give a checkout its LFS files. `stores` are other clones' LFS folders, which serve before the network."""
    if not (left := _pointers(checkout, fields(git(checkout, "ls-files", "-z", ":(attr:filter=lfs)")))):
        return
    if not shutil.which("git-lfs") or not try_git(checkout, "config", "filter.lfs.clean"):
        raise Blocked(f"Git LFS is not set up, and holds {listed(left)}", "Install git-lfs, and run: git lfs install")
    for settings in ((), *(("-c", f"lfs.storage={store}") for store in stores if store.is_dir())):
        try_git(checkout, *NO_HOOKS, *settings, "lfs", "checkout")
        if not (left := _pointers(checkout, left)):
            return
    try:
        pull_lfs(checkout)
    except Unreachable as error:
        cause = error.cause
    else:
        # What the person's settings leave out is missing from their own checkout too.
        is_selective = try_git(checkout, "config", "--get-regexp", r"^lfs\.fetch(in|ex)clude$")
        if is_selective or not (left := _pointers(checkout, left)):
            return
        cause = "git lfs pull left them as pointers"
    raise Blocked(
        f"the LFS content of {listed(left)} could not be fetched: {cause}",
        "Fetch it in the main tree with: git lfs fetch --all",
    )


def _pointers(checkout: Path, names: list[str]) -> list[str]:
    def is_pointer(path: Path) -> bool:
        return os.path.isfile(path) and path.stat().st_size < _POINTER_BYTES and path.read_bytes().startswith(_POINTER)

    return [name for name in names if is_pointer(checkout / name)]
