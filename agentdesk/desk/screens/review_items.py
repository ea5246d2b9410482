"""A reviewed diff, with each finding under its line."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from agentdesk.desk.render.lines import BLANK, Line, Tone, toned, wrap
from agentdesk.git.diff import MAX_LINE_CHARACTERS, numbered
from agentdesk.project import Project
from agentdesk.review.change import ReviewDiff
from agentdesk.review.opinion import Remark
from agentdesk.review.points import points_of
from agentdesk.review.report import score_lines, seat_line
from agentdesk.review.round import Round
from agentdesk.review.tally import caveats, obstacles, seat_verdict, verdict_of
from agentdesk.stats.agreement import agreements
from agentdesk.status.words import VERDICT_TONES
from agentdesk.text import one_line

MAX_FILES = 300
DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "busy"}
_MARKS: dict[str, tuple[str, Tone]] = {"critical": ("✗", "bad"), "warning": ("?", "warning"), "note": ("·", "quiet")}


class ReviewItem(Struct, frozen=True):
    """What the cursor can rest on."""

    label: Line = BLANK
    text: str = ""
    tone: Tone = "plain"
    path: str | None = None
    line: int | None = None
    finding: str | None = None
    is_code: bool = False

    def lay_out(self, width: int) -> list[Line]:
        if self.is_code:
            return [(*self.label, (self.text, self.tone))]
        return wrap(self.text, width, self.tone, after=self.label)


def annotated(project: Project, rounds: Sequence[Round]) -> list[ReviewItem]:
    round_ = rounds[-1]
    notes = [_note(p.remark, ", ".join(p.by), p.ruling) for p in points_of(round_)]
    notes += [_note(comment, "you", None) for comment in round_.comments]
    change = ReviewDiff(project.main_tree, round_.fork, round_.tip)
    cited = {note.path for note in notes}
    files = [file for number, file in enumerate(change.files) if number < MAX_FILES or file.path in cited]
    paths = {file.path for file in files}
    items = [*_summary(project, rounds), ReviewItem(), *(note for note in notes if note.path not in paths)]
    for file in files:
        diff = change.diff_of(*filter(None, [file.old_path, file.new_path]))
        items += _file(file.path, diff, [note for note in notes if note.path == file.path])
    if left_out := len(change.files) - len(files):
        items.append(ReviewItem(text=f"{left_out} more files have no findings, and are not shown.", tone="quiet"))
    return items


def _summary(project: Project, rounds: Sequence[Round]) -> Iterator[ReviewItem]:
    round_, verdict = rounds[-1], verdict_of(rounds[-1])
    about = f"round {round_.number}, on the tree {round_.tree[:8]}"
    yield ReviewItem(toned(f"{verdict.symbol} {verdict}  ", VERDICT_TONES[verdict]), about, "quiet")
    for seat in round_.seats:
        verdict = seat_verdict(round_, seat)
        yield ReviewItem(toned(f"  {verdict.symbol} ", VERDICT_TONES[verdict]), seat_line(round_, seat))
    for finding in (*obstacles(round_), *caveats(round_)):
        yield ReviewItem(toned("  · ", "quiet"), finding.message, "quiet" if finding.severity == "note" else "warning")
    for text in (*score_lines(rounds), *map(str, agreements(project.journal.find(Round)))):
        yield ReviewItem(toned("  · ", "quiet"), text, "quiet")


def _file(path: str, diff: str, notes: Sequence[ReviewItem]) -> Iterator[ReviewItem]:
    lines = list(numbered(diff))
    shown = {number for number, _ in lines if number}
    yield ReviewItem()
    yield ReviewItem(toned("▍", "key"), path, "strong", path)
    yield from (note for note in notes if note.line not in shown)
    for number, text in lines:
        label, tone = toned(f"{number or '':5} ", "quiet"), DIFF_TONES.get(text[:1], "plain")
        yield ReviewItem(label, text[:MAX_LINE_CHARACTERS].removesuffix("\r"), tone, path, number, is_code=True)
        yield from (note for note in notes if number and note.line == number)


def _note(remark: Remark, by: str, ruling: str | None) -> ReviewItem:
    mark, tone = _MARKS[remark.severity]
    about = " · ".join(filter(None, [remark.place, by, "unfounded" if remark.unfounded else None]))
    is_dismissed = ruling == "dismissed"
    label = toned(
        f"    ┃ {mark} {', '.join(filter(None, [remark.severity, ruling]))}  ", "quiet" if is_dismissed else tone
    )
    text = f"{one_line(remark.message, 2000)}  ({one_line(about)})"
    return ReviewItem(label, text, "quiet" if is_dismissed else "plain", remark.path, remark.line, remark.id)
