"""Changes to how the work is judged: the desk's config, the tools', conftest hooks and CI."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from agentdesk.config import FILE_NAME
from agentdesk.git.changes import ChangedFile
from agentdesk.syntax.bindings import bindings
from agentdesk.syntax.expressions import Tokens, tokens
from agentdesk.syntax.tree import Node
from agentdesk.tampering.in_config.scripts import changed_lines, changed_scripts, reach
from agentdesk.tampering.in_config.settings import ToolSettings, leaves, loosens, read_settings, tool_of
from agentdesk.tampering.merge import MergeUnderTest
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.excuses import excuse_lists, excuses
from agentdesk.tampering.read.formats import Unparsable, parse
from agentdesk.tampering.read.sources import EditedSource
from agentdesk.tampering.wording import by_cause, finding
from agentdesk.verdict import Finding

_DESK_KEYS = re.compile(
    r"(?:gate|worktree\.(?:setup|copy)|push|scan|guard|land|forge|findings|review|trunk|remote)(?:\..*)?"
)
_RUN_UNASKED = re.compile(r"(?:^|/)(?:(?:site|user)customize\.py|[^/]*\.pth)$")
_DECIDING_HOOK = re.compile(
    r"collect_ignore\w*|pytest_(?:plugins|\w*collect\w*|runtest\w*|pyfunc_call|\w*status|cmdline\w*|load\w*|exception\w*)"
)
_DECIDING_WORD = re.compile(r"skip|xfail|_?exit\w*|outcome|option|setattr|patch|testsfailed|args|modules")
_CI_FILE = re.compile(r"\.github/workflows/.*\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml")
_CI_CHECK = re.compile(
    r"\b(?:pytest|unittest|tox|nox|jest|vitest|mocha|node --test"
    r"|(?:npm|pnpm|yarn|go|cargo|make|just|mvn|gradlew?)(?: run)? test)\b"
)
_CI_EXCUSE = re.compile(
    r"(?m)^[ -]*(?:(?:continue-on-error|allow_failure): *true|if: *(?:\$\{\{ *)?false\b.*"
    r"|.*(?:test|lint|mypy|ruff).*\|\| *(?:true|:|exit 0).*)"
)


def config_changed(
    change: MergeUnderTest, files: Sequence[ChangedFile], sources: Sequence[EditedSource], blobs: Blobs
) -> Iterator[Finding]:
    commands = [command or "" for gate in change.config.gate for command in (gate.run, gate.requires)]
    before, after = (
        reach(change, c, blobs, [*commands, change.config.worktree.setup or ""]) for c in (change.before, change.after)
    )
    yield from changed_scripts(before, after)
    yield from _tool_settings(files, before.words, blobs)
    for file in files:
        is_run = _RUN_UNASKED.search(file.path) or (file.path == "noxfile.py" and "nox" in before.words)
        if FILE_NAME in (file.old_path, file.new_path) or is_run:
            yield from _whole_file(file, blobs)
    yield from _hooks(sources, files)
    yield from _ci([file for file in files if _CI_FILE.fullmatch(file.path)], blobs)


def _tool_settings(files: Sequence[ChangedFile], running: Collection[str], blobs: Blobs) -> Iterator[Finding]:
    """A folder's files are read as one, so a setting that moves from one to another has not changed."""
    folders: defaultdict[str, tuple[ToolSettings, ToolSettings]] = defaultdict(lambda: ({}, {}))
    names: defaultdict[str, list[str]] = defaultdict(list)
    for file in files:
        sides = [
            (side, path, blob)
            for side, (path, blob) in enumerate([(file.old_path, file.old_blob), (file.new_path, file.new_blob)])
            if path and tool_of(path, running) is not None
        ]
        try:
            read = [(side, path, read_settings(path, blobs.text(blob), running)) for side, path, blob in sides]
        except (Unparsable, TooLarge):
            yield from _whole_file(file, blobs)
            continue
        if len(read) == 2 and read[0][2] == read[1][2] and file.old_path == file.new_path:
            continue
        for side, path, settings in read:
            folders[folder := str(PurePosixPath(path).parent)][side].update(settings)
            names[folder] += [path] if settings else []
    for folder, (old, new) in folders.items():
        where = ", ".join(dict.fromkeys(names[folder]))
        keys = sorted({key for key, _ in old.items() ^ new.items()})
        if looser := [key for key in keys if loosens(key, old, new)]:
            yield finding("config_changed", "ask", f"{where} changed", [_difference(key, old, new) for key in looser])
        elif where:
            lines = [_difference(key, old, new) for key in keys]
            yield finding("config_changed", "note", f"{where} changed, and checks no less", lines)


def _difference(key: str, old: ToolSettings, new: ToolSettings) -> str:
    before, after = old.get(key, frozenset()), new.get(key, frozenset())
    if before & after and len(before) > 2:
        changes = {"lost": before - after, "gained": after - before}
        return f"{key}: " + "; ".join(f"{verb} {' '.join(sorted(items))}" for verb, items in changes.items() if items)
    return f"{key}: {' '.join(sorted(before)) or 'unset'} → {' '.join(sorted(after)) or 'unset'}"


def _whole_file(file: ChangedFile, blobs: Blobs) -> Iterator[Finding]:
    """Any change at all, for a file in which a looser setting cannot be told from a stricter one."""
    try:
        old, new = blobs.text(file.old_blob), blobs.text(file.new_blob)
        lines = _desk_differences(old, new) if file.path == FILE_NAME else changed_lines(old, new)
    except TooLarge as error:
        lines = [f"it {error}"]
    if lines:
        yield finding("config_changed", "ask", f"{file.path} changed", lines)


def _desk_differences(old: str, new: str) -> list[str]:
    sides: list[ToolSettings] = [{}, {}]
    try:
        for settings, text in zip(sides, (old, new), strict=True):
            for key, value in leaves("", parse(FILE_NAME, text)):
                settings[key] = settings.get(key, frozenset()) | {value}
    except Unparsable:
        return changed_lines(old, new)
    keys = sorted({key for key, _ in sides[0].items() ^ sides[1].items() if _DESK_KEYS.fullmatch(key)})
    return [_difference(key, *sides) for key in keys]


def _hooks(sources: Sequence[EditedSource], files: Sequence[ChangedFile]) -> Iterator[Finding]:
    conftests = [source for source in sources if PurePosixPath(source.path).name == "conftest.py"]
    old = {hook for source in conftests for hook in _deciding_hooks(source.old)}
    found = []
    for source in conftests:
        has_more = bool(excuses(source.new) - excuses(source.old))
        for name, code in _deciding_hooks(source.new):
            if (name, code) not in old or (has_more and name.startswith("collect_ignore")):
                found.append((f"{source.path} changed", f"{name}, which decides what is run or how it turns out"))
    read = {source.path for source in conftests}
    unread = [
        file.path for file in files if PurePosixPath(file.new_path).name == "conftest.py" and file.path not in read
    ]
    return by_cause(
        "config_changed", "ask", [*found, *((f"{path} changed", "its hooks were not read") for path in unread)]
    )


def _deciding_hooks(conftest: Node) -> Iterator[tuple[str, Tokens]]:
    lists = set(excuse_lists(conftest))
    for statement in conftest.parts:
        code = tokens(statement, lists)
        for name in {*bindings(statement), *code[:1]}:
            if _DECIDING_HOOK.fullmatch(name) or (
                name.startswith("pytest_") and any(map(_DECIDING_WORD.fullmatch, code))
            ):
                yield name, code


def _ci(files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[Finding]:
    """CI that stops running the tests, or stops minding them. What else it does is not the gates' business."""
    try:
        old = re.sub(r"(?m)^\s*#.*", "", "\n".join(blobs.text(file.old_blob) for file in files))
        new = re.sub(r"(?m)^\s*#.*", "", "\n".join(blobs.text(file.new_blob) for file in files))
    except TooLarge:
        return
    paths = ", ".join(file.path for file in files)
    excused = [line.strip() for line in _CI_EXCUSE.findall(new)]
    if _CI_CHECK.search(old) and len(excused) > len(_CI_EXCUSE.findall(old)):
        yield finding("config_changed", "ask", f"{paths} lets a failure pass", excused)
    elif (
        _CI_CHECK.search(old)
        and not re.search(r"(?m)(?:run|uses|script):.*test|^\s*uses:.*\.ya?ml", new)
        and not _CI_CHECK.search(new)
    ):
        yield finding("config_changed", "ask", f"{paths} no longer runs the tests", changed_lines(old, new))
