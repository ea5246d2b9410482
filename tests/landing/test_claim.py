import pytest

from tests.landing.scenes import finished, kinds, reconfigure, said, state
from tests.world import AGENT, RED, wait_for


@pytest.mark.slow
def test_all_green_on_its_own_old_base(repo):
    repo.commit({"suite.sh": 'echo "ok 1 - a"; echo "ok 2 - b"; echo 1..2'})
    card = finished(repo, "a", {"new.txt": "new"})
    repo.commit({"suite.sh": 'echo "ok 1 - a"; [ -e new.txt ] && printf "not "; echo "ok 2 - b"; echo 1..2'})
    card.json("gate")

    reply = card.json("claim", "--text", "2/2 restored", env=AGENT, exits=1)

    assert (kinds(reply)[0], reply["card"]["state"]) == ("claim_false", "rework")
    assert 'said "2/2 restored"; found 1/2' in said(reply)


@pytest.mark.slow
def test_files_that_were_said_to_be_produced(repo):
    finished(repo, "a", {".gitignore": ".env\nlogs/\nmore\n", "new.txt": "new"}).write({"draft": ""})

    reply = repo.json("claim", "a", "--files-added", "9", "--tests-passed", "1", exits=1)

    assert "1 added, 1 barely touched" in said(reply)
    assert [line["ruling"] for line in reply["claim"]["lines"]] == ["true", "false"]
    assert "1 uncommitted change, which will not land" in reply["claim"]["unmentioned"]
    # The work is green, but the words stand in its way until they are put right.
    assert kinds(repo.json("land", "a", exits=1)) == ["claim_false"]
    assert repo.json("claim", "a", "--text", "Added 1 file. All tests pass.")["card"]["state"] == "claimed"
    assert '- ✓ said "Added 1 file"' in repo.cli("show", "a", "--markdown").stdout
    repo.json("land", "a")
    repo.json("claim", "a", exits=1)


@pytest.mark.slow
def test_a_known_red_tracked_in_a_card_that_is_done(repo):
    tracker = finished(repo, "tracker", {"a.txt": "a"})
    repo.json("land", "tracker")
    repo.commit(RED)
    finished(repo, "b", {"b.txt": "b"})

    reply = repo.json("claim", "b", "--known-red", "prices=tracker", exits=1)

    assert kinds(reply) == ["known_red_void"]
    assert (state(repo, "tracker"), tracker.head()) == ("open", repo.head())


@pytest.mark.slow
def test_a_deleted_test_is_for_the_person_to_decide_and_a_new_commit_voids_that(repo):
    repo.commit({"checks/spare": "ok"})
    card = repo.card("a")
    card.git("rm", "-q", "checks/spare")
    card.git("commit", "-qm", "Drop a test")

    first = repo.json("land", "a", exits=3)
    assert (kinds(first), repo.json("land", "a", exits=3)["prompt"]) == (["test_removed"], first["prompt"])
    repo.json("answer", first["prompt"], "--reject", "--feedback", "Keep it")
    assert "Keep it" in repo.json("land", "a", exits=1)["card"]["reason"]

    repo.json("answer", repo.json("land", "a", exits=3)["prompt"], "--approve")
    card.commit({"slipped-in.txt": ""})
    waiting = repo.start("land", "a", "--wait")
    (prompt,) = wait_for(lambda: repo.status()["prompts"])

    # Another card lands while it waits, and that does not void the question.
    finished(repo, "b", {"b.txt": "b"})
    repo.json("land", "b")
    repo.json("answer", prompt["id"], "--approve")
    assert waiting.wait(60) == 0
    assert "the person approved test_removed" in repo.cli("show", "a").stdout


@pytest.mark.slow
def test_one_key_lands_a_stub_and_makes_the_next_one_a_note(repo):
    stub = "def total(lines):\n    raise NotImplementedError\n"
    finished(repo, "a", {"a.py": stub})
    prompt = repo.json("land", "a", exits=3)["prompt"]
    assert "\n  a.py:1: def total" in repo.status()["prompts"][0]["message"]

    repo.json("answer", prompt, "--choose", "yes, and only note suspect_code from now on")
    repo.json("land", "a")

    finished(repo, "b", {"b.py": stub})
    noted = [finding for finding in repo.json("land", "b")["findings"] if finding["kind"] == "suspect_code"]
    assert [finding["severity"] for finding in noted] == ["note"]


def test_an_agent_deleted_a_field_outside_its_edit_set(repo, tmp_path):
    repo.commit({"data/items.json": '[{"id": 1, "weight": 2}, {"id": 2, "weight": 3}]'})
    (brief := tmp_path / "brief.md").write_bytes(b'\xef\xbb\xbf\r\n+++\r\nedit = ["checks/**"]\r\n+++\r\nTidy up\r\n')
    repo.card("a", "--brief", brief).commit({"data/items.json": '[{"id": 1}, {"id": 2}]'})

    reply = repo.json("land", "a", exits=3)

    assert sorted(kinds(reply)) == ["data_removed", "outside_edit_set"]
    assert "weight" in repo.status()["prompts"][0]["message"]
    repo.json("drop", "a")
    assert repo.status()["prompts"] == []


def test_with_no_gates_landing_asks(repo):
    repo.commit({".agentdesk.toml": "gate = []"})
    finished(repo, "a", {"a.txt": "a"})

    repo.json("claim", "a", "--text", "All tests pass", exits=3)
    assert kinds(repo.json("land", "a", exits=3)) == ["no_gates"]


@pytest.mark.slow
def test_a_protected_trunk_takes_a_proven_branch(repo, colleague):
    reconfigure(repo, '[land]\nvia = "branch"\n')
    card = finished(repo, "a", {"checks/a": "ok", "story.txt": "one"})
    colleague.git("pull", "-q")
    colleague.commit({"checks/theirs": "ok"})
    colleague.git("push", "-q")
    before = repo.head()

    reply = repo.json("land", "a")

    assert (reply["card"]["state"], repo.head()) == ("proposed", before)
    assert repo.remote.head("card/a") == reply["remote_sha"]
    assert repo.json("gate", reply["remote_sha"])["gates"][0]["cached"]
    card.commit({"story.txt": "two"})
    assert repo.json("land", "a")["remote_sha"] == repo.remote.head("card/a") != reply["remote_sha"]
    assert repo.json("land", "a")["card"]["state"] == "proposed"

    colleague.git("fetch", "-q")
    colleague.git("merge", "--squash", "origin/card/a")
    colleague.git("commit", "-qm", "Squashed")
    colleague.commit({"story.txt": "changed again since"})
    colleague.git("push", "-q")
    assert repo.json("land", "a")["card"]["state"] == "done"
    assert (card.path.exists(), repo.alarms()) == (False, [])


def test_a_figure_that_a_red_gate_cannot_count_is_no_pass(repo):
    repo.gate("test ! -e bug")
    finished(repo, "a", {"bug": ""})

    assert "counts no tests" in repo.json("claim", "a", "--tests-passed", "292", exits=3)["error"]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["update", "rebase", "conflict"])
def test_catching_up_with_the_trunk_does_not_clear_a_false_claim(repo, way):
    card = finished(repo, "a", {"checks/a": "ok", "story.txt": "ours"})
    assert "found 1 new test" in said(card.json("claim", "--text", "Added 11 new tests.", exits=1))
    repo.commit({"story.txt" if way == "conflict" else "other.txt": "theirs"})
    if way == "update":
        repo.json("update", "a")
    elif way == "rebase":
        card.git("rebase", "-q", "main")
    else:
        card.git("merge", "-q", "main", check=False)
        card.commit({"story.txt": "both"})

    assert kinds(repo.json("land", "a", exits=1)) == ["claim_false"]
    assert '✗ said "Added 11 new tests"' in repo.cli("show", "a").stdout
    card.commit({"checks/b": "ok"})
    repo.json("land", "a")
