"""Running the demo: on the desk, or told line by line where there is no terminal."""

import contextlib
import os
import secrets
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from agentdesk.demo import shop
from agentdesk.demo.script import PAUSE, SCRIPTS, agentdesk
from agentdesk.errors import Blocked
from agentdesk.fastpath.announcing import QUIET
from agentdesk.processes.tree import ProcessTree
from agentdesk.project import Project

NOTE = (
    "A demo: scripted agents; real git, hooks and gates. Press . for what needs you. "
    "Try 1 on audio, v and R on screens, A to land all, then U and c."
)
_PATIENCE_SECONDS = 120
# Not the usual variable, which a detached supervisor sheds so as to outlive its caller.
_MARK = "SHOP_DEMO"


def tour(*, on_desk: bool, tell: Callable[[str], None]) -> None:
    with scratch_project(live=on_desk) as root:
        if on_desk:
            from agentdesk.desk.app import run_desk

            with set_off_soon(root):
                run_desk(Project.open(root), note=NOTE)
        else:
            tell(f"A demo in {root}. The agents are scripted; git, the hooks and the gates are real.")
            for line in _story(root):
                tell(line)
    tell("The demo has cleaned up after itself. In your own repository, run: agentdesk init")
    tell("To be asked on your phone when you are away from the desk, see: agentdesk phone --help")


@contextlib.contextmanager
def scratch_project(*, live: bool) -> Iterator[Path]:
    """A scratch project that is set up, and an environment that owes nothing to the person's git config."""
    mark, before = secrets.token_hex(8), dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="agentdesk-demo-") as name:
        folder = Path(name).resolve()
        (folder / "gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.invalid\n")
        for variable in [variable for variable in os.environ if variable.startswith(("GIT_", "AGENTDESK_"))]:
            del os.environ[variable]
        os.environ.update(
            GIT_CONFIG_GLOBAL=str(folder / "gitconfig"), GIT_CONFIG_NOSYSTEM="1", AGENTDESK_ACTOR="person"
        )
        os.environ.update({_MARK: mark, QUIET: "1"} | ({PAUSE: "2", "SHOP_TEST_SECONDS": "0.4"} if live else {}))
        try:
            root = shop.build(folder, stall_seconds=8 if live else 3)
            _must(root, "init", "--yes")
            yield root
        finally:
            # All that the demo started bears its mark, or descends from something that does.
            ProcessTree(mark, _MARK).end()
            os.environ.clear()
            os.environ.update(before)


@contextlib.contextmanager
def set_off_soon(root: Path) -> Iterator[None]:
    """Start the agents one by one, while the desk opens."""
    pool = ThreadPoolExecutor(1)
    try:
        for id_ in SCRIPTS:
            pool.submit(_set_off, root, id_)
        yield
    finally:
        pool.shutdown(cancel_futures=True)


def _set_off(root: Path, id_: str) -> None:
    _must(root, "new", SCRIPTS[id_][0], "--id", id_)
    _must(root, "start", id_)


def _story(root: Path) -> Iterator[str]:
    """Play the tour without a terminal, taking the person's part too.

    Each line reports what a command really answered.
    """
    for id_ in ("recipes", "screens", "audio", "assets"):
        _set_off(root, id_)
    yield "Four agents are at work, each in a worktree of its own."

    prompt = _until(lambda: _must(root, "status")["prompts"])[0]
    _must(root, "answer", prompt["id"], "--choose", "flac")
    yield f'audio asked "{prompt["message"]}" The person chose flac.'

    _until(lambda: all(card["state"] != "running" for card in _must(root, "status")["cards"]))
    events = _must(root, "history", "--card", "recipes")["events"]
    verdicts = [event["verdict"] for event in events if event["kind"] == "gate_finished"]
    yield f"recipes committed twice, and its gate said {', then '.join(verdicts)}."
    for gate in _must(root, "show", "assets")["evidence"]["gates"]:
        yield f"assets wrote a test that hangs: {gate['verdict']}, {gate['reason']}."
    screens = _must(root, "show", "screens")
    for line in screens["claim"]["lines"]:
        yield f'screens said "{line["said"]}", which is {line["ruling"]}: {line["found"]}.'
    push = subprocess.run(["git", "push", "origin", "card/screens"], cwd=root, capture_output=True, text=True)
    yield f"git push of its branch exited {push.returncode}:"
    yield from (f"    {line}" for line in push.stderr.splitlines()[:4])

    comment = ("shop/screens.py:5", "Give every screen a title")
    _must(root, "review", "screens", "--comment", *comment)
    yield 'The person read its change, and wrote at {}: "{}".'.format(*comment)
    yield f"screens goes back to its agent. {_must(root, 'review', 'screens', '--send')['summary']}"
    _until(lambda: _must(root, "show", "screens")["card"]["state"] != "running")
    yield f"land --dry-run: {_must(root, 'land', 'screens', '--dry-run')['summary']}."

    _set_off(root, "hotfix")
    _until(lambda: _must(root, "show", "hotfix")["card"]["state"] != "running")
    yield from (f"ALARM: {alarm['message']}" for alarm in _must(root, "status")["alarms"])
    yield f"restore put the main tree back, and kept the stray commit as card {_must(root, 'restore')['card']['id']}."
    yield "land audio recipes screens merges the three, and gates them together:"
    yield from (f"    {each['summary']}." for each in _must(root, "land", "audio", "recipes", "screens")["landings"])
    yield f"undo: {_must(root, 'undo', 'recipes')['summary']}."


def _must(root: Path, *args: str) -> Any:
    reply = agentdesk(root, *args)
    if reply["verdict"] != "PASS":
        error = reply.get("error") or {"message": reply.get("summary"), "hint": "Please report it."}
        raise Blocked(f"the demo's `agentdesk {args[0]}` failed: {error['message']}", error["hint"])
    return reply


def _until(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise Blocked("the demo's agents did not get on", "Please report it.")
        time.sleep(0.3)
    return found
