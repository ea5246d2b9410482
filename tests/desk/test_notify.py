import os
import time

import pytest

from agentdesk import prompts
from agentdesk.config.settings import Notify
from agentdesk.desk.notify import Notifier
from agentdesk.notify import presence
from agentdesk.project import Project
from tests.notify.kit import NASTY, SAFE
from tests.world import wait_for


@pytest.fixture
def project(plain):
    return Project.open(plain.path)


@pytest.fixture
def open_notifier(project):
    """Gives a notifier that has seen the desk open with one prompt, and what it writes from then on."""
    opened = []

    def open_(**wishes):
        written = []
        prompts.post(project, "Old?")
        opened.append(Notifier(project, lambda: Notify(**wishes), written.append, lambda: None))
        opened[-1].update(is_alarmed=False, needing_me=1)
        wait_for(lambda: presence.is_desk_open(project))
        assert all(sequence.startswith("\x1b[22;2t\x1b]2;1 needs you") for sequence in written)
        written.clear()
        return opened[-1], written

    yield open_
    for each in opened:
        each.stop()


NOTE, TITLE = f"\x1b]9;agentdesk: audio asks: {SAFE}\a", "\x1b]2;2 need you - café shop - agentdesk\a"


@pytest.mark.parametrize(
    ("wishes", "environment", "expected"),
    [
        ({}, {}, ["\a", NOTE, TITLE]),
        ({"bell": False}, {}, [NOTE, TITLE]),
        ({"title": False}, {}, ["\a", NOTE]),
        ({"desktop": "off"}, {}, ["\a", TITLE]),
        ({"desktop": "native"}, {}, ["\a", TITLE]),
        ({"desktop": "osc777"}, {}, ["\a", f"\x1b]777;notify;agentdesk: audio asks;{SAFE}\a", TITLE]),
        ({}, {"TMUX": "socket"}, ["\a", f"\x1bPtmux;\x1b{NOTE}\x1b\\", TITLE]),
        ({}, {"TERM": "tmux-256color"}, ["\a", f"\x1bPtmux;\x1b{NOTE}\x1b\\", TITLE]),
    ],
)
def test_the_terminal_is_told_once_of_a_new_prompt(open_notifier, project, wishes, environment, expected, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    desk, written = open_notifier(**wishes)

    prompts.post(project, NASTY, card="audio")
    desk.update(is_alarmed=False, needing_me=2)
    wait_for(lambda: len(written) >= len(expected))
    desk.update(is_alarmed=False, needing_me=2)
    desk.stop()
    desk.retitle(give_back=True)

    assert sorted(written) == sorted([*expected, *["\x1b[23;2t"] * (TITLE in expected)])


@pytest.mark.parametrize(
    ("desktop", "terminal", "notifies"),
    [("osc9", "iTerm.app", True), ("osc9", "Apple_Terminal", False), ("native", "iTerm.app", False)],
)
def test_the_announcer_is_left_the_desktop_where_the_terminal_shows_nothing(
    open_notifier, project, desktop, terminal, notifies, monkeypatch
):
    monkeypatch.setenv("TERM_PROGRAM", terminal)
    monkeypatch.setenv("AGENTDESK_QUIET", "1")
    desk, _ = open_notifier(desktop=desktop)
    desk.job.stop()
    assert presence.does_desk_notify(project) is notifies


def test_the_person_is_at_the_desk_from_a_key_until_it_closes(open_notifier, project, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: 0)
        desk, _ = open_notifier()
    os.utime(project.lock("desk"), (0, 0))
    assert not presence.is_at_desk(project)

    desk.touch()
    desk.job.wake()
    wait_for(lambda: presence.is_at_desk(project))

    desk.stop()
    assert not presence.is_at_desk(project)
