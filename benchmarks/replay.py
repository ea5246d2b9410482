"""Replay a repository's commits as cards, and list what was asked about or refused: `python -m benchmarks.replay`.

The repository is only read. Its commits are landed in a scratch one that borrows its objects.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from agentdesk.claims.tests import EXIT_STATUS
from agentdesk.config import FILE_NAME
from agentdesk.config.read import parse_config
from agentdesk.config.schema import Config
from agentdesk.errors import Blocked
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.git.run import NO_HOOKS, git
from agentdesk.tampering.find import MergeUnderTest, find_shortcuts
from agentdesk.text import inert, one_line
from agentdesk.verdict import Finding
from benchmarks.world import isolate

OUTCOMES = ("landed", "asked", "refused", "blocked")


class Commit(Struct, frozen=True):
    id: str
    parent: str
    subject: str


class Result(Struct, frozen=True):
    commit: Commit
    outcome: str
    findings: Sequence[Finding]
    remark: str = ""


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.replay", description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("range", help="such as v1.0..v1.1, or HEAD~50..HEAD; only first parents are followed")
    parser.add_argument("paths", nargs="*", help="take only the commits that touch one of these")
    parser.add_argument("--config", type=Path, help=f"a {FILE_NAME} to use; without one, init writes it")
    parser.add_argument("--no-gates", action="store_true", help="run nothing, and only read each change")
    parser.add_argument("--notes", action="store_true", help="also list the findings that stop nothing")
    parser.add_argument("--json", action="store_true", help="print an object for each commit, one to a line")
    asked = parser.parse_args()
    outcomes: Counter[str] = Counter()
    try:
        commits = commits_in(asked.repository, asked.range, asked.paths)
        for result in replay(asked.repository, commits, asked.config, gates=not asked.no_gates):
            outcomes[result.outcome] += 1
            print(msgspec.json.encode(result).decode() if asked.json else described(result, asked.notes), flush=True)
    except (Blocked, OSError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    figures = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in OUTCOMES)
    print(f"{outcomes.total()} commits: {figures}", file=sys.stderr if asked.json else sys.stdout)
    return 0


def described(result: Result, notes: bool) -> str:
    remark = f" ({result.remark})" if result.remark else ""
    lines = [f"{result.commit.id[:8]} {result.outcome:8} {one_line(result.commit.subject, 80)}{remark}"]
    for finding in result.findings:
        if notes or finding.severity != "note":
            lines.append(f"    {finding.severity} {finding.kind}: {finding.message}".replace("\n", "\n        "))
    return inert("\n".join(lines))


def replay(source: Path, commits: Sequence[Commit], config: Path | None, *, gates: bool) -> Iterator[Result]:
    objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    hashing = git(source, "rev-parse", "--show-object-format")
    with tempfile.TemporaryDirectory(prefix="agentdesk-replay-", ignore_cleanup_errors=True) as folder:
        isolate(Path(folder))
        git(Path(folder), "init", f"--object-format={hashing}", repo := Path(folder, "project"))
        (repo / ".git/objects/info/alternates").write_text(f"{objects}\n")
        if gates:
            yield from _landed(repo, commits, config)
        else:
            settings = parse_config(config.read_bytes()) if config else Config(gate=())
            yield from (_read(repo, commit, settings) for commit in commits)


def commits_in(source: Path, revisions: str, paths: Sequence[str]) -> list[Commit]:
    """The commits that have a parent and change something, oldest first."""
    wanted = ["--first-parent", "--reverse", "--format=%H %P%x00%s", "--end-of-options", revisions]
    log = git(source, "log", *wanted, "--", *(paths or [":/*"]))
    rows = [(ids.split(), subject) for ids, _, subject in (line.partition("\0") for line in log.split("\n"))]
    commits = [Commit(ids[0], ids[1], subject) for ids, subject in rows if len(ids) > 1]
    if not commits:
        raise Blocked(f"{revisions} holds no commit that changes anything", "Name a wider range.")
    return commits


def _read(repo: Path, commit: Commit, config: Config) -> Result:
    """Search a change for shortcuts, as though every gate passed on every tree."""
    green = {"gate": [Case(EXIT_STATUS, CaseOutcome.PASSED)]}
    variants = []

    def run_gates(variant: str) -> dict[str, list[Case]]:
        variants.append(variant)
        return green

    findings = find_shortcuts(MergeUnderTest(repo, commit.parent, commit.id, config, (), green, green, run_gates))
    outcome = "asked" if any(finding.severity == "ask" for finding in findings) else "landed"
    return Result(commit, outcome, findings, "the gates would have more to say" if variants else "")


def _landed(repo: Path, commits: Sequence[Commit], config: Path | None) -> Iterator[Result]:
    _commit_as(repo, commits[0].parent, "Start")
    (repo / ".git/info").mkdir(exist_ok=True)
    (repo / ".git/info/exclude").write_text(f"/{FILE_NAME}\n")
    if config:
        shutil.copyfile(config, repo / FILE_NAME)
    _must(_desk(repo, "init", "--yes"))
    for number, commit in enumerate(commits, 1):
        # A card that did not land leaves the trunk one commit behind the history.
        _commit_as(repo, commit.parent, "Catch up")
        card = _must(_desk(repo, "new", "--id", f"c{number}", "--", one_line(commit.subject, 100) or "Change"))["card"]
        _commit_as(Path(card["path"]), commit.id, commit.subject or "Change")
        reply = _desk(repo, "land", card["id"])
        findings = msgspec.convert(reply.get("findings", ()), list[Finding])
        outcome = _outcome(reply["verdict"], findings)
        why = (reply.get("error") or {}).get("message") or (reply.get("card") or {}).get("reason") or ""
        yield Result(commit, outcome, findings, one_line(why) if outcome == "blocked" else "")
        if outcome != "landed":
            _must(_desk(repo, "drop", card["id"]))


def _outcome(verdict: str, findings: Sequence[Finding]) -> str:
    severities = {finding.severity for finding in findings}
    if verdict == "PASS":
        return "landed"
    return "refused" if "refuse" in severities else "asked" if "ask" in severities else "blocked"


def _commit_as(worktree: Path, commit: str, message: str) -> None:
    """Give a worktree's branch the tree of this commit, unless it has it."""
    git(worktree, *NO_HOOKS, "read-tree", "-u", "--reset", commit)
    if git(worktree, "diff", "--cached", "--name-only"):
        git(worktree, *NO_HOOKS, "commit", "-m", message)


def _desk(repo: Path, *args: str) -> dict:
    command = [sys.executable, "-P", "-m", "agentdesk", "--json", *args]
    return json.loads(subprocess.run(command, cwd=repo, stdin=subprocess.DEVNULL, capture_output=True).stdout)


def _must(reply: dict) -> dict:
    if error := reply.get("error"):
        raise Blocked(error["message"], error["hint"])
    return reply


if __name__ == "__main__":
    sys.exit(main())
