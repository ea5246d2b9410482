"""Which suites a repository has, and the commands of those that a build tool runs."""

import pytest

from agentdesk.setup.detect.proposal import files_like_tests
from tests.setup.kit import GO, PYTEST, RUST, first, inside, package, runs, workflow

CMAKE = {"CMakeLists.txt": "enable_testing()\nadd_test(NAME cart COMMAND cart)\n"}


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": ""},
        {"pyproject.toml": "", "shop.py": ""},
        {"package.json": package('echo "Error: no test specified" && exit 1')},
        {"package.json": package("echo none yet")},
        {"CMakeLists.txt": "# add_test(cart)"},
        {"manage.py": "", "shop/tests.py": "from django.test import TestCase"},
        {"Cargo.toml": "", "src/main.rs": "fn main() {}"},
        {"go.mod": "", "main.go": ""},
        {"Makefile": ".PHONY: test\ntest := 1\ntest: FAST = 1\nlatest:\n"},
        {"justfile": "test name:\n  run\ntest-all:\n  run\n"},
        {"scripts/test_the_printer.py": ""},
        inside("examples/shop", GO) | inside("vendor/shop", RUST),
    ],
)
def test_no_tests_gives_no_suite(propose, files):
    assert propose(files).suites == ()


@pytest.mark.parametrize(
    ("files", "run"),
    [
        (GO, "go test -json -count=1 ./..."),
        (RUST | inside("crates/till", RUST), "cargo test --workspace --no-fail-fast"),
        (RUST | {"Cargo.lock": ""}, "--no-fail-fast --locked"),
        (RUST | workflow("run: cargo test --all-features"), "--no-fail-fast --all-features"),
        ({"Makefile": "\ufefflint test: build\r\n\t./run\r\n"}, "make test"),
        ({"GNUmakefile": "check:\n", "Makefile": "test:\n"}, "make check"),
        ({"Justfile": "@test where='a b' *args: build\n  run\n", "Makefile": "test:\n"}, "just test"),
        ({"run_tests.sh": "#!/bin/bash"}, "bash run_tests.sh"),
        (CMAKE, "ctest --test-dir build --output-on-failure"),
        (CMAKE | {"build/notes": ""}, "ctest --test-dir _build --output-on-failure"),
        ({"meson.build": "", "tests/meson.build": "test('cart', cart)"}, "meson test -C build --print-errorlogs"),
        ({"pom.xml": "", "src/test/java/com/example/CartTest.java": ""}, "mvn --batch-mode --fail-at-end test"),
    ],
)
def test_the_build_tool_or_the_recipe_runs_the_tests(propose, files, run):
    assert first(propose(files)).run.endswith(run)


def test_a_makefiles_demo_never_stands_in_for_ctest(propose):
    proposal = propose(CMAKE | {"Makefile": "test:\n\t./demo\n"})

    assert all("ctest" in run for run in runs(proposal))
    assert "`make test` is not a gate" in proposal.notes[0]


def test_cmake_gets_the_options_that_turn_tests_on_and_those_that_ci_always_gives(propose):
    options = "".join(f'option({name} "" OFF)\n' for name in ("SHOP_TESTS", "UTILS", "STACK", "SANITIZE"))
    ci = workflow("run: cmake -DUTILS=ON -DSTACK=ON -DSANITIZE=ON", "run: cmake -DUTILS=ON -DSTACK=OFF")

    (suite,) = propose({"a.cmake": options, ".gitignore": "build/"} | CMAKE | ci).suites

    configures = [candidate.setup.partition(" -DCMAKE_C_")[0] for candidate in suite.candidates]
    assert configures == ["cmake -S . -B build -DSHOP_TESTS=ON -DUTILS=ON", "cmake -S . -B build -DSHOP_TESTS=ON"]


def test_a_wrapper_comes_before_the_installed_tool(propose):
    files = {"settings.gradle.kts": "", "gradlew": "", "app/build.gradle.kts": "", "app/src/test/kotlin/A.kt": ""}

    assert [run.split()[0] for run in runs(propose(files))] == ["./gradlew", "gradle"]


def test_each_ecosystem_gets_a_suite_but_a_docs_site_does_not(propose):
    web = {"package.json": package("mocha"), "package-lock.json": ""}
    api = {"pyproject.toml": "", "uv.lock": ""} | PYTEST
    files = GO | inside("tools/api", GO) | inside("api", api) | inside("it's $web", web) | inside("docs", web)

    suites = {suite.name: suite.candidates[0] for suite in propose(files | workflow("run: mix test")).suites}

    assert list(suites) == ["api", "it-s-web", "go", "api-2", "tests"]
    assert suites["api-2"].run == "cd ./tools/api && go test -json -count=1 ./..."
    assert suites["it-s-web"].setup == """(cd './it'"'"'s $web' && npm ci)"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("package.json", content) for content in ("{", "[]", '{"scripts": 3}', b"\xff\xfe", " " * (5 << 20))),
        (".github/workflows/ci.yml", "jobs: [unclosed"),
        ("pyproject.toml", "[project"),
        ("tox.ini", "no section"),
        ("noxfile.py", "def ("),
    ],
    ids=range(9),
)
def test_a_broken_manifest_is_a_note_and_spoils_nothing_else(propose, name, content):
    proposal = propose(GO | PYTEST | {name: content})

    assert [suite.name for suite in proposal.suites] == ["python", "go"]
    assert proposal.notes[0].startswith(f"{name} was left out: ")


def test_files_that_look_like_tests_are_known_in_any_language(bare_machine, propose):
    tests = ["CartTests.cs", "spec/cart_spec.rb", "t/cart.t", "test/cart_test.exs"]
    propose(dict.fromkeys([*tests, "latest.py", "shop/tests.py", "tests/data.json"], ""))

    assert files_like_tests(bare_machine.path) == tests


def test_only_ignored_files_that_a_checkout_needs_are_copied(bare_machine, propose):
    needed = [".env", ".env.test.local", "src/shop/_version.py", "wéb app/.env.local"]
    others = [".env.production", ".venv/lib/x/_version.py", "api/.env/bin/python", "notes.log"]
    bare_machine.write(dict.fromkeys(needed + others, ""))
    tracked = dict.fromkeys([".env.test", "src/shop/__init__.py", "wéb app/index.js"], "")

    proposal = propose({".gitignore": ".env*\n.venv\n_version.py\n*.log\n"} | tracked)

    assert proposal.copy == tuple(needed)
