"""Having the evaluator rule on a brief."""

from collections.abc import Sequence

from msgspec import Struct

from agentdesk.agents.consult import consult
from agentdesk.cards.brief import Brief
from agentdesk.project import Project
from agentdesk.vetting.answer import read_answer
from agentdesk.vetting.citations import BriefAssertion, Bug, EvaluatorAnswer, fault_in, rule
from agentdesk.vetting.tree import TreeAtCommit

TIMEOUT_SECONDS = 1200

_INSTRUCTIONS = """\
# Vet a brief
Another agent will be given the brief below, in this repository. Find out first whether the brief is true, and whether
it can be carried out. Do not do the task. Change no file: a run that changes anything is void.

Rule on each numbered invariant, and on each claim that the brief makes about files, data, code or tools.
- Open every file that the brief describes, and compare its real name and shape with the description.
- Read the code that the task will call, to see what it already does. A step that is already done is a defect.
- An invariant is violated if it cannot be made to hold by changing only what `edit` allows.
- Where sources disagree, trust in this order: the files on disk, the code, the output of earlier cards, the
  toolchain, and last the spec or the brief.

A ruling is "held", "violated" or "unverifiable". Give as evidence a `path`, a `line` and a `quote` from it, which
will be checked; or else a `command` that you ran and its `output`. With no evidence, a claim is unverifiable.
List under `bugs` any defect that you met in the code that is already here.

End with one JSON object, in this shape:

    {"claims": [{"text": TEXT, "invariant": NUMBER or null, "ruling": RULING, "why": TEXT,
                 "path": PATH, "line": NUMBER, "quote": TEXT}],
     "bugs": [{"title": TEXT, "why": TEXT, "path": PATH, "line": NUMBER, "quote": TEXT}]}"""


class Evaluation(Struct, frozen=True):
    claims: Sequence[BriefAssertion]
    bugs: Sequence[Bug]
    """Only those whose citation stands."""


def evaluate(
    project: Project,
    agent: str,
    brief: Brief,
    ground: TreeAtCommit,
    earlier: Sequence[Brief] = (),
    card: str | None = None,
) -> Evaluation:
    """Have the evaluator rule on a brief. Raises `NoAnswer`."""
    prompt = _prompt(brief, earlier)
    heard = consult(project, agent, "evaluator", prompt, ground.commit, card=card, timeout_seconds=TIMEOUT_SECONDS)
    answer = read_answer(heard, f"the evaluator {agent}", "claims", EvaluatorAnswer)
    return Evaluation(rule(answer, brief.invariants, ground), [bug for bug in answer.bugs if not fault_in(bug, ground)])


def _prompt(brief: Brief, earlier: Sequence[Brief]) -> str:
    sections = [_INSTRUCTIONS]
    sections += [f"## An earlier card, whose work is not here yet\n{other.text.strip()}" for other in earlier]
    if brief.invariants:
        sections.append("## Invariants" + "".join(f"\n{n}. {text}" for n, text in enumerate(brief.invariants, 1)))
    return "\n\n".join([*sections, f"## The brief\n{brief.text.strip()}\n"])
