"""The Evidence tab: what was said of a card, and what was found."""

from collections.abc import Hashable

from agentdesk.desk.keys import key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.render.lines import BLANK, Line, marked, toned, wrap
from agentdesk.desk.tabs.tab import Reading, ReadTab


class EvidenceTab(ReadTab):
    LABEL = "Evidence"

    def version(self, entry: WorktreeEntry) -> Hashable:
        row = entry.row
        return repr((entry.seq, row.card, row.claim, row.outlook, row.worktree.head, row.worktree.behind))

    def read(self, entry: WorktreeEntry) -> Reading:
        from agentdesk.landing.evidence.facts import Fact
        from agentdesk.landing.evidence.report import Section, evidence_sections

        row = entry.row
        sections = evidence_sections(entry.project, row.card) if row.card else []
        if conflicts := [Fact("✗", f"with {conflict}") for conflict in row.outlook.conflicts]:
            sections.insert(0, Section("Will conflict", conflicts))
        if not sections:
            return "", "Evidence comes with a claim or a landing. " + (
                "Select a card to see its own."
                if row.is_main
                else f"Press {key_for('land')} to land this work, or to see why it cannot land."
            )

        def drawing(width: int) -> list[Line]:
            lines: list[Line] = []
            for section in sections:
                lines += [BLANK, toned(section.title, "strong")]
                for fact in section.facts:
                    lines += marked(fact.mark, fact.text, width)
                    lines += [line for more in fact.more for line in wrap(more, width, "quiet", after=toned("    "))]
            return lines[1:]

        return row.card.state if row.card else "", drawing
