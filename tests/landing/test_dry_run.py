"""`land --dry-run`, the summary, and answers that take effect."""

import os
import subprocess

import pytest

from agentdesk import operations
from agentdesk.landing.dry_run import dry_run
from agentdesk.project import Project
from agentdesk.tampering import find
from tests.landing.scenes import finished, kinds, state
from tests.queue.scripts import HONEST, hire, run
from tests.world import AGENTDESK, RED


def everything(repo):
    status = repo.status()
    return status["cards"], status["prompts"], repo.git("branch", "-v").stdout, repo.remote.git("show-ref").stdout


def without_a_test(repo):
    repo.commit({"checks/spare": "ok"})
    card = finished(repo, "a", {"a.txt": "a"})
    card.git("rm", "-q", "checks/spare")
    card.git("commit", "-qm", "Drop a test")
    return card


@pytest.mark.slow
def test_the_summary_says_what_would_land_stay_behind_and_go_along(repo):
    card = repo.card("Add recipes", "--id", "a")
    card.commit({"checks/recipes": "ok\n"})
    card.write({"checks/recipes": "ok\n\n"})
    repo.commit({"mine.txt": "x"}, "Half a thought")
    before = everything(repo)

    told = repo.cli("land", "a", "--dry-run").stdout

    for part in ("Add recipes", "1 file, +1 −0", "(2 passed); on the trunk, PASS (1 passed)", "Half a thought"):
        assert part in told
    assert "does not land: checks/recipes" in told
    assert everything(repo) == before
    landed = repo.json("land", "a")
    assert (kinds(landed)[-1], "without its uncommitted work" in landed["summary"]) == ("uncommitted", True)


SCENES = {
    "red": (1, lambda repo: finished(repo, "a", RED)),
    "conflict": (1, lambda repo: (finished(repo, "a", {"x": "a"}), repo.commit({"x": "b"}))),
    "a file in the way": (1, lambda repo: (finished(repo, "a", {"x": "a"}), repo.write({"x": "mine"}))),
    "a question": (3, without_a_test),
    "a red trunk": (3, lambda repo: (repo.commit(RED), finished(repo, "a", {"x": "a"}))),
    "no remote in reach": (
        3,
        lambda repo: (finished(repo, "a", {"x": "a"}), repo.git("remote", "set-url", "origin", "gone")),
    ),
}


@pytest.mark.parametrize(("exits", "set_up"), SCENES.values(), ids=list(SCENES))
def test_a_dry_run_changes_nothing_and_exits_as_the_landing_does(repo, exits, set_up):
    set_up(repo)
    before = everything(repo)

    repo.json("land", "a", "--dry-run", exits=exits)

    assert everything(repo) == before
    repo.json("land", "a", exits=exits)


@pytest.mark.slow
def test_a_yes_to_the_queues_question_lands_the_card_with_no_queue_running(repo):
    hire(repo, config="", worker=HONEST)
    repo.card("Check the tax", "--id", "tax", "--agent", "worker")
    repo.cli("run", "--until-idle", check=False)
    (prompt,) = repo.status()["prompts"]
    assert prompt["message"].startswith("Land tax?\nCheck the tax\n  · 1 file, +1 −0")

    reply = repo.json("answer", prompt["id"], "--approve")

    assert (reply["landing"]["card"]["state"], repo.remote.git("show", "main:checks/tax").stdout) == ("done", "ok\n")
    assert run(repo)["verdict"] == "PASS"


@pytest.mark.slow
def test_a_yes_lands_by_the_method_that_was_asked_about(repo):
    without_a_test(repo)
    trunk = repo.head()

    prompt = repo.json("land", "a", "--method", "squash", exits=3)["prompt"]

    keyboard, terminal = os.openpty()
    with open(keyboard), open(terminal) as stdin:
        subprocess.run([*AGENTDESK, "answer", prompt, "--approve"], cwd=repo.path, stdin=stdin, check=True)

    assert repo.remote.git("log", "--format=%P", "-1", "main").stdout.split() == [trunk]


@pytest.mark.slow
def test_a_confirmed_summary_lands_only_the_tree_that_it_showed(repo):
    card, project = without_a_test(repo), Project.open(repo.path)
    operations.confirm_landing(project, dry_run(project, "a")[1])
    card.git("revert", "--no-edit", "HEAD")

    assert repo.json("land", "a", "--approved", exits=3)["prompt"]

    operations.confirm_landing(project, dry_run(project, "a")[1])
    repo.json("land", "a", "--approved")
    assert (state(repo, "a"), repo.status()["prompts"]) == ("done", [])


@pytest.mark.slow
def test_a_search_for_shortcuts_is_reused_until_a_gate_runs_again_or_the_card_changes(repo, monkeypatch):
    card, searches, search = without_a_test(repo), [], find.find_shortcuts
    monkeypatch.setattr(find, "find_shortcuts", lambda change: searches.append(change) or search(change))

    def look(**options):
        outcome, _ = dry_run(Project.open(repo.path), "a", **options)
        return "test_removed" in [finding.kind for finding in outcome.findings], len(searches)

    card.cli("claim")
    assert look() == (True, 0)
    assert look(rerun=True) == (True, 1)
    card.commit({"checks/spare": "ok"})
    assert look() == (False, 2)
