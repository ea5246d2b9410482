"""The repository as a bench will see it: only the files that git tracks."""

import itertools
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from agentdesk.git.run import fields, git

ROOT = PurePosixPath()

_MANIFEST_LIMIT_MB = 4
# What lies under these is someone else's project, or the material of a test.
_FOREIGN = frozenset(
    {"__fixtures__", "example", "examples", "fixtures", "node_modules", "site-packages"}
    | {"template", "templates", "testdata", "third_party", "vendor"}
)

T = TypeVar("T")
ReportFormat = Literal["auto", "junit", "libtest", "go"]


class Candidate(Struct, frozen=True, kw_only=True):
    """One way to run the tests of `folder`. Its commands start at the root of the tree."""

    ecosystem: str
    folder: PurePosixPath
    run: str
    why: str
    setup: str | None = None
    other_setups: tuple[str, ...] = ()
    """To try in turn, only if `setup` fails."""
    report: ReportFormat = "auto"
    programs: tuple[str, ...] = ()
    """What must be on PATH."""
    is_opaque: bool = False
    """No runner that we know is in sight, so there may never be results test by test."""


class Stated(Struct, frozen=True):
    """A command that the project itself has written down, in `source`."""

    command: str
    folder: PurePosixPath
    source: str


class TrackedFiles:
    def __init__(self, main_tree: Path) -> None:
        self.main_tree = main_tree
        self.notes: list[str] = []
        paths = map(PurePosixPath, fields(git(main_tree, "ls-files", "-z")))
        self.files = frozenset(path for path in paths if not _is_foreign(path))
        self._names = sorted(map(str, self.files))
        self._by_name: defaultdict[str, list[PurePosixPath]] = defaultdict(list)
        for path in self.files:
            self._by_name[path.name].append(path)

    def under(self, folder: PurePosixPath, pattern: str) -> list[PurePosixPath]:
        """The files whose path from that folder matches the whole pattern."""
        prefix = "" if folder == ROOT else re.escape(f"{folder}/")
        return list(map(PurePosixPath, filter(re.compile(f"{prefix}(?:{pattern})").fullmatch, self._names)))

    def folders_with(self, *names: str) -> list[PurePosixPath]:
        """Parents come before their children."""
        return sorted({path.parent for name in names for path in self._by_name[name]}, key=lambda path: path.parts)

    def text(self, path: PurePosixPath) -> str:
        """Empty for a file that is untracked or cannot be read."""
        if path not in self.files or (self.main_tree / path).is_dir():  # A submodule.
            return ""
        file = self.main_tree / path
        try:
            if file.stat().st_size <= _MANIFEST_LIMIT_MB << 20:
                return file.read_text(encoding="utf-8-sig", errors="replace")
            self.notes.append(f"{path} was left out: it is over {_MANIFEST_LIMIT_MB} MB.")
        except OSError as error:
            self.notes.append(f"{path} was left out: {error.strerror}.")
        return ""

    def manifest(self, path: PurePosixPath, shape: type[T]) -> T:
        """A JSON or TOML file. One that is missing or broken declares nothing."""
        decode: Callable[..., T] = msgspec.json.decode if path.suffix == ".json" else msgspec.toml.decode
        try:
            return decode(text, type=shape) if (text := self.text(path)) else shape()
        except (msgspec.DecodeError, RecursionError) as error:
            self.notes.append(f"{path} was left out: {error}.")
            return shape()


def _is_foreign(path: PurePosixPath) -> bool:
    # Below these, folders are the names of packages, such as com/example.
    folders = itertools.takewhile(lambda name: name not in ("java", "kotlin"), path.parts[:-1])
    return not _FOREIGN.isdisjoint(folders)


def joined(folder: PurePosixPath, path: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(folder / path))


def in_folder(folder: PurePosixPath, command: str) -> str:
    # Without the "./", an exported CDPATH could lead cd to another checkout.
    return command if folder == ROOT else f"cd {shlex.quote(f'./{folder}')} && {command}"


def setup_in(folder: PurePosixPath, command: str) -> str:
    """Several setups may be joined, so each comes back to the root."""
    return command if folder == ROOT else f"({in_folder(folder, command)})"


def nearest(folders: Collection[PurePosixPath], path: PurePosixPath) -> PurePosixPath | None:
    """The closest of the folders that is the path or holds it."""
    return next((folder for folder in (path, *path.parents) if folder in folders), None)


def outermost(folders: Collection[PurePosixPath]) -> list[PurePosixPath]:
    return sorted(folder for folder in folders if not any(parent in folders for parent in folder.parents))
