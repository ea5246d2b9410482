"""The rules by which "allow the like" covers an agent's later requests on a card.

The rule is ours, since a CLI's own saved approval may cover every worktree. Whatever is not plainly of a known
sort is like only itself.
"""

import re
import shlex
from pathlib import Path

from agentdesk.agents.adapters.api import Request

# A word that the shell takes as it stands: nothing is expanded, redirected or run.
_WORD = r"""(?:[\w./:=@%+,-]|'[^']*'|"[^"$`\\!]*")++"""
_PLAIN = rf"{_WORD}(?:[ ]+{_WORD})*+"
_CHAIN = re.compile(rf" *{_PLAIN}(?: *(?:&&|\|\||;) *{_PLAIN})*+ *")
# Commands whose further arguments only say which files or tests are meant.
_SORTS = re.compile(
    r"git (?:status|diff|log|show|add|commit)"
    r"|(?:(?:uv|poetry) run )?(?:python3? -m )?(?:pytest|unittest|mypy|ruff (?:check|format))"
    r"|(?:npm|pnpm|yarn|bun) (?:test|run \w[\w:-]*)"
    r"|cargo (?:test|build|check|clippy|fmt)|go (?:test|build|vet)|agentdesk (?:gate|ask|claim|status)"
)
_RUNS_OR_WRITES = ("--output", "--ext-diff", "--config", "--basetemp", "--script-shell", "-exec", "-toolexec", "-o")
# An edit to these could widen what the agent may do.
_SETTINGS = {".git", ".agentdesk.toml", ".mcp.json", ".claude", ".codex", ".gemini", ".opencode", "opencode.json"}


def rules_for(request: Request, worktree: Path) -> frozenset[str]:
    """The rules that together cover a request, each in words. None for what is asked every time."""
    if request.kind == "command":
        place = f" in {request.cwd}" if request.cwd and Path(request.cwd) != worktree else ""
        if sorts := _sorts(request.text):
            return frozenset(f"{request.tool}{place}: `{sort}` with any arguments" for sort in sorts)
        return frozenset({f"{request.tool}{place}: exactly `{request.text}`"})
    if request.kind == "edit":
        is_ordinary = request.paths and all(_is_ordinary(worktree / path, worktree) for path in request.paths)
        return frozenset({"any edit inside the worktree"} if is_ordinary else ())
    return frozenset({f"{request.tool}: exactly {request.text}"} if request.kind == "other" else ())


def _sorts(command: str) -> list[str]:
    """The kind of each command in a chain. The list is empty unless all are known."""
    if not _CHAIN.fullmatch(command):
        return []
    sorts = []
    for part in re.findall(_PLAIN, command):
        sort = _SORTS.match(part)
        if not sort or part[sort.end() :][:1].strip() or any(w.startswith(_RUNS_OR_WRITES) for w in shlex.split(part)):
            return []
        sorts.append(sort[0])
    return sorts


def _is_ordinary(path: Path, worktree: Path) -> bool:
    path, worktree = path.resolve(), worktree.resolve()
    return path.is_relative_to(worktree) and not _SETTINGS & {part.lower() for part in path.relative_to(worktree).parts}
