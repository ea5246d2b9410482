"""The variables that make a test runner report to us, however deep in scripts it starts."""

import re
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
_LOADERS = (
    ("pytest|unittest", python.environment, "PYTHONPATH"),
    ("jest|vitest|mocha|node .*--test", node.environment, "NODE_OPTIONS"),
)


def environment(env: dict[str, str], results: Path) -> dict[str, str]:
    env = env | {"AGENTDESK_RESULTS": str(results)}
    for variables in _ECOSYSTEMS:
        env |= variables(env)
    return env


def listening_variables(command: str, env: dict[str, str]) -> dict[str, str]:
    """Those alone that load a reporter, which only watches. With no runner named in the command there are none."""
    loading = {
        name: variables(env)[name] for runners, variables, name in _LOADERS if re.search(rf"\b({runners})\b", command)
    }
    return loading and loading | {"AGENTDESK_RESULTS": env["AGENTDESK_RESULTS"]}
