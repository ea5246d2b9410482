import pytest

from tests.landing.scenes import remote_hook, state
from tests.projects.kit import clone, recipe, set_up

pytestmark = pytest.mark.slow

WAYS = {
    "merged": [("merge", "--no-ff", "--no-edit", "origin/card/merged")],
    "rebased": [("cherry-pick", "--no-merges", "origin/main..origin/card/rebased")],
    "squashed": [("merge", "--squash", "origin/card/squashed"), ("commit", "-m", "Squashed")],
}


def test_a_card_is_done_however_its_pull_request_was_merged(plain, tmp_path):
    set_up(plain, recipe("A trunk that takes only pull requests"))
    remote_hook(plain, "update", 'test "$1" != refs/heads/main || test -n "$MAINTAINER"')
    host, trunk = clone(plain.remote, tmp_path / "host"), plain.head()
    cards = {name: plain.card(name) for name in (*WAYS, "halved")}
    for name, card in cards.items():
        card.commit({f"checks/{name}": "ok", f"{name}.txt": "first"})
        card.commit({f"{name}.txt": "second"})
    foreign, unused = plain.worktree("foreign"), plain.worktree("unused")
    foreign.commit({"foreign.txt": "in"})
    foreign.write({".env": "mine"})
    host.commit({"news": "moved on"})
    host.git("push", env={"MAINTAINER": "1"})

    assert {each["card"]["state"] for each in plain.json("land", *cards)["landings"]} == {"proposed"}
    assert "2 passed" in plain.cli("show", "merged", "--markdown").stdout

    host.git("fetch")
    host.commit({"foreign.txt": "in"})
    for name, commands in WAYS.items():
        for command in commands:
            host.git(*command)
        host.commit({f"{name}.txt": "changed since"})
    host.git("cherry-pick", cards["halved"].head("HEAD~"))
    host.git("push", env={"MAINTAINER": "1"})

    assert plain.json("land", "halved")["card"]["state"] == "proposed"
    assert [(state(plain, name), cards[name].path.exists()) for name in WAYS] == [("done", False)] * 3
    assert plain.head() == trunk
    assert plain.card("next").head() == host.head()

    (spent,) = plain.json("tidy", "--dry-run")["worktrees"]
    assert (spent["path"], spent["bytes"] > 0, foreign.path.exists()) == (str(foreign.path), True, True)
    tip = foreign.head()
    plain.cli("tidy", "--yes")
    assert (foreign.path.exists(), unused.path.exists()) == (False, True)
    assert plain.head("refs/agentdesk/landed/foreign") == tip
    assert [file.read_text() for file in tmp_path.glob("*.agentdesk/kept/foreign/.env")] == ["mine"]
