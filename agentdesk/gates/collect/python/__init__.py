"""Results from pytest, unittest and Django.

The files in `inside/` run in the project's own interpreters, 3.7 or later, and use the standard library alone.
"""

import os
import shlex
from pathlib import Path

SPARE_REPORT = "pytest.xml"


def environment(env: dict[str, str]) -> dict[str, str]:
    search = [str(Path(__file__).with_name("inside")), env.get("PYTHONPATH")]
    # `PYTHONPATH=src pytest` shuts our reporter out. A pytest that does load it drops this option again.
    spare = shlex.quote(f"--junitxml={env['AGENTDESK_RESULTS']}/{SPARE_REPORT}")
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, search)),
        "PYTEST_ADDOPTS": f"{spare} {env.get('PYTEST_ADDOPTS', '')}",
        "AGENTDESK_SPARE_OPTION": spare,
    }
