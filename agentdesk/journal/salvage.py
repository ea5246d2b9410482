"""Copying all that can still be read of a damaged journal into a new one."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from agentdesk.journal import layout
from agentdesk.journal.events import Event, fold, now

_SMALLEST_ROW_BYTES = 20
_ADD_EVENT = "INSERT INTO events (seq, at, kind, actor, card, type, id, data) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
# Events with gaps may leave a record as it once was. That does no harm to these; but a spent waiver, a
# delivered answer or an overturned verdict must not come back.
_SAFE_WHEN_STALE = {"card": None, "setup": None, "queue": None, "prompt": "pending", "alarm": "open"}

_Records = dict[tuple[str, str], dict[str, Any]]


class Salvaged(Struct, frozen=True):
    events: int
    every_event: bool
    every_record: bool

    @property
    def is_whole(self) -> bool:
        return self.every_event or self.every_record


class _Table:
    """A damaged table, which yields its rows in order and steps over the pages that cannot be read."""

    def __init__(self, database: Path, name: str, columns: str) -> None:
        self._database = database
        self._query = f"SELECT rowid, {columns}, data FROM {name} WHERE rowid > ? ORDER BY rowid"
        self.has_gaps = False

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        after, stride = 0, 1
        most = sum(file.stat().st_size for file in self._database.parent.glob(f"{layout.DATABASE}*"))
        with contextlib.closing(sqlite3.connect(self._database)) as db:
            while after <= most // _SMALLEST_ROW_BYTES:
                try:
                    db.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file that was cut short
                    for row in db.execute(self._query, [after]):
                        after, stride = max(after, row[0]), 1
                        if _is_object(row[-1]):
                            yield row
                        else:
                            self.has_gaps = True
                    return
                except sqlite3.DatabaseError:
                    self.has_gaps = True
                    after, stride = after + stride, stride * 2


def salvage(damaged: Path, new: Path) -> Salvaged:
    """Copy the readable events of a damaged journal into the empty one, `new`. A replay then makes the records."""
    with contextlib.closing(sqlite3.connect(new)) as db, db:
        events = _Table(damaged, "events", "at, kind, actor, card, type, id")
        db.executemany(_ADD_EVENT.replace("INSERT", "INSERT OR IGNORE"), events)
        number, last = db.execute("SELECT count(*), max(seq) FROM events").fetchone()
        folded, has_orphans = _fold(db)
        if number == last and not events.has_gaps and not has_orphans:
            return Salvaged(number, every_event=True, every_record=False)
        table = _Table(damaged, "records", "seq, type, id")
        standing = {(type_, id_): json.loads(data) for _, _, type_, id_, data in sorted(table, key=_by_seq)}
        every_record = bool(standing) and not table.has_gaps and standing.keys() >= folded.keys()
        stale = {key: record for key, record in folded.items() if _is_safe(key[0], record)}
        # What is left of the events is history from here on. The records start afresh.
        db.execute("UPDATE events SET type = NULL")
        at = msgspec.to_builtins(now())
        for (type_, id_), record in (stale | standing).items():
            card = id_ if type_ == "card" else record.get("card")
            db.execute(_ADD_EVENT, [None, at, Event.RECORD_SALVAGED, None, card, type_, id_, json.dumps(record)])
        return Salvaged(number, every_event=False, every_record=every_record)


def _fold(db: sqlite3.Connection) -> tuple[_Records, bool]:
    """The records that these events make, and whether any changes a record that none began."""
    records: _Records = {}
    has_orphans = False
    for type_, id_, data in db.execute("SELECT type, id, data FROM events WHERE type NOT NULL ORDER BY seq"):
        if record := fold(records.get((type_, id_)), json.loads(data)):
            records[type_, id_] = record
        else:
            has_orphans = True
    return records, has_orphans


def _is_safe(type_: str, record: dict[str, Any]) -> bool:
    return type_ in _SAFE_WHEN_STALE and _SAFE_WHEN_STALE[type_] in (None, record.get("state"))


def _by_seq(row: tuple[Any, ...]) -> int:
    return row[1] if isinstance(row[1], int) else 0


def _is_object(data: object) -> bool:
    try:
        return isinstance(data, str) and isinstance(json.loads(data), dict)
    except ValueError:
        return False
