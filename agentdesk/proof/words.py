"""A proof in words: one line for the three facts, and more for what is missing from them."""

from collections.abc import Sequence
from itertools import groupby

from agentdesk.proof.record import Proof, ProofPart
from agentdesk.text import count, listed, one_line

_NAMES: dict[ProofPart, str] = {"new_tests": "new tests", "lines": "changed lines", "mutants": "defects"}
_LISTED = 10


def summary(proof: Proof) -> str:
    """As in "3 new tests, all fail on main · 41 of 44 changed lines run · 9 of 10 defects caught"."""
    if proof.state == "skipped":
        return f"proof not measured: {proof.unmeasured['lines'][0]}"
    phrases = {"new_tests": _new_tests(proof), "lines": _lines(proof), "mutants": _mutants(proof)}
    said = []
    for part, name in _NAMES.items():
        if (phrase := phrases[part]) is None:
            said.append(f"{name} not measured")
        elif phrase:
            is_unsaid = part in proof.unmeasured and "not measured" not in phrase
            said.append(f"{phrase}, some not measured" if is_unsaid else phrase)
    return " · ".join(said)


def mark(proof: Proof) -> str:
    """A tick needs all three facts, with no gap in any. A card with no source to measure is neither good nor open."""
    if proof.unmeasured or gaps(proof):
        return "?"
    return "✓" if proof.mutants and any(test.on_trunk == "failed" for test in proof.new_tests or ()) else "·"


def details(proof: Proof) -> list[str]:
    if proof.state == "skipped":
        return []
    passing = [test.id for test in proof.new_tests or () if test.on_trunk == "passed"]
    return [
        *([f"pass on {proof.trunk} too: {listed(passing)}"] if passing else []),
        *gaps(proof),
        *(
            f"not measured, of the {_NAMES[part]}: {one_line(why, 400)}"
            for part in proof.unmeasured
            for why in proof.unmeasured[part][:_LISTED]
        ),
    ]


def advice(proof: Proof) -> str | None:
    """What the card's agent is told, where its tests leave something unproven."""
    if not (lines := gaps(proof)):
        return None
    ending = "Add tests for these, or say in your report why none is worth having. Do not bend the source to suit them."
    return "\n".join([f"How far the tests exercise your change: {summary(proof)}", *(f"- {x}" for x in lines), ending])


def gaps(proof: Proof) -> list[str]:
    """What a further test would mend."""
    unrun = [f"{path}:{_spans(lines)}" for path, lines in (proof.lines.unrun if proof.lines else {}).items()]
    survivors = proof.mutants.survivors if proof.mutants else ()
    return [
        *([f"never run: {listed(unrun, _LISTED)}"] if unrun else []),
        *(f"no test noticed {one_line(str(defect), 400)}" for defect in survivors[:_LISTED]),
    ]


def _new_tests(proof: Proof) -> str | None:
    if not (tests := proof.new_tests):
        return None if tests is None else "no new tests"
    failed, unknown = (sum(test.on_trunk == outcome for test in tests) for outcome in ("failed", None))
    on, total = f"on {proof.trunk}", count(len(tests), "new test")
    if unknown == len(tests):
        return f"{total}, not measured {on}"
    if len(tests) == 1:
        return f"{total}, which {'fails' if failed else 'passes'} {on}"
    if not unknown and failed in (0, len(tests)):
        return f"{total}, all {'fail' if failed else 'pass'} {on}"
    return (
        f"{total}, {failed} {'fails' if failed == 1 else 'fail'} {on}{f', {unknown} not measured' if unknown else ''}"
    )


def _lines(proof: Proof) -> str | None:
    if not (lines := proof.lines):
        return None
    return f"{lines.run} of {count(lines.changed, 'changed line')} run" if lines.changed else "no changed lines can run"


def _mutants(proof: Proof) -> str | None:
    """Nothing is said where there was no line to plant one in."""
    if not (mutants := proof.mutants):
        return None if "mutants" in proof.unmeasured else ""
    return f"{mutants.caught} of {count(mutants.tried, 'defect')} caught"


def _spans(lines: Sequence[int]) -> str:
    runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda each: each[1] - each[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
