"""What the hooks cost, beside a bare Python, prek and plain git: `python -m benchmarks hooks`."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agentdesk.git.run import git, try_git
from benchmarks.measuring import Row, Timing, medians, time_command
from benchmarks.world import AGENTDESK, isolate, many_worktrees

HOOK_ROUNDS = 40
GIT_ROUNDS = 11
FILES = 200
COMMITS = 200
REFS = 1000
# Newer git packs the refs that it has fetched, unless gc is off, as it is in our scratch HOME.
AS_USUAL = ["-c", "gc.auto=6700", "-c", "gc.autoDetach=false"]

PREK_CONFIG = """\
repos:
- repo: local
  hooks:
  - {id: nothing, name: nothing, entry: "true", language: system, stages: [pre-push], always_run: true}
"""


def measure(scale: int = 1) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="agentdesk-bench-") as folder:
        isolate(Path(folder))
        ours = many_worktrees(Path(folder, "ours"), worktrees=0, files=FILES * scale)
        plain = Path(folder, "plain/main")
        git(Path(folder), "clone", ours, plain)
        return [*_hooks(ours), _rebase(scale, ours, plain), _fetch(scale, ours, plain)]


def _hooks(main: Path) -> list[Row]:
    # A remote that has had several tips, since the hook must then ask whether it has dropped one.
    git(main, "clone", "--bare", main, origin := main.parent / "origin.git")
    git(main, "remote", "add", "origin", origin)
    for _ in range(3):
        git(main, "commit", "--allow-empty", "-m", "Earlier")
        git(main, "push", "origin", "main")
    old = git(main, "rev-parse", "HEAD")
    (main / "src/p0/m0.py").write_text("".join(f"VALUE_{number} = {number}\n" for number in range(50)))
    git(main, "commit", "-am", "Change")
    subprocess.run([*AGENTDESK, "gate"], cwd=main, check=True, capture_output=True)
    new = git(main, "rev-parse", "HEAD")
    told = f"refs/heads/main {new} refs/heads/main {old}\n"
    hooks = main / ".git/agentdesk/hooks/main"
    timings = [
        lambda: time_command(main, sys.executable, "-c", "pass"),
        lambda: time_command(main, hooks / "pre-push", "origin", "url", stdin=told),
        lambda: time_command(main, hooks / "post-checkout", new, new, "1"),
    ]
    if prek := shutil.which("prek"):
        theirs = main.parent / "prek"
        git(main, "clone", main, theirs)
        (theirs / ".pre-commit-config.yaml").write_text(PREK_CONFIG)
        git(theirs, "add", ".")
        time_command(theirs, prek, "install", "-t", "pre-push")
        # Where git has config-defined hooks, prek uses those.
        defined = try_git(theirs, "config", "--get-regexp", r"^hook\..*\.command$")
        hook = ["sh", "-c", f'{defined.partition(" ")[2]} "$@"', "prek"] if defined else [".git/hooks/pre-push"]
        timings.append(lambda: time_command(theirs, *hook, "origin", "url", stdin=told))
    python, push, checkout, *peer = medians(timings, HOOK_ROUNDS)
    beside = f"; prek {peer[0] / python:.1f}×" if peer else "; prek is not on PATH"
    return [
        (
            f"{work}, **{FILES}** files",
            f"{ours * 1000:.0f} ms, {ours / python:.1f}×{more}",
            f"{limit}× `python -c pass`",
            round(ours / python, 1) <= limit,
        )
        for work, ours, limit, more in (
            ("cached pre-push", push, 2.1, beside),
            ("post-checkout in the main tree", checkout, 3, ""),
        )
    ]


def _rebase(scale: int, *mains: Path) -> Row:
    commit = "commit refs/heads/long\ncommitter B <b@b.invalid> 1 +0000\ndata 1\n.%sM 644 inline f%d\ndata 4\n%04d\n"

    def prepare(main: Path) -> Timing:
        base = git(main, "rev-parse", "main")
        stream = "".join(commit % ("\n" if n else f"\nfrom {base}\n", n % COMMITS, n) for n in range(COMMITS * scale))
        git(main, "fast-import", "--quiet", stdin=stream)
        git(main, "worktree", "add", linked := main.parent / "linked", "long")
        return lambda: time_command(linked, "git", "rebase", "--force-rebase", base)

    return _beside_plain_git(f"rebase **{COMMITS}** commits in a linked worktree", [*map(prepare, mains)], scale)


def _fetch(scale: int, *mains: Path) -> Row:
    def prepare(main: Path) -> Timing:
        git(main, "clone", "--bare", main, remote := main.parent / "remote.git")
        tip = git(remote, "rev-parse", "main")
        refs = "".join(f"create refs/heads/b{number} {tip}\n" for number in range(REFS * scale))
        git(remote, "update-ref", "--stdin", stdin=refs)
        git(remote, "pack-refs", "--all")
        git(main, "remote", "add", "many", remote)
        git(main, "pack-refs", "--all")
        packed = (main / ".git/packed-refs").read_bytes()

        def timing() -> float:
            for fetched in ("refs/remotes/many", "logs/refs/remotes/many"):
                shutil.rmtree(main / ".git" / fetched, ignore_errors=True)
            (main / ".git/packed-refs").write_bytes(packed)
            # A hook steps aside for a large fetch. Each round must pay for that afresh.
            while any(main.glob(".git/agentdesk/hooks/main/*.aside")):
                time.sleep(0.01)
            return time_command(main, "git", *AS_USUAL, "fetch", "--quiet", "many")

        return timing

    return _beside_plain_git(f"fetch **{REFS:,}** new refs in the main tree", [*map(prepare, mains)], scale)


def _beside_plain_git(work: str, timings: list[Timing], scale: int) -> Row:
    ours, plain = medians(timings, max(3, GIT_ROUNDS // scale))
    return work, f"{ours:.2f} s, {ours / plain:.2f}×", "1.1× plain git", ours <= 1.1 * plain
