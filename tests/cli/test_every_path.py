"""One JSON object and the right exit status, however a command ends."""

import json
import shutil
import subprocess
import sys

import click
import pytest

from agentdesk.cli.commands import GROUPS, agentdesk, dispatch
from agentdesk.cli.reply import Reply, send
from agentdesk.project import Project
from tests.world import AGENTDESK, Repo

# `demo`, `phone`, `completion` and `schema` need no repository, and `mcp` speaks its own protocol.
APART = ("demo", "phone", "completion", "schema", "mcp")
COMMANDS = [name for group in GROUPS.values() for name in group if name not in APART]
REQUIRED_FLAGS = {"answer": ["--approve"], "new": ["x"]}


def words_for(name):
    """The shortest call that the command accepts."""
    words = [name, *REQUIRED_FLAGS.get(name, [])]
    for parameter in agentdesk.get_command(click.Context(agentdesk), name).params:
        if parameter.required:
            words += ["x"] if isinstance(parameter, click.Argument) else [parameter.opts[0], "x"]
    return words


@pytest.fixture
def call(capsys):
    """As `main` does it, in this process."""

    def call(*args):
        try:
            reply = dispatch([*args, "--json"], True)
        except (Exception, KeyboardInterrupt) as error:
            reply = Reply.of_error(error)
        return send(reply, True), json.loads(capsys.readouterr().out)

    return call


def assert_every_command_is_blocked(call, cause):
    for name in COMMANDS:
        status, told = call(*words_for(name))
        assert (status, told["verdict"]) == (3, "BLOCKED"), (name, told)
        assert cause in json.dumps(told), name
        assert told["error"]["hint"]


def test_wrong_usage_and_help(call):
    for name in ("no-such-command", "demo", *COMMANDS):
        status, told = call(name, "--no-such-flag")
        assert (status, told["verdict"], "--help" in told["error"]["hint"]) == (2, "BLOCKED", True)
    for name in COMMANDS:
        status, told = call(name, "--help")
        assert (status, f"Usage: agentdesk {name}" in told["text"]) == (0, True)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        ("true", "not in a git repository"),
        ("git init -q", "no commits yet"),
        ("git init -q --bare", "bare repository"),
        ("git init -q; echo [ >> .git/config", "bad config line"),
        ('rmdir "$PWD"', "no longer exists"),
    ],
)
def test_a_place_with_no_usable_repository(call, tmp_path, monkeypatch, make, cause):
    monkeypatch.chdir(tmp_path)
    subprocess.run(make, shell=True, check=True)
    assert_every_command_is_blocked(call, cause)
    assert not list(tmp_path.glob("**/agentdesk"))


@pytest.mark.parametrize(("fault", "cause"), [(KeyError("x"), "a bug in"), (KeyboardInterrupt(), "interrupted")])
def test_a_bug_or_an_interrupt(call, tmp_path, monkeypatch, fault, cause):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(Project, "open", fail)
    monkeypatch.setattr("agentdesk.recovery.recover.recover", fail)
    assert_every_command_is_blocked(call, cause)
    assert any("Traceback" in file.read_text() for file in tmp_path.iterdir()) == (cause == "a bug in")


def test_a_command_gets_through_a_damaged_journal(call, repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    for file in repo.path.glob(".git/agentdesk/journal.sqlite*"):
        file.write_bytes(b"garbage " * 1000)
    assert "agentdesk recover" in call("doctor")[1]["error"]["hint"]
    assert call("gate")[0] == 0


def test_nothing_runs_before_init_and_nothing_checked_is_no_pass(call, plain, tmp_path, monkeypatch):
    monkeypatch.chdir(plain.path)
    plain.gate(f"touch {tmp_path}/ran", before=f"[worktree]\nsetup = 'touch {tmp_path}/ran'")
    assert [call(*args)[0] for args in (["gate"], ["new", "x"], ["status"])] == [3, 3, 0]
    assert not (tmp_path / "ran").exists()

    plain.configure("gate = []")
    plain.cli("init")
    status, told = call("gate")
    assert (status, told["gates"], told["error"]["message"]) == (3, [], "no gates, so nothing was checked")
    assert [call(*args)[0] for args in (["gate", "nowhere"], ["gate", "main", "--dirty"], ["show", "x"])] == [2, 2, 2]
    plain.configure("gaet = []")
    assert {call(*args)[1]["error"]["hint"] for args in (["gate"], ["new", "x"], ["status"])} == {
        "Did you mean `gate`?"
    }


def test_the_real_process_prints_one_object_whatever_its_streams_and_folder(repo):
    def run(script, *args):
        done = repo.run("sh", "-c", script, "sh", *AGENTDESK, *args, check=False, env={"AGENTDESK_JSON": "1"})
        return done.returncode, json.loads(done.stdout)["verdict"]

    assert run('"$@" <&- 2>&-', "show", "nobody") == (2, "BLOCKED")
    assert run('"$@" 2< /dev/null', "gate") == (0, "PASS")  # Each write to it fails.
    assert run('mkdir gone; cd gone; rmdir "$PWD"; "$@"', "status") == (3, "BLOCKED")
    assert run('PATH=/nowhere "$@"', "status") == (3, "BLOCKED")
    assert run('ulimit -f 0; "$@"', "ask", "Go?") == (3, "BLOCKED")


def test_a_result_that_cannot_be_encoded_is_a_bug_in_one_object(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert send(Reply(fields={"odd": {(1, 2): 3}}), True) == 3
    assert "a bug in agentdesk" in json.loads(capsys.readouterr().out)["error"]["message"]


FULL_DISK = """
mount -t tmpfs -o size=4m none disk && cp -R "$1" disk/shop && cd disk/shop && shift || exit
"$@" init > /dev/null && "$@" new Before > /dev/null && "$@" gate > /dev/null || exit
echo precious > ../shop.agentdesk/cards/before/work
cat /dev/zero > ../filler
"$@" gate --rerun; "$@" new During; "$@" drop before; "$@" ask Go --timeout 0
rm ../filler
"$@" gate --rerun; "$@" new After; "$@" drop before
git show refs/agentdesk/dropped/before:work >&2
"""


@pytest.mark.slow
def test_on_a_full_disk_commands_block_and_afterwards_nothing_is_lost(plain, tmp_path):
    (tmp_path / "disk").mkdir()
    place, private = Repo(tmp_path), ("unshare", "--map-root-user", "--mount")
    if not shutil.which("unshare") or place.run(*private, "mount", "-t", "tmpfs", "x", "disk", check=False).returncode:
        pytest.skip(f"no private mounts on this {sys.platform}")
    plain.gate("sh suite.sh", "report = 'tap'")

    done = place.run(*private, "sh", "-c", FULL_DISK, "sh", plain.path, *AGENTDESK, "--json")

    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert [reply["verdict"] for reply in replies] == ["BLOCKED"] * 4 + ["PASS"] * 3
    assert all("full" in str(reply) or "No space" in str(reply) for reply in replies[:4])
    assert done.stderr.endswith("precious\n")
