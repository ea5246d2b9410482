"""Whatever the setup builds from tracked files never outlives a change to them."""

import os
import shutil
import sys

import pytest

from agentdesk.config.schema import WorktreeTable
from agentdesk.gates.bench import setup_reads
from agentdesk.gates.bench.setup_reads import Reads, ReadWatch, as_globs, observed_paths
from agentdesk.gates.bench.warmth import PathChange, Warmth, setup_holds
from agentdesk.verdict import Verdict

PASS, FAIL = Verdict.PASS, Verdict.FAIL
NPM = shutil.which("npm")  # Looked for now, since each test gets a narrow PATH.


@pytest.fixture
def setups(repo, tmp_path):
    """Configure a setup and a gate. Gives a function that counts the setup's runs."""

    def configure(setup, run="true", more=""):
        repo.gate(run, before=f"[worktree]\nsetup = '''echo >> {tmp_path}/setups; {setup}'''\n{more}")
        return lambda: len((tmp_path / "setups").read_text())

    return configure


@pytest.fixture
def access_times(tmp_path):
    if ReadWatch(tmp_path / "bench", []).reads(tuple) is None:
        pytest.skip("this file system keeps no access times")


@pytest.mark.parametrize(
    "build",
    [
        "cp src/price.c built",
        "git show HEAD:src/price.c > built",
        "mkdir -p node_modules/shop && cp src/price.c node_modules/shop/ && ln -s node_modules/shop/price.c built",
    ],
)
def test_by_default_any_change_runs_the_setup_again(repo, gated, setups, build):
    setups(build, "grep right built")
    repo.commit({"src/price.c": "right"})
    assert gated().verdict is PASS
    repo.commit({"src/price.c": "wrong"})
    assert gated().verdict is FAIL


def test_the_same_tree_keeps_its_setup(gated, setups):
    runs = setups("mkdir made", "test -d made")
    assert (gated().verdict, gated(rerun=True).verdict, runs()) == (PASS, PASS, 1)


@pytest.mark.slow
def test_setup_paths_spare_the_setup_for_other_changes(repo, gated, setups):
    runs = setups("true", more="setup_paths = ['pins/*.txt']")
    for files, expected in [({"a/b": "1"}, 1), ({"a/b": "2"}, 1), ({"pins/new.txt": "1"}, 2), ({"a/b": "3"}, 2)]:
        repo.commit(files)
        gated()
        assert runs() == expected, files


@pytest.mark.parametrize(
    ("build", "change"),
    [
        ("cat $(cut -d' ' -f2 requirements.txt) > built", {"pins/constraints.txt": "wrong"}),
        ("ln pins/constraints.txt built", {"pins/constraints.txt": "wrong"}),
        ("{ ls plugins; echo right; } | head -1 > built", {"plugins/a/0": ""}),
        ("cat requirements.txt; cat .rc > built || echo right > built", {".rc": "wrong"}),
        ("cat requirements.txt; test -s empty || echo right > built", {"empty": "wrong"}),
    ],
)
def test_a_file_that_the_setup_used_counts_though_it_is_not_declared(repo, gated, setups, access_times, build, change):
    setups(build, "grep right built", "setup_paths = ['requirements.txt']")
    files = {"requirements.txt": "-c pins/constraints.txt", "pins/constraints.txt": "right", "empty": ""}
    repo.commit(files | {"plugins/right": ""})
    assert gated().verdict is PASS
    repo.commit(change)
    assert gated().verdict is FAIL


@pytest.mark.parametrize(("name", "holds"), [(".agentdesk.toml", True), (".npmrc", False)])
def test_committing_the_config_does_not_repeat_the_setup(repo, name, holds):
    head = repo.git("rev-parse", "HEAD").stdout.strip()
    warmth = Warmth(commit=head, reads=Reads(frozenset({"package.json"}), {"": True}))
    worktree = WorktreeTable(setup="npm ci", setup_paths=("package.json",))

    assert setup_holds(repo.path, warmth, head, [PathChange(name, is_edit=False)], worktree) is holds


@pytest.mark.slow
@pytest.mark.skipif(not NPM, reason="npm is not installed")
@pytest.mark.parametrize("more", ["", "setup_paths = ['package.json']"], ids=["undeclared", "declared"])
def test_what_npms_prepare_builds_follows_its_source(repo, gated, setups, access_times, more):
    install = "npm install --offline --no-package-lock --no-audit --no-update-notifier"
    setups(f"PATH={os.path.dirname(NPM)}:$PATH {install}", "grep right dist/price.js", more)
    package = '{"scripts": {"prepare": "mkdir -p dist && cp src/price.js dist/"}}'
    repo.commit({"package.json": package, ".gitignore": "dist", "src/price.js": "right"})
    assert gated().verdict is PASS
    repo.commit({"src/price.js": "wrong"})
    assert gated().verdict is FAIL


def test_what_the_setup_read_is_offered_as_its_paths(repo, gated, setups, access_times):
    setups("git describe --always --dirty; cat 'café [1].lock' src/*")
    repo.commit({"café [1].lock": "1", "unread": "2", **{f"src/{n}": "3" for n in range(5)}})
    assert observed_paths(gated().run) == ("café [[]1].lock", "src")
    assert observed_paths(gated(rerun=True).run) == ("café [[]1].lock", "src")


def test_a_copy_that_left_no_access_time_counts_as_a_read(tmp_path, access_times):
    (bench := tmp_path / "bench").mkdir()
    for name in ("cloned", "other"):
        (bench / name).write_text(name[:5])
    watch = ReadWatch(bench, ["cloned", "other"])
    (bench / "copy").write_text("clone")
    assert watch.reads(lambda: ["copy"]).files == {"cloned"}


def test_with_no_access_times_nothing_is_offered(tmp_path, monkeypatch):
    monkeypatch.setattr(setup_reads.Path, "read_bytes", lambda path: os.utime(path, ns=(0, 0)))
    assert ReadWatch(tmp_path / "bench", []).reads(tuple) is None


def test_a_name_is_never_taken_for_a_pattern():
    assert as_globs(["!a", "b*"], ["!a", "b*"]) == ("./!a", "b[*]")


def test_source_beside_what_the_setup_read_is_left_out_of_its_paths():
    read = [*(f"src/{part}/CMakeLists.txt" for part in "abcd"), *(f"src/inputs/{n}/data" for n in range(4)), "src/x.in"]
    source = [f"src/{part}/{n}.c" for part in "abcd" for n in range(3)]

    assert as_globs(read, read + source) == ("**/CMakeLists.txt", "src/inputs", "src/x.in")


@pytest.mark.parametrize("where", ["setup", "run"])
def test_a_cache_outside_the_bench_that_goes_by_file_times_sees_a_new_checkout(repo, gated, setups, tmp_path, where):
    stamp = f"{tmp_path}/cache-$({sys.executable} -c 'import os; print(os.stat(\"suite.sh\").st_ctime_ns)')"
    build = f"mkdir .venv; test -e {stamp} || cp price.c {stamp}; cp {stamp} built"
    setups(build, "grep right built") if where == "setup" else repo.gate(f"{build}; grep right built")
    repo.commit({"price.c": "right"})
    assert gated().verdict is PASS
    repo.commit({"price.c": "wrong"})
    assert gated().verdict is FAIL


def test_a_package_that_a_gate_installs_is_gone_for_the_next_tree(repo, gated, setups):
    setups("mkdir node_modules", "sh install.sh; test -d node_modules/left-pad", "setup_paths = []")
    repo.commit({"install.sh": "mkdir node_modules/left-pad"})
    assert gated().verdict is PASS
    repo.commit({"install.sh": "true"})
    assert gated().verdict is FAIL


def test_the_teardown_comes_before_each_further_setup(repo, gated, setups, tmp_path):
    setups(f"mkdir {tmp_path}/database", more=f"teardown = 'rmdir {tmp_path}/database'")
    assert gated().verdict is PASS
    repo.commit({"checks/more": "ok"})
    assert gated().verdict is PASS


@pytest.mark.parametrize(("more", "counts"), [("", [1, 1, 1]), ("incremental = ['build/']", [1, 2, 1])])
def test_an_incremental_folder_is_kept_across_edits_only(repo, gated, bench, more, counts):
    repo.gate("mkdir -p build; echo >> build/runs", before=f"[worktree]\n{more}")
    seen = []
    for files in ({"a.c": "1"}, {"a.c": "2"}, {"b.c": "1"}):
        repo.commit(files)
        gated()
        seen.append(len((bench / "build/runs").read_text()))
    assert seen == counts


def test_a_verdict_does_not_outlive_the_declaration_that_it_relied_on(gated, setups):
    setups("true", more="setup_paths = []")
    gated()
    setups("true")
    assert not gated().cached


def test_an_incremental_folder_that_the_setup_made_is_made_again_once_it_is_removed(repo, gated, setups):
    count = setups("mkdir build", "touch build/shop", "setup_paths = []\nincremental = ['build']")
    for files in ({"a.c": "1"}, {"a.c": "2"}, {"b.c": "1"}):
        repo.commit(files)
        assert gated().verdict is PASS
    assert count() == 2
