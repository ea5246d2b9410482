"""Changes to how the work is judged: the desk's config, the runner's, and what the gates run."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from agentdesk.config import FILE_NAME
from agentdesk.git.changes import ChangedFile
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.commands import CommandFollower
from agentdesk.tampering.read.formats import Unparsable, Value, parse
from agentdesk.tampering.read.sources import parse_python
from agentdesk.tampering.suite import MergeUnderTest
from agentdesk.text import listed, one_line
from agentdesk.verdict import Finding

_DESK_KEYS = (
    "gate",
    "worktree.setup",
    "worktree.copy",
    "push",
    "scan",
    "guard",
    "land",
    "findings",
    "review",
    "trunk",
    "remote",
)
_RUNNER_FILES = re.compile(
    r"\.?pytest\.(?:ini|toml)|\.coveragerc|sitecustomize\.py|(?:jest|vitest|ava|playwright|cypress)\.config\.\w+"
    r"|karma\.conf\.\w+|\.(?:mocha|nyc|c8|tap)rc(?:\.\w+)?|nextest\.toml|phpunit\.xml(?:\.dist)?|\.rspec"
)
_RUNNER_SECTIONS = {
    "pyproject.toml": ("tool.pytest", "tool.coverage"),
    "setup.cfg": ("tool:pytest", "coverage:run", "coverage:report"),
    "tox.ini": ("pytest", "coverage:run", "coverage:report"),
    "package.json": ("jest", "mocha", "ava", "tap", "nyc", "c8"),
}
# The config of these counts only where a gate runs them. Each may also have a section under its own name.
_TOOL_FILES = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "pyright": r"pyrightconfig\.json",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "tox": r"tox\.(?:ini|toml)",
    "nox": r"noxfile\.py",
    "eslint": r"eslint\.config\.\w+|\.eslint(?:rc.*|ignore)",
    "biome": r"biome\.jsonc?",
    "tsc": r"tsconfig.*\.json",
    "clippy": r"\.?clippy\.toml",
    "golangci-lint": r"\.golangci\.\w+",
}
_HARMLESS_HOOKS = ("pytest_addoption", "pytest_report_header", "pytest_terminal_summary", "pytest_assertrepr_compare")


def config_changed(change: MergeUnderTest, files: Sequence[ChangedFile], blobs: Blobs) -> Iterator[Finding]:
    before, after = _reach(change, change.before, blobs), _reach(change, change.after, blobs)
    for name in sorted(before.pieces.keys() | after.pieces.keys()):
        old, new = before.pieces.get(name, ""), after.pieces.get(name, "")
        if old != new:
            yield Finding("config_changed", "ask", f"{one_line(name)}, which a gate runs, changed: {_lines(old, new)}")
    tools = _TOOL_FILES.keys() & before.words
    for file in files:
        # A config that moves stops counting in one place, and starts in another.
        sides = [(file.path, file.old_blob, file.new_blob)]
        if file.old_path and file.new_path and file.old_path != file.new_path:
            sides = [(file.old_path, file.old_blob, ""), (file.new_path, "", file.new_blob)]
        for path, old_blob, new_blob in sides:
            if evidence := _evidence(path, old_blob, new_blob, tools, blobs):
                yield Finding("config_changed", "ask", f"{one_line(path)} changed: {evidence}")


def _reach(change: MergeUnderTest, commit: str, blobs: Blobs) -> CommandFollower:
    def read(path: str) -> str:
        try:
            return blobs.text(f"{commit}:{path}")
        except TooLarge:  # A program, not a script.
            return ""

    reach = CommandFollower(read)
    for gate in change.config.gate:
        reach.follow(gate.run)
        reach.follow(gate.requires or "")
    reach.follow(change.config.worktree.setup or "")
    return reach


def _evidence(path: str, old_blob: str, new_blob: str, tools: Collection[str], blobs: Blobs) -> str:
    name = PurePosixPath(path).name
    sections: tuple[str, ...]
    if _RUNNER_FILES.fullmatch(name) or any(re.fullmatch(_TOOL_FILES[tool], name) for tool in tools):
        sections = ("",)
    elif path == FILE_NAME:
        sections = _DESK_KEYS
    elif name in _RUNNER_SECTIONS:
        own = [section for tool in tools for section in (tool, f"tool.{tool}", f"{tool}Config")]
        sections = (*_RUNNER_SECTIONS[name], *own)
    elif name != "conftest.py":
        return ""
    try:
        old, new = (blobs.text(blob) if blob else "" for blob in (old_blob, new_blob))
        if name == "conftest.py":
            old_hooks, new_hooks = _hooks(old), _hooks(new)
            return listed(sorted({hook for hook, _ in old_hooks.items() ^ new_hooks.items()}))
        return _differences(_settings(name, old, sections), _settings(name, new, sections))
    except TooLarge as error:
        return f"it {error}"
    except Unparsable:
        return _lines(old, new)


def _settings(name: str, text: str, sections: tuple[str, ...]) -> dict[str, str]:
    leaves = _leaves("", parse(name, text)) if text.strip() else ()
    return {
        key: value
        for key, value in leaves
        if any(not section or f"{key}.".startswith(f"{section}.") for section in sections)
        and not key.endswith(".markers")  # Registering a mark selects nothing.
    }


def _leaves(key: str, value: Value) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _leaves(f"{key}.{name}" if key else name, child)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for number, item in enumerate(value, 1):
            yield from _leaves(f"{key}.{item.get('name', number) if isinstance(item, dict) else number}", item)
    else:
        yield key, str(value)


def _differences(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    keys = sorted({key for key, _ in old.items() ^ new.items()})
    return listed([f"{key}: {old.get(key, 'unset')} → {new.get(key, 'unset')}" for key in keys])


def _lines(old: str, new: str) -> str:
    before, after = (dict.fromkeys(filter(None, map(str.strip, text.split("\n")))) for text in (old, new))
    changed = [f"- {line}" for line in before if line not in after] + [f"+ {x}" for x in after if x not in before]
    return listed(changed) or ("" if old.split() == new.split() else "its lines were rearranged")


def _hooks(conftest: str) -> dict[str, str]:
    """The code by which a conftest.py can alter what is collected, or how it turns out."""
    hooks: dict[str, str] = {}
    for node in parse_python(conftest).body:
        code = ast.unparse(node)
        if match := re.search(r"(?:def |^\s*)(pytest_\w+|collect_ignore\w*)", code, re.MULTILINE):
            only_registers = match[1] == "pytest_configure" and code.count("\n") == code.count("addinivalue_line")
            if match[1] not in _HARMLESS_HOOKS and not only_registers:
                hooks[match[1]] = hooks.get(match[1], "") + code
    return hooks
