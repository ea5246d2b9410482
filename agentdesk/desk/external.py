"""Handing the terminal to the person's editor or shell."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from textual.app import App, SuspendNotSupported

from agentdesk.errors import Blocked
from agentdesk.git.environment import clean_environment

# The rest take +LINE, as vi does.
_WITH_GOTO = ("code", "code-insiders", "codium", "cursor", "windsurf")
_WITH_COLON = ("hx", "helix", "subl", "zed")


class Location(Struct, frozen=True):
    path: Path
    line: int = 1


def editor_command(location: Location) -> list[str]:
    named = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    try:
        editor = [named] if shutil.which(named) else shlex.split(named)
    except ValueError as error:
        raise Blocked(f"$EDITOR is not a command ({error})", "Mend its quotes.") from None
    program, place = Path(editor[0]).name, f"{location.path}:{location.line}"
    if program in _WITH_GOTO:
        return [*editor, "--goto", place]
    return [*editor, place] if program in _WITH_COLON else [*editor, f"+{location.line}", str(location.path)]


def shell_command() -> list[str]:
    return [os.environ.get("SHELL") or "/bin/sh"]


def run_in_terminal(app: App[object], command: Sequence[str], worktree: Path) -> int:
    """Run a command with the terminal handed over, and return its exit status."""
    env = clean_environment() | {"PWD": str(worktree)}
    try:
        with app.suspend():
            # Caught inside, since Textual would not take the terminal back after an exception.
            try:
                return subprocess.run(command, cwd=worktree, env=env).returncode
            except OSError as error:
                failure = f"{error.strerror}: {error.filename}"
    except SuspendNotSupported:
        failure = "this terminal cannot be handed over"
    raise Blocked(failure, "Check $EDITOR and $SHELL, and that the worktree is there.")
