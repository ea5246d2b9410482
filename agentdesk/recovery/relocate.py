"""Bringing the records and the worktrees into line with a repository that was moved, renamed or copied.

A moved repository keeps its worktrees. A copy keeps those that were copied with it, and lets go of the original's.
"""

import os
import tempfile
from pathlib import Path

from msgspec.structs import replace

from agentdesk.agents import connect
from agentdesk.agents import session as sessions
from agentdesk.agents.runtime.ending import conclude
from agentdesk.cards.backup import keep_spare
from agentdesk.cards.card import LIVE, Card
from agentdesk.cards.keep import free_path, move_aside
from agentdesk.cards.provision import bring_submodules, copy_in
from agentdesk.errors import Blocked
from agentdesk.gates.bench.checkout import Bench
from agentdesk.gates.bench.marks import is_bench
from agentdesk.gates.run import ACTIVE, Run
from agentdesk.git.checkout.relink import is_foreign, link, relink_worktrees
from agentdesk.git.run import NO_HOOKS, git
from agentdesk.git.worktrees import git_dir_of, list_worktrees, worktree_of
from agentdesk.journal import layout
from agentdesk.journal.events import Event
from agentdesk.processes.locks import hold
from agentdesk.project import Project, Setup
from agentdesk.recovery.prune import prune_benches
from agentdesk.text import count
from agentdesk.verdict import Verdict

_LEFT_BEHIND = "it was left behind when the repository was moved or copied"


def relocate(project: Project) -> list[str]:
    """Mend whatever still names an old place, and say what was done. After a kill, the next call finishes it."""
    with hold(project.lock("recovery")):
        return _Relocation(project.fresh()).carry_out()


class _Relocation:
    def __init__(self, project: Project) -> None:
        self.setup = project.journal.get(Setup, "setup")
        self.old_tree, self.old_folder = project.recorded_places()
        self.has_moved = (self.old_tree, self.old_folder) != (project.main_tree, project.folder)
        self.is_copy = (self.old_folder / layout.DATABASE).exists() and not self.old_folder.samefile(project.folder)
        self.old_worktrees_dir = project.worktrees_dir_beside(self.old_tree)
        if self.setup and self.is_copy and self.old_worktrees_dir == project.worktrees_dir:
            self.setup = project.journal.change(
                Event.PATHS_MOVED, self.setup, foreign_worktrees_dir=str(self.old_worktrees_dir)
            )
        self.project = project.fresh()
        self.common_dir = project.repository.common_dir
        self.originals = {worktree_of(path) for path in self.old_folder.parent.glob("worktrees/*/") if self.is_copy}
        self.lines: list[str] = []

    def carry_out(self) -> list[str]:
        project = self.project
        if self.has_moved:
            self.lines.append(f"this repository was {'copied' if self.is_copy else 'moved'} from {self.old_tree}")
        with hold(project.lock("worktrees")):
            moves = relink_worktrees(self.common_dir, self._places)
            self.lines += [f"reconnected {count(len(moves), 'worktree')}"] if moves else []
            self._let_go_of_foreign_worktrees()
            moves |= self._house_cards(moves)
        if self.has_moved:
            self._clear_benches()
            moves |= {self.old_tree: project.main_tree, self.old_folder: project.folder}
            if (project.worktrees_dir / "kept").exists() and (
                self.is_copy or not (self.old_worktrees_dir / "kept").exists()
            ):
                moves[self.old_worktrees_dir / "kept"] = project.worktrees_dir / "kept"
        if self.has_moved or any(old != new for old, new in moves.items()):
            self._rewrite_records(moves)
        return self.lines

    def _places(self, recorded: Path) -> list[Path]:
        """List where a worktree may now be.

        That is where it was, where it would have moved with the main tree, and where with the cards.
        """
        along = (self.project.main_tree / os.path.relpath(recorded, self.old_tree)).resolve()
        places = (recorded, along, self.project.worktrees_dir / recorded.parent.name / recorded.name)
        return [path for path in places if path not in self.originals]

    def _is_foreign(self, worktree: Path) -> bool:
        return worktree in self.originals or is_foreign(worktree, self.common_dir)

    def _let_go_of_foreign_worktrees(self) -> None:
        for git_dir in list(self.common_dir.glob("worktrees/*/")):
            if (worktree := worktree_of(git_dir)) and self._is_foreign(worktree):
                move_aside(git_dir, self.project.folder / "set-aside/worktrees" / git_dir.name)

    def _house_cards(self, moves: dict[Path, Path]) -> dict[Path, Path]:
        """Find a place for each card that git does not have where the journal says. Returns the new paths."""
        linked = [tree for tree in list_worktrees(self.project.main_tree) if tree.path != self.project.main_tree]
        paths, by_branch = {tree.path for tree in linked}, {tree.branch: tree.path for tree in linked}
        homes = {}
        for card in self.project.journal.find(Card):
            path, is_live = Path(card.path), card.state in LIVE
            if path in paths or path in moves:
                continue
            if is_live and card.branch in by_branch:
                homes[path] = by_branch[card.branch]
            elif self.has_moved or (
                is_live and (path.exists() or (self.project.worktrees_dir / "cards" / card.id).exists())
            ):
                stays = path.exists() and not self.is_copy and not self._is_foreign(path)
                home = path if stays else self.project.worktrees_dir / "cards" / card.id
                homes[path] = free_path(home) if self._is_foreign(home) else home
                if is_live:
                    self._give_worktree(card, homes[path])
        return homes

    def _give_worktree(self, card: Card, home: Path) -> None:
        project, add = self.project, (*NO_HOOKS, "worktree", "add", "--quiet")
        try:
            if home.exists():
                # Git has forgotten it, as `git worktree prune` does after a move. Its files stay as they are.
                with tempfile.TemporaryDirectory(prefix="agentdesk-") as scratch:
                    git(project.main_tree, *add, "--no-checkout", empty := Path(scratch, card.id), card.branch)
                    link(home, Path(git(empty, "rev-parse", "--absolute-git-dir")))
                git(home, *NO_HOOKS, "reset", "--quiet")
                self.lines.append(f"reconnected the worktree of {card.id}")
            else:
                git(project.main_tree, *add, home, card.branch)
                self.lines.append(f"made {card.id} a worktree of its own, with its commits alone and no setup: {home}")
                copy_in(project.main_tree, home, project.lenient_config.worktree.copy)
                bring_submodules(project.main_tree, project.folder, project.worktrees_dir, home, setup=None)
        except Blocked as error:
            self.lines.append(f"the worktree of {card.id} is not whole: {error.message}")

    def _clear_benches(self) -> None:
        """Remove the benches, with no teardown.

        What a setup installed names the old paths. In a copy, a teardown would stop the original's services.
        """
        project = self.project
        for record in project.folder.glob("benches/*.json"):
            record.unlink()
        for tree in list_worktrees(project.main_tree) if self.is_copy else ():
            if is_bench(tree) and git_dir_of(tree.path):
                Bench(project.main_tree, project.folder, tree.path).remove(lambda: None)
        prune_benches(project, every=True)

    def _rewrite_records(self, moves: dict[Path, Path]) -> None:
        project, journal = self.project, self.project.journal

        def moved(text: str) -> str:
            path = Path(text)
            old = next((old for old in (path, *path.parents) if old in moves), None)
            return str(moves[old] / path.relative_to(old)) if old else text

        with journal.transaction():
            connections = journal.find(connect.Connection, "connected")
            journal.rewrite_paths(moved)
            for card in journal.find(Card, *LIVE):
                keep_spare(project, card)
            if self.setup:
                places = {"main_tree": str(project.main_tree), "folder": str(project.folder)}
                journal.add(Event.PATHS_MOVED, replace(self.setup, **places))
            for connection in connections:
                journal.change(Event.CLI_DISCONNECTED, connection, state="undone")
                if (file := moved(connection.id)) != connection.id or not self.is_copy:
                    journal.add(Event.CLI_CONNECTED, replace(connection, id=file))
            if self.has_moved:
                self._close_what_was_left_behind()
        self.lines += connect.renew(project.fresh()) if self.has_moved else []

    def _close_what_was_left_behind(self) -> None:
        """Close the records of the runs and sessions that came along.

        They look dead from here and may be alive in the original, so no signal is sent.
        """
        journal = self.project.journal
        for run in journal.find(Run, *ACTIVE):
            if not run.is_alive:
                journal.change(Event.GATE_FINISHED, run, state="finished", verdict=Verdict.BLOCKED, reason=_LEFT_BEHIND)
        for session in journal.find(sessions.Session, *sessions.ACTIVE):
            if not session.is_alive:
                conclude(self.project, session, "stopped", _LEFT_BEHIND)
