"""Measuring a card's proof, or finding it already measured."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from agentdesk.config.schema import Gate
from agentdesk.fastpath.result_key import digest
from agentdesk.gates.request import Watch
from agentdesk.gates.run import definition
from agentdesk.journal.events import Event
from agentdesk.project import Project
from agentdesk.proof.change import CardChange, TooMuch
from agentdesk.proof.lines import LineCoverage
from agentdesk.proof.mutants import Planting
from agentdesk.proof.new_tests import OnTrunk
from agentdesk.proof.record import Proof, ProofPart
from agentdesk.proof.suites import Experiments
from agentdesk.proof.untested import unrun_functions


def measure(
    project: Project, blank: Proof, change: CardChange, gates: Sequence[Gate], watch: Watch | None, *, plants: bool
) -> Proof:
    """Fill in `blank` and record it. The gates have run on both sides of the change.

    The first two facts are recorded before any defect is planted, so that a landing need not wait for the third.
    """
    journal, stamp = project.journal, _stamp(project, change, gates)
    last = journal.get(Proof, blank.id)
    if last and last.stamp == stamp and (last.state == "measured" or not plants):
        return last if last.tree == blank.tree else journal.change(Event.PROOF_MEASURED, last, tree=blank.tree)
    experiments = Experiments(project, change, gates, watch)
    proof, coverage = _first_two(replace(blank, stamp=stamp), change, experiments)
    seconds = project.config.proof.defect_seconds
    if coverage and proof.lines and proof.lines.run and seconds:
        proof = _lacking(proof, "mutants", ["they are planted when a card is claimed, and no landing waits for them"])
        journal.add(Event.PROOF_MEASURED, proof := replace(proof, state="partial"))
        if not plants:
            return proof
        planting = Planting(change, experiments, list(coverage.reaches.values()), seconds)
        proof = _lacking(replace(proof, mutants=planting.measure()), "mutants", planting.unmeasured)
    elif not proof.lines or proof.lines.changed:
        why = "no changed line is known to run" if seconds else "[proof] defect_seconds is 0"
        proof = _lacking(proof, "mutants", [why])
    return journal.add(
        Event.PROOF_MEASURED, replace(proof, state="partial" if experiments.was_hindered else "measured")
    )


def _first_two(proof: Proof, change: CardChange, experiments: Experiments) -> tuple[Proof, LineCoverage | None]:
    on_trunk = OnTrunk(change, experiments)
    try:
        coverage = LineCoverage(change, experiments)
    except TooMuch as limit:
        coverage, proof = None, _lacking(proof, "lines", [str(limit)])
    if coverage:
        reaches = coverage.reaches
        functions = unrun_functions(reaches.values(), coverage.loaded, change.removed_lines)
        proof = replace(
            _lacking(proof, "lines", coverage.unmeasured),
            lines=coverage.lines,
            unrun_functions=() if coverage.is_undercounted else functions,
            blobs={path: reach.source.file.new_blob for path, reach in reaches.items()},
        )
    tests = on_trunk.new_tests()
    all_pass = bool(tests) and all(test.on_trunk == "passed" for test in tests or ()) and not on_trunk.has_failures
    proof = replace(proof, new_tests=tests, passes_without_source=all_pass and bool(coverage and coverage.sources))
    return _lacking(proof, "new_tests", on_trunk.unmeasured), coverage


def _lacking(proof: Proof, part: ProofPart, reasons: Sequence[str]) -> Proof:
    """The proof, with these as the reasons why some of a part was not measured."""
    unmeasured = {**proof.unmeasured, part: reasons}
    return replace(proof, unmeasured={part: why for part, why in unmeasured.items() if why})


def _stamp(project: Project, change: CardChange, gates: Sequence[Gate]) -> str:
    config = project.config
    definitions = [definition(gate, config.worktree) for gate in gates]
    return digest(ascii(msgspec.to_builtins([change.files, definitions, config.proof])).encode())
