"""The tests that spell out given values, wherever in the tree they are."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct

from agentdesk.git.run import fields, try_git
from agentdesk.syntax.expressions import CALLS, SEQUENCES, TABLES, arguments, called, literals, variables
from agentdesk.syntax.paths import is_test_side
from agentdesk.syntax.tree import Node, NotRead, parse
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.formats import is_data
from agentdesk.tampering.read.tests import ParsedTests, Test

MAX_SEARCHES = 100
MAX_FILES = 40


class Example(Struct, frozen=True):
    """The values in one test, or in one file of test data."""

    values: set[str]
    calls: list[tuple[str, set[str]]]
    """The name of each function that it calls, and the values that it passes, directly or from a table."""

    def passes(self, values: Collection[str], function: str | None = None) -> bool:
        return any(function in (None, name) and given.issuperset(values) for name, given in self.calls)


class Examples:
    def __init__(self, repo: Path, commit: str, blobs: Blobs) -> None:
        self._repo, self._commit, self._blobs = repo, commit, blobs
        self._read: dict[str, list[Example]] = {}
        self._searches = 0

    def holding(self, values: Collection[str], source: str) -> Iterator[Example]:
        """The tests that hold all of these literals, and call these names. `source` is the file under test."""
        self._searches += 1
        words = [
            f"-e{word}" for value in values if (word := value.strip('"').partition("\n")[0][:80]) and "\0" not in word
        ]
        if not words or self._searches > MAX_SEARCHES:
            return
        found = try_git(self._repo, "grep", "-lzIF", "--all-match", *words[:20], self._commit, "--") or ""
        paths = [name.partition(":")[2] for name in fields(found)]
        stem = Path(source).stem
        tests = [path for path in paths if is_test_side(path) or (path == source and path.endswith(".rs"))]
        for path in sorted(tests, key=lambda path: stem not in path):
            if path not in self._read and len(self._read) < MAX_FILES:
                self._read[path] = self._examples_in(path)
            # Data is not parsed, and a short value turns up in it by chance.
            if is_data(path) and len(values) > 1 and all(len(value) > 6 for value in values):
                yield Example(set(values), [("", set(values))])
            yield from (example for example in self._read.get(path, []) if example.values.issuperset(values))

    def derive_from(self, name: str) -> bool:
        """Whether some class in the tree, of the tests or of the source, has this one for a base."""
        self._searches += 1
        if self._searches > MAX_SEARCHES or not re.fullmatch(r"\w+", name):
            return False
        heading = rf"class .*(\(|, |\.|extends ){name}([^[:alnum:]_]|$)"
        return bool(try_git(self._repo, "grep", "-lIE", f"-e{heading}", self._commit, "--"))

    def _examples_in(self, path: str) -> list[Example]:
        try:
            return examples_in(path, parse(path, self._blobs.text(f"{self._commit}:{path}")))
        except (NotRead, TooLarge):
            return []


def examples_in(path: str, root: Node) -> list[Example]:
    file = ParsedTests(path, root)
    return [_example(test, file) for test in file.tests]


def _example(test: Test, file: ParsedTests) -> Example:
    scope = test.with_loops
    names = {name.text for name in variables(scope)}
    shared = [node for name in names for node in file.shared_bindings.get(name, [])]
    values = {value for node in (scope, *shared) for value in literals(node)}
    calls = []
    for call in test.node.find(CALLS):
        given = arguments(call)
        # What a variable holds is not followed. It may be any value of the test's.
        is_indirect = any(
            each.kind == "token_tree" or (any(variables(each)) and each.kind not in CALLS | SEQUENCES | TABLES)
            for each in given
        )
        calls.append((called(call), values if is_indirect else {value for each in given for value in literals(each)}))
    return Example(values | {name for name, _ in calls}, calls)
