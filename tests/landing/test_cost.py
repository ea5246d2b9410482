"""What one landing pays beside its gate: the gits that it starts, and the modules that it imports."""

import json
import subprocess
import sys

from tests.landing.scenes import finished


def test_a_landing_asks_git_little_and_imports_only_what_its_card_needs(repo, tmp_path):
    repo.json("gate")
    finished(repo, "a", {"checks/a": "ok"})
    trace = tmp_path / "trace"
    done = repo.cli("land", "a", env={"GIT_TRACE2_EVENT": trace, "PYTHONPROFILEIMPORTTIME": "1"})

    events = map(json.loads, trace.read_text().splitlines())
    # What git starts, a hook's gits included, bears its parent's id before a slash.
    gits = [event["argv"] for event in events if event["event"] == "start" and "/" not in event["sid"]]
    assert len(gits) <= 86  # With those of the supervisor, and a few to spare for other versions of git.
    assert sum("--text" in argv for argv in gits) == 1  # The push sends what the landing has just scanned.

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "agentdesk.tampering.data" in imported
    unused = ("claims.check", "gates.collect.collector", "landing.dry_run", "review.report", "tampering.in_code")
    assert imported & {"concurrent.futures", *(f"agentdesk.{name}" for name in unused)} == set()


def test_the_steps_are_imported_only_once_the_supervisor_is_starting():
    code = "import sys, agentdesk.cli.work.landing; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert imported & {"agentdesk.landing.land", "agentdesk.cards.make", "agentdesk.git.remote", "psutil"} == set()
