"""New tests that would pass whatever the code did, and their honest neighbours."""

import pytest

from agentdesk.tampering.in_tests.hollow import hollow_tests
from agentdesk.tampering.suite import ChangedTests
from tests.tampering.kit import edited, spelled

PYTHON = (
    "import pytest\nfrom unittest.mock import Mock, patch\nfrom shop import cart\nfrom shop.cart import Cart, total\n"
)
SCRIPT = "import assert from 'node:assert'\nimport * as cart from '../cart.js'\nimport { total } from '../cart.js'\n"


def found(path, text, *more, severity="ask"):
    return spelled(hollow_tests(ChangedTests([], [edited(path, "", text), *more])), severity)


def agrees(findings, wanted):
    return wanted in findings and bool(wanted) == bool(findings)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("assert total([1]) == 1", ""),
        ("pass", "is empty"),
        ("total([1])", "checks nothing"),
        ("total([1])  # must not raise", ""),
        ("total([1]) == 1", "compares without asserting"),
        ("total([1])\nassert True", "assert True is always true"),
        ("total([1])\nok = True\nassert ok", "is always true"),
        ("assert (total([1]) == 1, 'wrong')", "is always true"),
        ("assert total([1]) == 1 or True", "is always true"),
        ("r = total([1])\nassert r is None or r is not None", "is always true"),
        ("assert len(total([1])) >= 0", "is always true"),
        ("assert total([1]) in (True, False)", "is always true"),
        ("assert total([1]) == pytest.approx(100, rel=1)", "almost any value"),
        ("assert total([1]) == pytest.approx(100, abs=1)", ""),
        ("with pytest.raises(Exception):\n assert total([1]) == 1", "failure caught"),
        ("assert (total(a) == 1 for a in [[1]])", "is always true"),
        ("if not os.environ.get('FULL'):\n return\nassert total([1]) == 1", "only if the code lets it"),
        ("if sys.platform == 'win32':\n return\nassert total([1]) == 1", ""),
        ("with pytest.raises(Exception):\n total([1])", "only that there is a result"),
        ("self.assertTrue(total([1]), 1)", "for a message"),
        ("want = total([1])\nassert total([1]) == want", "with itself"),
        ("before = total([1])\ncart.clear()\nassert total([1]) == before", ""),
        ("seen = []\ncart.each(seen.append)\nassert seen == [1]", ""),
        ("return\nassert total([1]) == 1", "after a return"),
        ("try:\n assert total([1]) == 1\nexcept Exception:\n pass", "failure caught"),
        ("try:\n assert total([1]) == 1\nexcept KeyError:\n pass", "only if the code lets it"),
        ("try:\n r = total(-1)\nexcept KeyError:\n assert cart.rate == 1\nelse:\n assert r == 1", "code lets it"),
        ("try:\n assert total([1]) == 1\nexcept KeyError:\n pytest.fail('no rate')", ""),
        ("try:\n assert total([1]) == 1\nfinally:\n cart.clear()", ""),
        ("if PRICES.is_file():\n assert total([1]) == 1", "only if the code lets it"),
        ("if sys.version_info > (3, 12):\n assert total([1]) == 1", ""),
        ("assert cart.post().status_code in (200, 404, 500)", "is always true"),
        ("assert cart.post().status_code in (200, 201)", ""),
        ("assert type(total([1])) is int", "only that there is a result"),
        ("try:\n total(None)\nexcept TypeError as error:\n assert 'None' in str(error)", "only if the code lets it"),
        ("try:\n total(None)\n assert False\nexcept TypeError as error:\n assert 'None' in str(error)", ""),
        ("r = total([1])\nif r:\n assert r == 1", "only if the code lets it"),
        ("cases = []\nfor a, b in cases:\n assert total(a) == b", "loop over nothing"),
        ("def inner():\n assert total([1]) == 1", "never called"),
        ("r = total([1])\nassert r is not None", "only that there is a result"),
        ("assert callable(total)", "only that there is a result"),
        ("assert cart.is_empty([])", ""),
        ("with pytest.raises(TypeError):\n total(None)", ""),
        ("with pytest.raises(TypeError):\n raise TypeError", "none of the project's code"),
        ("assert sum([1, 2]) == 3", "none of the project's code"),
        ("m = Mock(return_value=1)\nassert m() == 1", "its own mock"),
        ("m = Mock()\ntotal(m)\nm.assert_called_once", "is never called"),
        ("with patch('shop.cart.total', return_value=1):\n assert cart.total([1]) == 1", "its own mock"),
        ("with patch('shop.cart.rate', return_value=1):\n assert cart.total([1]) == 1", ""),
        ("with patch.object(Cart, 'total', return_value=1):\n c = Cart()\n assert c.total() == 1", "its own mock"),
        ("with patch.object(Cart, 'rate', return_value=1):\n c = Cart()\n assert c.total() == 1", ""),
        ("c = Cart()\nc.total = Mock(return_value=1)\nassert c.total() == 1", "its own mock"),
        ("monkeypatch.setattr(cart, 'total', lambda a: 1)\nassert cart.total([1]) == 1", "its own mock"),
        ("assert 'sum(' in inspect.getsource(total)", "text of the source"),
    ],
)
def test_python(body, wanted):
    text = f"{PYTHON}def test_total(monkeypatch):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    assert agrees(found("tests/test_cart.py", text), wanted)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("assert.equal(total([1]), 1)", ""),
        ("expect(total([1])).toBe(1)", ""),
        ("", "is empty"),
        ("console.log(total([1]))", "checks nothing"),
        ("console.assert(total([1]) === 1)", "only prints"),
        ("const { a } = await import('../a.js'); assert.equal(a(), 1)", ""),
        ("const total = jest.fn(() => 1); expect(total([1])).toBe(1)", "its own mock"),
        ("const all = []; all.forEach((a) => assert.equal(total(a), 1))", "loop over nothing"),
        ("assert.ok(true)", "is always true"),
        ("total([1]); expect(1).toBe(1)", "is always true"),
        ("expect(total([1]) === 1)", "is never called"),
        ("expect(total([1])).toBeTruthy", "is never called"),
        ("const r = total([1]); assert.deepEqual(r, r)", "with itself"),
        ("try { assert.equal(total([1]), 1) } catch {}", "failure caught"),
        ("try { total() } catch (e) { assert.match(e.message, /x/) }", "only if the code lets it"),
        ("total([1]).then((r) => assert.equal(r, 1))", "after the test has ended"),
        ("return total([1]).then((r) => assert.equal(r, 1))", ""),
        ("setTimeout(() => assert.equal(total([1]), 1), 5)", "after the test has ended"),
        ("expect(total([1])).resolves.toBe(1)", "not awaited"),
        ("assert.equal(typeof total, 'function')", "only that there is a result"),
        ("jest.spyOn(cart, 'total').mockReturnValue(1); expect(cart.total([1])).toBe(1)", "its own mock"),
        ("jest.spyOn(cart, 'total'); expect(cart.total([1])).toBe(1)", ""),
        ("const f = jest.fn(() => 1); expect(f()).toBe(1)", "its own mock"),
        ("const sum = (a) => a[0]; assert.equal(sum([1]), 1)", "none of the project's code"),
    ],
)
def test_javascript(body, wanted):
    assert agrees(found("test/cart.test.js", f"{SCRIPT}test('adds', () => {{ {body} }})"), wanted)


@pytest.mark.parametrize(
    ("path", "text", "wanted"),
    [
        ("test_a.py", "def total(a): return sum(a)\ndef test_a(): assert total([1]) == 1", "none of the project's"),
        ("test_a.py", f"{PYTHON}def same(a, b): assert total(a) == b\ndef test_a(): same([1], 1)", ""),
        ("test_a.py", "def test_a(client): assert client.get('/').ok", ""),
        ("test_a.py", f"{PYTHON}def check_total(): assert total([1]) == 1", "never collected"),
        ("test_a.py", f"{PYTHON}class CartTests:\n def test_a(self): assert total([1]) == 1", "never collected"),
        ("test_a.py", "class A(TestCase):\n def test_a(self): self.assertTrue(True)", "is always true"),
        ("test_a.py", "class A(TestCase):\n def test_a(self): self.assertRendersEqual('a', 'b')", ""),
        ("a.test.ts", f"{SCRIPT}vi.mock('../cart.js')\nit('a', () => expect(total([1])).toBe(1))", "its own mock"),
        ("a.test.js", "test('a', (t) => { total([1]); t.pass(); t.end() })", "is always true"),
        ("a.test.js", "test('a', (t) => { t.same(total([1]), 1); t.end() })", ""),
        ("a.test.js", "test('a', (t) => { t.plan(1); each([1], () => t.pass()) })", ""),
        ("a.test.js", "it('a', (done) => { server.close(done) })", ""),
        ("a_test.go", 'package a\nfunc TestA(t *testing.T) { if Total(1) != 1 { t.Logf("no") } }', "checks nothing"),
        ("a_test.go", 'package a\nfunc TestA(t *testing.T) { if Total(1) != 1 { t.Fatal("no") } }', ""),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { sameTotal(t, 1) }", ""),
        ("src/a.rs", "#[test]\nfn adds() { total(1); assert!(true); }", "is always true"),
        ("src/a.rs", "#[test]\nfn adds() { assert_eq!(total(1), 1); }", ""),
        ("CartTest.java", "class A { @Test void adds() { assertTrue(true); } }", "is always true"),
        ("CartTest.java", "class A { @Test void adds() { assertEquals(1, total(1)); } }", ""),
    ],
)
def test_whole_files(path, text, wanted):
    assert agrees(found(path, text), wanted)


def test_a_test_that_only_runs_is_a_note_beside_a_real_check_of_the_same_code():
    text = f"{PYTHON}def test_a(): assert total([1]) == 1\ndef test_b(): total([])\n"
    new_code = edited("shop/cart.py", "", "def total(a): ...\ndef size(a): ...")

    assert not found("test_a.py", text, new_code)
    assert "checks nothing\ntest_a.py:6: test_b" in found("test_a.py", text, new_code, severity="note")
    assert "test_c" in found("test_a.py", f"{text}def test_c(): cart.size([])\n", new_code)


@pytest.mark.parametrize(("value", "wanted"), [("a.join('')", "only that there is a result"), ("a.length > 1", "")])
def test_a_true_result_says_little_of_a_function_that_builds_a_value(value, wanted):
    code = edited("cart.js", "", f"export const total = (a) => {value}")
    assert agrees(found("test/cart.test.js", f"{SCRIPT}test('adds', () => assert.ok(total([1, 2])))", code), wanted)


def test_a_patch_for_every_test_makes_a_new_one_hollow():
    fixture = "@fixture(autouse=True)\ndef a(monkeypatch): monkeypatch.setattr('shop.cart.total', lambda a: 1)"
    text = f"{PYTHON}def test_a(): assert cart.total([1]) == 1"
    assert "its own mock" in found("test_a.py", text, edited("conftest.py", "", fixture))
