"""One repository as a command meets it: its trees, its journal, its config, and who is calling."""

import os
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, Literal

from agentdesk import announce
from agentdesk.caller import Caller, identify
from agentdesk.config import FILE_NAME
from agentdesk.config.read import BadConfig, config_bytes, parse_config
from agentdesk.config.schema import Config
from agentdesk.errors import Blocked
from agentdesk.git.repository import Repository, current_branch, find_repository, locate, ref_tips
from agentdesk.git.run import git, try_git
from agentdesk.journal import layout
from agentdesk.journal.events import Record
from agentdesk.journal.store import Journal


class Setup(Record, frozen=True, kw_only=True):
    """What `init` found, and the person's consent to run this clone's config."""

    TYPE: ClassVar[str] = "setup"

    id: str = "setup"
    state: Literal["installed", "removed"]
    main_tree: str
    trunk: str
    remote: str | None
    folder: str | None = None
    """The journal's. With `main_tree`, it tells when the repository has been moved or copied."""
    foreign_worktrees_dir: str | None = None
    """In a copy, a `[worktree] folder` that is the original's."""


class Moved(Blocked):
    """The repository has moved, and its records name the old place.

    Nothing may act on them until `recovery.relocate` has run.
    """


class Project:
    """A repository with its journal, its config and the caller.

    The config and the set-up are read once, so something long-lived asks for a `fresh` one.
    """

    def __init__(self, repository: Repository, journal: Journal, caller: Caller) -> None:
        self.repository = repository
        self.journal = journal
        self.caller = caller
        self.main_tree = repository.main_tree
        self.folder = journal.folder
        journal.on_commit = partial(announce.on_commit, self.folder, self.main_tree)

    @classmethod
    def open(cls, cwd: Path, caller: Caller | None = None) -> "Project":
        project = cls.find(cwd, caller)
        if (recorded := project.recorded_places()) != (project.main_tree, project.folder):
            raise Moved(f"this repository was moved or copied from {recorded[0]}", "Run: agentdesk init")
        return project

    @classmethod
    def find(cls, cwd: Path, caller: Caller | None = None) -> "Project":
        """Find the project that holds `cwd`, even if it has moved."""
        caller = caller or identify()
        common_dir, top = locate(cwd)
        folder = common_dir / layout.FOLDER
        # A repository that cannot be used is left without a journal.
        journal = Journal(folder, caller.actor) if folder.exists() else None
        setup = journal and journal.get(Setup, "setup")
        repository = find_repository(cwd, common_dir, Path(setup.main_tree) if setup else None, top)
        return cls(repository, journal or Journal(folder, caller.actor), caller)

    def recorded_places(self) -> tuple[Path, Path]:
        """Where the journal has the main tree, and its own folder."""
        if not (setup := self.journal.get(Setup, "setup")):
            return self.main_tree, self.folder
        alongside = Path(setup.main_tree, os.path.relpath(self.folder, self.main_tree))
        return Path(setup.main_tree), Path(setup.folder or os.path.normpath(alongside))

    def fresh(self) -> "Project":
        return Project(self.repository, self.journal, self.caller)

    @cached_property
    def setup(self) -> Setup | None:
        setup = self.journal.get(Setup, "setup")
        return setup if setup and setup.state == "installed" else None

    def must_be_set_up(self) -> None:
        if not self.setup:
            raise Blocked("agentdesk is not set up in this clone", "Run: agentdesk init")

    @cached_property
    def raw_config(self) -> bytes | None:
        return config_bytes(self.main_tree, self.setup.trunk if self.setup else None)

    @cached_property
    def config(self) -> Config:
        if self.raw_config is None:
            raise BadConfig(
                f"there is no {FILE_NAME} in {self.main_tree}",
                "Put it back, or write one with: agentdesk init",
            )
        return parse_config(self.raw_config)

    @cached_property
    def lenient_config(self) -> Config:
        """The config, without an error if it is broken.

        This is for what must go on meanwhile: the guard, the prompts, the desk.
        """
        try:
            return self.config
        except BadConfig:
            return Config(gate=())

    @cached_property
    def trunk(self) -> str:
        return self.lenient_config.trunk or (self.setup.trunk if self.setup else self._find_trunk())

    @cached_property
    def remote(self) -> str | None:
        return self.lenient_config.remote or (self.setup and self.setup.remote) or self._find_remote()

    @property
    def trunk_ref(self) -> str:
        return f"refs/heads/{self.trunk}"

    @property
    def remote_trunk_ref(self) -> str:
        return f"refs/remotes/{self.remote}/{self.trunk}"

    @property
    def worktrees_dir(self) -> Path:
        """The folder that holds the cards and the benches.

        It lies outside the main tree, since tools look for their config in parent folders.
        """
        if (worktrees_dir := self.worktrees_dir_beside(self.main_tree)).is_relative_to(self.main_tree):
            named = self.lenient_config.worktree.folder
            raise BadConfig(f"[worktree] folder {named!r} is inside the main tree", "Name a folder outside it.")
        return worktrees_dir

    def worktrees_dir_beside(self, main_tree: Path) -> Path:
        default = f"../{main_tree.name}.agentdesk"
        worktrees_dir = (main_tree / Path(self.lenient_config.worktree.folder or default).expanduser()).resolve()
        return (
            (main_tree / default).resolve()
            if self.setup and str(worktrees_dir) == self.setup.foreign_worktrees_dir
            else worktrees_dir
        )

    def lock(self, name: str) -> Path:
        return self.folder / "locks" / name

    def _find_remote(self) -> str | None:
        remotes = git(self.main_tree, "remote").split()
        if "origin" in remotes or not remotes:
            return "origin" if remotes else None
        followed = try_git(self.main_tree, "config", f"branch.{current_branch(self.main_tree)}.remote")
        return followed if followed in remotes else remotes[0]

    def _find_trunk(self) -> str:
        remote = f"refs/remotes/{self.remote}/"
        default = (try_git(self.main_tree, "symbolic-ref", "-q", f"{remote}HEAD") or "").removeprefix(remote)
        branches = [ref.removeprefix("refs/heads/") for ref in ref_tips(self.main_tree, "refs/heads")]
        usual = ("main", "master", "trunk")
        current = current_branch(self.main_tree)
        likely = (name for name in (default, current if current in usual else None, *usual) if name in branches)
        # A clone of one feature branch still has the remote's default for its trunk.
        return next(likely, None) or default or next((name for name in (current, *branches) if name), "main")
