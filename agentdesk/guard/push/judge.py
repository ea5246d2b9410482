"""Judging a push: the state of the main tree, the trunk's history, the scan, and then the gates."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from agentdesk.caller import AGENT
from agentdesk.config import FILE_NAME
from agentdesk.config.schema import Config
from agentdesk.fastpath.ref_updates import Update, already_there
from agentdesk.gates.progress.describe import explanation
from agentdesk.gates.request import Result, Watch, request, wait
from agentdesk.gates.run import Run
from agentdesk.git.fork import push_remote
from agentdesk.git.repository import is_ancestor, resolve
from agentdesk.git.run import git, try_git
from agentdesk.guard.alarm import open_alarms
from agentdesk.guard.head.record import position
from agentdesk.guard.push.unpublished import unpublished_submodules
from agentdesk.guard.push.waivers import is_excused, override_for
from agentdesk.guard.push.withdrawn import Rewritten, must_not_put_back, must_not_spread
from agentdesk.project import Project
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding, Verdict, overall

_SHOWN = 8


class Objection(Struct, frozen=True):
    verdict: Verdict
    lines: list[str]
    hint: str


class PushDecision(Struct, frozen=True):
    objections: Sequence[Objection] = ()
    remarks: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    results: Sequence[Result] = ()

    @property
    def verdict(self) -> Verdict:
        return overall([objection.verdict for objection in self.objections]) if self.objections else Verdict.PASS


def judge_push(project: Project, remote: str, updates: list[Update], watch: Watch | None = None) -> PushDecision:
    """The objections to a push, if there are any.

    The hook's fast path, `hook/cached.py`, lets some pushes through without asking here. It must clear none that this
    objects to, so a new rule needs a way out there, and a case in the property test
    `test_what_the_fast_path_clears_meets_no_objection`.
    """
    config = project.config
    trunk = next((update for update in updates if update.ref == project.trunk_ref), None)
    stranded = _stranded(project)
    if stranded and (trunk or not updates):
        return PushDecision([stranded])
    if trunk and (objection := _protect_trunk(project, trunk)):
        return PushDecision([objection])
    if remote == project.remote:
        try:
            if trunk and trunk.new:
                # The person may undo their own force push by hand. A landing does not do it for them.
                must_not_put_back(project, trunk.new, trunk.old, but_own=True)
            for update in (update for update in updates if update is not trunk):
                must_not_spread(project, update, already_there(remote, updates))
        except Rewritten as error:
            lines = [error.message, *f"{error.finding.kind}: {error.finding.message}".split("\n")]
            return PushDecision([Objection(Verdict.FAIL, lines, error.hint)], findings=[error.finding])
    remarks = [f"warning: {stranded.lines[0]}"] if stranded else []

    # Before the gates, whose logs might otherwise repeat a secret.
    tips = [update.new for update in updates if update.new]
    known = already_there(remote, updates) + [project.remote_trunk_ref] * _is_to_a_fork(project, remote, updates)
    if findings := scan_outgoing(project, tips, known):
        lines = [f"{finding.kind}: {finding.message}" for finding in findings]
        step = "Take it out of those commits (a later commit is not enough), or add it to [scan] allow."
        return PushDecision([Objection(Verdict.FAIL, _some(lines), step)], remarks, findings)

    if findings := unpublished_submodules(project.main_tree, tips, known):
        step = "Until then nobody else could check this commit out."
        return PushDecision(
            [Objection(Verdict.FAIL, _some([found.message for found in findings]), step)], remarks, findings
        )

    gated = [update for update in updates if update.new and is_gated(update.ref, project.trunk_ref, config)]
    gates = config.gates_for("push")
    if gated and not gates:
        return PushDecision(remarks=[*remarks, "no gates: the push was scanned, and not tested"])
    started = []
    their_trunk = (trunk and trunk.old) or f"refs/remotes/{remote}/{project.trunk}"
    for update in gated:
        # A tag may name a blob or a tree.
        if not (commit := resolve(project.main_tree, f"{update.new}^{{commit}}")):
            continue
        # The remote's trunk has that commit already, and no fix could change it.
        if update.ref.startswith("refs/tags/") and is_ancestor(project.main_tree, commit, their_trunk):
            continue
        if update is trunk and (override := override_for(project, commit)):
            remarks.append(f"the gates are overridden for this one tree: {one_line(override.reason)}")
        else:
            started.append((update, commit, request(project, commit, gates, worktree=project.repository.here)))
    objections, every_result = [], []
    for update, commit, waiting in started:
        results = wait(project, waiting, watch)
        every_result += results
        remarks += [remark for result in results if (remark := _remark_on(project, result.run))]
        unexcused = [result for result in results if not is_excused(project, result.run)]
        if objection := _object_to_gates(project, update, commit, unexcused):
            objections.append(objection)
    return PushDecision(objections, remarks, results=every_result)


def _is_to_a_fork(project: Project, remote: str, updates: list[Update]) -> bool:
    """Whether git's config sends these branches to `remote`, a fork that may lag behind what the project published."""
    usual = project.remote or remote
    return remote != usual and all(push_remote(project.main_tree, each.name, usual) == remote for each in updates)


def _remark_on(project: Project, run: Run) -> str | None:
    if run.verdict is Verdict.PASS:
        return f"{run.gate} is flaky: this same tree has also failed" if run.flaky else None
    return f"{run.gate} is red, and waived: {listed(run.failing)}" if is_excused(project, run) else None


def is_gated(ref: str, trunk_ref: str, config: Config) -> bool:
    if ref == trunk_ref:
        return True
    branch = ref.removeprefix("refs/heads/")
    is_ungated = branch != ref and any(fnmatchcase(branch, pattern) for pattern in config.push.ungated)
    return not is_ungated and not ref.startswith("refs/notes/")


def scan_outgoing(project: Project, tips: list[str], known: list[str]) -> list[Finding]:
    from agentdesk.scan.outgoing import scan

    rules = project.lenient_config.scan
    return scan(
        project.main_tree,
        tips,
        known,
        max_file_mb=rules.max_file_mb,
        artefacts=rules.artefacts,
        allow=rules.allow,
    )


def _stranded(project: Project) -> Objection | None:
    """Object if the main tree is off the trunk with an open alarm.

    A push of the trunk would then send nothing of what the person believes they merged.
    """
    alarms = [alarm for alarm in open_alarms(project.journal) if alarm.can_restore]
    if not alarms or (at := position(project)).branch == project.trunk:
        return None
    lines = [f"the main tree is on {at.branch or 'a detached HEAD'}, not on {project.trunk}"]
    if at.head and (
        log := git(project.main_tree, "rev-list", "--oneline", at.head, *([f"^{at.trunk}"] if at.trunk else []))
    ):
        commits = log.split("\n")
        lines[0] += f", with {count(len(commits), 'commit')} stranded there"
        lines += _some([f"  {one_line(commit, 100)}" for commit in commits])
    return Objection(
        Verdict.FAIL,
        lines,
        f"Run `agentdesk restore`, or if you meant it, `agentdesk accept {alarms[0].id}`.",
    )


def _protect_trunk(project: Project, update: Update) -> Objection | None:
    trunk = project.trunk
    if project.caller.actor == AGENT and project.config.guard.agents_on_main == "refuse":
        step = 'Push a branch of your own. `agentdesk new "TITLE"` makes one, with its worktree.'
        return Objection(Verdict.FAIL, [f"an agent may not push to {trunk}"], step)
    overrule = "If you mean it, `git push --no-verify` does it, on the record."
    overrule = overrule if project.caller.actor != AGENT else "Only the person can overrule this."
    if not update.new:
        return Objection(Verdict.FAIL, [f"this would delete the trunk, {trunk}, from the remote"], overrule)
    if update.old and not is_ancestor(project.main_tree, update.old, update.new):
        line = f"this would force-push {trunk}, and drop {update.old[:8]} from the remote"
        return Objection(Verdict.FAIL, [line], f"Pull first, or use `git revert`. {overrule}")
    return None


def _object_to_gates(project: Project, update: Update, commit: str, results: list[Result]) -> Objection | None:
    if not results:
        return None
    verdict = overall([result.verdict for result in results])
    lines = [f"{update.name} at {commit[:8]} {'is red' if verdict is Verdict.FAIL else 'could not be checked'}"]
    for result in results:
        lines += [f"  {line}" for line in explanation(result.run, cached=result.cached)]
    is_trunk = update.ref == project.trunk_ref
    is_other_branch = update.ref.startswith("refs/heads/") and not is_trunk
    if is_other_branch and not try_git(project.main_tree, "merge-base", commit, project.trunk_ref):
        step = (
            f"It shares no history with {project.trunk}. If the gates are not meant for it, "
            f'add "{update.name}" to [push] ungated in {FILE_NAME}.'
        )
    elif verdict is Verdict.FAIL:
        step = f"Commit a fix and push again. If you doubt the result: agentdesk gate {commit[:8]} --rerun"
        if is_trunk:
            step += "\n  For a known failure, `agentdesk push` opens a card to waive it under."
    else:
        step = "Remove the cause and push again. `agentdesk doctor` checks the set-up."
    return Objection(verdict, lines, step)


def _some(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _SHOWN + 1 else [*lines[:_SHOWN], f"  and {len(lines) - _SHOWN} more"]
