"""`cut`: a spec becomes small briefs, which go round with the evaluator and then to the person."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

from markdown_it import MarkdownIt
from msgspec import Meta, Struct

from agentdesk.agents.consult import consult
from agentdesk.cards.brief import Brief, parse_brief
from agentdesk.cards.from_briefs import order_of
from agentdesk.cards.order import earlier_than
from agentdesk.errors import Refused, WrongUsage
from agentdesk.git.repository import commit_of
from agentdesk.project import Project
from agentdesk.text import count, one_line
from agentdesk.verdict import Finding, Verdict
from agentdesk.vetting.answer import NoAnswer, read_answer
from agentdesk.vetting.citations import findings_of
from agentdesk.vetting.evaluate import TIMEOUT_SECONDS, evaluate
from agentdesk.vetting.offers import offer
from agentdesk.vetting.static import check
from agentdesk.vetting.tree import TreeAtCommit
from agentdesk.vetting.vet import copied_paths, verdict_of

_INSTRUCTIONS = """\
# Cut a spec into briefs
Turn the spec below into briefs, each small enough for one agent to finish and for one person to review. Read this
repository first, and describe only what you have seen in it. Do not do the work, and change no file.

A brief is Markdown with a heading, after TOML front matter between `+++` lines:
`edit` (globs that it may change), `reads` (paths that must exist), `invariants` (sentences that must hold), and
`after` (the ids of the briefs that come first). An id is letters, digits and hyphens. Briefs whose `edit` globs
overlap cannot run side by side. Under `covers`, give the numbers of the requirements that the brief meets.

End with one JSON object, in this shape:

    {"briefs": [{"id": ID, "covers": [NUMBER], "text": THE WHOLE BRIEF}]}"""


class _Draft(Struct, frozen=True):
    id: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}\Z")]
    text: str
    covers: Sequence[int] = ()


class _Drafts(Struct, frozen=True):
    briefs: Annotated[list[_Draft], Meta(min_length=1, max_length=50)]


class Cut(Struct, frozen=True):
    briefs: Mapping[str, str]
    """Each one's text, by id, in the order of work."""
    findings: Sequence[Finding]
    rounds: int


def requirements(spec: str) -> list[str]:
    """Split a spec into paragraphs and list items, less those that only introduce a list."""
    tokens = MarkdownIt().parse(spec)
    texts = (tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "paragraph_open")
    return [" ".join(text.split()) for text in texts if not text.endswith(":")]


def cut(project: Project, spec: str, cutter: str, tell: Callable[[str], None]) -> Cut:
    """Have the cutter make briefs. Raises `NoAnswer` if it gives none in the first round."""
    if not (wanted := requirements(spec)):
        raise WrongUsage("the spec has no paragraph or list item", "Write what is wanted, in Markdown.")
    ground = TreeAtCommit(project.main_tree, commit_of(project.main_tree, project.trunk_ref))
    judge = _Judge(project, ground, wanted)
    last: Cut | None = None
    for round_ in range(1, project.config.vet.rounds + 1):
        prompt = _prompt(spec, wanted, last)
        heard = consult(project, cutter, "cutter", prompt, ground.commit, card=None, timeout_seconds=TIMEOUT_SECONDS)
        try:
            drafts = read_answer(heard, f"the cutter {cutter}", "briefs", _Drafts).briefs
        except NoAnswer as error:
            if not last:
                raise
            return Cut(last.briefs, [*last.findings, Finding("no_answer", "note", error.message)], round_)
        before, last = last, judge.judge(drafts, round_)
        tell(f"round {round_}: {count(len(drafts), 'brief')}, {count(len(last.findings), 'finding')}")
        is_stuck = before and before.findings == last.findings
        if is_stuck or not _to_mend(last):
            break
    assert last
    return last


class _Judge:
    def __init__(self, project: Project, ground: TreeAtCommit, wanted: Sequence[str]) -> None:
        self._project, self._ground, self._wanted = project, ground, wanted
        self._evaluated: dict[tuple[Brief, ...], list[Finding]] = {}

    def judge(self, drafts: Sequence[_Draft], round_: int) -> Cut:
        texts = {draft.id: draft.text.replace("\r\n", "\n") for draft in drafts}
        covered = {number for draft in drafts for number in draft.covers}
        findings = [
            Finding("uncovered", "ask", f"no brief covers requirement {number}: {one_line(text, 400)}")
            for number, text in enumerate(self._wanted, 1)
            if number not in covered
        ]
        try:
            if len({id_.lower() for id_ in texts}) < len(drafts):
                raise Refused("two briefs have the same id", "Give each its own.")
            briefs = {id_: parse_brief(text, id_) for id_, text in texts.items()}
            order = order_of(self._project, briefs)
        except (Refused, WrongUsage) as error:
            return Cut(texts, [Finding("bad_brief", "refuse", error.message), *findings], round_)
        after = {id_: brief.after for id_, brief in briefs.items()}
        for id_ in order:
            earlier = [briefs[other] for other in earlier_than(id_, after) if other in briefs]
            findings += [Finding(f.kind, f.severity, f"{id_}: {f.message}") for f in self._vet(briefs[id_], earlier)]
        return Cut({id_: texts[id_] for id_ in order}, findings, round_)

    def _vet(self, brief: Brief, earlier: Sequence[Brief]) -> list[Finding]:
        project, ground = self._project, self._ground
        findings = check(brief, ground, earlier, copied_paths(project))
        if not (evaluator := project.config.vet.evaluator) or verdict_of(findings) is not Verdict.PASS:
            return findings
        # A brief that the cutter left as it was is not paid for again.
        if (key := (brief, *earlier)) not in self._evaluated:
            try:
                evaluation = evaluate(project, evaluator, brief, ground, earlier)
            except NoAnswer as error:
                return [*findings, Finding("no_answer", "ask", error.message)]
            offers = [offer(project, bug, ground) for bug in evaluation.bugs]
            self._evaluated[key] = [*findings_of(evaluation.claims), *offers]
        return [*findings, *self._evaluated[key]]


def _to_mend(cut: Cut) -> list[Finding]:
    return [finding for finding in cut.findings if finding.severity != "note" and finding.kind != "no_answer"]


def _prompt(spec: str, wanted: Sequence[str], last: Cut | None) -> str:
    numbered = "".join(f"\n{number}. {text}" for number, text in enumerate(wanted, 1))
    sections = [_INSTRUCTIONS, f"## The spec\n{spec.strip()}", f"## Its requirements{numbered}"]
    if last:
        sections += [f"## Your brief {id_}\n{text}" for id_, text in last.briefs.items()]
        faults = "".join(f"\n- {finding.message}" for finding in _to_mend(last))
        sections.append(f"## What was found against them\nMend these, and give every brief again.{faults}")
    return "\n\n".join(sections) + "\n"
