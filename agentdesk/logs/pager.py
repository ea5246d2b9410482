"""Where the person is in a log, and what they see there. Every method may read the file."""

from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import msgspec

from agentdesk.logs.file import LogChange, LogFile
from agentdesk.logs.rows import LogRow, Place, places_above, rows_from
from agentdesk.logs.search import FAILURE, Query, matches_in, search

# A progress bar can be any length and still one row, so the last page gives up looking for more.
_LAST_PAGE_BYTES = 1024 * 1024
_ROWS_ABOVE_MATCH = 2


class Page(msgspec.Struct, frozen=True):
    path: Path
    rows: tuple[LogRow, ...] = ()
    paused_at_percent: int | None = None
    match: Place | None = None
    notices: tuple[str, ...] = ()
    problem: str = ""


class Pager:
    def __init__(self, path: Path) -> None:
        self.log = LogFile(path)
        self._width, self._height = 80, 24
        self._top: Place | None = None  # None while following.
        self._query: Query | None = None
        self._match: Place | None = None
        self._search: Iterator[Place | int] | None = None
        self._notice = ""
        self._problem = ""

    @property
    def searching(self) -> bool:
        return self._search is not None

    def refresh(self) -> bool:
        """Catch up with the file. True if there is something new to show."""
        problem, self._problem = self._problem, ""
        try:
            change = self.log.refresh()
        except OSError as error:
            self.log.close()
            self._problem = f"Cannot read this log ({error.strerror}): {self.log.path}"
            return self._problem != problem
        if change in (LogChange.OPENED, LogChange.TRUNCATED, LogChange.ROTATED):
            self._top = self._match = self._search = None
            self._notice = "" if change is LogChange.OPENED else f"log {change.value}"
        return change is not None or bool(problem)

    def page(self) -> Page:
        rows = self._rows()
        notices = (self._notice, "log deleted" if self.log.deleted else "")
        percent = None
        if self._top is not None:
            percent = 100 * self.log.piece_at(rows[-1].place.offset).end // self.log.size if rows else 100
        return Page(
            self.log.path,
            tuple(self._marked(rows, self._query) if self._query else rows),
            paused_at_percent=percent,
            match=self._match,
            notices=tuple(filter(None, notices)),
            problem=self._problem,
        )

    def resize(self, width: int, height: int) -> None:
        self._width, self._height = width, max(height, 1)

    def scroll(self, rows: int) -> None:
        if rows < 0:
            self._go(self._above(self._first_place(), -rows))
        elif self._top is not None and (below := list(islice(self._rows_from(self._top), rows + 1))):
            self._go(max(self._top, min(below[-1].place, self._last_page())))

    def go_to_start(self) -> None:
        self._go(Place(0))

    def follow(self) -> None:
        self._go(None)

    def toggle_follow(self) -> None:
        self._go(self._first_place() if self._top is None else None)

    def find(self, query: Query) -> None:
        """Start a search from the top of the page. `search_on` does the work."""
        self._query, self._match = query, None
        self.find_next()

    def find_first_failure(self) -> None:
        self._query, self._match = FAILURE, None
        self._search = search(self.log, FAILURE, Place(0, -1))

    def find_next(self, backwards: bool = False) -> None:
        if self._query is None:
            self._notice = "search with / first"
            return
        if self._match and self._is_on_page(self._match):
            origin = self._match
        else:
            top = self._first_place()
            origin = Place(top.offset, top.column - 1)
        self._search = search(self.log, self._query, origin, backwards=backwards)

    def search_on(self) -> None:
        """Take one short step of the search under way."""
        if self._search is None or self._query is None:
            return
        step = next(self._search, None)
        if isinstance(step, int):
            self._notice = f"searching {step}%, esc cancels"
            return
        self._search, self._match = None, step
        if step is None:
            self._notice = self._query.nothing_found
        elif self._is_on_page(step):
            self._go(self._first_place())
        else:
            # The match's own row is the first to start before the character after it.
            rows = 1 + min(_ROWS_ABOVE_MATCH, self._height // 3)
            self._go(min(self._above(Place(step.offset, step.column + 1), rows), self._last_page()))

    def cancel_search(self) -> None:
        self._query = self._match = self._search = None
        self._notice = ""

    def _go(self, top: Place | None) -> None:
        self._top, self._notice = top, ""

    def _first_place(self) -> Place:
        return self._last_page() if self._top is None else self._top

    def _last_page(self) -> Place:
        return self._above(Place(self.log.size), self._height, floor=self.log.size - _LAST_PAGE_BYTES)

    def _above(self, place: Place, rows: int, floor: int = 0) -> Place:
        return min(islice(places_above(self.log, place, self._width, floor), rows), default=place)

    def _rows_from(self, place: Place) -> Iterator[LogRow]:
        return rows_from(self.log, place, self._width)

    def _rows(self) -> list[LogRow]:
        return list(islice(self._rows_from(self._first_place()), self._height))

    def _is_on_page(self, place: Place) -> bool:
        return any(row.holds(place) for row in self._rows())

    def _marked(self, rows: list[LogRow], query: Query) -> Iterator[LogRow]:
        for offset, rows_of_piece in groupby(rows, lambda row: row.place.offset):
            matches = matches_in(self.log, self.log.piece_at(offset), query)
            for row in rows_of_piece:
                left, right = row.place.column, row.place.column + len(row.text)
                own = (match for match in matches if match.start < right and match.stop > left)
                yield msgspec.structs.replace(
                    row, matches=tuple(range(match.start - left, match.stop - left) for match in own)
                )
