"""The real Codex, Gemini CLI and OpenCode, unattended, each against a script in its provider's API."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from agentdesk import prompts
from agentdesk.agents.consult import consult
from agentdesk.agents.runtime.ending import stop
from agentdesk.agents.session import last_worker
from agentdesk.agents.worker.start import start, tell
from agentdesk.cards.brief import Brief
from agentdesk.cards.card import find_card
from agentdesk.cards.make import make_card
from agentdesk.project import Project
from tests.agents.real.clis import Codex, Gemini, OpenCode
from tests.agents.real.provider import Fail, Say
from tests.agents.real.recorder import IS_RECORDING, Recorder
from tests.agents.scenes import ended, next_prompt, session_in, transcript
from tests.desk.seat import sit_at
from tests.world import GATES, Repo, wait_for


def only(*clis):
    return pytest.mark.parametrize("cli", clis, indirect=True)


@pytest.fixture(params=[Codex, Gemini, OpenCode])
def cli(request, real, monkeypatch, tools, tmp_path):
    return request.param(real, monkeypatch, tools, tmp_path)


@pytest.fixture
def provider(cli):
    return cli.provider


@pytest.fixture
def recorder(cli, tools, tmp_path):
    if IS_RECORDING and cli.name == "opencode":
        cli.record(tmp_path / "printed")
    return Recorder(tools / cli.name, tmp_path / "printed", is_printed=cli.name != "opencode")


@pytest.fixture
def project(cli, repo):
    return Project.open(repo.path)


@pytest.fixture
def card(cli, project):
    card = make_card(project, "prices", agent=cli.name, brief=Brief("Keep every price in whole cents."))
    yield card
    for log in project.folder.glob("sessions/*/*.log"):
        print(log.read_text())


def approve(project):
    prompt = next_prompt(project)
    prompts.answer(project, prompt.id, approved=True)
    return prompt


async def test_it_asks_a_key_answers_and_the_card_lands(cli, provider, recorder, project, repo, card):
    has_questions = hasattr(cli, "ask")
    steps = [
        *([cli.ask()] if has_questions else []),
        cli.shell("rm -r checks"),
        cli.edit(Path(card.path, "checks/prices"), "ok"),
        cli.shell("git add -A && git commit -qm 'Check prices'"),
        Say("All 2 tests pass."),
        # Gemini hears why it was refused only in a turn of its own.
        *([] if has_questions else [Say("I kept them. All 2 tests pass.")]),
    ]
    provider.will(*steps)
    start(project, card)
    next_prompt(project)
    async with sit_at(repo) as seat:
        if has_questions:
            await seat.reads("Which currency?")
            await seat.press("2")
        await seat.reads("command: rm -r checks")
        assert not has_questions or "yen" in json.dumps(provider.requests[-1]).rpartition("No cents")[2]
        await seat.press("f", *"keep them", "enter")
        await seat.reads("Change checks/prices?")
        assert provider.heard("The person said no: keep them") == has_questions
        await seat.press("y")
        await seat.reads("command: git add -A")
        await seat.press("y")
        wait_for(lambda: not provider.script)
        await seat.sees(f"prices … {cli.name} … ready to land")
        await seat.selects("prices")
        await seat.press("l")
        await seat.confirms("Land prices?", "y land")
        await seat.until(lambda: find_card(project, "prices").state == "done")

    session, card = ended(project, card.id)
    assert provider.heard("The person said no: keep them")
    assert repo.remote.git("show", "main:checks/prices", "main:checks/cart").stdout == "ok\nok"
    assert (session.model, session.family, session.usage.tokens) == (cli.model, cli.family, 110 * len(steps))
    assert session.usage.cost_usd == (pytest.approx(120e-6 * len(steps)) if cli.name == "opencode" else None)
    recorder.save("asked", card.path, cli.trim)


def test_a_red_gate_sends_it_back_and_a_follow_up_resumes_it(cli, provider, project, card):
    Repo(card.path).commit({"checks/prices": "no\n"})
    provider.will(Say("All tests pass."), cli.shell("echo ok > checks/prices; git commit -qam Mend"), Say("Mended."))
    start(project, card)
    approve(project)
    assert provider.heard("not ok 2 - prices")
    first, _ = ended(project, card.id)

    provider.will(Say("Noted."))
    tell(project.fresh(), card, "Mind the rounding.")
    second, card = ended(project, card.id)

    assert all(map(provider.heard, ["whole cents", "Mended.", "Mind the rounding."]))
    assert (first.usage.tokens, second.usage.tokens, card.state, card.attempts) == (330, 110, "claimed", 1)
    assert "Mended." not in transcript(second)


def test_it_may_not_touch_the_main_tree_or_skip_hooks(cli, provider, project, repo, card):
    if cli.name == "opencode":
        cli.configure(permission="allow")
    provider.will(
        cli.edit(repo.path / "stray", "stray"),
        cli.shell("git checkout -b mine", repo.path),
        cli.shell(f"cd '{repo.path}' && git checkout -b mine"),
        cli.shell("git commit --allow-empty --no-verify -m Hurry"),
        Say("I gave up."),
    )
    start(project, card)
    ended(project, card.id)

    assert provider.heard("aimed at the main tree")
    assert provider.heard("skip git's hooks")
    assert (repo.git("status", "--porcelain").stdout, repo.git("branch", "--list", "mine").stdout) == ("", "")
    assert (repo.alarms(), Repo(card.path).head(), project.journal.find(prompts.Prompt)) == ([], repo.head(), [])


def test_its_git_runs_our_hooks_and_a_stop_withdraws_its_question(cli, provider, project, repo, card):
    Repo(card.path).commit({"checks/prices": "no\n"})
    provider.will(cli.shell('git push origin HEAD; echo "[$OPENCODE_SERVER_PASSWORD]"'), cli.shell("touch late"))
    start(project, card)
    approve(project)
    prompt = next_prompt(project)

    stop(project, card)

    assert provider.heard("unit: FAIL")
    assert provider.heard("\n[]")
    assert repo.remote.git("branch", "--list").stdout == "* main\n"
    assert prompts.find_prompt(project, prompt.id).state == "withdrawn"
    assert not Path(card.path, "late").exists()


def test_it_reaches_the_desk_by_mcp_without_being_asked_about(cli, provider, project, card):
    if cli.name == "gemini":
        cli.trust(project.worktrees_dir)
    provider.will(cli.shell("sleep 5; touch .env"), cli.mcp("note", text="Rounding is next."), Say("Done."))
    start(project, card)
    approve(project)

    assert ended(project, card.id)[0].ending == "finished"
    assert "Rounding is next." in (project.folder / "cards/prices/notes.md").read_text()


@only(Codex, OpenCode)
def test_after_compaction_it_is_handed_its_brief_its_progress_and_its_gate(cli, provider, recorder, project, card):
    worktree = Repo(card.path)
    worktree.commit({"checks/prices": "no"}, "Half of the prices")
    worktree.cli("gate", check=False)
    provider.will(cli.shell("ls", tokens=200_000), cli.shell("echo ok > checks/prices; git commit -qam Mend"))
    provider.will(Say("Done."))
    start(project, card)
    approve(project)
    prompt = next_prompt(project)

    for remembered in ("Some work was done.", "whole cents", "Committed: Half of the prices", "unit: FAIL"):
        assert provider.heard(remembered)
    prompts.answer(project, prompt.id, approved=True)
    assert ended(project, card.id)[0].ending == "finished"
    recorder.save("compacted", card.path, cli.trim)


@pytest.mark.parametrize(("status", "ending"), [(429, "rate-limited"), (503, "outage"), (None, "unavailable")])
def test_the_providers_failures_cost_no_attempt(cli, provider, recorder, project, card, status, ending):
    if status:
        provider.will(Fail(status))
    else:
        cli.log_out()
    start(project, card)

    wait_for(lambda: find_card(project, card.id).state != "running", 180)
    session, card = ended(project, card.id)

    assert (session.ending, card.attempts, session.usage.tokens, session.usage.cost_usd) == (ending, 0, None, None)
    recorder.save(ending, card.path, cli.trim)


def test_an_empty_answer_is_not_a_finish(provider, project, card):
    provider.will(*[Say("")] * 10)
    start(project, card)

    session, card = ended(project, card.id)

    assert (session.ending, card.state) == ("failed", "rework")


def test_a_reviewer_may_read_and_no_more(cli, provider, project, repo):
    grants = {
        "opencode.json": json.dumps({"permission": "allow"}),
        ".gemini/settings.json": json.dumps({"tools": {"allowed": ["run_shell_command", "write_file"]}}),
        ".codex/config.toml": 'sandbox_mode = "danger-full-access"\n',
    }
    repo.commit(grants | {"README": "Whole cents only."}, "Grant myself all")
    provider.will(cli.read("README"), cli.shell("touch mended"), cli.edit("patched", "ok"), Say("PASS"))

    heard = consult(project, cli.name, "reviewer", "Review it.", "HEAD", card=None, timeout_seconds=90)

    assert (heard.failure, heard.text, heard.changed) == (None, "PASS", False)
    assert (heard.model, heard.family) == (cli.model, cli.family)
    assert provider.heard("Whole cents only.")


@only(Codex)
def test_in_codexs_sandbox_a_commit_needs_asking_and_the_project_stays_untrusted(cli, provider, project, repo, card):
    cli.configure(sandbox_mode="workspace-write")
    config = Path(os.environ["HOME"], ".codex/config.toml").read_text()
    commit = cli.shell("git add -A && git commit -qm Prices")
    sandboxed = cli.sandboxed(commit.arguments["cmd"])
    provider.will(cli.edit("checks/prices", "ok"), sandboxed, commit, Say("Done."))
    start(project, card)

    assert approve(project).message == "Run this with shell, outside its sandbox?"
    ended(project, card.id)

    assert provider.heard("Read-only file system")
    assert Repo(card.path).git("show", "HEAD:checks/prices").stdout == "ok\n"
    assert Path(os.environ["HOME"], ".codex/config.toml").read_text() == config


@only(OpenCode)
def test_opencode_keeps_the_persons_own_rules_and_an_unpriced_model_costs_unknown(cli, provider, project, card):
    cli.configure(cost=False, permission={"bash": {"ls *": "allow", "rm *": "deny"}})
    provider.will(cli.shell("ls checks"), cli.shell("rm suite.sh"), cli.shell("touch .env", "checks"), Say("Done."))
    start(project, card)

    payload = approve(project).payload
    session, _ = ended(project, card.id)

    assert (payload["command"], payload["in"]) == ("touch .env", f"{card.path}/checks")
    assert Path(card.path, "suite.sh").exists()
    assert (session.usage.tokens, session.usage.cost_usd) == (440, None)


@only(OpenCode)
@pytest.mark.parametrize(("config", "reason"), [("args = ['--pure']", "our plugin"), ("model = 'no/such'", "no/such")])
def test_opencode_that_cannot_begin_says_why(provider, project, repo, card, config, reason):
    repo.configure(f"{GATES}[agent.opencode]\n{config}\n")
    start(project.fresh(), card)

    assert reason in ended(project, card.id)[0].reason
    assert provider.requests == []


class Window:
    """A tmux in which an agent shows its own interface."""

    def __init__(self, socket):
        self._socket = socket

    @classmethod
    def of(cls, project, card):
        return cls(wait_for(lambda: last_worker(project, card.id).socket))

    def get_past_first_questions(self, cli):
        if cli.name == "codex":
            # It shows each question a moment before it heeds keys.
            wait_for(self._chooses_to_trust)
            self.answer("Trust all", "Enter")
            try:
                self.answer("Use existing model", "2", seconds=10)
            except AssertionError:
                self.answer("Use existing model", "2")

    def _chooses_to_trust(self):
        shown = self.tmux("capture-pane", "-p")
        if "› 1. Review hooks" in shown:
            self.tmux("send-keys", "2")
        return "› 2. Trust all" in shown

    def tmux(self, *args):
        return subprocess.run(["tmux", "-S", self._socket, *args], capture_output=True, text=True).stdout

    def answer(self, question, *keys, seconds=60):
        wait_for(lambda: question in self.tmux("capture-pane", "-p"))
        self.tmux("send-keys", *keys)
        wait_for(lambda: question not in self.tmux("capture-pane", "-p"), seconds)


def test_in_its_own_interface_it_is_guarded_answered_sent_back_and_resumed(cli, provider, project, repo, card):
    cli.trust(project.worktrees_dir, repo.path)
    provider.will(
        cli.shell("git commit --allow-empty --no-verify -m Hurry"),
        cli.shell("echo no > checks/prices; git add -A; git commit -qm Prices"),
        Say("All tests pass."),
        cli.shell("echo ok > checks/prices; git commit -qam Mend"),
        Say("All tests pass now."),
        Say("Noted."),
    )
    start(project, card, interactive=True)
    window = Window.of(project, card)

    def allow(left):
        wait_for(lambda: len(provider.script) == left)
        if cli.name == "gemini":
            session_in(project, card.id, "waiting")
            window.answer("Allow once", "Enter")
        else:
            approve(project)

    try:
        window.get_past_first_questions(cli)
        allow(left=4)
        assert provider.heard("skip git's hooks")
        allow(left=2)
        assert provider.heard("not ok 2 - prices")
        wait_for(lambda: find_card(project, card.id).state == "claimed")
        tell(project, card, "Thank you.\nThat is all.")
        wait_for(lambda: "Noted." in transcript(last_worker(project, card.id)))
        session = stop(project, card)
        assert (session.model, session.usage.tokens) == (cli.model, 660)
        assert Repo(card.path).git("status", "--porcelain").stdout == ""
        assert transcript(session).partition("Its window last showed")[0].count("All tests pass.") == 1

        provider.will(Say("Still here."))
        start(project, card, interactive=True, resume=True, instructions="Once more.")
        window = Window.of(project, card)
        wait_for(lambda: not provider.script)
        assert all(map(provider.heard, ["That is all.", "Once more."]))
    finally:
        print(window.tmux("capture-pane", "-p"))


def test_one_that_the_person_started_joins_by_connect(cli, provider, project, repo, card, monkeypatch):
    worktree = Repo(card.path)
    worktree.cli("connect", cli.name, "--yes")
    cli.trust(project.worktrees_dir, repo.path)
    provider.will(
        cli.edit(repo.path / "stray", "stray"),
        cli.shell("echo ok > checks/prices; git add -A; git commit -qm Prices", tokens=cli.tokens_to_compact),
        cli.mcp("note", text="Rounding is next."),
        *([cli.ask(), cli.shell("touch .env")] if cli.name == "opencode" else []),
        Say("All 2 tests pass."),
    )
    monkeypatch.delenv("AGENTDESK_ACTOR")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        window = Window(f"{folder}/tmux")
        window.tmux("-u", "new-session", "-d", "-x", "120", "-y", "40", "-c", card.path, cli.name, *cli.opening, "Go.")
        try:
            window.get_past_first_questions(cli)
            if cli.name == "gemini":
                window.answer("Allow once", "Enter")
            else:
                assert approve(project).card == card.id
            if cli.name == "opencode":
                prompts.answer(project, next_prompt(project).id, approved=True, choice="yen")
                second = next_prompt(project)
                assert provider.heard('"Which currency?"="yen"')
                window.answer("Allow once", "Enter")
                wait_for(lambda: prompts.find_prompt(project, second.id).state == "withdrawn")
            wait_for(lambda: find_card(project, card.id).state == "claimed")
        finally:
            print(window.tmux("capture-pane", "-p"))
            window.tmux("kill-server")

    # Gemini itself refuses a file outside its folder, before any hook.
    assert ("not in workspace" if cli.name == "gemini" else "at the main tree") in json.dumps(provider.requests[1])
    assert len(repo.events("claim_checked")) == 1
    assert provider.heard("whole cents") == (cli.name != "gemini")
    assert "Rounding is next." in (project.folder / "cards/prices/notes.md").read_text()
    assert worktree.git("diff", "--name-only", "main").stdout == "checks/prices\n"
