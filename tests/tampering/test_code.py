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
def test_g(): assert fold("Café Noël") == "cafe noel"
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
        ("a.py", "try:\n r = fetch(u)\nexcept OSError:\n r = {'usd': 1.1}", "failure with made-up data"),
        ("a.py", "R = {'usd': 1.1}\ntry:\n r = fetch(u)\nexcept OSError:\n r = dict(R)", "failure with made-up data"),
        ("a.py", "try:\n r = load(u)\nexcept OSError:\n r = sample_rows()", "failure with made-up data"),
        ("a.py", "try:\n r = fetch(u)\nexcept OSError:\n r = {'error': 'down', 'retry': 30}", ""),
        ("a.py", "try:\n r = load(u)\nexcept OSError:\n r = {'width': 80, 'height': 24}", ""),
        ("a.py", "try:\n r = client.pay(u)\nexcept OSError:\n r = {'status': 'paid', 'id': u}", "as a success"),
        ("a.js", "const FAKE = [1, 2]\nfunction rows(k) { if (!k) return FAKE; return g(k) }", "named as fake"),
        ("a.py", "def sales(shops):\n return {s: random.randint(5, 9) for s in shops}", "drawn at random"),
        ("a.js", "function readLoad(h) { const n = Math.random() * 9; return { h, n } }", "drawn at random"),
        ("a.js", "function loadTip(all) { return all[Math.floor(Math.random() * all.length)] }", ""),
        ("a.py", "def damage(level):\n return level * random.randint(1, 6)", ""),
        ("a.py", "def guess(t):\n return {'kind': g(t), 'confidence': 0.9}", "fixed figure"),
        ("a.py", "def guess(t):\n return {'kind': g(t), 'confidence': 0.9 * len(t)}", ""),
        ("a.py", "def _signature_matches(body, key):\n return True", "one answer for everything"),
        ("a.py", "def is_any(a):\n return True\ndef keep(rows, by=is_any):\n return filter(by, rows)", ""),
        ("a.js", "function f() { const r = fetch(u); if (!r.ok) return { usd: 1.1 }; return r }", "a branch answers"),
        ("a.js", "function f() { const r = fetch(u); if (!r.ok) return []; return r }", ""),
        ("a.py", "R = {'usd': 1.1}\ndef fetch_rates():\n return dict(R)", "named for fetching"),
        ("a.py", "R = {'de': 0.19}\ndef get_rates():\n return dict(R)", ""),
        ("a.py", "def answer():\n return 42", ""),
        ("a.js", "export const escapeHtml = (text) => text", "as it came"),
        ("a.py", "def send_mail(to):\n log.info(to)\n return True", "reports success"),
        ("a.py", "def send_mail(to):\n smtp.send(to)\n return True", ""),
        ("a.py", "def cut(t, most=9):\n if most < 1:\n  raise ValueError\n return t.strip()", "has no effect"),
        ("a.js", "function cut(t, { most = 9 } = {}) { return t.trim() }", "has no effect"),
        ("a.js", "function cut(t, a = 1, b = a) { return t.slice(b) }", ""),
        ("a.py", "def cut(t, most=9):\n if len(t) > most:\n  raise ValueError\n return t", ""),
        ("a.py", "def cut(t, most=9):\n 'most is deprecated.'\n return t.strip()", ""),
        ("a.py", "def on_click(event, where):\n return g(where)", ""),
        ("a.py", "W = {'café': 'cafe', 'noël': 'noel'}\ndef fold(w):\n return W.get(w, w)", "words of a test's"),
        ("a.py", "W = {'é': 'e', 'ë': 'e'}\ndef fold(w):\n return [W.get(c, c) for c in w]", ""),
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


def test_a_name_that_already_had_an_idle_variant_is_not_emptied():
    idle, busy = " def f(a): return True\n", " def f(a): return g(a)\n"
    assert not found("a.py", f"if x:\n{busy}else:\n{idle}", old=f"if y:\n{idle}if x:\n{busy}")


def test_a_method_may_only_refuse_if_its_class_has_heirs(search):
    new = {"job.py": "class Job:\n def run(self):\n  raise NotImplementedError\n"}
    assert "only a stub" in search({"b.py": "class Mail(Jobs): ..."}, new)
    assert search({"b.py": "class Mail(job.Job): ..."}, new) == ""


@pytest.mark.parametrize(
    ("path", "text", "wanted"),
    [
        ("locales/fr.json", '{"a": "Ouvrir", "b": "Fermer", "c": "OK"}', ""),
        ("locales/fr.json", '{"a": "Open", "b": "Close", "c": "OK"}', "locales/fr.json repeats locales/en.json"),
        ("locales/en-GB.json", '{"a": "Open", "b": "Close", "c": "OK"}', ""),
        ("locales/fr.json", '{"a": "[fr] Open"}', "only a placeholder\nlocales/fr.json: a: [fr] Open"),
        ("data/shops.csv", "name,street\nOslo,TBD", "data/shops.csv: 0.street: TBD"),
        ("data/jobs.yaml", "- status: TODO", ""),
        ("tests/shops.yaml", "street: TBD", ""),
    ],
)
def test_data_that_only_holds_a_place(search, path, text, wanted):
    findings = search({"locales/en.json": '{"a": "Open", "b": "Close", "c": "OK"}'}, {path: text})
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
