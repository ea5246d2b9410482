"""The three verdicts, and the findings that explain them."""

from collections.abc import Collection
from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Verdict(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    BLOCKED = "BLOCKED"

    @property
    def exit_status(self) -> int:
        return {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.BLOCKED: 3}[self]

    @property
    def symbol(self) -> str:
        return {Verdict.PASS: "✓", Verdict.FAIL: "✗", Verdict.BLOCKED: "?"}[self]


# Stored in the journal and public in JSON, so a kind is never renamed or removed.
FindingKind = Literal[
    # What would go out
    "secret",
    "artefact",
    "submodule_unpublished",
    # A landing
    "approval",
    "baseline_unknown",
    "ci_failed",
    "conflict",
    "flaky",
    "metric_worse",
    "no_gates",
    "not_finished",
    "remote_mismatch",
    "remote_rewritten",
    "test_regressed",
    "trunk_red",
    "uncommitted",
    # Claims and shortcuts
    "claim_false",
    "config_changed",
    "data_removed",
    "hollow_test",
    "known_red_void",
    "not_read",
    "outside_edit_set",
    "silenced",
    "suspect_code",
    "test_removed",
    "test_rewritten",
    "test_skipped",
    "untested",
    # Reviews
    "no_skeptic",
    "review",
    "same_family",
    # Retries
    "max_attempts",
    "rejected",
    "same_failure",
    # Briefs
    "bad_brief",
    "bad_glob",
    "bug",
    "missing_key",
    "missing_path",
    "missing_symbol",
    "no_answer",
    "too_large",
    "uncovered",
    "unverifiable",
    "violated",
]
Severity = Literal["refuse", "ask", "note"]


class Finding(Struct, frozen=True):
    """A fact about a change, with a severity that says whether it refuses, asks or only notes."""

    kind: FindingKind
    severity: Severity
    message: str


def overall(verdicts: Collection[Verdict]) -> Verdict:
    if Verdict.FAIL in verdicts:
        return Verdict.FAIL
    # Where nothing was checked, nothing passed.
    if not verdicts or Verdict.BLOCKED in verdicts:
        return Verdict.BLOCKED
    return Verdict.PASS
