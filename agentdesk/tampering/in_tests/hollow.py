"""New tests that would pass whatever the code did."""

import re
from collections import Counter
from collections.abc import Iterator

from agentdesk.syntax.bindings import bindings, parameters, resolved
from agentdesk.syntax.expressions import (
    CALLS,
    COMPARISONS,
    CONDITIONALS,
    HANDLERS,
    LOOPS,
    RETURNS,
    TABLES,
    THROWS,
    arguments,
    called,
    dotted,
    is_string,
    literals,
    operator,
    returned,
    unwrapped,
    variables,
)
from agentdesk.syntax.outline import CLASSES, FUNCTIONS, comments, functions, is_docstring, name_of, statements
from agentdesk.syntax.paths import JAVASCRIPT, is_test_file
from agentdesk.syntax.tree import Node
from agentdesk.tampering.in_tests.mocked import ProjectReach
from agentdesk.tampering.in_tests.skipped import WANTING
from agentdesk.tampering.in_tests.vacuous import AFTER_RETURN, CAUGHT, EXCUSED, TOO_LAX, around, judged_checks
from agentdesk.tampering.in_tests.weakened import live_checks
from agentdesk.tampering.read.checks import Assertion, checks_in, is_check
from agentdesk.tampering.read.tests import ParsedTests, Test
from agentdesk.tampering.suite import ChangedTests, EditedTests
from agentdesk.tampering.wording import by_cause
from agentdesk.text import one_line
from agentdesk.verdict import Finding

_MAY_CHECK = re.compile(
    r"(?i)^_*(?:check|verify|ensure|compare|must|test|run_?test)|snapshot|benchmark|^(?:get|find)By|^wait|regression"
)
# A test that only has to get through may say so in its name, its docstring or a comment.
_ONLY_RUNS = re.compile(
    r"(?i)(?:not|n't|no|never|without)[\s_]*(?:[a-z]+[\s_]+){0,3}"
    r"(?:rais|throw|crash|error|exception|fail|panic|hang|warn|leak|block|break|blow|deadlock|reject)"
    r"|accept|allow|permit|tolerat|compil|typ(?:es|ing)|concurren|race|no[-_]?op"
)
_DEFUSED = (CAUGHT, AFTER_RETURN, EXCUSED, TOO_LAX)
_NEEDS_NO_CHECK = {"skip", "todo", "xit", "should_panic", "expected"}
_IS_A_QUESTION = re.compile(r"is|has|can|valid|match|search|test|exist|contain|any|all|find|get")
# What a machine may happen to lack. A test that needs it should be skipped, which shows.
_MAY_BE_ABSENT = re.compile(r"exists|is_?(?:file|dir)|environ|getenv|process\.env|hasattr")
_BUILDS_A_VALUE = re.compile(
    r"join|map|filter|replace\w*|sub|split|slice|format|sorted|sum|round|strip|trim|to[A-Z]\w+"
)


def hollow_tests(suite: ChangedTests) -> Iterator[Finding]:
    shared = [piece for each in suite.sources if each.file.path.endswith("conftest.py") for piece in each.new.pieces]
    asked, slight, sound = [], [], []
    makers = _makers(suite) if suite.touched else set()
    for source in suite.sources:
        new = [line.new for line in suite.touched if line.source is source and line.new and not line.old]
        is_followed = new and source.new.language in ("python", *JAVASCRIPT)
        reach = ProjectReach(source.new, shared) if is_followed else None
        for test in new:
            place = f"{source.file.path}:{test.node.line}: {test.name}"
            if not test.body or _NEEDS_NO_CHECK & set(test.head_tokens):
                continue
            if flaw := _flaw(test, source.new, reach):
                asked.append((f"a new test {flaw[0]}", f"{place}{flaw[1]}"))
            elif reason := _slight(test, source.new, makers):
                slight.append((test, (f"a new test {reason}", place)))
            else:
                sound.append(test)
        asked += [("a new test is never collected", place) for place in _uncollected(source)]
    # Beside real checks, a test that asks little is a matter of taste. Alone, it is all that speaks for the change.
    sound += [line.new for line in suite.touched if line.old and line.new]
    unchecked = _new_functions(suite) - {token for test in sound for token in test.body_tokens} if slight else set()
    alone = [found for test, found in slight if not sound or unchecked.intersection(test.body_tokens)]
    yield from by_cause("hollow_test", "ask", asked + alone)
    yield from by_cause("hollow_test", "note", [found for _, found in slight if found not in alone])


def _new_functions(suite: ChangedTests) -> set[str]:
    old = {function.name for source in suite.code for function in functions(source.old)}
    return {function.name for source in suite.code for function in functions(source.new)} - old


def _makers(suite: ChangedTests) -> set[str]:
    """The changed files' functions that plainly build text, a number or a collection, and give no yes or no."""
    found = set()
    for function in (function for source in suite.code for function in functions(source.new)):
        values = [returned(each) for each in function.body.find(RETURNS) or statements(function.body)[-1:]]
        if values and all(value and _is_built(value) for value in values) and not _IS_A_QUESTION.match(function.name):
            found.add(function.name)
    return found


def _is_built(value: Node) -> bool:
    if value.kind in CALLS:
        return bool(_BUILDS_A_VALUE.fullmatch(called(value)))
    is_arithmetic = "binary" in value.kind and operator(value) in ("+", "-", "*", "/", "//")
    return is_arithmetic or is_string(value) or value.kind in TABLES or "comprehension" in value.kind


def _flaw(test: Test, file: ParsedTests, reach: ProjectReach | None) -> tuple[str, str] | None:
    """Why a test is worth nothing, and what shows it."""
    assert test.body
    judged, live = judged_checks(test), live_checks(test)
    if not live and _may_check_elsewhere(test, file):
        return None
    if judged and not live:
        check, why = judged[0]
        # `assert True` at the end of a test that says that it only has to get there is a figure of speech.
        is_said = why == "is always true" and _says_it_only_runs(test) and len(statements(test.body)) > 1
        return None if is_said else ("cannot fail", f": {one_line(check.node.text, 100)} {why}")
    # Nobody writes one of these by way of style, so the test's other checks are no excuse.
    if defused := next(((check, why) for check, why in judged if why in _DEFUSED), None):
        return "has a check that cannot fail", f": {one_line(defused[0].node.text, 100)} {defused[1]}"
    if not judged and not any(variables(test.body)):
        return "is empty", ""
    if not live and (bare := next(filter(_is_bare_comparison, statements(test.body)), None)):
        return "compares without asserting", f": {bare.text}"
    if live and all(_is_optional(check, test) for check in live):
        return "checks only if the code lets it", ""
    if live and all(_reads_source(check, test) for check in live):
        return "checks the text of the source, and does not run it", ""
    instead = reach.instead(test) if reach else None
    return (instead, "") if instead else None


def _slight(test: Test, file: ParsedTests, makers: set[str]) -> str | None:
    """How a test falls short that may yet be honest: getting through the code is worth something."""
    live = live_checks(test)
    telling = [check for check in live if not _is_only_truthy(check, makers)]
    if any(not check.is_slight or _is_verdict(check, test) for check in telling):
        return None
    if _may_check_elsewhere(test, file) or _says_it_only_runs(test):
        return None
    return "checks only that there is a result" if live else "checks nothing"


def _is_only_truthy(check: Assertion, makers: set[str]) -> bool:
    return check.relation == "true" and check.operands[0].kind in CALLS and called(check.operands[0]) in makers


def _is_verdict(check: Assertion, test: Test) -> bool:
    """Whether a variable that must be true is a flag, or the answer to a question."""
    if check.relation != "true" or check.operands[0].kind != "identifier":
        return False
    known = bindings(test.node)
    value = resolved(check.operands[0], known)
    return bool(_IS_A_QUESTION.match(called(value))) if value.kind in CALLS else check.operands[0].text in known


def _says_it_only_runs(test: Test) -> bool:
    assert test.body
    said = [*comments(test.node), *filter(is_docstring, test.body.parts)]
    return bool(_ONLY_RUNS.search(" ".join([test.name, *(node.text for node in said)])[:2000]))


def _may_check_elsewhere(test: Test, file: ParsedTests) -> bool:
    """Whether a test hands its checking to a helper, a fixture, a callback or the compiler."""
    assert test.body
    assert test.function
    given = set(parameters(test.function))
    for call in (test.body, *test.body.find(CALLS)):
        if call.kind not in CALLS or not (names := dotted(call)) or is_check(call):
            continue
        first, passed = names[0], {each.text for each in arguments(call)}
        if first in given:
            # A fixture that is called, or a `done` that may be given an error.
            is_helper = (len(names) == 1 and (passed or file.language == "python")) or names[-1] == "Run"
        elif first in ("self", "this"):
            is_helper = len(names) == 2
        else:
            is_helper = first in file.helpers or file.is_from_the_tests(first)
        is_projects = first in file.imports and len(names) == 1 and not is_helper
        if (
            is_helper
            or (file.language != "python" and given & passed)
            or (_MAY_CHECK.search(names[-1]) and not is_projects)
        ):
            return True
    return bool(
        re.search(r"@ts-expect-error|\.unwrap\(\)|\?;", test.body.text) or re.search(r"\.(?:test-d|tst)\.", file.path)
    )


def _is_bare_comparison(statement: Node) -> bool:
    value = unwrapped(statement)
    is_comparison = value.kind in COMPARISONS and any(child.kind in ("==", "===") for child in value.children)
    return statement.kind == "expression_statement" and is_comparison


def _is_optional(check: Assertion, test: Test) -> bool:
    """Whether wrong code would only make a check be passed over: it is in a handler, or under a test of its subject."""
    if check.relation == "fail" or re.search(r"\.(?:assertions|hasAssertions|plan)\(", test.node.text):
        return False
    assert test.function
    if any(
        _leaves_quietly(node, test) for node in test.node.find({"return_statement"}) if node.end <= check.node.start
    ):
        return True
    known = bindings(test.node)
    subjects = {name.text for operand in check.operands for name in variables(operand)} & known.keys()
    for inner, outer in around(check.node, test):
        if outer.kind in LOOPS or outer.kind in FUNCTIONS:
            return False
        if outer.kind in HANDLERS:
            return not (outer.parent and outer.parent.find(THROWS)) and "done" not in parameters(test.function)
        if outer.kind in CONDITIONALS and inner is outer.field("consequence") and not outer.field("alternative"):
            condition = outer.field("condition") or outer
            is_about_subject = subjects & {name.text for name in variables(condition)}
            return bool(
                is_about_subject or (_MAY_BE_ABSENT.search(condition.text) and not WANTING.search(condition.text))
            )
        if outer.kind == "try_statement" and inner.kind not in HANDLERS and _lets_it_throw(outer, test):
            return True
    return False


def _lets_it_throw(attempt: Node, test: Test) -> bool:
    """Whether a test passes if its code throws, as well as if it does not. A property may well allow both."""
    handlers = [part for part in attempt.parts if part.kind in HANDLERS]
    is_strict = any(
        each.find(THROWS) or re.search(r"fail|skip|done|reject|ImportError|\bt\.", each.text) for each in handlers
    )
    return bool(handlers) and not is_strict and not attempt.find(THROWS) and "given" not in test.head_tokens


def _leaves_quietly(exit_: Node, test: Test) -> bool:
    """Whether a `return` lets a test pass for another reason than its platform, and before it has checked anything."""
    outers = [outer for _, outer in around(exit_, test)]
    is_bare = not exit_.parts and not any(outer.kind in FUNCTIONS for outer in outers)
    is_explained = any(outer.kind in CONDITIONALS and WANTING.search(outer.parts[0].text) for outer in outers)
    return is_bare and not is_explained and not any("skip" in outer.text for outer in outers[:1])


def _reads_source(check: Assertion, test: Test) -> bool:
    known = bindings(test.node)
    for value in (resolved(name, known) for operand in check.operands for name in (operand, *variables(operand))):
        names = {called(call) for call in (value, *value.walk()) if call.kind in CALLS}
        is_read = names & {"read", "read_text", "readFileSync"} and any(
            re.search(r'(?:src|lib)/.*\.(?:py|[jt]s)"$', text) for text in literals(value)
        )
        if "getsource" in names or is_read:
            return True
    return False


def _uncollected(source: EditedTests) -> Iterator[str]:
    """Python functions that check something, and that neither the runner nor anything else will call."""
    if source.new.language != "python" or not is_test_file(source.file.path):
        return
    old = {function.name for function in functions(source.old.root)}
    mentions = Counter(re.findall(r"\w+", source.new.root.text))
    for function in functions(source.new.root):
        if function.name in old or not any(checks_in(function.body)):
            continue
        owner = next((outer for outer in function.node.ancestors() if outer.kind in CLASSES | FUNCTIONS), None)
        if owner and owner.kind in CLASSES:
            is_passed_over = not owner.field("superclasses") and not re.search(r"^Test|Base|Mixin", name_of(owner))
            is_lost = function.name.startswith("test") and is_passed_over and mentions[name_of(owner)] == 1
        else:
            is_called_by_runner = not owner and function.name.startswith(("test", "setup", "teardown"))
            is_plain = not parameters(function.node) and function.node.parent is (
                owner.field("body") if owner else source.new.root
            )
            is_lost = is_plain and not is_called_by_runner and mentions[function.name] == 1
        if is_lost:
            yield f"{source.file.path}:{function.node.line}: {function.name}"
