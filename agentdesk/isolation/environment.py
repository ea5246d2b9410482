"""The variables that a command gets in a card or on a bench."""

import os
from collections.abc import Mapping
from pathlib import Path

from agentdesk.git.environment import clean_environment
from agentdesk.isolation.checkouts import Checkout
from agentdesk.isolation.overlay import make_overlay, used_overlay
from agentdesk.isolation.tools import recorded_tools
from agentdesk.isolation.variables import Variables
from agentdesk.isolation.venvs import REDIRECT_FOLDER, hook_environments
from agentdesk.journal.store import Journal

_NOT_HANDED_DOWN = (
    "AGENTDESK_JSON",
    "AGENTDESK_CARD",
    "AGENTDESK_REPORT",
    "AGENTDESK_COVERAGE",
    "AGENTDESK_TRACING",
    "AGENTDESK_TEST",
    "PYTHONPYCACHEPREFIX",  # It would keep bytecode outside the bench, where no sweep finds it.
    "UV_PROJECT_ENVIRONMENT",  # `uv run` would tie that environment to this checkout.
)


class Environment:
    """The caller's variables, less what describes the caller, and with nothing that leads into another checkout."""

    def __init__(
        self, journal: Journal, main_tree: Path, checkout: Path, added: Mapping[str, str], *, for_agent: bool = False
    ) -> None:
        """The config's commands get the tools that `init` saw.

        With `for_agent`, programs are looked for as the caller would.
        """
        self.checkout = Checkout(main_tree, checkout)
        self._added = added
        self.tools = recorded_tools(journal)
        inherited = {name: value for name, value in clean_environment().items() if name not in _NOT_HANDED_DOWN}
        with_tools = self.tools.over(inherited)
        hook_environments(main_tree, self.tools.variables)
        self.variables = Variables(self.checkout, inherited if for_agent else with_tools, keep_missing=for_agent)

    def for_setup(self) -> dict[str, str]:
        """The variables for a `setup`.

        Calling this discards what the last setup installed over a borrowed environment.
        """
        env = self._redirected()
        return env | make_overlay(self.checkout, env)

    def for_command(self) -> dict[str, str]:
        env = self._redirected()
        return env | used_overlay(self.checkout, env)

    def _redirected(self) -> dict[str, str]:
        env = self.variables.env
        search = [str(REDIRECT_FOLDER / "startup"), *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
        return env | {
            "PYTHONPATH": os.pathsep.join(dict.fromkeys(search)),
            "AGENTDESK_MAIN_TREE": str(self.checkout.main_tree),
            "AGENTDESK_REDIRECT": str(self.checkout.path),
            # Python holds its output back when that goes to a file, which would look like a stall.
            "PYTHONUNBUFFERED": "1",
            **self._added,
        }
