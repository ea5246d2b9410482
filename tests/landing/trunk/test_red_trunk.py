import pytest

from tests.landing.scenes import finished, kinds, reconfigure, remote_hook, said, state
from tests.world import AGENT, GATES, RED, SUITE


@pytest.mark.slow
def test_a_red_main_is_not_pushed_because_the_failure_is_someone_elses(repo):
    pushed = repo.head()
    repo.commit({"one.txt": "1"})
    culprit = repo.commit(RED, "Round the prices")
    repo.commit({"two.txt": "2"})
    finished(repo, "a", {"checks/a": "ok"})

    reply = repo.json("land", "a", exits=3)

    assert (reply["card"]["state"], repo.remote.head("main")) == ("merged", pushed)
    assert repo.json("push", exits=1)["findings"][0]["kind"] == "trunk_red"
    (wrap_up,) = [card for card in repo.status()["cards"] if card["id"] != "a"]
    assert "prices" in wrap_up["title"]
    assert culprit in wrap_up["reason"]

    fix = type(repo)(wrap_up["path"])
    fix.commit({"checks/prices": "ok"})
    repo.json("land", wrap_up["id"])
    assert (state(repo, "a"), repo.remote.head("main")) == ("done", repo.head())


@pytest.mark.slow
def test_one_test_fixed_and_another_broken(repo):
    repo.commit(RED)
    finished(repo, "a", {"checks/prices": "ok", "checks/cart": "broken"})

    reply = repo.json("land", "a", exits=1)

    assert "test_regressed" in kinds(reply)
    assert "cart" in said(reply)
    (gate,) = repo.json("show", "a")["evidence"]["gates"]
    assert (gate["broken"], gate["fixed"]) == (["cart"], ["prices"])


@pytest.mark.slow
def test_a_suite_that_cannot_be_collected_admits_only_a_green_merge(repo):
    repo.commit({"suite.sh": f"[ -e helper ] || exit 2\n{SUITE}"})
    card = finished(repo, "a", RED)
    before = repo.head()

    assert "Only a green merge" in said(repo.json("land", "a", exits=1))
    assert repo.head() == before

    card.commit({"helper": "", "checks/prices": "ok"})
    repo.json("land", "a")


@pytest.mark.slow
def test_a_waiver_lasts_while_its_card_is_open_and_a_false_done_is_void(repo):
    repo.commit(RED)
    tracker = finished(repo, "fix", {"unrelated.txt": "no fix at all"})
    repo.json("waive", "pric", "--card", "fix", env=AGENT, exits=1)
    repo.json("waive", "cart", "--card", "fix", exits=2)

    assert repo.json("waive", "pric", "--card", "fix")["test"] == "prices"
    assert "waived: prices" in repo.git("push").stderr
    repo.commit({"checks/cart": "broken too"})
    assert repo.git("push", check=False).returncode != 0
    repo.commit({"checks/cart": "ok"})

    reply = repo.json("land", "fix", exits=1)
    assert (kinds(reply), reply["card"]["state"], tracker.path.exists()) == (["known_red_void"], "open", True)
    repo.commit({"later.txt": ""})
    assert "prices" in repo.git("push", check=False).stderr
    assert repo.remote.head("main") != repo.head()


@pytest.mark.slow
def test_a_figure_may_not_get_worse(repo):
    repo.commit({"suite.sh": f"cat figures\n{SUITE}", "figures": "coverage: 81.5%\n"})
    reconfigure(
        repo,
        "[[gate.metric]]\nname = 'coverage'\npattern = 'coverage: (\\S+)'\nbetter = 'higher'\ntolerance = 0.5\n"
        "[[gate.metric]]\nname = 'warnings'\npattern = '^warning'\nbetter = 'lower'\n",
    )
    card = finished(repo, "a", {"figures": "coverage: 80.9%\nwarning: unused\n"})

    reply = repo.json("land", "a", exits=1)

    assert kinds(reply) == ["metric_worse", "metric_worse"]
    assert "coverage went from 81.5 to 80.9" in said(reply)
    card.commit({"figures": ""})
    assert "no figure" in repo.json("land", "a", exits=3)["error"]["message"]
    card.commit({"figures": "coverage: 81%\n"})
    repo.json("land", "a")


@pytest.mark.slow
def test_an_emergency_override_is_for_one_tree_and_leaves_a_card(repo):
    repo.commit(RED)
    repo.json("push", "--override", "outage", env={"AGENTDESK_ACTOR": "orchestrator"}, exits=1)

    assert repo.json("push", "--override", "outage")["remote_sha"] == repo.head()

    assert repo.events("override_granted")[0]["reason"] == "outage"
    assert ([card["id"] for card in repo.status()["cards"]], repo.alarms()) == (["wrap-up"], [])
    repo.commit({"more.txt": ""})
    assert repo.git("push", check=False).returncode != 0
    repo.commit({".env": "TOKEN=1"})
    assert kinds(repo.json("push", "--override", "again", exits=1)) == ["secret"]


@pytest.mark.slow
def test_an_override_covers_the_merge_with_a_remote_that_moved(repo, colleague):
    colleague.commit({"theirs.txt": ""})
    colleague.git("push", "-q")
    repo.commit(RED)

    assert repo.json("push", "--override", "outage")["remote_sha"] == repo.head()


@pytest.mark.slow
def test_a_waiver_ends_with_its_failure(repo):
    repo.commit(RED)
    repo.card("tracker")
    repo.json("waive", "prices", "--card", "tracker")
    finished(repo, "mend", {"checks/prices": "ok"})
    repo.json("land", "mend")
    finished(repo, "again", RED)

    assert kinds(repo.json("land", "again", exits=1)) == ["test_regressed"]
    assert repo.git("push", "origin", "card/again", check=False).returncode != 0


def test_a_waiver_cannot_hide_a_step_that_never_ran(repo):
    repo.gate('sh suite.sh > "$AGENTDESK_REPORT" && ! grep "not ok" "$AGENTDESK_REPORT" && lint', 'report = "tap"')
    repo.commit(RED)

    assert "waive" not in repo.json("push", exits=1)["next_step"]
    assert "would hide" in repo.json("waive", "prices", "--card", "wrap-up", exits=1)["error"]["message"]


@pytest.mark.slow
def test_a_trunk_found_to_be_protected_can_be_proposed_to_unless_it_is_red(repo, colleague):
    finished(repo, "a", {"a.txt": ""})
    hook = remote_hook(repo, "update", '[ "$1" != refs/heads/main ]')
    repo.json("land", "a", exits=3)
    repo.configure(GATES + '[land]\nvia = "branch"\n[push]\nungated = ["card/*"]\n')

    assert repo.json("land", "a")["card"]["state"] == "proposed"

    hook.unlink()
    colleague.commit(RED)
    colleague.git("push", "-q")
    finished(repo, "b", {"b.txt": ""})
    assert kinds(repo.json("land", "b", exits=1)) == ["trunk_red"]
    assert "card/b" not in repo.remote.git("branch").stdout
