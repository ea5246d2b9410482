"""A run of one gate on one tree."""

import contextlib
import sqlite3
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Literal

import msgspec

from agentdesk.config.read import BadConfig
from agentdesk.config.schema import Gate, WorktreeTable
from agentdesk.fastpath.copied import copied_digest
from agentdesk.fastpath.result_key import digest, result_key, scope_memo
from agentdesk.gates.collect.tracing import Tracing
from agentdesk.gates.reports.cases import Case, Counts
from agentdesk.isolation.siblings import siblings_digest
from agentdesk.isolation.tools import recorded_tools
from agentdesk.processes.job import DetachedJob
from agentdesk.project import Project
from agentdesk.verdict import Verdict

ACTIVE = ("requested", "queued", "running")


class Run(DetachedJob, frozen=True, kw_only=True):
    """The latest run for a key, which is its id. Earlier ones stay in the events."""

    TYPE: ClassVar[str] = "run"
    ACTIVE: ClassVar[tuple[str, ...]] = ACTIVE

    state: Literal["requested", "queued", "running", "finished", "withdrawn"]
    gate: str
    tree: str
    commit: str
    log: str
    worktree: str | None
    card: str | None
    background: bool
    """Nobody waits on it, so it gives way in the line."""
    requested_at: datetime
    started_at: datetime | None = None
    seconds: float | None = None
    verdict: Verdict | None = None
    reason: str | None = None
    reusable: bool = False
    tests: Counts | None = None
    failing: tuple[str, ...] = ()
    complete: bool = False
    """Its report tells of the whole suite."""
    settled: Verdict | None = None
    """The last PASS or FAIL for this key, which a later run is compared with."""
    settled_failing: tuple[str, ...] = ()
    settled_complete: bool = False
    failures_in_a_row: int = 0
    flaky: bool = False
    flaky_tests: tuple[str, ...] = ()
    """Those that have both passed and failed under this key."""
    metrics: dict[str, float] = {}
    urgent: bool = False
    """The person waits on it, so running gates give way to it."""
    superseded: bool = False
    """Its worktree has moved on to another commit."""
    gave_way: int = 0
    """How often it was stopped, and sent back to the line."""
    lock_name: str | None = None
    usual_seconds: float | None = None
    place: int | None = None
    """In the line, from 1."""
    likely_end: datetime | None = None
    is_traced: bool = False
    """It measures a card's proof, and its verdict counts for nothing."""
    overran: bool = False
    """Its command was stopped for stalling, flooding its log or running out of time."""
    first_failure: str | None = None
    """The test that was seen to fail while it ran."""
    suspect: str | None = None
    """A test that failed in its early run. It may yet pass among the others."""
    early_for: str | None = None
    """The run whose likeliest failures this one tries. It counts for nothing itself."""

    @property
    def setup_mark(self) -> str:
        """The mark of the setup's processes.

        It differs from the gate's, since a setup that succeeds may leave a service running.
        """
        return f"{self.mark}-setup"

    @property
    def is_unwanted(self) -> bool:
        return self.superseded and self.background

    @property
    def shows_red(self) -> bool:
        """Whether it has failed, or there is a sign that it will."""
        if self.is_traced or self.state not in ACTIVE:
            return self.verdict is Verdict.FAIL and not self.is_traced
        return bool(self.first_failure or self.suspect)

    @property
    def failure_file(self) -> Path:
        """Holds the message of `first_failure`, or else of `suspect`."""
        return Path(self.folder, "first-failure.txt")

    def cases(self) -> list[Case]:
        try:
            return msgspec.json.decode(Path(self.folder, "cases.json").read_bytes(), type=list[Case])
        except (FileNotFoundError, msgspec.DecodeError):
            return []


def definition(gate: Gate, worktree: WorktreeTable) -> str:
    """A hash of all in the config that can change the gate's verdict."""
    keys = msgspec.structs.asdict(gate)
    # Defaults are left out, so that a key added in a later release voids no result.
    given = {
        field.name: keys[field.name] for field in msgspec.structs.fields(Gate) if keys[field.name] != field.default
    }
    given.pop("when", None)
    kept = [worktree.setup_paths, worktree.incremental] if worktree.setup or worktree.incremental else []
    return digest(msgspec.json.encode([given, worktree.setup, *kept], order="sorted"))


def cold_key(key: str) -> str:
    return f"{key}-cold"


def traced_key(key: str, tracing: Tracing) -> str:
    return f"{key}-{digest(ascii(msgspec.to_builtins(tracing)).encode())}"


class Keys:
    """Result keys under one reading of the config, the copied files, the tools and the siblings."""

    def __init__(self, project: Project, worktree: WorktreeTable) -> None:
        self._project = project
        self.worktree = worktree
        self.copied = copied_digest(str(project.main_tree), list(worktree.copy))
        self.tools = recorded_tools(project.journal).fingerprint
        self.siblings = ""
        with contextlib.suppress(BadConfig):  # With no place for benches, none has a sibling.
            self.siblings = siblings_digest(project.worktrees_dir)
        self.outside = self.copied + self.tools + self.siblings
        self._definitions: dict[Gate, str] = {}

    def of(self, gate: Gate, tree: str) -> str:
        if gate not in self._definitions:
            self._definitions[gate] = definition(gate, self.worktree)
        return result_key(self._scope(gate, tree) if gate.paths else tree, self._definitions[gate], self.outside)

    def last_run(self, gate: Gate, tree: str) -> Run | None:
        run = self._project.journal.get(Run, self.of(gate, tree))
        return run if run and run.state != "withdrawn" else None

    def _scope(self, gate: Gate, tree: str) -> str:
        """Return what stands for the tree in a gate's key.

        Git is asked once for each tree. `status` and the hooks' fast path then find the answer waiting.
        """
        journal, memo = self._project.journal, scope_memo(self._definitions[gate], tree)
        if not (scope := journal.memo(memo, str)):
            from agentdesk.gates.scope import scope_of

            scope = scope_of(self._project.main_tree, tree, gate.paths)
            # On a full or read-only disk the answer still stands.
            with contextlib.suppress(sqlite3.OperationalError):
                journal.remember(memo, scope)
        return scope
