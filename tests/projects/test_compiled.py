"""Rust, Go, CMake and Meson, from `init` to a landed card."""

import subprocess
import time
from pathlib import Path

import pytest

from agentdesk.config.read import parse_config
from tests.projects.kit import OUTSIDE, bench_of, gates, lands, need, recipe
from tests.world import wait_for

pytestmark = pytest.mark.slow

PRICES = 'pub const PRICE: &str = include_str!(concat!(env!("OUT_DIR"), "/price"));\n'
PRICES += '#[test]\nfn priced() { assert_eq!(PRICE, "2") }\n'
# It does not declare the file that it reads, so cargo by itself would never run it again.
BUILD = """fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    std::fs::copy("price", std::env::var("OUT_DIR").unwrap() + "/price").unwrap();
}"""
RUST = {
    ".gitignore": "target\n",
    "Cargo.toml": '[package]\nname = "my-shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    '[dependencies]\ncoins = { path = "vendor/coins" }\n',
    "vendor/coins/Cargo.toml": '[package]\nname = "coins"\nversion = "0.1.0"\n[lib]\ntest = false\ndoctest = false\n',
    "vendor/coins/src/lib.rs": "",
    "build.rs": BUILD,
    "price": "2",
    "src/lib.rs": PRICES,
}
GO_TEST = (
    'package shop\n\nimport "testing"\n\nfunc TestPrice(t *testing.T) {\n\tif Price != 2 {\n\t\tt.Fail()\n\t}\n}\n'
)


def init_writes_the_recipe(repo, heading):
    assert repo.json("init", "--yes")["gates"][0]["tests"]["passed"] == 1
    return (
        parse_config((repo.path / ".agentdesk.toml").read_bytes()).gate == parse_config(recipe(heading).encode()).gate
    )


def let_builds_age(repo):
    """What was built within a second of a checkout is never kept."""
    newest = max(path.lstat().st_mtime for path in bench_of(repo).rglob("*"))
    wait_for(lambda: time.time() > newest + 1)


@pytest.fixture
def cargo(monkeypatch):
    need(monkeypatch, "cargo")
    monkeypatch.setenv("RUSTUP_HOME", OUTSIDE.get("RUSTUP_HOME", f"{OUTSIDE['HOME']}/.rustup"))
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")


def test_rust(plain, cargo, tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "shared"))
    plain.commit(RUST)
    plain.git("push", "-q")
    plain.run("cargo", "generate-lockfile")
    plain.commit({"Cargo.lock": (plain.path / "Cargo.lock").read_text()})
    assert init_writes_the_recipe(plain, "Rust")
    stale_program = bench_of(plain) / "target/debug/removed"
    stale_program.touch()
    card = plain.card("prices")

    card.commit({"price": "3"})
    refusal = plain.json("land", "prices", exits=1)["findings"][0]
    assert (refusal["kind"], "priced" in refusal["message"]) == ("test_regressed", True)
    log = Path(gates(card, exits=1)["tests"]["log"]).read_text()
    assert "Compiling my-shop" in log
    assert "Compiling coins" not in log
    assert not stale_program.exists()
    assert not (tmp_path / "shared").exists()

    card.commit({"price": "2", "src/lib.rs": "fn broken("})
    assert gates(card, exits=1)["tests"]["verdict"] == "FAIL"
    card.commit({"src/lib.rs": PRICES + "#[test]\nfn more() { assert_eq!(PRICE.len(), 1) }\n"})
    assert lands(plain, "prices")


def test_a_rust_edit_builds_only_its_own_crate_and_those_with_a_build_script(repo, cargo):
    crate = '[package]\nname = "{}"\nversion = "0.1.0"\n'
    repo.gate("cargo build --workspace")
    files = {"Cargo.toml": '[workspace]\nmembers = ["edited", "spared", "scripted"]\n'}
    for name in ("edited", "spared", "scripted"):
        files |= {f"{name}/Cargo.toml": crate.format(name), f"{name}/src/lib.rs": "// One\n"}
    repo.commit(files | {"scripted/build.rs": BUILD, "scripted/price": "2"})
    gates(repo)

    def compiled_after(edit):
        let_builds_age(repo)
        repo.commit(edit)
        lines = Path(gates(repo)["unit"]["log"]).read_text().splitlines()
        return {line.split()[1] for line in lines if "Compiling" in line}

    assert compiled_after({"edited/src/lib.rs": "// Two\n"}) == {"edited", "scripted"}
    assert compiled_after({"scripted/price": "3"}) == {"edited", "spared", "scripted"}


def test_go(plain, monkeypatch):
    need(monkeypatch, "go")
    # With an empty cache, the standard library alone takes half a minute to compile.
    monkeypatch.setenv("GOCACHE", subprocess.check_output(["go", "env", "GOCACHE"], env=OUTSIDE, text=True).strip())
    monkeypatch.setenv("GOPROXY", "off")
    price = "package shop\n\nconst Price = {}\n"
    plain.commit({"go.mod": "module shop\n\ngo 1.19\n", "shop.go": price.format(2), "shop_test.go": GO_TEST})
    assert init_writes_the_recipe(plain, "Go")
    card = plain.card("prices")

    card.commit({"shop.go": price.format(3)})
    refusal = plain.json("land", "prices", exits=1)["findings"][0]
    assert (refusal["kind"], "TestPrice" in refusal["message"]) == ("test_regressed", True)
    card.commit({"shop.go": price.format("(")})
    assert gates(card, exits=1)["tests"]["verdict"] == "FAIL"
    card.commit({"shop.go": price.format("1 + 1")})
    assert lands(plain, "prices")


# Neither tool is told that the build reads `tax`, or that configuring reads `version`.
C_SHOP = {
    "Makefile": "test:\n\techo a demo\n",
    "price.h": "#define PRICE 2\n",
    "price.c": '#include "price.h"\nenum { P = PRICE };\nextern const int price;\nconst int price = P;\n',
    "main.c": "extern const int price;\nint main(void) { return price != 2; }\n",
    "tax": "right",
    "version": "right",
    "check.sh": "mkdir fresh && for f in tax.out version.out; do grep -q right $f || ! echo $f is wrong || exit; done",
}
BUILD_FILES = {
    "cmake": {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.15)
project(shop C)
enable_testing()
execute_process(COMMAND cp ${CMAKE_SOURCE_DIR}/version ${CMAKE_BINARY_DIR}/version.out)
add_custom_command(OUTPUT tax.out COMMAND cp ${CMAKE_SOURCE_DIR}/tax tax.out)
add_executable(shop main.c price.c tax.out)
add_test(NAME price COMMAND shop)
add_test(NAME data COMMAND sh ${CMAKE_SOURCE_DIR}/check.sh)
"""
    },
    "meson": {
        "meson.build": """project('shop', 'c')
here = meson.current_source_dir()
run_command('cp', here / 'version', meson.current_build_dir() / 'version.out', check: true)
custom_target('tax', output: 'tax.out', command: ['cp', here + '/./tax', '@OUTPUT@'], build_by_default: true)
test('price', executable('shop', 'main.c', 'price.c'))
test('data', find_program('sh'), args: files('check.sh'))
"""
    },
}


@pytest.mark.parametrize("tool", BUILD_FILES)
def test_a_c_build_keeps_its_objects_and_nothing_that_could_be_stale(plain, monkeypatch, tool):
    need(monkeypatch, tool, "cc")
    plain.commit(C_SHOP | BUILD_FILES[tool])
    assert plain.json("init", "--yes")["gates"][0]["tests"]["passed"] == 2
    config = parse_config((plain.path / ".agentdesk.toml").read_bytes())
    assert tool != "cmake" or config.gate == parse_config(recipe("CMake").encode()).gate
    if config.worktree.setup_paths is None:
        pytest.skip("this file system keeps no access times")
    card = plain.card("prices")
    assert card.git("status", "--porcelain").stdout == ""
    gates(card, "--rerun")  # The bench last held a planted defect.
    let_builds_age(plain)

    card.commit({"price.h": "#define PRICE 3\n"})
    gate = gates(card, exits=1)["tests"]
    log = Path(gate["log"]).read_text()
    assert (gate["failing"], "price.c.o" in log, "main.c.o" in log) == (["price"], True, False)

    for undeclared in ("tax", "version"):
        card.commit(C_SHOP | {undeclared: "wrong"})
        assert gates(card, exits=1)["tests"]["failing"] == ["data"]
    said = card.cli("gate", check=False).stdout
    assert ("version.out is wrong" in said, "Summary" in said) == (True, False)
    card.commit(C_SHOP | {"price.h": "#define PRICE (1 + 1)\n"})
    assert lands(plain, "prices")
