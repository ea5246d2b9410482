"""Everything that keeps the desk up to date. Each job has a thread, so that none waits behind another."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from agentdesk.agents.runtime.ending import reap_dead_sessions
from agentdesk.agents.session import live_workers
from agentdesk.config import FILE_NAME
from agentdesk.desk.jobs import RepeatingJob
from agentdesk.desk.model.build import CardSeqs, build_state
from agentdesk.desk.model.state import DeskState
from agentdesk.desk.model.worktree_cache import WorktreeCache
from agentdesk.gates.scheduling.auto import Head, dormant, take_turns
from agentdesk.guard.catch_up import catch_up
from agentdesk.journal.events import now
from agentdesk.landing.undo.notice import notice_plain_git
from agentdesk.processes.usage import Meter, ProcessUsage
from agentdesk.project import Project
from agentdesk.status.ask_desk import FEWEST_WORKTREES
from agentdesk.status.outlook import WorktreeOutlook, read_outlooks
from agentdesk.status.overview import Overview, Problem, TrunkStatus, assemble, read_standing

if TYPE_CHECKING:
    from agentdesk.desk.model.clean_worktrees import CleanWorktrees
    from agentdesk.watch.watcher import WatchedChanges, Watcher

# Time for a hook to leave its note, which says who moved HEAD.
_HOOK_SECONDS = 0.3
_PROGRESS_SECONDS = 0.4
_BATCH_SECONDS = 0.1
_AUDIT_SECONDS = 300
_FIRST_AUDIT_SECONDS = 2
_AGENT_SECONDS = 1.0
_FOLLOW_SECONDS = 5
# Time for the `status` that asked to finish, before the desk reads what it could not answer for.
_STATUS_SECONDS = 0.5
# With nothing to wake them, these two look again for what no event tells of. Each costs more with every worktree,
# so beyond `_USUAL_WORKTREES` it rests longer.
_ASSEMBLE_SECONDS, _SURVEY_SECONDS = 10, 60
_USUAL_WORKTREES = 150


class Feed:
    """Runs the repeating jobs. `show` and `warn` are called on their threads, and should post a message and return."""

    def __init__(
        self, project: Project, show: Callable[[DeskState], object], warn: Callable[[Sequence[Problem]], object]
    ) -> None:
        self._project, self._show, self._warn = project, show, warn
        self._standing: tuple[Project, TrunkStatus] | None = None
        self._desk_state: DeskState | None = None
        self._usage: Mapping[Path, Sequence[ProcessUsage]] = {}
        self._outlooks: Mapping[Path, WorktreeOutlook] = {}
        self._watcher: Watcher | None = None
        self._clean: CleanWorktrees | None = None
        self._dormant: frozenset[Head] | None = None
        self._last_seen: dict[str, object] = {}
        self._meter, self._seqs = Meter(), CardSeqs()
        self._cache = WorktreeCache(lambda: self._assembling.wake(_BATCH_SECONDS))

        report = self._report_problems
        self._assembling = RepeatingJob("read the journal", self._assemble, report)
        self._surveying = RepeatingJob("read the worktrees", self._survey, report)
        self._checking = RepeatingJob("check the set-up", self._check_standing, report, every=60)
        self._guarding = RepeatingJob("guard the main tree", self._guard, report)
        self._gating = RepeatingJob("gate new commits", self._take_turns, report)
        self._metering = RepeatingJob("list the processes", self._read_usage, report, every=5)
        self._forecasting = RepeatingJob("look for conflicts", self._forecast, report)
        self._reaping = RepeatingJob("look after the agents", self._reap_sessions, report)
        self._auditing = RepeatingJob("audit the benches", self._audit, report, every=_AUDIT_SECONDS)
        # It repeats, since it passes over a change that comes while a landing is under way.
        self._noticing = RepeatingJob("look for reverted cards", self._notice_plain_git, report, every=60)
        self._following = RepeatingJob("follow the pull requests", self._follow, report)
        self._polling = RepeatingJob("watch for changes", self._poll, report, every=2)
        self._answering = RepeatingJob("read the clean worktrees for `status`", self._read_clean, report)
        self._jobs = (
            self._answering,
            *(self._polling, self._gating, self._guarding, self._checking, self._reaping, self._auditing),
            *(self._surveying, self._metering, self._forecasting, self._noticing, self._following, self._assembling),
        )

    def start(self) -> None:
        self._surveying.wake()

    def stop(self) -> None:
        if self._clean:
            self._clean.close()
        for job in self._jobs:
            job.stop()
        if self._watcher:
            self._watcher.stop()

    def refresh(self) -> None:
        self._assembling.wake()

    def _on_changes(self, changes: "WatchedChanges") -> None:
        about_main = changes.refs or self._project.main_tree in changes.worktrees
        if changes.journal:
            self._assembling.wake()
        if changes.worktrees or changes.refs or changes.listing:
            self._cache.invalidate(changes.worktrees)
            self._surveying.wake()
        if changes.refs:
            self._forecasting.put_off(_HOOK_SECONDS)
            self._noticing.put_off(_HOOK_SECONDS)
        if about_main or changes.hooks:
            self._checking.wake()
        if about_main or changes.witness:
            self._guarding.put_off(_HOOK_SECONDS)

    def _survey(self) -> None:
        if not self._watcher:
            from agentdesk.watch.watcher import Watcher  # Slow to import, and the first paint needs none.

            # Nothing is read before it is watched, so that no change falls between the two.
            self._watcher = Watcher(self._project.repository.common_dir, self._on_changes)
            for job in (self._checking, self._guarding, self._polling):
                job.wake()
            self._auditing.wake(_FIRST_AUDIT_SECONDS)
        if not self._cache.readings:
            # The trunk's verdict waits for no other worktree.
            self._cache.survey(self._project, self._watcher, only=self._project.main_tree)
            self._gating.wake()
        self._cache.survey(self._project, self._watcher)
        if self._dormant is None:
            self._dormant = dormant(self._heads(), self._project.main_tree, now())
            self._metering.wake()
        self._assembling.wake()
        self._gating.wake()
        self._surveying.wake(self._rest(_SURVEY_SECONDS))
        if len(self._cache.states) >= FEWEST_WORKTREES and not (self._clean and self._clean.is_answering):
            self._answering.wake(_STATUS_SECONDS)

    def _read_clean(self) -> None:
        """It runs once at first, and then only after a question, so it costs an idle desk nothing."""
        if not (self._watcher and (open_watches := self._watcher.open_in_order)):
            return
        if not self._clean:
            from agentdesk.desk.model.clean_worktrees import CleanWorktrees  # The first paint needs none of it.

            self._clean = CleanWorktrees(self._project, open_watches, lambda: self._answering.wake(_STATUS_SECONDS))
        states = () if self._watcher.problem else self._cache.states.values()
        self._clean.read({state.path: state.head for state in states if state.head and state.dirty is False})

    def _check_standing(self) -> None:
        before, project = self._project, self._project.fresh()
        # This also reads the config, after which `assemble` starts no process.
        self._standing = project, read_standing(project)
        self._project = project
        self._assembling.wake()
        self._following.wake(_HOOK_SECONDS if self._changed("forge", project.lenient_config.forge) else _FOLLOW_SECONDS)
        if (project.lenient_config, project.setup) != (before.lenient_config, before.setup):
            self._surveying.wake()

    def _assemble(self) -> None:
        # Counted first, so that a count never runs ahead of its state.
        readings = dict(self._cache.readings)
        if not self._standing or not (states := list(self._cache.states.values())):
            return
        project, standing = self._standing
        overview = assemble(project, standing, states, self._usage, self._outlooks)
        desk_state = build_state(project, overview, readings, self._seqs, self._desk_state)
        if desk_state != self._desk_state:
            self._desk_state = desk_state
            self._show(desk_state)
        self._follow_up(overview)
        self._assembling.wake(self._rest(_ASSEMBLE_SECONDS))

    def _rest(self, seconds: float) -> float:
        return seconds * max(1, len(self._cache.states) / _USUAL_WORKTREES)

    def _follow_up(self, overview: Overview) -> None:
        """Wake the jobs that the journal's latest events bear on."""
        if overview.active or overview.prompts:
            # No bell rings as a log grows, or when an asker or a supervisor dies.
            self._assembling.wake(_PROGRESS_SECONDS)
        if self._changed("runs", {run.folder for run in overview.active}):
            self._gating.wake()
            self._guarding.put_off(_HOOK_SECONDS)
        if not all(run.is_alive for run in overview.active):
            self._guarding.wake(_HOOK_SECONDS)
        if any(row.session and row.session.state != "exited" for row in overview.rows) or overview.prompts:
            self._reaping.wake(_AGENT_SECONDS)
        # Git lists a card's worktree before the journal says where its changes are counted from.
        based = {row.worktree.path for row in overview.rows if row.card and row.card.base}
        if self._changed("based", based):
            self._cache.invalidate(based)
            self._surveying.wake()
        heads = [(row.name, row.worktree.head, row.card and row.card.state) for row in overview.rows]
        if self._changed("heads", heads):
            self._forecasting.put_off(_HOOK_SECONDS)
        # A change to a copied file voids results, and git does not see it.
        if self._changed("unrun", [row.worktree.tree for row in overview.rows if None in row.runs.values()]):
            self._gating.wake()
        if self._project.fresh().setup != self._project.setup:
            self._checking.wake()

    def _guard(self) -> None:
        if not catch_up(self._project.fresh()):
            self._guarding.wake(_HOOK_SECONDS)

    def _notice_plain_git(self) -> None:
        notice_plain_git(self._project.fresh())

    def _follow(self) -> None:
        if self._project.lenient_config.forge and self._project.setup:
            from agentdesk.landing.pull_request.poll import poll  # slow to import, and seldom configured

            poll(self._project)
            self._following.wake(_FOLLOW_SECONDS)

    def _reap_sessions(self) -> None:
        reap_dead_sessions(self._project)
        if live_workers(self._project):
            self._reaping.wake(_AGENT_SECONDS)

    def _take_turns(self) -> None:
        def is_due(head: Head) -> bool:
            return head.worktree == self._project.main_tree or not (self._dormant is None or head in self._dormant)

        if heads := list(filter(is_due, self._heads())):
            take_turns(self._project.fresh(), heads)

    def _audit(self) -> None:
        from agentdesk.recovery.audit import audit_if_due  # The first paint needs none of it.

        audit_if_due(self._project.fresh())

    def _heads(self) -> list[Head]:
        """The worktrees' commits, less those in the middle of a rebase or the like."""
        return [
            Head(state.path, state.head, state.tree, state.committed_at)
            for state in self._cache.states.values()
            if state.head and state.tree and state.committed_at and not (state.operation or state.missing)
        ]

    def _forecast(self) -> None:
        rows = self._desk_state.overview.rows[1:] if self._desk_state else ()
        heads = {row.worktree.path: (row.name, row.worktree.head) for row in rows if row.worktree.head}
        self._outlooks = read_outlooks(self._project, heads) if heads else {}
        self._assembling.wake()

    def _read_usage(self) -> None:
        before, self._usage = self._usage, self._meter.read(self._cache.states)
        if self._usage != before:
            self._assembling.wake()

    def _poll(self) -> None:
        """Look for what no event tells of: a writer killed before it rang the bell, and a config that git ignores."""
        if self._watcher and self._changed("watcher", self._watcher.problem):
            self._report_problems()
        if self._changed("journal", self._project.journal.version()):
            self._assembling.wake()
        saved_at = None
        with contextlib.suppress(OSError):
            saved_at = (self._project.main_tree / FILE_NAME).stat().st_mtime_ns
        if self._changed("config", saved_at):
            self._checking.wake()

    def _changed(self, name: str, value: object) -> bool:
        before, self._last_seen[name] = self._last_seen.get(name), value
        return value != before

    def _report_problems(self) -> None:
        slow = self._watcher.problem if self._watcher else None
        self._warn([*(job.problem for job in self._jobs if job.problem), *([Problem(slow, "")] if slow else [])])
