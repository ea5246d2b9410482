"""Rust and Go, from `init` to a landed card."""

import subprocess
from pathlib import Path

import pytest

from agentdesk.config.read import parse_config
from tests.projects.kit import OUTSIDE, bench_of, gates, lands, need, recipe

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


def test_rust(plain, tmp_path, monkeypatch):
    need(monkeypatch, "cargo")
    monkeypatch.setenv("RUSTUP_HOME", OUTSIDE.get("RUSTUP_HOME", f"{OUTSIDE['HOME']}/.rustup"))
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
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
    card.commit({"src/lib.rs": PRICES + "#[test]\nfn more() {}\n"})
    assert lands(plain, "prices")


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
