"""Small projects, and ways to look at what is proposed for them."""

import json

PYTEST = {"tests/test_cart.py": "def test_cart(): pass"}
UNITTEST = "import unittest\nclass Cart(unittest.TestCase):\n    def test_cart(self): pass\n"
GO = {"go.mod": "module shop", "cart/cart_test.go": ""}
RUST = {"Cargo.toml": "", "src/lib.rs": "#[tokio::test]\nasync fn adds() {}"}


def package(test=None, **fields):
    return json.dumps({"scripts": {"test": test}} | fields)


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def workflow(*steps, job=""):
    lines = "".join(f"      - {step}\n" for step in steps)
    return {".github/workflows/ci.yml": f"on: [push]\njobs:\n  test:\n    {job}\n    steps:\n{lines}"}


def first(proposal):
    [suite] = proposal.suites
    return suite.candidates[0]


def runs(proposal):
    return [candidate.run for suite in proposal.suites for candidate in suite.candidates]
