"""Test cases: what every report comes down to, whichever runner wrote it."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

MESSAGE_CHARACTERS = 4000
# A TAP point with no name is called by its number, a Rust doctest by its line, and an object by its address.
_POSITION = re.compile(
    r"(?:(?<=^test )|(?<=::test )|(?<=\(line )|(?<=\.\w\w:)|(?<=<anonymous>:))\d+(?=\)?$)|(?<= at 0x)\w+"
)
_AFTER_A_HOME = re.compile(r"(?=::|\.)")


class CaseOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Case(Struct, frozen=True, gc=False):
    """One run of one test. Several may share an id; only a failure has a message."""

    id: str
    outcome: CaseOutcome
    message: str = ""


class Counts(Struct, frozen=True):
    passed: int
    failed: int
    skipped: int


class Unreadable(Exception):
    """The report proves nothing. The text says why."""


class Incomplete(list[Case]):
    """The cases of a report that broke off. Some failed, and tests that it never reached may fail too."""

    def __init__(self, cases: Iterable[Case], reason: str) -> None:
        super().__init__(cases)
        self.reason = reason


def steady_id(id_: str) -> str:
    """A test's id without the parts that change when something is put above it."""
    return _POSITION.sub("N", id_)


def homes_of(id_: str) -> list[str]:
    """The ids under which a runner might report the package, file or class that holds this test."""
    return [id_[: cut.start()] for cut in _AFTER_A_HOME.finditer(id_)]


def counts(cases: Iterable[Case]) -> Counts:
    tally = Counter(case.outcome for case in cases)
    return Counts(tally[CaseOutcome.PASSED], tally[CaseOutcome.FAILED], tally[CaseOutcome.SKIPPED])


def failing(cases: Iterable[Case]) -> list[str]:
    return list(dict.fromkeys(case.id for case in cases if case.outcome is CaseOutcome.FAILED))
