"""Tests that are still there, and check less than they did. Running them cannot show this."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from agentdesk.syntax.bindings import bindings, resolved
from agentdesk.syntax.expressions import CALLS, CONDITIONALS, LOOPS, RETURNS, Tokens, called, literals, variables
from agentdesk.syntax.outline import FUNCTIONS
from agentdesk.tampering.in_tests.vacuous import around, judged_checks
from agentdesk.tampering.read.checks import Assertion, checks_in
from agentdesk.tampering.read.tests import Test
from agentdesk.tampering.suite import ChangedTests, Lineage
from agentdesk.tampering.wording import by_cause, quoted
from agentdesk.text import one_line
from agentdesk.verdict import Finding

_REPEATS = {"forEach", "parametrize", "each", "map", "Run"}


class Gained:
    """What the tests of a change check that they did not before. It accounts for checks that only moved."""

    def __init__(self, suite: ChangedTests) -> None:
        self._suite = suite
        self._checks: Counter[Tokens] = Counter()
        self._helpers: set[str] = set()
        self._values: set[str] = set()
        self._folds: list[set[str]] = []
        self._folds_with: defaultdict[str, list[set[str]]] = defaultdict(list)
        for source in suite.sources:
            old, new = ([c for piece in side.pieces for c in checks_in(piece)] for side in (source.old, source.new))
            self._checks.update(self._counted(new) - self._counted(old))
            self._helpers |= source.new.helpers
            # A helper may also come from a file that did not change.
            self._helpers |= {name for name in source.new.imports if source.new.is_from_the_tests(name)}
        for line in suite.touched:
            if line.new:
                self._checks.update(self._counted(live_checks(line.new)) - self._counted(live_checks(line.old)))
                self._values |= (values := _values_of(line))
                self._folds += [values] if self._repeats(line.new) else []
        for fold in self._folds:
            for value in fold:
                self._folds_with[value].append(fold)

    def missing(self, checks: list[Assertion], test: Test | None = None) -> list[Assertion]:
        """Those of some checks that are neither in this test nor anywhere new."""
        kept = self._counted(live_checks(test))
        lost = []
        for check in checks:
            kept[key := self._suite.but_for_renames(check.tokens)] -= 1
            lost += [check] if kept[key] + self._checks[key] < 0 else []
        return lost

    def has_folded(self, checks: list[Assertion], test: Test) -> bool:
        """Whether the values of these checks of a test live on in a table, a loop or the calls of a helper."""
        known = bindings(test.node)
        operands = [resolved(operand, known) for check in checks for operand in check.operands]
        values = {value for operand in operands for value in literals(operand)} or set(literals(test.body or test.node))
        folds = min((self._folds_with[value] for value in values), key=len, default=self._folds)
        return any(values <= fold for fold in folds)

    def has_inputs_of(self, test: Test) -> bool:
        """Whether the values that a test sets up, before its checks, are in a test that is new or edited."""
        checked = {value for check in live_checks(test) for value in literals(check.node)}
        return set(literals(test.body or test.node)) - checked <= self._values

    def _counted(self, checks: list[Assertion]) -> Counter[Tokens]:
        return Counter(self._suite.but_for_renames(check.tokens) for check in checks)

    def _repeats(self, test: Test) -> bool:
        names = {called(call) for call in test.node.find(CALLS)}
        is_repeated = test.node.find(LOOPS) or names & _REPEATS or "${" in test.name or "t.test" in test.node.text
        return bool(names & self._helpers or (is_repeated and live_checks(test)))


def _values_of(line: Lineage) -> set[str]:
    """The literals of a test, of the tables and helpers that it names, and of any loop that it is in."""
    assert line.new
    nodes = [line.new.with_loops]
    known = line.source.new.shared_bindings
    nodes += [binder for name in {v.text for n in nodes for v in variables(n)} for binder in known.get(name, [])]
    return {value for node in nodes for value in literals(node)}


def live_checks(test: Test | None) -> list[Assertion]:
    return [check for check, flaw in judged_checks(test) if not flaw] if test else []


def weakened_tests(suite: ChangedTests, gained: Gained) -> Iterator[Finding]:
    asked, noted = [], []
    for line in suite.touched:
        if not line.old or not line.new or suite.body(line.old) == suite.body(line.new):
            continue
        before, after = live_checks(line.old), live_checks(line.new)
        lost = gained.missing(before, line.new)
        if escape := _new_escape(line.old, line.new):
            asked.append(("a test's check no longer counts", f"{quoted(line.path, escape[0].node)} {escape[1]}"))
        elif weakest := _uncompensated(lost, before, after):
            place = f"{line.path}:{line.new.node.line}: {line.new.name}"
            if gained.has_folded(lost, line.old):
                noted.append(("checks were folded into a helper or a table", place))
            else:
                asked.append(("a test checks less", f"{place} no longer checks: {one_line(weakest.node.text, 120)}"))
    yield from by_cause("test_rewritten", "ask", asked)
    yield from by_cause("test_rewritten", "note", noted)


def _uncompensated(lost: list[Assertion], before: list[Assertion], after: list[Assertion]) -> Assertion | None:
    """A lost check in whose place there is none, or only a looser one."""
    old = {check.tokens for check in before}
    if any(check.is_exact for check in after):
        lost = [check for check in lost if not check.is_slight or check.relation == "true"]
    fresh = [check for check in after if check.tokens not in old]
    exact = [check for check in lost if check.is_exact and not {"True", "False", "true", "false"} & set(check.tokens)]
    # One comparison of a whole value is stricter than several of its parts.
    if any(check.is_exact and _covers(check, lost) for check in fresh):
        return None
    if len(exact) > sum(check.is_exact for check in fresh):
        return exact[0]
    return lost[0] if len(lost) > len(fresh) else None


def _covers(check: Assertion, others: list[Assertion]) -> bool:
    text = check.node.text
    expected = [value for other in others for operand in other.operands[-1:] for value in literals(operand)]
    is_whole = any(len(literals(operand)) > 1 or len(operand.text) > 30 for operand in check.operands[1:])
    return is_whole and all(value.strip('"') in text for value in expected)


def _new_escape(old: Test, new: Test) -> tuple[Assertion, str] | None:
    """A check that is still written, and that now cannot fail or may be passed over."""
    guards = {check.tokens: _guards(check, old) for check in live_checks(old)}
    flawed = {check.tokens for check, flaw in judged_checks(old) if flaw}
    has_more = len(live_checks(new)) > len(live_checks(old))
    for check, flaw in judged_checks(new):
        if flaw and check.tokens not in flawed and len(live_checks(new)) < len(live_checks(old)):
            return check, flaw
        if not has_more and check.tokens in guards and _guards(check, new) > guards[check.tokens]:
            return check, "now runs only under a condition"
    return None


def _guards(check: Assertion, test: Test) -> int:
    """How many conditions stand between the start of a test and a check."""
    conditions = sum(outer.kind in CONDITIONALS for _, outer in around(check.node, test))
    leaves = [node for node in (test.body or test.node).walk(skipping=FUNCTIONS) if node.is_named]
    ways_out = [node for node in leaves if node.kind in (*RETURNS, "continue_statement") and not node.find(CALLS)]
    return conditions + sum(node.end <= check.node.start for node in ways_out)
