"""What a push would send, as git's plumbing tells it."""

import re
import tempfile
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from agentdesk.git.changes import parse_raw
from agentdesk.git.objects import list_tree, streaming
from agentdesk.git.run import git
from agentdesk.scan import prefilter, triggers
from agentdesk.scan.windows import CHUNK, windows

_DIFF_TREE = ("diff-tree", "--stdin", "-r", "--root", "-M", "--no-abbrev")
_SUBMODULE = "160000"
_PATCH_INDEX = re.compile(rb"\nindex [\da-f]+\.\.([\da-f]+)\s")
_PATHS_PER_CALL = 200
_PATCHES_PER_CALL = 125
_GITS_AT_ONCE = 4


class CommittedFile(Struct, frozen=True):
    """A file that a commit adds or alters. In a merge, one that differs from every parent's."""

    commit: str
    path: str
    blob: str
    before: tuple[str, ...] = ()  # What the parents had there, or where it was moved from.
    merged: bool = False
    is_link: bool = False


def commits(repo: Path, tips: Sequence[str], known: Sequence[str]) -> tuple[list[str], list[str]]:
    """The outgoing commits, oldest first, and the remote's commits that they are built on."""
    walk = ("--topo-order", "--reverse", "--boundary", *prefilter.revisions(list(tips), list(known)))
    listed = git(repo, "rev-list", *walk).split()
    return [id_ for id_ in listed if id_[0] != "-"], [id_[1:] for id_ in listed if id_[0] == "-"]


def changes(repo: Path, ids: Sequence[str]) -> Iterator[CommittedFile]:
    for raw in parse_raw(git(repo, *_DIFF_TREE, "-c", "--raw", "-z", stdin=_lines(ids))):
        (*old_modes, mode), (*old_blobs, blob) = raw.modes, raw.blobs
        if _is_blob(mode):
            before = tuple(old for was, old in zip(old_modes, old_blobs, strict=True) if _is_blob(was))
            yield CommittedFile(raw.commit, raw.path, blob, before, merged=len(old_modes) > 1, is_link=mode == "120000")


def files(repo: Path, tree: str) -> Iterator[CommittedFile]:
    """Every file of a tree that is pushed without a commit."""
    for entry in list_tree(repo, tree, "-r"):
        if _is_blob(entry.mode):
            yield CommittedFile(tree, entry.path, entry.id, is_link=entry.mode == "120000")


def present(repo: Path, commit: str, wanted: Sequence[str]) -> set[str]:
    """Those of the wanted files and folders that a commit has."""
    found: set[str] = set()
    for start in range(0, len(wanted), _PATHS_PER_CALL):
        found.update(
            entry.path for entry in list_tree(repo, commit, "-t", paths=wanted[start : start + _PATHS_PER_CALL])
        )
    return found.intersection(wanted)


def names(repo: Path, commit: str, folder: str) -> list[str]:
    return [entry.path for entry in list_tree(repo, f"{commit}:{folder}")]


def triggered_blobs(repo: Path, ids: Sequence[str]) -> set[str]:
    """The new blobs whose patches, in these commits, hold a trigger."""
    if len(ids) <= _PATCHES_PER_CALL:
        return _triggered_blobs(repo, ids) if ids else set()
    from concurrent.futures import ThreadPoolExecutor  # slower to import than a short scan is to run

    # Making patches is most of a long scan, so several gits share it.
    shares = [ids[start : start + _PATCHES_PER_CALL] for start in range(0, len(ids), _PATCHES_PER_CALL)]
    with ThreadPoolExecutor(_GITS_AT_ONCE) as pool:
        return {blob for blobs in pool.map(partial(_triggered_blobs, repo), shares) for blob in blobs}


def _triggered_blobs(repo: Path, ids: Sequence[str]) -> set[str]:
    found = set()
    blob = ""
    with tempfile.TemporaryFile() as stdin:
        stdin.write(_lines(ids).encode())
        stdin.seek(0)
        with streaming(repo, *_DIFF_TREE, *prefilter.PATCH, "--full-index", stdin=stdin) as (_, patch):
            for window in windows(iter(lambda: patch.read(CHUNK), b"")):
                heads = list(_PATCH_INDEX.finditer(window.text, window.own.start))
                starts = [head.start() for head in heads]
                blobs = [blob, *(head[1].decode() for head in heads)]
                found |= {blobs[bisect(starts, at)] for at in triggers.find(window.text) if at in window.own}
                blob = blobs[bisect(starts, window.own.stop - 1)]
    return found


def _is_blob(mode: str) -> bool:
    return mode not in ("000000", _SUBMODULE)


def _lines(ids: Collection[str]) -> str:
    return "".join(f"{id_}\n" for id_ in ids)
