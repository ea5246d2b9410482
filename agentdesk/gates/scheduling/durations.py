"""How long each gate took on its last few runs."""

from agentdesk.journal.store import Journal

_RUNS_KEPT = 5


def usual_seconds(journal: Journal, gate: str) -> float | None:
    """The median of a gate's last durations, which one cold build does not sway."""
    recent = sorted(_recent(journal, gate))
    return recent[(len(recent) - 1) // 2] if recent else None


def note_seconds(journal: Journal, gate: str, seconds: float) -> None:
    journal.remember(f"seconds {gate}", [*_recent(journal, gate), seconds][-_RUNS_KEPT:])


def _recent(journal: Journal, gate: str) -> list[float]:
    return journal.memo(f"seconds {gate}", list[float]) or []
