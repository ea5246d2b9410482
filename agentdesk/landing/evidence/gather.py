"""Gathering the evidence: the scan, the gates on the merged tree and on the trunk, and the shortcuts."""

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from agentdesk.cards.card import Card
from agentdesk.claims.tests import EXIT_STATUS
from agentdesk.config import FILE_NAME
from agentdesk.config.read import BadConfig, parse_config
from agentdesk.config.schema import Config, Gate
from agentdesk.fastpath.result_key import digest
from agentdesk.gates.progress.describe import log_excerpt
from agentdesk.gates.reports.cases import Case, CaseOutcome, Incomplete
from agentdesk.gates.request import Watch, request, wait
from agentdesk.gates.run import Run, definition
from agentdesk.git.merge import Conflict
from agentdesk.git.objects import ids_of
from agentdesk.git.repository import tree_of
from agentdesk.git.run import git
from agentdesk.guard.push.judge import scan_outgoing
from agentdesk.guard.push.unpublished import unpublished_submodules
from agentdesk.guard.push.waivers import waived_tests
from agentdesk.guard.push.withdrawn import brought_back
from agentdesk.journal.events import now
from agentdesk.landing.approval import at_their_levels
from agentdesk.landing.evidence.baseline import Side, compare
from agentdesk.landing.evidence.flaky import flaky_findings, flaky_in, flaky_on_trunk, run_until_sure
from agentdesk.landing.evidence.must_pass import not_finished
from agentdesk.landing.evidence.record import Evidence, GateEvidence
from agentdesk.landing.rework.resolution import unresolved
from agentdesk.landing.trunk.merge import trial
from agentdesk.project import Project
from agentdesk.tampering.merge import MergeUnderTest
from agentdesk.text import one_line
from agentdesk.verdict import Finding, Verdict

_LOG_LINES = 12
# These are slow to import and judge only what the gates have run on, so they are imported while the gates run.
_AFTER_THE_GATES = ("agentdesk.tampering.find", "agentdesk.proof.measure")


def landing_gates(config: Config) -> list[Gate]:
    """The gates of a landing. Those of a push count too, since one follows and the trunk cannot be moved back."""
    return [gate for gate in config.gate if {"land", "push"} & set(gate.when)]


def examine(
    project: Project,
    card: Card,
    base: str,
    tip: str,
    *,
    merge: Callable[[], str] | None = None,
    watch: Watch | None = None,
    rerun: bool = False,
) -> tuple[Evidence, dict[str, Sequence[Case]]]:
    """Merge `tip` into `base`, scan it, and gate both sides. Also returns the merged tree's test cases, by gate.

    `merge` makes the commit to examine. Without it that is a trial merge, which is never landed.
    """
    root = project.main_tree
    evidence = Evidence(id=card.id, card=card.id, tip=tip, tree=tree_of(root, tip), base=base, gathered_at=now())
    if findings := brought_back(project, card.id, base, tip):
        return replace(evidence, findings=findings), {}
    try:
        merged = merge() if merge else trial(root, base, tip)
    except Conflict as conflict:
        files = one_line(", ".join(conflict.files), 500)
        message = f"it conflicts with {project.trunk} in {files}. In its worktree, run: git merge {project.trunk}"
        return replace(evidence, findings=[Finding("conflict", "refuse", message)]), {}
    # Before the gates, whose logs might otherwise repeat a secret.
    findings = scan_outgoing(project, [merged], [base])
    findings += unpublished_submodules(root, [merged], [base]) if project.remote else []
    findings += unresolved(root, base, tip)
    examination = _Examination(project, card, base, tip, merged, watch)
    gates = [] if findings else examination.judge(findings, rerun)
    findings = at_their_levels(project, card, evidence.tree, findings, changes_config=examination.changes_config)
    return replace(
        evidence,
        merged=merged,
        merged_tree=tree_of(root, merged),
        gates=gates,
        findings=list(dict.fromkeys(findings)),
        gathered_at=now(),
    ), examination.cases


class _Examination:
    def __init__(self, project: Project, card: Card, base: str, tip: str, merged: str, watch: Watch | None) -> None:
        self._project = project
        self._card = card
        self._base, self._tip, self._merged = base, tip, merged
        self._watch = watch
        self._gates = landing_gates(project.config)
        configs = (f"{commit}:{FILE_NAME}" for commit in (project.trunk_ref, base, merged))
        self._trunks_config, bases_config, self._merged_config = ids_of(project.main_tree, *configs)
        self.changes_config = self._merged_config != bases_config
        self._flaky_on_trunk: dict[str, set[str]] = {}
        self._sides: dict[tuple[str, Verdict | None], Side] = {}
        self.cases: dict[str, Sequence[Case]] = {}

    def judge(self, findings: list[Finding], rerun: bool) -> list[GateEvidence]:
        """Gate both sides, and add to `findings` what comparing them shows."""
        project, config, here = self._project, self._project.config, Path(self._card.path)
        try:
            theirs = self._changed_config()
        except BadConfig as error:
            findings.append(Finding("config_changed", "refuse", f"it breaks the config: {error.message}"))
            return []
        known = {definition(gate, config.worktree) for gate in self._gates}
        new = [g for g in landing_gates(theirs) if definition(g, theirs.worktree) not in known] if theirs else []
        asked = [
            request(project, self._merged, self._gates, worktree=here, rerun=rerun),
            request(project, self._base, self._gates),
            request(project, self._merged, new, worktree=here, rerun=rerun, config=theirs) if new else [],
        ]
        for module in _AFTER_THE_GATES:
            importlib.import_module(module)
        merged, baseline, cards_own = ([r.run for r in wait(project, results, self._watch)] for results in asked)
        merged = [self._confirmed(*each) for each in zip(self._gates, merged, baseline, strict=True)]
        cards_own = [self._confirmed(gate, run, config=theirs) for gate, run in zip(new, cards_own, strict=True)]
        before = {run.gate: self._side(run) for run in baseline}
        before_tests = {run.gate: run.tests for run in baseline}
        waived, gates = waived_tests(project), []
        for number, (gate, run) in enumerate(zip([*self._gates, *new], [*merged, *cards_own], strict=True)):
            is_cards_own = number >= len(merged)
            was, side = before.get(gate.name, Side(Verdict.PASS)), self._side(run)
            judged = side if side.verdict is not Verdict.BLOCKED else was
            comparison = compare(gate.name, was, judged, gate.metric, waived)
            if side.verdict is not Verdict.BLOCKED:
                findings += [*comparison.findings, *flaky_findings(run, self._flaky_on_trunk.get(gate.name, ()))]
            if not is_cards_own:
                self.cases[gate.name] = _counted_cases(run, side.cases)
            gates.append(
                GateEvidence(
                    name=gate.name,
                    verdict=side.verdict,
                    reason=run.reason,
                    tests=run.tests,
                    metrics=run.metrics,
                    log=run.log,
                    log_end=log_excerpt(run, _LOG_LINES) if side.verdict is not Verdict.PASS else (),
                    baseline=was.verdict,
                    baseline_tests=before_tests.get(gate.name),
                    baseline_metrics=was.metrics,
                    broken=comparison.broken,
                    fixed=comparison.fixed,
                    still_failing=comparison.still_failing,
                    cards_own=is_cards_own,
                )
            )
        if not self._gates:
            findings.append(Finding("no_gates", "ask", "there are no gates, so nothing was checked"))
        if all(gate.verdict is not Verdict.BLOCKED for gate in gates):
            old_cases = {name: side.cases for name, side in before.items()}
            findings += not_finished(project.main_tree, self._card, self._base, self._tip, old_cases, self.cases)
            findings += self._shortcuts(
                baseline, merged, before, is_refused=any(f.severity == "refuse" for f in findings)
            )
        return gates

    def _confirmed(self, gate: Gate, run: Run, baseline: Run | None = None, config: Config | None = None) -> Run:
        """The run to judge by: this one, or a later one if this would blame the card for what may be chance."""
        project, here = self._project, Path(self._card.path)
        if run.verdict is not Verdict.FAIL and not flaky_in(run):
            return run
        if baseline:
            self._flaky_on_trunk[gate.name] = flaky_on_trunk(project, self._base, baseline)
        was, waived = self._side(baseline) if baseline else Side(Verdict.PASS), waived_tests(project)

        def blamed(run: Run) -> Sequence[str]:
            if run.verdict is not Verdict.FAIL:
                return ()
            found = compare(gate.name, was, self._side(run), waived=waived)
            is_refused = any(finding.severity == "refuse" for finding in found.findings)
            return found.broken or run.failing or [EXIT_STATUS] if is_refused else ()

        def run_again() -> Run:
            asked = request(project, self._merged, [gate], worktree=here, rerun=True, config=config)
            return wait(project, asked, self._watch)[0].run

        return run_until_sure(run, blamed, self._flaky_on_trunk.get(gate.name, ()), run_again)

    def _side(self, run: Run) -> Side:
        """Reads a run's cases once. A gate that runs again has a new folder, and a flaky run may turn BLOCKED."""
        if (key := (run.folder, run.verdict)) not in self._sides:
            self._sides[key] = side_of(run)
        return self._sides[key]

    def _changed_config(self) -> Config | None:
        """The config after landing, if the card or the remote brings another."""
        if (blob := self._merged_config) == self._trunks_config:
            return None
        if not blob:
            raise BadConfig(f"{FILE_NAME} is deleted", "Put it back.")
        return parse_config(git(self._project.main_tree, "cat-file", "blob", blob).encode(errors="surrogateescape"))

    def _shortcuts(
        self, baseline: list[Run], merged: list[Run], before: dict[str, Side], *, is_refused: bool
    ) -> list[Finding]:
        """Search the merge for shortcuts, or take the last search's findings if nothing that it read has changed."""
        from agentdesk.tampering.find import find_shortcuts

        variants: list[Run] = []

        def run_gates(commit: str) -> dict[str, Sequence[Case] | None]:
            results = wait(self._project, request(self._project, commit, self._gates), self._watch)
            variants.extend(result.run for result in results)
            return {r.run.gate: _counted_cases(r.run, r.run.cases()) or None for r in results}

        # A report that broke off would make every test that it never reached look removed.
        whole = {run.gate for run in merged if run.verdict is Verdict.PASS or run.complete or not is_refused}
        change = MergeUnderTest(
            repo=self._project.main_tree,
            before=self._base,
            after=self._merged,
            config=self._project.config,
            edit=self._card.brief.edit if self._card.brief else (),
            before_cases={
                run.gate: _counted_cases(run, before[run.gate].cases) for run in baseline if run.gate in whole
            },
            after_cases={run.gate: self.cases[run.gate] for run in merged if run.gate in whole},
            run_gates=run_gates,
        )
        trees = [tree_of(change.repo, commit) for commit in (change.before, change.after)]
        # A gate that runs again keeps its id, and may report other tests. Its folder is new.
        runs = [run.folder for run in baseline + merged]
        key = digest(repr([trees, change.config, change.edit, sorted(whole), runs]).encode())
        journal, memo = self._project.journal, f"shortcuts {self._card.id}"
        if (known := journal.memo(memo, dict[str, list[Finding]])) and key in known:
            return known[key]
        findings = find_shortcuts(change)
        if all(run.reusable for run in variants):
            journal.remember(memo, {key: findings})
        return findings


def side_of(run: Run) -> Side:
    return Side(run.verdict or Verdict.BLOCKED, run.cases(), run.complete, run.metrics, run.reason)


def _counted_cases(run: Run, cases: Sequence[Case]) -> Sequence[Case]:
    """The cases that a run counts for: one if it has no report, and none if it was BLOCKED."""
    if run.verdict is Verdict.BLOCKED:
        return []
    if cases and not run.complete:
        return Incomplete(cases, run.reason or "")
    return cases or [Case(EXIT_STATUS, CaseOutcome.PASSED if run.verdict is Verdict.PASS else CaseOutcome.FAILED)]
