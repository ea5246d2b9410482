import pytest

from tests.desk.seat import sit_at
from tests.review.panel import finding


@pytest.mark.slow
async def test_findings_sit_at_their_lines_and_one_key_sends_them_back(repo, panel):
    panel.card()
    panel.finds("ann", finding("critical", "[bold]Wrong[/] total"), finding("warning", "It prints", line=2))
    async with sit_at(repo, size=(80, 24)) as seat:
        await seat.sees("cart")
        await seat.press("down", "v")
        await seat.sees("✗ FAIL", "s send back")
        lines = seat.lines()
        at = next(number for number, line in enumerate(lines) if "+total = 1" in line)
        assert "critical  [bold]Wrong[/] total" in lines[at + 1]

        await seat.press("d")
        await seat.sees("critical, dismissed", "✓ PASS", "a accept")
        await seat.press("]", "a")
        await seat.sees("warning, accepted", "ann and the person: kappa", "c comment")
        await seat.press("up", "c")
        await seat.types("Log")
        await seat.press("enter")
        await seat.sees("Log  (shop.py:2 · you)", "s send back")
        await seat.press("s")
        await seat.sees("Sent back with 1 comment, 1 finding: writer is at work on it.")
        await seat.press("escape")
        await seat.sees("Worktrees")


@pytest.mark.slow
async def test_the_evidence_follows_a_ruling(repo, panel):
    panel.card()
    panel.finds("ann", finding("critical", "Wrong total"))
    repo.json("review", "cart", exits=1)
    async with sit_at(repo, size=(160, 40)) as seat:
        await seat.selects("cart")
        await seat.press("t", "t", "t")
        await seat.sees("Wrong total", without="dismissed")
        await seat.press("v")
        await seat.sees("d dismiss")
        await seat.press("d")
        await seat.sees("critical, dismissed")
        await seat.press("escape")
        await seat.sees("Worktrees", "dismissed")


@pytest.mark.slow
async def test_the_tribunal_is_played_without_any_agent(repo):
    async with sit_at(repo, size=(80, 24)) as seat:
        await seat.press("V")
        await seat.sees("no games yet", "enter play")
        await seat.press("enter")
        await seat.sees("there is no panel of reviewers", "p scripted practice")
        await seat.press("l", "p")
        await seat.sees("Round 1 … normal, scripted", "a ask")
        await seat.press("2", "a", "W", "enter")
        await seat.sees("You … W", "space next round")
        await seat.press("space")
        await seat.sees("Round 2", "x accuse")
        await seat.press("x", "y")
        await seat.sees("The Troublemaker was the", "Your record: normal practice")
