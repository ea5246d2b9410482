"""The reading screen, as a person uses it."""

import pytest
from textual import events

from agentdesk.desk.reading.bookmarks import bookmarks_of
from agentdesk.project import Project
from agentdesk.review.comments import MAX_CHARACTERS, Comment
from tests.agents.scenes import ended
from tests.desk.seat import sit_at
from tests.landing.scenes import state
from tests.queue.scripts import hire, home

CART = "def total(prices):\n    net = sum(prices)\n    return net\n"
ROUNDED = CART.replace("return net", "return round(net)")


def changed_card(repo, *flags):
    repo.commit({"shop/cart.py": CART})
    card = repo.card("cart", *flags)
    card.commit({"shop/cart.py": ROUNDED}, "Round the total")
    card.commit({"shop/tax.py": "RATE = 20\n"}, "Add the rate")
    return card


async def open_it(seat):
    await seat.selects("cart")
    await seat.press("v")
    await seat.sees("whole change", "shop/cart.py · 1 of 2")


def all_at_once(seat, *keys):
    """As a terminal delivers them when the desk lags: with no pause in which one could take effect."""
    for key in keys:
        is_event = isinstance(key, events.Event)
        seat.app.post_message(key if is_event else events.Key(key, key if len(key) == 1 else None))


@pytest.mark.slow
async def test_comments_are_typed_beside_the_diff_and_sent_with_one_key(repo):
    hire(repo, worker="true")
    card = changed_card(repo, "--agent", "worker")
    async with sit_at(repo, (80, 24)) as seat:
        await open_it(seat)
        await seat.press("j", "j", "j", "c", *"Why?")
        await seat.sees("Comment on shop/cart.py, removed line 3", "return round(net)", "Why?")
        await seat.press("enter")
        await seat.sees("┃ you  Why?", "1 comment to send")
        await seat.press("j", "d", "y")
        await seat.sees("c comment", without="Why?")

        # The comment is on the line that was seen, though another has its number by now.
        card.write({"shop/cart.py": f"import math\n{ROUNDED}"})
        await seat.sees("The card has changed while you read")
        all_at_once(seat, "j", "c", events.Paste("[b]One\r\ttwo\x1b"), *"x!", "backspace", "escape")
        await seat.sees("1 draft")
        all_at_once(seat, "c", "enter", "R", "R")
        await seat.sees("Sent … 1 comment", "┃ sent  [b]One")

    ended(Project.open(repo.path), "cart")
    told = home("prompt-worker-cart").read_text()
    assert "shop/cart.py:4 (it was line 3): [b]One\n  \ttwo\ufffdx\n  >     return round(net)" in told
    assert "Why?" not in told


@pytest.mark.slow
async def test_a_draft_is_on_disk_as_it_is_typed_and_a_comment_outlives_its_line(repo):
    card, journal = changed_card(repo), Project.open(repo.path).journal
    async with sit_at(repo, (120, 40)) as seat:
        await open_it(seat)
        await seat.press("end", "c", *"Half")
        await seat.until(lambda: [each.text for each in bookmarks_of(journal, "cart").drafts.values()] == ["Half"])
    card.commit({"shop/tax.py": "# Per cent\nRATE = 20\n"})

    async with sit_at(repo, (120, 40)) as seat:
        await open_it(seat)
        await seat.sees("┃ draft  Half", "1 draft")
        assert "RATE = 20" in seat.lines()[next(at for at, line in enumerate(seat.lines()) if "Half" in line) - 1]
        await seat.press("R")
        await seat.sees("1 draft would be left out")
        await seat.press("n")
        all_at_once(seat, "right_curly_bracket", "c", events.Paste("x" * MAX_CHARACTERS), "enter")
        await seat.sees("this has 20,004. Shorten it.", "xxxx")
        await seat.press("ctrl+z", "enter")
        await seat.sees("┃ you  Half", without="draft")
        await seat.press("right_curly_bracket", "c", *"way", "escape")
        await seat.sees("┃ draft  Halfway")
        all_at_once(seat, "right_curly_bracket", "c", "enter")
        await seat.sees("┃ you  Halfway", "1 comment to send")

        card.git("rm", "-q", "shop/tax.py")
        await seat.press("a")
        await seat.sees("tax.py  not changed now", "on a line that is not here now: RATE = 20", "Halfway")
    assert [each.text for each in journal.find(Comment, "unsent")] == ["Halfway"]


@pytest.mark.slow
async def test_a_change_is_read_by_commit_and_by_what_is_new_and_then_landed(repo):
    card = changed_card(repo)
    async with sit_at(repo, (120, 40)) as seat:
        await open_it(seat)
        await seat.press("w")
        await seat.sees("- … return net … │ … + … return round(net)")
        await seat.press("f", "space")
        await seat.sees("✓ cart.py", "shop/tax.py · 2 of 2 · 1 read")
        await seat.press("less_than_sign")
        await seat.sees("commit 2 of 2", "Add the rate", without="cart.py")
        await seat.press("space", "a")
        await seat.sees("whole change", "2 read")

        card.commit({"shop/tax.py": "RATE = 21\n"})
        await seat.sees("The card has changed while you read")
        await seat.press("l")
        await seat.sees("no longer what you have read")
        await seat.press("n")
        await seat.sees("new since you last looked", "RATE = 20 … RATE = 21", "0 read", without="cart.py")
        await seat.press("space", "a")
        await seat.sees("2 read")
        await seat.press("l")
        await seat.confirms("Land cart?", "y land")
        await seat.sees("Worktrees", "cart is done")
    assert state(repo, "cart") == "done"


@pytest.mark.slow
async def test_a_key_typed_as_a_dialog_closes_goes_to_the_screen_under_it(repo):
    changed_card(repo)
    async with sit_at(repo, (80, 24)) as seat:
        await open_it(seat)
        await seat.press("?")
        await seat.sees("Keys that apply here")
        all_at_once(seat, events.Key("alt+w", "w"))
        await seat.sees("return net … │ … return round", without="Keys that apply here")
        all_at_once(seat, "b", *"tax", "enter", "c")
        await seat.sees("Comment on shop/tax.py")
