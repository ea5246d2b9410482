"""Adding our hooks and our MCP server to a CLI's settings for this project, and taking them out again."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from msgspec import Struct, field

from agentdesk.agents.adapters.api import CliSetting
from agentdesk.agents.adapters.diffs import unified
from agentdesk.agents.json_settings import appended, joined, lacking, must_have_room, outline, parse, without
from agentdesk.agents.json_text import rewritten, without_comments
from agentdesk.agents.registry import KNOWN, adapter_of, wiring_of
from agentdesk.errors import Blocked, DeskError, Refused, WrongUsage
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project

_EXCLUDED = b"# agentdesk connect"


class Connection(Record, frozen=True, kw_only=True):
    """What was added to one file. Its id is the file's path."""

    TYPE: ClassVar[str] = "connection"

    state: Literal["connected", "undone"]
    cli: str
    added: Any
    made: str | None = None
    """Its name in a worktree, if the file is of our making."""
    kept: dict[str, Any] = field(default_factory=dict)
    """The outline of what was there before."""


class SettingsEdit(Struct, frozen=True):
    cli: str
    path: Path
    before: str
    after: str
    """Empty where nothing is left. Then the file goes, if it is of our making."""
    added: Any
    """None in an undoing."""
    name: str | None = None
    kept: dict[str, Any] = {}

    @property
    def diff(self) -> str:
        return unified(self.before, self.after)


def plan_connection(project: Project, cli: str) -> list[SettingsEdit]:
    """Work out the edits that would connect a CLI. Nothing is written yet."""
    project.must_be_set_up()
    changes = [_connecting(project, cli, setting) for setting in _settings(project, cli)]
    return [change for change in changes if change.after != change.before]


def plan_undoing(project: Project, cli: str | None = None) -> list[SettingsEdit]:
    if cli is not None:
        _settings(project, cli)  # A name that cannot be connected is wrong usage here too.
    changes = []
    for connection in project.journal.find(Connection, "connected"):
        if cli in (None, connection.cli):
            before = _read(path := Path(connection.id))
            changes.append(SettingsEdit(connection.cli, path, before, _undone(path, before, connection), None))
    return changes


def renew(project: Project) -> list[str]:
    """Connect each connected file again, since the hooks in it name the main tree. Returns what could not be."""
    failures = []
    for connection in project.journal.find(Connection, "connected"):
        path = Path(connection.id)
        settings = [each for each in _settings(project, connection.cli) if path.match(each.path) and path.exists()]
        try:
            apply(project, [_connecting(project, connection.cli, setting, path) for setting in settings])
        except DeskError as error:
            failures.append(f"{connection.cli} is no longer connected: {error.message}")
    return failures


def apply(project: Project, changes: list[SettingsEdit]) -> None:
    for change in changes:
        path = change.path
        if _read(path) != change.before:
            raise Refused(f"{path} has changed since it was shown", "Run the command again.")
        earlier = project.journal.get(Connection, str(path))
        made = change.name if not path.exists() else earlier.made if earlier else None
        if change.added is not None:
            record = Connection(
                id=str(path), state="connected", cli=change.cli, added=change.added, made=made, kept=change.kept
            )
            project.journal.add(Event.CLI_CONNECTED, record)
        if change.after or (path.exists() and not made):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(change.after.encode())
        else:
            path.unlink(missing_ok=True)
        if change.added is None:
            record = Connection(id=str(path), state="undone", cli=change.cli, added=None)
            project.journal.add(Event.CLI_DISCONNECTED, record)
    if changes:
        _exclude_our_files(project)


def _exclude_our_files(project: Project) -> None:
    """Hide the files that we made from git. They would show as changes, and an agent would commit them."""
    path = project.repository.common_dir / "info/exclude"
    ours = {connection.made for connection in project.journal.find(Connection, "connected") if connection.made}
    theirs = re.sub(rb"(?m)^%b\n.*\n" % _EXCLUDED, b"", path.read_bytes() if path.exists() else b"")
    if theirs and not theirs.endswith(b"\n"):
        theirs += b"\n"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(theirs + b"".join(b"%b\n/%b\n" % (_EXCLUDED, name.encode()) for name in sorted(ours)))


def _settings(project: Project, cli: str) -> Sequence[CliSetting]:
    if cli not in KNOWN or not (settings := adapter_of(cli).settings):
        raise WrongUsage(f"there are no settings to connect for '{cli}'", f"Use one of: {', '.join(KNOWN)}.")
    return settings(wiring_of(project, cli))


def _connecting(project: Project, cli: str, setting: CliSetting, path: Path | None = None) -> SettingsEdit:
    path = path or (project.main_tree if setting.serves_all_worktrees else project.repository.here) / setting.path
    before = theirs = _read(path)
    # What an earlier connect added may name a Python that has since moved.
    if (earlier := project.journal.get(Connection, str(path))) and earlier.state == "connected":
        theirs = _undone(path, before, earlier)
    if isinstance(setting.content, str):
        added: Any = appended(path, theirs, setting.content)
        return SettingsEdit(cli, path, before, theirs + added, added, setting.path)
    document = parse(path, theirs, allows_comments=setting.allows_comments)
    must_have_room(path, document, setting.content)
    added = lacking(document, setting.content)
    after = rewritten(before, joined(document, added))
    return SettingsEdit(cli, path, before, after, added, setting.path, outline(document, added))


def _undone(path: Path, text: str, connection: Connection) -> str:
    if isinstance(connection.added, str):
        return text.replace(connection.added, "")
    document = parse(path, text, allows_comments=True)
    left = without(document, connection.added, connection.kept)
    if left == document:
        return text
    return rewritten(text, left) if left or not connection.made or text != without_comments(text) else ""


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise Blocked(f"{path} is not UTF-8", "Save it as UTF-8. Nothing was changed.") from None
