"""The morning's report on the desk. One key corrects why the person stepped in, and one mends a flaky test."""

from typing import ClassVar

from textual.binding import BindingType

from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key
from agentdesk.desk.render.lines import Tone, toned
from agentdesk.desk.screens.list_screen import ListItem, ListScreen
from agentdesk.project import Project
from agentdesk.stats.flaky import card_to_mend
from agentdesk.stats.interventions import KINDS, mark
from agentdesk.stats.report import HOURS, Entry, money, rate, read_report
from agentdesk.text import count, one_line

# Begins the id of a flaky test's row. A step-in's is its number.
_FLAKY = "flaky "
# Scripts know each kind by its own name.
_WORDS = {kind: "routine" if kind == "protocol" else kind for kind in KINDS}


class ReportScreen(ListScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("c", "mend", "card to mend it", "make a card to mend the selected flaky test"),
        *(
            key(str(number), f"mark({number - 1})", word, f"mark the selected step-in as: {word}", shown_as=str(number))
            for number, word in enumerate(_WORDS.values(), 1)
        ),
    ]

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__(jobs, f"The last {HOURS} hours", "the report")

    def read(self, project: Project) -> list[ListItem]:
        report = read_report(project)
        items = [ListItem(report.headline), ListItem()]
        width = max((len(entry.id) for entry in (*report.blocked, *report.waiting, *report.landed)), default=0) + 2
        items += [_card("✗", "bad", entry, width) for entry in report.blocked]
        items += [_card("?", "warning", entry, width) for entry in report.waiting]
        items += [_card("✓", "good", entry, width) for entry in report.landed]
        items += [ListItem()] if report.agents else []
        for score in report.agents:
            first_try, false = rate(score.first_try, score.cards), rate(score.false_claims, score.claims)
            scores = f"landed at first try {first_try} · false claims {false} · cost {money(score.cost_usd)}"
            items.append(ListItem(scores, toned(f"{score.agent}  ", "strong")))
        items += [ListItem(), ListItem("Flaky tests, worst first")] if report.flaky else []
        for flaky in report.flaky:
            facts = [one_line(flaky.test), flaky.record, *([f"card {flaky.card}"] if flaky.card else [])]
            items.append(
                ListItem(" · ".join(facts), toned(f"{flaky.gate}  ", "warning"), f"{_FLAKY}{flaky.gate}\n{flaky.test}")
            )
        items += [ListItem(f"and {report.more_flaky} more")] if report.more_flaky else []
        items += [ListItem(), ListItem("Green here, red in CI")] if report.red_in_ci else []
        items += [ListItem(count(n, "time"), toned(f"{check}  ", "warning")) for check, n in report.red_in_ci.items()]
        kinds = ", ".join(f"{report.by_kind[kind]} {word}" for kind, word in _WORDS.items() if report.by_kind[kind])
        stepped_in = f"You stepped in {count(len(report.interventions), 'time')}"
        items += [ListItem(), ListItem(": ".join(filter(None, [stepped_in, kinds])))]
        for each in report.interventions:
            label = toned(_WORDS[each.kind].ljust(13), "quiet" if each.inferred else "accent")
            items.append(ListItem(": ".join(filter(None, [each.card, each.what])), label, each.id))
        return items

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action not in ("mark", "mend"):
            return True
        return self.list.selected is not None and self.list.selected.startswith(_FLAKY) == (action == "mend")

    def action_mend(self) -> None:
        if id_ := self.list.selected:
            self.act("make a card", lambda project: card_to_mend(project, id_.partition("\n")[2]), is_quick=False)

    def action_mark(self, number: int) -> None:
        if id_ := self.list.selected:
            self.act("mark it", lambda project: mark(project, id_, KINDS[number]))


def _card(sign: str, tone: Tone, entry: Entry, width: int) -> ListItem:
    facts = [entry.state, count(entry.attempts, "attempt"), *([money(entry.cost_usd)] if entry.cost_usd else [])]
    text = "\n".join(filter(None, [" · ".join(facts), entry.reason]))
    return ListItem(text, toned(f"{sign} ", tone) + toned(entry.id.ljust(width), "strong"))
