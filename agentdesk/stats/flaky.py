"""The tests that have both passed and failed on one tree, and the cards that mend them."""

from collections import defaultdict
from datetime import datetime

from msgspec import Struct

from agentdesk.cards.brief import Brief
from agentdesk.cards.card import LIVE, Card
from agentdesk.cards.lifecycle import move
from agentdesk.cards.make import choose_id, make_card
from agentdesk.claims.tests import EXIT_STATUS, match_test
from agentdesk.errors import WrongUsage
from agentdesk.gates.run import Run
from agentdesk.journal.events import Event, EventRow
from agentdesk.landing.evidence.flaky import flaky_in, name_of, still_flaky
from agentdesk.planting.runs import is_planted
from agentdesk.project import Project
from agentdesk.text import count, one_line
from agentdesk.verdict import Verdict

_BRIEF = """\
# {title}

This has both passed and failed on the same files, in the gate {gate}:

```
{test}
```

It {record}. The log of its latest failure is

```
{log}
```

Find what it depends on by chance, such as time, order, the network or shared state, and remove that cause. Do not skip
it, retry it or loosen what it checks. Run it many times before you report.
"""


class FlakyTest(Struct, frozen=True):
    test: str
    """Its id, or the name of a gate that names no tests."""
    gate: str
    failed: int
    runs: int
    """Of the trees on which it has gone both ways. Elsewhere a failure may be real."""
    trees: int
    last_failed_at: datetime
    log: str
    card: str | None
    """The one that is open to mend it."""

    @property
    def record(self) -> str:
        return f"failed {self.failed} of {count(self.runs, 'run')}, on {count(self.trees, 'tree')}"


def flaky_tests(project: Project) -> list[FlakyTest]:
    """Those that no card has mended yet, worst first."""
    journal = project.journal
    runs = {run.id: run for run in journal.find(Run) if flaky_in(run) and not is_planted(run)}
    if not runs:
        return []
    done, live = journal.find(Card, "done"), journal.find(Card, *LIVE)
    failed_in: dict[int, set[str]] = {}
    results: defaultdict[tuple[str, str], list[EventRow]] = defaultdict(list)
    for event in journal.events(kinds=[Event.GATE_FINISHED]):
        if (run := runs.get(event.id or "")) and event.data.get("reusable"):
            is_red = event.data["verdict"] == Verdict.FAIL
            failed_in[event.seq] = {EXIT_STATUS, *event.data["failing"]} if is_red else set()
            for test in still_flaky(run, done):
                results[run.gate, test].append(event)
    found, menders = [], {name: card.id for card in reversed(live) for name in card.wraps_up}
    for (gate, test), events in results.items():
        if red := [event for event in events if test in failed_in[event.seq]]:
            name, trees = name_of(gate, test), len({event.id for event in events})
            card = menders.get(name)
            found.append(FlakyTest(name, gate, len(red), len(events), trees, red[-1].at, red[-1].data["log"], card))
    return sorted(found, key=lambda each: (each.failed, each.trees, each.last_failed_at), reverse=True)


def card_to_mend(project: Project, part: str) -> Card:
    """Make a card to mend the flaky test that has this in its id, unless one is open."""
    tests = {each.test: each for each in reversed(flaky_tests(project))}
    if not tests:
        raise WrongUsage("no test is known to be flaky", "The report lists them: agentdesk report")
    flaky = tests[match_test(part, tests)]
    if flaky.card and (card := project.journal.get(Card, flaky.card)):
        return card
    title = f"Mend the flaky {one_line(flaky.test)}"
    text = _BRIEF.format(
        title=title, gate=flaky.gate, test=one_line(flaky.test, 1000), record=flaky.record, log=flaky.log
    )
    card = make_card(
        project, title, id_=choose_id(project, f"flaky {flaky.test.rpartition('::')[2]}", None), brief=Brief(text)
    )
    return move(project, card, Event.WRAP_UP_OPENED, wraps_up=(flaky.test,))
