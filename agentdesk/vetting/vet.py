"""`vet`: the checks that need no model, and then the evaluator."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from agentdesk.cards.brief import Brief
from agentdesk.cards.card import IN_HAND, SHOWN, Card
from agentdesk.cards.lifecycle import refreshed, try_move
from agentdesk.cards.order import earlier_than
from agentdesk.errors import Refused
from agentdesk.fastpath.copied import copied_files
from agentdesk.git.repository import commit_of, is_ancestor, resolve
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.verdict import Finding, Verdict
from agentdesk.vetting.answer import NoAnswer
from agentdesk.vetting.citations import BriefAssertion, findings_of
from agentdesk.vetting.evaluate import evaluate
from agentdesk.vetting.offers import offer
from agentdesk.vetting.static import check, named_paths
from agentdesk.vetting.tree import TreeAtCommit


class Vetting(Record, frozen=True, kw_only=True):
    """The result of vetting a card's brief, under the card's id."""

    TYPE: ClassVar[str] = "vetting"

    state: Literal["vetted"] = "vetted"
    card: str
    briefs: Sequence[str]
    """The digests of its brief, and of those of earlier cards that had yet to land."""
    files: Mapping[str, str | None]
    """The hash of each file that the brief names or the evaluator cited; None for one that was not there."""
    evaluator: str | None = None
    findings: Sequence[Finding] = ()
    claims: Sequence[BriefAssertion] = ()

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    return Verdict.FAIL if "refuse" in severities else Verdict.BLOCKED if "ask" in severities else Verdict.PASS


def vet(project: Project, card: Card, brief: Brief, *, rerun: bool = False, spend: bool = True) -> tuple[Vetting, bool]:
    """Vet a brief, and say whether earlier rulings still stood. Without `spend` the evaluator is not asked anew.

    Raises `NoAnswer`.
    """
    ground, earlier = _ground(project, card), _earlier_briefs(project, card)
    findings = check(brief, ground, earlier, copied_paths(project))
    # No money goes on a brief that is already known to be wrong.
    evaluator = project.config.vet.evaluator if verdict_of(findings) is Verdict.PASS else None
    claims: Sequence[BriefAssertion] = ()
    last = project.journal.get(Vetting, card.id) if evaluator and not rerun else None
    if last and last.evaluator == evaluator and not _what_changed(last, [brief, *earlier], ground):
        return last, True
    if evaluator and spend:
        evaluation = evaluate(project, evaluator, brief, ground, earlier, card.id)
        claims = evaluation.claims
        findings += [*findings_of(claims), *(offer(project, bug, ground) for bug in evaluation.bugs)]
    paths = [*named_paths(brief, ground), *(claim.path for claim in claims if claim.path)]
    vetting = Vetting(
        id=card.id,
        card=card.id,
        briefs=[each.digest for each in (brief, *earlier)],
        files={path: ground.hashes.get(path) for path in paths},
        evaluator=evaluator if spend else None,
        findings=findings,
        claims=claims,
    )
    return project.journal.add(Event.BRIEF_VETTED, vetting), False


def why_stale(project: Project, card: Card, vetting: Vetting) -> str | None:
    briefs = [*([card.brief] if card.brief else []), *_earlier_briefs(project, card)]
    return _what_changed(vetting, briefs, _ground(project, card))


def vet_before_first_attempt(project: Project, card: Card) -> Vetting | None:
    """Vet a card's brief, and block the card unless it passes. Raises `NoAnswer` where trying later may help."""
    if not card.brief:
        return None
    try:
        vetting, _ = vet(project, card, card.brief)
    except NoAnswer as error:
        if error.is_blameless:
            raise
        findings = [Finding("no_answer", "ask", f"{error.message}. {error.hint}")]
        vetting = Vetting(id=card.id, card=card.id, briefs=(), files={}, findings=findings)
    if vetting.verdict is not Verdict.PASS:
        _hold_back(project, card, vetting.findings)
    return vetting


def must_not_be_defective(project: Project, card: Card) -> None:
    """Refuse a start by hand if the checks that need no model fail. The person overrules that by repeating it."""
    if card.state == "blocked" and card.cause == "vetting_failed":
        project.caller.must_be_person("overrule a vetting")
    elif card.brief and card.state == "open" and not card.attempts:
        vetting, _ = vet(project, card, card.brief, spend=False)
        if vetting.verdict is Verdict.FAIL:
            raise _hold_back(project, card, vetting.findings)


def release(project: Project, card: Card, *, has_new_brief: bool) -> Card:
    """Return a card to the queue after a vetting that passed, if what blocked it is gone."""
    with project.journal.transaction():
        card = refreshed(project, card)
        return try_move(project, card, Event.CARD_RELEASED) if has_new_brief or card.cause == "vetting_failed" else card


def copied_paths(project: Project) -> list[str]:
    return copied_files(str(project.main_tree), list(project.config.worktree.copy))


def _hold_back(project: Project, card: Card, findings: Sequence[Finding]) -> Refused:
    """Block the card. Returns the error that says why."""
    faults = "".join(f"\n{each.kind}: {each.message}" for each in findings if each.severity != "note")
    message = f"its brief did not pass vetting:{faults}"
    hint = f"Mend it with `agentdesk vet {card.id} --brief FILE`, or overrule this with `agentdesk start {card.id}`."
    try_move(project, card, Event.CARD_BLOCKED, ("open", "rework"), reason=f"{message}\n{hint}", cause="vetting_failed")
    return Refused(message, hint)


def _ground(project: Project, card: Card) -> TreeAtCommit:
    """The tree that the card's agent would start from: the trunk, unless the card has commits or a base of its own."""
    root = project.main_tree
    trunk, tip = commit_of(root, project.trunk_ref), resolve(root, f"refs/heads/{card.branch}")
    return TreeAtCommit(root, tip if tip and (card.base or not is_ancestor(root, tip, trunk)) else trunk)


def _earlier_briefs(project: Project, card: Card) -> list[Brief]:
    """The briefs of the earlier cards that have yet to land. What the others made can be looked at."""
    cards = {other.id: other for other in project.journal.find(Card, *SHOWN)}
    ids = earlier_than(card.id, {id_: other.after for id_, other in cards.items()})
    unlanded = (cards[id_] for id_ in ids if id_ in cards and cards[id_].state in (*IN_HAND, "proposed"))
    return [other.brief or Brief(other.title) for other in unlanded]


def _what_changed(vetting: Vetting, briefs: Sequence[Brief], ground: TreeAtCommit) -> str | None:
    if list(vetting.briefs) != [brief.digest for brief in briefs]:
        return "the brief, or a card that comes before it, has changed"
    changed = (path for path, hash_ in vetting.files.items() if ground.hashes.get(path) != hash_)
    return next((f"{path} has changed" for path in changed), None)
