"""The variables that make a test runner report to us, however deep in scripts it starts."""

from collections.abc import Callable
from pathlib import Path

# Each is given the gate's environment, AGENTDESK_RESULTS included, and returns the variables to set.
_ECOSYSTEMS: tuple[Callable[[dict[str, str]], dict[str, str]], ...] = ()


def environment(env: dict[str, str], results: Path) -> dict[str, str]:
    env = env | {"AGENTDESK_RESULTS": str(results)}
    for variables in _ECOSYSTEMS:
        env |= variables(env)
    return env
