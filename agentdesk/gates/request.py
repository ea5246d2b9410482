"""Asking for verdicts: from the journal, from a run in progress, or from a new supervisor."""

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
from agentdesk.processes.tree import ProcessTree
from agentdesk.project import Project
from agentdesk.verdict import Verdict

_POLL_SECONDS = 0.02
_GIGABYTE = 1 << 30

Watch = Callable[[Run], None]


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
    results = []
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
        )
        launch.give(json.dumps(msgspec.to_builtins(order)).encode())
        results.append(Result(run, cached=False))
    return results


def wait(project: Project, results: Sequence[Result], watch: Watch | None = None) -> list[Result]:
    return [result if result.cached else Result(_wait(project, result.run, watch), cached=False) for result in results]


def reap_dead_runs(project: Project) -> None:
    for run in project.journal.find(Run, *ACTIVE):
        if not run.is_alive:
            _settle(project, run)


def _wait(project: Project, run: Run, watch: Watch | None) -> Run:
    while (run := project.journal.get(Run, run.id) or run).state in ACTIVE:
        if not run.is_alive:
            _settle(project, run)
        elif watch:
            watch(run)
        time.sleep(_POLL_SECONDS)
    return run


def _settle(project: Project, run: Run) -> None:
    """Close a run whose supervisor died with no verdict, and end what it left running."""
    with project.journal.transaction():
        current = project.journal.get(Run, run.id)
        if not current or current.folder != run.folder or current.state not in ACTIVE:
            return
        reason = run.describe_death()
        project.journal.change(Event.GATE_FINISHED, run, state="finished", verdict=Verdict.BLOCKED, reason=reason)
    ProcessTree(current.mark if current.started_at else current.setup_mark, folder=current.folder).end()
