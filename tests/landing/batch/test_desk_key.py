import pytest

from tests.desk.seat import sit_at
from tests.landing.scenes import state


@pytest.mark.slow
async def test_one_key_lands_all_that_are_ready_once_the_summary_was_seen(repo, shop):
    ids = shop.gated(a=None, b={"checks/b": "unless checks/a"}, c=None, asks={"hide/cart": ""}, unclaimed=None)
    for id_ in ids[:-1]:
        repo.json("claim", id_)
    repo.json("run", "--until-idle", exits=3)  # By default it asks about each.

    async with sit_at(repo, (120, 50)) as seat:
        await seat.sees("A land all")
        await seat.press("A", "y")
        await seat.sees("Land 4 cards?", "b would go back", "asks would need your decision", "clashes with a")
        assert shop.landed() == []
        await seat.confirms("y land 2 cards")
        await seat.sees("Landed a, c. Sent back b.")

    assert (shop.landed(), shop.moves()) == (["a", "c"], 1)
    assert [state(repo, id_) for id_ in ("b", "asks", "unclaimed")] == ["rework", "claimed", "open"]
    assert [prompt["card"] for prompt in repo.status()["prompts"]] == ["asks"]
