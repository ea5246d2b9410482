import os
import subprocess
from textwrap import dedent
from types import SimpleNamespace

import pytest

from agentdesk.gates.collect.collector import Collector
from agentdesk.gates.reports.cases import Incomplete, Unreadable


@pytest.fixture
def collect(plain, tmp_path):
    """Run a command on some files as a gate with `report = "auto"` does, less the bench and the journal."""

    def run(command, files=None):
        if files:
            plain.commit({name: dedent(text) for name, text in files.items()})
        log = tmp_path / "it's a run" / "gate.log"
        log.parent.mkdir(exist_ok=True)
        collector = Collector(command, plain.path, log)
        env = collector.start({name: value for name, value in os.environ.items() if "PYTEST_" not in name})
        with log.open("wb") as output:
            status = subprocess.call(command, shell=True, cwd=plain.path, env=env, stdout=output, stderr=output)
        try:
            cases, fault = collector.read(succeeded=status == 0), None
        except Unreadable as error:
            cases, fault = [], str(error)
        return SimpleNamespace(
            status=status,
            log=log.read_text(),
            fault=fault,
            cases=sorted((case.id, case.outcome.value) for case in cases),
            messages={case.id: case.message for case in cases},
            complete=bool(cases) and not isinstance(cases, Incomplete),
        )

    return run
