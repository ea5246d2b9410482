"""Results from Go, Cargo, CTest, Meson, Maven and Gradle."""

import json
import shutil

import pytest

GO = {
    "go.mod": "module shop\ngo 1.19\n",
    "cart_test.go": """
        package shop
        import "testing"
        func TestAdds(t *testing.T) { t.Log("chatter") }
        func TestTax(t *testing.T) { t.Run("de", func(t *testing.T) { t.Error("got 4") }) }
    """,
}
GO_CASES = [("shop::TestAdds", "passed"), ("shop::TestTax", "failed"), ("shop::TestTax/de", "failed")]
JUNIT = '<testsuite><testcase classname="shop.CartTest" name="{}"/></testsuite>'


def needs(program):
    skip = pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")
    return lambda test: pytest.mark.slow(skip(test))


@pytest.fixture
def go_cache(monkeypatch, request):
    monkeypatch.setenv("GOCACHE", str(request.config.cache.mkdir("go-build")))


@needs("go")
def test_go_reports_from_behind_make_and_prints_what_it_would_have(collect, go_cache):
    run = collect("make -s", GO | {"Makefile": "GOFLAGS = -count=1\ntest:\n\tgo test $(GOFLAGS) $$(go list ./...)\n"})

    assert (run.status, run.cases) == (2, GO_CASES)
    assert "cart_test.go:5: got 4" in run.log
    assert "chatter" not in run.log
    assert '"Action"' not in run.log


@needs("go")
def test_go_still_gives_json_to_a_command_that_asks_for_it(collect, go_cache):
    run = collect("go test -json ./...", GO)

    assert (run.cases, run.complete) == (GO_CASES, True)
    assert json.loads(run.log.splitlines()[-1])["Action"] == "fail"


@needs("go")
def test_a_go_package_that_does_not_build_fails_and_hides_its_tests(collect, go_cache):
    run = collect("go test ./...", GO | {"cart.go": "package shop\nvar total = missing\n"})

    assert (run.cases, run.complete) == ([("shop", "failed")], False)
    assert "undefined: missing" in run.log


@needs("go")
@pytest.mark.parametrize("packages", ["", "./..."])
def test_go_gives_its_coverage_once(collect, go_cache, packages):
    run = collect(f"go test -cover -run Adds {packages}", GO | {"cart.go": "package shop\nfunc F() { F() }\n"})

    assert run.log.count("coverage: ") == 1


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        ("test -q 'a b' -- --quiet", "[test][a b][--]"),
        ("+nightly -q test", "[+nightly][test]"),
        ("run -q", "[run][-q]"),
    ],
)
def test_only_cargo_test_is_kept_from_being_quiet(collect, tmp_path, monkeypatch, given, passed_on):
    (tmp_path / "cargo").write_text('#!/bin/sh\nprintf "[%s]" "$@"\n')
    (tmp_path / "cargo").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    assert collect(f"cargo {given}").log == passed_on


@needs("cmake")
def test_ctest_reports_from_behind_make_and_a_runner_inside_it_does_not(collect):
    project = """
        cmake_minimum_required(VERSION 3.16)
        project(shop NONE)
        enable_testing()
        add_test(NAME tax COMMAND sh -c "echo expected 3; exit 1")
        add_test(NAME must_fail COMMAND python -m unittest WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
        set_tests_properties(must_fail PROPERTIES WILL_FAIL ON)
    """
    run = collect("cmake -B build && make -C build test", {"CMakeLists.txt": project, "test_red.py": "import gone"})

    assert run.cases == [("must_fail", "passed"), ("tax", "failed")]
    assert run.messages["tax"] == "Failed\nexpected 3"


@needs("meson")
def test_meson_reports_each_test_program(collect):
    project = """
        project('shop')
        sh = find_program('sh')
        test('tax', sh, args: ['-c', 'echo expected 3; exit 1'])
        test('gpu', sh, args: ['-c', 'exit 77'])
        test('must_fail', find_program('python'), args: ['-m', 'unittest', 'gone'], should_fail: true)
    """
    run = collect("meson setup build && meson test -C build", {"meson.build": project})

    assert [(id_.rpartition(":")[2], outcome) for id_, outcome in run.cases] == [
        ("gpu", "skipped"),
        ("must_fail", "passed"),
        ("tax", "failed"),
    ]
    assert run.complete
    assert "FAIL\nexpected 3" in run.messages.values()


@pytest.mark.parametrize(
    ("manifest", "reports"),
    [
        ("api/pom.xml", "api/target/surefire-reports"),
        ("pom.xml", "target/failsafe-reports"),
        ("settings.gradle.kts", "api/build/test-results/test"),
    ],
)
def test_only_the_report_files_that_this_run_wrote_in_the_tools_own_place_count(collect, plain, manifest, reports):
    committed = {f"{reports}/TEST-{name}.xml": JUNIT.format(name) for name in ("committed", "overwritten")}
    plain.commit(committed | {manifest: "", "api/src/Cart.java": "", "new.xml": JUNIT.format("new")})
    plain.write({f"{reports}/TEST-stale.xml": JUNIT.format("stale")})
    fixture = "api/target/test-classes/surefire-reports"

    run = collect(
        f"mkdir -p {fixture}; cp new.xml {fixture}/TEST-a.xml; cp new.xml {reports}/TEST-new.xml; "
        f"cp new.xml {reports}/TEST-overwritten.xml; test -f {reports}/TEST-committed.xml"
    )

    assert (run.status, run.cases) == (0, [("shop.CartTest::new", "passed")] * 2)


@pytest.mark.parametrize(("manifest", "cases"), [("Cargo.toml", [("adds", "passed")]), ("README", [])])
def test_cargos_log_is_read_only_in_a_cargo_project(collect, manifest, cases):
    log = "running 1 test\ntest adds ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured\n"

    assert collect("cat log", {"log": log, manifest: ""}).cases == cases
