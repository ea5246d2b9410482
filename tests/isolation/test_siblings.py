"""A project that reads `../library`."""

import pytest

from tests.isolation.kit import check, gate


@pytest.fixture
def library(repo):
    price = repo.path.parent / "library/price"
    price.parent.mkdir()
    price.write_text("ok")
    return price


@pytest.mark.parametrize(
    "command",
    ["grep -q ok ../library/price", "sh tests/read.sh", 'grep ok "$(dirname "$PWD")/library/price"'],
    ids=["in the config", "in a file", "only in the output"],
)
def test_a_bench_sees_the_sibling(repo, library, command):
    if "read.sh" in command:
        repo.commit({"tests/read.sh": "grep -qs ok ../library/price"})
    repo.gate(command)
    gate(repo, "PASS")


def test_a_card_sees_the_sibling(repo, library):
    repo.commit({"go.mod": "replace library => ../library\n"})
    assert (repo.card("Price").path / "../library/price").read_text() == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("is_repository", [False, True])
def test_a_result_does_not_outlive_a_change_to_the_sibling(repo, library, is_repository):
    if is_repository:
        repo.git("init", "-q", library.parent)
    repo.gate("grep -q ok ../library/price")
    assert "Linked ../library" in repo.cli("init").stdout
    repo.commit({"checks/tax": "ok"})
    gate(repo, "PASS")
    assert gate(repo, "PASS")["cached"]

    library.write_text("wrong")
    assert "unit: FAIL" in repo.git("push", check=False).stderr


def test_a_missing_sibling_blocks_and_doctor_names_it(repo):
    repo.gate("cat ../library/price")
    missing = f"there is no {repo.path.parent}/library"
    assert missing in gate(repo, "BLOCKED")["reason"]
    assert missing in check(repo, "siblings")["message"]


def test_no_link_leads_to_another_worktree(repo):
    repo.worktree("other")
    repo.gate("test -e ../other/suite.sh")
    gate(repo, "FAIL")
