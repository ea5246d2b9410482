"""Pytest's results, from real runs."""

import pytest

from agentdesk.gates.reports.read import read_report
from agentdesk.verdict import Verdict

# Other plugins take most of a start.
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest"
CART = {"test_cart.py": "def test_adds(): pass\ndef test_tax(): assert 1 + 1 == 3\n"}
CART_CASES = [("test_cart::test_adds", "passed"), ("test_cart::test_tax", "failed")]
EVERY_OUTCOME = """
    import unittest, pytest
    @pytest.fixture
    def leaky():
        yield
        raise OSError
    @pytest.mark.parametrize("path", ["a/b.py::c", "é"])
    def test_reads(path): pass
    def test_tears_down(leaky): pass
    def test_sets_up(missing): pass
    @pytest.mark.skip
    def test_skips(): pass
    @pytest.mark.xfail
    def test_known(): assert 0
    @pytest.mark.xfail(strict=True)
    def test_mended(): pass
    class TestOuter:
        class TestInner:
            def test_deep(self): pass
    class Old(unittest.TestCase):
        def test_once(self): self.fail()
"""


@pytest.mark.parametrize("workers", ["", pytest.param("-p xdist -n 2", marks=pytest.mark.slow)])
def test_the_cases_are_those_of_pytests_own_report(collect, plain, workers):
    files = {"tests/test_all.py": EVERY_OUTCOME, "tests/test_gpu.py": "import pytest; pytest.importorskip('gpu')"}
    run = collect(f"{PYTEST} {workers} --junitxml=own.xml", files)

    own = read_report("junit", [plain.path / "own.xml"])
    assert run.cases == sorted((case.id, case.outcome.value) for case in own)
    assert (len(run.cases), run.complete) == (10, True)


def test_a_gate_fails_on_a_red_test_whose_status_a_makefile_hides(repo, gated):
    repo.commit(CART | {"Makefile": f"test:\n\t-{PYTEST}\n"})
    repo.configure("[[gate]]\nname = 'unit'\nrun = 'make test'\nreport = 'auto'\n")

    run = gated().run

    assert (run.verdict, run.failing, run.complete) == (Verdict.FAIL, ("test_cart::test_tax",), False)
    assert run.cases()[1].message.startswith("assert (1 + 1) == 3\n\n")
    assert "test_cart.py:2" in run.cases()[1].message


@pytest.mark.parametrize("command", [f"PYTHONPATH=src {PYTEST}", "python tox.py"])
def test_a_wrapper_that_replaces_the_environment_loses_no_result(collect, command):
    tox = f"import os, subprocess\nsubprocess.run({PYTEST!r}, shell=True, env=dict(PATH=os.environ['PATH']))"

    assert collect(command, CART | {"tox.py": tox}).cases == CART_CASES


def test_a_report_that_the_project_asks_for_is_still_written(collect, plain):
    run = collect(PYTEST, CART | {"pytest.ini": "[pytest]\naddopts = --junitxml=own.xml\n"})

    assert run.cases == CART_CASES
    assert (plain.path / "own.xml").is_file()


def test_a_runner_that_a_test_starts_is_not_the_projects_result(collect):
    outer = """
        import os, subprocess, unittest, pytest
        COPIED = dict(os.environ)
        def test_inner_runs_fail():
            assert pytest.main(["inner.py"]) == 1
            assert subprocess.call(["pytest", "inner.py"], env=COPIED) == 1
            assert not unittest.main("inner", argv=["x"], exit=False).result.wasSuccessful()
    """
    inner = "import unittest\nclass Red(unittest.TestCase):\n    def test_red(self): self.fail()\n"

    run = collect(PYTEST, {"test_outer.py": outer, "inner.py": inner})

    assert run.cases == [("test_outer::test_inner_runs_fail", "passed")]


@pytest.mark.parametrize(
    ("statement", "fault"),
    [("os._exit(0)", "stopped in the middle of test_a::test_b"), ("pytest.exit('', 0)", "did not run all its tests")],
)
def test_leaving_early_with_status_0_proves_nothing(collect, statement, fault):
    run = collect(PYTEST, {"test_a.py": f"import os, pytest\ndef test_a(): pass\ndef test_b(): {statement}\n"})

    assert (run.status, run.fault) == (0, f"its report shows that pytest {fault}")


@pytest.mark.parametrize(
    ("files", "failed"),
    [({"pytest.ini": "[pytest]\naddopts = -x\n"}, "test_cart::test_tax"), ({"test_new.py": "import gone"}, "test_new")],
)
def test_a_run_that_stops_early_is_incomplete(collect, files, failed):
    run = collect(PYTEST, CART | files)

    assert (failed, "failed") in run.cases
    assert not run.complete


def test_a_pytest_that_could_not_start_is_not_covered_by_one_that_did(collect):
    run = collect(f"{PYTEST} b; {PYTEST} a", {"a/test_a.py": "def test_a(): pass", "b/conftest.py": "import gone"})

    assert (run.status, run.fault) == (0, "its report shows that pytest did not run all its tests")


def test_asking_pytest_for_help_is_no_run(collect):
    assert collect(f"{PYTEST} --help; {PYTEST} -k adds", CART).cases == CART_CASES[:1]


def test_an_id_does_not_name_the_bench(collect):
    test = "import pytest\n@pytest.mark.parametrize('path', [__file__])\ndef test_reads(path): pass\n"

    assert collect(PYTEST, {"test_a.py": test}).cases == [("test_a::test_reads[test_a.py]", "passed")]
