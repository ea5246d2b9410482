"""The push rules and the waivers, in process: a real repository, and gate results that are already in the journal."""

import os
import random
import shutil

import msgspec
import pytest

from agentdesk.caller import AGENT, ORCHESTRATOR, PERSON, Caller
from agentdesk.cards.card import Card
from agentdesk.errors import Refused, WrongUsage
from agentdesk.fastpath import HookArgs
from agentdesk.fastpath.ref_updates import Update, parse_updates
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.gates.run import Keys, Run
from agentdesk.git.repository import commit_of, tree_of
from agentdesk.guard.alarm import raise_alarm
from agentdesk.guard.push.judge import is_gated, judge_push
from agentdesk.guard.push.plan import remember_plan
from agentdesk.guard.push.waivers import (
    Override,
    Waiver,
    grant_override,
    is_excused,
    override_for,
    spend_waivers,
    waive,
    waived_tests,
)
from agentdesk.hook.cached import is_cleared
from agentdesk.journal.events import Event, now
from agentdesk.project import Project, Setup
from agentdesk.verdict import Verdict
from tests.world import Repo

PASS, FAIL, BLOCKED = Verdict
MAIN, TOPIC = "refs/heads/main", "refs/heads/topic"
GATES = "".join(f"[[gate]]\nname = '{name}'\nrun = 'exit 127'\n" for name in ("unit", "lint"))


def build(path):
    """The remote has `base`, and main is at `green`. Each other tag is one commit on from `base`."""
    repo = Repo.create(path)
    repo.git("tag", "base")
    repo.git("tag", "blob", "HEAD:suite.sh")
    submodule = f'[submodule "lib"]\npath = lib\nurl = {repo.remote.path}\n'
    repo.git("config", "submodule.lib.url", repo.remote.path)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    changes = {"unpublished": {".gitmodules": submodule}, "artefact": {"shop.bin": "made"}}
    for tag, files in (changes | {name: {"shop": name} for name in ("red", "unchecked", "green")}).items():
        repo.commit(files)
        repo.git("tag", tag)
        repo.git("reset", "-q", "--hard", "HEAD" if tag == "green" else "base")


@pytest.fixture
def shop(tmp_path_factory, tmp_path):
    built = tmp_path_factory.getbasetemp() / "push-rules" / "shop"
    if not built.exists():
        build(built)
    repo = Repo(shutil.copytree(built, tmp_path / "shop", ignore=shutil.ignore_patterns("*.sample")))
    repo.configure(f"{GATES}[scan]\nartefacts = ['*.bin']\n[push]\nungated = ['wip/*']\n")
    project = Project.open(repo.path)
    project.journal.add(
        Event.HOOKS_INSTALLED, Setup(state="installed", main_tree=str(repo.path), trunk="main", remote="origin")
    )
    for tag, verdict in {"base": PASS, "green": PASS, "red": FAIL, "unchecked": BLOCKED}.items():
        tree, keys = tree_of(repo.path, tag), Keys(project, project.config.worktree)
        for gate, its in zip(project.config.gate, (verdict, PASS), strict=True):
            project.journal.add(Event.GATE_FINISHED, run_of(its, id=keys.of(gate, tree), gate=gate.name, tree=tree))
    return project


def run_of(verdict, **fields):
    """Reusable whatever its verdict, so that no gate is started."""
    given = {"id": "", "gate": "unit", "tree": "", "commit": "", "folder": "", "log": os.devnull, "complete": True}
    given |= {"worktree": None, "card": None, "background": False, "failing": ("prices",) * (verdict is FAIL)}
    return Run(state="finished", verdict=verdict, reusable=True, requested_at=now(), **given | fields)


def card_in(project, state, id_="fix"):
    return project.journal.add(Event.CARD_MADE, Card(id=id_, state=state, title="", path="", branch="", made_at=now()))


def as_(actor, project):
    return Project(project.repository, project.journal, Caller(actor))


def push(project, *updates, actor=PERSON):
    """Each update is a ref, the tag that it is to be moved to, and the tag where the remote has it."""

    def id_of(tag):
        return (project.main_tree / ".git/refs/tags" / tag).read_text().strip() if tag else "0" * 40

    return judge_push(as_(actor, project), "origin", [Update(ref, id_of(new), id_of(old)) for ref, new, old in updates])


def told(ruling):
    objections = [line for objection in ruling.objections for line in [*objection.lines, objection.hint]]
    return "\n".join([*objections, *ruling.remarks])


@pytest.mark.parametrize(
    ("updates", "actor", "verdict", "words"),
    [
        ([(MAIN, "green", "base")], PERSON, PASS, None),
        ([(MAIN, "green", "base")], ORCHESTRATOR, PASS, None),
        ([(MAIN, "green", None)], PERSON, FAIL, "renamed or deleted"),
        ([(TOPIC, "green", "red")], AGENT, PASS, None),
        ([(TOPIC, None, "red"), ("refs/heads/wip/a", "red", None)], PERSON, PASS, None),
        ([(MAIN, "red", "base")], PERSON, FAIL, "is red"),
        ([(MAIN, "unchecked", "base")], PERSON, BLOCKED, "could not be checked"),
        ([("refs/tags/blob", "blob", None), (MAIN, "green", "base"), (TOPIC, "red", None)], PERSON, FAIL, "topic at"),
        ([(TOPIC, "red", None), (MAIN, "green", "base")], PERSON, FAIL, "topic at"),
        ([(MAIN, "unchecked", "base"), (TOPIC, "red", None)], PERSON, FAIL, "Commit a fix"),
        ([(TOPIC, "green", None), (MAIN, "green", "base")], AGENT, FAIL, "an agent may not push"),
        ([(MAIN, None, "base")], PERSON, FAIL, "delete the trunk"),
        ([(MAIN, "green", "red")], PERSON, FAIL, "--no-verify"),
        ([(MAIN, "base", "green")], PERSON, FAIL, "force-push"),
        ([("refs/heads/wip/a", "artefact", None)], PERSON, FAIL, "shop.bin"),
        ([("refs/heads/wip/a", "unpublished", None)], PERSON, FAIL, "the submodule lib"),
    ],
)
def test_the_ruling_on_a_push(shop, updates, actor, verdict, words):
    ruling = push(shop, *updates, actor=actor)
    assert ruling.verdict is verdict
    assert words in told(ruling) if words else not told(ruling)


def test_a_ruling_keeps_the_results_of_every_ref(shop):
    results = push(shop, (TOPIC, "red", None), (MAIN, "green", "base")).results
    assert [result.verdict for result in results] == [FAIL, PASS, PASS, PASS]


@pytest.mark.parametrize(("ungated", "gated"), [("*", [MAIN, "refs/tags/v1"]), ("wip", [MAIN, TOPIC, "refs/tags/v1"])])
def test_only_notes_and_the_named_branches_go_ungated(shop, ungated, gated):
    Repo(shop.main_tree).configure(f"{GATES}[push]\nungated = ['other', '{ungated}']")
    refs = [MAIN, TOPIC, "refs/heads/wip", "refs/tags/v1", "refs/notes/commits"]
    assert [ref for ref in refs if is_gated(ref, MAIN, shop.fresh().config)] == gated


def test_with_no_gates_a_push_is_still_scanned_and_says_that_it_is_untested(shop):
    Repo(shop.main_tree).configure("gate = []\n[scan]\nartefacts = ['*.bin']")
    assert "not tested" in told(push(shop, (MAIN, "red", "base")))
    assert not told(push(shop, (TOPIC, None, "red")))
    assert push(shop, (MAIN, "artefact", "base")).verdict is FAIL


def test_an_agent_that_may_push_the_trunk_still_may_not_rewrite_it(shop):
    Repo(shop.main_tree).configure(f"{GATES}[guard]\nagents_on_main = 'alarm'")
    assert push(shop, (MAIN, "green", "base"), actor=AGENT).verdict is PASS
    assert "Only the person" in told(push(shop, (MAIN, "green", "red"), actor=AGENT))


def test_a_stranded_main_tree_stops_a_push_of_the_trunk_or_of_nothing(shop):
    trunk, repo = (MAIN, "green", "base"), Repo(shop.main_tree)
    repo.git("checkout", "-q", "red")
    raise_alarm(shop.journal, "push_bypassed", "of no concern to the main tree")
    assert push(shop, trunk).verdict is PASS

    raise_alarm(shop.journal, "left_trunk", "HEAD is detached")
    assert [push(shop, trunk).verdict, push(shop).verdict] == [FAIL, FAIL]
    ruling = push(shop, (TOPIC, "green", None))
    assert ruling.verdict is PASS
    assert told(ruling) == "warning: the main tree is on a detached HEAD, not on main, with 1 commit stranded there"

    repo.git("checkout", "-q", "main")
    assert push(shop, trunk).verdict is PASS


def test_an_override_is_for_the_person_the_trunk_and_one_tree(shop):
    red = commit_of(shop.main_tree, "red")
    with pytest.raises(Refused):
        grant_override(as_(ORCHESTRATOR, shop), red, "urgent")
    with pytest.raises(WrongUsage):
        grant_override(shop, red, " ")
    override = grant_override(shop, red, "the shop is down")

    ruling = push(shop, (MAIN, "red", "base"))
    assert (ruling.verdict, told(ruling)) == (PASS, "the gates are overridden for this one tree: the shop is down")
    assert push(shop, (MAIN, "red", "base"), (TOPIC, "red", None)).verdict is FAIL
    assert push(shop, (MAIN, "red", "base"), actor=ORCHESTRATOR).verdict is FAIL
    assert push(shop, (MAIN, "unchecked", "base")).verdict is BLOCKED
    shop.journal.add(Event.OVERRIDE_GRANTED, Override(id=override.id, state="ended", reason=override.reason))
    assert not override_for(shop, red)


def test_a_waiver_is_the_persons_and_counts_while_its_card_is_open(shop):
    with pytest.raises(Refused):
        waive(as_(ORCHESTRATOR, shop), "prices", card_in(shop, "open"))
    with pytest.raises(Refused):
        waive(shop, "prices", card_in(shop, "done"))
    shop.journal.add(Event.WAIVER_GRANTED, Waiver(id="1", state="spent", test="spent", card="fix"))
    shop.journal.add(Event.WAIVER_GRANTED, Waiver(id="2", state="granted", test="untracked", card="gone"))
    waive(shop, "prices", card_in(shop, "open"))
    waive(shop, "tax", card_in(shop, "open"))
    waive(shop, "tax", card_in(shop, "open", "other"))
    card_in(shop, "dropped", "other")
    assert waived_tests(shop) == {"prices": "fix", "tax": "fix"}

    ruling = push(shop, (MAIN, "red", "base"))
    assert (ruling.verdict, told(ruling)) == (PASS, "unit is red, and waived: prices")
    card_in(shop, "dropped")
    ruling = push(shop, (MAIN, "red", "base"))
    assert (ruling.verdict, ruling.remarks) == (FAIL, [])


def test_a_waiver_is_spent_once_its_test_passes_on_the_trunk_and_fails_in_no_gate(shop, tmp_path):
    cases = [
        Case("mended", CaseOutcome.PASSED),
        Case("prices", CaseOutcome.PASSED),
        Case("skipped", CaseOutcome.SKIPPED),
    ]
    (tmp_path / "cases.json").write_bytes(msgspec.json.encode(cases))
    lint = Keys(shop, shop.config.worktree).last_run(shop.config.gate[1], tree_of(shop.main_tree, "red"))
    shop.journal.change(Event.GATE_FINISHED, lint, folder=str(tmp_path))
    for case in cases:
        waive(shop, case.id, card_in(shop, "open"))

    spend_waivers(shop, commit_of(shop.main_tree, "red"))

    assert list(waived_tests(shop)) == ["prices", "skipped"]


def test_a_waiver_excuses_nothing_but_its_test_in_a_whole_report(shop):
    waive(shop, "prices", card_in(shop, "open"))
    assert is_excused(shop, run_of(FAIL))
    for run in (
        run_of(FAIL, failing=("prices", "tax")),
        run_of(FAIL, failing=()),
        run_of(FAIL, complete=False),
        run_of(BLOCKED, failing=("prices",)),
        run_of(None),
    ):
        assert not is_excused(shop, run)


@pytest.mark.slow
def test_what_the_fast_path_clears_meets_no_objection(shop, monkeypatch):
    repo, chance = Repo(shop.main_tree), random.Random(1)
    leak = "See https://shop:Zq7vLp2X" + "w9RtK4mB@db.internal"
    for tag, parent, message in (("secret", "green", leak), ("removed", "artefact", "Tidy"), ("sibling", "base", "Or")):
        repo.git("tag", tag, repo.git("commit-tree", "-p", parent, "-m", message, "green^{tree}").stdout.strip())
    for tag in ("artefact", "unpublished"):
        for gate in shop.config.gate:
            key = Keys(shop, shop.config.worktree).of(gate, tree_of(repo.path, tag))
            shop.journal.add(Event.GATE_FINISHED, run_of(PASS, id=key, gate=gate.name))
    faulty = ["red", "unchecked", "artefact", "unpublished", "secret", "removed", "blob", None]
    ids = {tag: repo.head(tag) if tag else "0" * 40 for tag in ("base", "green", "sibling", *faulty)}
    raise_alarm(shop.journal, "left_trunk", "")
    remember_plan(shop)
    call = HookArgs("pre-push", str(shop.folder), str(repo.path), "main", "origin")

    def line(ref):
        new, old = chance.choice(["green"] * 8 + faulty), chance.choice(["base", "base", "sibling", None])
        return f"HEAD {ids[new]} {ref} {ids[old]}\n"

    cleared = 0
    for branch, pushes in (("main", 120), ("stray", 20)):
        repo.git("switch", "-qC", branch)
        for _ in range(pushes):
            monkeypatch.setenv("AGENTDESK_ACTOR", actor := chance.choice([PERSON, PERSON, AGENT, ORCHESTRATOR]))
            refs = chance.sample([MAIN, TOPIC, "refs/heads/wip/a", "refs/tags/v1"], chance.choice([1, 1, 2]))
            if is_cleared(call, text := "".join(map(line, refs))):
                cleared += 1
                assert not judge_push(as_(actor, shop), "origin", parse_updates(text)).objections, (branch, actor, text)
    assert cleared > 20
