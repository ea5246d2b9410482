"""What is shown before a card lands. Any screen may push it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.binding import Binding, BindingType

from agentdesk.desk import actions
from agentdesk.desk.jobs import JobRunner, JobStatus
from agentdesk.desk.keys import key_for, spell
from agentdesk.desk.render.lines import BLANK, Line, Tone, hint, marked, toned, wrap
from agentdesk.desk.widgets.dialogs import Dialog
from agentdesk.desk.widgets.key_delay import KeyDelay
from agentdesk.project import Project
from agentdesk.status.words import VERDICT_TONES
from agentdesk.text import count
from agentdesk.verdict import Verdict

if TYPE_CHECKING:
    from agentdesk.landing.evidence.facts import Fact


class LandingDialog(Dialog):
    """Shows a dry run of the landing. A `y` lands just what it shows, and counts only once that has been seen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "confirm", priority=True),
        Binding("n,q", "dismiss", priority=True),
    ]

    def __init__(self, jobs: JobRunner, name: str, target: str, fix: Callable[[], object] | None = None) -> None:
        """`target` is a card's id or a worktree's path. `fix` is offered where the checks find something."""
        checking = "Merging it aside and checking it. Nothing moves until you say so."
        super().__init__(f"Land {name}?", lambda width: wrap(checking, width, "busy"), [hint("n", "cancel")])
        self.delay = KeyDelay(self)
        self._jobs, self._about, self._target, self._fix = jobs, name, target, fix
        self._preview: actions.LandingPreview | None = None

    def on_mount(self) -> None:
        self._jobs.start(f"check {self._about}", self._check, outlives_desk=True, show=self._take_status)

    def on_screen_resume(self) -> None:
        self.delay.resume()

    def on_key(self, event: events.Key) -> None:
        # It is the desk's own key, which the person may have rebound.
        if self.is_active and self._fix and self._has_findings and spell(event.key) == key_for("fix"):
            event.stop()
            self.dismiss()
            self._fix()

    def action_confirm(self) -> None:
        if (preview := self._preview) and preview.can_land and self.delay.is_over:
            self._jobs.start(f"land {self._about}", actions.land, self._target, preview.summary, outlives_desk=True)
            self.dismiss()

    @property
    def _has_findings(self) -> bool:
        # With no summary the card was never examined, so what was found is not its agent's to mend.
        findings = self._preview.findings if self._preview and self._preview.summary else ()
        return any(finding.severity != "note" for finding in findings)

    def _check(self, project: Project) -> str:
        self.call_later(self._show, actions.preview_landing(project, self._target))
        return ""

    def _take_status(self, status: JobStatus) -> bool:
        if status.state == "failed":
            self.call_later(self._show_failure, status.text)
        return True

    def _show_failure(self, text: str) -> None:
        if self.is_active:
            self.show(lambda width: marked("✗", text, width), [hint("esc", "close")])

    def _show(self, preview: actions.LandingPreview) -> None:
        if not self.is_active:
            return
        self._preview = preview
        hints = [hint("y", "land" if preview.verdict is Verdict.PASS else "land it all the same")] * preview.can_land
        hints += [hint(key_for("fix"), "have an agent fix it")] if self._fix and self._has_findings else []
        self.show(partial(_lay_out, preview), [*hints, hint("n", "cancel")])
        self.delay.restart()


class BatchDialog(LandingDialog):
    """The same for several cards. One that has something to ask stays behind, to be looked at on its own."""

    def __init__(self, jobs: JobRunner, ids: Sequence[str]) -> None:
        super().__init__(jobs, count(len(ids), "card"), "")
        self._ids = ids
        self._previews: Sequence[actions.LandingPreview] = ()

    def action_confirm(self) -> None:
        if self._passing and self.delay.is_over:
            name = f"land {count(self._passing, 'card')}"
            self._jobs.start(name, actions.land_batch, self._previews, outlives_desk=True)
            self.dismiss()

    @property
    def _passing(self) -> int:
        return sum(each.verdict is Verdict.PASS for each in self._previews if each.summary)

    def _check(self, project: Project) -> str:
        self.call_later(self._show_all, actions.preview_batch(project, self._ids))
        return ""

    def _show_all(self, previews: Sequence[actions.LandingPreview]) -> None:
        if self.is_active:
            self._previews = previews
            hints = [hint("y", f"land {count(self._passing, 'card')}")] if self._passing else []
            self.show(partial(_lay_out_batch, previews), [*hints, hint("n", "cancel")])
            self.delay.restart()


def _lay_out_batch(previews: Sequence[actions.LandingPreview], width: int) -> list[Line]:
    """A line for each card, and then each one's summary. Those that would not land come first."""
    previews = sorted(previews, key=lambda each: each.verdict is Verdict.PASS)
    heads = [line for each in previews for line in marked(each.verdict.symbol, each.outcome, width)]
    return [*heads, *(line for each in previews if each.summary for line in (BLANK, *_lay_out(each, width)))]


def _lay_out(preview: actions.LandingPreview, width: int) -> list[Line]:
    from agentdesk.landing.evidence.facts import Fact

    # What stops it or is asked comes first, since a long summary scrolls.
    findings = sorted(preview.findings, key=lambda finding: ["refuse", "ask", "note"].index(finding.severity))
    marks = {"refuse": "✗", "ask": "?", "note": "·"}
    facts = []
    for finding in findings:
        first, *more = finding.message.split("\n")
        is_left = finding.kind == "uncommitted"
        facts.append(Fact("?", f"uncommitted: {first}") if is_left else Fact(marks[finding.severity], first, more))
    summary = preview.summary
    tone: Tone = VERDICT_TONES[preview.verdict]
    return [
        *(wrap(summary.title, width, "strong") if summary else []),
        *wrap(f"{preview.outcome}.", width, tone),
        BLANK,
        *_fact_lines([*facts, *(summary.facts if summary else ())], width),
    ]


def _fact_lines(facts: "Sequence[Fact]", width: int) -> list[Line]:
    lines = []
    for fact in facts:
        lines += marked(fact.mark, fact.text, width)
        lines += [line for more in fact.more for line in wrap(more, width, "quiet", after=toned("    "))]
    return lines
