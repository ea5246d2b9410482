"""A project that is installed editable in the main tree's environment, by real build backends."""

import os
import sys
import sysconfig
import venv

import pytest

BACKENDS = {
    "setuptools": ("setuptools.build_meta", ""),
    "hatchling": ("hatchling.build", ""),
    "hatchling, exact": ("hatchling.build", "[tool.hatch.build]\ndev-mode-exact = true"),
    "uv_build": ("uv_build", ""),
}
TEST = "def test_price():\n    from shop.prices import PRICE\n    assert PRICE == 1\n"


def install(repo, backend, source):
    module, more = BACKENDS[backend]
    requirement = module.partition(".")[0]
    system = f"[build-system]\nrequires = ['{requirement}']\nbuild-backend = '{module}'\n"
    if (backend, source) == ("setuptools", "."):
        more = "[tool.setuptools]\npackages = ['shop']"
    repo.commit(
        {
            "pyproject.toml": f"{system}[project]\nname = 'shop'\nversion = '1'\n{more}\n",
            f"{source}/shop/__init__.py": "",
            f"{source}/shop/prices.py": "PRICE = 1\n",
            "tests/test_shop.py": TEST,
            ".gitignore": ".venv\n*.egg-info\n__pycache__\n",
        }
    )
    environment = repo.path / ".venv"
    venv.create(environment, symlinks=True)
    # It borrows pytest and the backends, so that nothing is downloaded.
    (site,) = environment.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (site / "pytest").symlink_to(os.path.dirname(pytest.__file__))
    isolation = [] if backend == "uv_build" else ["--no-build-isolation"]  # That one is built into uv.
    repo.run(sys.executable, "-m", "uv", "pip", "install", "--offline", "--python", environment, *isolation, "-e", ".")


@pytest.fixture
def project(plain, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return plain


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "source"), [("setuptools", "."), ("setuptools", "src"), ("uv_build", "src")])
def test_a_cards_tests_import_the_cards_code_while_the_main_tree_is_green(project, backend, source):
    install(project, backend, source)
    assert [gate["verdict"] for gate in project.json("init", "--yes")["gates"]] == ["PASS"]
    card = project.worktree("card")

    card.commit({f"{source}/shop/prices.py": "PRICE = 2\n"})
    assert card.json("gate", exits=1)["gates"][0]["failing"] == ["tests.test_shop::test_price"]

    (card.path / source / "shop/prices.py").unlink()
    assert card.json("gate", "--dirty", exits=1)["gates"][0]["failing"] == ["tests.test_shop::test_price"]


@pytest.mark.slow
def test_an_import_that_cannot_be_redirected_blocks_with_the_fix(project):
    install(project, "hatchling, exact", "src")
    (gate,) = project.json("init", "--yes")["gates"]
    assert gate["verdict"] == "BLOCKED"
    assert "which is not the tree being judged. Give the bench an environment of its own" in gate["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(("can_be_hooked", "verdict"), [(True, "FAIL"), (False, "BLOCKED")])
def test_a_command_that_shuts_out_pythonpath_never_tests_the_main_tree(project, can_be_hooked, verdict):
    install(project, "hatchling", "src")
    if not can_be_hooked:
        (next(project.path.glob(".venv/lib/*/site-packages")) / "_agentdesk_redirect.py").mkdir()
    python = '"$AGENTDESK_MAIN_TREE/.venv/bin/python"'
    project.commit({"test.sh": f"PYTHONPATH=. {python} -m pytest"})
    gates = {"isolated": f"{python} -I -m pytest", "script": "sh test.sh", "no python": "sh suite.sh"}
    project.configure("".join(f"[[gate]]\nname = '{name}'\nrun = '{run}'\n" for name, run in gates.items()))
    project.cli("init")
    card = project.worktree("card")
    card.commit({"src/shop/prices.py": "PRICE = 2\n"})

    results = card.json("gate", exits=1 if can_be_hooked else 3)["gates"]
    assert [gate["verdict"] for gate in results] == [verdict, verdict, "PASS"]


@pytest.mark.slow
def test_a_gate_that_has_tied_the_persons_environment_to_its_bench_says_so(project):
    install(project, "uv_build", "src")
    project.gate(f'"{sys.executable}" -m uv pip install --offline --python "$AGENTDESK_MAIN_TREE/.venv" -e .')
    project.cli("init")
    assert "has installed this bench into" in project.json("gate", exits=3)["gates"][0]["reason"]
