"""Changes to what a gate runs: its scripts, its make targets and its package scripts."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from agentdesk.syntax.expressions import tokens
from agentdesk.syntax.paths import language_of
from agentdesk.syntax.tree import NotRead, parse
from agentdesk.tampering.in_config.settings import CHECKERS, RUNNERS, flags, loosens_flags
from agentdesk.tampering.merge import MergeUnderTest
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.commands import CommandFollower
from agentdesk.tampering.read.excuses import excuse_lists, excuses
from agentdesk.tampering.wording import finding
from agentdesk.verdict import Finding

_LAUNCHERS = re.compile(r"[@+]?(?:python[\d.]*|-m|uv|poetry|run|npx|exec|\$\(\w+\))")
_ONLY_CHECK = {*CHECKERS, *RUNNERS, "black", "prettier", "tstyche", "tsd", "standard", "shellcheck"} - {"tox"}
_IGNORES_STATUS = re.compile(r"\|\||(?<!\|)\|(?!\|)|;|&\s*$|^[@+]?-[a-z$]", re.MULTILINE)


def reach(change: MergeUnderTest, commit: str, blobs: Blobs, commands: list[str]) -> CommandFollower:
    def read(path: str) -> str:
        try:
            return blobs.text(f"{commit}:{path}")
        except TooLarge:  # A program, not a script.
            return ""

    follower = CommandFollower(read)
    for command in commands:
        follower.follow(command)
    return follower


def linters(change: MergeUnderTest, blobs: Blobs) -> set[str]:
    """The gates that run a checker, write no report, and name no tests."""
    words = {
        gate.name: reach(change, change.before, blobs, [gate.run]).words
        for gate in change.config.gate
        if not gate.report
    }
    return {
        name
        for name, used in words.items()
        if used & (CHECKERS.keys() - {"tox"})
        and not any(re.search(r"test$|^(?:jest|mocha|ava|tape?|tox)$", word) for word in used)
    }


def changed_scripts(before: CommandFollower, after: CommandFollower) -> Iterator[Finding]:
    for name in sorted(before.pieces.keys() | after.pieces.keys()):
        old, new = before.pieces.get(name, ""), after.pieces.get(name, "")
        if lines := changed_lines(old, new):
            is_looser = _loosens_program(name, old, new) if language_of(name) else _loosens_shell(old, new)
            cause = f"{name}, which a gate runs, changed{'' if is_looser else ', and checks no less'}"
            yield finding("config_changed", "ask" if is_looser else "note", cause, lines)


def changed_lines(old: str, new: str) -> list[str]:
    before, after = (dict.fromkeys(filter(None, map(str.strip, text.split("\n")))) for text in (old, new))
    changed = [f"- {line}" for line in before if line not in after] + [f"+ {x}" for x in after if x not in before]
    return changed or ([] if old.split() == new.split() else ["its lines were rearranged"])


def _loosens_program(path: str, old: str, new: str) -> bool:
    """False where only the layout changed, or a list of expected failures got shorter."""
    try:
        roots = parse(path, old), parse(path, new)
    except NotRead:
        return True
    before, after = (tokens(root, set(excuse_lists(root))) for root in roots)
    return before != after or bool(excuses(roots[1]) - excuses(roots[0]))


def _loosens_shell(old: str, new: str) -> bool:
    """False where each command is still there with no weaker flags, and any new one is a check or leads to one."""
    if len(_IGNORES_STATUS.findall(new)) > len(_IGNORES_STATUS.findall(old)):
        return True
    after = _commands(new)
    for command in _commands(old):
        heirs = [other for other in after if other[0] == command[0]]
        # A make target may gain prerequisites.
        is_rule = command[0].endswith(":")
        heir = (
            command
            if command in heirs
            else next(
                (h for h in heirs if (set(command) <= set(h) if is_rule else not loosens_flags(command, h))), None
            )
        )
        if not heir:
            return True
        after.remove(heir)
    # In a script that goes on after a failure, only the last command's status counts.
    is_last_hidden = old.count("\n") > 0 and "set -" not in new and not re.match(r"\S+:", old)
    return any(
        is_last_hidden or not (c[0] in _ONLY_CHECK or c[0] in ("npm", "pnpm", "yarn") or c[0].endswith(":"))
        for c in after
    )


def _commands(shell: str) -> list[list[str]]:
    parts = re.split(r"&&|\n", shell.replace("\\\n", " "))
    commands = [list(dropwhile(_LAUNCHERS.fullmatch, part.split())) for part in parts]
    # The value of a variable may be flags alone.
    return [
        ["", *flags(" ".join(c))] if c[0].startswith("-") else flags(" ".join(c).lstrip("@"))
        for c in commands
        if c and c != ["@"]
    ]
