"""Asking an agent for its judgement, on a throwaway copy from which nothing can reach a real branch."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from agentdesk.agents.adapters.api import Turn, TurnFailed
from agentdesk.agents.registry import Agent, find_agent
from agentdesk.agents.runtime.ending import conclude, copy_of
from agentdesk.agents.runtime.host import SessionHost, agent_environment
from agentdesk.agents.session import BLAMELESS, Ending, Session, Usage
from agentdesk.agents.worker.start import open_session
from agentdesk.cards.card import Card
from agentdesk.cards.provision import CACHE_FOLDERS
from agentdesk.errors import DeskError
from agentdesk.failure import as_desk_error
from agentdesk.git.repository import commit_of
from agentdesk.git.run import NO_HOOKS, GitFailed, git
from agentdesk.git.snapshot import snapshot_tree
from agentdesk.project import Project


class Consultation(Struct, frozen=True, kw_only=True):
    text: str = ""
    failure: str | None = None
    """Why there is no answer."""
    changed: bool = False
    """It changed its copy, so what it says may be of something else."""
    model: str | None = None
    family: str | None = None
    usage: Usage = Usage()
    ending: Ending
    transcript: str | None = None

    @property
    def is_blameless(self) -> bool:
        return self.ending in BLAMELESS


def consult(
    project: Project,
    agent: str,
    role: str,
    prompt: str,
    commit: str,
    *,
    card: str | None,
    files: Mapping[str, Path] = {},
    timeout_seconds: float,
    check: Callable[[], None] = lambda: None,
) -> Consultation:
    """Ask, and wait for the answer or a failure. `files` are copied in, each to its name in the copy.

    `check` is called often, and ends the agent by raising `TurnFailed`.
    """
    project.must_be_set_up()
    commit = commit_of(project.main_tree, commit)
    try:
        chosen = find_agent(project, agent)
        chosen.must_be_installed()
    except DeskError as error:
        return Consultation(failure=f"{error.message}. {error.hint}", ending="unavailable")
    about = project.journal.get(Card, card) if card else None
    attempt = max(about.attempts, 1) if about else 1
    session, lock = open_session(project, chosen, prompt, card=card, role=role, attempt=attempt)
    copy, text, changed = copy_of(project, session), "", False
    with lock:
        try:
            _make_copy(project, commit, copy, files)
            before = _content(copy, files)
            check()
            text = _run_turn(project, session, chosen, prompt, copy, timeout_seconds, check)
            changed = _content(copy, files) != before
            session = conclude(project, session, "finished")
        except TurnFailed as failed:
            session = conclude(project, session, failed.ending, failed.reason, failed.retry_at)
        except Exception as error:
            session = conclude(project, session, "crashed", as_desk_error(error).message)
        finally:
            shutil.rmtree(copy, ignore_errors=True)
    assert session.ending
    return Consultation(
        text=text,
        failure=session.reason,
        changed=changed,
        model=session.model,
        family=session.family,
        usage=session.usage,
        ending=session.ending,
        transcript=str(session.transcript),
    )


def _run_turn(
    project: Project,
    session: Session,
    agent: Agent,
    prompt: str,
    copy: Path,
    timeout_seconds: float,
    check: Callable[[], None],
) -> str:
    host = SessionHost(project, session, agent, agent_environment(project, session, copy), broker=None)
    turn = Turn(
        message=prompt,
        command=agent.command,
        cwd=copy,
        folder=Path(session.folder),
        model=agent.table.model,
        read_only=True,
    )
    return host.take_turn(turn, timeout_seconds, check)


def _make_copy(project: Project, commit: str, copy: Path, files: Mapping[str, Path]) -> None:
    """Make the throwaway copy.

    It is a repository of its own, which borrows the real one's objects and has no refs, hooks or remote.
    """
    common_dir, git_dir = project.repository.common_dir, copy / ".git"
    copy.mkdir(parents=True)
    hashes = git(project.main_tree, "rev-parse", "--show-object-format")
    git(copy, "init", "--quiet", "--template=", f"--object-format={hashes}")
    (git_dir / "objects/info/alternates").write_bytes(bytes(common_dir / "objects") + b"\n")
    if (common_dir / "shallow").exists():
        shutil.copy(common_dir / "shallow", git_dir)
    (git_dir / "info").mkdir()
    # Running the tests leaves these behind, and is no change.
    (git_dir / "info/exclude").write_text("".join(f"{name}\n" for name in CACHE_FOLDERS))
    git(copy, *NO_HOOKS, "checkout", "--quiet", "--detach", commit, env={"GIT_LFS_SKIP_SMUDGE": "1"})
    for name, source in files.items():
        target = copy / name
        if not target.resolve().is_relative_to(copy.resolve()):
            raise TurnFailed("failed", f"{name} would lie outside the copy")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def _content(copy: Path, files: Mapping[str, Path]) -> list[str] | None:
    """What the copy holds. The given files are hashed apart, since git may ignore them."""
    try:
        return [git(copy, "rev-parse", "HEAD"), snapshot_tree(copy), git(copy, "hash-object", "--", *files)]
    except GitFailed:
        return None
