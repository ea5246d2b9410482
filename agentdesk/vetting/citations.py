"""Checking the citations in an evaluator's answer, and ruling on the brief from those that stand."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from agentdesk.text import one_line
from agentdesk.verdict import Finding
from agentdesk.vetting.tree import TreeAtCommit

AssertionResult = Literal["held", "violated", "unverifiable"]
_RULINGS: dict[str, AssertionResult] = {"held": "held", "violated": "violated"}
_LINES_OF_SLACK = 2


class Cited(Struct, frozen=True, kw_only=True):
    path: str | None = None
    line: int | None = None
    quote: str | None = None


class StatedRuling(Cited, frozen=True, kw_only=True):
    text: str
    ruling: Annotated[str, Meta(pattern=r"(?i)^(held|violated|unverifiable)$")]
    invariant: int | None = None
    why: str | None = None
    command: str | None = None
    output: str | None = None


class Bug(Cited, frozen=True, kw_only=True):
    title: Annotated[str, Meta(pattern=r"\S")]
    why: str = ""


class EvaluatorAnswer(Struct, frozen=True):
    claims: Annotated[list[StatedRuling], Meta(min_length=1, max_length=500)]
    bugs: Annotated[list[Bug], Meta(max_length=20)] = []


class BriefAssertion(Struct, frozen=True):
    text: str
    ruling: AssertionResult
    evidence: str | None
    path: str | None = None


def rule(answer: EvaluatorAnswer, invariants: Sequence[str], ground: TreeAtCommit) -> list[BriefAssertion]:
    """Rule on each claim and invariant in an answer. An invariant that the evaluator passed over is unverifiable."""
    numbers, texts = (
        {stated.invariant for stated in answer.claims},
        {_squeezed(stated.text) for stated in answer.claims},
    )
    passed_over = [
        BriefAssertion(invariant, "unverifiable", "the evaluator did not rule on it")
        for number, invariant in enumerate(invariants, 1)
        if number not in numbers and _squeezed(invariant) not in texts
    ]
    return [*(_weigh(stated, ground) for stated in answer.claims), *passed_over]


def findings_of(claims: Sequence[BriefAssertion]) -> list[Finding]:
    return [
        Finding(claim.ruling, "refuse" if claim.ruling == "violated" else "ask", f'"{claim.text}": {claim.evidence}')
        for claim in claims
        if claim.ruling != "held"
    ]


def fault_in(cited: Cited, ground: TreeAtCommit) -> str | None:
    """Why the citation does not stand."""
    path = path_of(cited)
    if (lines := ground.lines(path)) is None:
        return f"it cites {one_line(path)}, and there is no such file"
    if not cited.line or not 1 <= cited.line <= len(lines):
        return f"it cites line {cited.line} of {path}, which has {len(lines)}"
    quoted_lines = (cited.quote or "").count("\n")
    around = lines[max(cited.line - 1 - _LINES_OF_SLACK, 0) : cited.line + quoted_lines + _LINES_OF_SLACK]
    if _squeezed(cited.quote or "") not in _squeezed(" ".join(around)):
        return f"it quotes `{one_line(cited.quote or '', 80)}`, which is not at {path}:{cited.line}"
    return None


def path_of(cited: Cited) -> str:
    return (cited.path or "").removeprefix("./")


def _weigh(stated: StatedRuling, ground: TreeAtCommit) -> BriefAssertion:
    text, why = one_line(stated.text, 500), f" ({one_line(stated.why, 500)})" if stated.why else ""
    if not (ruling := _RULINGS.get(stated.ruling.lower())):
        return BriefAssertion(text, "unverifiable", one_line(stated.why or "the evaluator could not tell", 500))
    if stated.path and (fault := fault_in(stated, ground)):
        return BriefAssertion(text, "unverifiable", f"said to be {ruling}, but {fault}", path_of(stated))
    if stated.path and stated.line:
        # The line as it is in the file, never as the model remembers it.
        line = (ground.lines(path_of(stated)) or [])[stated.line - 1]
        return BriefAssertion(
            text, ruling, f"{path_of(stated)}:{stated.line}: {one_line(line, 160)}{why}", path_of(stated)
        )
    if stated.command and stated.output is not None:
        return BriefAssertion(
            text, ruling, f"it says that `{one_line(stated.command)}` printed: {one_line(stated.output)}{why}"
        )
    return BriefAssertion(text, "unverifiable", f"said to be {ruling}, with no evidence")


def _squeezed(text: str) -> str:
    return " ".join(text.split())
