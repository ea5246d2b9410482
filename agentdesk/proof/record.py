"""A card's proof, as it is stored."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.git.repository import resolve
from agentdesk.journal.events import Record
from agentdesk.planting.defects import Defect
from agentdesk.project import Project

ProofPart = Literal["new_tests", "lines", "mutants"]


class NewTest(Struct, frozen=True):
    id: str
    on_trunk: Literal["failed", "passed"] | None


class LinesRun(Struct, frozen=True):
    changed: int
    run: int
    unrun: Mapping[str, Sequence[int]] = {}
    """By path. These, like all the line numbers of a proof, are the merged tree's."""


class DefectsCaught(Struct, frozen=True):
    tried: int
    caught: int
    survivors: Sequence[Defect] = ()


class UnrunFunction(Struct, frozen=True):
    name: str
    path: str
    line: int


class Proof(Record, frozen=True, kw_only=True):
    """The three facts, under the card's id. Each is None if none of it was measured."""

    TYPE: ClassVar[str] = "proof"

    state: Literal["skipped", "partial", "measured"]
    """A landing measures a skipped one. A claim also goes on with a partial one."""
    card: str
    tree: str
    """The card's own."""
    stamp: str = ""
    """A hash of the change and of the config. While it stays the same, so do the facts."""
    trunk: str
    new_tests: Sequence[NewTest] | None = None
    lines: LinesRun | None = None
    mutants: DefectsCaught | None = None
    unmeasured: Mapping[ProofPart, Sequence[str]] = {}
    """Why a part, or some of it, was not measured."""
    passes_without_source: bool = False
    """The card changes source, and none of its new or changed tests notices when that is taken out."""
    unrun_functions: Sequence[UnrunFunction] = ()
    blobs: Mapping[str, str] = {}
    """The files that its line numbers count in, by path."""


def current_proof(project: Project, card: Card) -> Proof | None:
    """The card's proof, unless its branch has moved on since. A card that has landed may have no branch."""
    if not (proof := project.journal.get(Proof, card.id)):
        return None
    return proof if resolve(project.main_tree, f"refs/heads/{card.branch}^{{tree}}") in (proof.tree, None) else None
