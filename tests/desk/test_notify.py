from types import SimpleNamespace

import pytest

from agentdesk.config.settings import Notify
from agentdesk.desk import notify as notifier
from agentdesk.desk.notify import Notifier
from agentdesk.project import Project
from tests.world import is_running, wait_for

NASTY = '$(touch pwned) `touch pwned` "; touch pwned \x1b]0;x\x07'
SAFE = '$(touch pwned) `touch pwned` "; touch pwned �]0;x�'


def overview(prompts=(), alarms=()):
    facts = SimpleNamespace(
        prompts=[SimpleNamespace(prompt=SimpleNamespace(id=id_, card="audio", message=NASTY)) for id_ in prompts],
        loud_alarms=[SimpleNamespace(id=id_, message="main moved") for id_ in alarms],
    )
    return facts, len(prompts) + len(alarms)


@pytest.fixture
def open_notifier(plain):
    """Gives a notifier that has seen the desk open with one prompt, and what it writes from then on."""
    opened = []

    def open_(**wishes):
        written = []
        opened.append(Notifier(Project.open(plain.path), lambda: Notify(**wishes), written.append, lambda: None))
        opened[-1].update(*overview(["p1"]))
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
        ({"desktop": "osc777"}, {}, ["\a", f"\x1b]777;notify;agentdesk: audio asks;{SAFE}\a", TITLE]),
        ({}, {"TMUX": "socket"}, ["\a", f"\x1bPtmux;\x1b{NOTE}\x1b\\", TITLE]),
        ({}, {"TERM": "tmux-256color"}, ["\a", f"\x1bPtmux;\x1b{NOTE}\x1b\\", TITLE]),
    ],
)
def test_the_terminal_is_told_once_of_a_new_prompt(open_notifier, wishes, environment, expected, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    desk, written = open_notifier(**wishes)

    desk.update(*overview(["p1", "p2"]))
    desk.update(*overview(["p1", "p2"]))
    desk.retitle(give_back=True)

    assert written == [*expected, *["\x1b[23;2t"] * (TITLE in expected)]


def test_two_desks_run_the_command_once_and_its_text_is_never_shell(open_notifier, plain):
    command = 'printf "%s|%s|%s|%s\\n" "$AGENTDESK_KIND" "$AGENTDESK_PROJECT" "$AGENTDESK_TITLE" "$AGENTDESK_MESSAGE"'
    desks = [open_notifier(command=f"{command} >> ~/phone")[0] for _ in range(2)]
    phone = plain.path.home() / "phone"

    for desk in desks:
        desk.update(*overview(["p1", "p2"], ["a1"]))
    wait_for(lambda: phone.exists() and len(phone.read_text().splitlines()) >= 2)
    for desk in desks:
        desk.stop()

    told = ["alarm|café shop|ALARM in café shop|main moved", f"prompt|café shop|audio asks|{SAFE}"]
    assert sorted(phone.read_text().splitlines()) == told
    assert not (plain.path / "pwned").exists()


def test_a_command_that_fails_or_hangs_is_shown(open_notifier, plain, monkeypatch):
    failing, _ = open_notifier(command="test -e online || { echo no network >&2; exit 7; }")
    failing.update(*overview(["p2"]))
    assert wait_for(lambda: failing.problems)[0].message == "your notify command exited 7: no network"
    plain.write({"online": ""})
    failing.update(*overview(["p3"]))
    wait_for(lambda: not failing.problems)

    monkeypatch.setattr(notifier, "COMMAND_SECONDS", 0.5)
    hanging, _ = open_notifier(command="sleep 600 & echo $! > pid; wait")
    hanging.update(*overview(["p4"]))
    assert "was ended after" in wait_for(lambda: hanging.problems)[0].message
    wait_for(lambda: not is_running(int((plain.path / "pid").read_text())))
