"""Another agent goes on when a provider is out, or at its limit."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from agentdesk.agents.adapters.failures import failure_of_exit, notice_in
from agentdesk.agents.runtime.instructions import add_note
from agentdesk.agents.session import sessions_of
from agentdesk.agents.transcript import Transcript
from agentdesk.agents.worker.fallback import line_up
from agentdesk.agents.worker.loop import work
from agentdesk.agents.worker.start import start, tell
from agentdesk.cards.make import make_card
from agentdesk.errors import WrongUsage
from agentdesk.journal.events import Event, now
from agentdesk.project import Project
from agentdesk.queue.controls import usd_left
from agentdesk.review.panel import authors_of
from agentdesk.worker_main import check_claim
from tests.agents.scenes import ended
from tests.queue.scripts import AUTO, HONEST, PREAMBLE, brief, home, run
from tests.world import GATES

LIMIT = 'echo Working >&2; echo "You\'ve hit your session limit · resets 3pm"; exit 1'
OUTAGE = "echo Working; echo 'API Error: 529 Overloaded' >&2; exit 1"


def with_agents(repo, config="", **agents):
    """Each agent is its script and its `fallback`, and is a family of its own."""
    for name, (script, fallback) in agents.items():
        home(f"{name}.sh").write_text(f'{PREAMBLE}cat "$AGENTDESK_PROMPT" > ~/told-{name}\n{script}\n')
        config += f'[agent.{name}]\nrun = "sh ~/{name}.sh"\nfamily = "{name}s"\nfallback = {fallback}\n'
    repo.configure(config + GATES)
    return Project.open(repo.path)


def endings(project, id_):
    return [(session.agent, session.ending) for session in sessions_of(project, id_)]


@pytest.mark.slow
def test_the_next_agent_goes_on_with_all_that_the_first_had_at_no_cost(repo):
    project = with_agents(
        repo,
        first=(f"check half ok; touch draft; {LIMIT}", ["codex", "second"]),  # Codex is not installed
        second=(OUTAGE, ["first", "third"]),
        third=(f"rm draft && {HONEST}", []),
    )
    card = make_card(project, "Price the soup")
    add_note(project, card, "Leeks are dear")

    start(project, card, agent="first", instructions="Mind the salt")
    _, card = ended(project, card.id)

    assert endings(project, card.id) == [("first", "rate-limited"), ("second", "outage"), ("third", "finished")]
    assert (card.state, card.attempts, card.agent) == ("claimed", 1, "third")
    told = ("Price the soup", "Leeks are dear", "Mind the salt", "Committed: Check half", "Not committed: draft")
    assert [words for words in told if words not in home("told-third").read_text()] == []
    assert authors_of(project, card) == {"first": "firsts", "third": "thirds"}


@pytest.mark.slow
def test_a_circle_ends_and_the_next_start_passes_over_a_limit_that_is_known_to_last(repo):
    project = with_agents(repo, first=(LIMIT, ["second"]), second=(OUTAGE, ["first"]))
    card = make_card(project, "a", agent="first")

    tell(project, card, "Use leeks")
    _, card = ended(project, "a")

    assert (card.state, card.attempts) == ("rework", 0)
    assert endings(project, "a") == [("first", "rate-limited"), ("second", "outage")]
    assert "Use leeks" in home("told-second").read_text()
    assert sessions_of(project, "a")[-1].follow_ups == ("Use leeks",)

    limited = replace(sessions_of(project, "a")[0], id="s0", card=None, ended_at=now(), retry_at=now() + timedelta(1))
    project.journal.add(Event.AGENT_EXITED, limited)
    session = start(project, card)
    assert (session.agent, session.stands_in_for) == ("second", "first")
    ended(project, "a")


@pytest.mark.slow
def test_a_retry_goes_back_to_the_cards_own_agent_whose_own_failure_is_not_handed_on(repo):
    own = f"mkdir ~/limited 2>/dev/null && {{ {LIMIT}; }}; mkdir ~/failed && exit 1; {HONEST}"
    project = with_agents(repo, AUTO, first=(own, ["second"]), second=("echo 'No idea'; exit 1", []))
    repo.json("queue", "add", brief("a"), "--agent", "first")

    (card,) = run(repo)["cards"]

    assert (card["state"], card["attempts"]) == ("done", 3)
    assert [agent for agent, _ in endings(project, "a")] == ["first", "second", "first", "first"]


def test_a_cli_that_waits_out_a_limit_for_too_long_is_relieved(repo, claude, monkeypatch):
    project = with_agents(repo, '[agent.claude]\nfallback = ["second"]\n', second=(HONEST, []))
    claude.will({"type": "system", "subtype": "api_retry", "error_status": 429}, "!sleep 600")
    # The first supervisor runs here, where its minute can be cut short.
    monkeypatch.setattr("agentdesk.agents.worker.loop._PATIENCE_SECONDS", 0)
    with monkeypatch.context() as patch:
        locks = []
        patch.setattr("agentdesk.agents.worker.start.launch", lambda _project, _session, lock: locks.append(lock))
        session = start(project, make_card(project, "a", agent="claude"))
    with locks[0]:
        work(project, session, check_claim, usd_left)

    _, card = ended(project, "a")

    assert endings(project, "a") == [("claude", "rate-limited"), ("second", "finished")]
    assert (card.state, card.attempts) == ("claimed", 1)


def test_a_note_begins_a_line_though_the_agent_died_in_the_middle_of_one(tmp_path):
    log = Transcript(tmp_path / "log")
    log.noted("began")
    log.printed("half a li")
    log.noted("crashed")
    assert log.last_output() == ["◆ began", "half a li", "◆ crashed"]


@pytest.mark.parametrize("script", [LIMIT.replace("exit 1", "exit 0"), "echo 'Rate limit exceeded' >&2"])
def test_a_wrapper_that_exits_0_after_a_notice_has_not_finished(repo, script):
    project = with_agents(repo, first=(script, []))
    start(project, make_card(project, "a", agent="first"))
    session, card = ended(project, "a")
    assert (session.ending, card.state, card.attempts) == ("rate-limited", "rework", 0)


def test_a_fallback_that_is_no_agent_is_refused_before_it_is_needed(repo):
    project = with_agents(repo, first=("true", ["first", "second", "gemini"]), second=("true", ["cdoex"]))
    with pytest.raises(WrongUsage, match=r"no agent 'cdoex', which `fallback` in \[agent.second\] names"):
        start(project, make_card(project, "a", agent="first"))
    assert "no agent 'cdoex'" in repo.cli("doctor", check=False).stdout

    project = with_agents(repo, first=("true", ["first", "second", "gemini"]), second=("true", ["codex", "first"]))
    assert [agent.name for agent in line_up(project, "first")] == ["first", "second", "gemini", "codex"]


LAST_WORDS = {
    "You've hit your session limit · resets 3pm (Europe/London)": "rate-limited",
    "You’ve hit your weekly limit\n/upgrade to increase your usage": "rate-limited",
    "5-hour limit reached ∙ resets 2am": "rate-limited",
    "Claude AI usage limit reached|1767225600": "rate-limited",
    "ERROR: You've hit your usage limit. Try again at 3:15 PM.\ntokens used\n1,204": "rate-limited",
    "Error: 429 Too Many Requests\nPlease try again later.": "rate-limited",
    "TerminalQuotaError: You have exhausted your capacity on this model.\n    at classify (a.js:1)\n}": "rate-limited",
    '{\n  "error": {\n    "code": 429,\n    "details": []\n  }\n}': "rate-limited",
    "litellm.RateLimitError: slow down": "rate-limited",
    "This request would exceed your organization's rate limit of 30,000 input tokens per minute": "rate-limited",
    "You have reached your specified API usage limits": "rate-limited",
    "Resource has been exhausted (e.g. check quota).": "rate-limited",
    "ThrottlingException: Rate exceeded": "rate-limited",
    "API Error: Request rejected (429)": "rate-limited",
    "Limit reached · resets 3pm": "rate-limited",
    "2026-01-01T00:00:00Z ERROR rate limit exceeded\nRetrying in 5 s\nRetries exhausted\nDone.": "rate-limited",
    "502 Bad Gateway": "outage",
    "Service temporarily unavailable": "outage",
    "openai.APIConnectionError: Connection error.": "outage",
    "Request timed out.": "outage",
    "Incorrect API key provided": "unavailable",
    "Expected status code 429 but got 200": "failed",
    "limiter::rate_limited ... FAILED": "failed",
    "  ✕ returns 429 Too Many Requests (5 ms)": "failed",
    "  ● rate limit exceeded › returns 429": "failed",
    "ERROR tests/test_a.py::test_get - RateLimitError: too many requests": "failed",
    "ImportError: cannot import name 'RateLimitError'": "failed",
    "error: call of overloaded 'f(int)' is ambiguous": "failed",
    "OSError: [Errno 122] Disk quota exceeded": "failed",
    "I could not implement the usage limit": "failed",
    "Credit balance is too low": "unavailable",
    "ERROR: stream disconnected before completion: error sending request": "outage",
    "API Error: 529 Overloaded\nSee https://status.example.org": "outage",
    "API Error: 429\nRetried, and went on\nI could not mend the parser": "failed",
    "Added a test of the usage limit\nTotal: 3 files": "failed",
    "FAILED test_api.py::test_get - assert status 429 == 200": "failed",
    "E   RateLimitError: too many requests\n    at the end": "failed",
    "": "failed",
}


def test_a_limit_is_recognised_from_the_last_words():
    assert {words: failure_of_exit(1, words.splitlines()).ending for words in LAST_WORDS} == LAST_WORDS


def test_after_a_clean_exit_only_a_bare_notice_is_a_limit():
    notices = [
        "You've hit your limit · resets 4pm",
        "API Error: 429 {}",
        "Rate limit exceeded.",
        "■ Usage limit reached",
    ]
    reports = ["Rate limit exceeded is now retried", "Error 429 is handled", "It says: You've hit your limit", "Done"]
    assert [line for line in notices + reports if notice_in(line)] == notices
