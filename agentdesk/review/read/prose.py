"""A review that is written in Markdown."""

import re
from collections.abc import Container, Iterable

from msgspec import Struct

from agentdesk.review.opinion import InvariantResult, Remark, ReviewSeverity, RubricScore, gravest
from agentdesk.review.read import wording
from agentdesk.review.read.blocks import Block

_FINDINGS_HEADING = re.compile(r"\W{0,8}(?:\w{1,20} )?(?:finding|issue|problem|concern|bug)s(?: found)?\W{0,8}", re.I)
_COUNT = re.compile(r"\W{0,4}\d{1,4}\W{0,4}")
_SEVERITY_COLUMNS = {"severity", "level", "priority"}
_PATH_COLUMNS = {"file", "path", "location", "where"}


class _Draft(Struct):
    severity: ReviewSeverity | None
    parts: list[str]
    depth: int
    """What lies deeper in a list than this goes on with it."""
    is_heading: bool = False
    path: str | None = None
    line: int | None = None


class Prose:
    def __init__(self, blocks: Iterable[Block], quoted: Container[str]) -> None:
        """`quoted` has the lines of the diff, as `bare` leaves them."""
        self.verdicts: set[wording.Stance] = set()
        self.invariants: list[tuple[int, tuple[InvariantResult, str]]] = []
        self.scores: dict[str, RubricScore] = {}
        self._quoted = quoted
        self._drafts: list[_Draft] = []
        self._open: _Draft | None = None
        self._section: ReviewSeverity | None = None
        self._section_level = 0
        self._lists_findings = False
        self._title = ""
        for block in blocks:
            self._read(block)

    @property
    def remarks(self) -> list[Remark]:
        return [_remark(draft, draft.severity) for draft in self._drafts if draft.severity]

    @property
    def ungraded(self) -> list[Remark]:
        """What is offered as a finding, with no severity that can be read."""
        return [_remark(draft, "warning") for draft in self._drafts if not draft.severity]

    def _read(self, block: Block) -> None:
        if self._open and not self._open.is_heading and block.depth <= self._open.depth - (block.kind != "item"):
            self._open = None
        if block.kind == "heading":
            self._heading(" ".join(block.lines), block.depth)
        elif block.kind == "row":
            self._row(block)
        else:
            for number, line in enumerate(block.lines):
                self._line(line, block.depth, opens_item=block.kind == "item" and number == 0)
            if self._open and not self._open.is_heading and not self._open.depth:
                self._open = None

    def _heading(self, text: str, level: int) -> None:
        self._open, self._title = None, text
        if level <= self._section_level or self._section_level == 0:
            self._section, self._lists_findings = None, False
        if self._takes_statement(text) or self._opens_section(text, level):
            return
        severity, rest = wording.leading_severity(text.lstrip("0123456789. "))
        if severity := severity or wording.severity_within(text) or self._section:
            self._begin(_Draft(severity, [rest], 0, is_heading=True))
        elif self._lists_findings:
            self._begin(_Draft(None, [text], 0, is_heading=True))

    def _line(self, text: str, depth: int, *, opens_item: bool) -> None:
        if self._takes_statement(text, needs_label=opens_item):
            return
        severity, rest = wording.leading_severity(text, in_list=opens_item)
        if opens_item or wording.place_in(text)[0] or "severity" in text.lower():
            severity = severity or wording.severity_within(text)
        if self._open and (not severity or (not rest and self._open.parts)):
            # "Severity: high", on a line of its own, grades the finding that it stands in.
            self._open.severity = (
                gravest(*filter(None, [severity, self._open.severity])) if severity else self._open.severity
            )
            self._open.parts.append(rest)
        elif severity and not rest and "severity" in text.lower():
            self._begin(_Draft(severity, [self._title or text], depth, is_heading=True))
        elif self._opens_section(text, 0) or wording.is_nothing(rest):
            return
        elif severity or (self._section and (opens_item or wording.place_in(text)[0] or self._section_level)):
            self._begin(_Draft(severity or self._section, [rest], depth))
        elif (opens_item and self._lists_findings) or wording.sounds_critical(text, in_list=opens_item):
            self._begin(_Draft(None, [text], depth))
        else:
            self._chatter(text)

    def _chatter(self, text: str) -> None:
        self._title = text
        if wording.mentions_fail(text) and bare(text) not in self._quoted:
            self.verdicts.add("hedged")
        # "Strengths:" ends what "Warnings:" began.
        if text.rstrip("*_").endswith(":") and not self._section_level:
            self._section, self._lists_findings = None, False

    def _row(self, row: Block) -> None:
        self._open = None
        if self._takes_statement(": ".join(row.lines), needs_label=True):
            return
        draft = _Draft(None, [], row.depth)
        for column, cell in zip(row.columns, row.lines, strict=True):
            severity, rest = wording.leading_severity(cell)
            if column in _PATH_COLUMNS:
                path, line = wording.place_in(cell)
                draft.path, draft.line = path or cell.strip("`*-—– ") or None, line or draft.line
            elif column in ("line", "lines"):
                draft.line = int(number[0]) if (number := re.search(r"\d{1,9}", cell)) else None
            elif column != "#":
                draft.severity = gravest(severity, draft.severity or severity) if severity else draft.severity
                draft.parts += [rest] if rest else []
        draft.severity = draft.severity or self._section
        is_offered = draft.severity or self._lists_findings or _SEVERITY_COLUMNS & set(row.columns)
        if is_offered and (draft.path or not wording.is_nothing(" ".join(draft.parts))):
            self._begin(draft)
            self._open = None

    def _takes_statement(self, text: str, *, needs_label: bool = False) -> bool:
        """Notes a verdict, a ruling or a score. False where the line may be a finding as well."""
        if invariant := wording.invariant_in(text):
            self.invariants.append(invariant)
            return True
        severity, rest = wording.leading_severity(text)
        if not severity and (score := wording.score_in(text)):
            name, value, evidence = score
            self.scores[name] = RubricScore(value, evidence)
            return True
        verdicts = wording.verdicts_in(text, needs_label=needs_label)
        self.verdicts |= verdicts - {"pass"} if bare(text) in self._quoted else verdicts
        # The cross in "❌ FAIL" is no finding, while "[critical] It leaks. Verdict: FAIL" holds one.
        is_finding = (severity and not wording.verdicts_in(rest.partition(". ")[0])) or wording.place_in(text)[0]
        if verdicts and not is_finding:
            self._open = None
        return bool(verdicts and not is_finding)

    def _opens_section(self, text: str, level: int) -> bool:
        """Whether it is a heading such as "Critical issues", under which findings need no mark of their own."""
        severity, rest = wording.leading_severity(text)
        if severity and (not rest.strip("*_: ") or (level and _COUNT.fullmatch(rest))):
            self._section, self._section_level = severity, level
        elif _FINDINGS_HEADING.fullmatch(text) and not wording.is_nothing(text):
            self._section, self._section_level, self._lists_findings = None, level, True
        else:
            return False
        self._open = None
        return True

    def _begin(self, draft: _Draft) -> None:
        # "Warnings: 2" is a tally. One of critical findings may be all that is said of them.
        if not draft.path and _COUNT.fullmatch(" ".join(draft.parts)):
            if draft.severity != "critical":
                return
            draft = _Draft(None, ["critical:", *draft.parts], draft.depth)
        self._drafts.append(draft)
        self._open = draft


def bare(line: str) -> str:
    """Strip the marks that Markdown and a diff put on a line."""
    return line.strip("+-#*_ \t\r")


def _remark(draft: _Draft, severity: ReviewSeverity) -> Remark:
    message = " ".join(filter(None, draft.parts)).replace("**", "").strip("| ")
    path, line = (draft.path, draft.line) if draft.path else wording.place_in(message)
    for place in (f"`{path}:{line}`", f"{path}:{line}"):
        if message.startswith((f"{place} ", f"{place}: ")):
            message = message.removeprefix(place).lstrip(" :|—–-")
    return Remark(severity, message, path, line)
