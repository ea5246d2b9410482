"""The JSON that scripts rely on. Fields may be added here, and never renamed or removed."""

from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from agentdesk.agents.session import Session
from agentdesk.cards.card import Card
from agentdesk.forge.record import PullRequest
from agentdesk.gates.run import Run
from agentdesk.guard.alarm import Alarm

if TYPE_CHECKING:
    from agentdesk.proof.record import Proof
    from agentdesk.status.overview import Row, Waiting


def _pick(value: object, names: str) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names.split()}


def card_json(card: Card) -> dict[str, Any]:
    facts = _pick(
        card, "id title state path branch attempts reason cause base agent after made_at kept_ref kept_folder"
    )
    return facts | {"pull_request": card.pull_request and _pull_request_json(card.pull_request)}


def _pull_request_json(pull: PullRequest) -> dict[str, Any]:
    runs = None if pull.runs is None else [_pick(run, "name state words url log") for run in pull.runs]
    return _pick(pull, "number url state checks review commit obstacle refusal problem") | {"runs": runs}


def proof_json(proof: "Proof | None") -> dict[str, Any]:
    from agentdesk.proof.words import summary

    if not proof:
        return dict.fromkeys(("new_tests", "lines", "mutants", "summary")) | {"unmeasured": {}}
    return _pick(proof, "new_tests lines mutants unmeasured") | {"summary": summary(proof)}


def session_json(session: Session) -> dict[str, Any]:
    facts = _pick(session, "id agent role state attempt interactive ending reason model family started_at transcript")
    facts |= _pick(session, "stands_in_for changed_nothing")
    return facts | _pick(session.usage, "tokens cost_usd") | {"seconds": round(session.seconds, 3)}


def gate_json(run: Run, *, cached: bool) -> dict[str, Any]:
    facts = _pick(run, "state verdict reason log tests failing flaky seconds")
    return {"name": run.gate, "cached": cached} | facts


def worktree_json(row: "Row") -> dict[str, Any]:
    facts = _pick(
        row.worktree,
        "path branch head dirty changed_files added removed ahead behind last_activity "
        "missing detached locked operation error",
    )
    return facts | {
        "card": row.card.id if row.card else None,
        "gate": row.verdict,
        "claim": row.claim.state if row.claim else None,
        "gates": [gate_json(run, cached=run.reusable) for run in row.runs.values() if run],
        "session": session_json(row.session) if row.session else None,
        "processes": [asdict(usage) for usage in row.processes],
    }


def prompt_json(waiting: "Waiting") -> dict[str, Any]:
    return _pick(waiting.prompt, "id card step message payload choices asked_at") | {"awaited": waiting.awaited}


def alarm_json(alarm: Alarm) -> dict[str, Any]:
    return _pick(alarm, "id kind message raised_at") | {"calm": alarm.is_calm}
