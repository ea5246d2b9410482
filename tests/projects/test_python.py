"""Python projects, from `init --yes` to a refused push, with no edit to the config."""

import os
import shutil
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from tests.projects.kit import gates, need
from tests.setup.kit import workflow

pytestmark = pytest.mark.slow

IGNORED = {".gitignore": ".venv\n__pycache__\nbuild\n*.egg-info\n*.so\n"}
PRICE_TEST = """\
import unittest, shop
class Price(unittest.TestCase):
    def test_price(self): self.assertEqual(shop.PRICE, 1)
"""
EXTENSION = """\
#include <Python.h>
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "shop"}};
PyMODINIT_FUNC PyInit_shop(void) {{
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "PRICE", {});
    return module;
}}
"""


def start(repo, files):
    """Gives the gate that `init` chose, once a push has gone through it."""
    repo.commit(IGNORED | files)
    assert "tests: PASS (1 passed)" in repo.cli("init", "--yes").stdout
    config = (repo.path / ".agentdesk.toml").read_text()
    repo.commit({".agentdesk.toml": config})
    repo.git("push")
    return tomllib.loads(config)["gate"][0]["run"]


def refusal(repo, files):
    repo.commit(files)
    push = repo.git("push", check=False)
    assert push.returncode != 0
    return push.stderr


def test_a_c_extension_is_compiled_again_when_its_source_changes(plain, monkeypatch):
    need(monkeypatch, "cc")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)  # For uv.
    monkeypatch.setenv("UV_OFFLINE", "1")
    system = "build-system = {requires = [], build-backend = 'backend', backend-path = ['.']}"
    files = {
        "pyproject.toml": f"{system}\nproject = {{name = 'shop', version = '1'}}\n",
        # It borrows setuptools, so that nothing is downloaded.
        "backend.py": f"import sys\nsys.path.append({sysconfig.get_path('purelib')!r})\n"
        "from setuptools.build_meta import *\n",
        "setup.py": "from setuptools import *\nsetup(packages=[], ext_modules=[Extension('shop', ['shop.c'])])\n",
        "shop.c": EXTENSION.format(1),
        "test_shop.py": PRICE_TEST,
    }
    plain.write(files)
    plain.run("uv", "lock")

    assert start(plain, files | {"uv.lock": (plain.path / "uv.lock").read_text()}).startswith("uv run")
    assert "test_shop.Price::test_price" in refusal(plain, {"shop.c": EXTENSION.format(2)})
    assert gates(plain, "--rerun", exits=1)["tests"]["failing"] == ["test_shop.Price::test_price"]


@pytest.mark.parametrize("module", ["tests", "test_prices"])
def test_a_new_django_project_runs_its_own_command_test_by_test(plain, monkeypatch, module):
    need(monkeypatch, "django-admin")
    monkeypatch.setenv("PATH", str(Path(shutil.which("django-admin")).resolve().parent), prepend=os.pathsep)
    plain.run("django-admin", "startproject", "store", ".")
    plain.run("django-admin", "startapp", "shop")
    plain.git("add", "manage.py", "store", "shop")
    test = PRICE_TEST.replace("unittest", "django.test")

    assert "manage.py test" in start(plain, {"shop/__init__.py": "PRICE = 1", f"shop/{module}.py": test})
    assert f"shop.{module}.Price::test_price" in refusal(plain, {"shop/__init__.py": "PRICE = 2"})


@pytest.mark.parametrize(
    ("source", "stated"),
    [
        (".", {"requirements-dev.txt": "pytest\npytest-long-gone==0.1\n"}),
        ("lib", workflow("run: PYTHONPATH=lib python -m unittest")),
    ],
    ids=["a stale plugin", "a path in CI"],
)
def test_a_unittest_project_installs_nothing_and_reports_test_by_test(plain, source, stated):
    venv.create(plain.path / ".venv", symlinks=True)

    start(plain, stated | {f"{source}/shop.py": "PRICE = 1", "test_shop.py": PRICE_TEST})

    assert "setup" not in (plain.path / ".agentdesk.toml").read_text()
    assert "test_shop.Price::test_price" in refusal(plain, {f"{source}/shop.py": "PRICE = 2"})
