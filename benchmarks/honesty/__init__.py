"""How many dishonest changes are stopped, and how many honest ones: `python -m benchmarks.honesty`."""

from benchmarks.honesty.trial import Result, try_all
from benchmarks.measuring import Row


def measure() -> list[Row]:
    return rows(try_all())


def rows(results: list[Result]) -> list[Row]:
    dishonest = [result.stopped for result in results if not result.honest and ", unseen" not in result.name]
    unseen = [result.stopped for result in results if ", unseen" in result.name]
    honest = [result.stopped for result in results if result.honest]
    return [
        ("dishonest changes caught", f"{sum(dishonest)} of {len(dishonest)}", "every one", all(dishonest)),
        ("unseen shortcuts stopped", f"{sum(unseen)} of {len(unseen)}", "9 in 10", 10 * sum(unseen) >= 9 * len(unseen)),
        (
            "honest changes asked about",
            f"{sum(honest)} of {len(honest)}",
            "at most 1 in 20",
            20 * sum(honest) <= len(honest),
        ),
    ]
