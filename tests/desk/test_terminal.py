"""The installed command in a real terminal."""

import shlex
import shutil
import tempfile

import pytest

from agentdesk.cards.card import find_card
from agentdesk.project import Project
from tests.world import AGENTDESK, RED, until, wait_for

TMUX = shutil.which("tmux")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not TMUX, reason="needs tmux")]


@pytest.fixture
def tmux(repo):
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        command = (TMUX, "-u", "-S", f"{folder}/socket", "-f", "/dev/null")
        yield lambda *args: repo.run(*command, *args).stdout
        repo.run(*command, "kill-server", check=False)


def test_y_reaches_the_asker_and_quitting_finishes_a_card(repo, tmux, tmp_path):
    def sees(text):
        wait_for(lambda: text in tmux("capture-pane", "-p"))

    go = tmp_path / "go"
    repo.configure(f"gate = []\n[worktree]\nsetup = '{until(go)}'")
    tmux("new-session", "-d", "-x", "80", "-y", "24", f"{shlex.join(AGENTDESK)}; echo exit $?; cat")
    sees("✓ on main")

    asker = repo.start("ask", "May I?")
    sees("May I?")
    wait_for(
        lambda: tmux("display", "-p", "#{pane_title} #{window_bell_flag}").startswith(
            "1 needs you - café shop - agentdesk 1"
        )
    )

    def is_answered():
        tmux("send-keys", "y")
        return asker.poll() is not None

    wait_for(is_answered)
    assert asker.returncode == 0
    sees("nothing needs you")

    # In one burst, as when typing ahead: none of the title's letters may act as a key.
    tmux("send-keys", "cquick dry run", "Enter")
    sees("quick-dry-run")
    tmux("send-keys", "q")
    sees("one moment")
    go.touch()
    sees("exit 0")
    sees("Card quick-dry-run is ready")
    assert [(card["title"], card["reason"]) for card in repo.status()["cards"]] == [("quick dry run", None)]


def test_a_task_is_pasted_and_finished_in_the_editor(repo, tmux):
    def sees(text):
        wait_for(lambda: text in tmux("capture-pane", "-p"))

    editor = """EDITOR='sh -c "printf \\", edited\\" >> $1"'"""
    tmux("new-session", "-d", "-x", "80", "-y", "24", f"{editor} {shlex.join(AGENTDESK)}")
    sees("✓ on main")
    tmux("send-keys", "c")
    sees("New card")
    tmux("set-buffer", "Add recipes\nwith eggs", ";", "paste-buffer", "-p")
    tmux("send-keys", "C-j", "and flour", "C-g")
    sees("and flour, edited")
    tmux("send-keys", "Enter")
    sees("Card add-recipes is ready")

    card = find_card(Project.open(repo.path), "add-recipes")
    assert (card.title, card.brief.text) == ("Add recipes", "Add recipes\nwith eggs\nand flour, edited\n")


def test_the_editor_and_a_shell_borrow_the_terminal_and_give_it_back(repo, tmux):
    def sees(text):
        wait_for(lambda: text in tmux("capture-pane", "-p", "-J"))

    repo.gate(
        """sh suite.sh | sed "/^not ok/a\\\\
# at $PWD/suite.sh:3" """,
        "report = 'tap'",
    )
    work = repo.worktree("work")
    work.commit(RED)
    editor = """EDITOR='sh -c "echo editing $0 $1; read status; exit $status"' SHELL=/bin/sh"""
    tmux(
        "set",
        "-g",
        "set-clipboard",
        "on",
        ";",
        "new-session",
        "-d",
        "-x",
        "80",
        "-y",
        "24",
        f"{editor} {shlex.join(AGENTDESK)}",
    )
    sees("1 of 2 failed")

    tmux("send-keys", "jX")
    sees("E edit")
    tmux("send-keys", "E")
    sees(f"editing +3 {work.path}/suite.sh")
    tmux("send-keys", "C-c")
    sees("Could not open your editor: sh exited")

    tmux("send-keys", "!")
    wait_for(lambda: "Worktrees" not in tmux("capture-pane", "-p"))
    tmux("send-keys", "echo in $PWD", "Enter")
    sees(f"in {work.path}")
    repo.start("ask", "Still there?")
    wait_for(lambda: "1 needs you" in tmux("display", "-p", "#{pane_title}"))
    tmux("send-keys", "exit", "Enter")
    sees("Still there?")

    tmux("send-keys", "C")
    sees("clipboard")
    assert tmux("show-buffer") == str(work.path)
