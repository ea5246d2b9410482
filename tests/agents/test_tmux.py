"""Interactive sessions, in a real tmux."""

import json
import os
import shutil
import subprocess
import tempfile

import pytest

from agentdesk.agents.registry import wiring_of
from agentdesk.agents.transcript import Transcript
from agentdesk.agents.worker.start import start, tell
from agentdesk.cards.make import make_card
from agentdesk.errors import Blocked
from agentdesk.project import Project
from tests.agents.scenes import ended, session_in
from tests.world import AGENTDESK, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")]


@pytest.fixture
def persons_tmux():
    """The person's own terminal, which is tmux too."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def tmux(*args):
            command = ["tmux", "-u", "-S", f"{folder}/tmux", *args]
            return subprocess.run(command, capture_output=True, text=True).stdout

        yield tmux
        tmux("kill-server")


def test_enter_attaches_one_key_returns_and_a_follow_up_waits_until_it_is_safe(repo, tools, tmp_path, persons_tmux):
    project = Project.open(repo.path)
    card = make_card(project, "prices", agent="claude")
    (tmp_path / "stop").write_text(json.dumps({"hook_event_name": "Stop", "cwd": card.path, "transcript_path": ""}))
    (tools / "claude").write_text(
        f"#!/bin/sh\necho Trust me?; read answer; {wiring_of(project, 'claude').hook} < {tmp_path}/stop\n"
        f'echo Ready; read follow_up; echo "$answer, $follow_up, $AGENTDESK_CARD" > {tmp_path}/heard\n'
    )
    (tools / "claude").chmod(0o755)
    start(project, card, interactive=True)
    session_in(project, card.id, "waiting")
    tell(project, card, "Mind the tax")

    def sees(text):
        wait_for(lambda: text in persons_tmux("capture-pane", "-p"))

    persons_tmux("new-session", "-d", "-x", "140", "-y", "30", "-c", os.fspath(repo.path), *AGENTDESK)
    sees("card/prices")
    persons_tmux("send-keys", "Down")
    sees("▸ prices")
    persons_tmux("send-keys", "Enter")
    sees("Trust me?")
    sees("ctrl+q goes back")
    persons_tmux("send-keys", "yes", "Enter")
    sees("Ready")
    assert session_in(project, card.id, "idle").follow_ups == ("Mind the tax",)
    persons_tmux("send-keys", "C-q")
    sees("Worktrees")

    session, card = ended(project, card.id)
    assert (tmp_path / "heard").read_text() == "yes, Mind the tax, prices\n"
    assert (session.ending, card.state) == ("stopped", "blocked")

    (tools / "tmux").rename(tools / "hidden")
    with pytest.raises(Blocked, match="tmux, which is not on PATH"):
        start(project, card, interactive=True)
    (tools / "hidden").rename(tools / "tmux")


def test_an_interface_that_closes_at_once_leaves_what_it_showed(repo, tools):
    project = Project.open(repo.path)
    (tools / "claude").write_text("#!/bin/sh\necho Please log in; exit 1\n")
    (tools / "claude").chmod(0o755)
    start(project, make_card(project, "prices", agent="claude"), interactive=True)
    assert "status 1: Please log in" in ended(project, "prices")[1].reason


def test_an_interface_whose_tmux_is_killed_leaves_what_it_showed(repo, tools):
    project = Project.open(repo.path)
    (tools / "claude").write_text("#!/bin/sh\necho Out of memory; sleep 600\n")
    (tools / "claude").chmod(0o755)
    screen = Transcript(
        start(project, make_card(project, "prices", agent="claude"), interactive=True).transcript
    ).screen
    wait_for(lambda: screen.exists() and "Out of memory" in screen.read_text())

    subprocess.run(["tmux", "-S", session_in(project, "prices", "waiting").socket, "kill-server"], check=True)

    ended(project, "prices")
    assert "Out of memory" in repo.json("show", "prices")["last_output"]
