"""Talking to a remote. It may hang, so each call is supervised, and has a terminal only where `MAY_ASK` is set."""

import re
import shlex
import tempfile
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.git.environment import clean_environment
from agentdesk.git.repository import object_format
from agentdesk.git.run import NO_HOOKS, git
from agentdesk.processes.supervise import Limits, supervise
from agentdesk.processes.terminal import MAY_ASK, clear_line
from agentdesk.text import one_line

_READ = Limits(stall_seconds=45, timeout_seconds=1800)
# The person's own pre-push hook runs inside a push, and may be quiet for long.
_PUSH = Limits(stall_seconds=600, timeout_seconds=3600)
_WHY = re.compile(r"\s*(fatal|error|remote: (?!\w+ \w+:|Total)|! |ssh|agentdesk|batch |Error |.*denied)")
_NO_LOGIN = re.compile(
    r"denied|prompts disabled|pass(word|phrase)|/dev/tty|Host key verification|Authentication f", re.I
)
_NOT_THERE = re.compile(r"not our ref|unadvertised object|couldn.t find remote ref|no such remote ref")


class Unreachable(Blocked):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the remote could not be reached: {cause}",
            "Check the connection and your login, then try again.",
        )
        self.cause = cause


class NeedsTerminal(Unreachable):
    """The remote wanted a login, and there was no terminal to ask on."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.hint = "Try again in a terminal, where git can ask you, or give it an SSH agent or a credential helper."


class NotThere(Unreachable):
    """The remote lacks the branch or the commit that was asked for."""


class Rejected(Blocked):
    """The remote, or a hook, was reached and said no."""

    def __init__(self, cause: str, *, by_remote: bool) -> None:
        super().__init__(f"the push was refused: {cause}", "Remove the cause, then try again.")
        self.by_remote = by_remote
        """The remote's own rules refused it, and not a hook here or a newer commit there."""


def tip_on(root: Path, remote: str, ref: str) -> str | None:
    """Ask the remote which commit it holds at `ref`."""
    rows = (line.split("\t") for line in _call(root, _READ, "ls-remote", "--", remote, ref))
    return next((row[0] for row in rows if row[1:] == [ref]), None)


def branches_on(root: Path, remote: str) -> tuple[dict[str, str], str | None]:
    """Ask the remote for the commit of each of its branches, and for the name of its default one."""
    lines = _call(root, _READ, "ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*")
    rows = [line.partition("\t")[::2] for line in lines]
    branches = {ref.removeprefix("refs/heads/"): tip for tip, ref in rows if ref.startswith("refs/heads/")}
    default = next((to for to, ref in rows if ref == "HEAD" and to.startswith("ref: ")), None)
    return branches, default and default.removeprefix("ref: refs/heads/")


def fetch_branch(root: Path, remote: str, branch: str) -> None:
    flags = ("--progress", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance")
    _call(root, _READ, "fetch", *flags, "--", remote, f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}")


def push_commit(root: Path, remote: str, commit: str, ref: str, *, replacing: str | None = None) -> None:
    """Push a commit by its id, so that what goes out is what was judged.

    Hooks run, since another tool's may have work to do.
    """
    lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
    _call(root, _PUSH, "push", "--progress", "--no-follow-tags", *lease, "--", remote, f"{commit}:{ref}")


def clone_submodule(checkout: Path, path: str, *, force: bool) -> None:
    flags = ("--progress", "--checkout", *["--force"] * force)
    _call(checkout, _READ, *NO_HOOKS, "submodule", "update", *flags, "--", f":(literal){path}")


def pull_lfs(checkout: Path) -> None:
    _call(checkout, _READ, *NO_HOOKS, "-c", "lfs.forceprogress=true", "lfs", "pull")


def offers(url: str, commit: str) -> bool:
    """Whether a new clone of `url` could get this commit."""
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        git(Path(folder), "init", "--bare", f"--object-format={object_format(commit)}")
        try:
            _call(Path(folder), _READ, "fetch", "--progress", "--depth=1", "--filter=tree:0", "--", url, commit)
        except NotThere:
            return False
    return True


def _call(root: Path, limits: Limits, *args: str) -> list[str]:
    env = clean_environment() | {"LANGUAGE": "en"}
    if may_ask := MAY_ASK.get():
        limits = _PUSH  # The person may take their time.
        clear_line()
    else:
        env["GIT_TERMINAL_PROMPT"] = "0"
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        log = Path(folder, "log")
        ending = supervise(shlex.join(["exec", "git", *args]), root, env, log, limits, keeps_terminal=may_ask)
        lines = log.read_text(errors="replace").splitlines()
    if ending.succeeded:
        return lines
    cause = one_line("; ".join(line.strip() for line in lines if _WHY.match(line)) or str(ending), 400)
    if args[0] == "push" and ending.status == 1:
        raise Rejected(cause, by_remote=any("[remote rejected]" in line for line in lines))
    if _NOT_THERE.search(cause):
        raise NotThere(cause)
    if not may_ask and any(map(_NO_LOGIN.search, lines)):
        raise NeedsTerminal(cause)
    raise Unreachable(cause)
