"""The three facts on JavaScript and Go projects."""

import shutil

import pytest

from tests.proof.shop import figures, on_trunk, reasons, untested

pytestmark = pytest.mark.slow

GO = shutil.which("go")
PRICES = "function total(prices) {\n  return prices.length;\n}\n"
DISCOUNT = """\
function discount(price, share) {
  if (share > 1) {
    throw new Error('too much');
  }
  const record = price + share;
  return price * (1 - share);
}
const refund = () => { throw new Error('later'); };
"""
COMMON = ("module.exports = { %s };\n", "const assert = require('assert');\nconst prices = require('../prices');\n")
MODULE = ("export { %s };\n", "import assert from 'assert';\nimport * as prices from '../prices.js';\n")
NODE_TEST = "const { it } = require('node:test');\n"


def project(style, preamble, heard):
    exports, head = style
    note = f"process.getBuiltinModule('fs').appendFileSync({str(heard)!r}, 'x')"
    note = note if style is MODULE else note.replace("process.getBuiltinModule", "require")
    trunk = {
        "package.json": '{"type": "module"}' if style is MODULE else "{}",
        "prices.js": PRICES + exports % "total",
        "test/a.test.js": f"{preamble}{head}it('totals', () => {{ {note}; assert(prices.total([1])); }});\n",
    }
    change = {
        "prices.js": PRICES + DISCOUNT + exports % "total, discount, refund",
        "test/b.test.js": f"{preamble}{head}it('halves', () => assert.equal(prices.discount(10, 0.5), 5));\n",
    }
    return trunk, change


@pytest.mark.usefixtures("node_modules")
@pytest.mark.parametrize(
    ("run", "report", "style", "preamble"),
    [
        ("node --test --test-reporter=tap", "tap", COMMON, NODE_TEST),
        ("c8 node --test", "auto", MODULE, "import { it } from 'node:test';\n"),
        ("mocha", "auto", COMMON, ""),
        ("NODE_OPTIONS=--no-warnings jest --runInBand", "auto", COMMON, ""),
        ("vitest run --globals", "auto", MODULE, ""),
    ],
    ids=["node:test", "c8", "mocha", "jest", "vitest"],
)
def test_each_runner_gives_the_same_facts(card_on, tmp_path, run, report, style, preamble):
    heard = tmp_path / "heard"
    card = card_on(run, *project(style, preamble, heard), report=report)

    reply = card.json("claim")

    assert on_trunk(reply) == {"halves": "failed"}
    assert (reply["proof"]["lines"]["unrun"], reply["proof"]["unmeasured"]) == ({"prices.js": [6]}, {})
    assert figures(reply)[1] == (2, 3)
    assert untested(reply) == [("ask", "no test runs 1 new function\nprices.js:11 refund")]
    assert heard.read_text() == "xxx"  # The gate on either side, and the run that watches the lines.


@pytest.mark.usefixtures("node_modules")
@pytest.mark.parametrize("run", ["vitest run --globals --pool=threads", "jest --maxWorkers=2 --no-cache"])
def test_workers_that_are_ended_from_outside_are_counted(card_on, tmp_path, run):
    files = project(MODULE if "vitest" in run else COMMON, "", tmp_path / "heard")

    reply = card_on(run, *files, defect_seconds=0).json("claim")

    assert (reply["proof"]["lines"]["unrun"], reasons(reply, "lines")) == ({"prices.js": [6]}, "")


@pytest.mark.usefixtures("node_modules")
@pytest.mark.parametrize(("flag", "unrun"), [("--sourceMap", {"src/sign.ts": [5]}), ("", None)])
def test_compiled_code_is_counted_only_through_its_source_map(card_on, flag, unrun):
    old = "export function sign(n: number): number {\n  return 1;\n}\n"
    new = "type Sign = 1 | -1;\n\n" + old.replace("  return", "  if (n < 0) {\n    return -1;\n  }\n  return")
    test = f"{NODE_TEST}it('signs', () => require('../built/sign').sign(1));\n"
    trunk = {"src/sign.ts": old, "test/a.test.js": test}
    run = f"tsc {flag} --noCheck --module commonjs --outDir built src/sign.ts && node --test"

    reply = card_on(run, trunk, {"src/sign.ts": new}, defect_seconds=0).json("claim")

    assert (reply["proof"]["lines"] or {}).get("unrun") == unrun
    assert ("has no source map" in reasons(reply, "lines")) == (not unrun)


@pytest.mark.usefixtures("node_modules")
def test_a_child_is_counted_unless_it_is_killed_outright(card_on):
    test = f"""{NODE_TEST}const {{ spawnSync }} = require('child_process');
        const start = (word) => spawnSync(process.execPath, ['tool.js', word], {{ env: {{}} }});
        it('starts', () => ['', 'die'].forEach(start));
    """
    tool = "function die() {\n  process.kill(process.pid, 'SIGKILL');\n}\nif (process.argv[2]) die();\n"

    reply = card_on("node --test", {"test/a.test.js": test}, {"tool.js": tool}, defect_seconds=0).json("claim")

    assert (figures(reply)[0], untested(reply)) == ((1, 2), [])
    assert reasons(reply, "lines") == "processes that were killed, and could not be counted: 1"


@pytest.mark.skipif(not GO, reason="Go is not installed")
def test_go_is_counted_by_its_cover_profile(card_on):
    source = "package shop\n\nfunc Total(n int) int {\n\treturn n\n}\n"
    more = "\nfunc Double(n int) int {\n\tif n > 9 {\n\t\tpanic(n)\n\t}\n\treturn n * 2\n}\n"
    more += "\nfunc Refund() {\n\tpanic(0)\n}\n"
    test = 'package shop\n\nimport "testing"\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Fail()\n\t}\n}\n'
    trunk = {"go.mod": "module example.org/shop\n", "shop.go": source, "a_test.go": test % ("Total", "Total(1) != 1")}
    change = {"shop.go": source + more, "b_test.go": test % ("Double", "Double(3) != 6")}

    reply = card_on("go test -vet=off -coverprofile own.out ./...", trunk, change).json("claim")

    assert (on_trunk(reply), figures(reply)) == ({"TestDouble": "failed"}, ((2, 4), (2, 2)))
    assert reasons(reply, "lines") == "child processes of Go tests are not counted"
    assert untested(reply) == [("ask", "no test runs 1 new function\nshop.go:14 Refund")]
