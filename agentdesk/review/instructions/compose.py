"""What a reviewer is told, and the files that the skeptic is handed."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.review.change import ReviewDiff
from agentdesk.review.instructions.roles import Role, paper
from agentdesk.review.instructions.rubric import Rubric
from agentdesk.review.opinion import TOP_SCORE

EXHIBITS = ".agentdesk-review"
MAX_DIFF_CHARACTERS = 200_000
_MAX_FILES_BEFORE = 200


class ReviewInput(Struct, frozen=True):
    """All that the panel is given."""

    change: ReviewDiff
    brief: str
    invariants: Sequence[str] = ()
    facts: Sequence[str] = ()
    products: Mapping[str, Path] = {}
    """By name under `EXHIBITS`."""


def for_reviewer(matter: ReviewInput, roles: Sequence[Role], rubric: Rubric) -> str:
    parts = ["# Review this change", *(f"## Look for: {role.name}\n\n{role.text}" for role in roles)]
    parts += [*_material(matter), "## Your answer", paper("answer.md")]
    if matter.invariants:
        parts += [
            "Rule on every one of these invariants, or the review does not count:",
            "\n".join(f"{number}. {invariant}" for number, invariant in enumerate(matter.invariants, 1)),
            '    "invariants": [{"number": 1, "ruling": "holds, broken or unknown", "evidence": "why"}]',
        ]
    if rubric.dimensions:
        parts += [
            f"Score each dimension from 0 to {TOP_SCORE}. A score with no evidence is thrown away.",
            "\n".join(f"- {name}: {' '.join(criteria)}" for name, criteria in rubric.dimensions.items()),
            '    "scores": {"the dimension": {"score": 6, "evidence": "what you saw, and where"}}',
        ]
    return "\n\n".join(parts) + "\n"


def for_skeptic(matter: ReviewInput, exhibits: Mapping[str, Path]) -> str:
    sides = (
        f"The copy that you are in is after. For any file as it was before: git show {matter.change.before}:PATH\n"
        "These are laid out for you. What is on one side only was added or has gone missing."
    )
    parts = ["# What got worse?", paper("skeptic.md"), "## Before and after", sides, fenced("\n".join(exhibits))]
    return "\n\n".join([*parts, *_material(matter), "## Your answer", paper("answer.md")]) + "\n"


def lay_out_exhibits(matter: ReviewInput, folder: Path) -> dict[str, Path]:
    """Write the changed files as they were to `folder`, and return them with the gates' products from both sides."""
    exhibits = dict(matter.products)
    earlier = [file for file in matter.change.files if file.old_mode.startswith("100")]
    for number, file in enumerate(earlier[:_MAX_FILES_BEFORE]):
        path = exhibits[f"before/{file.old_path}"] = folder / str(number)
        path.write_bytes(os.fsencode(matter.change.content(file.old_blob)))
    return {f"{EXHIBITS}/{name}": path for name, path in exhibits.items()}


def shown_diff(change: ReviewDiff) -> str:
    if len(change.diff) <= MAX_DIFF_CHARACTERS:
        return fenced(change.diff, "diff")
    rest = f"That is only the beginning. Read all of it with: git diff {change.before} HEAD"
    return f"{fenced(change.diff[:MAX_DIFF_CHARACTERS], 'diff')}\n\n{rest}"


def fenced(text: str, language: str = "text") -> str:
    """Put text in a fence that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _material(matter: ReviewInput) -> list[str]:
    facts = ["## Facts from the gates", fenced("\n".join(matter.facts))] if matter.facts else []
    return ["## The brief", fenced(matter.brief), *facts, "## The diff", shown_diff(matter.change)]
