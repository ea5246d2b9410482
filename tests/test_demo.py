import os

import psutil
import pytest

from agentdesk.demo.script import agentdesk
from agentdesk.demo.tour import scratch_project
from tests.world import Repo, is_running


@pytest.mark.slow
def test_without_a_terminal_the_demo_tells_what_happens_and_cleans_up(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()

    story = Repo(tmp_path).cli("demo", env={"TMPDIR": str(scratch), "AGENTDESK_ACTOR": "agent"}).stdout

    for told in (
        "The agents are scripted",
        "The person chose flac",
        "its gate said FAIL, then PASS",
        "BLOCKED, stalled at 4/9 assets",
        "which is false: 2/7",
        "git push of its branch exited 1",
        "Sent back with a false claim, failing tests, 1 comment",
        "screens would land",
        "ALARM: the main tree left main for quick-fix",
        "kept the stray commit as card restored-quick-fix",
        *(f"{card} is done: origin holds" for card in ("audio", "recipes", "screens")),
        "recipes is undone",
    ):
        assert told in story
    assert os.listdir(scratch) == []
    environments = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
    assert not [env for env in environments if env.get("TMPDIR") == str(scratch)]


@pytest.mark.slow
def test_leaving_the_demo_ends_an_agent_that_is_still_at_work():
    with scratch_project(live=True) as root:
        agentdesk(root, "new", "Add sounds", "--id", "audio")
        agentdesk(root, "start", "audio")
        processes = psutil.process_iter(["cmdline"])
        supervisors = [process.pid for process in processes if str(root) in (process.info["cmdline"] or ())]

    assert supervisors
    assert not any(map(is_running, supervisors))
    assert not root.parent.exists()
