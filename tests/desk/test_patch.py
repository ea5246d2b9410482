from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.desk.external import editor_command
from agentdesk.desk.keys import put_in_force
from agentdesk.desk.render.lines import words_of
from agentdesk.desk.render.syntax import lexer_for, paint
from agentdesk.desk.screens.main import KEYS
from agentdesk.desk.tabs import code
from agentdesk.desk.tabs.code import Code
from agentdesk.desk.tabs.patch import Patch
from agentdesk.desk.tabs.tests import Location, find_failure, places_in
from agentdesk.errors import Blocked, Refused
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.git.diff import FileDiff
from agentdesk.proof.marks import LineMark

FILES = ["tests/test_cart.py", "shop/cart.py", "cart.py", "api/price/price_test.go", "web/src/café.test.ts"]


def in_tone(line, *tones):
    return [text for text, tone in line if tone in tones]


def test_syntax_is_coloured_by_side_and_changed_words_are_marked():
    hunk = [' """One', ' two"""', "-def total(net, tax): pass", "-x = 1", "+def total(gross, tax): pass", "+import os"]

    _, doc, old, rewritten, new, _ = paint(hunk, lexer_for("shop/CART.PY"))

    assert doc == (('two"""', "quiet"),)
    assert (in_tone(old, "deleted"), in_tone(new, "inserted")) == (["net"], ["gross"])
    assert in_tone(new, "accent", "name") == ["def", "total", "pass"]
    assert not in_tone(rewritten, "deleted")


@given(
    st.lists(st.tuples(st.sampled_from("+- \\"), st.text("a (\"'#\t\r日\ufeff", max_size=12)).map("".join), max_size=6),
    st.sampled_from(["a.py", "a.md", "a.json", "Makefile", "a.unknown"]),
)
def test_painting_changes_no_text(lines, name):
    assert [words_of(line) for line in paint(lines, lexer_for(name))] == [line[1:] for line in lines]


@pytest.mark.parametrize(
    ("name", "opening", "closing", "statement"),
    [
        ("a.py", '"""Prices.', '"""', "import os"),
        ("a.js", "/* Prices.", "*/", "import os"),
        ("a.go", "var a = `", "`", "import `os`"),
    ],
)
def test_a_hunk_that_starts_inside_a_string_or_a_comment_is_coloured_as_its_file_is(name, opening, closing, statement):
    text = "\r\n".join([opening, *["if so"] * 70, "if new", closing, statement, ""])
    hunk = ["@@ -71,4 +71,4 @@", " if so", "-if old", "+if new", f" {closing}", f" {statement}"]
    changed = Code(FileDiff(name, [], hunk), lambda: text)

    changed.paint_in_context()

    assert [words_of(changed.painted(at)) for at in range(1, 6)] == [line[1:] for line in hunk[1:]]
    assert [in_tone(changed.painted(at), "accent") for at in range(1, 6)] == [[], [], [], [], ["import"]]


def test_a_long_diff_is_coloured_only_where_it_is_looked_at(tmp_path, monkeypatch):
    painted = []
    put_in_force(KEYS, {})
    monkeypatch.setattr(code, "paint", lambda lines, lexer: painted.extend(lines) or paint(lines, lexer))
    (tmp_path / "long.py").touch()
    long = FileDiff("long.py", [], ["@@ -1 +11,50000 @@", "-gone", *(f"+n = {n}" for n in range(50_000))])

    document = Patch(tmp_path, [long, *(FileDiff(f"{n}.png", ["deleted"]) for n in range(13))]).document()

    assert [words_of(document.lines[at]).strip() for at in (0, 1)] == ["long.py  +50000 −1", "0.png  deleted"]
    assert words_of(document.lines[12]) == "and 2 more: press b for all"
    last = list(document.stops)[1] - 2
    assert (words_of(document.lines[last]), document.background_at(last)) == ("50010 +n = 49999", "added")
    assert document.find(last) == Location(tmp_path / "long.py", 50_010)
    assert len(painted) < 300
    with pytest.raises(Refused):
        document.find(last + 2)


@pytest.mark.parametrize(
    ("message", "places"),
    [
        ("tests/test_cart.py:12: AssertionError", [("tests/test_cart.py", 12)]),
        ('File "/my work/benches/1/shop/cart.py", line 3, in total', [("shop/cart.py", 3)]),
        ("    price_test.go:40: got 1", [("api/price/price_test.go", 40)]),
        ("at run (file:///benches/2/web/src/café.test.ts:7:19)", [("web/src/café.test.ts", 7)]),
        ("/venv/lib/python3.11/site-packages/other/cart.py:9", []),
        ("../../etc/hosts.conf:1 at example.com:443", []),
    ],
)
def test_a_place_on_a_bench_is_found_in_the_worktree(message, places):
    assert list(places_in(message, FILES)) == places


def test_a_failure_leads_to_the_chosen_line_the_test_or_its_definition(plain):
    plain.write({"shop/cart.py": "# see test_adds\n", "tests/test_cart.py": "\n\ndef test_adds(): ...\n"})
    traced = Case("x", CaseOutcome.FAILED, "shop/cart.py:1: in total\ntests/test_cart.py:9: AssertionError")
    code, test = plain.path / "shop/cart.py", plain.path / "tests/test_cart.py"

    assert find_failure(plain.path, traced) == Location(test, 9)
    assert find_failure(plain.path, traced, "shop/cart.py:1: in total") == Location(code, 1)
    assert find_failure(plain.path, Case("tests.test_cart::test_adds[2]", CaseOutcome.FAILED)) == Location(test, 3)
    with pytest.raises(Refused, match="says where --gone is"):
        find_failure(plain.path, Case("--gone", CaseOutcome.FAILED))


@pytest.mark.parametrize(
    ("editor", "command"),
    [
        ("", ["vi", "+7", "/a b.py"]),
        ("emacs -nw", ["emacs", "-nw", "+7", "/a b.py"]),
        ("'/my apps/code' --wait", ["/my apps/code", "--wait", "--goto", "/a b.py:7"]),
        ("hx", ["hx", "/a b.py:7"]),
    ],
)
def test_each_editor_is_given_the_line_in_its_own_way(monkeypatch, editor, command):
    monkeypatch.setenv("EDITOR", editor)
    assert editor_command(Location(Path("/a b.py"), 7)) == command
    monkeypatch.setenv("VISUAL", "'vim")
    with pytest.raises(Blocked, match="not a command"):
        editor_command(Location(Path("/a b.py")))


def test_lines_that_never_ran_and_defects_that_survived_are_marked():
    marks = {"a.py": {1: LineMark("unrun", "never run"), 3: LineMark("survived", "no test noticed: z = 4")}}
    file = FileDiff("a.py", [], ["@@ -1 +1,3 @@", "-x = 0", "+x = 1", "+y = 2", "+z = 3"])

    lines = Patch(Path(), [file], marks=marks).document().lines

    assert [words_of(lines[number]) for number in range(2, 6)] == [
        "      -x = 0",
        "    1○+x = 1  ← never run",
        "    2 +y = 2",
        "    3!+z = 3  ← no test noticed: z = 4",
    ]
