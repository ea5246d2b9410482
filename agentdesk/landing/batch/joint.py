"""Gating the first cards of a batch together."""

from collections.abc import Sequence

from agentdesk.gates.request import Watch, request, wait
from agentdesk.guard.push.waivers import waived_tests
from agentdesk.landing.batch.expected import lacking, roll_of
from agentdesk.landing.batch.member import Member
from agentdesk.landing.evidence.baseline import compare
from agentdesk.landing.evidence.gather import landing_gates, side_of
from agentdesk.landing.evidence.must_pass import not_finished
from agentdesk.project import Project
from agentdesk.verdict import Verdict


def is_sound(project: Project, members: Sequence[Member], watch: Watch | None) -> bool:
    """Whether these cards together are no worse than the trunk, and than each is alone.

    A no blames nobody, so nothing is run a second time here.
    """
    gates, trunk, commit = landing_gates(project.config), members[0].step.base, members[-1].step.commit
    asked = [request(project, each, gates) for each in (commit, trunk)]
    after, before = ({r.run.gate: side_of(r.run) for r in wait(project, results, watch)} for results in asked)
    waived = waived_tests(project)
    for gate in gates:
        was, now = before[gate.name], after[gate.name]
        if now.verdict is Verdict.BLOCKED or compare(gate.name, was, now, gate.metric, waived).findings:
            return False
    old, new = ({gate: side.cases for gate, side in sides.items()} for sides in (before, after))
    if lacking(roll_of(old), (member.tests for member in members), roll_of(new)):
        return False
    return not any(not_finished(project.main_tree, m.step.card, m.step.base, m.step.tip, old, new) for m in members)
