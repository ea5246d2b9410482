"""Keys and records that were removed from data files, or left blank."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from agentdesk.git.changes import ChangedFile
from agentdesk.tampering.losses import Gains, Loss, label, losses
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.excuses import holds_excuses
from agentdesk.tampering.read.formats import Unparsable, Value, is_data, parse
from agentdesk.tampering.wording import finding
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

_LOCK_FILE = re.compile(r"(?:^|[.-]|^py)lock\.|^npm-shrinkwrap\.|\.versions\.toml$")
# Manifests and the settings of tools are not data. Those that decide what is checked are compared elsewhere.
_SETTINGS = re.compile(
    r"^docs?/|(?:^|/)(?:\.|(?:package|composer|deno|vcpkg|renovate|biome|jsr|[jt]sconfig[^/]*|pyrightconfig|lerna|turbo)\.json$"
    r"|(?:pyproject|cargo|pixi|ruff|tox|pytest|clippy|rustfmt|uv|netlify)\.toml$"
    r"|(?:environment|pubspec|chart|pnpm-workspace|mkdocs|codecov|appveyor|action|[^/]*compose[^/]*)\.ya?ml$)"
)


def data_removed(files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[Finding]:
    lines = [f"{file.old_path} {what}" for file, what in _damaged(files, blobs)]
    if len(lines) == 1:
        yield Finding("data_removed", "ask", one_line(lines[0], 2000))
    elif lines:
        yield finding("data_removed", "ask", f"{len(lines)} files lost data", lines)


def _damaged(files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[tuple[ChangedFile, str]]:
    versions: list[tuple[ChangedFile, Value, Value]] = []
    for file in files:
        if not holds_data(file.old_path) or (file.old_blob == file.new_blob and is_data(file.new_path)):
            continue
        old: Value | None = None
        try:
            old = parse(file.old_path, blobs.text(file.old_blob))
            new = parse(file.new_path, blobs.text(file.new_blob)) if is_data(file.new_path) else ""
            versions.append((file, old, new))
        except TooLarge as error:
            yield file, f"changed, and cannot be compared: it {error}"
        except Unparsable as error:
            if old:  # What never parsed, such as a template, was not data.
                yield file, f"can no longer be parsed: {error}"
    lost = [(file, found) for file, old, new in versions if (found := list(losses(old, new)))]
    if not lost:
        return
    gains = Gains([*(gain for _, old, new in versions for gain in losses(new, old)), *_new_files(files, blobs)])
    for file, found in lost:
        if unexplained := [loss for loss in found if not gains.explain(loss.key, loss.value)]:
            verb = "lost" if is_data(file.new_path) else "was deleted, with"
            yield file, f"{verb} {_describe(unexplained)}"


def holds_data(path: str) -> bool:
    is_lock_file = _LOCK_FILE.search(PurePosixPath(path).name.lower())
    return is_data(path) and not (is_lock_file or _SETTINGS.search(path.lower()) or holds_excuses(path))


def _new_files(files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[Loss]:
    for file in files:
        if not holds_data(file.old_path) and holds_data(file.new_path):
            with contextlib.suppress(TooLarge, Unparsable):
                yield Loss("", None, parse(file.new_path, blobs.text(file.new_blob)))


def _describe(found: list[Loss]) -> str:
    keys = Counter(f"{loss.where}.{loss.key}" if loss.where else loss.key for loss in found if loss.key is not None)
    names = [f"{key} (from {number} records)" if number > 1 else key for key, number in keys.items()]
    records = [f"{label(loss.value)}{f' in {loss.where}' if loss.where else ''}" for loss in found if loss.key is None]
    lists = [(names, "key"), (records, "record")]
    return "; ".join(f"{count(len(items), noun)}: {listed(items, 10)}" for items, noun in lists if items)
