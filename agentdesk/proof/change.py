"""What a card changes, sorted into tests and source, with the source's changed statements."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from agentdesk.git.changes import ChangedFile, changed_files, line_counts
from agentdesk.git.objects import open_objects
from agentdesk.git.run import fields, git
from agentdesk.planting.crashes import without_tests
from agentdesk.planting.defects import is_source
from agentdesk.proof.statements import Definition, Statement, read_statements
from agentdesk.syntax.paths import is_test_side, language_of
from agentdesk.syntax.tree import NotRead, parse
from agentdesk.tampering.read.blobs import Blobs, TooLarge

MAX_LINES = 5000
MAX_FILES = 200
_HUNK = re.compile(r"@@ -\S+ \+(\d+)(?:,(\d+))?")
_BLOBS = re.compile(r"index (\w+)\.\.(\w+)")


class TooMuch(Exception):
    """The change is past a limit. The text says which."""


class SourceFile(Struct, frozen=True):
    file: ChangedFile
    text: str
    changed_lines: frozenset[int]
    statements: Sequence[Statement] = ()
    definitions: Sequence[Definition] = ()
    old_names: frozenset[str] = frozenset()
    unread: str | None = None
    """Why it has no statements, in words that follow its path."""

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def changed(self) -> dict[int, int]:
        """The place of each statement that has changed, with its first changed line."""
        own = enumerate(statement.own_lines & self.changed_lines for statement in self.statements)
        return {place: min(lines) for place, lines in own if lines}


class CardChange:
    """From the trunk's commit to the merged one."""

    def __init__(self, root: Path, base: str, merged: str) -> None:
        self.root, self.base, self.merged = root, base, merged
        self.files = changed_files(root, base, merged)
        self.tests = [file for file in self.files if is_test_side(file.path)]
        self.others = [file for file in self.files if not is_test_side(file.path)]
        self.code = [file for file in self.others if language_of(file.path) or is_source(file.path)]
        self.removed_lines: set[str] = set()
        """What the change takes out of the source, without indentation. Reading the source fills it."""

    @cached_property
    def tracked(self) -> list[str]:
        return fields(git(self.root, "ls-tree", "-r", "-z", "--name-only", self.merged))

    def read_source(self, more: Sequence[ChangedFile] = ()) -> list[SourceFile]:
        """The files of code, and `more`, that have a changed line which may run."""
        if not (files := list(dict.fromkeys([*self.code, *more]))):
            return []
        paths = {file.path for file in files}
        lines = sum(each.added or 0 for each in line_counts(self.root, self.base, self.merged) if each.path in paths)
        if lines > MAX_LINES or len(files) > MAX_FILES:
            raise TooMuch(f"the change is past the limit of {MAX_LINES:,} lines or {MAX_FILES} files of source")
        changed = dict(self._changed_lines(files))
        with open_objects(self.root) as objects:
            read = [
                _read(file, frozenset(numbers), Blobs(objects))
                for file in files
                if file.new_mode.startswith("100") and (numbers := changed.get((file.old_blob, file.new_blob)))
            ]
        return [source for source in read if source.unread or source.changed]

    def _changed_lines(self, files: Sequence[ChangedFile]) -> Iterator[tuple[tuple[str, str], list[int]]]:
        """By pair of blobs, which unlike a path is never quoted."""
        paths = {path for file in files for path in (file.old_path, file.new_path) if path}
        flags = ("-r", "-p", "-U0", "--full-index", "--find-renames", "--ignore-space-at-eol", "--text")
        patch = git(self.root, "--literal-pathspecs", "diff-tree", *flags, self.base, self.merged, "--", *paths)
        for section in patch.split("\ndiff --git "):
            if not (blobs := _BLOBS.search(section)):
                continue
            numbers: list[int] = []
            for line in section.split("\n"):
                if hunk := _HUNK.match(line):
                    numbers += range(int(hunk[1]), int(hunk[1]) + int(hunk[2] or 1))
                elif line.startswith("-"):
                    self.removed_lines.add(line[1:].strip())
            yield (blobs[1], blobs[2]), numbers


def _read(file: ChangedFile, changed: frozenset[int], blobs: Blobs) -> SourceFile:
    try:
        text = blobs.text(file.new_blob)
        statements, definitions = read_statements(parse(file.path, text))
    except (NotRead, TooLarge) as fault:
        return SourceFile(file, "", changed, unread=str(fault))
    if file.path.endswith(".rs"):
        changed = frozenset(line for line in changed if line <= without_tests(text).count("\n"))
    try:
        old = read_statements(parse(file.path, blobs.text(file.old_blob)))[1]
    except (NotRead, TooLarge):
        old = definitions  # None can be shown to be new.
    return SourceFile(file, text, changed, statements, definitions, frozenset(each.full_name for each in old))
