"""The journal, in SQLite."""

import contextlib
import functools
import inspect
import json
import sqlite3
import threading
import types
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from agentdesk.errors import Blocked
from agentdesk.journal import layout
from agentdesk.journal.events import Event, EventRow, Observation, Record, fold, now
from agentdesk.processes.locks import hold

R = TypeVar("R", bound=Record)
T = TypeVar("T")

_BUSY_SECONDS = 30


class Damaged(Blocked):
    def __init__(self, cause: object, hint: str = "Mend it, keeping the damaged copy, with: agentdesk recover") -> None:
        super().__init__(f"the journal is damaged ({cause})", hint)


def is_damage(error: BaseException) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    is_unreadable = isinstance(error, sqlite3.Error) and str(error).startswith(("no such table", "Could not decode"))
    return isinstance(error, Damaged) or is_unreadable or name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


class Journal:
    def __init__(self, folder: Path, actor: str | None) -> None:
        self.folder = folder
        self.actor = actor
        self.on_commit: Callable[[set[tuple[str, str]]], None] | None = None
        """Called after each transaction that changed records, with the type and the new state of each."""
        self._thread = threading.local()
        folder.mkdir(mode=0o700, exist_ok=True)
        for name in (Path(layout.BELL).parent, layout.WITNESS, layout.HOOKS):
            (folder / name).mkdir(exist_ok=True)
        self._check_format()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Group writes, all or nothing. No other writer runs, so what is read inside still holds at the end."""
        if self._db.in_transaction:
            yield
            return
        self._thread.recorded, self._thread.changed = False, set()
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield
        if self._thread.recorded:
            # SQLite's own files change before a commit is visible, so watchers wake on this one.
            (self.folder / layout.BELL).write_bytes(b"")
        if self._thread.changed and self.on_commit:
            self.on_commit(self._thread.changed)

    def add(self, kind: Event, record: R) -> R:
        """Journal a new record. It takes the place of any with the same id."""
        self._append(kind, record, _to_json(record))
        return record

    def change(self, kind: Event, record: R, **changes: Any) -> R:
        with self.transaction():
            current = self.get(type(record), record.id) or record
            changed = msgspec.structs.replace(current, **changes)
            self._append(kind, changed, _to_json(changes))
        return changed

    def note(self, kind: Event, *, actor: str | None, card: str | None = None, **data: Any) -> None:
        """Journal what somebody else did, or nobody known. It changes no record."""
        with self.transaction():
            self._insert(kind, actor, card, None, None, _to_json(data))

    def get(self, type_: type[R], id_: str) -> R | None:
        rows = self._select(type_, "id = ?", id_.encode(errors="replace").decode())
        return rows[0] if rows else None

    def find(self, type_: type[R], *states: str) -> list[R]:
        """The records in these states, or in any if none is named, oldest first."""
        msgspec.convert(states, _states_type(type_))
        return self._select(type_, f"state IN ({_marks(states)})" if states else "1", *states)

    def next_number(self, type_: type[Record]) -> int:
        (count,) = self._db.execute("SELECT count(*) FROM records WHERE type = ?", (type_.TYPE,)).fetchone()
        return int(count) + 1

    def last_seq(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0])

    def events(self, card: str | None = None, kinds: Collection[Event] = (), after: int = 0) -> Iterator[EventRow]:
        """Read the events lazily, oldest first: only this card's, and of these kinds, where those are given."""
        where = f"seq > {after:d}{' AND card = ?' if card else ''}{f' AND kind IN ({_marks(kinds)})' if kinds else ''}"
        query = f"SELECT seq, at, kind, actor, card, id, data FROM events WHERE {where} ORDER BY seq"
        for seq, at, kind, actor, card_, id_, data in self._db.execute(query, [*([card] if card else []), *kinds]):
            yield EventRow(seq, datetime.fromisoformat(at), kind, actor, card_, id_, json.loads(data))

    def replay(self, after: int = 0) -> None:
        """Rebuild every record from the events; or only apply again those after this one."""
        query = "SELECT seq, type, id, data FROM events WHERE type NOT NULL AND seq > ? ORDER BY seq"
        with self.transaction():
            if not after:
                self._db.execute("DELETE FROM records")
            for row in self._db.execute(query, (after,)):
                self._apply(*row)

    def rewrite_paths(self, moved: Callable[[str], str]) -> None:
        """Journal a change to every record that holds an absolute path which has moved. Ids stay."""

        def rewritten(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: each if key == "id" else rewritten(each) for key, each in value.items()}
            if isinstance(value, list):
                return list(map(rewritten, value))
            return moved(value) if isinstance(value, str) and value.startswith("/") else value

        with self.transaction():
            for type_, id_, data in self._db.execute("SELECT type, id, data FROM records").fetchall():
                fields = json.loads(data)
                if changes := {key: value for key, value in rewritten(fields).items() if value != fields[key]}:
                    seq = self._insert(Event.PATHS_MOVED, self.actor, None, type_, id_, change := json.dumps(changes))
                    self._apply(seq, type_, id_, change)

    def observed(self, name: str, type_: type[T]) -> T | None:
        """The latest observation of this name. Release 0.1.0 kept them as memos."""
        if not (observation := self.get(Observation, name)):
            return self.memo(name, type_)
        return None if observation.value is None else msgspec.convert(observation.value, type_)

    def observe(self, name: str, value: object) -> None:
        """Journal an observation, unless it is the same as the last."""
        observation = Observation(id=name, value=json.loads(_to_json(value)))
        if self.get(Observation, name) != observation:
            self.add(Event.OBSERVED, observation)

    def count_records(self) -> tuple[int, int]:
        """How many records there are, and how many of them are readable."""
        records, readable = self._db.execute("SELECT count(*), total(json_valid(data)) FROM records").fetchone()
        return records, int(readable)

    def count_behind(self, after: int) -> int:
        """How many records lack their latest change, among the events after this one."""
        query = """
            SELECT last.data, records.data FROM (
                SELECT type, id, data, max(seq) FROM events WHERE seq > ? AND type NOT NULL GROUP BY type, id
            ) AS last LEFT JOIN records USING (type, id)
        """
        rows = self._db.execute(query, [after])
        return sum(not record or not json.loads(data).items() <= json.loads(record).items() for data, record in rows)

    def memo(self, name: str, type_: type[T]) -> T | None:
        row = self._db.execute("SELECT data FROM memos WHERE name = ?", (name,)).fetchone()
        try:
            return msgspec.convert(json.loads(row[0]), type_) if row else None
        except msgspec.ValidationError:
            return None  # written in another shape, by another release

    def remember(self, name: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO memos VALUES (?, ?)", (name, _to_json(value)))

    def version(self) -> int:
        """A number that changes when another connection commits."""
        return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def damage(self) -> str | None:
        (result,) = self._db.execute("PRAGMA quick_check(1)").fetchone()
        return None if result == "ok" else str(result)

    def close(self) -> None:
        """Close this thread's connection. Closing the last one leaves the whole journal in one file."""
        self._db.close()
        del self._thread.db

    @property
    def _db(self) -> sqlite3.Connection:
        if not hasattr(self._thread, "db"):
            self._thread.db = sqlite3.connect(
                self.folder / layout.DATABASE, timeout=_BUSY_SECONDS, isolation_level=None
            )
            self._thread.db.execute("PRAGMA synchronous = NORMAL")
        connection: sqlite3.Connection = self._thread.db
        return connection

    def _check_format(self) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > layout.FORMAT_VERSION:
            raise Blocked(
                f"the journal has format {version}, and this agentdesk reads up to {layout.FORMAT_VERSION}",
                "Upgrade agentdesk.",
            )
        if version == 0:
            # Switching to WAL does not wait for other connections; it fails.
            with hold(self.folder / "locks/journal"):
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(layout.SCHEMA)

    def _select(self, type_: type[R], where: str, *values: str) -> list[R]:
        query = f"SELECT data FROM records WHERE type = ? AND {where} ORDER BY seq"
        rows = self._db.execute(query, (type_.TYPE, *values))
        try:
            return [msgspec.convert(json.loads(data), type_) for (data,) in rows]
        except json.JSONDecodeError:
            raise Damaged(f"a {type_.TYPE} record is unreadable") from None

    def _append(self, kind: Event, record: Record, data: str) -> None:
        card = record.id if record.TYPE == "card" else getattr(record, "card", None)
        # What could not be read back is refused now, while the fault is still the writer's.
        msgspec.convert(msgspec.to_builtins(record), type(record))
        with self.transaction():
            seq = self._insert(kind, self.actor, card, record.TYPE, record.id, data)
            self._apply(seq, record.TYPE, record.id, data)
            self._thread.changed.add((record.TYPE, record.state))

    def _insert(self, kind: Event, *columns: str | None) -> int:
        self._thread.recorded = True
        at = msgspec.to_builtins(now())
        query = "INSERT INTO events (at, kind, actor, card, type, id, data) VALUES (?, ?, ?, ?, ?, ?, ?)"
        return self._db.execute(query, (at, kind, *columns)).lastrowid or 0

    def _apply(self, seq: int, type_: str, id_: str, data: str) -> None:
        change, before = json.loads(data), None
        query = "SELECT seq, data FROM records WHERE type = ? AND id = ?"
        # A change keeps the record's place in the order.
        if "id" not in change and (found := self._db.execute(query, (type_, id_)).fetchone()):
            seq, before = found[0], json.loads(found[1])
        if not (fields := fold(before, change)):
            raise Damaged(f"the {type_} {id_} has no record")
        row = (type_, id_, fields["state"], seq, json.dumps(fields))
        self._db.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", row)


@functools.cache
def _states_type(type_: type[Record]) -> Any:
    declared = (inspect.get_annotations(base).get("state") for base in type_.__mro__)
    return types.GenericAlias(list, next(filter(None, declared)))


def _marks(values: Collection[str]) -> str:
    return ", ".join("?" * len(values))


def _to_json(value: object) -> str:
    # Not msgspec's encoder, which refuses the surrogates in a file name that is not UTF-8.
    return json.dumps(msgspec.to_builtins(value))
