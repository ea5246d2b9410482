"""Reading a reviewer's output as an opinion.

JSON is tried first and Markdown second, and what is unclear is refused.
"""

import contextlib
import gc
import re
from collections.abc import Iterator

from msgspec.structs import replace

from agentdesk.review.opinion import Opinion, Unclear, gravest
from agentdesk.review.read.blocks import read_blocks
from agentdesk.review.read.prose import Prose, bare
from agentdesk.review.read.structured import json_review_in, read_json
from agentdesk.text import one_line

MAX_CHARACTERS = 200_000
MAX_REMARKS = 200

_COLOUR = re.compile(r"\x1b\[[\d;]{0,40}m")


def read_review(text: str, diff: str = "") -> Opinion:
    """Read a review, or raise `Unclear`. An approval that also stands in `diff` is taken for a quotation."""
    if len(text) > MAX_CHARACTERS:
        raise Unclear(f"it is longer than {MAX_CHARACTERS:,} characters")
    if not (text := _COLOUR.sub("", text).lstrip("\ufeff").replace("\r\n", "\n")).strip():
        raise Unclear("it is empty")
    whole = text.strip()
    opinion = read_json(whole) if whole.startswith("{") and whole.endswith("}") else _read_markdown(text, diff)
    if len(opinion.remarks) > MAX_REMARKS:
        raise Unclear(f"it has more than {MAX_REMARKS} findings")
    return opinion


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """A long review makes a million objects and no garbage. Searching them again and again took most of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collections()
def _read_markdown(text: str, diff: str) -> Opinion:
    blocks = read_blocks(text)
    changed = [line[1:] for line in diff.split("\n")]
    sources = [None if block.depth else json_review_in(block.source) for block in blocks]
    prose = Prose([block for block, source in zip(blocks, sources, strict=True) if not source], set(map(bare, changed)))
    if prose.verdicts - {"hedged"} == {"fail"} and any(sources):
        return _failed_in_words(prose, [source for source in sources if source])
    if len(distinct := {"".join(source.split()): source for source in sources if source}) > 2:
        raise Unclear("it holds several reviews in JSON")
    in_diff = "".join("".join(changed).split()) if distinct else ""
    opinions = [read_json(source) for squeezed, source in distinct.items() if squeezed not in in_diff]
    if len(opinions) > 1:
        raise Unclear("it holds several reviews in JSON")
    return _reconciled(opinions[0], prose) if opinions else _from_prose(prose)


def _failed_in_words(prose: Prose, sources: list[str]) -> Opinion:
    """Read a review whose prose says FAIL.

    The FAIL stands, whatever a code block says. JSON that agrees with it has the better findings.
    """
    try:
        opinion = read_json(sources[-1])
    except Unclear:
        return _from_prose(prose)
    return _reconciled(opinion, prose) if opinion.states_fail else _from_prose(prose)


def _reconciled(opinion: Opinion, prose: Prose) -> Opinion:
    if prose.verdicts - ({"fail", "hedged"} if opinion.states_fail else {"pass"}):
        raise Unclear("its words and its JSON give different verdicts")
    # The chatter mostly repeats the JSON, but what is graver there may not be lost.
    worst = gravest("note", *(remark.severity for remark in opinion.remarks))
    graver = [remark for remark in prose.remarks if gravest(remark.severity, worst) != worst]
    return replace(opinion, remarks=[*opinion.remarks, *graver])


def _from_prose(prose: Prose) -> Opinion:
    remarks, ungraded = prose.remarks, prose.ungraded
    if {"pass", "fail"} <= prose.verdicts:
        raise Unclear("it says both PASS and FAIL")
    if "fail" not in prose.verdicts and all(remark.severity != "critical" for remark in remarks):
        if prose.verdicts != {"pass"}:
            raise Unclear(
                "its verdict is neither PASS nor FAIL" if prose.verdicts else "it gives no verdict of its own"
            )
        if ungraded:
            raise Unclear(f"a finding has no known severity: {one_line(ungraded[0].message, 100)}")
    # Where an invariant is ruled on twice, "broken" stands.
    invariants = dict(sorted(prose.invariants, key=lambda ruled: ruled[1][0] == "broken"))
    return Opinion("fail" in prose.verdicts, [*remarks, *ungraded], invariants, prose.scores)
