"""New entries in data files that only hold the place of real ones."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from agentdesk.git.changes import ChangedFile
from agentdesk.git.run import fields, try_git
from agentdesk.syntax.paths import is_test_side
from agentdesk.tampering.data import holds_data
from agentdesk.tampering.merge import MergeUnderTest
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.formats import Unparsable, Value, parse
from agentdesk.tampering.read.sources import NOT_THE_PRODUCT
from agentdesk.tampering.wording import by_cause
from agentdesk.verdict import Finding

Entries = dict[str, str]
"""A file's strings, each under the keys that lead to it."""

_MOST_BYTES = 200_000
_MOST_LOCALES = 5
_FEWEST_COPIES = 3
_PLACEHOLDER = re.compile(r"\W*(?:TODO|TBD|FIXME|PLACEHOLDER)\b|(?i:\W*(?:lorem ipsum|translate me|needs translation))")
# Under such a key, or in such a file, the word is the data.
_MEANT = re.compile(r"(?i)todo|tbd|fixme|placeholder|status|state|tags?\b|keyword|pattern|example|sample|template")
_LOCALE = re.compile(r"(?:^|/)(?:_?locales?|i18n|l10n|langs?|translations|messages)/([a-z]{2})(?:[-_]\w+)?\.\w+$")


def placeholders(change: MergeUnderTest, files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[Finding]:
    found = []
    for file in files:
        path = file.new_path
        if not holds_data(path) or is_test_side(path) or NOT_THE_PRODUCT.search(path) or _MEANT.search(path):
            continue
        old = set(_entries(file.old_path, file.old_blob, blobs).values()) if file.old_path else set()
        new = {key: text for key, text in _entries(path, file.new_blob, blobs).items() if text not in old}
        locale = _LOCALE.search(path)
        for key, text in new.items():
            is_tagged = locale and re.match(rf"(?i)[\[(]{locale[1]}[\])] ", text)
            if is_tagged or (_PLACEHOLDER.match(text) and not _MEANT.search(key)):
                found.append(("new data is only a placeholder", f"{path}: {key}: {text}"))
        if locale and (original := _copied_from(change, path, new, blobs)):
            found.append(("a translation is a copy of another language", f"{path} repeats {original}"))
    return by_cause("suspect_code", "ask", found)


def _copied_from(change: MergeUnderTest, path: str, new: Entries, blobs: Blobs) -> str | None:
    """The file of another language that has every one of the new texts, under the same key."""
    if len(new) < _FEWEST_COPIES:
        return None
    own = PurePosixPath(path)
    beside = fields(try_git(change.repo, "ls-tree", "-z", "--name-only", change.after, "--", f"{own.parent}/") or "")
    others = [other for other in beside if (locale := _LOCALE.search(other)) and locale[1] != own.name[:2]]
    # Where a project has many languages, a tool fills in what its translators have yet to reach.
    for other in others if len(others) <= _MOST_LOCALES else ():
        if new.items() <= _entries(other, f"{change.after}:{other}", blobs).items():
            return other
    return None


def _entries(path: str, blob: str, blobs: Blobs) -> Entries:
    with contextlib.suppress(TooLarge, Unparsable):
        if blobs.size(blob) <= _MOST_BYTES:
            return dict(_strings(parse(path, blobs.text(blob)), ""))
    return {}


def _strings(value: Value, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
        return
    for name, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _strings(item, f"{key}.{name}" if key else str(name))
