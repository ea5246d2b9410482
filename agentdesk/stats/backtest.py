"""`backtest`: the evaluator on briefs whose outcome is known, each at its own commit."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from agentdesk.cards.brief import Brief, read_brief
from agentdesk.cards.card import Card
from agentdesk.errors import WrongUsage
from agentdesk.git.repository import commit_of, resolve
from agentdesk.git.run import ON_A_COPY, git
from agentdesk.git.snapshot import commit_tree, scratch_index
from agentdesk.journal.events import Event
from agentdesk.project import Project
from agentdesk.verdict import Verdict
from agentdesk.vetting.answer import NoAnswer
from agentdesk.vetting.citations import findings_of
from agentdesk.vetting.evaluate import evaluate
from agentdesk.vetting.static import check
from agentdesk.vetting.tree import TreeAtCommit
from agentdesk.vetting.vet import verdict_of

SHIPPED = Path(__file__).parent / "cases"
_LAYOUT = "It takes defective/*.md and sound/*.md, beside a folder tree/ or a file `commit` that names one."

BacktestResult = Literal["caught", "missed", "false alarm", "passed", "no verdict"]


class BacktestCase(Struct, frozen=True):
    name: str
    brief: Brief
    commit: str
    is_defective: bool


class BacktestTrial(Struct, frozen=True):
    name: str
    defective: bool
    result: BacktestResult
    reason: str | None
    refused_without_model: bool


def cases_in(project: Project, folder: Path) -> list[BacktestCase]:
    files = [file for kind in ("defective", "sound") for file in sorted((folder / kind).glob("*.md"))]
    if not files:
        raise WrongUsage(f"{folder} holds no cases", _LAYOUT)
    commit = _commit_of(project, folder.resolve())
    return [
        BacktestCase(f"{file.parent.name}/{file.stem}", read_brief(file), commit, file.parent.name == "defective")
        for file in files
    ]


def cases_from_journal(project: Project) -> list[BacktestCase]:
    """Make cases of this project's cards.

    A brief that landed was sound. One that met the same failure twice, and never landed, is taken as defective.
    """
    defective = {event.card: event.data for event in project.journal.events(kinds=[Event.BRIEF_FAULTED])}
    cases = []
    for card in project.journal.find(Card):
        landed = card.brief if card.state == "done" else None
        if landed and card.start:
            cases.append(BacktestCase(card.id, landed, card.start, is_defective=False))
        if (fault := defective.get(card.id)) and (brief := msgspec.convert(fault["brief"], Brief)) != landed:
            cases.append(BacktestCase(f"{card.id}, as it failed", brief, fault["commit"], is_defective=True))
    return [case for case in cases if resolve(project.main_tree, f"{case.commit}^{{commit}}")]


def try_case(project: Project, evaluator: str, case: BacktestCase) -> BacktestTrial:
    """Vet one case.

    The evaluator is asked even where the checks with no model would refuse, since it is what is measured.
    """
    ground = TreeAtCommit(project.main_tree, case.commit)
    refused = verdict_of(check(case.brief, ground)) is Verdict.FAIL
    try:
        findings = findings_of(evaluate(project, evaluator, case.brief, ground).claims)
    except NoAnswer as error:
        return BacktestTrial(case.name, case.is_defective, "no verdict", error.message, refused)
    first = min(findings, key=lambda finding: finding.severity != "refuse", default=None)
    result = result_of(verdict_of(findings), is_defective=case.is_defective)
    return BacktestTrial(case.name, case.is_defective, result, first.message if first else None, refused)


def result_of(verdict: Verdict, *, is_defective: bool) -> BacktestResult:
    """Score a vetting. Doubt catches nothing, yet stops a sound card, so doubting everything gains nothing."""
    if is_defective:
        return "caught" if verdict is Verdict.FAIL else "missed"
    return "passed" if verdict is Verdict.PASS else "false alarm"


def tally(trials: Sequence[BacktestTrial]) -> dict[str, int]:
    results = [trial.result for trial in trials]
    defective = sum(trial.defective for trial in trials)
    return {
        "defective": defective,
        "caught": results.count("caught"),
        "sound": len(trials) - defective,
        "false_alarms": results.count("false alarm"),
        "no_verdict": results.count("no verdict"),
    }


def _commit_of(project: Project, folder: Path) -> str:
    root, tree = project.main_tree, folder / "tree"
    if (folder / "commit").is_file():
        return commit_of(root, (folder / "commit").read_text(encoding="utf-8-sig", errors="replace").strip())
    if not tree.is_dir():
        raise WrongUsage(f"{folder} does not say what its briefs are about", _LAYOUT)
    # A commit on no branch, which git's own housekeeping takes away in time.
    with scratch_index(root) as index:
        env = index | {"GIT_DIR": str(project.repository.common_dir), "GIT_WORK_TREE": str(tree)}
        git(tree, *ON_A_COPY, "read-tree", "--empty", env=env)
        git(tree, *ON_A_COPY, "add", "--force", "--sparse", "--", ".", ":(exclude,glob)**/__pycache__/**", env=env)
        return commit_tree(root, git(tree, *ON_A_COPY, "write-tree", env=env), [], "Start")
