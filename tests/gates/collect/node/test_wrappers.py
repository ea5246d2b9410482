"""Results come through whatever stands between a gate's command and its runners, and nothing else changes."""

import json
import os
import shutil
from pathlib import Path

import pytest

from agentdesk.gates.collect import node

pytestmark = pytest.mark.slow

PASSING = "require('node:test')('adds', () => {});"
FAILING = "require('node:test')('rounds', () => { throw new Error('off by a cent'); });"
ADDS = [("a.test.js::adds", "passed")]


def package(name="shop", **fields):
    return json.dumps({"name": name, "version": "1.0.0", **fields})


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_gate_names_the_test_that_failed(repo, gated):
    scripts = {"test": "npm run a && npm run b", "a": "node --test a.test.js", "b": "node --test b.test.js"}
    repo.commit({"package.json": package(scripts=scripts), "a.test.js": PASSING, "b.test.js": FAILING})
    repo.gate("npm test", "report = 'auto'")

    run = gated().run

    assert (run.verdict, run.failing, run.tests.passed) == ("FAIL", ("b.test.js::rounds",), 1)


@pytest.mark.parametrize("script", ["node --test && tsc", "pnpm vitest run --globals", "pnpm run /^test:/"])
def test_a_script_may_hold_more_than_its_runner(collect, script):
    scripts = {"test": script, "test:unit": "node --test", "test:lint": "true"}
    test = FAILING.replace("require('node:test')", "it") if "vitest" in script else FAILING

    ran = collect("pnpm run test", {"package.json": package(scripts=scripts), "a.test.js": test})

    assert ran.cases == [("a.test.js::rounds", "failed")]
    assert ran.complete == ("vitest" in script)


@pytest.mark.parametrize("command", ["npm test --workspaces", "pnpm -r run test", "turbo run test"])
def test_the_packages_of_a_workspace_do_not_collide(collect, command):
    files = {
        "package.json": package(workspaces=["packages/*"]),
        "pnpm-workspace.yaml": "packages: ['packages/*']",
    }
    if "turbo" in command:
        files["package.json"] = package(workspaces=["packages/*"], packageManager="npm@10.0.0")
        files["turbo.json"] = '{"tasks": {"test": {}}}'
        files[".gitignore"] = ".turbo\nnode_modules"
        # Fill the cache, from which a second run would only be replayed.
        command = f"env -u AGENTDESK_RESULTS -u TURBO_FORCE {command} && {command}"
    for name in ("cart", "till"):
        files[f"packages/{name}/package.json"] = package(name, scripts={"test": "node --test"})
        files[f"packages/{name}/a.test.js"] = PASSING

    assert collect(command, files).cases == [
        ("packages/cart/a.test.js::adds", "passed"),
        ("packages/till/a.test.js::adds", "passed"),
    ]


@pytest.mark.parametrize(("manager", "prefix"), [("npm", ""), ("npm", "cross-env"), ("yarn", "")])
def test_a_script_may_overwrite_node_options(collect, manager, prefix):
    scripts = {"test": f"{prefix} NODE_OPTIONS=--title=till node --test"}
    test = "require('node:test')('adds', () => require('assert').equal(process.title, 'till'));"

    assert collect(f"{manager} test", {"package.json": package(scripts=scripts), "a.test.js": test}).cases == ADDS


def test_a_runner_that_a_test_starts_is_not_the_projects_result(collect):
    outer = """
    const { status } = require('child_process').spawnSync('node', ['fixture.js']);
    require('tape')('adds', (t) => { t.equal(status, 1); t.end(); });
    """

    assert collect("tape a.test.js", {"a.test.js": outer, "fixture.js": FAILING}).cases == ADDS


def test_a_pytest_that_a_test_starts_is_not_the_projects_result(collect):
    outer = "require('node:test')('adds', () => void require('child_process').spawnSync('pytest'));"

    assert collect("node a.test.js", {"a.test.js": outer, "test_fixture.py": "def test_red(): 1 / 0"}).cases == ADDS


def test_tests_see_the_node_options_that_the_project_set(collect, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", "--no-warnings")
    test = "require('tape')('adds', (t) => { t.equal(process.env.NODE_OPTIONS, '--no-warnings'); t.end(); });"

    assert collect("tape a.test.js", {"a.test.js": test}).cases == ADDS


@pytest.mark.parametrize(
    "command", ["c8 --allowExternal node a.test.js", "node --test --experimental-test-coverage"], ids=["c8", "node"]
)
def test_the_preload_is_not_in_the_coverage_figures(collect, command):
    ran = collect(command, {"a.test.js": f"require('./price.js'); {PASSING}", "price.js": "exports.cents = 1;"})

    assert ran.cases == ADDS
    assert "price.js" in ran.log
    assert ".cjs" not in ran.log


def test_a_program_that_is_no_runner_is_left_alone(collect):
    program = "console.log(process.argv.slice(2), require.main === module); process.exitCode = 3;"

    ran = collect("node build.js 'a b' '*'", {"build.js": program})

    assert (ran.status, ran.log) == (3, "[ 'a b', '*' ] true\n")
    assert "no test was reported" in ran.fault


def test_a_program_that_may_not_read_the_preload_still_starts(collect):
    flag = "$(node --help | grep -oE -m1 -e '--(experimental-)?permission' | head -1)"

    ran = collect(f"node {flag} --no-warnings -p 6*7", {})

    assert ran.log == "42\n"


def test_a_version_managers_shim_that_searches_path_does_not_loop(collect, plain, monkeypatch):
    plain.write({"shims/node": '#!/bin/sh\nPATH=$(echo "$PATH" | sed "s|${0%/*}:||") exec node "$@"\n'})
    (plain.path / "shims/node").chmod(0o755)
    monkeypatch.setenv("PATH", f"{plain.path / 'shims'}:{os.environ['PATH']}")

    assert collect("NODE_OPTIONS= node a.test.js", {"a.test.js": PASSING}).cases == ADDS


def test_agentdesk_may_be_installed_under_any_path(collect, new_folder, monkeypatch):
    folder = shutil.copytree(Path(node.__file__).parent, new_folder() / 'my "café" tools')
    monkeypatch.setattr(node, "_FOLDER", folder)

    assert collect("node a.test.js && NODE_OPTIONS= node a.test.js", {"a.test.js": PASSING}).cases == ADDS * 2


def test_node_does_not_seem_installed_where_it_is_not(tmp_path):
    assert "PATH" not in node.environment({"PATH": str(tmp_path)})
