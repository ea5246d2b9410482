"""What a bench holds beyond its commit's plain files, whether or not git lists it."""

import contextlib
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct

from agentdesk.git.checkout.lfs import uses_lfs
from agentdesk.git.checkout.submodules import GITLINK
from agentdesk.git.run import NO_HOOKS, fields, git

# The person's own settings would make a bench sparse, or let git overlook what a gate has edited.
_SETTINGS = (
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.fsmonitor=",
    "submodule.recurse=false",
)
WHOLE_TREE = (*NO_HOOKS, *(word for setting in _SETTINGS for word in ("-c", setting)))


class Inventory(Struct, frozen=True):
    untracked: tuple[str, ...] = ()
    submodules: tuple[str, ...] = ()
    is_overlooking: bool = False
    """Git was told to pass over some tracked file."""
    uses_lfs: bool = False


def take_inventory(bench: Path) -> Inventory:
    """List what a bench holds beyond its commit. The queries each read every file's name, so they run side by side."""
    with ThreadPoolExecutor() as pool:
        others = pool.submit(git, bench, "ls-files", "-z", "--others", "--directory")
        tags = pool.submit(git, bench, *WHOLE_TREE, "ls-files", "-z", "-v")
        entries = [entry.split("\t", 1) for entry in fields(git(bench, "ls-tree", "-r", "-d", "-z", "HEAD"))]
        submodules = tuple(name for about, name in entries if about.startswith(GITLINK))
        # Git lists neither what is in a submodule, nor sockets, pipes and inner .git folders.
        unlisted = [name for name in submodules if any((bench / name).glob("*"))]
        for folder in ("", *(name for about, name in entries if not about.startswith(GITLINK))):
            unlisted += _special_files(bench, folder)
    untracked = dict.fromkeys((*(name.rstrip("/") for name in fields(others.result())), *unlisted))
    tracked = f"\0{tags.result()}"
    has_lfs = ".gitattributes\0" in tracked and uses_lfs(bench)
    return Inventory(tuple(untracked), submodules, bool(re.search("\0[^H]", tracked)), has_lfs)


def _special_files(bench: Path, folder: str) -> Iterator[str]:
    # A sparse checkout, which is found out otherwise, has no such folder.
    with contextlib.suppress(FileNotFoundError):
        for entry in os.scandir(f"{bench}/{folder}"):
            if not (entry.is_file() or entry.is_dir() or entry.is_symlink()) or (entry.name == ".git" and folder):
                yield os.path.join(folder, entry.name)
