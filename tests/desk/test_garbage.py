import gc
import weakref

import pytest

from tests.desk.seat import sit_at


class Cycle:
    def __init__(self):
        self.itself = self


async def test_keys_that_never_pause_do_not_keep_old_garbage_for_ever(repo):
    async with sit_at(repo) as seat:
        cycle = Cycle()
        remains = weakref.ref(cycle)
        gc.collect()  # Now only a full collection can free it.
        del cycle

        seat.app._collections.put_off()
        made = []
        while remains() and len(made) < 2_000_000:
            made.append([])

        assert remains() is None


@pytest.mark.slow
async def test_full_collections_wait_while_keys_come_and_no_longer(repo):
    usual = gc.get_threshold()
    async with sit_at(repo) as seat:
        seat.app._collections.put_off()
        assert gc.get_threshold() > usual
        await seat.until(lambda: gc.get_threshold() == usual)
        await seat.press("j")

    assert gc.get_threshold() == usual


@pytest.mark.slow
async def test_screens_that_were_closed_leave_no_drawing_in_memory(repo):
    async def visit(visits):
        for key, shown in [("h", "Timeline"), ("?", "these ten")] * visits:
            await seat.press(key)
            await seat.sees(shown)
            await seat.press("escape")
            await seat.sees("Worktrees", without=shown)
        await seat.pilot.pause()

    def drawings():
        gc.collect()
        return sum(type(each).__name__ == "StylesCache" for each in gc.get_objects())

    async with sit_at(repo) as seat:
        await visit(1)
        first = drawings()

        await visit(5)

        # A cancelled timer holds its screen until it would have been due.
        await seat.until(lambda: drawings() < first + 10)
