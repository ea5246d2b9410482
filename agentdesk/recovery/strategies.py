"""The ways to get a sound journal back, from the cheapest to the last resort."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from agentdesk.journal import layout
from agentdesk.journal.store import Damaged, Journal
from agentdesk.project import Setup
from agentdesk.text import count

_MEMO = "checkpoint"


class Account(Struct, frozen=True):
    """What a recovery did, and what it could not."""

    strategy: str
    done: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    set_aside: str | None = None

    @property
    def lines(self) -> list[str]:
        return [*self.done, *(f"could not be recovered: {line}" for line in self.lost)]


Strategy = Callable[[Path], Account | None]
"""Takes the journal's folder. With None, or on meeting damage, it leaves the work to the next strategy."""


class _Cursor(Struct, frozen=True):
    """The checkpoint: the event up to which the records were found to agree with the events."""

    seq: int = 0
    records: int = 0


def from_checkpoint(folder: Path) -> Account | None:
    """Keep the records, and apply the events since the checkpoint that they lack. None if the journal is not sound."""
    journal = Journal(folder, None)
    if journal.damage() or is_forgotten(journal):
        return None
    cursor = journal.memo(_MEMO, _Cursor) or _Cursor()
    # In this order, so that what others write meanwhile cannot look like a loss.
    seq = journal.last_seq()
    records, readable = journal.count_records()
    if (seq and not records) or readable < records or records < cursor.records or seq < cursor.seq:
        return None
    behind = journal.count_behind(cursor.seq)
    if behind:
        journal.replay(after=cursor.seq)
    journal.remember(_MEMO, _Cursor(seq, records))
    return Account("checkpoint", (f"brought {count(behind, 'record')} up to date from the events",) if behind else ())


def by_replay(folder: Path) -> Account | None:
    journal = Journal(folder, None)
    if journal.damage():
        return None
    with journal.transaction():
        journal.replay()
        if is_forgotten(journal):
            raise Damaged("its first events are gone")
    journal.remember(_MEMO, None)
    return Account("replay", ("rebuilt every record from the events",))


def is_forgotten(journal: Journal) -> bool:
    """Whether the journal was emptied or deleted: the hooks are in place, and it knows nothing of them."""
    return (journal.folder / layout.HOOK_SETTINGS).exists() and not journal.get(Setup, "setup")
