"""Opening a wrap-up card for a red trunk, which names the failing tests and the commit that broke them."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from agentdesk.cards.brief import Brief
from agentdesk.cards.card import IN_HAND, Card
from agentdesk.cards.lifecycle import Advance, move
from agentdesk.cards.make import add_worktree, choose_id, set_up_card
from agentdesk.config.schema import Gate
from agentdesk.gates.request import Watch, request, wait
from agentdesk.gates.run import Keys, Run
from agentdesk.git.repository import is_ancestor
from agentdesk.git.run import git
from agentdesk.guard.push.waivers import is_excused
from agentdesk.journal.events import Event
from agentdesk.landing.outcome import Outcome
from agentdesk.project import Project
from agentdesk.text import one_line
from agentdesk.verdict import Finding, Verdict

_COMMITS_SEARCHED = 128
_TESTS_NAMED = 50


def unexcused_runs(project: Project, commit: str, watch: Watch | None) -> list[Run]:
    """The gates that would stop a push of this commit."""
    results = wait(project, request(project, commit, project.config.gates_for("push")), watch)
    return [result.run for result in results if not is_excused(project, result.run)]


def red_trunk(
    project: Project, commit: str, runs: Sequence[Run], summary: str, then: str, watch: Watch | None
) -> Outcome:
    card = open_wrap_up(project, commit, runs, watch)
    hint = f"Fix it in card {card.id} and land that."
    if all(run.complete and run.failing for run in runs):
        hint += f" Or run `agentdesk waive TEST --card {card.id}`, and {then}."
    finding = Finding("trunk_red", "refuse", f"{summary}. Card {card.id} is open for {card.reason or card.title}")
    return Outcome(verdict=Verdict.FAIL, summary=summary, hint=hint, findings=[finding])


def open_wrap_up(
    project: Project, commit: str, runs: Sequence[Run], watch: Watch | None = None, *, cause: str | None = None
) -> Card:
    """Open a card for the `runs` that did not pass on `commit`, or reuse one that is open for the same failures.

    Unless their `cause` is given, the commit that broke them is searched for.
    """
    failures = tuple(dict.fromkeys(test for run in runs for test in run.failing or [run.gate]))
    for card in project.journal.find(Card, *IN_HAND):
        if set(failures) <= set(card.wraps_up):
            return card
    culprits = dict.fromkeys(cause or _blame(project, commit, run, watch) for run in runs)
    named = ", ".join(failures[:3]) + (f" and {len(failures) - 3} more" if len(failures) > 3 else "")
    text = "\n".join(
        [
            f"# Make {project.trunk} green again\n\nThese do not pass on {commit}:\n",
            *(f"- {one_line(test)}" for test in failures[:_TESTS_NAMED]),
            "",
            *(f"{culprit.capitalize()}." for culprit in culprits),
            *(f"The log of {run.gate} is {run.log}" for run in runs),
        ]
    )
    title = one_line(f"Fix {named} on {project.trunk}", 200)
    card = add_worktree(project, title, choose_id(project, "wrap-up", None), commit, brief=Brief(text))
    card = set_up_card(project, card)
    reason = card.reason or one_line(f"{named}: {'; '.join(culprits)}", 500)
    return move(project, card, Event.WRAP_UP_OPENED, wraps_up=failures, reason=reason)


def first_bad(count: int, known: Callable[[int], bool | None], test: Callable[[int], bool | None]) -> int | None:
    """Bisect commits numbered from the newest, for the oldest of the bad run. None unless a good one precedes it.

    `known` is free and `test` is a run of the suite. Either gives True for bad, or None for "cannot tell".
    """
    bad, good = 0, None
    for number in range(1, count):
        if (is_bad := known(number)) is False:
            good = number
            break
        bad = number if is_bad else bad
    stride = 1
    while good is None or good - bad > 1:
        if good is None and bad == count - 1:
            return None
        probe = min(bad + stride, count - 1) if good is None else (bad + good) // 2
        if (is_bad := test(probe)) is None:
            return None
        bad, good, stride = (probe, good, stride * 2) if is_bad else (bad, probe, stride)
    return bad


def _blame(project: Project, commit: str, red: Run, watch: Watch | None) -> str:
    gate = next((gate for gate in project.config.gate if gate.name == red.gate), None)
    found = _bisect(project, commit, gate, red, watch) if gate and red.verdict is Verdict.FAIL else None
    if not found:
        return "no earlier commit was found to pass"
    subject = git(project.main_tree, "log", "-1", "--no-show-signature", "--format=%s", found)
    card = _landed_by(project, found, commit)
    return f"broken by {found} ({one_line(subject, 80)})" + (f", of card {card}" if card else "")


def _landed_by(project: Project, found: str, trunk: str) -> str | None:
    """The card whose landing made this commit. By rebase, that may be one of several."""
    later = git(project.main_tree, "rev-list", "--first-parent", "--reverse", f"{found}..{trunk}").split()
    steps = {step.new: step for step in project.journal.find(Advance, "finished") if step.base not in (None, step.new)}
    step = next((steps[commit] for commit in (found, *later) if commit in steps), None)
    return step.card if step and step.base and not is_ancestor(project.main_tree, found, step.base) else None


def _bisect(project: Project, commit: str, gate: Gate, red: Run, watch: Watch | None) -> str | None:
    flags = ("--first-parent", f"--max-count={_COMMITS_SEARCHED}", "--no-commit-header", "--format=%H %T")
    history = [line.split() for line in git(project.main_tree, "rev-list", *flags, commit).splitlines()]
    keys = Keys(project, project.config.worktree)

    def is_bad(run: Run | None) -> bool | None:
        if not run or run.verdict in (None, Verdict.BLOCKED):
            return None
        return (
            bool(set(run.failing) & set(red.failing)) if red.failing and run.complete else run.verdict is Verdict.FAIL
        )

    def known(number: int) -> bool | None:
        return is_bad(project.journal.get(Run, keys.of(gate, history[number][1])))

    def test(number: int) -> bool | None:
        return is_bad(wait(project, request(project, history[number][0], [gate]), watch)[0].run)

    def search(numbers: Sequence[int]) -> int | None:
        found = first_bad(len(numbers), lambda at: known(numbers[at]), lambda at: test(numbers[at]))
        return None if found is None else numbers[found]

    # A commit inside a batch may be red for a cause that a later card took away. So first find the move at fault.
    inside = _inside_batches(project, [commit for commit, _ in history])
    stops = [number for number in range(len(history)) if not number or number not in inside]
    if (bad := search(stops)) is None:
        return None
    number = search(range(bad, stops[stops.index(bad) + 1] + 1))
    return None if number is None else history[number][0]


def _inside_batches(project: Project, history: Sequence[str]) -> set[int]:
    """The places in the history, newest first, of the commits that a batch passed over."""
    places, steps = {commit: at for at, commit in enumerate(history)}, project.journal.find(Advance, "finished")
    inside: set[int] = set()
    for step, following in pairwise(steps):
        if step.is_on_the_way and following.new in places:
            inside.update(range(places[following.new] + 1, places.get(step.base or "", len(history))))
    return inside
