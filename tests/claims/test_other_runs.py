"""Counts of tests: new ones, totals, and those from a run that no gate makes."""

import pytest
from msgspec.structs import replace

from agentdesk.claims.check import check_claim
from agentdesk.claims.commands import is_run_by
from agentdesk.claims.new_tests import NewTests, count_new_tests
from agentdesk.claims.read import read_claim
from agentdesk.gates.reports.cases import Case, CaseOutcome
from tests.claims.test_check import BLOCKED, GREEN, NO_REPORT, ONE_RED
from tests.world import Repo


@pytest.mark.parametrize(
    ("text", "known", "rulings"),
    [
        ("Added 11 new tests", GREEN, "false"),
        ("新增 11 个测试", GREEN, "false"),
        ("Added 3 tests; 2 new test functions; one new test; 4 tests added", GREEN, "true true unchecked unchecked"),
        ("Added 11 new tests", BLOCKED, "unchecked"),
        ("Added 11 new tests", NO_REPORT, "unchecked"),
        ("`npm test` passes (2918 tests)", GREEN, "true false"),
        ("The suite passes (8 tests)", ONE_RED, "false true"),
        ("Full suite: 785 tests", GREEN, "false"),
        ("Full suite: 7 tests", GREEN, "unchecked"),
        ("32/32 全绿，新增 9 个文件", GREEN, "false false"),
        ("8/8 全绿，新增 2 个文件", GREEN, "true true"),
        ("7 个测试全部通过", ONE_RED, "false"),
        ("7 个测试通过，1 个失败", ONE_RED, "true true"),
        ("- 8 tests pass\n- `npm run test:all`: 18 tests pass", GREEN, "true unchecked"),
        ("9 pass with `npm test`, 18 pass with `npm run test:all`", GREEN, "false unchecked"),
        ("9 tests pass\nnpm run test:all: 18 tests pass\nnpm run test: 10 passed", GREEN, "false unchecked false"),
        ("新加了 11 个测试", GREEN, "false"),
        ("npm test -- --browser: 18 passed", GREEN, "unchecked"),
        ("I ran `./scripts/all.sh`. 18 passed. 19 passed.", GREEN, "unchecked false"),
        ("运行`tox`，18个测试通过", GREEN, "unchecked"),
        ("`SLOW=1 npm test`: 18 passed", GREEN, "unchecked"),
        ("`pytest tests/test_cart.py`: all tests pass", ONE_RED, "unchecked"),
        ("`npm run lint` is clean and 18 tests pass", GREEN, "false"),
        ("I fixed `parse()` to make 2 things go, and 18 tests pass", GREEN, "false"),
        ("All 56 tests pass (8 unit, 48 integration)", GREEN, "unchecked"),
        ("40 个端到端测试通过", GREEN, "unchecked"),
        ("The e2e tests pass", GREEN, "unchecked"),
        ("All tests pass, e2e too", ONE_RED, "false"),
        ("12/12 checks pass", GREEN, "unchecked"),
    ],
)
def test_rulings(text, known, rulings):
    facts = replace(known, commands=["npm test"], new_tests=NewTests(reported=3, functions=2, at_most=5))
    assert " ".join(line.ruling for line in check_claim(read_claim(text), facts).lines) == rulings


@pytest.mark.parametrize(
    ("command", "gate", "is_same"),
    [
        ("pytest -q", 'uv run python -m pytest --junitxml="$AGENTDESK_REPORT"', True),
        ("pytest -q", '.venv/bin/python -m pytest --junitxml="$AGENTDESK_REPORT"', True),
        ("npm run test", "npm run build && npm test", True),
        ("go test -v ./...", "go test -json ./...", True),
        ("./suite.sh", "sh suite.sh", True),
        ("pytest", "pytest tests/unit", False),
        ("cargo test --all-features", "cargo test", False),
    ],
)
def test_a_command_is_the_gates_if_it_runs_the_same_tests(command, gate, is_same):
    assert is_run_by(command, [gate]) == is_same


def test_new_tests_are_counted_in_each_way_that_a_writer_might(tmp_path):
    repo = Repo.create(tmp_path / "plain")
    start = repo.commit({"src/a.py": ""})

    def counted(files, *new):
        repo.git("reset", "-q", "--hard", start)
        repo.commit({"src/a.py": "x = 1\n" * 50, **files})
        before, after = ([Case(id_, CaseOutcome.PASSED) for id_ in ids] for ids in (["a::old"], ["a::old", *new]))
        return count_new_tests(repo.path, start, "HEAD", {"unit": before}, {"unit": after, "again": after})

    test = "def test_x():\n    x = 1\n    y = 2\n" + "    assert x\n" * 3
    assert counted({}) == NewTests(0, 0, 0)
    assert counted({"tests/test_a.py": test}, "a::test_x[1]", "a::test_x[2]") == NewTests(2, 1, 3)
    assert counted({"e2e/test_a.py": test}) == NewTests(0, 0, 6)  # no gate runs it
