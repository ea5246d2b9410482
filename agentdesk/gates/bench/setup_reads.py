"""Seeing which tracked files a setup reads, by their access times.

Nothing is traced or injected, so this holds for any program. Even a `relatime` mount notes the first read
of a file that was just written, and the bench writes every file anew before a setup.
"""

import filecmp
import glob
import json
import os
import posixpath
import stat
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from agentdesk.cards.provision import is_dependency_folder
from agentdesk.gates.run import Run

_FILE_NAME = "setup-paths.json"
_CLOCK_TICK_SECONDS = 0.02
_NAMED_IN_A_FOLDER = 3


class Reads(Struct, frozen=True):
    """What a setup looked at."""

    files: frozenset[str]
    folders: dict[str, bool]
    """Each folder of the tree, and whether the setup listed it or read from it."""
    globs: tuple[str, ...] = ()
    """The files, as `setup_paths`."""


class ReadWatch:
    """Sees which tracked files a setup reads.

    Make it just after the `files` were written, and ask it once the setup has ended.
    """

    def __init__(self, bench: Path, files: Collection[str]) -> None:
        self._bench = bench
        self._files = files
        self._folders = {folder for name in files for folder in folders_above(name)}
        self._can_see = _notes_reads(bench.with_name(f".{bench.name}.probe"))
        for folder in self._folders:
            os.utime(bench / folder, ns=(0, (bench / folder).stat().st_mtime_ns))

    def reads(self, list_products: Callable[[], Iterable[str]]) -> Reads | None:
        """Return what the setup read, or None where the file system keeps no access times.

        Nothing else may have looked at the bench yet.
        """
        if not self._can_see:
            return None
        statuses = ((folder, _status(self._bench / folder)) for folder in self._folders)
        listed = {folder for folder, status in statuses if not status or status.st_atime_ns}
        files, unread = set(), defaultdict(list)
        for name in self._files:
            status = _status(self._bench / name)
            # Making a hard link reads nothing, but counts as a change of status.
            if not status or max(status.st_atime_ns, status.st_ctime_ns) > status.st_mtime_ns:
                files.add(name)
            elif status.st_size and stat.S_ISREG(status.st_mode):
                unread[status.st_size].append(name)
        # Nor does a copy that APFS, Btrfs or XFS makes by cloning.
        for made in _files_in(self._bench / name for name in list_products()):
            twins = unread.get(made.stat().st_size, ())
            files.update(name for name in twins if filecmp.cmp(made, self._bench / name, shallow=False))
        used = listed | set(map(posixpath.dirname, files))
        folders = {folder: folder in used for folder in self._folders}
        return Reads(frozenset(files), folders, as_globs(files, self._files))


def folders_above(name: str) -> Iterator[str]:
    """The folders that hold a path, innermost first. The root is the empty string."""
    while name:
        yield (name := posixpath.dirname(name))


def as_globs(read: Collection[str], tracked: Collection[str]) -> tuple[str, ...]:
    """Write a short `setup_paths` that takes in the files that were read, and few others.

    A folder stands for its files only if most of them were read: a CMakeLists.txt in each must not bring in the source.
    """
    counts, totals = (Counter(it for name in names for it in folders_above(name)) for names in (read, tracked))
    whole = {it for it, count in counts.items() if it and _is_most(count, totals[it])}
    paths = {min(whole.intersection(folders_above(name)), key=len, default=name) for name in read}
    read_names, all_names = (Counter(map(posixpath.basename, names)) for names in (read, tracked))
    globs = set()
    for path in paths:
        name = posixpath.basename(path)
        if path not in whole and _is_most(read_names[name], all_names[name]):
            globs.add(f"**/{glob.escape(name)}")
        else:
            globs.add(glob.escape(f"./{path}" if path.startswith("!") else path))
    return tuple(sorted(globs))


def save_observed_paths(run_folder: Path, reads: Reads) -> None:
    (run_folder / _FILE_NAME).write_text(json.dumps(reads.globs))


def observed_paths(run: Run) -> tuple[str, ...] | None:
    """What the setup that served this run was seen to read, as `setup_paths`. None if that could not be seen."""
    file = Path(run.folder, _FILE_NAME)
    return tuple(json.loads(file.read_bytes())) if file.exists() else None


def _is_most(count: int, total: int) -> bool:
    return count > _NAMED_IN_A_FOLDER and 2 * count > total


def _notes_reads(probe: Path) -> bool:
    probe.write_bytes(b"probe")
    # File times advance in ticks, and a read within the tick of the write would not show.
    time.sleep(_CLOCK_TICK_SECONDS)
    probe.read_bytes()
    status = probe.stat()
    probe.unlink()
    return status.st_atime_ns > status.st_mtime_ns


def _status(path: Path) -> os.stat_result | None:
    return path.lstat() if os.path.lexists(path) else None


def _files_in(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_symlink() or is_dependency_folder(path):
            continue
        if path.is_dir():
            yield from _files_in(path.iterdir())
        elif path.is_file():
            yield path
