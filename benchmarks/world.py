"""Scratch repositories for the benchmarks."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agentdesk.git.run import git
from tests.world import AGENTDESK

FILES_A_FOLDER = 50


def isolate(folder: Path) -> None:
    """Give this process and its children a scratch HOME and git identity, and say that a person is calling."""
    home = folder / "home"
    home.mkdir(parents=True, exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = Bench\nemail = bench@example.invalid\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
    )
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_", "AGENTDESK_", "PYTHON"))]:
        del os.environ[name]
    os.environ.update(HOME=str(home), GIT_CONFIG_NOSYSTEM="1", AGENTDESK_ACTOR="person")


def write_modules(root: Path, files: int) -> None:
    for number in range(files):
        path = root / f"src/p{number // FILES_A_FOLDER}/m{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number}\n")


def many_worktrees(folder: Path, worktrees: int = 50, files: int = 2000) -> Path:
    """The main tree of a project that is set up, with linked worktrees `folder/w0`, `w1`… on branches so named."""
    write_modules(main := folder / "main", files)
    (main / ".agentdesk.toml").write_text('[[gate]]\nname = "unit"\nrun = "true"\n')
    git(main, "init")
    git(main, "add", ".")
    git(main, "commit", "-m", "Start")
    subprocess.run([*AGENTDESK, "init", "--yes"], cwd=main, check=True, stdout=subprocess.DEVNULL)
    # The two steps of `git worktree add`, of which only the slow one is safe side by side.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checkouts = []
        for tree in (folder / f"w{number}" for number in range(worktrees)):
            git(main, "worktree", "add", "--no-checkout", "-b", tree.name, str(tree))
            checkouts.append(pool.submit(git, tree, "reset", "--hard"))
    for checkout in checkouts:
        checkout.result()
    return main
