"""What a card's proof says of single lines, for whatever shows its diff."""

from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.git.run import try_git
from agentdesk.project import Project
from agentdesk.proof.record import current_proof
from agentdesk.text import one_line


class LineMark(Struct, frozen=True):
    kind: Literal["unrun", "survived"]
    text: str


def line_marks(project: Project, card: Card) -> dict[str, dict[int, LineMark]]:
    """The marks by path and line, in the worktree's files as they are now. A later commit voids them all."""
    if not (proof := current_proof(project, card)):
        return {}
    marks: dict[str, dict[int, LineMark]] = {path: {} for path in proof.blobs}
    for path, lines in (proof.lines.unrun if proof.lines else {}).items():
        marks[path] |= dict.fromkeys(lines, LineMark("unrun", "never run"))
    for defect in proof.mutants.survivors if proof.mutants else ():
        marks[defect.path][defect.line] = LineMark("survived", f"no test noticed: {one_line(defect.planted, 80)}")
    moved = {path: _places(project, proof.blobs[path], Path(card.path, path)) for path in marks if marks[path]}
    return {
        path: {places[line]: mark for line, mark in marks[path].items() if line in places}
        for path, places in moved.items()
    }


def _places(project: Project, blob: str, file: Path) -> dict[int, int]:
    """Where each measured line is now. It was measured in a merge with the trunk, and may have been edited since."""
    then = (try_git(project.main_tree, "cat-file", "blob", blob) or "").split("\n")
    now = file.read_bytes().decode(errors="surrogateescape").split("\n") if file.is_file() else []
    blocks = SequenceMatcher(None, [*map(str.rstrip, then)], [*map(str.rstrip, now)]).get_matching_blocks()
    return {old + step + 1: new + step + 1 for old, new, size in blocks for step in range(size)}
