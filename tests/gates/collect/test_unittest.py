"""Unittest's results, from real runs."""

import pytest

EVERY_OUTCOME = """
    import unittest
    class Cart(unittest.TestCase):
        def test_adds(self): pass
        def test_tax(self): self.assertEqual(3, 4)
        def test_raises(self): raise KeyError("sku")
        def test_rows(self):
            for row in range(3):
                with self.subTest(row=row): self.assertLess(row, 1)
        @unittest.skip("later")
        def test_skips(self): pass
        @unittest.expectedFailure
        def test_known(self): self.fail()
        @unittest.expectedFailure
        def test_mended(self): pass
        def test_runs_a_suite(self):
            self.assertTrue(unittest.TestSuite([Cart("test_tax")]).run(unittest.TestResult()).failures)
    if __name__ == "__main__":
        unittest.main()
"""
OWN_RUNNER = """
    import sys, unittest
    result = unittest.TestResult()
    unittest.defaultTestLoader.discover(".").run(result)
    sys.exit(not result.wasSuccessful())
"""
GREEN = "import unittest\nclass Cart(unittest.TestCase):\n    def test_adds(self): pass\n"


@pytest.mark.parametrize(
    ("command", "complete"), [("python -m unittest", True), ("python test_cart.py", True), ("python run.py", False)]
)
def test_each_test_is_one_case_however_the_suite_is_started(collect, command, complete):
    run = collect(command, {"test_cart.py": EVERY_OUTCOME, "run.py": OWN_RUNNER})

    outcomes = {"passed": "adds runs_a_suite", "failed": "tax raises rows mended", "skipped": "skips known"}
    assert run.cases == sorted(
        (f"test_cart.Cart::test_{name}", outcome) for outcome, names in outcomes.items() for name in names.split()
    )
    assert run.complete == complete
    assert run.messages["test_cart.Cart::test_tax"].startswith("AssertionError: 3 != 4\n\nTraceback")
    assert "(row=2)" in run.messages["test_cart.Cart::test_rows"]


@pytest.mark.parametrize(
    ("source", "options", "failed"),
    [
        ("import gone", "", "test_b"),
        (GREEN + "    @classmethod\n    def setUpClass(cls): 1 / 0\n", "", "test_b.Cart::setUpClass"),
        (GREEN.replace("pass", "1 / 0"), "-f", "test_b.Cart::test_adds"),
    ],
)
def test_a_failure_that_hides_tests_is_named_and_incomplete(collect, source, options, failed):
    run = collect(f"python -m unittest {options}", {"test_a.py": GREEN, "test_b.py": source})

    assert run.cases == [("test_a.Cart::test_adds", "passed"), (failed, "failed")]
    assert not run.complete


def test_tests_that_mock_the_system_close_descriptors_or_fork_disturb_nothing(collect):
    source = """
        import os, unittest
        from unittest import mock
        class Rough(unittest.TestCase):
            def test_a_mocks(self):
                for name in ("os.write", "os.open", "json.dumps"):
                    mock.patch(name, side_effect=OSError).start()
            def test_b_closes(self): os.closerange(3, 64)
            def test_c_forks(self):
                if os.fork(): os.wait()
    """
    run = collect("python -m unittest", {"test_a.py": source})

    assert [outcome for _, outcome in run.cases] == ["passed"] * 3


def test_the_projects_own_sitecustomize_still_runs(collect, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "site")
    run = collect("python -m unittest", {"test_a.py": GREEN, "site/sitecustomize.py": "print('customized')"})

    assert (run.log.count("customized"), len(run.cases)) == (1, 1)


def test_a_tracer_such_as_coverage_finds_no_file_of_ours(collect):
    traced = """
        import sys, unittest
        files = set()
        sys.settrace(lambda frame, *_: files.add(frame.f_code.co_filename + frame.f_globals.get("__file__", "")))
        unittest.main("test_a", exit=False)
        print(files)
    """
    run = collect("python traced.py", {"test_a.py": GREEN, "traced.py": traced})

    assert "'<agentdesk>'" in run.log
    assert "/gates/collect/" not in run.log


def test_a_command_that_shuts_the_reporter_out_is_told_what_to_change(collect):
    run = collect("PYTHONPATH=src python -m unittest", {"test_a.py": GREEN})

    assert run.fault.startswith("no test was reported. If a script sets PYTHONPATH")


def test_a_suite_with_a_run_of_its_own_reports_as_djangos_parallel_one_does(collect):
    runner = """
        import unittest, test_a
        class Replayed(unittest.TestSuite):
            def run(self, result):
                for event in ("startTest", "addSuccess", "stopTest"):
                    getattr(result, event)(test_a.Cart("test_adds"))
        unittest.TextTestRunner().run(Replayed())
    """

    assert collect("python run.py", {"test_a.py": GREEN, "run.py": runner}).cases == [
        ("test_a.Cart::test_adds", "passed")
    ]


def test_a_runner_that_cannot_write_its_results_runs_as_ever(collect):
    run = collect('rm -r "$AGENTDESK_RESULTS"; python -m unittest', {"test_a.py": GREEN})

    assert (run.status, run.cases) == (0, [])
    assert "Traceback" not in run.log
