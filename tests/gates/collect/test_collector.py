"""What holds whichever runner reports."""

import json

import pytest

from agentdesk.gates.collect.steps import ran_everything

START, END = '{"runner": "mine"}', '{"end": true, "complete": true}'
GREEN, RED = '{"id": "a", "outcome": "passed"}', '{"id": "b", "outcome": "failed"}'
REPORT = 'cp lines "$AGENTDESK_RESULTS/1.jsonl"'


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        ([START, GREEN, END], None),
        ([START, GREEN], "its report shows that mine stopped before its end"),
        ([START, GREEN, END.replace(": true}", ": false}")], "its report shows that mine did not run all its tests"),
        ([START, GREEN, RED[:-9], END], "its report has a result from mine that cannot be read"),
        ([START, GREEN.replace("passed", "fine"), END], "its report has a result from mine that cannot be read"),
    ],
)
def test_only_a_whole_file_can_pass(collect, lines, fault):
    assert collect(REPORT, {"lines": "\n".join(lines)}).fault == fault


def test_a_failure_stands_in_a_file_that_broke_off(collect):
    run = collect(REPORT, {"lines": f"{START}\n{RED}\n"})

    assert (run.cases, run.complete) == ([("b", "failed")], False)


def test_the_results_of_a_run_that_gave_way_are_not_the_next_ones(collect):
    collect(REPORT, {"lines": f"{START}\n{GREEN}\n{END}\n"})

    assert collect("false").fault == "no test was reported"


@pytest.mark.parametrize(
    ("log", "cases"),
    [
        ("t/cart.t .. \n1..2\nok 1 - adds\nnot ok 2 - tax\nok\n", [("adds", "passed"), ("tax", "failed")]),
        ("ok 1 file copied\nnot ok\n", []),
        ("1..3\nok\nok so far\nok then\n", []),
    ],
)
def test_a_log_is_read_as_tap_only_if_it_has_a_plan_and_numbered_tests(collect, log, cases):
    assert collect("cat log", {"log": log}).cases == cases


def test_tap_is_not_read_beside_a_runners_own_results(collect):
    run = collect(f"{REPORT}; echo 1..1; echo not ok 1", {"lines": f"{START}\n{GREEN}\n{END}\n"})

    assert run.cases == [("a", "passed")]


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q -k 'a && b'",
        'cd api && CI=1 "$AGENTDESK_MAIN_TREE/.venv/bin/python" -W error -m pytest',
        "uv run --locked --extra test coverage run -m unittest discover",
        "python manage.py test --parallel 2",
        "cmake -B build && cmake --build build && ctest --test-dir build",
        "./mvnw -B test",
        "./gradlew test --continue",
        "npm test",
        "pnpm run unit",
        "pnpm vitest run",
        "npm run linted",
        "CI=true npm exec -c 'npx tsc && npm run unit'",
        "python plain.py",
    ],
)
def test_one_runner_hides_no_later_step(project, command):
    assert ran_everything(command, project, [])


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "tox -e py",
        "pytest && ruff check",
        "pytest unit && pytest slow",
        "pytest unit\npytest slow",
        "pytest || true",
        "mvn verify",
        "./gradlew test",
        "npm run all",
        "npm run hooked",
        "npm run twice",
        "npm test --workspaces",
        "npm exec -c 'jest && tsd'",
        "node build.js && jest",
        "npm run loop",
        "npm run missing",
        "python lints.py",
        "pytest 'unclosed",
    ],
)
def test_anything_else_may(project, command):
    assert not ran_everything(command, project, [])


def test_maven_shows_the_modules_that_it_left_out(project):
    assert not ran_everything("mvn test", project, ["[INFO] web ................................ SKIPPED"])


@pytest.fixture
def project(tmp_path):
    scripts = {"test": "npm run unit", "unit": "c8 mocha", "all": "jest && tsc", "loop": "npm run loop"}
    scripts |= {"prelinted": "npm run lint", "lint": "eslint .", "linted": "ava", "pretwice": "jest", "twice": "ava"}
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts | {"hooked": "jest", "posthooked": "tsc"}}))
    (tmp_path / "plain.py").write_text("unittest.main()")
    (tmp_path / "lints.py").write_text("sys.exit(pytest.main() or subprocess.call('flake8'))")
    (tmp_path / "settings.gradle").write_text("include 'api'")
    return tmp_path
