import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from agentdesk.cards import drop
from agentdesk.cards.card import find_card
from agentdesk.errors import Blocked
from agentdesk.processes.supervise import Limits
from agentdesk.project import Project
from tests.projects.kit import OUTSIDE, bench_of, gates, lands, recipe, set_up
from tests.world import is_running, wait_for

pytestmark = pytest.mark.slow

# Debian keeps the server off PATH.
SEARCH = os.pathsep.join([*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))), OUTSIDE["PATH"]])
# Each fails if another run is using its database.
ALONE = "psql -v ON_ERROR_STOP=1 -c 'create table busy ()' -c 'select pg_sleep(0.4)' -c 'drop table busy'"


class Server:
    def __init__(self, folder):
        self.folder = folder
        # PostgreSQL refuses to run as root.
        self.options = {"cwd": folder, "user": "nobody" if os.geteuid() == 0 else None}
        if self.options["user"]:
            shutil.chown(folder, "nobody")
        subprocess.run(["initdb", "--no-sync", "-A", "trust", "-U", "shop", "data"], check=True, **self.options)

    def start(self):
        flags = ("-D", "data", "-F", "-h", "127.0.0.1", "-k", "", "-p", os.environ["PGPORT"])
        self.process = subprocess.Popen(["postgres", *flags], **self.options)
        wait_for(lambda: subprocess.run(["pg_isready", "-q"]).returncode == 0)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def databases(self):
        query = "select datname from pg_database where datname like 'shop%'"
        return set(subprocess.check_output(["psql", "-Atc", query, "postgres"], text=True).split())


@pytest.fixture
def server(monkeypatch):
    if not (initdb := shutil.which("initdb", path=SEARCH)):
        pytest.skip("no PostgreSQL server is installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        monkeypatch.setenv("PGPORT", str(probe.getsockname()[1]))
    monkeypatch.setenv("PGHOST", "127.0.0.1")
    monkeypatch.setenv("PGUSER", "shop")
    monkeypatch.setenv("PATH", f"{Path(initdb).resolve().parent}:{os.environ['PATH']}")
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder)
        server.start()
        yield server
        server.stop()


def test_a_database_that_is_down_or_shared_is_never_taken_for_a_bug(plain, server):
    plain.run("createdb", "staging")
    config = recipe("PostgreSQL") + "[bench]\nparallel = 2\n"
    set_up(plain, config, {"test.sh": ALONE, "migrate.sh": ALONE})
    card = plain.card("tax")
    card.commit({"tax.sql": ""})

    both = [tree.start("gate") for tree in (plain, card)]
    assert [each.wait() for each in both] == [0, 0]
    assert server.databases() == {"shop_1", "shop_2", "shop_65"}

    card.commit({"tip.sql": ""})
    server.stop()
    assert "requires `pg_isready`" in plain.json("land", "tax", exits=3)["error"]["message"]
    server.start()
    assert lands(plain, "tax")
    assert server.databases() == {"shop_1", "shop_2"}


def test_slots_and_ports_last_from_setup_to_teardown(repo, tmp_path):
    log = tmp_path / "log"
    say = "echo {} $AGENTDESK_SLOT $AGENTDESK_PORT-$AGENTDESK_PORT_LAST >> " + str(log)
    # A setup that edits a tracked file serves one run only, and must still be torn down.
    worktree = f"[worktree]\nsetup = '{say.format('up')}; echo >> suite.sh'\nteardown = '{say.format('down')}'"
    repo.gate(say.format("run"), before=worktree)
    repo.cli("gate")
    (bench_of(repo) / ".git").unlink()
    repo.cli("gate", "--rerun")
    assert log.read_text().splitlines() == [f"{step} 1 20010-20019" for step in ("up", "run", "down", "up", "run")]

    log.unlink()
    repo.card("first").commit({"checks/tax": "ok"})
    assert lands(repo, "first")  # Its worktree has an edit, so it stays, and keeps its slot.
    repo.card("second")
    repo.cli("drop", "second")
    cards = [line for line in log.read_text().splitlines() if int(line.split()[1]) > 64]
    assert cards == ["up 65 20650-20659", "up 66 20660-20669", "down 66 20660-20669"]


def test_a_probe_or_a_teardown_that_hangs_is_ended_and_named(repo, tmp_path, monkeypatch):
    hang = f"echo $$ > {tmp_path}/pid; exec sleep 600"
    repo.gate("true", f"requires = '{hang}'\nstall_seconds = 0.3", before=f"[worktree]\nteardown = '{hang}'")

    assert gates(repo, exits=3)["unit"]["reason"].endswith("sleep 600`, which stalled")
    assert not is_running(int((tmp_path / "pid").read_text()))

    card, project = repo.card("tax"), Project.open(repo.path)
    monkeypatch.setattr(drop, "TEARDOWN_LIMITS", Limits(0.3, 60))
    with pytest.raises(Blocked, match="teardown stalled"):
        drop.drop_card(project, find_card(project, "tax"))
    assert card.path.exists()
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_a_benchs_teardown_that_hangs_blocks_one_run(repo, tmp_path):
    repo.gate("true", "stall_seconds = 1", before="[worktree]\nteardown = 'echo stopping; exec sleep 600'")
    repo.cli("gate")
    (bench_of(repo) / ".git").unlink()

    assert gates(repo, "--rerun", exits=3)["unit"]["reason"] == "the old bench's teardown stalled: stopping"
    assert gates(repo, "--rerun")["unit"]["verdict"] == "PASS"
