"""Several cards land for one run of the suite."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agentdesk import prompts
from agentdesk.project import Project
from tests.landing.scenes import finished, kinds, reconfigure, said, state
from tests.world import AGENTDESK, wait_for

PERSON = f"env -u AGENTDESK_CARD AGENTDESK_ACTOR=person {sys.executable} -m agentdesk"


def by_card(reply):
    return {each["card"]["id"]: each for each in reply["landings"]}


def states(reply):
    return " ".join(each["card"]["state"] for each in reply["landings"])


@pytest.mark.slow
def test_gated_cards_cost_one_run_and_each_can_be_undone(repo, shop):
    ids = shop.gated(a=None, b=None, c=None)
    repo.commit({"typo.txt": "the trunk has moved since"})
    repo.json("gate")
    shop.count_afresh()
    before = repo.head()

    dry = repo.json("land", *ids, "--dry-run")
    assert [each["would_land"]["files"] for each in dry["landings"]] == [1, 1, 1]
    assert dry["next_step"].endswith("agentdesk land a b c")
    assert (repo.head(), states(dry)) == (before, "open open open")
    reply = repo.json("land", *ids, "a")

    assert (states(reply), shop.landed(), shop.runs, shop.moves()) == ("done done done", ids, 1, 1)
    assert {each["remote_sha"] for each in reply["landings"]} == {repo.head()}
    assert f"gated again as {repo.head()[:8]}, together with a, c" in repo.cli("show", "b").stdout
    repo.json("undo", "b")
    assert sorted(os.listdir(repo.path / "checks")) == ["a", "c", "cart", "moody"]


@pytest.mark.slow
def test_sixteen_cost_one_run_and_at_most_seven_with_a_clash(repo, shop):
    cards = dict.fromkeys(f"c{number}" for number in range(16))
    ids = shop.gated(**cards, odd={"checks/odd": "unless checks/c5"})

    repo.json("land", *cards, "--dry-run")
    assert shop.runs == 1
    shop.count_afresh()
    ids = [*ids[1:12], "odd", *ids[12:16]]
    reply = repo.json("land", *ids, exits=1)

    assert (shop.runs, shop.landed()) == (7, [id_ for id_ in ids if id_ != "odd"])
    assert "✗ odd\nIt passes alone, and probably clashes with c5, to judge by" in reply["card"]["reason"]


@pytest.mark.slow
def test_the_card_that_clashes_goes_back_with_its_tests_and_its_rival(repo, shop):
    ids = shop.gated(a=None, b={"b.txt": ""}, c={"checks/c": "unless b.txt"}, d=None)

    dry = repo.json("land", *ids, "--dry-run", exits=1)
    assert (states(dry), shop.moves()) == ("open open open open", 0)
    assert [each["verdict"] for each in dry["landings"]] == ["PASS", "PASS", "FAIL", "PASS"]
    reply = repo.json("land", *ids, exits=1)

    assert (states(reply), shop.landed(), shop.runs) == ("done done rework done", ["a", "b", "d"], 6)
    assert kinds(reply) == ["test_regressed"]
    assert reply["card"]["reason"].endswith("✗ c\nIt passes alone, and clashes with b.")


@pytest.mark.slow
def test_a_question_a_conflict_and_a_red_card_hold_nobody_up(repo, shop):
    ids = shop.gated(asks={"hide/cart": ""}, a={"same": "a"}, b={"same": "b"}, c={"hide/cart": "", "x": ""}, d=None)
    finished(repo, "red", {"checks/red": "broken"})
    finished(repo, "needs", {"checks/needs": "needs same"})

    reply = by_card(repo.json("land", "red", *ids, "needs", exits=1))

    assert shop.landed() == ["a", "d", "needs"]
    assert [kinds(reply[id_]) for id_ in ("red", "asks", "b", "c", "d")] == [
        *(["test_regressed"], ["test_removed"], ["conflict"], ["test_removed"], [])
    ]
    assert said(reply["b"]).endswith("It clashes there with a.")
    assert reply["asks"]["prompt"] != reply["c"]["prompt"]


@pytest.mark.slow
def test_one_card_cannot_hide_the_test_that_another_adds(repo, shop):
    ids = shop.gated(a=None, b={"hide/a": ""}, c=None)

    reply = repo.json("land", *ids, exits=3)

    assert (shop.landed(), reply["card"]["id"], said(reply)) == (["a", "c"], "b", "1 test removed: a")


@pytest.mark.slow
def test_two_cards_cannot_each_remove_the_twin_that_excuses_the_other(repo, shop):
    one, two = (f"def test_{name}():\n    assert price(2) == 4\n" for name in ("one", "two"))
    between = "def test_other():\n    assert tax(1) == 1\n"
    repo.commit({"test_price.py": one + between + two})
    reconfigure(repo, "[proof]\nenabled = false\n")
    finished(repo, "a", {"test_price.py": between + two})
    finished(repo, "b", {"test_price.py": one + between})

    reply = repo.json("land", "a", "b", exits=3)

    assert (states(reply), kinds(reply)) == ("done open", ["test_removed"])


@pytest.mark.slow
def test_a_card_that_is_built_on_another_answers_for_its_own_work(repo, shop):
    shop.gated(a=None)
    (brief := shop.notes / "brief.md").write_text('+++\nedit = ["checks/b"]\nafter = ["a"]\n+++\nMore.\n')
    repo.card("b", "--from", "card/a", "--brief", brief).commit({"checks/b": "needs checks/a"})

    reply = repo.json("land", "a", "b", "--method", "squash")

    assert (states(reply), kinds(by_card(reply)["b"]), shop.runs) == ("done done", [], 1)


@pytest.mark.slow
def test_no_card_overtakes_the_one_that_it_follows_or_answers_for_the_trunks_work(repo, shop):
    (brief := shop.notes / "brief.md").write_text('+++\nedit = ["mine"]\n+++\nMine.\n')
    repo.card("a", "--brief", brief).commit({"mine": ""})
    repo.json("claim", "a")
    repo.commit({"theirs": ""})
    repo.json("update", "a")
    repo.json("gate", "card/a")
    repo.commit({"more": ""})
    finished(repo, "b", {"checks/b": "needs mine"})
    repo.card("c", "--after", "b").commit({"c": ""})

    repo.json("land", "a", "b", "c")

    assert shop.landed() == ["a", "b", "c"]


@pytest.mark.slow
@pytest.mark.parametrize("run", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_flaky_test_in_the_halving_blames_nobody(repo, shop, run):
    ids = shop.gated(a=None, b=None, c=None, d={"checks/d": "ok" if run == 1 else "unless checks/c"})
    shop.flake(run)

    reply = repo.json("land", *ids, exits=run - 1)

    assert states(reply) == "done done done " + ("done" if run == 1 else "rework")
    flaky = [f["severity"] for each in reply["landings"] for f in each["findings"] if f["kind"] == "flaky"]
    assert flaky == ["note"]


@pytest.mark.slow
def test_a_card_dropped_or_changed_and_a_remote_that_moves_are_gated_anew(repo, shop, colleague):
    ids = shop.gated(a=None, b=None, c=None, d=None)
    colleague.git("pull", "-q")
    colleague.commit({"theirs": ""})
    breaks = "echo broken > checks/c && git commit -qam Break"
    shop.during(1, f'cd "{repo.path}" && {PERSON} drop b && cd "{shop.cards["c"].path}" && {breaks}')
    shop.during(2, f'cd "{colleague.path}" && git push -q')

    reply = repo.json("land", *ids, exits=1)

    assert (states(reply), shop.landed()) == ("done dropped rework done", ["a", "d"])
    assert "dropped" in by_card(reply)["b"]["error"]["message"]
    assert (repo.path / "theirs").exists()
    shop.count_afresh()
    repo.json("gate")
    assert shop.runs == 0, "what is on the trunk has been gated"


@pytest.mark.slow
def test_dropping_a_suspect_ends_the_halving(repo, shop):
    ids = shop.gated(a=None, b=None, c=None, d=None, odd={"checks/odd": "unless checks/a"})
    shop.during(1, f'cd "{repo.path}" && {PERSON} drop odd')

    reply = repo.json("land", *ids, exits=1)

    assert (states(reply), shop.runs, shop.moves()) == ("done done done done dropped", 2, 1)


@pytest.mark.slow
def test_what_is_said_of_a_card_while_the_batch_is_gated_still_counts(repo, shop):
    ids = shop.gated(a=None, noted=None, sent=None, lied=None, gave=None, b=None)
    commands = [
        "review noted --comment checks/noted:1 Why",
        "review sent --comment checks/sent:1 No --send",
        "claim lied --files-added 9",
        "claim gave --cannot Stuck",
    ]
    shop.during(1, "; ".join([f'cd "{repo.path}"', *(f"{PERSON} {each}" for each in commands)]))

    reply = repo.json("land", *ids, exits=1)

    assert (states(reply), shop.landed()) == ("done open rework rework blocked done", ["a", "b"])
    assert by_card(reply)["noted"]["prompt"]


@pytest.mark.slow
def test_a_card_that_keeps_changing_holds_nobody_up(repo, shop):
    ids = shop.gated(a=None, busy=None, b=None)
    for run in range(1, 20):
        shop.during(run, f'cd "{shop.cards["busy"].path}" && touch {run} && git add . && git commit -qm More')

    reply = repo.json("land", *ids, exits=3)

    assert (states(reply), shop.landed()) == ("done open done", ["a", "b"])


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_rival_that_has_already_landed_is_named(repo, shop, flags):
    rivals = {"x": "apple", "y": "old", "z": "berry"}
    clashing = {id_: {f"checks/{id_}": f"unless {rival}.txt"} for id_, rival in rivals.items()}
    shop.gated(**{id_: {f"{id_}.txt": ""} for id_ in rivals.values()}, **clashing)
    repo.json("land", "old", "--method", "rebase")
    repo.commit({"typo.txt": ""})

    reply = by_card(repo.json("land", "apple", "berry", *rivals, *flags, exits=1))

    assert {id_: re.findall(r"clashes with (\w+)", said(reply[id_]))[0] for id_ in rivals} == rivals


@pytest.mark.slow
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_by_each_method_a_twin_adds_nothing_and_a_middle_card_is_undone_alone(repo, shop, method):
    ids = shop.gated(a=None, twin={"checks/a": "ok"}, b=None, c=None)
    shop.cards["b"].commit({"more": ""})
    shop.cards["b"].json("gate")
    shop.count_afresh()

    reply = repo.json("land", *ids, "--method", method)

    assert (states(reply), shop.runs, shop.moves()) == ("done done done done", 1, 1)
    repo.json("undo", "twin", exits=1)
    repo.json("undo", "b")
    assert (sorted(os.listdir(repo.path / "checks")), (repo.path / "more").exists()) == (
        ["a", "c", "cart", "moody"],
        False,
    )
    assert states(repo.json("land", *ids, "--method", method)) == "done done done done"
    assert (repo.path / "more").exists()


@pytest.mark.slow
def test_the_panel_reviews_each_card_alone(repo, shop):
    objection = {"severity": "critical", "path": "checks/b", "line": 1, "message": "Wrong"}
    (reviewer := shop.notes / "reviewer").write_text(
        f'echo $(ls checks) >> "{shop.notes}/seen"\n'
        f"[ -e checks/b ] && echo '{json.dumps({'verdict': 'FAIL', 'findings': [objection]})}'"
        f" || echo '{json.dumps({'verdict': 'PASS', 'findings': []})}'\n"
    )
    agents = "".join(f'[agent.{name}]\nrun = \'sh "{reviewer}"\'\nfamily = "{name}"\n' for name in ("one", "two"))
    reconfigure(repo, f'{agents}[review]\npanel = ["one", "two"]\nskeptic = "two"\n')
    repo.json("gate")
    ids = shop.gated(a=None, b=None, c=None)

    reply = repo.json("land", *ids, exits=1)

    assert (states(reply), shop.landed(), shop.runs) == ("done rework done", ["a", "c"], 1)
    assert set((shop.notes / "seen").read_text().splitlines()) == {f"{id_} cart moody" for id_ in ids}


@pytest.mark.slow
def test_a_fast_forward_killed_halfway_is_finished_for_every_card(repo, shop):
    ids = shop.gated(a=None, b={"m.bin": "new"}, c={"z.txt": "new"})
    trap = shop.notes / "trap"
    trap.write_text(f'if [ . -ef "{repo.path}" ] && rm "{trap}.armed"; then kill -9 0; fi; cat')
    Path(f"{trap}.armed").touch()
    repo.write({".git/info/attributes": "*.bin filter=trap\n"})
    repo.git("config", "filter.trap.smudge", f'sh "{trap}"')

    killed = subprocess.run([*AGENTDESK, "land", *ids], cwd=repo.path, start_new_session=True)

    assert (killed.returncode, repo.head()) == (-signal.SIGKILL, shop.start)
    assert "being landed" in repo.json("drop", "a", exits=1)["error"]["message"]
    assert states(repo.json("land", *ids)) == "done done done"
    assert (shop.landed(), shop.runs, shop.moves(), repo.git("status", "--porcelain").stdout) == (ids, 1, 1, "")


@pytest.mark.slow
def test_waiting_for_one_answer_keeps_no_other_from_landing(repo, shop):
    ids = shop.gated(a={"hide/cart": ""}, b={"hide/moody": ""}, c=None)
    landing, project = repo.start("land", *ids, "--wait"), Project.open(repo.path)
    wait_for(lambda: state(repo, "c") == "done")
    asked = {prompt.card: prompt.id for prompt in project.journal.find(prompts.Prompt, "pending")}

    repo.json("answer", asked["b"], "--approve")
    wait_for(lambda: state(repo, "b") == "done")
    repo.json("answer", asked["a"], "--reject")

    assert (landing.wait(60), shop.landed(), state(repo, "a")) == (1, ["c", "b"], "rework")


@pytest.mark.slow
def test_for_pull_requests_each_is_proposed_on_its_own(repo, shop):
    reconfigure(repo, '[land]\nvia = "branch"\n')
    ids = shop.gated(a=None, b=None)

    assert (states(repo.json("land", *ids)), shop.runs) == ("proposed proposed", 0)
    assert "checks/a" not in repo.remote.git("ls-tree", "-r", "card/b").stdout


@pytest.mark.slow
def test_the_queue_lands_all_that_are_ready_at_once(repo, shop):
    reconfigure(repo, '[land]\napproval = "auto"\n')
    ids = shop.gated(a=None, asks={"hide/cart": ""}, b=None, c=None)
    for id_ in ids:
        repo.json("claim", id_)

    repo.json("run", "--until-idle", exits=3)

    assert (shop.landed(), shop.runs, shop.moves(), state(repo, "asks")) == (["a", "b", "c"], 1, 1, "claimed")


@pytest.mark.slow
@pytest.mark.parametrize("is_in_the_batch", [True, False])
def test_a_red_trunk_is_later_traced_to_the_right_card(repo, shop, is_in_the_batch):
    # Under a gate that comes later, b is red and c mends that, unless it is to be the batch's fault.
    ids = shop.gated(a=None, b={"odd": ""}, c={"other" if is_in_the_batch else "even": ""})
    repo.json("land", *ids, "--method", "squash")
    last = repo.commit({"last": ""})
    repo.commit({"more": ""})
    repo.gate("[ -e even -o ! -e odd ] && [ ! -e last ]")

    reason = said(repo.json("push", exits=1))

    assert reason.endswith(", of card b") if is_in_the_batch else reason.endswith(f"{last} (Change)")
