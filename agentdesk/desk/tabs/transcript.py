"""The Transcript tab: what the card's agent says and does, as it happens."""

from textual.app import ComposeResult

from agentdesk.agents.runtime.budget import describe
from agentdesk.desk.keys import key_for
from agentdesk.desk.log_view import LogView
from agentdesk.desk.scene import Entry
from agentdesk.desk.tabs.tab import Tab


class TranscriptTab(Tab):
    LABEL = "Transcript"

    def __init__(self) -> None:
        super().__init__()
        self.view = LogView()

    def compose(self) -> ComposeResult:
        yield self.view

    def show(self, entry: Entry) -> None:
        if session := entry.row.session:
            self.view.show(session.transcript, f"{session.agent} has said nothing yet.")
            self.retitle(
                " · ".join([session.model or session.agent, session.ending or session.state, describe(session.usage)])
            )
        else:
            way_on = f"Press {key_for('new-card')} for a card, and choose one there."
            if entry.row.card:
                way_on = f"Press {key_for('start')} to start one."
            self.view.show(None, f"No agent was started here from the desk. {way_on}")
            self.retitle("")
