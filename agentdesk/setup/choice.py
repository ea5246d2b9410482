"""From a repository with no config to the one that `init` proposes, with a verdict for each of its gates."""

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.config.schema import Config, Gate, WorktreeTable
from agentdesk.errors import Refused
from agentdesk.gates.bench.setup_reads import observed_paths
from agentdesk.gates.run import Keys, Run
from agentdesk.git.run import fields, git
from agentdesk.journal.events import Event
from agentdesk.planting.catches import Catches
from agentdesk.planting.defects import is_source
from agentdesk.project import Project
from agentdesk.setup.detect import Proposal
from agentdesk.setup.protection import EXITS_0_WHEN_RED, covers, prove, watching_for
from agentdesk.setup.trial import Consent, Trial, TrialOutcome, joined_setup, run_on_trunk, try_suite
from agentdesk.text import say
from agentdesk.verdict import Verdict


class Choice(Struct, frozen=True):
    config: Config
    trials: dict[str, Trial]
    """The chosen one of each suite, by name."""
    left_out: tuple[Gate, ...]
    """Lesser suites that cannot run here. As gates they would stop every push."""
    runs: dict[str, Run]


def choose(project: Project, proposal: Proposal, may_run: Consent) -> Choice:
    trials: dict[str, Trial] = {}
    # A suite's verdict stands only under the whole setup, so those that add to it come first.
    for suite in sorted(proposal.suites, key=lambda suite: not suite.candidates[0].setup):
        setups = [trial.candidate.setup for trial in trials.values() if trial.outcome is not TrialOutcome.UNUSABLE]
        if trial := try_suite(project, suite, setups, proposal.copy, may_run):
            trials[suite.name] = trial
    if proposal.suites and not trials:
        raise declined()
    gates = {name: _gate(name, trials[name]) for suite in proposal.suites if (name := suite.name) in trials}
    left_out = _lesser_and_unusable(project, gates, trials)
    kept = {name: trial for name, trial in trials.items() if gates[name] not in left_out}
    setup = joined_setup([trial.candidate.setup for trial in kept.values()])
    config = Config(
        gate=tuple(gate for gate in gates.values() if gate not in left_out),
        worktree=WorktreeTable(copy=proposal.copy, setup=setup),
    )
    runs = {gate.name: _under_whole_setup(project, config, gate, kept[gate.name]) for gate in config.gate}
    if setup and (seen := [paths for run in runs.values() if (paths := observed_paths(run)) is not None]):
        paths = tuple(sorted({path for each in seen for path in each}))
        config = replace(config, worktree=replace(config.worktree, setup_paths=paths))
    return Choice(config, trials, left_out, runs)


def prove_gates(project: Project, choice: Choice, seconds: float) -> tuple[Choice, dict[str, Catches]]:
    """Plant defects for each gate. One that prints a failure and exits 0 is made to go by its output too."""
    catches = {}
    for gate in choice.config.gate:
        share = seconds / len(choice.config.gate)
        catches[gate.name] = prove(project, choice.config, gate, choice.runs[gate.name], share)
        if sign := catches[gate.name].ignored_sign:
            say(f"{gate.name} {EXITS_0_WHEN_RED}, so the gate reads its output too.")
            mended = replace(gate, run=watching_for(sign, gate.run))
            config = replace(choice.config, gate=tuple(mended if it == gate else it for it in choice.config.gate))
            run = run_on_trunk(project, config, mended)
            choice = replace(choice, config=config, runs=choice.runs | {gate.name: run})
            catches[gate.name] = prove(project, config, mended, run, share)
    return choice, catches


def keep_verdicts(project: Project, choice: Choice) -> list[Run]:
    """File the trials as the gates' own runs: the same commands ran on the same tree, under limits no looser."""
    keys, kept = Keys(project, choice.config.worktree), []
    for gate in choice.config.gate:
        run = choice.runs[gate.name]
        key = keys.of(gate, run.tree)
        kept.append(run if key == run.id else project.journal.add(Event.GATE_FINISHED, replace(run, id=key)))
    return kept


def declined() -> Refused:
    return Refused("nothing was set up", "Write .agentdesk.toml as you want it, then run: agentdesk init")


def _gate(name: str, trial: Trial) -> Gate:
    has_results = trial.run and trial.run.tests
    # A declared report that never comes would leave the gate BLOCKED even once the tests pass.
    never_reports = trial.outcome is TrialOutcome.UNREPORTED or (trial.candidate.is_opaque and not has_results)
    return Gate(name, trial.candidate.run, None if never_reports else trial.candidate.report)


def _lesser_and_unusable(project: Project, gates: dict[str, Gate], trials: dict[str, Trial]) -> tuple[Gate, ...]:
    sources = list(filter(is_source, fields(git(project.main_tree, "ls-files", "-z"))))
    sizes = {name: sum(map(covers(gate), sources)) for name, gate in gates.items()}
    unusable = [name for name in gates if trials[name].outcome is TrialOutcome.UNUSABLE]
    largest = max((size for name, size in sizes.items() if name not in unusable), default=0)
    return tuple(gates[name] for name in unusable if sizes[name] < largest)


def _under_whole_setup(project: Project, config: Config, gate: Gate, trial: Trial) -> Run:
    if not trial.run or trial.setup != config.worktree.setup:
        return run_on_trunk(project, config, gate)
    if trial.outcome is TrialOutcome.UNREPORTED:
        return replace(trial.run, verdict=Verdict.PASS, reason=None, reusable=True, settled=Verdict.PASS)
    return trial.run if gate.report else replace(trial.run, reason=(trial.run.reason or "").partition(";")[0])
