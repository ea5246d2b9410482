"""A gate, or a plain command in a card, that uses the main tree's virtual environment."""

import json
import shutil
import sys
import sysconfig

import pytest

from tests.isolation.kit import check, gate

BROKEN = {"src/shop/__init__.py": "PRICE = 2\n"}
PRINT_PRICE = "import shop; print(shop.PRICE)"
EMPTIED_CHILD = """\
import subprocess, sys
subprocess.run([sys.executable, "-c", "import shop; assert shop.PRICE == 1"], env={{}}, check=True, {})
"""


def price(checkout, borrowed):
    return checkout.run(borrowed.python, "-B", "-c", PRINT_PRICE).stdout.strip()


def test_plain_python_imports_the_checkout_that_it_is_typed_in(repo, borrowed):
    assert f"Added a .pth file to {borrowed.path}" in repo.cli("init").stdout
    card = repo.worktree("card")
    card.write(BROKEN)
    assert (price(card, borrowed), price(repo, borrowed)) == ("2", "1")


def test_uninstall_leaves_the_environment_as_it_was(repo, borrowed):
    before = sorted(borrowed.site.iterdir())
    repo.cli("init")
    repo.cli("uninstall")
    assert sorted(borrowed.site.iterdir()) == before


def test_the_hook_is_harmless_once_the_repository_is_gone(repo, borrowed):
    repo.cli("init")
    shutil.rmtree(repo.path / ".git")
    done = repo.run(borrowed.python, "-c", PRINT_PRICE)
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_doctor_names_an_outdated_hook_and_a_new_card_mends_it(repo, borrowed):
    repo.cli("init")
    (borrowed.site / "_agentdesk_redirect.py").write_text("def start(main_tree): pass\n")
    assert "lacks our current .pth file" in check(repo, "tools")["message"]

    card = repo.card("Price")
    card.write(BROKEN)
    assert price(card, borrowed) == "2"


@pytest.mark.parametrize("options", ["", "cwd='/', start_new_session=True"])
def test_a_child_with_an_emptied_environment_imports_the_bench(repo, borrowed, options):
    if options and sys.platform != "linux":
        pytest.skip("only Linux tells a process of its ancestors")
    repo.commit({"check.py": EMPTIED_CHILD.format(options)})
    gate(repo, "PASS")
    card = repo.worktree("card")
    card.commit(BROKEN)
    gate(card, "FAIL")


def test_where_the_environment_cannot_take_the_hook_such_a_child_blocks(repo, borrowed):
    (borrowed.site / "_agentdesk_redirect.py").mkdir()
    repo.commit({"check.py": EMPTIED_CHILD.format("")})
    assert "could not take a .pth file" in repo.cli("init").stdout
    assert "start Python without their variables" in gate(repo, "BLOCKED")["reason"]
    assert not list(borrowed.site.glob(".agentdesk*"))


@pytest.mark.parametrize(
    "source", ["from . import _version\n", "try:\n    import _speedups\nexcept ImportError:\n    pass\n"]
)
def test_a_module_that_is_built_only_in_the_main_tree_blocks(repo, borrowed, source):
    repo.write({"src/shop/_version.py": "", "src/_speedups.py": ""})
    repo.commit({"src/shop/__init__.py": f"PRICE = 1\n{source}"})
    assert "is in no commit. Build it in a [worktree] setup" in gate(repo, "BLOCKED")["reason"]


def test_a_module_that_was_never_added_is_the_trees_fault(repo, borrowed):
    repo.write({"src/shop/tax.py": ""})
    repo.commit({"src/shop/__init__.py": "PRICE = 1\nimport shop.tax\n"})
    gate(repo, "FAIL")


def test_a_changed_pin_does_not_pass_on_the_old_package(repo, borrowed):
    borrowed.install("money", "1.0")
    repo.commit({"requirements.txt": "-c constraints.txt\nmoney\n", "constraints.txt": "money==1.0\n"})
    gate(repo, "PASS")
    repo.commit({"constraints.txt": "money==2.0\n"})
    assert f"constraints.txt asks for money==2.0, and {borrowed.path} has 1.0" in gate(repo, "BLOCKED")["reason"]


def test_a_pin_for_development_counts_only_if_the_package_is_imported(repo, borrowed):
    borrowed.install("linter", "1.0")
    repo.commit({"requirements-dev.txt": "linter>=2\n"})
    gate(repo, "PASS")
    repo.commit({"check.py": "import linter\n"})
    gate(repo, "BLOCKED")


def test_a_new_dependency_that_is_not_installed_is_no_red(repo, borrowed):
    repo.commit({"pyproject.toml": "[project]\ndependencies = ['money']\n", "check.py": "import money\n"})
    assert "has none. Install it there" in gate(repo, "BLOCKED")["reason"]


def test_an_environment_that_was_tied_to_a_removed_card_is_no_red(repo, borrowed, tmp_path):
    borrowed.install("store", "1.0")
    origin = {"url": (tmp_path / "cards/price").as_uri(), "dir_info": {"editable": True}}
    (borrowed.site / "store-1.0.dist-info/direct_url.json").write_text(json.dumps(origin))
    (borrowed.site / "shop.pth").write_text(f"{tmp_path}/cards/price/src\n")
    assert "Install the main tree there again" in gate(repo, "BLOCKED")["reason"]


@pytest.mark.slow
def test_an_installed_copy_of_the_project_is_not_what_is_tested(repo, borrowed):
    borrowed.install("shop", "1.0", "PRICE = 1\n")
    repo.commit({"pyproject.toml": "[project]\nname = 'Shop'\n", **BROKEN})
    assert "imported the copy of shop-1.0" in gate(repo, "BLOCKED")["reason"]
    repo.gate('PYTHONPATH="src:$PYTHONPATH" "$AGENTDESK_MAIN_TREE/.venv/bin/python" check.py')
    gate(repo, "FAIL")


@pytest.fixture
def with_pip(repo, borrowed):
    """The environment has pip and a build backend, so that nothing is downloaded."""
    repo.run(borrowed.python, "-m", "ensurepip", "--default-pip")
    for old in borrowed.site.glob("*setuptools*"):
        shutil.rmtree(old)
    (borrowed.site / "distutils-precedence.pth").unlink(missing_ok=True)
    (borrowed.site / "tools.pth").write_text(sysconfig.get_path("purelib"))
    system = "[build-system]\nrequires = []\nbuild-backend = 'hatchling.build'\n"
    repo.commit({"pyproject.toml": f"{system}[project]\nname = 'shop'\nversion = '1'\n"})
    return borrowed


@pytest.mark.slow
def test_a_setup_never_installs_into_the_persons_environment(repo, with_pip):
    install = "pip install --no-index --no-build-isolation -e ."
    repo.gate("python check.py", before=f"[worktree]\nsetup = '{install}'")
    repo.cli("init", env=with_pip.active)
    before = sorted(with_pip.site.glob("[!_]*"))
    card = repo.worktree("work")
    card.commit({"check.py": "import importlib.metadata as m, shop\nassert m.version('shop') == '1'\n"})
    gate(card, "PASS")

    repo.gate("true", before=f"""[worktree]\nsetup = '"$AGENTDESK_MAIN_TREE/.venv/bin/python" -m {install}'""")
    assert "this would tie" in gate(card, "BLOCKED")["reason"]

    repo.gate("true")
    typed = repo.card("Price").run(with_pip.python, "-m", *install.split(), check=False)
    assert "this would tie" in typed.stderr
    assert sorted(with_pip.site.glob("[!_]*")) == before
