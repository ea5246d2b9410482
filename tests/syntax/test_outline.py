import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.syntax.outline import comments, functions, runnable_lines
from agentdesk.syntax.tree import NotRead, parse

# Each has `total` on lines 2 to 5, a comment on line 3, and one statement, on line 4.
SOURCES = {
    "a.py": ("Cart.total", 'class Cart:\n  def total(self):\n    "#"  # note\n    return (\n      1)\n'),
    "a.JS": ("Cart.total", "class Cart {\n total() {\n // note\n return '//'\n }\n}"),
    "a.ts": ("total", "interface A { b(): void }\nfunction total(): number {\n// note\nreturn <number>1\n}"),
    "a.tsx": ("total", "import a from 'a'\nexport function total() {\n/* note */\nreturn <a />\n}"),
    "a.go": ("Cart.total", "package a\nfunc (c *Cart) total() int {\n// note\nreturn 1\n}\n"),
    "a.rs": ("Cart.total", "impl Cart {\nfn total() -> u8 {\n/// note\n1\n}\n}"),
    "A.java": ("Cart.total", "class Cart {\nint total() {\n// note\nreturn 1;\n}\n}"),
    "a.kt": ("Cart.total", "class Cart {\nfun total(): Int {\n// note\nreturn 1\n}\n}\n"),
    "a.rb": ("Cart.total", "class Cart\ndef total\n# note\n1\nend\nend"),
    "a.cs": ("Cart.total", "class Cart {\nint total() {\n// note\nreturn 1;\n}\n}"),
    "a.php": ("total", "<?php\nfunction total() {\n// note\nreturn 1;\n}"),
    "a.swift": ("total", "import A\nfunc total() -> Int {\n// note\nreturn 1\n}"),
    "a.c": ("total", "int total(void);\nint *total(void) {\n// note\nreturn 0;\n}"),
    "a.cpp": ("Cart::total", "#include <a>\nint Cart::total() {\n// note\nreturn 1;\n}"),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("path", SOURCES)
def test_each_language_has_functions_statements_and_comments(path, ending):
    name, text = SOURCES[path]
    root = parse(path, text.replace("\n", ending))

    assert [(function.full_name, function.lines) for function in functions(root)] == [(name, range(2, 6))]
    assert runnable_lines(functions(root)[0].node) == {4}
    assert [(comment.line, "note" in comment.text) for comment in comments(root)] == [(3, True)]


def test_a_function_takes_the_name_that_it_is_bound_to():
    root = parse("a.js", "const é = () =>\n 1\nexports.b = function () {}\nx = { c: () => 2 }\nrun(() => 3)")
    assert [function.name for function in functions(root)] == ["é", "exports.b", "c"]
    assert runnable_lines(root) == {1, 2, 3, 4, 5}


def test_a_string_may_hold_a_nul():
    assert parse("a.js", "f('\0')").find({"string"})[0].text == "'\0'"


def test_declarations_do_not_run():
    text = "import a\nb: int\nc = 1\ntry:\n  pass\nexcept A:\n  ...\nif a:\n  b()\nelif c:\n  d()\nelse:\n  e()\n"
    assert runnable_lines(parse("a.py", text)) == {3, 8, 9, 10, 11, 13}


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("a.py", "a = 1\ndef f(:\n", "does not parse, at line 2"),
        ("a.js", "f(1;", "does not parse, at line 1"),
        ("a.txt", "", "language that is not read"),
        ("a.py", "a = 1\n" * 50_000, "more than 20,000 lines"),
        ("a.js", "[" * 5000 + "]" * 5000, "nests more than"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_not_read_says_why(path, text, reason):
    with pytest.raises(NotRead, match=reason):
        parse(path, text)


@given(st.sampled_from(sorted(SOURCES)), st.integers(0, 70), st.integers(0, 9), st.text(max_size=3))
def test_damaged_source_is_read_or_refused(path, at, cut, put):
    text = SOURCES[path][1]
    text = text[:at] + put + text[at + cut :]
    try:
        root = parse(path, text)
    except NotRead:
        return
    assert runnable_lines(root) <= set(range(1, text.count("\n") + 2))
    assert all(function.node.text == text[function.node.start : function.node.end] for function in functions(root))
