"""`doctor` says when a gate that somebody wrote by hand cannot fail."""

import sys

import pytest

from agentdesk.config.schema import Gate
from agentdesk.setup.protection import covers, unable_to_fail

SHOP = {"shop.py": "def price(n):\n    return n\n"}


@pytest.mark.parametrize(
    "run",
    [
        "pytest || true",
        "make && pytest ||\n  :",
        "pytest; true",
        "pytest; exit 0",
        "pytest\necho done\n",
        "pytest || echo 'it failed'",
        "pytest 2>&1 | tee log",
        "echo ok",
    ],
)
def test_a_command_that_hides_its_status_is_unable_to_fail_without_a_report(run):
    assert unable_to_fail(Gate("unit", run))
    assert not unable_to_fail(Gate("unit", run, report="auto"))


@pytest.mark.parametrize(
    "run",
    [
        "rm -r out || true; pytest",
        "pytest && echo done",
        "set -e; pytest; echo done",
        "set -o pipefail; pytest | tee log",
        "pytest || exit 1; echo done",
        "pytest -k 'a || true'",
        "./shop | grep -q 42",
    ],
)
def test_a_command_that_keeps_its_status_is_not_accused(run):
    assert not unable_to_fail(Gate("unit", run))


def test_doctor_names_the_gate_that_is_unable_to_fail(repo):
    repo.gate("sh suite.sh || true")

    assert "gate unit is unable to fail: it ends in `|| true`" in str(repo.json("doctor", exits=3)["checks"])


def test_doctor_plants_defects_unasked_where_that_is_quick(repo):
    repo.commit(SHOP | {"check.sh": f"{sys.executable} -S -c 'import shop; shop.price(1)' || true"})
    repo.gate("sh check.sh")

    assert "caught 0 of 1 planted defect" in str(repo.json("doctor", exits=3)["checks"])


@pytest.mark.slow
def test_doctor_names_the_flag_where_it_may_be_slow(repo):
    repo.commit(SHOP)
    repo.gate(f"{sys.executable} -S -c 'import shop; shop.price(1)'", before="worktree.setup = 'true'")

    assert "not measured: to do that, run `agentdesk doctor --plant`" in repo.cli("doctor").stdout
    assert "caught 1 of 1" in repo.cli("doctor", "--plant").stdout


def test_a_gate_covers_its_own_folder_language_and_paths():
    files = ["a.py", "api/a.py", "api/a.js", "api/old/a.py"]

    assert list(filter(covers(Gate("a", "cd ./api && python -m pytest", paths=("!api/old",))), files)) == ["api/a.py"]
    assert list(filter(covers(Gate("a", "make test")), files)) == files


PRICES = "def price(n):\n    if n > 2:\n        return n + 2\n    return n\n"
ALWAYS_EXITS_0 = {
    "shop.py": PRICES,
    "check.py": "import shop\nprint('Tests failed:', int([shop.price(n) for n in (1, 2, 3)] != [1, 2, 5]))\n",
    "Makefile": f"test:\n\t{sys.executable} -S check.py\n",
}


@pytest.mark.slow
def test_init_reads_the_output_of_a_runner_that_prints_its_failures_and_exits_0(plain):
    plain.commit(ALWAYS_EXITS_0)

    assert "tests: PASS" in plain.cli("init", "--yes").stdout

    plain.cli("doctor")
    for broken in (PRICES.replace("+ 2", "+ 10"), "crash"):
        plain.commit({"shop.py": broken})
        plain.json("gate", exits=1)


@pytest.mark.slow
def test_doctor_gives_the_command_that_mends_such_a_runner(repo):
    repo.commit(ALWAYS_EXITS_0)
    repo.gate("make test")

    said = repo.cli("doctor", "--plant", check=False)

    assert said.returncode == 3
    assert "gate unit exits 0 even when it prints that a test failed" in said.stdout
    assert "( make test ) 2>&1" in said.stdout
