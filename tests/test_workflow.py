"""The workflow for whoever hosts the project on GitHub."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parent.parent
WORKFLOW = ROOT / ".github/workflows/test.yml"
ACTIONLINT = shutil.which("actionlint")


def test_it_runs_the_oldest_python_that_the_project_allows():
    oldest = yaml.safe_load(WORKFLOW.read_text())["jobs"]["test"]["strategy"]["matrix"]["python"][0]
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"] == f">={oldest}"


@pytest.mark.skipif(not ACTIONLINT, reason="actionlint is not on PATH")
def test_actionlint_accepts_it():
    linted = subprocess.run([ACTIONLINT, WORKFLOW], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
