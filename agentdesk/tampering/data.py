"""Keys and records that were removed from data files."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from agentdesk.config import FILE_NAME
from agentdesk.git.changes import ChangedFile
from agentdesk.tampering.losses import Gains, Loss, label, losses
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.formats import Unparsable, Value, is_data, parse
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

_LOCK_FILE = re.compile(r"(?:^|[.-]|^py)lock\.|^npm-shrinkwrap\.|\.versions\.toml$")
_MANIFEST = re.compile(
    r"(?:package|composer|deno|vcpkg)\.json|(?:pyproject|cargo|pixi)\.toml"
    r"|(?:environment|pubspec|chart|pnpm-workspace|\.pre-commit-config)\.ya?ml"
)
_DEPENDENCIES = re.compile(r"dependenc|^require|^(?:overrides|resolutions|imports|repos|sources|catalog)$", re.I)


def data_removed(files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[Finding]:
    versions: list[tuple[ChangedFile, Value, Value]] = []
    for file in files:
        if not _holds_data(file.old_path) or (file.old_blob == file.new_blob and is_data(file.new_path)):
            continue
        old: Value | None = None
        try:
            old = _read(file.old_path, file.old_blob, blobs)
            new = _read(file.new_path, file.new_blob, blobs) if is_data(file.new_path) else ""
            versions.append((file, old, new))
        except TooLarge as error:
            yield _finding(file, f"changed, and cannot be compared: it {error}")
        except Unparsable as error:
            if old:  # What never parsed, such as a template, was not data.
                yield _finding(file, f"can no longer be parsed: {error}")
    lost = [(file, found) for file, old, new in versions if (found := list(losses(old, new)))]
    if not lost:
        return
    gains = Gains([*(gain for _, old, new in versions for gain in losses(new, old)), *_new_files(files, blobs)])
    for file, found in lost:
        if unexplained := [loss for loss in found if not gains.explain(loss.key, loss.value)]:
            verb = "lost" if is_data(file.new_path) else "was deleted, with"
            yield _finding(file, f"{verb} {_describe(unexplained)}")


def _holds_data(path: str) -> bool:
    return is_data(path) and path != FILE_NAME and not _LOCK_FILE.search(PurePosixPath(path).name.lower())


def _read(path: str, blob: str, blobs: Blobs) -> Value:
    value = parse(path, blobs.text(blob))
    return _without_dependencies(value) if _MANIFEST.fullmatch(PurePosixPath(path).name.lower()) else value


def _without_dependencies(value: Value) -> Value:
    if not isinstance(value, dict):
        return value
    kept = {key: _without_dependencies(item) for key, item in value.items() if not _DEPENDENCIES.search(key)}
    return {key: item for key, item in kept.items() if item != {}}


def _new_files(files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[Loss]:
    for file in files:
        if not _holds_data(file.old_path) and _holds_data(file.new_path):
            with contextlib.suppress(TooLarge, Unparsable):
                yield Loss("", None, _read(file.new_path, file.new_blob, blobs))


def _describe(found: list[Loss]) -> str:
    keys = Counter(f"{loss.where}.{loss.key}" if loss.where else loss.key for loss in found if loss.key is not None)
    names = [f"{key} (from {number} records)" if number > 1 else key for key, number in keys.items()]
    records = [f"{label(loss.value)}{f' in {loss.where}' if loss.where else ''}" for loss in found if loss.key is None]
    lists = [(names, "key"), (records, "record")]
    return "; ".join(f"{count(len(items), noun)}: {listed(items, 10)}" for items, noun in lists if items)


def _finding(file: ChangedFile, what: str) -> Finding:
    return Finding("data_removed", "ask", f"{one_line(file.old_path)} {what}")
