from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.desk.model.columns import COLUMNS, GAP, measure, share_out
from agentdesk.desk.panes.question import question_lines
from agentdesk.desk.render.lines import fit, printable, toned, width_of, words_of, wrap
from agentdesk.prompts import Prompt

TEXT = st.text("ab 日\t\n\x1b", max_size=60)


@given(st.lists(TEXT, max_size=4), st.integers(1, 40))
def test_a_fitted_line_has_exactly_its_width(texts, width):
    assert width_of(fit(tuple((text, "plain") for text in texts), width)) == width


@given(TEXT, TEXT, st.integers(8, 40))
def test_wrapping_loses_nothing_and_never_overflows(label, text, width):
    lines = wrap(text, width, after=toned(label))

    assert "".join(printable("".join(map(words_of, lines))).split()) == "".join(printable(label + text).split())
    assert all(width_of(line) <= width for line in lines)


def shown_at(width, **cells):
    row = [cells.get(column.title, toned("–", "faint")) for column in COLUMNS]
    widths = share_out(width, measure([row]))
    assert sum(widths) + GAP * (sum(map(bool, widths)) - 1) == width
    return {
        c.title: words_of(fit(cell, room)).strip() for c, cell, room in zip(COLUMNS, row, widths, strict=True) if room
    }


@given(st.integers(75, 250), st.lists(st.integers(1, 60), min_size=len(COLUMNS), max_size=len(COLUMNS)), st.booleans())
def test_columns_fill_the_width_and_keep_the_essentials(width, lengths, is_bad):
    cells = {c.title: toned("x" * n, "bad" if is_bad else "plain") for c, n in zip(COLUMNS, lengths, strict=True)}

    # On a narrow desk the title comes first, since the state already tells the bad news in words.
    bad_news = ["trunk", "claim"] if is_bad and width >= 125 else []
    assert set(shown_at(width, **cells)) >= {"worktree", "title", "state", "gates", *bad_news}


def test_bad_news_wins_the_room_and_empty_columns_take_none():
    calm = {"worktree": "screens", "branch": "card/screens", "agent": "claude", "state": "rework", "changes": "+14 −40"}
    calm |= {"active": "now", "processes": "2× 40% 310 MB"}
    bad = {"trunk": "conflict ↑1", "claim": "✗ said 2/2 restored", "gates": "✗ 1 of 2 failed · unit"}
    cells = {name: toned(text, "bad" if name in bad else "plain") for name, text in (calm | bad).items()}

    assert shown_at(135, **cells) == calm | bad
    assert shown_at(75, **cells).items() >= bad.items()
    assert set(shown_at(245, worktree=cells["worktree"], gates=cells["gates"])) == {"worktree", "gates"}


@pytest.mark.parametrize(
    ("payload", "shown"),
    [
        ('echo "a"', ['echo "a"']),
        (False, ["false"]),
        ({"a": {}, "b": "", "c": None}, ["a: {}", 'b: ""', "c: null"]),
        ({"patch": "-a\n+b", "files": [1, [2]]}, ["patch: ", "  -a", "  +b", "files: ", "  - 1", "  - ", "    - 2"]),
    ],
)
def test_a_payload_reads_as_an_outline(payload, shown):
    fields = {"id": "p1", "state": "pending", "card": None, "step": None, "choices": (), "asked_at": datetime.min}
    lines = question_lines(Prompt(message="May I?", payload=payload, **fields), 40)

    assert [words_of(line).removeprefix("│ ") for line in lines] == ["May I?", *shown]
