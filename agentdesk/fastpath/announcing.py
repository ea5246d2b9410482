"""What a hook needs to have its alarm announced. `announce.py` holds the rest."""

import os
import sys

from agentdesk.caller import AGENT_VARIABLES
from agentdesk.git.environment import clean_environment

QUIET = "AGENTDESK_QUIET"
"""Set by the demo, whose news is not the person's."""
_SIGNS_OF_A_DESKTOP = {
    "darwin": ("__CFBundleIdentifier", "TERM_PROGRAM"),
    "linux": ("DBUS_SESSION_BUS_ADDRESS", "WAYLAND_DISPLAY", "DISPLAY"),
}


def has_desktop() -> bool:
    return any(map(os.environ.get, _SIGNS_OF_A_DESKTOP.get(sys.platform, ())))


def persons_environment() -> dict[str, str]:
    """For a process that acts for the person, whoever starts it, and that must not be ended with an agent."""
    return {
        name: value
        for name, value in clean_environment().items()
        if name == "AGENTDESK_ACTOR" or not (name.startswith("AGENTDESK_") or name in AGENT_VARIABLES)
    }


def look_after(git_pid: int, main_tree: str) -> None:
    """Have the guard catch up as soon as this git has ended, if there may be a way to tell the person of an alarm."""
    if QUIET in os.environ or not (has_desktop() or _has_settings()):
        return
    command = [sys.executable, "-E", "-P", "-m", "agentdesk.notify.after_git", main_tree, str(git_pid)]
    # Whoever reads git's output would otherwise wait for this too.
    streams = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.posix_spawn(sys.executable, command, persons_environment(), file_actions=streams, setpgroup=0)
    except OSError:
        pass  # The next command raises the alarm.


def _has_settings() -> bool:
    """`settings_file` in `config/settings.py` is too slow to import."""
    named = os.environ.get("XDG_CONFIG_HOME", "")
    return os.path.exists(
        f"{named if os.path.isabs(named) else os.path.expanduser('~/.config')}/agentdesk/settings.toml"
    )
