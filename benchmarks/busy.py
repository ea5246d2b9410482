"""Five agents against a slow suite, and a warm bench in a large repository."""

import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agentdesk.gates.bench.checkout import Bench
from agentdesk.gates.request import request, wait
from agentdesk.gates.run import ACTIVE, Keys, Run
from agentdesk.gates.scheduling.auto import Head, take_turns
from agentdesk.git.repository import tree_of
from agentdesk.git.run import NO_HOOKS, git
from agentdesk.journal.events import now
from agentdesk.project import Project
from benchmarks.measuring import Row
from benchmarks.world import AGENTDESK, FILES_A_FOLDER, isolate, many_worktrees

AGENTS = 5
# Twelve minutes, scaled down eighty times. Our own overhead does not shrink with it, so the real ratio is better.
SUITE_SECONDS = 9
MINUTE = SUITE_SECONDS / 12
PUSH_MINUTES = (17, 44)
FILES = 50_000
ROUNDS = 9


def measure(scale: int = 1) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        isolate(folder)
        return [*_busy_hour(folder / "busy", AGENTS * scale), _warm_bench(folder / "large", FILES * scale)]


def _busy_hour(folder: Path, agents: int) -> list[Row]:
    main = many_worktrees(folder, agents, files=200)
    git(folder, "clone", "--bare", main, "remote.git")
    git(main, "remote", "add", "origin", folder / "remote.git")
    config = f'[bench]\nparallel = 2\n[[gate]]\nname = "suite"\nrun = "sleep {SUITE_SECONDS}"\n'
    (main / ".agentdesk.toml").write_text(config)
    project, started = Project.open(main), time.monotonic()
    heads: dict[int, Head] = {}
    commits_due = dict.fromkeys(range(agents), 0.0)
    with ThreadPoolExecutor() as pool:
        pushes = [pool.submit(_push, main, started + minute * MINUTE) for minute in PUSH_MINUTES]
        while (minute := (time.monotonic() - started) / MINUTE) < 60:
            for agent in (agent for agent, due in commits_due.items() if due <= minute):
                heads[agent] = _commit(folder / f"w{agent}")
                commits_due[agent] = minute + 2 + agent % 5  # every two to six minutes
            take_turns(project, list(heads.values()))  # as the open desk does
            time.sleep(0.1)
    judged = [run.worktree for run in project.journal.find(Run, "finished") if run.reusable]
    verdicts = [judged.count(str(head.worktree)) for head in heads.values()]
    while project.journal.find(Run, *ACTIVE):
        time.sleep(0.1)
    ratio = max(push.result() for push in pushes) / SUITE_SECONDS
    hour, served = f"a busy hour of **{AGENTS}** agents on 2 benches", f"{sum(map(bool, verdicts))} of {agents}"
    return [
        (f"{hour}: the slowest push", f"{ratio:.2f}×", "1.1× one run of the suite", ratio <= 1.1),
        (f"{hour}: worktrees with a verdict", served, "all", all(verdicts)),
    ]


def _commit(worktree: Path) -> Head:
    (worktree / "work").write_text(f"{worktree.name} {time.monotonic()}")
    git(worktree, "add", "work")
    git(worktree, "commit", "-m", "Work")
    commit = git(worktree, "rev-parse", "HEAD")
    return Head(worktree, commit, tree_of(worktree, commit), now())


def _push(main: Path, at: float) -> float:
    time.sleep(at - time.monotonic())
    _commit(main)
    started = time.monotonic()
    git(main, "push", "origin", "main")
    return time.monotonic() - started


def _warm_bench(folder: Path, files: int) -> Row:
    main = folder / "main"
    commits = _history(main, files)
    (main / ".agentdesk.toml").write_text(
        '[worktree]\nsetup = "true"\nsetup_paths = []\n[[gate]]\nname = "unit"\nrun = "true"\n'
    )
    subprocess.run([*AGENTDESK, "init", "--yes"], cwd=main, check=True, stdout=subprocess.DEVNULL)
    project = Project.open(main)
    wait(project, request(project, commits[0], project.config.gate))
    path, outside = project.worktrees_dir / "benches/1", Keys(project, project.config.worktree).outside
    # Git reads again every file that is as new as its index, until it has written a later one.
    time.sleep(1.1)
    git(path, "update-index", "--refresh", "--force-write-index")
    ours, plain = [], []
    for first, second in zip(commits[1::2], commits[2::2], strict=True):
        started = time.perf_counter()
        git(path, *NO_HOOKS, "checkout", "--quiet", "--detach", first)
        between = time.perf_counter()
        bench = Bench(main, project.folder, path)
        bench.acquire("benchmark", second)
        assert bench.sweep(project.config.worktree, outside), "the bench was cold"
        ours.append(time.perf_counter() - between)
        plain.append(between - started)
        bench.release()
    we, they = statistics.median(ours), statistics.median(plain)
    figure = f"{we * 1000:.0f} ms, {we / they:.2f}×"
    return f"a warm bench of **{FILES:,}** files, made ready", figure, "2× `git checkout`", we <= 2 * they


def _history(main: Path, files: int) -> list[str]:
    """Commits that each change ten files, oldest first. Only the bench checks them out."""
    names = [f"src/p{number // FILES_A_FOLDER}/m{number}.py" for number in range(files)]
    script = []
    for number in range(2 * ROUNDS + 1):
        script.append("commit refs/heads/large\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n")
        script += (f"M 644 inline {name}\ndata <<.\n{number}\n.\n" for name in names[:: files // 10 if number else 1])
    main.mkdir(parents=True)
    git(main, "init")
    git(main, "commit", "--allow-empty", "-m", "Start")
    git(main, "fast-import", stdin="".join(script))
    return git(main, "rev-list", "--reverse", "large").split()
