"""Reading git's objects: the entries of a tree, and many objects through one process."""

import os
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NoReturn

from msgspec import Struct

from agentdesk.errors import Blocked
from agentdesk.git.environment import git_environment
from agentdesk.git.run import fields, git
from agentdesk.text import one_line

_HINT = "Run `git fsck` to see what is damaged or missing, then try again."
_CHUNK_BYTES = 1 << 20


class TreeEntry(Struct, frozen=True):
    path: str
    mode: str
    kind: str
    id: str
    size: str = "-"
    """A blob's, where `--long` asked for it."""


def list_tree(repo: Path, tree: str, *flags: str, paths: Iterable[str] = ()) -> list[TreeEntry]:
    """List a tree with `git ls-tree`. Paths are literal, and run from the repository's root."""
    listing = git(repo, "--literal-pathspecs", "ls-tree", "-z", "--full-tree", *flags, tree, "--", *paths)
    return [TreeEntry(path, *about.split()) for about, path in (row.split("\t", 1) for row in fields(listing))]


def describe(repo: Path, ids: Collection[str]) -> dict[str, tuple[str, int]]:
    """Each object's type and size."""
    lines = git(repo, "cat-file", "--batch-check", "--buffer", stdin="".join(f"{id_}\n" for id_ in ids)).splitlines()
    return {id_: _header(line) or _missing(id_) for id_, line in zip(ids, lines, strict=True)}


def ids_of(repo: Path, *names: str) -> list[str | None]:
    """The id that each name stands for, or None where it stands for nothing. One git answers for all."""
    lines = git(repo, "cat-file", "--batch-check=%(objectname)", stdin="".join(f"{name}\n" for name in names))
    return [None if " " in line else line for line in lines.split("\n")]


class Objects:
    """Reads objects one at a time, each by its id or as `commit:path`."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies

    def info(self, name: str) -> tuple[str, int] | None:
        """An object's type and size, or None if there is no such object."""
        return self._ask("info", name)

    def chunks(self, name: str) -> Iterator[bytes]:
        """Yield an object's content in chunks. All must be taken before the next read."""
        _, left = self._ask("contents", name) or _missing(name)
        while left:
            chunk = self._replies.read(min(left, _CHUNK_BYTES)) or _missing(name)
            left -= len(chunk)
            yield chunk
        self._replies.read(1)

    def read(self, name: str) -> bytes:
        return b"".join(self.chunks(name))

    def message(self, id_: str) -> bytes:
        """The message of a commit or a tag."""
        return self.read(id_).partition(b"\n\n")[2]

    def target(self, tag: str) -> str:
        return self.read(tag).split(maxsplit=2)[1].decode()

    def _ask(self, command: str, name: str) -> tuple[str, int] | None:
        os.write(self._requests.fileno(), os.fsencode(f"{command} {name}\n"))
        return _header(os.fsdecode(self._replies.readline()) or _missing(name))


@contextmanager
def open_objects(repo: Path) -> Iterator[Objects]:
    with streaming(repo, "cat-file", "--batch-command", stdin=subprocess.PIPE) as (requests, replies):
        assert requests
        yield Objects(requests, replies)


@contextmanager
def streaming(repo: Path, *args: str, stdin: IO[bytes] | int) -> Iterator[tuple[IO[bytes] | None, IO[bytes]]]:
    """Run git with its input and output as streams. Its failing is an error, however much it printed first."""
    with tempfile.TemporaryFile() as errors:
        command = ["git", "-C", str(repo), *args]
        with subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, stderr=errors, env=git_environment()
        ) as process:
            assert process.stdout
            try:
                yield process.stdin, process.stdout
            except BaseException:
                process.kill()
                raise
            process.communicate()
        if process.returncode != 0:
            errors.seek(0)
            cause = one_line(os.fsdecode(errors.read())) or f"exit status {process.returncode}"
            raise Blocked(f"git {args[0]} failed in {repo}: {cause}", _HINT)


def _header(line: str) -> tuple[str, int] | None:
    *_, kind, size = line.split()
    return (kind, int(size)) if size.isdigit() else None


def _missing(name: str) -> NoReturn:
    raise Blocked(f"git could not read object {name}", _HINT)
