"""Claude Code's adapter, on streams recorded from the real one and on streams that go wrong."""

import pytest

from agentdesk import prompts
from agentdesk.agents.consult import consult
from agentdesk.agents.runtime.ending import stop
from agentdesk.agents.worker.start import start, tell
from agentdesk.cards.make import make_card
from agentdesk.errors import Blocked, Refused
from agentdesk.project import Project
from agentdesk.queue.controls import set_cap
from agentdesk.review.panel import authors_of
from tests.agents.scenes import ended, next_prompt, session_in, transcript
from tests.desk.seat import sit_at
from tests.world import GATES, RED, Repo, until, wait_for

INIT = {"type": "system", "subtype": "init", "session_id": "talk-1", "claude_code_version": "9.0.0"}


def result(text):
    return {"type": "result", "subtype": "success", "is_error": False, "result": text, "modelUsage": {}}


def says(text, tokens):
    content, usage = [{"type": "text", "text": text}], {"input_tokens": tokens}
    return {"type": "assistant", "message": {"id": text, "model": "claude-x", "content": content, "usage": usage}}


def asks(id_, command):
    request = {"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": command}}
    return {"type": "control_request", "request_id": id_, "request": request}


@pytest.fixture
def project(repo):
    return Project.open(repo.path)


@pytest.fixture
def card(project):
    return make_card(project, "prices", agent="claude")


@pytest.mark.slow
async def test_keys_on_the_desk_take_it_from_a_new_card_to_a_true_claim(claude, project, repo):
    claude.will_replay("sent-back")
    async with sit_at(repo) as seat:
        await seat.press("c", *"prices", "tab", "enter")
        await seat.reads("Which currency?")
        await seat.press("2")
        await seat.reads("command: rm -rf checks")
        await seat.sees("prices … claude … asks a question")
        await seat.press("f", *"keep", "enter")
        await seat.reads("Change checks/prices?")
        await seat.press("y")
        await seat.reads("the like: Bash: `git add`")
        await seat.press("Y", "enter")
        await seat.reads("│ │   +ok")
        await seat.press("y")
        await seat.sees("prices … ready to land", "Allowed by a rule", "claude-sonnet-4-5 · finished · 990 tokens")

        claude.will(INIT, "!sleep 600")
        await seat.press("m", *"more", "enter")
        await seat.sees("prices … working", "> more")
        await seat.press("S", "y")
        await seat.sees("prices … blocked", "stopped by the person")

    for told in ('"Which currency?": "yen"', "said no: keep", "not ok 2 - prices", "--resume"):
        assert told in claude.heard()
    assert "skip-permissions" not in claude.heard()
    shown = repo.json("show", "prices")
    assert (shown["card"]["attempts"], shown["claim"]["state"]) == (1, "true")
    assert [session["cost_usd"] for session in shown["sessions"]] == [pytest.approx(0.0054), None]


@pytest.mark.slow
def test_a_stream_that_goes_wrong_is_never_a_finished_turn(claude, project, tools):
    def hear():
        return consult(project, "claude", "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30)

    for ending in ("rate-limited", "outage", "unavailable"):
        claude.will_replay(ending)
        assert (hear().ending, ending) == (ending, ending)
    for lines, reason in [
        ([INIT, says("All done.", 1)], "exited before its turn was over"),
        ([result("Done") | {"subtype": "some_new_way"}], "Done"),
        ([result(None)], "success"),
        ([result(" ")], "without a last message"),
        (["!head -c 50000000 /dev/zero", result("Done")], "more than 32 MB"),
    ]:
        claude.will(*lines)
        heard = hear()
        assert (heard.ending, heard.text) == ("failed", "")
        assert reason in heard.failure

    odd = [{"type": "new"}, "{broken", "[]", {"type": "assistant", "message": 7}, asks("a", "touch mended")]
    odd += [{"type": "control_request", "request_id": "b", "request": {"subtype": "new"}}]
    claude.will(INIT, *odd, says("\x1b]0;title\x07", 5), result("PASS"))
    heard = hear()
    assert (heard.text, heard.changed, heard.model, heard.usage.cost_usd) == ("PASS", False, "claude-x", None)
    with open(heard.transcript) as file:
        shown = file.read()
    assert ("Claude Code 9.0.0" in shown, shown.count("Not understood"), "\x07" in shown) == (True, 3, False)
    assert '"request_id": "b", "subtype": "error"' in claude.heard()

    (tools / "claude").unlink()
    with pytest.raises(Blocked, match="claude is not on PATH"):
        start(project, make_card(project, "one"), agent="claude")


def test_a_request_is_withdrawn_when_given_up_and_nothing_but_a_yes_allows(claude, project, card, repo, tmp_path):
    claude.will(
        INIT,
        asks("a", f"git -C '{repo.path}' reset --hard"),
        asks("b", "echo " + "x" * 300_000),
        asks("c", "touch given-up"),
        f"!{until(tmp_path / 'go')}",
        {"type": "control_cancel_request", "request_id": "c"},
        {"type": "system", "subtype": "api_retry", "error_status": 429},
        f"!{until(tmp_path / 'again')}",
        asks("d", "touch stopped"),
        "!sleep 600",
    )
    start(project, card)
    assert next_prompt(project).payload["command"] == "touch given-up"
    (tmp_path / "go").touch()
    session_in(project, card.id, "rate-limited")
    (tmp_path / "again").touch()
    last = next_prompt(project)

    stop(project, card)

    assert [prompt.state for prompt in project.journal.find(prompts.Prompt)] == ["withdrawn", "withdrawn"]
    with pytest.raises(Refused, match="withdrawn"):
        prompts.answer(project, last.id, approved=True)
    assert ("main tree, where" in claude.heard(), "too large" in claude.heard()) == (True, True)
    assert '"behavior": "allow"' not in claude.heard()


@pytest.mark.slow
def test_it_is_sent_back_three_times_at_most_and_hears_a_follow_up_first(claude, project, card, tmp_path):
    Repo(card.path).commit(RED)
    claude.will(INIT, f"!{until(tmp_path / 'go')}", *[result("All tests pass.")] * 9)
    start(project, card)
    tell(project, card, "Mind the tax.")
    (tmp_path / "go").touch()

    session, card = ended(project, card.id)

    assert (session.ending, card.state, card.attempts) == ("finished", "rework", 1)
    assert claude.heard().count("and is not finished") == 3
    assert claude.heard().index("Mind the tax.") < claude.heard().index("and is not finished")


def test_the_cap_stops_it_in_mid_turn_and_asks_each_time(claude, project, card, repo):
    repo.configure(GATES + "[cap]\ntokens = 1000\nusd = 2\n")
    claude.will(INIT, says("one", 1200), "!sleep 600", says("two", 900), says("three", 200), "!sleep 600")
    start(project.fresh(), card)

    first = next_prompt(project)
    assert "1,200 tokens, cost unknown" in first.message
    prompts.answer(project, first.id, approved=True)
    second = next_prompt(project)
    assert "2,300 tokens" in second.message
    repo.json("answer", second.id, "--allow-like", exits=1)
    prompts.answer(project, second.id, approved=False)

    session, card = ended(project, card.id)
    assert (session.ending, card.state) == ("stopped", "blocked")
    assert '"--max-budget-usd", "2.000000"' in claude.heard()
    wait_for(lambda: "reached the card's cap" in transcript(session))


def test_a_process_that_holds_its_output_open_does_not_hold_up_the_turn(claude, project):
    for last, ending in [(result("PASS"), "finished"), ("!kill -9 $PPID", "crashed")]:
        claude.will(INIT, "!sleep 600 &", last)
        assert consult(project, "claude", "reviewer", "Look.", "HEAD", card=None, timeout_seconds=10).ending == ending


@pytest.mark.slow
def test_a_follow_up_that_the_provider_or_the_cap_kept_from_the_model_is_not_lost(claude, project, card, repo):
    claude.will(INIT, says("one", 1200), result("Done."))
    start(project, card)
    ended(project, card.id)
    claude.will_replay("rate-limited")
    tell(project, card, "Mind the tax.")
    assert ended(project, card.id)[0].follow_ups == ("Mind the tax.",)

    repo.configure(GATES + "[cap]\ntokens = 1000\n")
    tell(project.fresh(), card, "And the tip.")
    prompts.answer(project, next_prompt(project).id, approved=False)
    assert ended(project, card.id)[0].follow_ups == ("Mind the tax.", "And the tip.")

    claude.will(result("Done."), result("Done."))
    start(project.fresh(), card, resume=True)
    prompts.answer(project, next_prompt(project).id, approved=True)
    assert (ended(project, card.id)[0].follow_ups, claude.heard().count("And the tip.")) == ((), 1)


def system(subtype, **fields):
    return {"type": "system", "subtype": subtype, **fields}


GOES_ON = "!: it goes on"
DELEGATES = [system("task_started", task_id="t", task_type="local_agent"), result("It is under way."), GOES_ON]
IS_BUSY = [system("session_state_changed", state="running"), result("It is under way."), GOES_ON]
IS_DONE = [system("task_notification", task_id="t"), says("PASS", 1), result("PASS"), GOES_ON]


@pytest.mark.parametrize("pause", [DELEGATES, IS_BUSY])
def test_a_result_is_only_a_pause_while_work_goes_on_in_the_background(claude, project, pause):
    def hear():
        return consult(project, "claude", "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30)

    server = system("task_started", task_id="server", task_type="local_bash")
    idle = system("session_state_changed", state="idle")
    claude.will(INIT, server, *pause, asks("late", "ls"), *IS_DONE, idle, "!cat")
    assert (hear().text, '"request_id": "late"' in claude.heard()) == ("PASS", True)

    claude.will(INIT, *pause)
    assert "exited before its turn was over" in hear().failure


def test_a_turn_that_is_promised_and_never_comes_is_not_waited_for(claude, project, monkeypatch):
    monkeypatch.setattr("agentdesk.agents.adapters.claude._WAKING_SECONDS", 0.05)
    claude.will(INIT, *IS_BUSY, "!cat")
    assert consult(project, "claude", "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30).ending == "finished"


def test_neither_a_shell_in_the_background_nor_a_heartbeat_keeps_a_turn_going(claude, project, repo, monkeypatch):
    monkeypatch.setattr("agentdesk.agents.adapters.claude._EXIT_SECONDS", 0.05)
    beating = """!while echo '{"type": "keep_alive"}'; do sleep 0.1; done"""
    claude.will(INIT, result("PASS"), GOES_ON, beating)
    assert consult(project, "claude", "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30).text == "PASS"

    repo.configure(GATES + "[agent.claude]\nstall_seconds = 0.5\n")
    claude.will(INIT, beating)
    heard = consult(project.fresh(), "claude", "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30)
    assert heard.ending == "stalled"


def test_a_limit_is_known_by_its_code_or_by_its_words(claude, project):
    coded = says("Not now", 0) | {"error": "rate_limit"}
    for *lines, words in [(coded, "Not now"), ("You've hit your session limit · resets 3pm",)]:
        claude.will(INIT, *lines, result(words) | {"is_error": True})
        heard = consult(project, "claude", "reviewer", "Look.", "HEAD", card=None, timeout_seconds=30)
        assert heard.ending == "rate-limited"


def test_it_is_given_what_the_total_cap_leaves_and_stops_there_at_no_cost(claude, project, card, repo):
    repo.configure(GATES + "[cap]\nusd = 2\n")
    set_cap(project, "0.5")
    claude.will(INIT, result(None) | {"subtype": "error_max_budget_usd", "modelUsage": {"x": {"costUSD": 0.6}}})
    start(project.fresh(), card)

    session, card = ended(project, card.id)

    assert (session.ending, card.state, card.attempts) == ("capped", "rework", 0)
    assert '"--max-budget-usd", "0.500000"' in claude.heard()
    claude.will(INIT, result("Done."))
    start(project, card)  # The person knows.
    assert ended(project, card.id)[0].ending == "finished"


def test_each_family_that_answered_is_an_author(claude, project, card, tmp_path):
    swapped = says("two", 1)
    swapped["message"]["model"] = "gpt-5"
    claude.will(INIT, says("one", 1), f"!{until(tmp_path / 'go')}", swapped, result("Done."))
    start(project, card)
    wait_for(lambda: session_in(project, card.id, "working").model)
    (tmp_path / "go").touch()

    assert authors_of(project, ended(project, card.id)[1]) == {"claude": "anthropic", "claude as openai": "openai"}
