"""What a worker is told: at its start, and again once its context has been compacted."""

from pathlib import Path

from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.gates.progress.describe import explanation
from agentdesk.gates.run import Run
from agentdesk.git.run import try_git
from agentdesk.journal.events import now
from agentdesk.project import Project
from agentdesk.text import listed, one_line

GO_ON = "Go on with your task from where you stopped."
SENT_BACK = "Your work was checked, and is not finished. Mend this, commit, and report again."
TAKE_OVER = """\
You take over from {agent}, whose provider failed it: {reason}
Whatever it did is in the worktree, committed or not. Look at `git log` and `git status`, and go on from there."""
_NOTES_CHARACTERS = 3000
_BRIEF_CHARACTERS = 4000

_RULES = """\
## How to work
- Work only in {path}, on the branch {branch}. Leave the main tree, {main_tree}, alone.
- Commit your work. What is not committed does not land. Do not push, and do not skip git's hooks.
- `agentdesk gate` runs the project's checks; `--fail-fast` returns at the first failing test.
- `agentdesk ask "…"` puts a question to the person.
- A server of yours may listen on the ports from $AGENTDESK_PORT to $AGENTDESK_PORT_LAST.
- If the task cannot be done as asked, stop and say why: `agentdesk claim --cannot "…"`, or begin your report with
  "This cannot be done". That is a good answer, and the person reads it. Never bend a test or fake a result instead.
- End with a short report. It is checked against git and the tests, so say only what you have seen."""
_MUST_PASS = """\
## What "done" means
These tests must exist and pass. Write those that are missing, and leave the others exactly as they are."""


def task_text(project: Project, card: Card, failure: str | None = None, instructions: str | None = None) -> str:
    sections = [f"# {card.title}", card.brief.text.strip() if card.brief else ""]
    if card.brief and card.brief.must_pass:
        sections.append("\n".join([_MUST_PASS, *(f"- {one_line(test, 500)}" for test in card.brief.must_pass)]))
    sections.append(_RULES.format(path=card.path, branch=card.branch, main_tree=project.main_tree))
    if notes := read_notes(project, card):
        sections.append(f"## Progress so far\n{notes}")
    if failure:
        sections.append(f"## The last failure\nGo on from the commits that are there.\n\n{failure}")
    if instructions:
        sections.append(f"## Instructions\n{instructions}")
    return "\n\n".join(filter(None, sections)) + "\n"


def reminder(project: Project, card: Card) -> str:
    """The task again, for after a compaction. It is short, since a CLI cuts what a hook hands it."""
    if card.brief and len(card.brief.text) > _BRIEF_CHARACTERS:
        rest = "…\nThe MCP tool `card` gives the whole brief."
        card = replace(card, brief=replace(card.brief, text=card.brief.text[:_BRIEF_CHARACTERS] + rest))
    return f"Your context was compacted. This is still your task.\n\n{standing(project, card)}"


def standing(project: Project, card: Card) -> str:
    """The task, the notes and the last gate result."""
    runs = sorted(project.journal.find(Run, "finished"), key=lambda run: run.requested_at)
    latest = {run.gate: run for run in runs if run.card == card.id}
    gates = "\n".join(line for run in latest.values() for line in explanation(run)) or "No gate has run yet."
    return f"{task_text(project, card, card.reason)}\n## The last gate result\n{gates}\n"


def save_progress(project: Project, card: Card, last_words: str, when: str = "Before compaction") -> None:
    path = Path(card.path)
    commits = try_git(path, "log", "--format=%s", f"{project.trunk_ref}..HEAD") or ""
    changes = try_git(path, "status", "--porcelain") or ""
    facts = {
        "Committed": listed(commits.splitlines(), 10),
        "Not committed": listed([line[3:] for line in changes.splitlines()], 10),
        "You last said": one_line(last_words, 600),
    }
    progress = "; ".join(f"{label}: {fact}" for label, fact in facts.items() if fact) or "Nothing was changed yet"
    add_note(project, card, f"{when}. {progress}")


def add_note(project: Project, card: Card, text: str) -> None:
    path = _notes_file(project, card)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", errors="replace") as notes:
        notes.write(f"- {now():%Y-%m-%d %H:%M} UTC: {text.strip()}\n")


def read_notes(project: Project, card: Card) -> str:
    """The card's latest notes, and where the rest are."""
    path = _notes_file(project, card)
    notes = path.read_text(encoding="utf-8", errors="replace").strip() if path.exists() else ""
    if len(notes) <= _NOTES_CHARACTERS:
        return notes
    return f"Earlier notes are in {path}\n…{notes[-_NOTES_CHARACTERS:]}"


def _notes_file(project: Project, card: Card) -> Path:
    return project.folder / "cards" / card.id / "notes.md"
