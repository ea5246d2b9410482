"""The evaluators and cutters here are scripts. They test the machinery, and no model's skill."""

import json

import pytest

from agentdesk.cards.brief import Brief
from agentdesk.cards.make import make_card
from agentdesk.project import Project
from agentdesk.stats.backtest import result_of
from agentdesk.verdict import Verdict
from agentdesk.vetting.answer import NoAnswer, last_object
from agentdesk.vetting.vet import vet
from tests.queue.scripts import AUTO, HONEST, ORCHESTRATOR, brief, by_id, calls, hire, home, run

VETTED = AUTO + '[vet]\nevaluator = "judge"\n'
BUILD = {"build.py": "def build():\n    write(catalogue)\n", "data/recipes.json": '{"iron": 2}\n'}


def says(*claims, **more):
    return f"cat <<'END'\nI looked {{closely}}.\n```json\n{json.dumps({'claims': claims, **more})}\n```\nEND\n"


def claim(ruling, path="build.py", line=2, **more):
    return {"text": "build only builds", "ruling": ruling, "path": path, "line": line, **more}


@pytest.mark.slow
def test_no_attempt_is_paid_for_a_brief_that_could_never_work(repo):
    repo.commit(BUILD)
    judge = f"""case $AGENTDESK_CARD in
    shape) {says(claim("violated", "data/recipes.json", 1, why="an object, not a list"))} ;;
    writes) {says(claim("violated", quote="write(catalogue)"))} ;;
    meddled) echo mended > build.py; {says(claim("held"))} ;;
    *) {says(claim("held"))} ;;
    esac"""
    hire(repo, VETTED, mine=HONEST, judge=judge)
    files = [
        brief("missing", "Load `data/crafting/recipes.json`."),
        brief("shape", "data/recipes.json is a list of names."),
        brief("impossible", edit=["checks/**"], invariants=["build.py must gain a dry run"]),
        brief("writes", "Call `build()`, validate, then write."),
        brief("meddled"),
        brief("sound"),
    ]
    repo.json("queue", "add", *files, "--agent", "mine")

    cards = by_id(run(repo, exits=3))

    assert calls() == ["sound 1"]
    assert sorted(calls("evaluator")) == ["meddled 1", "shape 1", "sound 1", "writes 1"]
    assert [card["state"] for card in cards.values()] == ["blocked"] * 5 + ["done"]
    assert "missing_path" in cards["missing"]["reason"]
    assert "Did you mean data/recipes.json?" in cards["missing"]["reason"]
    assert 'data/recipes.json:1: {"iron": 2}' in cards["shape"]["reason"]
    assert "needs a change in build.py" in cards["impossible"]["reason"]
    assert "build.py:2: write(catalogue)" in cards["writes"]["reason"]
    assert "Read the code that the task will call" in home("prompt-evaluator-writes").read_text()
    assert "void" in cards["meddled"]["reason"]
    assert (repo.path / "build.py").read_text() == BUILD["build.py"]
    assert repo.json("vet", "meddled", exits=3)["claims"] == []
    assert repo.json("vet", "writes", exits=1)["claims"][0]["ruling"] == "violated"


def test_a_start_by_hand_is_refused_once_and_an_agent_cannot_change_its_brief(repo):
    hire(repo, mine="true")
    repo.json("new", "a", "--brief", brief("a", reads=["nowhere"]), "--agent", "mine")
    assert "missing_path" in repo.json("start", "a", exits=1)["error"]["message"]
    repo.json("vet", "a", "--brief", brief("a"), exits=1, env={"AGENTDESK_CARD": "a"})
    assert "may not overrule" in repo.json("start", "a", exits=1, env=ORCHESTRATOR)["error"]["message"]
    assert repo.json("start", "a")["card"]["attempts"] == 1


def test_what_is_not_shown_is_not_held(repo):
    repo.commit(BUILD)
    hire(repo, VETTED, judge="true")
    card = make_card(Project.open(repo.path), "a", brief=Brief("Do it.", invariants=("It is quick.",)))

    def ruled(script):
        hire(repo, VETTED, judge=script)
        vetting, _ = vet(Project.open(repo.path), card, card.brief, rerun=True)
        return vetting.verdict, [each.ruling for each in vetting.claims]

    by_command = {"text": "x", "ruling": "HELD", "invariant": 1, "command": "time make", "output": "0.1"}
    assert ruled(says(by_command)) == ("PASS", ["held"])
    unfounded = [
        claim("held", "ghost.py"),
        claim("violated", line=99),
        claim("held", quote="return"),
        claim("held", None),
    ]
    assert ruled(says(*unfounded, claim("unverifiable"))) == ("BLOCKED", ["unverifiable"] * 6)
    for script in ("exit 1", "echo Looks good to me", says(), says(claim("probably"))):
        with pytest.raises(NoAnswer):
            ruled(script)


@pytest.mark.slow
def test_a_vetting_is_pinned_to_the_brief_and_the_cited_files_and_a_bug_is_offered_once(repo):
    repo.commit(BUILD)
    bugs = [{"title": "Writes twice", "path": "build.py", "line": 2}, {"title": "Made up", "path": "no.py", "line": 1}]
    hire(repo, VETTED, judge=says(claim("held", "data/recipes.json", 1), bugs=bugs))
    repo.json("new", "a", "--brief", brief("a"))

    assert repo.json("vet", "a")["cached"] is False
    repo.commit({"unrelated": ""})
    assert repo.json("vet", "a")["cached"] is True
    repo.commit({"data/recipes.json": "[]\n"})
    assert "stale" in repo.cli("show", "a").stdout
    assert repo.json("vet", "a")["cached"] is False
    assert repo.json("vet", "a", "--brief", brief("a", "Do more."))["cached"] is False
    assert len(calls("evaluator")) == 3

    (prompt,) = repo.status()["prompts"]
    repo.json("answer", prompt["id"], "--approve")
    assert "build.py:2" in repo.json("show", "writes-twice")["brief"]


def test_a_cut_goes_round_a_bounded_number_of_times_and_shows_what_is_not_covered(repo):
    def briefs(reads):
        second = {"id": "two", "covers": [2], "text": f'+++\nafter = ["one"]\nreads = ["{reads}"]\n+++\n# Two\n'}
        return json.dumps({"briefs": [second, {"id": "one", "covers": [1], "text": "# One\nCreate tax.py."}]})

    home("first").write_text(briefs("taxes.py"))
    home("mended").write_text(briefs("tax.py"))
    cutter = 'if grep -q "Your brief" "$AGENTDESK_PROMPT"; then cat ~/mended; else cat ~/first; fi'
    judge = says(claim("held", "suite.sh", 1))
    hire(repo, VETTED + 'cutter = "knife"\nrounds = 2\n', knife=cutter, judge=judge)
    (spec := home("spec.md")).write_text("# Tax\nIt needs:\n\n- Rates.\n- Totals.\n- Receipts.\n")

    reply = repo.json("cut", spec, exits=3)

    assert [finding["message"] for finding in reply["findings"]] == ["no brief covers requirement 3: Receipts."]
    assert (reply["rounds"], len(calls("cutter")), len(calls("evaluator"))) == (2, 2, 2)
    assert "taxes.py, which does not exist" in home("prompt-cutter-").read_text()
    assert [each["id"] for each in reply["briefs"]] == ["one", "two"]
    assert "not empty" in repo.json("cut", spec, exits=1)["error"]["message"]
    assert len(repo.json("queue", "add", *(each["path"] for each in reply["briefs"]), "--agent", "knife")["cards"]) == 2


@pytest.mark.slow
def test_the_backtest_counts_defects_caught_and_false_alarms_on_the_shipped_cases(repo):
    judge = f"""if grep -qE "JSON array|Show prices" "$AGENTDESK_PROMPT"
    then {says(claim("violated", "forge/prices.js", 1, quote="CENTS"))}
    else {says(claim("held", "forge/cli.js", 1, invariant=1))}
    fi"""
    hire(repo, VETTED, judge=judge)

    reply = repo.json("backtest", exits=1)

    assert [reply[key] for key in ("defective", "caught", "sound", "false_alarms", "no_verdict")] == [5, 2, 5, 1, 0]
    assert [case["name"] for case in reply["cases"] if case["refused_without_model"]] == [
        "defective/missing-file",
        "defective/wrong-shape",
    ]
    assert repo.git("status", "--porcelain").stdout == " M .agentdesk.toml\n"
    repo.json("backtest", home(""), exits=2)


def test_doubting_everything_gains_nothing():
    assert [result_of(Verdict.BLOCKED, is_defective=each) for each in (True, False)] == ["missed", "false alarm"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('{"claims": [1]} then {"a": {"b": 1}, "claims": [2]} {oops', {"a": {"b": 1}, "claims": [2]}),
        ('{"claims": [1]} is what "claims" holds', {"claims": [1]}),
        ('{"claims": [', None),
        ("{" * 100_000 + '"claims"', None),
    ],
    ids=range(4),
)
def test_the_last_answer_counts(text, found):
    assert last_object(text, "claims") == found
