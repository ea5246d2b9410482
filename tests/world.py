"""Real repositories, driven as a user drives them."""

import contextlib
import json
import os
import pwd
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.fork_server import ForkServer

AGENTDESK = [sys.executable, "-m", "agentdesk"]
AGENT = {"AGENTDESK_ACTOR": "agent"}
GIT_VERSION = tuple(map(int, subprocess.getoutput("git --version").split()[2].split(".")[:2]))

# A suite of one test for each file in checks/: it passes when the file says "ok".
SUITE = """\
n=0
for check in checks/*; do
    n=$((n + 1))
    if [ "$(cat "$check")" = ok ]; then result=ok; else result="not ok"; fi
    echo "$result $n - ${check#checks/}"
done
echo "1..$n"
"""
GATES = '[[gate]]\nname = "unit"\nrun = "sh suite.sh"\nreport = "tap"\n'
RED = {"checks/prices": "broken"}

_TIMEOUT_SECONDS = 180
_FORK_SERVER = ForkServer()
_truly_started = set()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if found := condition():
            return found
        assert time.monotonic() < deadline, "the condition never held"
        # A condition that runs a command would otherwise take the CPU from what it waits for.
        time.sleep(min(0.02 + time.monotonic() - asked, 0.3))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def descendants():
    """What this process started, however far it has detached: only they inherit its scratch HOME."""
    home = os.environ["HOME"]
    if home == pwd.getpwuid(os.getuid()).pw_dir:
        raise RuntimeError(f"{home} is no scratch HOME, so it marks other people's processes too")
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get("HOME") == home:
                found.append(process)
    return found


def end_descendants():
    for process in descendants():
        with contextlib.suppress(psutil.Error):
            process.kill()


def until(flag):
    """Shell that holds a gate until the test creates `flag`."""
    return f'until [ -e "{flag}" ]; do sleep 0.05; done'


def _checked(done, must_succeed):
    assert not must_succeed or done.returncode == 0, f"{done.args}\n{done.stdout}\n{done.stderr}"
    assert "Traceback" not in done.stderr, done.stderr
    return done


def _is_due_a_true_start(args):
    """Each command's first call is a new process, since a fork would hide a fault in the order of its imports."""
    command = next((word for word in args if not word.startswith("-")), None)
    is_first = command not in _truly_started
    _truly_started.add(command)
    return is_first


class Repo:
    def __init__(self, path):
        self.path = Path(path)
        self.started = []

    @classmethod
    def create(cls, path, *init_flags):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", *init_flags)
        repo.remote = cls(path.parent / "remote.git")
        repo.git("init", "-q", "--bare", *init_flags, repo.remote.path)
        repo.git("remote", "add", "origin", repo.remote.path)
        repo.commit({"suite.sh": SUITE, "checks/cart": "ok", ".gitignore": ".env\nlogs/\n"})
        repo.git("push", "-q", "-u", "origin", "main")
        return repo

    def run(self, *command, env=None, check=True, stdin=""):
        done = subprocess.run(
            [*map(str, command)],
            cwd=self.path,
            env=self._environment(env),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
        )
        return _checked(done, check)

    def git(self, *args, **options):
        return self.run("git", *args, **options)

    def cli(self, *args, env=None, check=True, stdin=""):
        """Run `agentdesk`, in a forked child where that is the same. For a new process, use `run` or `start`."""
        args = [*map(str, args)]
        forks = not stdin and not _is_due_a_true_start(args)
        if forks and (done := _FORK_SERVER.run(args, self.path, self._environment(env), _TIMEOUT_SECONDS)):
            return _checked(done, check)
        return self.run(*AGENTDESK, *args, env=env, check=check, stdin=stdin)

    def json(self, *args, exits=0, **options):
        done = self.cli("--json", *args, check=False, **options)
        assert done.returncode == exits, f"{args}\n{done.stdout}\n{done.stderr}"
        return json.loads(done.stdout)

    def start(self, *args, env=None, program=AGENTDESK):
        process = subprocess.Popen(
            [*program, *map(str, args)],
            cwd=self.path,
            env=self._environment(env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.started.append(process)
        return process

    def stop(self):
        """End what the test started, and the supervisors that those started in turn."""
        for process in self.started:
            process.kill()
            process.wait()
        end_descendants()

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change", **options):
        self.write(files)
        self.git("add", "-f", "--", *files)
        self.git("commit", "-q", "-m", message, **options)
        return self.head()

    def configure(self, config):
        self.write({".agentdesk.toml": config})

    def gate(self, run, more="", before=""):
        """Configure one gate, named "unit"."""
        self.configure(f"{before}\n[[gate]]\nname = 'unit'\nrun = '''{run}'''\n{more}\n")

    def head(self, revision="HEAD"):
        return self.git("rev-parse", revision).stdout.strip()

    def worktree(self, branch):
        """A worktree that some other tool made."""
        path = self.path.parent / branch
        self.git("worktree", "add", "-q", "-b", branch, path)
        return Repo(path)

    def card(self, title, *flags):
        return Repo(self.json("new", title, *flags)["card"]["path"])

    def status(self):
        return self.json("status")

    def alarms(self):
        return [alarm["kind"] for alarm in self.status()["alarms"]]

    def events(self, kind):
        return [event for event in self.json("history")["events"] if event["kind"] == kind]

    def _environment(self, changes):
        merged = {**os.environ, **(changes or {})}
        return {name: value for name, value in merged.items() if value is not None}
