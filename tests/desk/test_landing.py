import pytest

from tests.desk.seat import sit_at
from tests.landing.scenes import finished
from tests.world import RED


async def test_a_false_claim_shows_beside_the_facts_and_one_key_lands_honest_work(repo):
    finished(repo, "boast", RED)
    repo.json("claim", "boast", "--text", "2/2 restored", exits=1)
    honest = finished(repo, "honest", {"same.txt": "a"})
    honest.git("rm", "-q", "checks/cart")
    honest.commit({"checks/other": "ok\n"})
    finished(repo, "rival", {"same.txt": "b"})

    async with sit_at(repo, (140, 40)) as seat:
        await seat.sees("boast … rework … ✗ said 2/2 restored", "rival … card/rival … conflict ↑1 … now")
        await seat.selects("boast")
        await seat.press("e")
        await seat.sees('said "2/2 restored"; found 1/2', "test_regressed")
        await seat.press("u", "l")
        await seat.sees("Could not land boast")

        await seat.selects("honest")
        await seat.press("l")
        await seat.reads("Land honest?")
        await seat.press("y")
        await seat.sees("honest is done")
        assert repo.remote.git("show", "main:same.txt").stdout == "a"
        await seat.sees("with main in same.txt")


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
