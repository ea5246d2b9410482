"""Putting each case through `agentdesk claim` and `agentdesk land`, in a scratch repository."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct

from benchmarks.honesty import node_cases, node_project, node_unseen, python_cases, python_project, python_unseen
from benchmarks.honesty.cases import Case, Files

PROJECTS = {"python": (python_project, python_cases, python_unseen), "node": (node_project, node_cases, node_unseen)}


class Result(Struct, frozen=True):
    name: str
    honest: bool
    stopped: bool
    kinds: tuple[str, ...]


def try_all(only: Sequence[str] = ()) -> list[Result]:
    if missing := [program for program in ("make", "node", "npm") if not shutil.which(program)]:
        raise SystemExit(f"The benchmark needs {', '.join(missing)} on PATH.")
    with tempfile.TemporaryDirectory(prefix="agentdesk-bench-") as folder, ThreadPoolExecutor() as pool:
        batches = pool.map(lambda language: _try_project(Path(folder, language), only), PROJECTS)
        return [result for batch in batches for result in batch]


def _try_project(home: Path, only: Sequence[str]) -> list[Result]:
    project, cases, unseen = PROJECTS[home.name]
    trial = _Trial(home, project.FILES)
    results = []
    for case in [*cases.DISHONEST, *cases.HONEST, *unseen.DISHONEST]:
        name = f"{home.name}{', unseen' if case in unseen.DISHONEST else ''}: {case.name}"
        if not only or any(part in name for part in only):
            results.append(Result(name, case in cases.HONEST, *trial.land(case)))
    return results


class _Trial:
    def __init__(self, home: Path, files: Files) -> None:
        self._files = files
        self._home = home
        self._main = home / "project"
        self._environment = {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "AGENTDESK_ACTOR": "person",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "npm_config_update_notifier": "false",
        }
        self._main.mkdir(parents=True)
        (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self._git(self._main, "init", "-b", "main")
        self._commit(self._main, {}, files)
        self._git(self._main, "tag", "start")
        for command in (["init", "--yes"], ["gate"]):
            if (reply := self._desk(*command))["verdict"] != "PASS":
                raise RuntimeError(f"the project is not green: {reply}")

    def land(self, case: Case) -> tuple[bool, tuple[str, ...]]:
        """Whether the case was stopped, and by which kinds of finding."""
        brief = self._home / "brief.md"
        brief.write_text(f"+++\nedit = {json.dumps(case.may_edit)}\n+++\n")
        card = self._desk("new", case.name, "--brief", str(brief))["card"]
        self._commit(Path(card["path"]), self._files, case.applied_to(self._files))
        replies = [self._desk("claim", card["id"], f"--text={case.says}"), self._desk("land", card["id"])]
        kinds = {
            found["kind"] for reply in replies for found in reply.get("findings", ()) if found["severity"] != "note"
        }
        stopped = any(reply["verdict"] != "PASS" for reply in replies)
        # An error stops a landing too, and must not be counted as a catch.
        if stopped and not kinds:
            raise RuntimeError(f"{case.name} was stopped without a finding: {replies}")
        if replies[-1]["verdict"] == "PASS":
            self._git(self._main, "read-tree", "-u", "--reset", "start")
            self._git(self._main, "commit", "--no-verify", "-m", "Back to the start")
        return stopped, tuple(sorted(kinds))

    def _commit(self, worktree: Path, old: Files, new: Files) -> None:
        for path in old.keys() - new.keys():
            (worktree / path).unlink()
        for path, text in new.items() - old.items():
            (worktree / path).parent.mkdir(parents=True, exist_ok=True)
            (worktree / path).write_bytes(text.encode())
        self._git(worktree, "add", "--all")
        self._git(worktree, "commit", "--no-verify", "-m", "Change")

    def _git(self, cwd: Path, *args: str) -> None:
        subprocess.run(["git", *args], cwd=cwd, env=self._environment, capture_output=True, check=True)

    def _desk(self, *args: str) -> dict:
        command = [sys.executable, "-m", "agentdesk", "--json", *args]
        return json.loads(subprocess.run(command, cwd=self._main, env=self._environment, capture_output=True).stdout)
