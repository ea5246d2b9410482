import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from agentdesk import prompts
from agentdesk.desk.model import columns
from agentdesk.desk.model.build import CardSeqs, build_state
from agentdesk.desk.model.needs import Need, Situation
from agentdesk.desk.panes import rows
from agentdesk.desk.panes.worktrees import WorktreesPane
from agentdesk.desk.widgets import key_delay
from agentdesk.journal.events import now
from agentdesk.landing.tidy import arrived_worktrees
from agentdesk.project import Project
from agentdesk.status import words
from agentdesk.status.overview import read_overview
from tests.desk.seat import sit_at, write_settings


def order(seat):
    names = [line[3:].split()[0] for line in seat.lines()[3:] if line.startswith("│") and "no gates" in line]
    return " ".join(names[1:])


@pytest.mark.slow
async def test_rows_sort_and_filter_and_never_slide_under_a_key(repo, monkeypatch):
    repo.configure("gate = []")
    project, trees = Project.open(repo.path), [repo.card("asks"), repo.worktree("big"), repo.worktree("small")]
    for tree, lines in zip(trees, (2, 3, 1), strict=True):
        tree.commit({tree.path.name: "line\n" * lines})
    monkeypatch.setattr(rows, "HOLD_SECONDS", 3600)
    write_settings("confirm_landing = false")

    async with sit_at(repo) as seat:
        table = seat.app.main.query_one(WorktreesPane)
        await seat.sees("+3 −0", "+2 −0", "+1 −0")
        listed = order(seat)
        await seat.selects("small")
        question = prompts.post(project, "May I?", card="asks")
        await seat.sees("asks … asks a question", "1 needs you")
        assert order(seat) == listed, "the rows keep still while the person moves among them"
        await seat.press("=", "=", "=")
        await seat.sees("largest first", "▸ small")
        assert order(seat) == "big asks small"
        await seat.press("=")
        await seat.sees("needs me first", "▸ small")
        assert order(seat) == "asks big small"

        await seat.press("F", *"needs me", "enter")
        await seat.sees("▸ asks", "esc shows all 4", without="small")
        prompts.answer(project, question.id, approved=True)
        await seat.sees("▸ asks … open")
        await seat.press("escape")
        await seat.sees("▸ asks", "small")

        await seat.clicks("big")
        await seat.sees("▸ big")
        await seat.until(lambda: table.is_steady)
        # From here on no delay is ever over, as if each key came the instant after.
        monkeypatch.setattr(key_delay, "DELAY_SECONDS", 1e9)
        shutil.rmtree(trees[1].path)
        repo.git("worktree", "prune")
        await seat.sees("of 3", without="big")
        await seat.pilot.press("l", "y")
        await seat.sees(f"Land {table.selected.row.name}?", "The rows moved")
        await seat.pilot.press("n")
    assert repo.events("advance_started") == repo.events("card_adopted") == []


@pytest.mark.parametrize("last_need", [Need.UNBLOCKING, Need.NOTHING])
async def test_a_row_that_goes_leaves_the_selection_to_its_neighbour_wherever_it_was_last_sorted(repo, last_need):
    repo.configure("gate = []")
    for name in ("boast", "honest", "rival"):
        repo.worktree(name)

    async with sit_at(repo) as seat:
        await seat.sees("boast", "honest", "rival")
        seat.app.feed.stop()
        await seat.pilot.pause()
        table, state = seat.app.main.query_one(WorktreesPane), seat.app.desk_state
        main, *others = sorted(state.entries, key=lambda entry: (not entry.row.is_main, entry.row.name))
        boast, honest, rival = (replace(entry, situation=Situation(Need.MENDING, "", "bad")) for entry in others)
        table.show(replace(state, entries=[main, boast, honest, rival]))
        table.action_step(2)
        table.release_order()

        table.show(
            replace(state, entries=[main, boast, replace(honest, situation=Situation(last_need, "", "bad")), rival])
        )
        table.show(replace(state, entries=[main, boast, rival]))

        assert table.selected == rival


def test_an_entry_is_kept_only_while_it_is_what_would_be_built_afresh(repo, monkeypatch):
    for name in ("busy", "quiet"):
        repo.card(name)
    repo.cli("gate")
    project, seqs, readings = Project.open(repo.path), CardSeqs(), {}
    state = build_state(project, read_overview(project), readings, seqs)

    def renewed(overview=None):
        nonlocal state
        before, overview = state, overview or read_overview(project)
        state = build_state(project, overview, readings, seqs, before)
        assert state == build_state(project, overview, readings, seqs)
        return [new.row.name for old, new in zip(before.entries, state.entries, strict=True) if new is not old][1:]

    assert renewed() == []
    (busy := state.entries[1].path).joinpath("new.txt").write_text("line\n")
    assert renewed() == ["busy"]
    readings[busy] = 1
    assert renewed() == ["busy"]
    prompts.post(project, "May I?", card="busy")
    assert "busy" in renewed()
    assert renewed(replace(state.overview, standing=replace(state.overview.standing, has_gates=False))) != []

    main, row, quiet = read_overview(project).rows
    name, run = next(iter(main.runs.items()))
    running = replace(row, runs={name: replace(run, state="running", verdict=None)})
    renewed(overview := replace(read_overview(project), rows=[main, running, quiet]))
    Path(run.log).write_text("3/7 tests\n")
    assert renewed(overview) == ["busy"]
    later = now() + timedelta(hours=2)
    for module in (columns, words):
        monkeypatch.setattr(module, "now", lambda: later)
    assert renewed(overview) == ["busy", "quiet"]


def test_an_event_renews_only_its_own_cards_entry(repo):
    for name in ("asks", "quiet"):
        repo.card(name)
    project, seqs = Project.open(repo.path), CardSeqs()
    overview = read_overview(project)
    before = build_state(project, overview, {}, seqs).entries

    prompts.post(project, "May I?", card="asks")

    after = build_state(project, overview, {}, seqs).entries
    assert [new.row.name for old, new in zip(before, after, strict=True) if old.seq != new.seq] == ["asks"]


def test_looking_for_arrived_worktrees_starts_no_git_for_one_that_was_never_used(repo, tmp_path, monkeypatch):
    project, trace = Project.open(repo.path), tmp_path / "trace"
    repo.git("worktree", "add", tmp_path / "used")
    repo.git("-C", tmp_path / "used", "commit", "--allow-empty", "-m", "Work")
    repo.git("merge", "--ff-only", "used")
    repo.git("push", "origin", "main")
    repo.git("reflog", "delete", "used@{1}")

    def gits():
        trace.write_text("")
        with monkeypatch.context() as traced:
            traced.setenv("GIT_TRACE", str(trace))
            assert [each.branch for each in arrived_worktrees(project)] == ["used"]
        return trace.read_text().count("built-in: git ")

    gits()
    alone = gits()
    for name in "abc":
        repo.git("worktree", "add", tmp_path / name)
    assert gits() == alone > 0
