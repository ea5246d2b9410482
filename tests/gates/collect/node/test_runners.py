"""Each runner's tests arrive one by one, under ids that are the same on any bench."""

import re

import pytest

pytestmark = pytest.mark.slow

MOCHA_2 = "node_modules/mocha2/bin/mocha"
MOCHA_6 = "node_modules/mocha6/bin/mocha"
NODE_TEST = "const { describe, it } = require('node:test');"
BROKEN = "throw new Error('no such price list');"
SUITE = """
describe('cart', () => {
  it('adds', () => {});
  it('rounds', () => { throw new Error('off by a cent'); });
  it.skip('ships', () => {});
});
"""
CART = [
    ("test/cart.test.js::cart::adds", "passed"),
    ("test/cart.test.js::cart::rounds", "failed"),
    ("test/cart.test.js::cart::ships", "skipped"),
]
TAPE_SUITE = """
test('cart', (t) => {
  t.test('adds', (t) => { t.ok(true); t.ok(true); t.end(); });
  t.test('rounds', (t) => { t.ok(true); t.equal(1, 2, 'off by a cent'); t.end(); });
  t.test('ships', { skip: true }, (t) => t.end());
  t.end();
});
"""
FLAKY = "let tries = 0; const flaky = () => { if (++tries < 2) throw new Error('not yet'); };"


def check_cart(ran, *others):
    assert ran.status != 0
    assert ran.cases == sorted([*CART, *others])
    assert "off by a cent" in ran.messages["test/cart.test.js::cart::rounds"]


@pytest.mark.parametrize(
    ("command", "header", "others"),
    [
        ("jest", "", f"{FLAKY} jest.retryTimes(2); it('retried', flaky); it.todo('later');"),
        ("vitest run --globals", "", f"{FLAKY} it('retried', {{ retry: 2 }}, flaky); it.todo('later');"),
        ("node --test", NODE_TEST, f"{NODE_TEST} it('retried', () => {{}}); it('later', {{ todo: true }}, () => x);"),
    ],
    ids=["jest", "vitest", "node"],
)
def test_a_runner_that_isolates_files_reports_every_kind_of_result(collect, command, header, others):
    files = {"test/cart.test.js": header + SUITE, "test/load.test.js": BROKEN, "test/more.test.js": others}

    ran = collect(command, files)

    check_cart(
        ran,
        ("test/load.test.js", "failed"),
        ("test/more.test.js::later", "skipped"),
        ("test/more.test.js::retried", "passed"),
    )
    assert "no such price list" in ran.messages["test/load.test.js"]
    assert ran.complete


@pytest.mark.parametrize(
    ("command", "header", "printed"),
    [
        (f"{MOCHA_2} --reporter tap", "", "not ok 2 cart rounds"),
        (f"{MOCHA_6} --reporter tap", "", "not ok 2 cart rounds"),
        ("mocha --reporter tap --parallel --jobs 2 --no-warnings", "", "not ok 2 cart rounds"),
        ("node --test --test-reporter=spec", NODE_TEST, "✖ rounds"),
        ("node test/cart.test.js", NODE_TEST, "rounds"),
        ("jest --reporters=summary", "", "Tests:       1 failed, 1 skipped, 1 passed"),
        ("vitest run --globals --reporter=tap-flat", "", "not ok 2 - test/cart.test.js > cart > rounds"),
    ],
    ids=["mocha-2", "mocha-6", "mocha-parallel", "node", "node-file", "jest", "vitest"],
)
def test_the_projects_own_reporter_still_prints(collect, command, header, printed):
    ran = collect(command, {"test/cart.test.js": header + SUITE})

    check_cart(ran)
    assert printed in ran.log
    assert ran.complete or command == "node test/cart.test.js"


@pytest.mark.parametrize(
    ("command", "library"),
    [
        ("tape 'test/*.js'", "require('tape')"),
        ("node test/cart.test.js", "require('tape')"),
        ("tap --disable-coverage", "require('tap').test"),
        ("node test/cart.test.js", "require('tap').test"),
    ],
    ids=["tape", "tape-file", "tap", "tap-file"],
)
def test_a_test_of_many_assertions_is_one_case(collect, command, library):
    check_cart(collect(command, {"test/cart.test.js": f"const test = {library}; {TAPE_SUITE}"}))


def test_a_jest_from_before_24_reports_through_its_summary(collect):
    reporter = "module.exports = class { onRunStart() {} onRunComplete() { console.log('summary'); } };"
    jest = """
    const reporter = new (require('./build/reporters/SummaryReporter.js'))();
    const failed = { ancestorTitles: ['cart'], title: 'rounds', status: 'failed', failureMessages: ['a cent'] };
    const tally = { numTotalTestSuites: 1, testResults: [{ testFilePath: 'a.js', testResults: [failed] }] };
    reporter.onRunStart();
    reporter.onRunComplete({}, tally);
    """

    ran = collect("node jest-cli", {"jest-cli/index.js": jest, "jest-cli/build/reporters/SummaryReporter.js": reporter})

    assert (ran.messages, ran.log) == ({"a.js::cart::rounds": "a cent"}, "summary\n")


def test_node_reports_tests_that_run_in_its_own_process(collect):
    flag = re.search(r"--(experimental-)?test-isolation", collect("node --help").log)
    if not flag:
        pytest.skip("this Node always isolates test files")
    hook = "require('node:test').before(() => {});"

    check_cart(collect(f"node --test {flag[0]}=none", {"test/cart.test.js": NODE_TEST + hook + SUITE}))


def test_tape_reports_a_failure_that_a_formatter_hides(collect):
    ran = collect("tape test/*.js | tail -1", {"test/cart.test.js": f"const test = require('tape'); {TAPE_SUITE}"})

    assert (ran.status, ran.cases) == (0, CART)


def test_ava_reports_every_kind_of_result(collect):
    suite = """
    import test from 'ava';
    test('adds', (t) => t.pass());
    test('rounds', (t) => t.is('a cent', 'a dime'));
    test.skip('ships', (t) => t.pass());
    test.failing('known', (t) => t.fail());
    """

    ran = collect("ava", {"test/cart.mjs": suite, "test/load.mjs": BROKEN})

    assert ran.cases == [
        ("test/cart.mjs::adds", "passed"),
        ("test/cart.mjs::known", "skipped"),
        ("test/cart.mjs::rounds", "failed"),
        ("test/cart.mjs::ships", "skipped"),
        ("test/load.mjs", "failed"),
    ]
    assert "a dime" in ran.messages["test/cart.mjs::rounds"]
    assert "no such price list" in ran.messages["test/load.mjs"]
    assert ran.complete


def test_jasmine_reports_each_spec(collect):
    ran = collect("jasmine cart.js", {"cart.js": SUITE.replace("it.skip", "xit")})

    assert ran.cases == [
        ("cart.js::cart adds", "passed"),
        ("cart.js::cart rounds", "failed"),
        ("cart.js::cart ships", "skipped"),
    ]


def test_qunit_reports_each_test(collect):
    suite = "QUnit.module('cart'); QUnit.test('adds', (a) => a.ok(1)); QUnit.test('rounds', (a) => a.ok(0));"

    ran = collect("qunit", {"test/cart.js": suite})

    assert ran.cases == [("cart::adds", "passed"), ("cart::rounds", "failed")]


@pytest.mark.parametrize("mocha", [MOCHA_2, MOCHA_6], ids=["2", "6"])
def test_a_green_mocha_that_names_its_reporter_is_green(collect, mocha):
    ran = collect(f"{mocha} --reporter spec", {"test/a.js": "it('adds', () => {});"})

    assert (ran.status, ran.fault, ran.cases) == (0, None, [("test/a.js::adds", "passed")])


def test_mocha_counts_a_retried_test_once(collect):
    files = {".mocharc.json": '{"retries": 2}', "test/a.js": f"{FLAKY} it('retried', flaky);"}

    assert collect("mocha", files).cases == [("test/a.js::retried", "passed")]


@pytest.mark.parametrize("command", ["mocha", MOCHA_6, "tape test/load.js"], ids=["mocha", "mocha-6", "tape"])
def test_a_file_that_stops_the_whole_run_from_loading_is_a_failed_case(collect, command):
    ran = collect(command, {"test/load.js": BROKEN})

    assert ran.cases == [("test/load.js", "failed")]
    assert "no such price list" in ran.messages["test/load.js"]
    assert not ran.complete


@pytest.mark.parametrize(
    "command", ["mocha --bail", "jest --bail -i", "vitest run --globals --bail 1 --no-file-parallelism"]
)
def test_a_run_that_bails_is_incomplete(collect, command):
    ran = collect(command, {"test/a.test.js": SUITE, "test/b.test.js": SUITE})

    assert ran.cases
    assert not ran.complete


@pytest.mark.parametrize(("command", "header"), [("mocha", ""), ("node test/a.js", NODE_TEST)], ids=["mocha", "node"])
def test_a_test_that_ends_the_process_is_no_pass(collect, command, header):
    ran = collect(command, {"test/a.js": f"{header} it('quits', () => process.exit(0)); it('fails', () => x);"})

    assert ran.status == 0
    assert "did not run all its tests" in ran.fault


def test_a_name_that_is_not_valid_text_or_holds_the_trees_path_is_kept(collect):
    ran = collect("mocha", {"test/a.js": r"it('half \ud83d of ' + __filename, () => {});"})

    assert ran.cases == [("test/a.js::half \ufffd of test/a.js", "passed")]
