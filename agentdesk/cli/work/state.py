"""`status` and `history`: how things stand, and how they came to."""

from typing import Any

import click
from msgspec.structs import asdict

from agentdesk.cards.card import named_card
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, table
from agentdesk.cli.status import status_reply

_TELLING = (
    "title",
    "gate",
    "verdict",
    "reason",
    "message",
    "approved",
    "answered_via",
    "feedback",
    "ref",
    "reasons",
    "command",
    "reflog",
)


@click.command()
@click.option("--short", is_flag=True, help="One line, for a shell prompt or a tmux bar.")
@click.pass_obj
def status(as_json: bool, short: bool) -> Reply:
    """Print the desk, once.

    \b
      agentdesk status --json | jq '.prompts[].message'
      set -g status-right '#(cd #{pane_current_path} && agentdesk status --short)'
    """
    return status_reply(as_json=as_json, short=short)


@click.command()
@click.option("--card", metavar="ID", help="Only this card's events.")
@click.pass_obj
def history(as_json: bool, card: str | None) -> Reply:
    """Print the journal, oldest first."""
    project = open_project()
    events = list(project.journal.events(named_card(project, card).id if card else None))
    if as_json:
        # What an event says stands beside its own fields, which win; `data` has it all.
        return Reply(fields={"events": [event.data | asdict(event) for event in events]})
    rows = [
        (str(e.seq), f"{e.at:%Y-%m-%dT%H:%M:%SZ}", e.kind, e.actor or "–", e.card or "–", _gist(e.data)) for e in events
    ]
    return Reply(table(rows))


def _gist(data: dict[str, Any]) -> str:
    parts = [f"{name}: {data[name]}" for name in _TELLING if data.get(name) is not None]
    if "from" in data:
        ends = (f"{data[f'{end}_branch'] or 'detached'} {(data[end] or '')[:8]}" for end in ("from", "to"))
        parts.insert(0, " → ".join(ends))
    return "; ".join(parts)
