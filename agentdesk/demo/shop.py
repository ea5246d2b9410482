"""The demo's project. Its tests need nothing but Python."""

import shlex
import sys
from pathlib import Path

import tomli_w

from agentdesk.git.run import git

_RUNNER = '''\
"""Runs tests/test_*.py, and reports in TAP."""
import os, runpy, sys, time
from pathlib import Path

modules = [(path.stem, runpy.run_path(str(path))) for path in sorted(Path("tests").glob("test_*.py"))]
tests = [(f"{stem}::{name}", test) for stem, found in modules for name, test in found.items() if name[:5] == "test_"]
print(f"1..{len(tests)}")
failed = False
for number, (name, test) in enumerate(tests, 1):
    time.sleep(float(os.environ.get("SHOP_TEST_SECONDS", 0)))
    try:
        test()
        print(f"\\033[32mok\\033[0m {number} - {name}")
    except AssertionError as error:
        failed = True
        print(f"\\033[31mnot ok\\033[0m {number} - {name}\\n  ---\\n  message: {error}\\n  ...")
sys.exit(failed)
'''

SCREENS = ("home", "cart", "search", "checkout", "orders", "account", "help")

_FILES = {
    ".gitignore": "__pycache__/\n",
    "run_tests.py": _RUNNER,
    "shop/cart.py": "def total(prices):\n    return sum(prices)\n",
    "shop/screens.py": f"SCREENS = {SCREENS!r}\n\n\ndef title(screen):\n    return screen.title()\n",
    "tests/test_cart.py": (
        "from shop.cart import total\n\n\n"
        "def test_empty():\n    assert total([]) == 0\n\n\n"
        "def test_adds_up():\n    assert total([3, 4]) == 7\n"
    ),
    "tests/test_screens.py": "from shop.screens import title\n"
    + "".join(
        f"\n\ndef test_{name}():\n    assert title({name!r}) == {name.title()!r}, 'the {name} screen has no title'\n"
        for name in SCREENS
    ),
}


def build(folder: Path, stall_seconds: float) -> Path:
    """Make the project and push it to a remote beside it. Returns its main tree."""
    root, python = folder / "shop", shlex.quote(sys.executable)
    config = {
        "gate": [{"name": "unit", "run": f"{python} run_tests.py", "report": "tap", "stall_seconds": stall_seconds}],
        "bench": {"parallel": 3},
        "agent": {"script": {"run": f"{python} -E -P -m agentdesk.demo.script", "family": "script"}},
    }
    write(root, _FILES | {".agentdesk.toml": tomli_w.dumps(config)})
    git(folder, "init", "--bare", "--initial-branch=main", "remote.git")
    git(root, "init", "--initial-branch=main")
    commit(root, "Open the shop")
    git(root, "remote", "add", "origin", folder / "remote.git")
    git(root, "push", "--set-upstream", "origin", "main")
    return root


def write(root: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


def commit(root: Path, message: str) -> None:
    git(root, "add", "--all")
    git(root, "commit", "--message", message)
