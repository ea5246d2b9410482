"""Laying a diff out."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from agentdesk.desk.reading.bookmarks import Spot
from agentdesk.desk.reading.files import ShownFile
from agentdesk.desk.reading.reader import MarginNote
from agentdesk.desk.reading.sheet import Sheet
from agentdesk.desk.render.lines import printable, width_of, words_of
from agentdesk.desk.render.syntax import paint
from agentdesk.desk.tabs import code
from agentdesk.git.diff import FileDiff
from agentdesk.proof.marks import LineMark


def shown(lines, path="a.txt"):
    return ShownFile(Path(), FileDiff(path, [], lines))


def drawn(sheet, lines=None):
    parts = (sheet.draw(line, 0, frozenset()) for line in lines or range(sheet.tops[-1]))
    return [tuple(span for part, _ in each for span in part) for each in parts]


@given(
    st.lists(
        st.tuples(st.sampled_from("+- "), st.text("ab \t日é\x1b", max_size=60)).map("".join), min_size=1, max_size=6
    ),
    st.integers(30, 90),
    st.booleans(),
)
def test_no_character_is_lost_at_any_width_and_every_line_is_found_again(lines, width, is_split):
    file = shown(["@@ -7,9 +7,9 @@", *lines])
    notes = [MarginNote("unsent", Spot("a.txt", line), "N", None) for line in (None, 7, 8)]

    sheet = Sheet([file], notes, width, is_split)

    screen = drawn(sheet)
    assert all(width_of(line) <= width for line in screen)
    text = "".join(map(words_of, screen[1:]))
    for character in "ab日é\ufffd":
        times = [2 if line[0] == " " and is_split and not file.is_one_sided else 1 for line in lines]
        assert text.count(character) == sum(
            n * printable(line).count(character) for n, line in zip(times, lines, strict=True)
        )
    for spot in map(file.spot_at, range(1, len(lines) + 1)):
        assert sheet.spot_at(sheet.item_of(spot), on_left=spot.on_removed) == spot


def test_the_proof_marks_the_gutter():
    file = shown(["@@ -0,0 +1,4 @@", "+one", "+two", "+three", "+four"])
    file.marks = {
        **dict.fromkeys([1, 2], LineMark("unrun", "never run")),
        4: LineMark("survived", "no test noticed: x"),
    }

    sheet = Sheet([file], [], 60, False)

    assert [words_of(line).strip() for line in drawn(sheet)] == [
        "▍a.txt  +4 −0  ○ 2 lines never run",
        "1○+ one",
        "2○+ two",
        "3 + three",
        "4!+ four",
        "↑ no test noticed: x",
    ]
    assert sorted(sheet.marked()) == [1, 4]


def test_only_the_lines_that_are_looked_at_are_coloured(monkeypatch):
    painted = []
    monkeypatch.setattr(code, "paint", lambda lines, lexer: painted.extend(lines) or paint(lines, lexer))
    file = shown(["@@ -0,0 +1,50000 @@", *(f"+n = {n}" for n in range(50_000))], "long.py")

    (last,) = drawn(Sheet([file], [], 80, False), [50_000])

    assert (words_of(last).strip(), len(painted) < 100) == ("50000 + n = 49999", True)
