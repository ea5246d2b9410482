"""A card in a batch: what it shows alone, and whether the cards ahead of it could change that."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.config import FILE_NAME
from agentdesk.gates.run import Keys, Run
from agentdesk.git.changes import changed_files
from agentdesk.git.merge import Conflict, changed_paths, merged_tree
from agentdesk.git.objects import open_objects
from agentdesk.git.repository import is_ancestor, resolve, tree_of
from agentdesk.git.run import try_git
from agentdesk.guard.push.judge import scan_outgoing
from agentdesk.landing.batch.expected import Roll, difference, roll_of
from agentdesk.landing.evidence.gather import landing_gates
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.land import Landing
from agentdesk.landing.trunk.advance import CardCommit
from agentdesk.project import Project
from agentdesk.syntax.paths import is_test_side
from agentdesk.tampering.find import MergeUnderTest, find_shortcuts
from agentdesk.tampering.in_tests.rewritten import changed_support
from agentdesk.tampering.read.blobs import Blobs
from agentdesk.tampering.read.sources import read_sources
from agentdesk.tampering.suite import ChangedTests
from agentdesk.verdict import Finding, Verdict


class Member(Struct, frozen=True, dict=True):
    landing: Landing
    step: CardCommit
    """Its commit, on top of the cards ahead."""
    alone: Evidence
    """Of the card with no other, on the trunk as it is or as it was."""
    tests: Roll
    """What it changes in the roll of tests."""

    @property
    def adds_something(self) -> bool:
        return self.step.commit != self.step.base

    @cached_property
    def paths(self) -> set[str]:
        return set(changed_paths(self.landing.project.main_tree, self.step.base, self.step.commit))


def gated_base(project: Project, card: Card, trunk: str, tip: str) -> str:
    """The commit of the trunk on which to examine the card alone. An earlier one will do, if it was gated there."""
    root, last = project.main_tree, project.journal.get(Evidence, card.id)

    def verdicts(base: str) -> set[Verdict | None]:
        try:
            runs = last_runs(project, merged_tree(root, base, tip))
        except Conflict:
            return {None}
        return {run.verdict if run and run.reusable else None for run in runs}

    if None not in verdicts(trunk):
        return trunk
    fork = try_git(root, "merge-base", trunk, tip) or trunk
    for base in dict.fromkeys([last.base if last else fork, fork]):
        # On a commit from before its fork, it would answer for the trunk's work too.
        if is_ancestor(root, fork, base) and is_ancestor(root, base, trunk) and not changes_config(project, base):
            baseline = last_runs(project, tree_of(root, base))
            if verdicts(base) <= {Verdict.PASS, *(run.verdict for run in baseline if run and run.reusable)}:
                return base
    return trunk


def own_commits(project: Project, card: Card, trunk: str) -> set[str]:
    return set((try_git(project.main_tree, "rev-list", f"{trunk}..refs/heads/{card.branch}", "--") or "").split())


def changes_config(project: Project, commit: str) -> bool:
    ours, theirs = (resolve(project.main_tree, f"{each}:{FILE_NAME}") for each in (project.trunk_ref, commit))
    return ours != theirs


def tests_changed(project: Project, alone: Evidence) -> Roll:
    assert alone.merged
    sides = (last_runs(project, tree_of(project.main_tree, commit)) for commit in (alone.base, alone.merged))
    before, after = (roll_of({run.gate: run.cases() for run in runs if run}) for runs in sides)
    return difference(before, after)


def differs_in_place(project: Project, step: CardCommit, alone: Evidence) -> bool:
    """Whether the card's commit in the batch may hold a fault that its evidence alone does not show."""
    assert alone.merged
    # The commit has a message of its own.
    if scan_outgoing(project, [step.commit], [step.base]):
        return True
    if step.base == alone.base:
        return False
    in_place = _shortcuts(project, step.card, step.base, step.commit)
    if in_place and not in_place <= _shortcuts(project, step.card, alone.base, alone.merged):
        return True
    # Only a run shows whether a changed fixture bends tests that the card alone never met.
    has_new_tests = any(map(is_test_side, changed_paths(project.main_tree, alone.base, step.base)))
    return has_new_tests and _changes_support(project, step)


def _changes_support(project: Project, step: CardCommit) -> bool:
    files = changed_files(project.main_tree, step.base, step.commit)
    with open_objects(project.main_tree) as objects:
        blobs = Blobs(objects)
        return bool(changed_support(ChangedTests(files, read_sources(files, blobs)[0]), blobs))


def _shortcuts(project: Project, card: Card, before: str, after: str) -> set[Finding]:
    """What the source alone gives cause to ask about."""
    edit = card.brief.edit if card.brief else ()
    change = MergeUnderTest(project.main_tree, before, after, project.config, edit, {}, {}, lambda _: {})
    return {finding for finding in find_shortcuts(change) if finding.severity != "note"}


def last_runs(project: Project, tree: str) -> Sequence[Run | None]:
    keys = Keys(project, project.config.worktree)
    return [keys.last_run(gate, tree) for gate in landing_gates(project.config)]
