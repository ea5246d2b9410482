"""`init`, `uninstall` and `doctor`."""

import os
import textwrap

import click

from agentdesk.agents import connect
from agentdesk.caller import PERSON
from agentdesk.cli import shapes
from agentdesk.cli.opening import here, open_project, open_recovered
from agentdesk.cli.reply import Reply, is_interactive
from agentdesk.config import FILE_NAME
from agentdesk.config.schema import AgentsOnMain
from agentdesk.errors import Blocked
from agentdesk.gates.bench.marks import is_bench
from agentdesk.gates.progress.describe import explanation
from agentdesk.gates.progress.ticker import Ticker
from agentdesk.gates.request import Result, request, wait
from agentdesk.gates.run import Run
from agentdesk.git.repository import commit_of, current_branch
from agentdesk.git.run import try_git
from agentdesk.git.worktrees import list_worktrees
from agentdesk.guard.install.hooks import Hooks
from agentdesk.guard.push.waivers import is_excused, waive_all
from agentdesk.landing.trunk.red_trunk import open_wrap_up
from agentdesk.planting.catches import Catches
from agentdesk.project import Project
from agentdesk.recovery.prune import prune_benches
from agentdesk.setup import install
from agentdesk.setup.choice import Choice, choose, declined, keep_verdicts, prove_gates
from agentdesk.setup.detect import detect
from agentdesk.setup.detect.proposal import files_like_tests
from agentdesk.setup.doctor import audit_check, examine
from agentdesk.setup.draft import draft_config
from agentdesk.setup.forge import ForgeOffer, notice_forge
from agentdesk.setup.protection import MEND_A_BLIND_GATE, no_gate_for
from agentdesk.setup.provisional import probation
from agentdesk.setup.trial import TrialOutcome
from agentdesk.text import count, listed, say
from agentdesk.verdict import Verdict, overall

_PLANTING_SECONDS = 90


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and take the defaults.")
@click.option("--every-git", is_flag=True, help="Use core.hooksPath, which git before 2.54 follows too.")
@click.option("--waive-failing", is_flag=True, help="Open one card for the tests that fail now, and waive them.")
def init(yes: bool, every_git: bool, waive_failing: bool) -> Reply:
    """Write a config if there is none, and install the hooks.

    It is safe to repeat, and mends hooks that another tool has disturbed. It never rewrites a
    config, and never replaces a hook of yours.
    """
    ask = not yes and is_interactive()
    return set_up(open_recovered(sweeps=False), ask=ask, for_every_git=every_git, waive_failing=waive_failing)


def set_up(project: Project, *, ask: bool, for_every_git: bool = False, waive_failing: bool = False) -> Reply:
    if waive_failing:
        project.caller.must_be_person("waive a test")
    install.must_have_recent_git()
    install.must_have_trunk(project)
    is_new = project.raw_config is None and not os.path.lexists(project.main_tree / FILE_NAME)
    forge = None if project.lenient_config.forge else notice_forge(project)
    choice, catches = _agree_on_config(project, forge, ask) if is_new else (None, {})
    installed = install.install(project.fresh(), for_every_git=for_every_git)
    project = project.fresh()
    if choice:
        results = [Result(run, cached=False) for run in keep_verdicts(project, choice)]
    else:
        results = _try_gates(project) if waive_failing else []
        # A bench's setup can install hooks of its own, as `npm ci` does with husky.
        if results and Hooks(project).problem():
            installed = install.install(project)

    lines = [f"Wrote {FILE_NAME}. {_how_to_commit(project)}" if is_new else f"Kept your {FILE_NAME}."]
    for result in results:
        lines += explanation(result.run) + _protection(result.run, catches.get(result.run.gate))
    lines += _shortfalls(choice) if choice else []
    ungated = [] if project.config.gate else files_like_tests(project.main_tree)
    lines += [no_gate_for(ungated)] if ungated else []
    waived, offer = _offer_waivers(project, [result.run for result in results], ask=ask, agreed=waive_failing)
    lines += offer
    if not all(is_excused(project, result.run) for result in results):
        lines.append(f"Pushes are refused until that passes. Mend it or {FILE_NAME}, then run: agentdesk gate")
    chained = f" Yours still run: {', '.join(installed.chained)}." if installed.chained else ""
    lines += [f"Installed the hooks.{chained}", *installed.remarks]
    if (branch := current_branch(project.main_tree)) != project.trunk:
        where = branch or "a detached HEAD"
        lines.append(f"The main tree is on {where}. Keep it on {project.trunk}: git switch {project.trunk}")
    if forge and not project.config.forge:
        lines += [
            "",
            f"{forge.words}. To land cards through pull requests, have this in {FILE_NAME}:",
            "",
            textwrap.indent(forge.config.rstrip(), "  "),
        ]
    lines += ["", "Tell your agents, in AGENTS.md or CLAUDE.md:", "", textwrap.indent(install.AGENT_LINES, "  ")]
    lines += ["", "Then open the desk: agentdesk"]
    fields = {
        "config": project.main_tree / FILE_NAME,
        "written": is_new,
        "trunk": project.trunk,
        "remote": project.remote,
        "forge": forge and {"kind": forge.kind, "protected": forge.is_protected},
        "chained": installed.chained,
        "remarks": installed.remarks,
        "gates": [
            shapes.gate_json(result.run, cached=result.cached) | {"planted": _planted(catches.get(result.run.gate))}
            for result in results
        ],
        "ungated_tests": ungated,
        "waived": waived,
        "instructions": install.AGENT_LINES,
    }
    if problem := installed.problem:
        return Reply(lines, fields, Verdict.BLOCKED, Blocked(problem.message, problem.hint))
    return Reply(lines, fields)


def _agree_on_config(project: Project, forge: ForgeOffer | None, ask: bool) -> tuple[Choice, dict[str, Catches]]:
    """Find the gates, try them and prove them. The config is the first thing that is written, and the last step."""

    def agrees(question: str) -> bool:
        return not ask or click.confirm(question, default=True, err=True)

    proposal = detect(project.main_tree)
    say(*proposal.notes)
    with probation(project) as on_trial:
        choice = choose(on_trial, proposal, lambda: agrees("  Run it, on a checkout of its own?"))
        choice, catches = prove_gates(on_trial, choice, _PLANTING_SECONDS)
        text = draft_config(choice, project.trunk, project.remote, _ask_for_policy(project) if ask else "refuse")
        if forge and forge.is_protected and agrees(f"{forge.words}. Land cards through pull requests?"):
            text += f"\n{forge.config}"
        say("", f"{FILE_NAME}:", textwrap.indent(text, "  "))
        if not agrees("Write it, and install the hooks?"):
            raise declined()
        install.write_config(project, text)
    return choice, catches


def _ask_for_policy(project: Project) -> AgentsOnMain:
    choices = click.Choice[AgentsOnMain](["refuse", "alarm", "off"], case_sensitive=False)
    question = f"If an agent commits on {project.trunk} in the main tree"
    policy: AgentsOnMain = click.prompt(question, default="refuse", type=choices, err=True)
    return policy


def _how_to_commit(project: Project) -> str:
    if try_git(project.main_tree, "check-ignore", "--quiet", "--", FILE_NAME) is None:
        return "Commit it."
    return f"Git ignores that name here, so commit it with: git add --force {FILE_NAME}"


def _protection(run: Run, catches: Catches | None) -> list[str]:
    if not catches or (not catches.tried and run.verdict is not Verdict.PASS):
        return []
    if not catches.is_blind:
        return [f"  {catches}" + ("" if catches.tried else ". To try again: agentdesk doctor --plant")]
    return [f"  {catches}, so it is no protection yet. It missed {catches.missed[0]}.", f"  {MEND_A_BLIND_GATE}"]


def _planted(catches: Catches | None) -> dict[str, object] | None:
    return {"tried": catches.tried, "caught": catches.caught} if catches and catches.tried else None


def _shortfalls(choice: Choice) -> list[str]:
    lines = [
        f"{gate.name} is left out, so those tests guard nothing: {choice.trials[gate.name].remark}. "
        f"Once it can run, uncomment it in {FILE_NAME}."
        for gate in choice.left_out
    ]
    for gate in choice.config.gate:
        if not (trial := choice.trials[gate.name]).run:
            lines.append(f"{trial.remark}. Install it, or change the `run` of {gate.name}.")
        elif trial.outcome is TrialOutcome.UNUSABLE:
            lines.append(
                f"No candidate worked for {gate.name}. Set its `run`, and [worktree] `setup`, to what you type."
            )
        elif not gate.report:
            lines.append(f"{gate.name} gives no results test by test, so it passes or fails as a whole.")
        elif (tests := trial.run.tests) and 3 * tests.skipped > tests.passed:
            lines.append(
                f"{gate.name} skips many tests. If a package is missing, install it and run: agentdesk gate --rerun"
            )
    return lines


def _offer_waivers(project: Project, runs: list[Run], *, ask: bool, agreed: bool) -> tuple[list[str], list[str]]:
    """Offer to waive the failing tests, and return those that were waived with what to say.

    A report that broke off may hide others, so it waives none.
    """
    red = [run for run in runs if run.verdict is Verdict.FAIL and run.complete and run.failing]
    tests = list(dict.fromkeys(test for run in red for test in run.failing))
    if not tests or project.caller.actor != PERSON:
        return [], []
    question = f"Waive {count(len(tests), 'failing test')} under one card, so that pushes can go? ({listed(tests, 3)})"
    if not (agreed or (ask and click.confirm(question, default=False, err=True))):
        return [], ["To push while those tests are being mended: agentdesk init --waive-failing"]
    commit = commit_of(project.main_tree, project.trunk_ref)
    card = open_wrap_up(project, commit, red, cause="failing when agentdesk was set up")
    waive_all(project, tests, card, runs)
    return tests, [
        f"Waived {count(len(tests), 'test')} while card {card.id} is open. A new failure still stops a push."
    ]


def _try_gates(project: Project) -> list[Result]:
    commit = commit_of(project.main_tree, project.trunk_ref)
    with Ticker() as ticker:
        return wait(project, request(project, commit, project.config.gate, worktree=project.main_tree), ticker)


@click.command()
def uninstall() -> Reply:
    """Put the hooks back as they were, and remove the benches. Cards and the journal stay."""
    project = open_project(check_hooks=False)
    remarks = install.uninstall(project)
    connect.apply(project, connect.plan_undoing(project))
    remarks += [f"{line.capitalize()}." for line in prune_benches(project, every=True)]
    remarks += [f"A gate is still using {tree.path}." for tree in list_worktrees(project.main_tree) if is_bench(tree)]
    return Reply([*remarks, f"Removed the hooks. {FILE_NAME}, your cards and the journal are untouched."])


@click.command()
@click.option("--cold", is_flag=True, help="Also gate the trunk on a new bench, and compare it with the warm verdict.")
@click.option("--plant", is_flag=True, help="Plant defects on a bench, and count those that each gate catches.")
def doctor(cold: bool, plant: bool) -> Reply:
    """Prove that the set-up works, by firing the hooks."""
    checks = examine(project := Project.open(here()), plant=plant)
    if cold:
        with Ticker() as ticker:
            checks.append(audit_check(project, ticker))
    lines = []
    # Not a table, which would cut a long command short.
    for check in checks:
        lines.append(f"{check.verdict.symbol} {check.name:8} {check.message}")
        lines += [f"  {'':8} {check.fix}"] if check.fix else []
    return Reply(lines, {"checks": checks}, overall([check.verdict for check in checks]))
