"""Making a bench ready for a gate: the sweep, the copied files, the submodules and the setup."""

import filecmp
from collections.abc import Callable
from pathlib import Path

from agentdesk.cards.provision import SETUP_LIMITS, bring_submodules, copy_in, failure
from agentdesk.errors import Blocked
from agentdesk.fastpath.copied import copied_digest, copied_files
from agentdesk.gates.bench.cargo import holds_own_builds
from agentdesk.gates.bench.checkout import Bench
from agentdesk.gates.bench.setup_reads import Reads, save_observed_paths
from agentdesk.gates.request import Order
from agentdesk.gates.run import Run
from agentdesk.isolation.clones import discard_installs, keep_install, offer_install
from agentdesk.isolation.environment import Environment
from agentdesk.isolation.imports import borrowed_workspace
from agentdesk.isolation.overlay import discard_overlay
from agentdesk.processes.supervise import supervise
from agentdesk.processes.tree import ProcessTree


def prepare(bench: Bench, order: Order, run: Run, environment: Environment, tear_down: Callable[[], object]) -> None:
    """Make the bench what a fresh clone would be after its setup, or raise Blocked."""
    main_tree, worktree, folder = Path(order.main_tree), order.worktree, Path(run.folder)
    is_warm = bench.sweep(worktree, order.outside, tear_down)
    copy_in(main_tree, bench.path, worktree.copy)
    if copied_digest(str(main_tree), list(worktree.copy)) != order.copied:
        raise Blocked("a file in [worktree] copy changed while the run waited", "Run it again.")
    reads = bench.reads if is_warm else _set_up(bench, order, run, environment)
    if reads:
        save_observed_paths(folder, reads)
    if worktree.setup:
        offer_install(Path(order.benches).parent, bench.path, run.tree, worktree.setup, order.outside)


def _set_up(bench: Bench, order: Order, run: Run, environment: Environment) -> Reads | None:
    main_tree, worktree, folder = Path(order.main_tree), order.worktree, Path(run.folder)
    worktrees_dir = Path(order.benches).parent
    discard_installs(worktrees_dir, bench.path.name)
    bring_submodules(main_tree, folder.parent.parent, worktrees_dir, bench.path, worktree.setup)
    reads, edited = None, set[str]()
    discard_overlay(environment.checkout)
    if command := worktree.setup:
        env = environment.for_setup()
        log, tree = folder / "setup.log", ProcessTree(run.setup_mark, folder=folder)
        ending, reads = bench.run_setup(lambda: supervise(command, bench.path, env, log, SETUP_LIMITS, tree))
        if not ending.succeeded:
            raise Blocked(failure("setup", ending, log), "")
        edited = bench.edited()
    made = set(bench.untracked()) - _plain_copies(bench, order)
    if fault := borrowed_workspace(main_tree, bench.path, made):
        raise Blocked(fault, "")
    # The next checkout would undo its edits, and the next sweep its Rust builds, so such a setup serves one run only.
    if not edited and not any(holds_own_builds(bench.path, bench.path / name) for name in made):
        bench.note_setup(worktree, order.outside, sorted(made), reads)
        if worktree.setup and not order.cold:
            keep_install(worktrees_dir, bench.path, worktree.setup, sorted(made))
    return reads


def _plain_copies(bench: Bench, order: Order) -> set[str]:
    """The copied files that the setup has not added to. They are copied afresh for each run."""
    names = copied_files(order.main_tree, list(order.worktree.copy))
    same, _, _ = filecmp.cmpfiles(order.main_tree, bench.path, names, shallow=False)
    return set(same)
