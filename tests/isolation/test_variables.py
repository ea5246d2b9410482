"""No variable, and no link on a search path, leads a command into another checkout."""

import os

import pytest

from agentdesk.isolation.checkouts import Checkout
from agentdesk.isolation.variables import Variables
from tests.isolation.kit import first_on_path, gate, program
from tests.world import wait_for


def test_each_value_is_moved_by_where_it_leads(plain, tmp_path):
    card, other = plain.worktree("card").path, plain.worktree("other").path
    plain.write({"env/pyvenv.cfg": ""})
    (tmp_path / "alias").symlink_to(plain.path)
    cases = {
        "PERL5LIB": ("/opt/lib:{main}/lib:{other}/lib", "/opt/lib:{card}/lib"),
        "CLASSPATH": ("{main}/build/*", "{card}/build/*"),
        "GOWORK": ("{main}/go.work", "{card}/go.work"),
        "UNHEARD_OF": ("{tmp}/alias/a b/", "{card}/a b/"),
        "CFLAGS": ("-O2 -I{main}/include --sysroot={main}", "-O2 -I{card}/include --sysroot={card}"),
        "DATABASE_URL": ("sqlite:///{main}/dev.db", "sqlite:///{card}/dev.db"),
        "NODE_PATH": ("{main}/node_modules", "{card}/node_modules:{main}/node_modules"),
        "VIRTUAL_ENV": ("{main}/env",) * 2,
        "HOST": ("http:/{main}/page",) * 2,
        "NAMESAKE": ("{main}2/lib /srv{main}/lib",) * 2,
        "AGENTDESK_PROMPT": ("{main}/notes",) * 2,
    }
    places = {"main": plain.path, "card": card, "other": other, "tmp": tmp_path}
    before, after = ({name: case[side].format(**places) for name, case in cases.items()} for side in (0, 1))

    assert Variables(Checkout(plain.path, card), before).env == after


def test_a_card_inside_the_main_tree_keeps_its_own_paths(plain):
    inner = plain.path / "trees/card"
    plain.git("worktree", "add", "-q", "--detach", inner)
    variables = Variables(Checkout(plain.path, inner), {"RUBYLIB": f"{inner}/a:{plain.path}/b"})
    assert variables.env == {"RUBYLIB": f"{inner}/a:{inner}/b"}


def test_an_agent_keeps_what_only_the_main_tree_has(plain):
    card = plain.worktree("card").path
    env = {"CODEX_HOME": f"{plain.path}/.codex", "CHECKS": f"{plain.path}/checks"}
    assert Variables(Checkout(plain.path, card), env, keep_missing=True).env == env | {"CHECKS": f"{card}/checks"}


def test_a_linked_package_is_found_in_the_checkout(plain, tmp_path):
    card = plain.worktree("card").path
    (tmp_path / "global/@shop").mkdir(parents=True)
    (tmp_path / "global/@shop/checks").symlink_to(plain.path / "checks")

    first, *_ = Variables(Checkout(plain.path, card), {"NODE_PATH": f"{tmp_path}/global"}).env["NODE_PATH"].split(":")

    assert os.path.realpath(f"{first}/@shop/checks") == f"{card}/checks"


@pytest.fixture(params=["folder", "link"])
def priced(repo, request, tmp_path):
    """The variables of a shell in which `price` is the main tree's `bin/price`."""
    program(repo.path / "bin/price", "exit 0")
    repo.git("add", "bin")
    repo.git("commit", "-qm", "Add price")
    repo.gate("price")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/price").symlink_to(repo.path / "bin/price")
    env = first_on_path((repo.path if request.param == "folder" else tmp_path) / "bin")
    repo.cli("init", env=env)
    return env


@pytest.mark.slow
def test_a_gate_runs_its_own_trees_program(repo, priced):
    card = repo.worktree("card")
    gate(card, "PASS", env=priced)
    card.commit({"bin/price": "#!/bin/sh\nexit 1\n"})
    gate(card, "FAIL", env=priced)
    (card.path / "bin/price").unlink()
    gate(card, "BLOCKED", "--dirty", env=priced)


def test_an_agent_runs_its_cards_program(repo, priced, tmp_path):
    agent = program(
        tmp_path / "agent",
        f"echo 'echo card' > bin/price; price > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/saw",
    )
    repo.gate("true", before=f"[agent.mine]\nrun = '{agent}'")
    repo.card("Price", "--agent", "mine")

    repo.cli("start", "price", env=priced)

    wait_for((tmp_path / "saw").exists)
    assert (tmp_path / "saw").read_text() == "card\n"


def test_a_program_built_only_in_the_main_tree_blocks_with_the_fix(repo):
    program(repo.path / "logs/price", "exit 0")
    repo.gate("price || exit 1")
    reason = gate(repo, "BLOCKED", env=first_on_path(repo.path / "logs"))["reason"]
    assert f"PATH leads to {repo.path}/logs, which is in no commit. Make it in the [worktree] setup" in reason
