"""The candidates of a JavaScript package."""

import pytest

from tests.setup.kit import first, package, runs, workflow


@pytest.mark.parametrize(
    ("locks", "manager", "setup", "run"),
    [
        ({}, "", "npm install --no-package-lock", "npm run test"),
        ({"package-lock.json": ""}, "", "npm ci", "npm run test"),
        ({"pnpm-lock.yaml": ""}, "", "CI=true pnpm install --frozen-lockfile", "pnpm run test"),
        (
            {"yarn.lock": "# yarn lockfile v1"},
            "",
            'yarn install --mutex "file:$HOME/.yarn-mutex" --frozen-lockfile',
            "yarn run test",
        ),
        ({"yarn.lock": "\n__metadata:"}, "", "yarn install --immutable", "yarn run test"),
        ({"yarn.lock": "", "bun.lock": ""}, "bun@1.2.0", "bun install --frozen-lockfile", "bun run test"),
        ({}, "yarn@4.1.0", "yarn install --no-immutable", "yarn run test"),
    ],
)
def test_the_lock_file_picks_the_package_manager(propose, locks, manager, setup, run):
    proposal = propose({"package.json": package("ava", packageManager=manager, devDependencies={"ava": "6"})} | locks)

    assert (first(proposal).setup, first(proposal).run) == (setup, f"CI=true {run}")


@pytest.mark.parametrize("script", ["mocha --reporter spec", "jest -w 2", "tape a.js | tap-spec", "mocha 'unclosed"])
def test_the_script_is_run_as_it_is_written(propose, script):
    candidate = first(propose({"package.json": package(script)}))

    assert (candidate.run, candidate.report) == ("CI=true npm run test", "auto")


@pytest.mark.parametrize(
    ("script", "once"),
    [
        ("jest --watchAll", "jest"),
        ("mocha -w test", "'mocha test'"),
        ("vitest watch", "vitest"),
        ("nodemon --exec mocha", "mocha"),
        ("ng test", "'ng test --watch=false'"),
    ],
)
def test_a_watch_mode_is_taken_out_even_behind_another_script(propose, script, once):
    scripts = {"test": "npm run inner", "inner": script, "//": ["a comment"]}

    assert runs(propose({"package.json": package(scripts=scripts)})) == [f"CI=true npm exec -c {once}"]


def test_a_script_that_checks_more_falls_back_on_its_tests(propose):
    scripts = {"pretest": "eslint .", "test": "tsc && npm run jest", "jest": "jest", "test:unit": "jest a"}

    assert runs(propose({"package.json": package(scripts=scripts)})) == [
        "CI=true npm run test",
        "CI=true npm exec -c 'tsc && npm run jest'",
        "CI=true npm run jest",
        "CI=true npm run test:unit",
    ]


@pytest.mark.parametrize("audit", ["npm audit", "npx npm@'>= 10' audit --production", "aud --production"])
def test_an_audit_is_no_part_of_the_gate(propose, audit):
    scripts = {"pretest": "npm run lint", "test": "npm run unit", "posttest": audit, "lint": "xo", "unit": "ava"}

    proposal = propose({"package.json": package(scripts=scripts)})

    assert runs(proposal) == ["CI=true npm exec -c 'npm run lint && npm run unit'", "CI=true npm run unit"]
    assert proposal.notes[0].startswith(f"`{audit}` is left out")


@pytest.mark.parametrize("call", ["pnpm run /^test:/", "pnpm run '/^test:(a|b)$/'", "run-s test:*"])
def test_scripts_that_are_called_by_a_pattern_are_followed(propose, call):
    scripts = {"test": call, "test:a": "eslint .", "test:b": "vitest"}

    proposal = propose({"package.json": package(scripts=scripts), "pnpm-lock.yaml": ""})

    assert runs(proposal) == ["CI=true pnpm run test", "CI=true pnpm run test:b"]
    assert not first(proposal).is_opaque


@pytest.mark.parametrize(
    ("script", "parts"),
    [
        ("tsc && playwright test", []),
        ("xo && node test/format.js", ["'node test/format.js'"]),
        ("eslint . && grunt test", ["'grunt test'"]),
    ],
)
def test_a_part_of_a_script_always_holds_its_tests(propose, script, parts):
    assert runs(propose({"package.json": package(script)}))[1:] == [f"CI=true npm exec -c {part}" for part in parts]


def test_the_build_is_tried_before_a_part_of_the_script(propose):
    assert runs(propose({"package.json": package(scripts={"test": "xo && ava", "build": "tsc"})})) == [
        "CI=true npm run test",
        "CI=true npm run build && CI=true npm run test",
        "CI=true npm exec -c ava",
        "CI=true npm run build && CI=true npm exec -c ava",
    ]


def test_a_script_that_builds_is_not_tried_again_after_the_build(propose):
    scripts = {"pretest": "npm run build", "test": "ava", "build": "tsc"}

    assert runs(propose({"package.json": package(scripts=scripts)})) == [
        "CI=true npm run test",
        "CI=true npm exec -c ava",
    ]


def test_ci_names_the_script_and_the_build_is_a_fallback(propose):
    files = {"package.json": package(scripts={"verify": "vitest", "build": "tsc"})} | workflow("run: npm run verify")

    assert runs(propose(files)) == ["CI=true npm run verify", "CI=true npm run build && CI=true npm run verify"]


@pytest.mark.parametrize(
    ("files", "run"),
    [
        ({"bun.lock": "", "cart.test.ts": ""}, "bun test --reporter=junit"),
        ({"test/a.js": "'node:test'"}, "node --test"),
    ],
)
def test_bun_and_node_need_no_test_script(propose, files, run):
    assert first(propose({"package.json": "{}"} | files)).run.startswith(f"CI=true {run}")


@pytest.mark.parametrize(("script", "names"), [(None, ["cart", "till"]), ("pnpm -r test", ["tests"])])
def test_a_workspace_is_installed_once_at_its_root(propose, script, names):
    members = {f"packages/{name}/package.json": package("vitest") for name in ("cart", "till")}

    proposal = propose({"package.json": package(script), "pnpm-workspace.yaml": "", "pnpm-lock.yaml": ""} | members)

    assert [suite.name for suite in proposal.suites] == names
    assert {suite.candidates[0].setup for suite in proposal.suites} == {"CI=true pnpm install --frozen-lockfile"}


def test_a_lock_file_that_no_bench_will_have_is_not_relied_on(bare_machine, propose):
    bare_machine.write({"package-lock.json": "", ".gitignore": "package-lock.json"})

    assert first(propose({"package.json": package("node --test")})).setup is None
