"""A failing test is heard of while its run is held open, and no verdict changes."""

import shlex
import subprocess
import sys

import pytest

from agentdesk.agents.worker.hook_event import HookEvent
from agentdesk.gates.progress.describe import news_for_an_agent
from agentdesk.gates.progress.suspects import note_outcome, suspects_of
from agentdesk.gates.request import request, wait
from agentdesk.gates.run import ACTIVE, Run
from agentdesk.gates.scheduling.durations import note_seconds
from agentdesk.gates.scheduling.priority import is_spent
from agentdesk.mcp.server import _Tools
from agentdesk.project import Project
from agentdesk.verdict import Verdict
from agentdesk.worker_main import check_claim
from tests.desk.seat import sit_at
from tests.world import wait_for

RED_LINE = "not ok 1 - sums\\n"
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -p no:xdist -p no:asyncio"


@pytest.fixture
def hold(tmp_path):
    """A gate waits for as long as this file is there."""
    (file := tmp_path / "hold").touch()
    yield file
    file.unlink(missing_ok=True)


def gate(run, report, name="unit"):
    return f"[[gate]]\nname = '{name}'\nrun = '''{run}'''\nreport = '{report}'\n"


def printing(text, hold):
    return f"printf {shlex.quote(text)}; while [ -e {hold} ]; do sleep 0.05; done; exit 1"


def slow_test(hold):
    return f"import os, time\ndef test_slow():\n    while os.path.exists({str(hold)!r}): time.sleep(0.05)\n"


def started(repo):
    project = Project.open(repo.path)
    results = request(project, repo.head(), project.config.gate, worktree=repo.path)
    return project, results, lambda: project.journal.get(Run, results[0].run.id)


@pytest.mark.parametrize(
    ("report", "text", "test"),
    [
        ("tap", "1..9\\nnot ok 1 - later # TODO\\nnot ok 2 - sums\\n", "sums"),
        ("libtest", "running 9 tests\\ntest a ... ok\\ntest cart::sums ... FAILED\\n", "cart::sums"),
        ("go", '{"Action":"fail","Package":"shop","Test":"TestSums"}\\n', "shop::TestSums"),
    ],
)
def test_a_printed_failure_has_the_name_that_the_verdict_will_give_it(repo, hold, report, text, test):
    repo.commit({".agentdesk.toml": gate(printing(text, hold), report)})
    project, results, run = started(repo)

    wait_for(lambda: run().first_failure)

    assert (run().first_failure, run().verdict) == (test, None)
    hold.unlink()
    assert wait(project, results)[0].run.failing == (test,)


@pytest.mark.slow
async def test_a_push_the_desk_and_fail_fast_hear_of_a_later_gate_while_both_run(repo, hold):
    gates = gate(printing("1..9\\nok 1\\n", hold), "tap", "first") + gate(printing(RED_LINE, hold), "tap")
    repo.commit({".agentdesk.toml": gates})

    with subprocess.Popen(["git", "push"], cwd=repo.path, stderr=subprocess.PIPE, text=True) as push:
        try:
            assert any("✗ sums has failed" in line for line in push.stderr)
            reply = repo.json("gate", "--fail-fast", exits=1)
            async with sit_at(repo, (80, 24)) as seat:
                await seat.press("X")
                await seat.sees("main tree … ✗ sums", "unit … this has failed; the other tests still run")
        finally:
            hold.unlink()
        assert "✗ sums has failed" not in push.stderr.read()

    assert [(each["verdict"], each["failing"]) for each in reply["gates"]] == [("BLOCKED", []), ("FAIL", ["sums"])]
    assert push.returncode == 1


def test_pytest_is_heard_though_its_junit_report_comes_last_and_an_agent_is_told_once(repo, hold):
    config = gate(f'{PYTEST} --junitxml="$AGENTDESK_REPORT"', "junit")
    repo.commit({".agentdesk.toml": config, "test_a.py": "def test_a(): assert 1 == 2\n" + slow_test(hold)})
    note_seconds(Project.open(repo.path).journal, "unit", 600)
    project, results, run = started(repo)

    wait_for(lambda: run().first_failure)

    to_another, told, again = (news_for_an_agent(project.journal, run(), at) for at in (hold, repo.path, repo.path))
    assert (to_another, again) == (None, None)
    assert told.startswith("unit: ✗ test_a::test_a has failed")
    assert "assert 1 == 2" in told
    hold.unlink()
    ended = wait(project, results)[0].run
    assert (ended.failing, ended.tests.passed) == (("test_a::test_a",), 1)


@pytest.mark.slow
def test_a_stop_hook_and_the_mcp_tool_return_early_and_the_same_report_waits_for_the_verdict(repo, hold):
    run = f"if [ -e red ]; then {printing(RED_LINE, hold)}; fi; echo ok 1 - sums; echo 1..1"
    repo.commit({".agentdesk.toml": gate(run, "tap")})
    card = repo.card("a")
    card.commit({"red": "1"})
    project = Project.open(card.path)
    for _ in range(2):  # The trunk's own run is quick, and must not sway the median.
        note_seconds(project.journal, "unit", 600)
    hook = HookEvent(project, "claude", None, check_claim)

    assert "✗ sums has failed" in hook.stopped("Done.", seconds=60)
    assert "still being checked" in hook.stopped("Done.", seconds=0)
    card.commit({"red": "2"})
    assert "✗ sums has failed" in _Tools(card.path, 60).gate()["first_failure"]

    hold.unlink()
    assert _Tools(card.path, 60).gate()["verdict"] == "FAIL"


@pytest.mark.slow
def test_what_failed_last_is_tried_early_and_a_test_that_needs_the_others_still_passes(repo, hold):
    last = "import os\ndef test_last(): assert os.environ.get('SET_UP')\n"
    repo.commit({".agentdesk.toml": gate(PYTEST, "auto"), "test_z.py": last})
    project, results, _ = started(repo)
    assert wait(project, results)[0].verdict is Verdict.FAIL
    for _ in range(2):
        note_seconds(project.journal, "unit", 600)
    repo.commit({"test_a.py": slow_test(hold) + "    os.environ['SET_UP'] = 'yes'\n"})
    project, results, run = started(repo)

    wait_for(lambda: run().suspect)

    assert (run().suspect, run().first_failure, run().verdict) == ("test_z::test_last", None, None)
    hold.unlink()
    ended = wait(project, results)[0].run
    assert (ended.verdict, ended.tests.passed, ended.flaky, ended.shows_red) == (Verdict.PASS, 2, False, False)
    wait_for(lambda: not project.journal.find(Run, *ACTIVE))


def running(id_, **known):
    blank = dict.fromkeys(("tree", "commit", "log", "folder", "worktree", "card", "requested_at"))
    return Run(**blank | known, id=id_, state="running", gate="unit", background=True)


@pytest.mark.parametrize(
    ("others", "ends"),
    [
        ([running("own")], False),
        ([running("own"), running("old", superseded=True), running("old early", early_for="old")], False),
        ([running("own"), running("another card's")], True),
        ([running("own", first_failure="sums")], True),
        ([], True),
    ],
)
def test_an_early_run_keeps_a_bench_only_while_it_is_spare_and_the_gate_has_not_told(others, ends):
    early = running("early", early_for="own")

    assert is_spent(early, [*others, early], parallel=2) is ends


def test_suspects_are_the_last_failures_or_else_the_tests_near_the_change(repo):
    tests = {f"tests/test_{name}.py": "import shop\n" for name in ("cart", "a", "b", "c", "d", "e")}
    repo.commit({**tests, "tests/test_till.py": "from shop import cart\n", "shop/cart.py": "", "shop/__init__.py": ""})
    card, project = repo.card("a"), Project.open(repo.path)

    def suspects(runners, failing=(), seconds=60):
        run = running("own", card="a", commit=card.head(), usual_seconds=seconds)
        note_outcome(project.journal, run, runners, failing)
        return suspects_of(project, run)

    card.commit({"shop/cart.py": "x = 1", "tests/test_a.py": "changed"})
    assert suspects({"pytest"}) == ["tests/test_a.py", "tests/test_cart.py", "tests/test_till.py"]
    assert suspects({"jest"}, ["a.test.js::sums"]) == ["a.test.js", "a.test.js.sums", "a.test.js::sums"]
    assert suspects({"pytest", "go test"}) == suspects(set()) == suspects({"pytest"}, seconds=3) == []
    card.commit({"shop/__init__.py": "x = 1"})
    assert suspects({"pytest"}) == ["tests/test_a.py", "tests/test_cart.py"]
