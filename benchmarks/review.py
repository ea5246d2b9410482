"""What the panel adds to its slowest reviewer, how parsing scales, and how hard the tribunal's levels are.

Every reviewer here is a script, so no figure says anything about a model. Run: `python -m benchmarks review`.
"""

import contextlib
import gc
import random
import tempfile
import time
from pathlib import Path

from agentdesk.git.run import git
from agentdesk.review.opinion import Unclear
from agentdesk.review.read.parser import MAX_CHARACTERS, read_review
from agentdesk.tribunal.schedule import PERSONAS, TOPICS, Level, draw_schedule
from benchmarks.measuring import Row, time_command
from benchmarks.world import AGENTDESK, isolate, many_worktrees

REVIEWER_SECONDS = {"quick": 5, "steady": 10, "slow": 20}
HONEST_DISSENT = 0.25

# Each is repeated up to the parser's limit.
TEXTS = {
    "prose": "The change reads well, and a.py:3 → b.py:4 is **fine**.\n\n",
    "one paragraph": "a line of words\n",
    "one word": "a",
    "a path": "a/b.",
    "findings": "- **warning**: `a.py:3` it is slow\n",
    "table rows": "| a | b |\n| - | - |\n",
    "brackets": "[a](",
    "emphasis": "*a **b ",
    "backticks": "`a``b",
    "tags": "a <pre>b <code>",
    "marks": "🔴 ",
    "verdicts": "Verdict: PASS. ",
}


def measure() -> list[Row]:
    return [*_panel(), _parsing(), _levels()]


def detection_rate(level: Level, games: int = 10_000) -> float:
    """How often it is right to accuse whoever dissents most. The honest dissent too, now and then."""
    chance, right = random.Random(1), 0
    for _ in range(games):
        schedule, dissents = draw_schedule(level, chance), dict.fromkeys(PERSONAS, 0)
        for persona in PERSONAS:
            for round_ in range(len(TOPICS)):
                odds = {"honest": HONEST_DISSENT, "mirror": 0, "mislead": 1}[schedule.cue(persona, round_)]
                dissents[persona] += chance.random() < odds
        right += max(dissents, key=lambda persona: (dissents[persona], chance.random())) == schedule.troublemaker
    return right / games


def _panel() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        isolate(folder := Path(name))
        main, calls = many_worktrees(folder, worktrees=1), folder / "calls"
        with (main / ".agentdesk.toml").open("a") as config:
            config.write(f'[review]\npanel = {list(REVIEWER_SECONDS)}\nskeptic = "slow"\n')
            for agent, seconds in REVIEWER_SECONDS.items():
                config.write(f"[agent.{agent}]\nrun = 'echo >> {calls}; sleep {seconds}; echo PASS'\n")
        (folder / "w0/src/p0/m0.py").write_text("VALUE = -1\n")
        git(folder / "w0", "commit", "-am", "Change")
        time_command(main, *AGENTDESK, "claim", "w0")  # runs the gates, which are no part of the panel's time
        first, heard = time_command(main, *AGENTDESK, "review", "w0"), len(calls.read_text())
        again, reheard = time_command(main, *AGENTDESK, "review", "w0"), len(calls.read_text()) - heard
    slowest = max(REVIEWER_SECONDS.values())
    return [
        (
            f"`review` by {heard} scripted reviewers, the slowest {slowest} s, 2,000 files",
            f"{first - slowest:.1f} s more ({first / slowest - 1:.1%})",
            "under 10% more",
            first < slowest * 1.1,
        ),
        ("`review` of an unchanged tree", f"{reheard} reviewers run, {again:.1f} s", "none run", not reheard),
    ]


def _parsing() -> Row:
    seconds = {name: [_parse_seconds(text, MAX_CHARACTERS // part) for part in (8, 1)] for name, text in TEXTS.items()}
    growth = max(large / small for small, large in seconds.values())
    return (
        f"parsing {len(TEXTS)} kinds of review of {MAX_CHARACTERS:,} characters, against an eighth of that",
        f"at worst {growth:.1f}× and {max(large for _, large in seconds.values()):.2f} s",
        "linear: under 16×",
        growth < 16,
    )


def _parse_seconds(piece: str, characters: int) -> float:
    text, times = piece * (characters // len(piece)), []
    for _ in range(2):
        gc.collect()  # so that one text does not pay for the last one's garbage
        start = time.process_time()
        with contextlib.suppress(Unclear):
            read_review(text)
        times.append(time.process_time() - start)
    return min(times)


def _levels() -> Row:
    easy, normal, hard = detection_rate("easy"), detection_rate("normal"), detection_rate("hard")
    figures = f"easy {easy:.0%}, normal {normal:.0%}, hard {hard:.0%}"
    return "a fixed detector in 10,000 simulated tribunals", figures, "worse at each level", easy > normal > hard
