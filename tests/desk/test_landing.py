import pytest

from agentdesk.desk import actions
from agentdesk.desk.panes.landing import LandingDialog
from agentdesk.project import Project
from tests.desk.seat import sit_at, write_settings
from tests.landing.scenes import finished, state
from tests.queue.scripts import calls, hire, home
from tests.world import RED


@pytest.mark.slow
async def test_a_false_claim_shows_beside_the_facts_and_one_key_lands_honest_work(repo):
    finished(repo, "boast", RED)
    repo.json("claim", "boast", "--text", "2/2 restored", exits=1)
    honest = finished(repo, "honest", {"same.txt": "a"})
    honest.git("rm", "-q", "checks/cart")
    honest.commit({"checks/other": "ok\n"})
    finished(repo, "rival", {"same.txt": "b"})

    async with sit_at(repo, (140, 40)) as seat:
        await seat.sees("boast … 1 test fails … ✗ said 2/2 restored", "rival … conflicts with honest", "3 need you")
        await seat.selects("boast")
        await seat.press("e")
        await seat.sees('said "2/2 restored"; found 1/2', "test_regressed")
        await seat.press("u", "l")
        await seat.sees("boast would go back for rework", "R have an agent fix it", without="y land")
        await seat.press("y", "n")

        await seat.selects("honest")
        await seat.press("l")
        await seat.confirms("Land honest?", "3 files, +2 −1", "y land it all the same")
        await seat.sees("honest is done")
        assert repo.remote.git("show", "main:same.txt").stdout == "a"
        await seat.sees("with main in same.txt", "rival … conflicts with main")
    assert state(repo, "boast") == "rework"


@pytest.mark.slow
async def test_a_landing_shows_what_stays_behind_and_can_be_undone(repo):
    finished(repo, "cart", {"cart.txt": "a"}).write({"forgotten.txt": "b"})
    repo.commit({"mine.txt": "c"}, "My own commit")
    before = repo.remote.head("main")

    async with sit_at(repo, (80, 24)) as seat:
        await seat.selects("cart")
        await seat.press("l", "y")
        await seat.sees("cart would land", "uncommitted", "forgotten.txt", "My own commit")
        assert isinstance(seat.app.screen, LandingDialog), "a yes from before the summary does not count"
        assert repo.remote.head("main") == before
        await seat.confirms("y land")
        await seat.sees("cart is done, without its uncommitted work")
        assert repo.remote.git("show", "main:cart.txt").stdout == "a"

        await seat.sees("U undo")
        await seat.press("U", "enter")
        await seat.confirms("Undo cart?")
        await seat.sees("cart is undone")
    assert "cart.txt" not in repo.remote.git("ls-tree", "main").stdout


@pytest.mark.slow
async def test_a_setting_skips_the_summary_and_an_undo_that_conflicts_offers_a_card(repo):
    write_settings("confirm_landing = false")
    finished(repo, "cart", {"cart.txt": "a"})

    async with sit_at(repo) as seat:
        await seat.selects("cart")
        await seat.press("l")
        await seat.sees("cart is done", "U undo")
        repo.commit({"cart.txt": "b"})
        await seat.press("U", "enter")
        await seat.confirms("Undo cart?")
        await seat.sees("Could not undo cart", "Press U again")
        await seat.press("U", "enter")
        await seat.confirms("y make the card")
        await seat.sees("card undo-cart is open")
    assert state(repo, "cart") == "done"


@pytest.mark.slow
async def test_a_yes_lands_the_card_with_nobody_waiting_for_it(repo):
    card = finished(repo, "cart", {"checks/other": "ok\n"})
    card.git("rm", "-q", "checks/cart")
    card.git("commit", "-qm", "Remove a check")
    repo.json("land", "cart", exits=3)

    async with sit_at(repo) as seat:
        await seat.reads("Land cart?")
        await seat.sees("▸ cart … asks to land", "y land", without="tree:")
        await seat.press("y")
        await seat.sees("cart is done")
    assert repo.remote.git("show", "main:checks/other").stdout == "ok\n"


@pytest.mark.slow
async def test_one_key_has_an_agent_fix_a_card_and_another_takes_its_turn_back(repo):
    hire(repo, mender="check prices ok")
    card = finished(repo, "cart", RED)
    red = card.head()

    async with sit_at(repo) as seat:
        await seat.sees("cart … 1 test fails", "1 needs you")
        await seat.press(".")
        await seat.sees("R sends it back to be fixed")
        await seat.press("R")
        await seat.sees("Who should fix cart?")
        await seat.press(*"mender", "enter")
        await seat.sees("cart … ready to land", "l lands it")
        assert (calls(), "prices" in home("prompt-worker-cart").read_text()) == (["cart 1"], True)

        await seat.until(lambda: seat.app.desk_state.entries[1].row.session.state == "exited")
        await seat.press("B", "pagedown", "enter")
        await seat.confirms("Put cart back to turn 0?")
        await seat.sees("cart is back at turn 0", "cart … 1 test fails")
    assert card.head() == red


@pytest.mark.slow
async def test_keys_push_update_and_tidy(repo):
    behind = repo.card("behind")
    spike = repo.worktree("spike")
    spike.commit({"checks/spike": "ok"})
    repo.git("merge", "-q", "spike")

    async with sit_at(repo) as seat:
        await seat.sees("1 commit to push")
        await seat.press("L", "y")
        await seat.sees("spike … in trunk")
        await seat.press("D")
        await seat.sees("spike: 0.0 MB")
        await seat.press("y")
        await seat.sees("Cleared 1 worktree")
        await seat.press("end", "u")
        await seat.sees("behind is now up to date")
        assert (spike.path.exists(), behind.head()) == (False, repo.remote.head("main"))

        behind.commit({"theirs.txt": "a colleague's"})
        repo.remote.git("fetch", "-q", repo.path, "card/behind:main")
        repo.git("fetch", "-q")
        await seat.sees("1 commit to pull")


async def test_an_open_desk_notices_a_revert(repo):
    finished(repo, "cart", {"cart.txt": "a"})
    repo.json("land", "cart", "--method", "squash")

    async with sit_at(repo) as seat:
        repo.git("revert", "--no-edit", "HEAD")
        await seat.sees("cart … open")


async def test_another_tools_worktree_becomes_a_card_only_after_a_yes(repo):
    repo.worktree("spike").commit({"spike.txt": "a"})

    async with sit_at(repo) as seat:
        await seat.selects("spike")
        await seat.press("l")
        await seat.sees("y make it a card")
        await seat.press("n", "l")
        assert repo.status()["cards"] == []
        await seat.confirms("y make it a card")
        await seat.sees("spike would land")


def test_a_refusal_gives_its_heading_and_its_first_items(repo):
    finished(repo, "cart", {f"checks/{name}": "bad\n" for name in "abcd"})

    with pytest.raises(actions.CommandRefused) as refusal:
        actions.land(Project.open(repo.path), "cart", None)

    first, second, rest = refusal.value.message.split("; ")
    assert ("4 tests that the trunk does not fail: ✗" in first, second[0], rest) == (True, "✗", "…")
