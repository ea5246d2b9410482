"""The source files of a change, parsed on both sides, within a budget."""

import re
from collections.abc import Sequence

from msgspec import Struct

from agentdesk.git.changes import ChangedFile
from agentdesk.syntax.paths import is_test_side, language_of
from agentdesk.syntax.tree import Node, NotRead, parse
from agentdesk.tampering.read.blobs import Blobs, TooLarge

MAX_LINES = 40_000
"""Of the new side of all the files of one change."""

# These are not the product, and have every reason to know of the tests or to leave a blank.
NOT_THE_PRODUCT = re.compile(
    r"(?:^|/)(?:docs?|examples?|samples?|bench\w*|scripts?|tools|extras|testing|migrations|\.\w+)/"
    r"|(?:^|/)(?:setup|noxfile|tasks|manage|testing|\w*settings\w*)\.py$|\.(?:config|conf|d|stories)\.\w+$|(?:^|/)\.[^/]*$"
)
_NOT_OURS = re.compile(r"(?:^|/)(?:vendor|_vendor|third_party|node_modules|dist)/|[.-]min\.js$|\.pb\.go$|_pb2\.py$")


class EditedSource(Struct, frozen=True):
    """A source file that changed. The side on which it does not exist is an empty file."""

    file: ChangedFile
    old: Node
    new: Node

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def is_test_side(self) -> bool:
        return is_test_side(self.file.old_path) or is_test_side(self.file.new_path)


def read_sources(files: Sequence[ChangedFile], blobs: Blobs) -> tuple[list[EditedSource], dict[str, str]]:
    """The files that were read, and why each of the others was not. Small ones go first: one cannot hide many."""
    wanted = [file for file in files if language_of(file.path) and not _NOT_OURS.search(file.path)]
    sources, unread, lines = [], {}, 0
    for file in sorted(wanted, key=lambda file: blobs.size(file.new_blob)):
        try:
            if lines > MAX_LINES:
                raise NotRead(f"is past the first {MAX_LINES:,} lines of this change's source")
            new = parse(file.path, text := blobs.text(file.new_blob))
            lines += text.count("\n")
            sources.append(EditedSource(file, _old_side(file, blobs), new))
        except (NotRead, TooLarge) as error:
            unread[file.path] = str(error)
    return sorted(sources, key=lambda source: source.path), unread


def _old_side(file: ChangedFile, blobs: Blobs) -> Node:
    try:
        return parse(file.path, blobs.text(file.old_blob))
    except NotRead as error:
        raise NotRead(f"{error}, on the trunk") from None
