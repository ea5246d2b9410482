"""The repository at one commit, as a brief will meet it."""

import difflib
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from agentdesk.git.objects import list_tree
from agentdesk.git.run import GitFailed, git

_CLOSE = 0.8
_SHORTEST_HALF = 4
_NAMES_COMPARED = 2000


class TreeAtCommit:
    def __init__(self, root: Path, commit: str) -> None:
        self.root, self.commit = root, commit
        listed = [(entry.path, entry.kind, entry.id) for entry in list_tree(root, commit, "-r", "-t")]
        self.hashes = {path: hash_ for path, _, hash_ in listed}
        """Of each file and each folder."""
        self.files = [path for path, type_, _ in listed if type_ == "blob"]
        self.folders = [path for path, type_, _ in listed if type_ != "blob"]
        self._submodules = tuple(f"{path}/" for path, type_, _ in listed if type_ == "commit")

    @cached_property
    def top_level(self) -> set[str]:
        return {path for path in self.hashes if "/" not in path}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.hashes:
            found.setdefault(path.rpartition("/")[2], []).append(path)
        return found

    def has(self, path: str) -> bool:
        # What is in a submodule cannot be seen from here, so it is taken on trust.
        return path == "." or path.rstrip("/") in self.hashes or path.startswith(self._submodules)

    def meant_by(self, name: str) -> list[str]:
        """The paths that a name may mean. Prose often gives only the end of a path."""
        if self.has(name := name.rstrip("/")):
            return [name]
        return [path for path in self._by_name.get(name.rpartition("/")[2], ()) if path.endswith(f"/{name}")]

    def near_path(self, path: str) -> str | None:
        """The same name in another folder, or a name much like it."""
        path = path.rstrip("/")
        folder, _, name = path.rpartition("/")
        siblings = [other for other in self.hashes if other.rpartition("/")[0] == folder]
        same_stem = [other for other in siblings if PurePosixPath(other).stem == PurePosixPath(path).stem]
        similar = near(name, [other.rpartition("/")[2] for other in siblings]) or near(name, self._by_name)
        candidates = self._by_name.get(name) or same_stem or self._by_name.get(similar or "", [])
        return next(iter(difflib.get_close_matches(path, candidates[:_NAMES_COMPARED], n=1, cutoff=0)), None)

    def lines(self, path: str) -> list[str] | None:
        try:
            return git(self.root, "cat-file", "blob", self.hashes[path]).removeprefix("\ufeff").split("\n")
        except (KeyError, GitFailed):
            return None

    def words_like(self, symbols: Sequence[str]) -> set[str]:
        """The identifiers in the code that hold half of one of these, since a misspelling leaves one half whole."""
        if not (pieces := {piece for symbol in symbols for piece in _halves(symbol)}):
            return set()
        # Fixed strings, since a pattern for whole words takes git seconds.
        flags = ("-I", "-h", "-F", "--no-color", "--no-line-number", "--no-column", "-f", "-")
        try:
            # Markdown is left out: a spec in the repository would vouch for its own inventions.
            lines = git(self.root, "grep", *flags, self.commit, "--", ".", ":!*.md", stdin="\n".join(pieces))
        except GitFailed as error:
            if error.status != 1:  # 1 means that nothing matched
                raise
            return set()
        return {word for word in set(re.findall(r"\w+", lines)) if any(piece in word for piece in pieces)}


def _halves(symbol: str) -> list[str]:
    middle = len(symbol) // 2
    return [symbol[:middle], symbol[middle:]] if middle >= _SHORTEST_HALF else [symbol]


def near(name: str, others: Iterable[str]) -> str | None:
    """A likely misspelling. Names that differ only in their digits are a series, and no mistake."""
    wanted = name.lower()
    alike = [other for other in others if abs(len(other) - len(name)) <= 3 and _letters(other) != _letters(name)]
    alike = [other for other in alike if other[:1].lower() == wanted[:1] or other[-6:].lower() == wanted[-6:]]
    if swapped := next((other for other in alike if sorted(other.lower()) == sorted(wanted)), None):
        return swapped
    # Without the extension, which would make any two short names look alike.
    by_stem = {PurePosixPath(other).stem.lower(): other for other in alike[:_NAMES_COMPARED]}
    close = difflib.get_close_matches(PurePosixPath(wanted).stem, by_stem, n=1, cutoff=_CLOSE)
    return by_stem[close[0]] if close else None


def _letters(name: str) -> str:
    return re.sub(r"\d+", "", name)
