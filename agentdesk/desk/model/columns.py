"""The worktree table's columns: what each says, and how they share a width."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

from msgspec import Struct

from agentdesk.desk.model.needs import situation_of
from agentdesk.desk.render.lines import Line, Tone, toned, width_of
from agentdesk.journal.events import now
from agentdesk.status import words
from agentdesk.status.overview import Overview, Row
from agentdesk.text import one_line

GAP = 2
_BAR_CELLS = 8


class Column(Struct, frozen=True):
    title: str
    cell: Callable[[Row, Overview], Line]
    step: int = 1
    """It widens by so many cells at a time, where its words change often and would push the others about."""


class ColumnNeeds(Struct, frozen=True):
    """The widths that a column's cells ask for."""

    cells: int
    """0 where all of them are empty."""
    urgent: int
    """For those that tell of something wrong."""


def _word(text: str | None, tone: Tone) -> Line:
    return toned(text, tone) if text else words.NOTHING


def _title(row: Row, _: Overview) -> Line:
    return _word(one_line(row.card.title, 500) if row.card and row.card.title != row.name else None, "plain")


def _state(row: Row, overview: Overview) -> Line:
    situation = situation_of(row, overview)
    return _word(situation.words, situation.tone)


def _activity(row: Row, _: Overview) -> Line:
    # Counting seconds would repaint an idle desk.
    if row.worktree.last_activity and (now() - row.worktree.last_activity).total_seconds() < 60:
        return toned("now")
    return words.activity(row.worktree)


def _gates(row: Row, overview: Overview) -> Line:
    if row.worktree.head and not row.worktree.tree:
        return toned("reading…", "quiet")
    run = words.foremost_run(row)
    if run and not run.verdict and not run.shows_red:
        from agentdesk.gates.progress.describe import progress_of  # The first paint needs none of it.

        progress = progress_of(run)
        bar = toned("…", "busy") if progress.fraction is None else _bar(progress.fraction)
        about = f" · {run.gate}" + (" (uncommitted)" if row.uncommitted_runs else "")
        return (*bar, (f" {progress.step}", "busy"), (about, "quiet"))
    return words.gates(row, overview)


def _bar(fraction: float) -> Line:
    whole, half = divmod(int(min(fraction, 1) * _BAR_CELLS * 2), 2)
    return (("━" * whole + "╸" * half, "busy"), ("─" * (_BAR_CELLS - whole - half), "faint"))


COLUMNS = (
    Column("worktree", lambda row, _: toned(row.name, "strong")),
    Column("title", _title),
    Column("branch", lambda row, _: _word(row.worktree.branch, "quiet")),
    Column("agent", lambda row, _: _word(row.agent, "accent")),
    Column("state", _state),
    Column("changes", lambda row, _: words.changes(row.worktree)),
    Column("trunk", lambda row, _: words.distance(row.worktree)),
    Column("active", _activity),
    Column("processes", lambda row, _: words.load(row), step=7),
    Column("claim", lambda row, _: words.claim(row)),
    Column("gates", _gates, step=11),
)
_PLACES = {column.title: place for place, column in enumerate(COLUMNS)}

# Room is given out in this order: a column, the most that it gets in this turn, and whether only for bad news.
_TURNS = (
    ("worktree", 12, False),
    ("state", 20, False),
    ("title", 18, False),
    ("gates", 16, False),
    ("state", 28, False),
    ("title", 28, False),
    ("claim", 20, True),
    ("trunk", 11, True),
    ("gates", 22, False),
    ("changes", 14, False),
    ("trunk", 18, False),
    ("claim", 28, True),
    ("worktree", 24, False),
    ("gates", 33, True),
    ("agent", 8, False),
    ("title", 40, False),
    ("claim", 20, False),
    ("active", 6, False),
    ("processes", 14, False),
    ("gates", 33, False),
    ("branch", 12, False),
    *((title, most, False) for most in (28, 40) for title in ("state", "worktree", "claim", "changes", "branch")),
    ("title", 72, False),
    ("agent", 16, False),
    ("processes", 21, False),
)


def has_aged(cells: Sequence[Line], row: Row, overview: Overview) -> bool:
    """Whether a row that is the same may need other cells by now: the clock moves, and a run's log grows."""
    is_under_way = any(run and not run.verdict for run in (*row.runs.values(), *row.uncommitted_runs.values()))
    return is_under_way or cells[_PLACES["active"]] != _activity(row, overview)


# Most cells are the same from one state to the next.
_width_of = lru_cache(maxsize=8192)(width_of)


def measure(rows: Sequence[Sequence[Line]]) -> list[ColumnNeeds]:
    demands = []
    for place, column in enumerate(COLUMNS):
        cells = {row[place] for row in rows} - {words.NOTHING}
        urgent = [cell for cell in cells if cell[0][1] in ("bad", "warning")]
        widest, widest_urgent = (max(map(_width_of, some), default=0) for some in (cells, urgent))
        rounded = math.ceil(widest / column.step) * column.step
        demands.append(ColumnNeeds(widest and max(rounded, len(column.title)), widest_urgent))
    return demands


def share_out(width: int, demands: Sequence[ColumnNeeds]) -> list[int]:
    """Share a width among the columns, with 0 for those left out. The last one takes what remains."""
    widths, spare = [0] * len(COLUMNS), width + GAP
    for title, most, is_urgent in _TURNS:
        place = _PLACES[title]
        wanted = min(most, demands[place].urgent if is_urgent else demands[place].cells)
        if widths[place]:
            more = min(max(wanted - widths[place], 0), spare)
            widths[place], spare = widths[place] + more, spare - more
        # Bad news is better cut short than left out.
        elif wanted and (least := len(title) if is_urgent else wanted) + GAP <= spare:
            widths[place] = max(min(wanted, spare - GAP), least, len(title))
            spare -= widths[place] + GAP
    widths[-1] += spare
    return widths
