"""In CI, a skip that is not on the list fails the run."""

import sys
from pathlib import Path

import pytest

from tests.world import Repo

IN_A_TEST = "def test_a(): pytest.skip('no cargo')"
IN_A_MODULE = "pytest.skip('no cargo', allow_module_level=True)"


def run_tests(folder, source, allowed, *flags):
    project = Repo(folder)
    project.write(
        {
            "pytest.ini": "",
            "test_a.py": f"import pytest\n{source}",
            "test_b.py": "def test_b(): pass",
            ".ci/allowed-skips": allowed,
        }
    )
    env = {"PYTHONPATH": str(Path(__file__).parents[1]), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return project.run(sys.executable, "-m", "pytest", "-p", "tests.skips", *flags, env=env, check=False)


@pytest.mark.parametrize(
    ("source", "flags"),
    [(IN_A_TEST, []), (IN_A_MODULE, []), pytest.param(IN_A_TEST, ["-p", "xdist", "-n", "1"], marks=pytest.mark.slow)],
    ids=["test", "module", "worker"],
)
def test_a_skip_listed_for_another_file_or_reason_fails_the_run(tmp_path, source, flags):
    done = run_tests(tmp_path, source, "test_b.py: no cargo\ntest_a.py: old git\n", *flags)

    assert done.returncode == 1
    assert "not in .ci/allowed-skips:\ntest_a.py: no cargo\n" in done.stdout


def test_a_listed_skip_passes(tmp_path):
    assert "1 passed, 1 skipped" in (done := run_tests(tmp_path, IN_A_TEST, "# Why.\n\ntest_a.py: no *\n")).stdout
    assert done.returncode == 0
