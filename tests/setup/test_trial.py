"""`init` tries its candidates, proves the one that it keeps, and leaves nothing behind if it stops."""

import os
import shutil
import signal
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from agentdesk.cli.setup import set_up
from agentdesk.errors import Refused
from agentdesk.gates.reports.cases import Counts
from agentdesk.gates.scheduling.durations import usual_seconds
from agentdesk.project import Project
from agentdesk.setup import trial
from agentdesk.setup.detect import Candidate, Suite
from agentdesk.setup.detect.project import ROOT
from agentdesk.setup.provisional import probation
from tests.setup.kit import GO, UNITTEST, inside, package, workflow
from tests.world import is_running, wait_for

NPM, PNPM = map(shutil.which, ("npm", "pnpm"))  # Looked for now, since each test gets a narrow PATH.
PYTHON = f"{sys.executable} -S"
SHOP = {"shop.py": "def price(n):\n    return n * 2\n\ndef unused(n):\n    return n\n"}


def config_of(repo):
    return tomllib.loads((repo.path / ".agentdesk.toml").read_text())


def state_of(repo):
    hooks = {path.name: path.read_bytes() for path in repo.path.glob(".git/hooks/*")}
    listings = [repo.git(*args).stdout for args in (["worktree", "list"], ["status", "--short"], ["show-ref"])]
    return hooks, listings, (repo.path / ".git/config").read_text(), sorted(repo.path.parent.iterdir())


def checks(code):
    return {"Makefile": f"test:\n\t{PYTHON} -c '{code}'\n"}


@pytest.mark.slow
def test_it_falls_back_past_a_missing_runner_a_hang_and_a_red_with_no_test(plain, monkeypatch, capsys):
    monkeypatch.setattr(trial, "STALL_SECONDS", 0.3)
    ci = workflow("run: no-such-runner test", "run: sh test.sh", "run: sh tests.sh")
    plain.commit(ci | {"test.sh": "sleep 600", "tests.sh": "echo no browser; exit 1", "Makefile": "test:\n\ttrue\n"})

    set_up(Project.open(plain.path), ask=False)

    assert config_of(plain)["gate"] == [{"name": "tests", "run": "make test"}]
    progress = capsys.readouterr().err
    assert "✗ stalled" in progress
    assert "no test failed: no browser" in progress


@pytest.mark.slow
@pytest.mark.skipif(not (NPM and PNPM), reason="npm or pnpm is not installed")
@pytest.mark.parametrize(
    ("lock", "flag"),
    [
        ({"package-lock.json": '{"lockfileVersion": 3, "packages": {"": {}}}'}, "--no-save"),
        ({"pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters: {.: {}}\n"}, "--no-frozen-lockfile"),
    ],
    ids=["npm", "pnpm"],
)
def test_a_lock_file_that_has_fallen_behind_is_installed_leniently_and_left_unchanged(plain, monkeypatch, lock, flag):
    monkeypatch.setenv("PATH", f"{Path(NPM).parent}:{os.environ['PATH']}:{Path(PNPM).parent}")
    monkeypatch.setenv("NPM_CONFIG_UPDATE_NOTIFIER", "false")
    monkeypatch.setenv("NPM_CONFIG_OFFLINE", "true")
    plain.commit(
        {
            "package.json": package("node --test", dependencies={"tax": "file:vendor/tax"}),
            **lock,
            "vendor/tax/package.json": '{"name": "tax", "version": "1.0.0"}',
            "a.test.js": "require('node:test')('adds', () => void require('tax/package.json'));",
            ".gitignore": "node_modules",
        }
    )

    assert "tests: PASS (1 passed)" in plain.cli("init", "--yes").stdout

    assert flag in config_of(plain)["worktree"]["setup"]
    card = plain.json("new", "Tax")["card"]["path"]
    assert plain.git("-C", card, "status", "--short").stdout == ""


def test_a_missing_runner_is_named_and_its_gate_stops_pushes(plain):
    plain.commit(workflow("run: no-such-runner test"))

    assert "no-such-runner is not on PATH. Install it" in plain.cli("init", "--yes").stdout
    assert "BLOCKED" in plain.git("push", check=False).stderr


@pytest.mark.slow
def test_a_lesser_suite_that_cannot_run_is_left_out_and_named(plain):
    tool = inside("tool", GO | {"go.mod": "broken"})
    plain.commit(tool | SHOP | {"till.py": "", "test_shop.py": UNITTEST})

    assert "tool is left out" in plain.cli("init", "--yes").stdout
    assert [gate["name"] for gate in config_of(plain)["gate"]] == ["python"]


@pytest.mark.parametrize(
    ("outcomes", "winner"),
    [
        ([("RED", 0, 2), ("GREEN", 9, 0)], 1),
        ([("RED", 8, 1), ("GREEN", 9, 0)], 1),
        ([("RED", 8, 1), ("GREEN", 8, 0)], 0),
        ([("RED", 0, 2), ("RED", 8, 1), ("UNREPORTED", 0, 0)], 1),
        ([("UNREPORTED", 0, 0), ("GREEN", 1, 0)], 1),
        ([("UNUSABLE", 9, 0), ("GREEN", 5, 0)], 1),
    ],
)
def test_a_green_candidate_beats_a_red_one_only_with_as_many_tests(outcomes, winner):
    trials = [
        SimpleNamespace(outcome=trial.TrialOutcome[name], passed=passed, failed=failed, run=None)
        for name, passed, failed in outcomes
    ]

    assert trial.best(trials) is trials[winner]


@pytest.mark.parametrize(
    ("setups", "message", "next_setup", "is_tried"),
    [
        ([None, None], "AttributeError: total\n\nassert cart.total", "install", True),
        ([None, None], "AttributeError: total", None, False),
        ([None, "install"], "AttributeError: total", "install more", False),
        ([None], "assert 1 == 2", "install", False),
        ([None], "assert 1 == 2", None, True),
    ],
)
def test_a_red_that_one_environment_gives_is_tried_in_another(setups, message, next_setup, is_tried):
    run = SimpleNamespace(started_at=1, tests=Counts(8, 1, 0), cases=lambda: [SimpleNamespace(message=message)])
    ran = [trial.Trial(SimpleNamespace(setup=setup), trial.TrialOutcome.RED, "", run) for setup in setups]

    assert trial.is_worth_trying(SimpleNamespace(setup=next_setup), ran) == is_tried


def test_each_command_is_shown_and_a_no_runs_nothing(plain, monkeypatch, capsys):
    plain.commit({"Makefile": 'test:\n\ttouch "$$HOME/ran"\n'})
    monkeypatch.setattr(click, "confirm", lambda *_, **__: "$ make test" not in capsys.readouterr().err)

    with pytest.raises(Refused, match="nothing was set up"):
        set_up(Project.open(plain.path), ask=True)

    assert not (Path.home() / "ran").exists()


def test_an_interrupt_ends_the_candidate_and_leaves_the_repository_as_it_was(plain):
    script = """
    hooks="$AGENTDESK_MAIN_TREE/.git/hooks"
    echo theirs | tee "$hooks/pre-commit" > "$hooks/pre-push"; git config core.hooksPath .husky/_
    echo $$ > "$HOME/pid.new"; mv "$HOME/pid.new" "$HOME/pid"; exec sleep 600
    """
    plain.commit({"test.sh": script})
    plain.write({".git/hooks/pre-commit": "mine"})
    before = state_of(plain)
    init = plain.start("init", "--yes")
    wait_for((Path.home() / "pid").exists)

    init.send_signal(signal.SIGINT)

    assert init.wait() != 0
    assert state_of(plain) == before
    assert not is_running(int((Path.home() / "pid").read_text()))


@pytest.mark.slow
def test_a_sound_gate_catches_planted_defects_and_they_leave_no_trace(plain):
    plain.commit(SHOP | checks("import shop; assert shop.price(3) == 6"))
    refs = plain.git("show-ref").stdout

    [gate] = plain.json("init", "--yes")["gates"]

    assert gate["planted"] == {"tried": 2, "caught": 2}
    assert plain.git("show-ref").stdout == refs
    assert plain.status()["worktrees"][0]["gate"] == "PASS"
    assert usual_seconds(Project.open(plain.path).journal, "tests") in (None, gate["seconds"])
    assert "tests: caught 2 of 2 planted defects" in plain.cli("doctor").stdout


@pytest.mark.slow
def test_a_gate_that_catches_nothing_is_not_called_protection(plain):
    plain.commit(SHOP | checks("import shop"))

    assert "caught 0 of 2 planted defects, so it is no protection" in plain.cli("init", "--yes").stdout
    assert "no protection" in str(plain.json("doctor", exits=3)["checks"])


def test_tests_with_no_gate_are_named_by_init_and_doctor(plain):
    plain.commit({"spec/cart_spec.rb": ""})

    for command in ("init", "doctor"):
        output = plain.cli(command).stdout
        assert "nothing runs spec/cart_spec.rb" in output
        assert "remove `gate = []`" in output


def test_an_ignored_config_comes_with_the_command_that_adds_it(plain):
    plain.write({".gitignore": ".*"})

    command = plain.cli("init", "--yes").stdout.partition("commit it with: ")[2].partition("\n")[0]

    plain.run(*command.split())
    assert plain.git("ls-files", ".agentdesk.toml").stdout


def test_a_candidate_that_lacks_a_module_says_which(plain):
    plain.commit({"test_shop.py": "import money"})
    candidate = Candidate(ecosystem="python", folder=ROOT, run=f"{sys.executable} -m unittest", why="unittest")

    with probation(Project.open(plain.path)) as project:
        tried = trial.try_suite(project, Suite("tests", (candidate,)), [], (), lambda: True)

    assert tried.remark == "1 test failed, 0 passed: ModuleNotFoundError: No module named 'money'"
