import errno
import shutil
import threading

import pytest
from rich.cells import cell_len

from agentdesk.cards.card import find_card
from agentdesk.desk.app import Desk
from agentdesk.desk.model import feed
from agentdesk.desk.panes.banner import Banner
from agentdesk.desk.tabs.diff import DiffTab
from agentdesk.project import Project
from agentdesk.status import survey
from agentdesk.watch.watcher import Watcher
from tests.desk.seat import Seat, sit_at
from tests.guard.shop import HOOKS_SKIPPED
from tests.world import AGENT, GATES, RED, until


@pytest.mark.slow
async def test_a_commit_is_gated_and_followed_to_its_failure(repo, tmp_path):
    go = tmp_path / "go"
    slow = f'if [ -e checks/prices ]; then echo "2/4 steps"; {until(go)}; fi; sh suite.sh'
    repo.gate(slow, "report = 'tap'", before="[logs]\nfiles = ['logs/*.log']")
    work = repo.worktree("work")
    async with sit_at(repo) as seat:
        await seat.sees("✓ on main · green · pushed", "uncommitted changes")
        await seat.press("down")
        work.commit(RED)
        await seat.sees("▸ work … +1 −0 … ↑1 … ━━━━──── 2/4", "1 running")
        go.touch()
        await seat.sees("✗ 1 of 2 failed · unit", "not ok 2 - prices", "unit ✗ FAIL")

        await seat.press("x")
        await seat.sees("paused")
        await seat.press("space", "G")
        await seat.until(lambda: len(repo.events("gate_finished")) == 3)

        await seat.clicks("Tests")
        await seat.sees("✗ prices", "✓ cart")
        assert seat.text().index("✗ prices") < seat.text().index("✓ cart")
        await seat.press("t")
        work.write({"checks/prices": "ok", "[b]new.txt": "one\n"})
        await seat.sees("[b]new.txt  +1 −0  new", "1 +one", "1 +ok")
        work.write({"[b]new.txt": "two\n"})
        await seat.sees("1 +two")
        await seat.press("b", *"pri", "enter")
        view = seat.app.main.query_one(DiffTab).document_view
        await seat.until(lambda: view.cursor == list(view.document.stops)[1])
        await seat.press("]")
        assert view.document.find(view.cursor).path == work.path / "[b]new.txt"

        await seat.press("g")
        await seat.sees("✓ 2 passed (uncommitted)")
        await seat.press("g")
        await seat.sees("already judged: PASS")
        await seat.press("t", "t")
        await seat.sees("✗ unit: FAIL", "✓ unit (uncommitted): PASS", "2 files uncommitted")

        work.write({"logs/server.log": "listening\n"})
        await seat.press("t", "t")
        await seat.sees("log 1 of 3")
        await seat.press("O", "slash", *"ten", "enter")
        await seat.sees("listening", "logs/server.log · log 3 of 3", "paused")
        work.commit({"checks/tax": "broken"})
        await seat.sees("✗ 2 of 3 failed", "logs/server.log · log 2 of 2")


@pytest.mark.slow
async def test_only_what_changed_is_read_and_the_selection_stays(repo):
    repo.configure("gate = []")
    wide, busy, doomed = (repo.worktree(name) for name in ("m日本語", "n-busy", "z-doomed"))
    async with sit_at(repo) as seat:
        readings = seat.app.feed._cache.readings
        await seat.press("j", "j")
        busy.write({"new.txt": "a\nb\n"})
        await seat.sees("▸ n-busy … +2 −0 ●")
        busy.commit({"new.txt": "a\nb\n"})
        await seat.sees("▸ n-busy … ↑1")
        repo.worktree("a-first")
        await seat.sees("a-first", "▸ n-busy", "4 of 5", without="reading…")
        assert [readings[tree.path] for tree in (repo, wide, doomed)] == [1, 1, 1]
        assert len({cell_len(line.split("no gates")[0]) for line in seat.lines()[1:] if "no gates" in line}) == 1

        repo.commit({"more.txt": ""})
        await seat.sees("m日本語 … ↓1", "n-busy … ↑1 ↓1", "1 commit to push")
        assert [readings[tree.path] for tree in (wide, doomed)] == [1, 1]
        repo.git("merge", "-q", "--no-edit", "n-busy")
        await seat.sees("m日本語 … ↓3", "n-busy … ↓2", without="↑1")
        await seat.selects("z-doomed")
        await seat.press("w")
        shutil.rmtree(doomed.path)
        await seat.sees("▸ z-doomed … missing", "folder is gone")
        repo.git("worktree", "prune")
        await seat.sees("of 4", without="z-doomed")

        await seat.selects("n-busy")
        await seat.press("z")
        await seat.sees("▸ n-busy", without="a-first")
        await seat.press("home", "z")
        await seat.sees("▸ café shop", "a-first")


@pytest.mark.slow
async def test_alarms_stay_until_dealt_with_and_cards_come_and_go(repo):
    async with sit_at(repo, (80, 24), note="[red]scripted") as seat:
        repo.git("switch", "-q", "-c", "mine", env=HOOKS_SKIPPED)
        await seat.reads("ALARM", Banner)
        await seat.press("a")
        await seat.sees("on mine, not main", "[red]scripted", without="ALARM")
        repo.git("switch", "-q", "main")

        repo.git("switch", "-q", "mine")
        await seat.reads("a that was me", Banner)
        assert "ALARM" not in seat.text()
        assert "nothing needs you" in seat.text()
        await seat.press("a")
        await seat.sees("on mine, not main", without="that was me")
        repo.git("switch", "-q", "main")

        repo.git("switch", "-q", "-c", "stray", env=AGENT)
        repo.write({"stray.txt": "work"})
        await seat.sees("ALARM … by an agent", "r restore")
        await seat.reads("ALARM", Banner)
        await seat.press("r")
        await seat.sees("✓ on main", "stray work is now card", without="ALARM")
        assert not (repo.path / "stray.txt").exists()

        await seat.press("c", *"[/]z q", "enter")
        await seat.sees("Card z-q is ready", "▸ z-q")
        await seat.press("d")
        await seat.sees("Drop z-q?", "[/]z q")
        await seat.press("n")
        assert find_card(Project.open(repo.path), "z-q").state == "open"
        await seat.press(":", *"drop", "enter")
        await seat.sees("Drop z-q?")
        await seat.press("y")
        await seat.sees("Dropped z-q", "2 of 2")


@pytest.mark.slow
async def test_the_trunk_is_gated_before_any_other_worktree_is_read(repo, tmp_path, monkeypatch):
    repo.git("worktree", "add", tmp_path / "slow")
    may_read, read = threading.Event(), survey.Uncommitted

    def held_back(path, *args, **options):
        assert path == repo.path or may_read.wait(30)
        return read(path, *args, **options)

    monkeypatch.setattr(survey, "Uncommitted", held_back)
    repo.commit({"checks/tax": "ok"})
    async with Desk(Project.open(repo.path)).run_test(size=(140, 40)) as pilot:
        await Seat(pilot).sees("on main · green", "slow … reading…")
        may_read.set()
        await Seat(pilot).sees("slow", without="reading…")


@pytest.mark.slow
async def test_a_problem_is_shown_and_the_desk_lives_on(repo, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async with sit_at(repo) as seat:
        await seat.sees("green")
        repo.configure(GATES.replace("report", "reprot"))
        await seat.sees("reprot")
        await seat.press("c", "a", "enter")
        await seat.sees("✗ Could not set up a card for “a”")
        await seat.press("escape")
        repo.configure(GATES)
        await seat.sees("green", without="reprot")

        with monkeypatch.context() as patched:
            patched.setattr(feed, "assemble", no_room)
            repo.write({"new.txt": "a\n"})
            await seat.sees("Could not read the journal: the disk is full")
        shutil.rmtree(repo.path / ".git/agentdesk/hooks")
        await seat.sees("agentdesk init", "+1 −0 ●", without="disk is full")

        monkeypatch.setattr(Watcher, "problem", "Out of file watches, so changes are slow to show.")
        await seat.sees("! Out of file watches")
