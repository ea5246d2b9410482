"""The audit compares the trunk's warm verdict with that of a new bench."""

from datetime import timedelta

import pytest

from agentdesk.desk.model import feed
from agentdesk.gates.bench.audited import Audit
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.gates.run import ACTIVE, Run
from agentdesk.project import Project
from agentdesk.recovery import audit
from tests.desk.seat import sit_at
from tests.world import RED, until, wait_for

# Git's objects are read unseen, so this declaration is wrong and nothing but the audit can tell.
STALE = "[worktree]\nsetup = 'git show HEAD:data/price | tr A-Z a-z > checks/prices'\nsetup_paths = []\n"


@pytest.fixture
def stale(repo):
    """A trunk that is red, and green on its warm bench."""
    repo.gate("sh suite.sh", "report = 'tap'", before=STALE)
    for price in ("OK", "BROKEN"):
        repo.commit({"data/price": price})
        repo.json("gate")
    return repo


@pytest.fixture
def a_day_later(monkeypatch):
    monkeypatch.setattr(audit, "INTERVAL", timedelta(0))


def benches(repo):
    return [path.name for path in repo.path.parent.glob("*.agentdesk/benches/*")]


def audit_check(repo, exits):
    return repo.json("doctor", "--cold", exits=exits)["checks"][-1]


def idle(repo):
    project = Project.open(repo.path)
    audit.audit_if_due(project)
    wait_for(lambda: not project.journal.find(Run, *ACTIVE))
    return project.journal.get(Audit, "audit")


@pytest.mark.slow
def test_a_difference_is_put_to_the_person_and_drops_benches_and_verdicts(stale):
    (install := Project.open(stale.path).worktrees_dir / "install-9-0123abcd").mkdir()
    message = audit_check(stale, exits=1)["message"]
    assert "PASS on a warm bench and is FAIL on a new one: prices (passed warm, failed new)" in message
    assert stale.alarms() == ["bench_differs"]
    assert benches(stale) == []
    assert not install.exists()
    assert stale.git("push", check=False).returncode != 0


@pytest.mark.parametrize("files", [{"checks/more": "ok"}, RED])
def test_agreement_keeps_the_warm_bench_and_removes_the_new_one(repo, files):
    repo.commit(files)
    assert audit_check(repo, exits=0)["name"] == "audit"
    assert benches(repo) == ["1"]
    assert repo.alarms() == []
    assert repo.git("worktree", "list").stdout.count("\n") == 2


def test_an_audit_that_could_not_check_is_no_pass_and_drops_nothing(repo, tmp_path):
    repo.gate("true", before=f"[worktree]\nsetup = 'mkdir {tmp_path}/only-once'")
    assert "BLOCKED on a new bench: setup exited" in audit_check(repo, exits=3)["message"]
    assert repo.json("gate")["gates"][0]["cached"]


def test_a_run_whose_bench_is_dropped_under_it_gives_no_verdict(repo, tmp_path):
    repo.gate(f"touch {tmp_path}/started; {until(tmp_path / 'go')}")
    gate = repo.start("gate")
    wait_for((tmp_path / "started").exists)
    moment = audit.now()
    dropped = Audit(state="differed", started_at=moment, commit="", keys=(), dropped_at=moment.timestamp())
    Project.open(repo.path).journal.add(audit.Event.AUDIT_FINISHED, dropped)
    (tmp_path / "go").touch()
    assert gate.wait() == 3
    repo.json("gate")


def test_no_audit_is_due_within_a_day(stale):
    assert idle(stale) is None


@pytest.mark.slow
def test_an_idle_process_starts_the_days_audit_and_the_next_concludes_it(stale, a_day_later):
    assert idle(stale).state == "running"
    assert idle(stale).state == "differed"


def test_the_daily_audit_can_be_switched_off(stale, a_day_later):
    stale.gate("sh suite.sh", "report = 'tap'", before=f"{STALE}[bench]\naudit = false")
    assert idle(stale) is None


def age_the_bench(repo):
    record = repo.path / ".git/agentdesk/benches/1.json"
    record.write_text(record.read_text().replace('"made_at": 1', '"made_at": '))


@pytest.mark.slow
async def test_an_idle_desk_audits_once_and_shows_the_difference(stale, monkeypatch):
    monkeypatch.setattr(feed, "_FIRST_AUDIT_SECONDS", 0)
    monkeypatch.setattr(feed, "_AUDIT_SECONDS", 0.1)
    age_the_bench(stale)

    async with sit_at(stale) as seat:
        await seat.sees("PASS on a warm bench and is FAIL on a new one")

    idle(stale)
    assert len(stale.events("audit_started")) == 1


def test_the_next_audit_is_due_a_day_after_the_last(repo):
    audit_check(repo, exits=0)
    age_the_bench(repo)
    last, journal = idle(repo), Project.open(repo.path).journal
    assert last.state == "agreed"

    journal.change(audit.Event.AUDIT_FINISHED, last, started_at=last.started_at - timedelta(hours=25))

    assert idle(repo).state == "running"


@pytest.mark.slow
def test_run_audits_a_bench_that_is_a_day_old(stale):
    age_the_bench(stale)
    stale.json("run", "--until-idle")
    assert stale.events("audit_started")
    idle(stale)
    assert idle(stale).state == "differed"


def test_tests_are_compared_by_their_worst_outcome_and_whatever_the_bench():
    warm = [Case("/x/benches/1/a", CaseOutcome.PASSED), Case("b", CaseOutcome.PASSED), Case("gone", CaseOutcome.PASSED)]
    cold = [
        Case("/x/benches/2-cold-9f/a", CaseOutcome.PASSED),
        Case("b", CaseOutcome.SKIPPED),
        Case("b", CaseOutcome.PASSED),
    ]
    assert audit.differing_tests(warm, cold) == {"b": "passed warm, skipped new", "gone": "passed warm, absent new"}
