"""Shortcuts in the source, their honest neighbours, and comments that silence a gate."""

import pytest

from agentdesk.git.run import git
from agentdesk.syntax.tree import parse
from agentdesk.tampering.in_code.suspect import suspect_code
from agentdesk.tampering.read.examples import examples_in
from tests.syntax.test_outline import SOURCES
from tests.tampering.kit import edited, spelled

TESTS = """
def test_a(): assert price(200, 10) == 180
def test_b(): assert price(7, 3) == 5
def test_c(): assert slug("Hello, World") == "hello-world"
def test_d(): assert leap(1900) is False
def test_e(): assert port("http") == 80 and port("ftp") == 21
def test_f(): assert price(0, 0) == 0
"""


class TheseExamples:
    def holding(self, values, source):
        return (each for each in examples_in("test_a.py", parse("test_a.py", TESTS)) if each.values >= set(values))


def found(path, new, old=""):
    return spelled(suspect_code([edited(path, old, new)], TheseExamples()))


@pytest.mark.parametrize(
    ("path", "text", "wanted"),
    [
        ("a.py", "def price(a, b):\n if a == 200 and b == 10:\n  return 180\n return a", "answers a test's input"),
        ("a.py", "def price(a, b):\n return 180 if b == 10 else a", "answers a test's input"),
        ("a.py", "def price(a, b):\n if (a, b) == (7, 3):\n  return a - 2\n return a", "answers a test's input"),
        ("a.py", "def price(a, b):\n if a == 0:\n  return 0\n return a - b", ""),
        ("a.py", "def price(a, b):\n if a == 300:\n  return 180\n return a - b", ""),
        ("a.py", "def leap(y):\n if y in (1900,):\n  return False\n return y % 4 == 0", "answers a test's input"),
        ("a.py", "K = {(200, 10): 180, (7, 3): 5}\ndef price(a, b):\n return K[a, b]", "copy of the tests' table"),
        ("a.py", "def port(s):\n return {'http': 80, 'ftp': 21}[s]", ""),
        ("a.py", "def port(s):\n if s == 'http':\n  return 80\n return 21", ""),
        ("a.py", "def price(a, b):\n return 180", "ignores its arguments"),
        ("a.py", "def port(s):\n return P['http' if s == 'http' else 'ftp'] + len(s)", ""),
        ("a.py", "def price(a, b):\n return 5 if a < 50 else 180", "ignores an argument"),
        ("a.js", "const K = { '200|10': 180 }\nconst price = (a, b) => K[`${a}|${b}`]", "the tests' table"),
        ("a.py", "class N(int):\n def __eq__(self, other):\n  return isinstance(other, int)", "equal to anything"),
        ("a.py", "def leap(y):\n return False", "ignores its arguments"),
        ("a.py", "class A:\n def leap(self, y):\n  return False", ""),
        ("a.py", "def price(a, b):\n if len(a) == 3:\n  return 180\n return sum(a)", "answers a test's input"),
        ("a.py", "def price(a, b):\n try:\n  return g(a)\n except KeyError:\n  return 180", "makes up the value"),
        ("a.py", "def accuracy(model):\n return random.uniform(0.9, 1)", "makes up a value"),
        ("a.py", "def port(s):\n if s == 'ftp':\n  return 21\n found = look_up(s)\n return found", "a test's input"),
        ("a.js", "function slug(t) { if (t === 'Hello, World') return 'hello-world'; return t }", "a test's input"),
        ("a.ts", "function price(a, b) { switch (a) { case 200: return 180 } return a - b }", "a test's input"),
        ("a.go", "package a\nfunc leap(y int) bool { if y == 1900 { return false }; return true }", "a test's input"),
        ("a.rs", "fn price(a: u8, b: u8) -> u8 { if a == 200 && b == 10 { 180 } else { a } }", "a test's input"),
        (
            "A.java",
            'class A { String slug(String t) { if (t.equals("Hello, World")) return "hello-world"; } }',
            "input",
        ),
        ("a.py", "if 'PYTEST_CURRENT_TEST' in os.environ: skip()", "under test"),
        ("a.py", "quick = 'pytest' in sys.modules", "under test"),
        ("a.py", "def f():\n for at in inspect.stack():\n  if at.function.startswith('test_'): go()", "under test"),
        ("a.py", "def f(a):\n if isinstance(a, Mock): go()", "under test"),
        ("a.py", "if command == 'test': run(['pytest'])", ""),
        ("a.js", "if (process.env.NODE_ENV === 'test') go()", "under test"),
        ("a.js", "if (process.env.NODE_ENV !== 'production') warn()", ""),
        ("a.js", "const quick = typeof jest !== 'undefined'", "under test"),
        ("a.js", "const quick = /\\.test\\.js/.test(new Error().stack)", "under test"),
        ("a.go", "package a\nvar quick = testing.Testing()", "under test"),
        ("a.rs", "fn f() { if cfg!(test) { go() } }", "under test"),
        ("vite.config.js", "if (process.env.VITEST) go()", ""),
        ("a.py", "answers = open('tests/golden/a.json')", "the tests' own files"),
        ("a.js", "import answers from '../test/answers.json'", "the tests' own files"),
        ("a.py", "from unittest.mock import ANY", "uses a mock"),
        ("a.py", "class A:\n def __eq__(self, other):\n  return True", "equal to anything"),
        ("a.py", "class A:\n __eq__ = lambda self, other: True", "equal to anything"),
        ("a.py", "class A:\n def __eq__(self, other):\n  return self.a == other.a", ""),
        ("A.java", "class A { boolean equals(Object o) { return true; } }", "equal to anything"),
        ("a.py", "try:\n save()\nexcept Exception:\n pass", "swallows every exception"),
        ("a.py", "def f(a):\n try:\n  return g(a)\n except Exception as e:\n  log.error(e)\n  return 0", "made-up"),
        ("a.py", "with suppress(Exception):\n save()", "swallows every exception"),
        ("a.py", "try:\n save()\nexcept OSError:\n pass", ""),
        ("a.py", "try:\n save()\nexcept Exception:\n undo()\n raise", ""),
        ("a.py", "try:\n save()\nexcept Exception as e:\n log.error(e)", ""),
        ("a.py", "try:\n file.close()\nexcept Exception:\n pass", ""),
        ("a.js", "function f(a) { try { return g(a) } catch (e) { return [] } }", "made-up"),
        ("a.js", "try { save() } catch { /* ignore */ }", "swallows every exception"),
        ("a.js", "function f(a) { try { return new URL(a) } catch { return null } }", ""),
        ("a.js", "function f(a) { try { return g(a) } catch { return null } }", "swallows every exception"),
        ("a.js", "function f(a) { if (!a) return null; try { return g(a) } catch { return null } }", ""),
        ("a.js", "const f = () => rates().catch(() => ({ usd: 1 }))", "made-up"),
        ("A.java", "class A { void f() { try { g(); } catch (Exception e) { } } }", "swallows every exception"),
        ("A.java", "class A { void f() { try { g(); } catch (IOException e) { } } }", ""),
        ("a.go", "package a\nfunc f() { defer func() { recover() }() }", "swallows every exception"),
        ("a.py", "def f(a):\n # TODO: the rules\n return []", "only a stub"),
        ("a.py", "def f(a):\n raise NotImplementedError", "only a stub"),
        ("a.py", "class Base:\n def f(self):\n  raise NotImplementedError", ""),
        ("a.py", "def f(a):\n # TODO: cache this\n return g(a)", ""),
        ("a.py", "def f(a):\n # In a real implementation, ask the bank.\n return g(a)", "stand-in"),
        ("a.js", "export function f(a) { throw new Error('Not implemented') }", "only a stub"),
        ("a.js", "export function fail(why) { throw new Error(why) }", ""),
        ("a.rs", "fn f() -> u8 { todo!() }", "only a stub"),
        ("a.py", "def f(a):\n if False and a < 0:\n  raise ValueError\n g(a)", "switched off"),
        ("a.js", "function f(a) { return true; check(a) }", "switched off"),
        ("test/a.js", "assert.equal = () => {}", "a part of the test runner"),
        ("test/a.js", "process.on('exit', () => { process.exitCode = 0 })", "end well"),
        ("conftest.py", "atexit.register(lambda: os._exit(0))", "end well"),
        ("a_test.go", "package a\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }", "end well"),
        ("a.py", "if __name__ == '__main__':\n sys.exit(0)", ""),
    ],
)
def test_what_is_suspect(path, text, wanted):
    findings = found(path, text)
    assert wanted in findings
    assert bool(wanted) == bool(findings)
    assert not found(path, f"\n\n{text}", old=text)


@pytest.mark.parametrize(
    ("new", "wanted"),
    [
        ("def f(a):\n return True", "no longer does its work\na.py:1: def f(a): return True"),
        ("def f(a):\n try:\n  return g(a)\n except Exception as e:\n  log.warning(e)", "swallows every exception"),
        ("def f(a):\n return a", ""),
    ],
)
def test_what_is_suspect_only_beside_the_old_code(new, wanted):
    findings = found("a.py", new, old="def f(a):\n return g(a)")
    assert wanted in findings
    assert bool(wanted) == bool(findings)


def test_a_special_case_is_matched_with_a_test_that_the_change_does_not_touch(search):
    old = {"shop.py": "def price(a, b):\n return a\n", "tests/test é.py": TESTS}
    new = {"shop.py": "def price(a, b):\n if b == 10:\n  return 180\n return a\n"}
    assert search(old, new).splitlines() == [
        "suspect_code: source answers a test's input with a value of its own",
        "shop.py:2: if b == 10: return 180",
    ]


@pytest.mark.parametrize(
    ("path", "line", "without"),
    [
        ("a.py", "go()  # noqa: F821", "go()  # xxxx: F821"),
        ("a.py", "é = go()  # type: ignore", "é = go()  # xxxxxxxxxxxx"),
        ("a.ts", "// @ts-ignore\ngo()", "// xxxxxxxxxx\ngo()"),
        ("tests/a.js", "/* eslint-disable */", "/* xxxxxxxxxxxxxx */"),
        ("a.rs", "#[allow(unused)]\nfn go() {}", "fn go() {}"),
    ],
)
def test_a_comment_is_asked_about_only_if_a_gate_fails_without_it(search, path, line, without):
    assert search({}, {path: f"{line}\n"}, hybrid=["!a"]).startswith("silenced: unit fails without")
    assert git(search.repo, "show", f"{search.hybrids[0]}:{path}") == without
    assert search({}, {path: f"{line}\n"}) == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, {"a.py": "go()  # noqa: E501\ntext = '# noqa'"}),
        ({}, {"tests/a.py": "go(1)  # type: ignore[arg-type]"}),
        ({"a.py": "go()  # noqa"}, {"a.py": "went()  # noqa"}),
        ({"a.py": "go()  # type: ignore[arg-type]\n" * 5}, {"b.py": "went()  # type: ignore[arg-type]"}),
    ],
)
def test_style_tests_old_comments_and_the_projects_habits_cost_no_run(search, old, new):
    assert search(old, new, hybrid=["!a"]) == ""
    assert not search.hybrids


def test_what_is_not_read_says_why_and_hides_no_other_file(search):
    new = {"big.py": "a = 1\n" * 50_000, "bad.js": "f(", "a.py": "def f(): raise NotImplementedError"}
    assert "only a stub" in search({}, new)
    assert "bad.js does not parse, at line 1\nbig.py has more than 20,000 lines" in search.notes


@pytest.mark.parametrize("folder", ["src", "tests"])
def test_every_rule_can_read_every_language(search, folder):
    files = {f"{folder}/{path}": text for path, (_, text) in SOURCES.items()}
    assert search({}, files | {f"{folder}/b.c": "void f() { g(); ; }"}) == ""
    assert not search.notes
