"""Asking for verdicts: from the journal, from a run in progress, or from a new supervisor."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from agentdesk.caller import AGENT
from agentdesk.cards.card import card_at
from agentdesk.config.schema import Config, Gate, WorktreeTable
from agentdesk.errors import Blocked
from agentdesk.gates.collect.tracing import Tracing
from agentdesk.gates.launch import next_launch
from agentdesk.gates.run import ACTIVE, Keys, Run, cold_key, traced_key
from agentdesk.gates.scheduling.durations import usual_seconds
from agentdesk.git.repository import commit_of, tree_of
from agentdesk.journal.events import Event, now
from agentdesk.project import Project
from agentdesk.verdict import Verdict

_POLL_SECONDS = 0.02
# For this long a run is looked at more often, since the usual pause would be much of its time.
_SHORT_RUN_SECONDS = 0.2
_EARLY = "trying the likeliest failures"
_GIGABYTE = 1 << 30

Watch = Callable[[Run], None]


class _Red(Exception):
    pass


class Order(Struct, frozen=True):
    """All that a supervisor needs. It never reads the config, which may change while it waits."""

    key: str
    gate: Gate
    worktree: WorktreeTable
    copied: str
    main_tree: str
    benches: str
    parallel: int
    cold: bool = False
    tools: str = ""
    siblings: str = ""
    tracing: Tracing | None = None
    tells_early: bool = False
    """Its first failure is news, unlike that of a run which is made to learn about the tests."""

    @property
    def outside(self) -> str:
        """A digest of everything beyond the tree that a setup may have used."""
        return self.copied + self.tools + self.siblings


class Result(Struct, frozen=True):
    run: Run
    cached: bool

    @property
    def verdict(self) -> Verdict:
        return self.run.verdict or Verdict.BLOCKED


class Snapshot(Struct, frozen=True):
    """The uncommitted work last gated in a worktree."""

    head: str
    tree: str


def parallel_runs(config: Config) -> int:
    """How many gates may run at once.

    By default each gets two cores and 2 GB, but there are never so few that one hung run stops all others.
    """
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return config.bench.parallel or max(2, min((os.cpu_count() or 1) // 2, memory // (2 * _GIGABYTE), 8))


def snapshot(project: Project, worktree: Path) -> str:
    """A commit of the worktree as it stands. The later real commit has the same tree, and so its results."""
    from agentdesk.git.checkout.submodules import edited_submodule
    from agentdesk.git.snapshot import commit_tree, nested_repositories, snapshot_tree

    if edited := edited_submodule(worktree):
        raise Blocked(
            f"the submodule {edited.relative_to(worktree)} has uncommitted changes, which a gate would not see",
            "Commit them in the submodule, then try again.",
        )
    head = commit_of(worktree, "HEAD")
    tree = snapshot_tree(worktree, without=nested_repositories(worktree))
    project.journal.remember(f"snapshot {worktree.as_uri()}", Snapshot(head, tree))
    return commit_tree(worktree, tree, [head], "Uncommitted changes")


def last_snapshot(project: Project, worktree: Path) -> Snapshot | None:
    return project.journal.memo(f"snapshot {worktree.as_uri()}", Snapshot)


def request(
    project: Project,
    commit: str,
    gates: Sequence[Gate],
    *,
    worktree: Path | None = None,
    rerun: bool = False,
    background: bool = False,
    config: Config | None = None,
    cold: bool = False,
    tracing: Tracing | None = None,
    early_for: Run | None = None,
) -> list[Result]:
    """Start whatever is neither known nor under way, and return at once.

    A `cold` run has a new bench to itself. It has a key of its own, as a run with `tracing` has.
    """
    project.must_be_set_up()
    config = config or project.config
    journal, keys = project.journal, Keys(project, config.worktree)
    tree = tree_of(project.main_tree, commit)
    card = card_at(project, worktree) if worktree else None
    main_tree, benches = str(project.main_tree), str(project.worktrees_dir / "benches")
    urgent = not background and project.caller.actor != AGENT and not (tracing and tracing.gives_way)
    results, started = [], []
    for gate in gates:
        key = cold_key(keys.of(gate, tree)) if cold else keys.of(gate, tree)
        key = traced_key(key, tracing) if tracing else key
        with journal.transaction():
            last = journal.get(Run, key)
            if last and last.reusable and not rerun:
                results.append(Result(last, cached=True))
                continue
            if last and last.is_alive:
                if (last.background and not background) or (urgent and not last.urgent):
                    last = journal.change(Event.GATE_HURRIED, last, background=False, urgent=urgent)
                results.append(Result(last, cached=False))
                continue
            launch = next_launch(project)
            run = Run(
                id=key,
                state="requested",
                gate=gate.name,
                tree=tree,
                commit=commit,
                folder=str(launch.folder),
                log=str(launch.folder / "gate.log"),
                worktree=str(worktree) if worktree else None,
                card=card.id if card else None,
                background=background,
                urgent=urgent,
                is_traced=bool(tracing),
                early_for=early_for.id if early_for else None,
                lock_name=gate.lock,
                usual_seconds=usual_seconds(journal, gate.name),
                requested_at=now(),
                settled=last.settled if last else None,
                failures_in_a_row=last.failures_in_a_row if last else 0,
                flaky=bool(last and last.flaky),
                flaky_tests=last.flaky_tests if last else (),
                settled_failing=last.settled_failing if last else (),
                settled_complete=bool(last and last.settled_complete),
            )
            Path(run.log).touch()
            journal.add(Event.GATE_REQUESTED, run)
        is_the_gate = gate in config.gate and not (cold or tracing)
        order = Order(
            key,
            gate,
            config.worktree,
            keys.copied,
            main_tree,
            benches,
            parallel_runs(config),
            cold,
            keys.tools,
            keys.siblings,
            tracing,
            is_the_gate or bool(early_for),
        )
        launch.give(json.dumps(msgspec.to_builtins(order)).encode())
        results.append(Result(run, cached=False))
        started += [(gate, run)] if is_the_gate else []
    for gate, run in started:
        _try_suspects(project, config, gate, run)
    return results


def _try_suspects(project: Project, config: Config, gate: Gate, run: Run) -> None:
    """Start an early run of the tests that are likeliest to fail, if a bench is to spare."""
    from agentdesk.gates.progress.suspects import suspects_of
    from agentdesk.gates.scheduling.priority import living_runs, staying

    if gate.lock or run.settled or not (only := suspects_of(project, run)):
        return
    if len(staying(living_runs(project.journal))) < parallel_runs(config):
        early = msgspec.structs.replace(gate, name=_EARLY, report="auto", report_files=(), metric=(), products=())
        tracing = Tracing(only=only, stops_early=True, gives_way=True)
        request(
            project, run.commit, [early], config=config, rerun=True, background=True, tracing=tracing, early_for=run
        )


def wait(project: Project, results: Sequence[Result], watch: Watch | None = None) -> list[Result]:
    """Wait for each in turn. `watch` is shown the one in hand, and any other that has turned red meanwhile."""
    under_way = [result.run for result in results if not result.cached]

    def watch_all(run: Run) -> None:
        others = (project.journal.get(Run, other.id) for other in under_way if other.id != run.id)
        if watch:
            for each in (*(other for other in others if other and other.shows_red), run):
                watch(each)

    return [each if each.cached else Result(_wait(project, each.run, watch_all), cached=False) for each in results]


def wait_for_red(project: Project, results: Sequence[Result], watch: Watch) -> list[Result]:
    """Wait only until something fails. The runs go on, so those that had not ended are told as far as they came."""

    def stop_at_red(run: Run) -> None:
        if run.verdict is Verdict.FAIL or (run.shows_red and run.first_failure):
            raise _Red
        watch(run)

    with contextlib.suppress(_Red):
        if not any(result.run.verdict is Verdict.FAIL for result in results):
            return wait(project, results, stop_at_red)
    return [Result(_so_far(project.journal.get(Run, each.run.id) or each.run), each.cached) for each in results]


def _so_far(run: Run) -> Run:
    if run.verdict:
        return run
    if not run.first_failure:
        return msgspec.structs.replace(run, verdict=Verdict.BLOCKED, reason="it still runs")
    reason = "a test has failed, and the others still run"
    return msgspec.structs.replace(run, verdict=Verdict.FAIL, reason=reason, failing=(run.first_failure,))


def reap_dead_runs(project: Project) -> None:
    for run in project.journal.find(Run, *ACTIVE):
        if not run.is_alive:
            _settle(project, run)


def _wait(project: Project, run: Run, watch: Watch | None) -> Run:
    began = time.monotonic()
    while (run := project.journal.get(Run, run.id) or run).state in ACTIVE:
        if not run.is_alive:
            _settle(project, run)
        elif watch:
            watch(run)
        time.sleep(_POLL_SECONDS if time.monotonic() - began > _SHORT_RUN_SECONDS else _POLL_SECONDS / 5)
    return run


def _settle(project: Project, run: Run) -> None:
    """Close a run whose supervisor died with no verdict, and end what it left running."""
    from agentdesk.processes.tree import ProcessTree  # psutil is slow to import

    with project.journal.transaction():
        current = project.journal.get(Run, run.id)
        if not current or current.folder != run.folder or current.state not in ACTIVE:
            return
        reason = run.describe_death()
        project.journal.change(Event.GATE_FINISHED, run, state="finished", verdict=Verdict.BLOCKED, reason=reason)
    ProcessTree(current.mark if current.started_at else current.setup_mark, folder=current.folder).end()
