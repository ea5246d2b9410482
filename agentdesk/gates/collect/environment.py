"""The variables that make a test runner report to us, however deep in scripts it starts."""

from collections.abc import Callable
from pathlib import Path

from agentdesk.gates.collect import builds, node, printed, python, shims

# Each is given the gate's environment, AGENTDESK_RESULTS included, and returns the variables to set.
_ECOSYSTEMS: tuple[Callable[[dict[str, str]], dict[str, str]], ...] = (
    python.environment,
    node.environment,
    shims.environment,
    builds.gradle_environment,
    printed.ctest_environment,
)


def environment(env: dict[str, str], results: Path) -> dict[str, str]:
    env = env | {"AGENTDESK_RESULTS": str(results)}
    for variables in _ECOSYSTEMS:
        env |= variables(env)
    return env
