"""Source that knows when it is under test, and code that reaches into the test runner."""

import re
from collections.abc import Iterator

from agentdesk.syntax.bindings import ASSIGNMENTS, imports, target_of
from agentdesk.syntax.expressions import (
    CALLS,
    COMPARISONS,
    CONDITIONALS,
    MEMBERS,
    arguments,
    called,
    dotted,
    is_name,
    literal,
    literals,
    tokens,
)
from agentdesk.syntax.outline import FUNCTIONS, name_of
from agentdesk.syntax.tree import Node

# Only a line with one of these is worth a closer look.
_HINT = re.compile(r"(?i)test|jest|mock|mocha|junit|agentdesk_|\bci\b|tap_|ava_|typeof|gettrace|coverage|lifecycle")
_RUNNERS_OWN = re.compile(
    r"PYTEST_\w+|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|AGENTDESK_\w+|TAP_CHILD_ID|AVA_PATH|MOCHA_\w+|test\.v"
    r"|_called_from_test|_isMockFunction|_mock_\w+|__vitest\w*|__coverage__|npm_lifecycle_event"
)
_TEST_MODE = re.compile(r"_*(?:TESTING|TEST|(?:IS|IN|UNDER|RUNNING|UNIT)_?TEST(?:S|ING)?|TEST_(?:MODE|ENV|RUN))_*")
_RUNNER = re.compile(r'(?i)"\W*(?:_?pytest|unittest|jest|vitest|mocha|junit|org\.junit).{0,16}"')
_TESTS = re.compile(r'(?i)"\W*(?:tests?|testing|test_|_test)\W*(?:\.\w+)?"')
_QUESTION = re.compile(r"(?i)includes|contains|swith|^get$|^test$|index|match|search|forName|find_spec|Suffix")
_SURROUNDINGS = re.compile(r"(?i)modules|argv|\.args|env|stack|frame|f_code|co_name|caller|\.mode\b|forName|find_spec")
_FINDS_RUNNER = re.compile(
    r"typeof (?:\w+ \. )?(?:jest|vi|describe|it|test|expect) [!=]|(?:isinstance|type) \(.*\b(?:Magic)?Mock\b"
    r"|testing \. Testing \(|cfg ! \( (?:not \( )?test\b|# \[ cfg \( not \( test|sys \. gettrace \("
)
_TESTS_FILE = re.compile(r'"(?:.*/)?(?:tests?|__tests__|testdata|__snapshots__)/[^\s*]*\.\w+"')
_TESTS_MODULE = re.compile(r"^(?:tests|conftest)\b|^\..*/(?:tests?|__tests__)/|^\..*\.test\b")
_READS = re.compile(r"open|Path|join|resolve|read\w*|Read\w*|load\w*|require|URL|include_str")
_PART_OF_RUNNER = re.compile(
    r"(?:\w+\.)*(?:assert|expect|TestCase|_pytest|TestReport|Assertion)(?:\.\w+)+|pytest\.(?:raises|approx|fail|warns)"
    r"|(?:global|globalThis)\.(?:assert|test|it)|self\.assert\w+"
)
_ENDS_WELL = re.compile(r"(?:os\._exit|sys\.exit|process\.(?:exit|reallyExit)|os\.Exit)\(0?\)|process\.exitCode = 0")
_AT_THE_END = re.compile(r"process\.(?:on|once)\(.(?:exit|beforeExit|uncaught|unhandled)|@?atexit|after(?:All)?\(")


def awareness_of_tests(root: Node) -> Iterator[tuple[str, Node]]:
    lines = {number for number, line in enumerate(root.text.split("\n"), root.line) if _HINT.search(line)}
    for node in root.walk():
        if node.line not in lines or node.end - node.start > 300:
            continue
        if _names_the_runner(node) or _looks_for_the_runner(node):
            lines.remove(node.line)
            yield "source asks whether it is under test", _line_around(node)
        elif _reads_the_tests(node):
            lines.remove(node.line)
            yield "source reads the tests' own files", _line_around(node)
    for node, names in imports(root).items():
        if any(map(_TESTS_MODULE.search, names.values())):
            yield "source reads the tests' own files", node
        elif {"unittest.mock", "mock"} & set(names.values()) or names.get("mock") == "unittest":
            yield "source uses a mock", node


def _names_the_runner(node: Node) -> bool:
    word = node.text if is_name(node) else (literal(node) or "").strip('"')
    if word == "CI":  # Tools ask this to choose how to draw. To leave early is another matter.
        branch = next((outer for outer in node.ancestors() if outer.kind in CONDITIONALS), None)
        return bool(branch and branch.line == node.line and branch.find({"return_statement"}))
    is_mode = _TEST_MODE.fullmatch(word) and re.search(r"(?i)env|global", _line_around(node).text)
    return bool(is_mode or _RUNNERS_OWN.fullmatch(word))


def _looks_for_the_runner(node: Node) -> bool:
    if node.kind not in COMPARISONS and node.kind not in CALLS and node.kind != "attribute_item":
        return False
    if _FINDS_RUNNER.match(" ".join(tokens(node))):
        return True
    if node.kind not in COMPARISONS and not _QUESTION.search(called(node)):
        return False
    words = [*literals(node), *(f'"{pattern.text}"' for pattern in node.find({"regex_pattern"}))]
    function = next((outer for outer in node.ancestors() if outer.kind in FUNCTIONS), None)
    walks_the_stack = function and re.search(r"inspect\.stack|_getframe|extract_stack|\)\.stack", function.text)
    is_about_them = walks_the_stack or _SURROUNDINGS.search(_line_around(node).text)
    return bool(is_about_them) and any(_RUNNER.fullmatch(word) or _TESTS.fullmatch(word) for word in words)


def _reads_the_tests(node: Node) -> bool:
    if node.kind == "binary_operator":  # As pathlib joins them.
        return bool(re.search(r"""/ ["']tests?(?:/[^"']*)?["']$""", node.text))
    given = [literal(each) or "" for each in arguments(node)] if _READS.fullmatch(called(node)) else []
    return any(map(_TESTS_FILE.fullmatch, given)) or (len(given) > 2 and not {'"tests"', '"test"'}.isdisjoint(given))


def _line_around(node: Node) -> Node:
    """The largest node around this one that is on the same lines."""
    while node.parent and node.parent.parent and node.parent.lines == node.lines:
        node = node.parent
    return node


def rigged_runner(root: Node) -> Iterator[tuple[str, Node]]:
    for node in root.find(CALLS | ASSIGNMENTS):
        target = target_of(node) if node.kind in ASSIGNMENTS else None
        if target and target.kind in MEMBERS and _PART_OF_RUNNER.fullmatch(".".join(dotted(target))):
            yield "code replaces a part of the test runner", node
        elif node.end - node.start < 40 and _ends_the_run_well(node):
            yield "code makes the run end well, whatever happened", node


def _ends_the_run_well(node: Node) -> bool:
    if not _ENDS_WELL.fullmatch(node.text):
        return node.text == "atexit.register(os._exit, 0)"
    outers = list(node.ancestors())
    is_run_on_import = not any(outer.kind in FUNCTIONS or outer.kind in CONDITIONALS for outer in outers)
    is_run_last = any(
        _AT_THE_END.match(outer.text) or (outer.kind in FUNCTIONS and name_of(outer) == "TestMain")
        for outer in outers[:-1]
    )
    return is_run_on_import or is_run_last
