"""What a batch can tell of the card at which it stopped: above all, which other card it clashes with."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.cards.lifecycle import Advance
from agentdesk.gates.request import Watch, request, wait
from agentdesk.git.merge import Conflict, changed_paths
from agentdesk.git.repository import is_ancestor, tree_of
from agentdesk.git.run import fields, git, try_git
from agentdesk.landing.batch.expected import name_in_roll
from agentdesk.landing.batch.halving import halvings, last_sound
from agentdesk.landing.batch.member import Member, last_runs
from agentdesk.landing.evidence.gather import landing_gates
from agentdesk.landing.evidence.record import Evidence
from agentdesk.landing.trunk.merge import trial
from agentdesk.project import Project
from agentdesk.text import listed, one_line
from agentdesk.verdict import FindingKind, Verdict

_WORD = re.compile(r"\w{2,}")
_TESTS_SOUGHT = 5
_CARDS_SUSPECTED = 100


class _Suspect(Struct, frozen=True):
    """A change that the card had not met when it passed alone."""

    name: str
    before: str
    after: str
    tests: Collection[str] = ()
    """Those that it adds or mends."""


def explained(
    project: Project, id_: str, members: Mapping[str, Member], spare_runs: int, watch: Watch | None, evidence: Evidence
) -> Evidence:
    """The evidence from one member's own landing, with what the batches know. `members` are all that they have had."""
    root, own = project.main_tree, members[id_]
    if evidence.tip != own.alone.tip or not is_ancestor(root, own.alone.base, evidence.base):
        return evidence  # What passed alone is no part of this merge.
    if evidence.merged_tree == tree_of(root, own.step.commit):
        evidence = _without_blame_for_chance(project, own, evidence)
    if not any(finding.kind == "test_regressed" for finding in evidence.findings):
        return evidence
    if not (suspects := _suspects(project, members, own.alone.base, evidence.base)):
        return evidence
    rival = _rival(project, own, suspects, evidence, spare_runs, watch)
    return with_remark("test_regressed", f"It passes alone, and {rival}.", evidence)


def _suspects(project: Project, members: Mapping[str, Member], old: str, new: str) -> list[_Suspect]:
    """What took the trunk from `old` to `new`, oldest first: each card, and whatever came between two of them."""
    # A dry run records no advance, so the members' own commits count too.
    landed = {s.new: (s.card, s.base) for s in project.journal.find(Advance, "finished") if s.card and s.new != s.base}
    landed |= {each.step.commit: (id_, each.step.base) for id_, each in members.items() if each.adds_something}
    line = [old, *git(project.main_tree, "rev-list", "--first-parent", "--reverse", f"{old}..{new}").split()]
    places, suspects, at = {commit: place for place, commit in enumerate(line)}, list[_Suspect](), old

    def gained(until: str) -> list[_Suspect]:
        return [_Suspect(f"what {project.trunk} gained after {at[:8]}", at, until)] if until != at else []

    for commit in [commit for commit in line[1:] if commit in landed][-_CARDS_SUSPECTED:]:
        card, base = landed[commit]
        if base and places[at] <= places.get(base, -1) < places[commit]:
            suspects += [
                *gained(base),
                _Suspect(card, base, commit, _brought_by(members[card]) if card in members else ()),
            ]
            at = commit
    return suspects + gained(new)


def with_remark(kind: FindingKind, remark: str, evidence: Evidence) -> Evidence:
    findings = [replace(f, message=f"{f.message}\n{remark}") if f.kind == kind else f for f in evidence.findings]
    return replace(evidence, findings=findings)


def likeliest(words: Sequence[set[str]], clues: Sequence[set[str]]) -> list[int]:
    """Which changes, each given as its `words`, the `clues` point to. The best clue is first. A pure rule.

    A word counts for more the fewer changes have it. One that most have is only the language's, and counts for nothing.
    """
    spread = Counter(word for each in words for word in each)
    rare = {word for word, changes in spread.items() if 2 * changes <= len(words)}
    left = list(range(len(words)))
    for clue in clues:
        scores = {each: sum(1 / spread[word] ** 2 for word in sorted(words[each] & rare & clue)) for each in left}
        best = max(scores.values(), default=0)
        left = [each for each in left if scores[each] == best]
    return left


def _rival(
    project: Project, own: Member, suspects: list[_Suspect], evidence: Evidence, spare_runs: int, watch: Watch | None
) -> str:
    broken = {name_in_roll(test) for gate in evidence.gates for test in gate.broken}
    if len(suspects) == 1:
        return f"clashes with {suspects[0].name}"
    if owners := [each.name for each in suspects if not broken.isdisjoint(each.tests)]:
        return f"clashes with {listed(owners)}, whose tests it breaks"
    if halvings(len(suspects)) <= spare_runs and (found := _by_halving(project, own, suspects, evidence, watch)):
        return f"clashes with {found.name}"
    words = [_words_changed(project, each.before, each.after) for each in suspects]
    names = [suspects[each].name for each in likeliest(words, _clues(project, evidence))]
    if len(names) == len(suspects):
        return f"clashes with one of {listed(names, 20)}"
    return f"probably clashes with {'one of ' * (len(names) > 1)}{listed(names)}, to judge by the names that they share"


def _by_halving(
    project: Project, own: Member, suspects: list[_Suspect], evidence: Evidence, watch: Watch | None
) -> _Suspect | None:
    red = {gate.name: set(gate.broken) for gate in evidence.gates if gate.verdict is Verdict.FAIL}
    gates, verdicts = [gate for gate in landing_gates(project.config) if gate.name in red], set[Verdict]()

    def passes_before(number: int) -> bool:
        commit = trial(project.main_tree, suspects[number].before, own.step.tip)
        results = wait(project, request(project, commit, gates), watch)
        verdicts.update(result.verdict for result in results)
        failed = (result.run for result in results if result.verdict is Verdict.FAIL)
        return all(run.complete and red[run.gate] and red[run.gate].isdisjoint(run.failing) for run in failed)

    try:
        found = suspects[last_sound(len(suspects), passes_before)]
    except Conflict:
        return None
    return None if Verdict.BLOCKED in verdicts else found


def _clues(project: Project, evidence: Evidence) -> list[set[str]]:
    """The words of the failure, of the card's own change, and of the files that name the failing tests."""
    root, commit = project.main_tree, evidence.merged or evidence.tip
    said = [finding.message.partition("\n")[2] for finding in evidence.found("refuse")]
    logged = [line for gate in evidence.gates for line in gate.log_end]
    tests = [test for gate in evidence.gates for test in gate.broken][:_TESTS_SOUGHT]
    names = [f"-e{one_line(name)}" for test in tests if (name := name_in_roll(test).rpartition("::")[2])]
    homes = fields(try_git(root, "grep", "-lIFz", *names, commit) or "")[:_TESTS_SOUGHT] if names else []
    sources = [git(root, "cat-file", "blob", home) for home in homes]
    failure, log, home = (set(_WORD.findall("\n".join(texts))) for texts in (said, logged, sources))
    change = _words_changed(project, evidence.base, commit)
    # A log also names tests that pass, so only what it shares with the card counts.
    return [(failure | log) & change, change, failure, home]


def _words_changed(project: Project, before: str, after: str) -> set[str]:
    """The words of a change's paths, of the lines that it adds and removes, and of the definitions that hold those."""
    lines = git(project.main_tree, "diff-tree", "-r", "-p", "-U0", "--no-prefix", before, after).split("\n")
    changed = [line.rpartition("@@")[2] for line in lines if line.startswith(("+", "-", "@@"))]
    return set(_WORD.findall("\n".join([*changed_paths(project.main_tree, before, after), *changed]))) - {"dev", "null"}


def _brought_by(member: Member) -> set[str]:
    return {test for (_, test, _), change in member.tests.items() if change > 0}


def _without_blame_for_chance(project: Project, own: Member, evidence: Evidence) -> Evidence:
    """The halving stops wherever a flaky test happens to fail. So the card there is asked only about its own tests."""
    if not any(finding.kind == "flaky" for finding in evidence.findings):
        return evidence
    runs = last_runs(project, tree_of(project.main_tree, own.step.commit))
    flaky = {name_in_roll(test) for run in runs if run for test in run.flaky_tests}
    if flaky & _brought_by(own):
        return evidence
    findings = [replace(each, severity="note") if each.kind == "flaky" else each for each in evidence.findings]
    return replace(evidence, findings=findings)
