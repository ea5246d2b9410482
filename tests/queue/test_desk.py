import pytest

from tests.desk.seat import sit_at
from tests.queue.scripts import HONEST, brief, hire


@pytest.mark.slow
async def test_the_queue_is_steered_and_the_report_corrected_from_the_desk(repo):
    hire(repo, mine=HONEST)
    repo.json("queue", "add", brief("alpha"), brief("beta"), "--agent", "mine")
    async with sit_at(repo) as seat:
        await seat.press("Q")
        await seat.sees("▸ alpha … next to start")
        await seat.press("j", "f", "c", *"lots", "enter")
        await seat.sees("'lots' is not an amount")
        await seat.press("c", "5", "enter", "space")
        await seat.sees("paused … $0.00 spent of $5.00", "▸ beta … the queue is paused")
        await seat.press("escape", "M")
        await seat.sees("2 waiting", "1 direction, 1 termination", "▸ direction … reordered")
        await seat.press("2")
        await seat.sees("1 context, 1 termination")
    assert [card["id"] for card in repo.json("queue")["cards"]] == ["beta", "alpha"]
