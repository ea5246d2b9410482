import contextlib
import os
import shutil
import sqlite3
import time
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from agentdesk import prompts
from agentdesk.agents.runtime.ending import conclude
from agentdesk.agents.session import Session
from agentdesk.cards.card import Card, find_card
from agentdesk.cards.make import make_card
from agentdesk.journal.events import Event
from agentdesk.project import Project
from agentdesk.recovery.recover import recover
from tests.queue.scripts import HONEST, brief, by_id, calls, hire, home, run, states
from tests.world import GATES, is_running, until, wait_for


def database(repo):
    return repo.path / ".git/agentdesk/journal.sqlite"


def sql(repo, statement):
    with contextlib.closing(sqlite3.connect(database(repo))) as db, db:
        return db.execute(statement).fetchall()


def spoil(repo, table):
    """Overwrite the first page of a table or an index."""
    ((page,),) = sql(repo, f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'")
    sql(repo, "PRAGMA wal_checkpoint(TRUNCATE)")
    with database(repo).open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.slow
def test_the_leader_crashed_and_the_session_went_on(repo):
    work = f"""test -e half-done && cp half-done ~/found; echo begun > half-done
    echo $PPID $$ > ~/"pids-$AGENTDESK_CARD"; {until(home("go"))}; rm half-done; {HONEST}"""
    hire(repo, mine=work)
    files = [brief("lives"), brief("dies", max_attempts=1), brief("asks", interrupt=["start"])]
    repo.json("queue", "add", *files, "--agent", "mine")
    leader = repo.start("run")
    wait_for(lambda: all(home(f"pids-{id_}").exists() and home(f"pids-{id_}").read_text() for id_ in ("lives", "dies")))
    (prompt,) = wait_for(lambda: repo.status()["prompts"])
    project = Project.open(repo.path)
    superseded = next(session for session in project.journal.find(Session) if session.card == "dies")

    leader.kill()
    leader.wait()
    agent = psutil.Process(int(home("pids-dies").read_text().split()[1]))
    next(each for each in agent.parents() if "agentdesk.worker_main" in each.cmdline()).kill()
    (repo.path / ".git/worktrees/dies/index.lock").touch()
    second = repo.start("run", "--until-idle")

    wait_for(home("found").exists)
    assert not is_running(agent.pid)
    conclude(project, superseded, "finished")
    assert find_card(project, "dies").state == "running"
    assert [each["id"] for each in repo.status()["prompts"]] == [prompt["id"]]
    repo.json("answer", prompt["id"], "--approve")
    home("go").touch()
    assert second.wait(120) == 0
    assert sorted(calls()) == ["asks 1", "dies 1", "dies 1", "lives 1"]


def test_each_strategy_takes_over_where_the_one_before_cannot(repo):
    project = Project.open(repo.path)
    make_card(project, "a")
    assert recover(repo.path)[1].lines == []
    prompt = prompts.post(project, "Still there?")
    project.journal.close()

    def mended():
        project, account = recover(repo.path)
        assert (find_card(project, "a").state, prompts.find_prompt(project, prompt.id).state) == ("open", "pending")
        project.journal.close()
        return account

    sql(repo, "DELETE FROM records WHERE type = 'prompt'")
    assert mended().done == ("brought 1 record up to date from the events",)
    sql(repo, "UPDATE records SET data = '{' WHERE type = 'card'")
    assert mended().strategy == "replay"
    spoil(repo, "records")
    account = mended()
    assert (account.strategy, account.lost) == ("git", ())
    spoil(repo, "events")
    assert mended().lost == ("its history",)
    assert len(list(database(repo).parent.glob("damaged-*/journal.sqlite"))) == 2
    assert mended().lines == []


@pytest.mark.slow
def test_a_destroyed_journal_is_set_aside_and_the_cards_are_rebuilt_from_git(repo):
    hire(repo, mine=HONEST)
    repo.json("queue", "add", brief("landed"), "--agent", "mine")
    run(repo)
    repo.json("queue", "add", brief("next", "# Keep me", after=["landed"]), "--agent", "mine")
    for id_ in ("bare", "gone", "pulled"):
        repo.card(id_).commit({id_: ""})
    repo.json("drop", "gone")
    repo.git("merge", "-q", "card/pulled")
    shutil.rmtree(database(repo).parent / "cards/bare")
    for file in database(repo).parent.glob("journal.sqlite*"):
        file.write_bytes(b"garbage " * 1000)

    told = repo.cli("status").stderr

    assert "could not be recovered: the title and brief of bare" in told
    (kept,) = database(repo).parent.glob("damaged-*/journal.sqlite")
    assert kept.read_bytes() == b"garbage " * 1000
    expected = {"landed": "done", "next": "open", "gone": "dropped", "pulled": "merged", "bare": "blocked"}
    assert states(repo.status()) == expected
    assert by_id(run(repo))["next"]["title"] == "Keep me"
    assert calls() == ["landed 1", "next 1"]

    for file in database(repo).parent.glob("journal.sqlite*"):
        file.unlink()
    assert states(repo.status()) == expected | {"next": "done", "pulled": "done"}


@pytest.mark.slow
def test_a_leader_outlives_its_journal_and_spends_nothing_past_a_forgotten_cap(repo):
    hire(repo, mine=HONEST)
    repo.json("queue", "add", brief("a"), "--agent", "mine")
    repo.json("queue", "cap", "0")
    leader = repo.start("run")
    assert any("cost cap" in line for line in leader.stderr)

    for file in database(repo).parent.glob("journal.sqlite*"):
        file.unlink(missing_ok=True)

    assert any("queue is paused" in line for line in leader.stderr)
    assert calls() == []
    repo.json("queue", "resume")
    assert any("a is done" in line for line in leader.stderr)


@pytest.mark.slow
def test_the_sweep_clears_what_is_stale_and_leaves_what_is_in_use(repo):
    project = Project.open(repo.path)
    idle, busy = (make_card(project, id_) for id_ in ("idle", "busy"))
    half = replace(idle, id="half", state="begun", branch="card/half", path=str(project.worktrees_dir / "cards/half"))
    project.journal.add(Event.CARD_BEGUN, half)
    project.journal.change(Event.CARD_STARTED, idle, state="running")
    stale = [repo.path / ".git" / name for name in ("worktrees/idle/index.lock", "packed-refs.lock")]
    stale += [Path(half.path), project.worktrees_dir / "benches/7", project.worktrees_dir / "copies/old"]
    in_use = [repo.path / ".git" / name for name in ("worktrees/busy/index.lock", "index.lock", "config.lock")]
    for path in (*stale, *in_use):
        path.touch() if path.suffix else path.mkdir(parents=True)
    os.utime(stale[1], (1, 1))
    os.utime(in_use[2], (time.time() + 600,) * 2)
    worker = repo.start("-c", f'cd "{busy.path}"; echo; exec sleep 600', program=["sh"])
    worker.stdout.readline()

    repo.json("recover")

    assert [path for path in (*stale, *in_use) if path.exists()] == in_use
    assert [card.state for card in project.journal.find(Card)] == ["rework", "open", "abandoned"]


@pytest.mark.slow
def test_old_logs_and_idle_benches_are_pruned_to_their_budgets(repo):
    repo.configure(GATES.replace("sh suite.sh", "yes '# x' | head -c 400000; sh suite.sh"))
    commits = [repo.commit({"n": str(number)}) for number in range(3)]
    logs = [Path(repo.json("gate", commit)["gates"][0]["log"]) for commit in commits]
    # The trunk's is the oldest, and is still needed.
    for age, log in zip((2, 3, 1), logs, strict=True):
        for file in log.parent.rglob("*"):
            os.utime(file, (age, age))
    os.utime(next(database(repo).parent.glob("benches/*.json")), (time.time() - 2 * 86400,) * 2)
    assert repo.json("recover")["done"] == []

    repo.configure((repo.path / ".agentdesk.toml").read_text() + "[logs]\nbudget_mb = 1\n[bench]\nkeep_days = 1\n")
    repo.json("recover")

    assert [log.exists() for log in logs] == [False, True, True]
    assert "/benches/" not in repo.git("worktree", "list").stdout
    assert [repo.json("gate", commit)["gates"][0]["cached"] for commit in commits[:2]] == [False, True]
