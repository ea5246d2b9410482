"""A bench: a checkout that holds exactly one tree, and keeps only what is safe to keep warm."""

import itertools
import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from agentdesk.cards.provision import CACHE_FOLDERS, is_dependency_folder
from agentdesk.cards.slots import BENCH_SLOTS
from agentdesk.config.schema import WorktreeTable
from agentdesk.errors import Blocked
from agentdesk.gates.bench.cargo import doubtful_builds, is_cargo_target
from agentdesk.gates.bench.configured import doubtful_files, is_configured, list_configured, may_embed, unchanging
from agentdesk.gates.bench.inventory import WHOLE_TREE, Inventory, take_inventory
from agentdesk.gates.bench.marks import LOCK_REASON
from agentdesk.gates.bench.setup_reads import Reads, ReadWatch
from agentdesk.gates.bench.warmth import Warmth, changes_between, fingerprint, recipe, setup_holds
from agentdesk.git.checkout.filters import add_with_keys, has_current_keys
from agentdesk.git.checkout.lfs import POINTERS_ONLY, fill_lfs
from agentdesk.git.checkout.submodules import has_own_commits
from agentdesk.git.repository import resolve
from agentdesk.git.run import GitFailed, fields, git, try_git
from agentdesk.git.worktrees import git_dir_of, recorded_git_dir, unfinished_operation
from agentdesk.isolation.clones import discard_installs
from agentdesk.processes.locks import hold
from agentdesk.processes.tree import ProcessTree

T = TypeVar("T")


def bench_number(name: str) -> int | None:
    """The number of the lock that guards the bench in a folder of this name. A cold one is `N-cold-MARK`."""
    number = name.partition("-cold-")[0]
    return int(number) if number.isdigit() else None


def bench_slot(name: str) -> int:
    """The slot of the bench with this name.

    Cold benches count down from the last slot, to leave a warm one's database and ports alone.
    """
    number = bench_number(name) or 1
    return number if name.isdigit() else BENCH_SLOTS + 1 - number


class Bench:
    """One bench, and its record of what it keeps. The caller holds its lock."""

    def __init__(self, main_tree: Path, folder: Path, path: Path) -> None:
        self.path = path
        self._main_tree = main_tree
        self._folder = folder
        self._commit = ""
        self._acquired_at = 0.0
        self._inventory = Inventory()
        self._record = folder / "benches" / f"{path.name}.json"
        try:
            self._warmth = msgspec.convert(json.loads(self._record.read_bytes()), Warmth)
        except (FileNotFoundError, ValueError, msgspec.ValidationError):
            self._warmth = Warmth()

    def acquire(
        self, mark: str, commit: str, tear_down: Callable[[], object] = lambda: None, made_after: float = 0
    ) -> None:
        """Put the bench on `commit`, making it again if it is damaged or too old. `tear_down` comes before that."""
        self.evict()
        self.set_owner(mark)
        self._commit, self._acquired_at = commit, time.time()
        if self.made_at < made_after or not self._switch(commit):
            self._rebuild(commit, tear_down)

    def evict(self) -> None:
        """End the processes that a dead run left on this bench."""
        if self._warmth.owner:
            ProcessTree(self._warmth.owner).end()

    @property
    def used_at(self) -> float:
        return self._record.stat().st_mtime if self._record.exists() else 0

    @property
    def made_at(self) -> float:
        return self._warmth.made_at

    @property
    def reads(self) -> Reads | None:
        return self._warmth.reads

    def remove(self, tear_down: Callable[[], object]) -> None:
        self.evict()
        self._demolish(tear_down)
        self._record.unlink(missing_ok=True)

    def set_owner(self, mark: str) -> None:
        """Record which run uses the bench. Should this run die, the next one ends the processes that bear `mark`."""
        self._remember(owner=mark)

    def note_exit(self) -> None:
        """The gate ended by itself, so what it compiled is whole."""
        self._remember(is_whole=True)

    def release(self) -> None:
        self._remember(owner=None)

    def holds(self, commit: str) -> bool:
        return git_dir_of(self.path) is not None and resolve(self.path, "HEAD") == commit

    def sweep(self, worktree: WorktreeTable, copied: str, tear_down: Callable[[], object] = lambda: None) -> bool:
        """Remove what earlier runs left. True if the last setup still holds, and its products were kept."""
        warmth, untracked = self._warmth, self._inventory.untracked
        is_same_recipe = recipe(worktree, copied) == warmth.recipe
        changes = changes_between(self.path, warmth.commit, self._commit) if is_same_recipe else None
        is_warm = (
            changes is not None
            and setup_holds(self.path, warmth, self._commit, changes, worktree)
            and {*warmth.products, *warmth.incremental} <= set(untracked)
            and all(is_configured(self.path / name) for name in warmth.configured)
            and self._fingerprint(warmth.products, warmth.configured) == warmth.fingerprint
        )
        kept = set(warmth.products) if is_warm else set()
        # A build tool sees an edit. It may not see a file that came or went, as CMake's `file(GLOB)` does not.
        has_only_edits = is_warm and all(change.is_edit for change in changes or ())
        if has_only_edits:
            kept |= set(map(os.path.normpath, worktree.incremental))
        if is_warm:
            self._remember(commit=self._commit, is_whole=False)
        else:
            self._remember(recipe="", products=(), reads=None, configured={}, is_whole=False)
            if warmth.needs_teardown:
                tear_down()
                untracked = self.untracked()
        leftovers = [self.path / name for name in untracked if name not in kept]
        had_environment = any(is_dependency_folder(path) and not is_cargo_target(path) for path in leftovers)
        edits = [change.name for change in changes or ()] if has_only_edits and warmth.is_whole else None
        for path in self._doubtful(leftovers, edits):
            _remove(path)
        if had_environment or (worktree.setup and not is_warm):
            self._write_files_anew()
        for name in self._inventory.submodules:
            (self.path / name).mkdir(exist_ok=True)
        if self._inventory.uses_lfs:
            fill_lfs(self.path)
        return is_warm

    def edited(self) -> set[str]:
        """The tracked files whose content is not the commit's."""
        return set(fields(git(self.path, *WHOLE_TREE, "-c", "core.fileMode=false", "ls-files", "-z", "--modified")))

    def untracked(self) -> tuple[str, ...]:
        return take_inventory(self.path).untracked

    def run_setup(self, setup: Callable[[], T]) -> tuple[T, Reads | None]:
        """Call `setup`, and see which tracked files it reads."""
        self._remember(needs_teardown=True)
        index = Path(git(self.path, "rev-parse", "--path-format=absolute", "--git-path", "index"))
        written = index.stat()
        # Git reads every file that is as new as its index, so a mere `git describe --dirty` would seem to need all.
        os.utime(index, (written.st_atime, written.st_mtime + 1))
        watch = ReadWatch(self.path, self._tracked_files())
        try:
            return setup(), watch.reads(self.untracked)
        finally:
            os.utime(index, ns=(written.st_atime_ns, written.st_mtime_ns))

    def note_setup(self, worktree: WorktreeTable, copied: str, made: Collection[str], reads: Reads | None) -> None:
        """Record that the setup has served this commit, so that later runs may keep what it made."""
        changing = set(map(os.path.normpath, worktree.incremental)).intersection(made)
        products = tuple(
            name
            for name in made
            if not (CACHE_FOLDERS & set(Path(name).parts) or name in changing or is_cargo_target(self.path / name))
        )
        configured = {name: list_configured(self.path, name) for name in products if is_configured(self.path / name)}
        self._remember(
            recipe=recipe(worktree, copied),
            commit=self._commit,
            products=products,
            fingerprint=self._fingerprint(products, configured),
            reads=reads,
            configured=configured,
            incremental=tuple(changing),
        )

    def _fingerprint(self, products: Iterable[str], configured: Mapping[str, Iterable[str]]) -> str:
        watched = (unchanging(configured[name]) if name in configured else [name] for name in products)
        return fingerprint(self.path, itertools.chain.from_iterable(watched))

    def _doubtful(self, leftovers: Iterable[Path], edits: Collection[str] | None) -> Iterator[Path]:
        """What a sweep removes. `edits` is None unless a whole build is here, and only these files' content changed."""
        # A build must be plainly older than an edit: a clock can be set back, and Apple's make counts in seconds.
        built_before = 0 if edits is None else self._acquired_at - 1
        is_only_rust = all(name.endswith(".rs") for name in edits or ())
        for path in leftovers:
            if is_cargo_target(path):
                yield from doubtful_builds(self.path, path, built_before if is_only_rust else 0)
            else:
                yield path
        for folder, listed in self._warmth.configured.items():
            yield from doubtful_files(
                self.path, folder, listed, 0 if may_embed(self.path, edits or ()) else built_before
            )

    def _tracked_files(self) -> list[str]:
        return [name for name in fields(git(self.path, "ls-files", "-z")) if name not in self._inventory.submodules]

    def _write_files_anew(self) -> None:
        """Give every file a new time, as a clone has. uv's cache, for one, would otherwise skip a build."""
        for name in self._tracked_files():
            (self.path / name).unlink(missing_ok=True)
        git(self.path, *WHOLE_TREE, "checkout-index", "--all", "--force", "--index", env=POINTERS_ONLY)

    def _switch(self, commit: str) -> bool:
        """Check out `commit`. False if the bench is missing, or in no state to be trusted."""
        git_dir = git_dir_of(self.path)
        if not git_dir or git_dir.parent != self._folder.parent / "worktrees" or unfinished_operation(git_dir):
            return False
        if not has_current_keys(self._main_tree, git_dir):
            return False
        (git_dir / "index.lock").unlink(missing_ok=True)
        try:
            git(self.path, *WHOLE_TREE, "checkout", "--quiet", "--force", "--detach", commit, env=POINTERS_ONLY)
            self._inventory = take_inventory(self.path)
        except (GitFailed, OSError):
            return False
        return not self._inventory.is_overlooking

    def _rebuild(self, commit: str, tear_down: Callable[[], object]) -> None:
        owner = git_dir_of(self.path)
        if owner and not owner.is_relative_to(self._folder.parent) and not owner.is_relative_to(self.path):
            raise Blocked(f"{self.path} belongs to another repository", "Give this one its own [worktree] folder.")
        self._remember(recipe="", products=())
        self._demolish(tear_down)
        self._remember(needs_teardown=False, made_at=time.time())
        with hold(self._folder / "locks/worktrees"):
            flags = ("--quiet", "--detach", "--lock", "--reason", LOCK_REASON)
            add_with_keys(self._main_tree, self.path, commit, flags, options=WHOLE_TREE, env=POINTERS_ONLY)
        self._inventory = take_inventory(self.path)

    def _demolish(self, tear_down: Callable[[], object]) -> None:
        discard_installs(self.path.parent.parent, self.path.name)
        if self.path.is_dir():
            tear_down()
        # The worktree that it took a submodule's commit from may be gone by now.
        git_dir = git_dir_of(self.path) or recorded_git_dir(self._folder.parent, self.path)
        if git_dir and has_own_commits(git_dir / "modules"):
            kept = self.path.parent.parent / "kept" / f"bench-{self.path.name}-{secrets.token_hex(4)}"
            kept.mkdir(parents=True)
            shutil.move(git_dir / "modules", kept / ".git-modules")
        with hold(self._folder / "locks/worktrees"):
            _remove(self.path)
            try_git(self._main_tree, "worktree", "remove", "--force", "--force", self.path)

    def _remember(self, **changes: object) -> None:
        self._warmth = msgspec.structs.replace(self._warmth, **changes)
        self._record.parent.mkdir(exist_ok=True)
        # Not msgspec's encoder, which refuses a file name that is not UTF-8.
        self._record.write_text(json.dumps(msgspec.to_builtins(self._warmth)))


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    # Some tools, and some tests, leave folders read-only.
    path.chmod(0o700)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    shutil.rmtree(path)
