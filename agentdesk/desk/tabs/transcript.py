"""The Transcript tab: what the card's agent says and does, as it happens."""

from textual.app import ComposeResult

from agentdesk.agents.runtime.budget import describe
from agentdesk.desk.keys import key_for
from agentdesk.desk.model.state import WorktreeEntry
from agentdesk.desk.tabs.tab import Tab
from agentdesk.desk.widgets.log_view import LogView


class TranscriptTab(Tab):
    LABEL = "Transcript"

    def __init__(self) -> None:
        super().__init__()
        self.view: LogView = LogView()

    def compose(self) -> ComposeResult:
        yield self.view

    def show(self, entry: WorktreeEntry) -> None:
        if session := entry.row.session:
            self.view.show(session.transcript, f"{session.agent} has said nothing yet.")
            self.retitle(
                " · ".join([session.model or session.agent, session.ending or session.state, describe(session.usage)])
            )
        else:
            next_key = f"Press {key_for('new-card')} for a card, and choose one there."
            if entry.row.card:
                next_key = f"Press {key_for('start')} to start one."
            self.view.show(None, f"No agent was started here from the desk. {next_key}")
            self.retitle("")
