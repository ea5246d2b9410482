import sys

import pytest
from msgspec.structs import replace

from agentdesk.agents.session import Session, Usage
from agentdesk.journal.events import Event
from agentdesk.project import Project
from tests.agents.scenes import ended
from tests.queue.scripts import AUTO, HONEST, ORCHESTRATOR, brief, by_id, calls, hire, home, run, states
from tests.world import AGENT, GATES, until, wait_for

QUICK = "[queue]\nbackoff_seconds = 0.05\n"


@pytest.mark.slow
def test_cards_land_in_order_each_from_the_trunk_as_it_then_is(repo):
    seen = 'ls checks | xargs > ~/"saw-$AGENTDESK_CARD"; echo "$AGENTDESK_ACTOR" > ~/actor\n'
    hire(repo, AUTO + '[queue]\nagent = "mine"\n', mine=seen + HONEST)
    files = [brief("last", after=["first"]), brief("first", edit=["checks/f*"]), brief("near", edit=["checks/*r"])]
    repo.json("queue", "add", *files)

    assert "may not lead" in run(repo, exits=1, env=AGENT)["error"]["message"]
    assert set(states(run(repo, env=ORCHESTRATOR)).values()) == {"done"}

    assert "first" in home("saw-last").read_text()
    assert "first" in home("saw-near").read_text()  # their globs overlap
    assert home("actor").read_text() == "agent\n"
    assert repo.remote.head("main") == repo.head()
    report = repo.json("report")
    assert (len(report["landed"]), report["attempts"], report["interventions"]) == (3, 3, [])


@pytest.mark.slow
def test_a_card_started_by_hand_has_the_work_that_it_follows(repo):
    hire(repo, mine='ls checks | xargs > ~/"saw-$AGENTDESK_CARD"; ' + HONEST)
    repo.json("new", "first", "--agent", "mine")
    repo.json("new", "last", "--after", "first")
    left = run(repo)
    assert states(left) == {"first": "done", "last": "open"}
    assert "has no agent" in by_id(left)["last"]["reason"]

    repo.json("start", "last")

    assert set(states(run(repo)).values()) == {"done"}
    assert "first" in home("saw-last").read_text()


@pytest.mark.slow
def test_a_false_claim_is_retried_though_its_refusal_is_among_the_agents_output(repo):
    lie = f'[ "$AGENTDESK_ATTEMPT" = 1 ] && "{sys.executable}" -m agentdesk claim --files-added 9'
    hire(repo, mine=f'{HONEST}\n{lie}\n[ "$AGENTDESK_ATTEMPT" = 1 ] || check more ok')
    repo.json("new", "a", "--agent", "mine")

    (card,) = run(repo)["cards"]

    assert (card["state"], card["attempts"]) == ("done", 2)
    assert "9 files added" in home("prompt-worker-a").read_text()


def test_cycles_and_unknown_ids_are_refused_before_any_card_is_made(repo):
    def refusal(*args):
        return repo.json(*args, exits=1)["error"]["message"]

    assert "a after b after a" in refusal("queue", "add", brief("a", after=["b"]), brief("b", after=["a"]))
    assert "'ghost'" in refusal("queue", "add", brief("a"), brief("b", after=["ghost"]))
    assert repo.json("queue", "add", brief("a"), brief("b", after=["a"]))["cards"] == []  # they have no agent
    assert "a after b after a" in refusal("vet", "a", "--brief", brief("a", after=["b"]))
    assert states(run(repo)) == {"a": "open", "b": "open"}


@pytest.mark.slow
def test_kills_use_up_the_attempts_without_blaming_the_brief_and_a_start_by_hand_clears_their_locks(repo):
    dying = 'touch "$(git rev-parse --git-dir)/index.lock"; kill -9 $$'
    hire(repo, AUTO + QUICK, mine=f"[ -e ~/spared ] || {{ {dying}; }}\n{HONEST}")
    repo.json("queue", "add", brief("one", max_attempts=2), "--agent", "mine")

    assert by_id(run(repo, exits=3))["one"]["reason"].startswith("max_attempts")
    assert (len(calls()), repo.events("brief_faulted")) == (3 + 2, [])

    home("spared").touch()
    repo.json("start", "one")
    assert ended(Project.open(repo.path), "one")[1].state == "claimed"
    assert repo.git("show", "--format=%s", "-s", "card/one").stdout == "Check one\n"


@pytest.mark.slow
def test_the_same_failure_twice_blocks_the_card_and_failures_that_differ_are_retried(repo):
    hire(
        repo,
        mine="""case $AGENTDESK_CARD:$AGENTDESK_ATTEMPT in
        same:*) check same "broken at $AGENTDESK_ATTEMPT"; echo "All tests pass." ;;
        varied:*) check "varied$AGENTDESK_ATTEMPT" broken ;;
        learns:1) check learns broken ;;
        idle:*) ;;
        *) check "$AGENTDESK_CARD" ok ;;
        esac""",
    )
    files = [brief("same"), brief("varied", max_attempts=2), brief("learns"), brief("idle"), brief("z", after=["same"])]
    repo.json("queue", "add", *files, "--agent", "mine")

    cards = by_id(run(repo, exits=3))

    assert {id_: (card["state"], card["attempts"]) for id_, card in cards.items()} == {
        "same": ("blocked", 2),
        "varied": ("blocked", 2),
        "learns": ("done", 2),
        "idle": ("blocked", 2),
        "z": ("open", 0),
    }
    assert cards["same"]["reason"].startswith("same_failure")
    assert cards["same"]["reason"].count("1 failed: same") == 2
    assert cards["varied"]["reason"].startswith("max_attempts")
    assert "no commits" in cards["idle"]["reason"]
    assert cards["z"]["reason"] == "comes after same (blocked)"
    assert "✗ learns" in home("prompt-worker-learns").read_text()
    assert "same_failure" in repo.cli("report").stdout
    (score,) = repo.json("report")["agents"]
    assert (score["first_try"], score["cards"], score["false_claims"]) == (0, 4, 2)

    # A mended brief starts afresh, and the one that failed becomes a case for the backtest.
    assert repo.json("vet", "same", "--brief", brief("same", "Do it better."))["card"]["state"] == "open"
    hire(repo, mine="echo nonsense")
    cases = repo.json("backtest", "--journal", "--agent", "mine", exits=3)["cases"]
    assert {case["name"]: case["defective"] for case in cases} == {
        "same, as it failed": True,
        "idle, as it failed": True,
        "learns": False,
    }


@pytest.mark.slow
def test_the_environment_costs_no_attempt_and_halts_the_queue_with_one_question(repo):
    limited = 'mkdir ~/"$AGENTDESK_CARD" && echo "Error: 429 Too Many Requests" >&2 && exit 1\n'
    gates = GATES + 'requires = "test -e ~/database"\n'
    hire(repo, AUTO + QUICK, gates, mine=limited + HONEST)
    repo.json("queue", "add", brief("a", max_attempts=1), brief("b", max_attempts=1), "--agent", "mine")

    assert "halted" in by_id(run(repo, exits=3))["a"]["reason"]
    run(repo, exits=3)
    (prompt,) = repo.status()["prompts"]
    assert "database" in prompt["message"]

    home("database").touch()
    repo.json("answer", prompt["id"], "--approve")
    assert [(card["state"], card["attempts"]) for card in run(repo)["cards"]] == [("done", 1)] * 2
    report = repo.json("report")
    assert (report["attempts"], report["excused"], report["by_kind"]["environment"]) == (2, 2, 1)


@pytest.mark.slow
def test_a_reviewer_that_talks_nonsense_is_paid_twice_and_no_more(repo):
    limited = 'mkdir ~/limited && echo "Error: 429 Too Many Requests" >&2 && exit 1\n'
    panel = '[review]\npanel = ["judge"]\nskeptic = "doubter"\n'
    hire(repo, AUTO + QUICK + panel, mine=HONEST, judge=limited + "cat ~/review", doubter="echo 'Verdict: PASS'")
    home("review").write_text("Hmm.")
    repo.json("queue", "add", brief("a"), "--agent", "mine")

    (card,) = run(repo, exits=3)["cards"]

    assert (card["state"], len(calls("reviewer")), len(calls("skeptic"))) == ("blocked", 3, 1)
    assert "no review from judge" in card["reason"]
    home("review").write_text("Verdict: PASS")
    repo.json("claim", "a")
    assert (states(run(repo)), calls()) == ({"a": "done"}, ["a 1"])


@pytest.mark.slow
def test_questions_hold_up_no_other_card_and_are_counted_as_interventions(repo):
    hire(repo, "", mine=HONEST)
    repo.json("queue", "add", brief("a"), brief("b", interrupt=["start"]), brief("c"), "--agent", "mine")

    assert states(run(repo, exits=3)) == {"a": "claimed", "b": "open", "c": "claimed"}
    prompts = {prompt["card"]: prompt["id"] for prompt in repo.status()["prompts"]}
    repo.json("answer", prompts["a"], "--approve")
    repo.json("answer", prompts["b"], "--approve", "--feedback", "Mind the gap")
    repo.json("answer", prompts["c"], "--reject")

    assert states(run(repo, exits=3)) == {"a": "done", "b": "claimed", "c": "blocked"}
    assert sorted(calls()) == ["a 1", "b 1", "c 1"]
    assert "Mind the gap" in home("prompt-worker-b").read_text()
    first, *_ = stepped_in = repo.json("report")["interventions"]
    assert [each["kind"] for each in stepped_in] == ["protocol", "context", "direction"]
    assert repo.json("report", "--mark", first["id"], "termination")["by_kind"]["termination"] == 1
    repo.json("report", "--mark", "1", "context", exits=2)


@pytest.mark.slow
def test_one_leader_is_paused_reordered_and_capped_from_outside(repo):
    hire(repo, AUTO + "[queue]\nparallel = 1\n", mine=f"{until(home('go'))}; {HONEST}")
    repo.json("queue", "add", brief("a"), brief("b", interrupt=["land"]), "--agent", "mine")
    repo.json("queue", "pause", exits=1, env=AGENT)
    repo.json("queue", "cap", "nan", exits=2)
    for words in (["pause"], ["cap", "$1"], ["first", "b"]):
        repo.json("queue", *words)
    leader = repo.start("run")

    assert "paused" in next(line for line in leader.stderr if "queue" in line)
    assert f"process {leader.pid}" in run(repo, exits=1)["error"]["message"]
    assert calls() == []
    repo.json("queue", "resume")
    assert wait_for(calls) == ["b 1"]

    journal = Project.open(repo.path).journal
    (session,) = journal.find(Session)
    journal.add(Event.AGENT_EXITED, replace(session, id="s0", card=None, state="exited", usage=Usage(cost_usd=1.5)))
    wait_for(lambda: states(repo.status())["b"] == "rework")
    assert "cost cap" in next(line for line in leader.stderr if "a is passed over" in line and "place" not in line)
    assert "cost cap" in by_id(repo.json("queue"))["a"]["reason"]
    assert calls() == ["b 1"]
    home("go").touch()
    repo.json("queue", "cap", "none")
    assert wait_for(lambda: repo.status()["prompts"])[0]["step"] == "land"
    assert repo.json("land", "b", exits=3, env=ORCHESTRATOR)["prompt"]
    assert calls().count("b 1") == 2  # It cost no attempt.
    wait_for(lambda: states(repo.status())["a"] == "done")


@pytest.mark.slow
def test_what_waits_on_a_proposed_card_starts_once_the_trunk_has_it(repo):
    hire(repo, AUTO + 'via = "branch"\n', mine=f"ls checks > ~/saw; {HONEST}")
    repo.json("queue", "add", brief("a"), brief("b", after=["a"]), "--agent", "mine")
    assert states(run(repo, exits=3)) == {"a": "proposed", "b": "open"}

    repo.remote.git("update-ref", "refs/heads/main", "card/a")

    assert states(run(repo)) == {"a": "done", "b": "proposed"}
    assert "a" in home("saw").read_text().split()
