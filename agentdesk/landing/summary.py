"""What a landing will do, said once: for `land --dry-run`, for the question "Land it?", and for the desk."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.cards.card import Card
from agentdesk.config.schema import Method
from agentdesk.git.changes import line_counts
from agentdesk.git.run import fields, git, try_git
from agentdesk.git.worktrees import git_dir_of
from agentdesk.guard.push.waivers import waived_tests
from agentdesk.landing.evidence.facts import Fact, fact_lines, finding_fact, gate_fact, proof_facts
from agentdesk.landing.evidence.record import Evidence
from agentdesk.project import Project
from agentdesk.proof.record import current_proof
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

_COMMITS_NAMED = 5


class LandingSummary(Struct, frozen=True, kw_only=True):
    card: str
    title: str
    tree: str
    """The card's tree. A yes to this summary counts for no other."""
    method: Method
    files: int
    added: int
    removed: int
    unpushed: Sequence[str]
    """The subjects of the trunk's own commits that would be pushed with it, newest first."""
    facts: Sequence[Fact]
    """All but the findings, as lines: the size, the gates against the trunk, the proof, and the unpushed commits."""
    findings: Sequence[Finding]

    def lines(self, *, but: Sequence[Finding] = ()) -> list[str]:
        findings = (finding_fact(finding) for finding in self.findings if finding not in but)
        return [one_line(self.title, 500), *fact_lines([*self.facts, *findings])]


def summarise(
    project: Project, card: Card, evidence: Evidence, findings: Sequence[Finding], method: Method
) -> LandingSummary:
    root, by_branch = project.main_tree, project.config.land.via == "branch"
    if evidence.merged:
        counts = line_counts(root, evidence.base, evidence.merged)
    else:
        counts = line_counts(
            root, try_git(root, "merge-base", evidence.base, evidence.tip) or evidence.base, evidence.tip
        )
    added, removed = sum(each.added or 0 for each in counts), sum(each.removed or 0 for each in counts)
    way = f"as the branch {card.branch}" if by_branch else f"by {method} into {project.trunk}"
    waived = waived_tests(project)
    facts = [Fact("·", f"{count(len(counts), 'file')}, +{added} −{removed}, {way}")]
    facts += [gate_fact(gate, waived) for gate in evidence.gates]
    facts += proof_facts(current_proof(project, card))
    if unpushed := _unpushed(project, evidence, by_branch=by_branch):
        text = f"{count(len(unpushed), 'unpushed commit')} on {project.trunk} would go with it:"
        facts.append(Fact("·", text, [one_line(subject, 100) for subject in unpushed[:_COMMITS_NAMED]]))
    return LandingSummary(
        card=card.id,
        title=card.title,
        tree=evidence.tree,
        method=method,
        files=len(counts),
        added=added,
        removed=removed,
        unpushed=unpushed,
        facts=facts,
        findings=findings,
    )


def left_behind(card: Card) -> list[Finding]:
    """A finding for the card's uncommitted work, if it has any. Only commits land."""
    if not git_dir_of(path := Path(card.path)):
        return []
    entries = fields(git(path, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"))
    message = f"this stays behind in its worktree, and does not land: {listed([e[3:] for e in entries])}"
    return [Finding("uncommitted", "note", message)] if entries else []


def _unpushed(project: Project, evidence: Evidence, *, by_branch: bool) -> list[str]:
    if not project.remote:
        return []
    # A branch takes along only those that the card started from.
    ours = try_git(project.main_tree, "merge-base", project.trunk_ref, evidence.tip) if by_branch else project.trunk_ref
    flags = ("--first-parent", "--no-show-signature", "--format=%s", "-z", "--ignore-missing")
    return fields(git(project.main_tree, "log", *flags, ours, f"^{project.remote_trunk_ref}", "--")) if ours else []
