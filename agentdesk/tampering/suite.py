"""The test files of a change, with each old test traced to its heir."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from agentdesk.git.changes import ChangedFile
from agentdesk.syntax.bindings import bindings, parameters
from agentdesk.syntax.expressions import Tokens, is_name
from agentdesk.syntax.outline import FUNCTIONS, functions
from agentdesk.syntax.paths import is_test_side
from agentdesk.syntax.tree import Node
from agentdesk.tampering.read.sources import EditedSource
from agentdesk.tampering.read.tests import ParsedTests, Test

_ALIKE = 0.7
_MOST_PAIRS = 40_000


class EditedTests(Struct, frozen=True):
    file: ChangedFile
    old: ParsedTests
    new: ParsedTests


class Lineage(Struct, frozen=True):
    """One test. It has no `old` if it was added, and no `new` if it was removed."""

    source: EditedTests
    old: Test | None
    new: Test | None

    @property
    def path(self) -> str:
        return self.source.file.path

    @property
    def is_untouched(self) -> bool:
        if self.old and self.new and self.old.text == self.new.text:
            return True
        sides = [(test.name, test.head_tokens, test.body_tokens) for test in (self.old, self.new) if test]
        return len(sides) == 2 and sides[0] == sides[1]


class ChangedTests:
    def __init__(self, files: Sequence[ChangedFile], sources: Sequence[EditedSource]) -> None:
        self.sources = [
            EditedTests(source.file, ParsedTests(source.path, source.old), ParsedTests(source.path, source.new))
            for source in sources
            if source.is_test_side or source.path.endswith(".rs")  # Rust keeps tests beside the code.
        ]
        read = {source.path for source in sources}
        self.others = [f for f in files if f.path not in read and (is_test_side(f.old_path) or is_test_side(f.path))]
        """Fixtures, snapshots, and tests that were not read."""
        self.code = [source for source in sources if not source.is_test_side]
        self.renamed = _renamed(self.code) if self.sources else set()
        """The names that the code lost, and those that it gained, if it did both."""
        self.tests = list(self._trace())
        self.touched = [line for line in self.tests if not line.is_untouched]

    def but_for_renames(self, tokens: Tokens) -> Tokens:
        """The tokens, with one word for every renamed name. A name may also end a path, as in a patch's target."""
        if not self.renamed:
            return tokens
        return tuple(_masked(token, self.renamed) for token in tokens)

    def body(self, test: Test) -> Tokens:
        return self.but_for_renames(test.body_tokens)

    def _trace(self) -> Iterator[Lineage]:
        old = [(edited, test) for edited in self.sources for test in edited.old.tests]
        new = [(edited, test) for edited in self.sources for test in edited.new.tests]
        # From the surest sign that two tests are the same one, to the weakest.
        signs: list[Callable[[str, Test], Hashable]] = [
            lambda path, test: (path, test.text),
            lambda path, test: (path, test.name, self.body(test)),
            lambda path, test: (test.name, self.body(test)),
            lambda path, test: self.body(test),
            lambda path, test: (path, test.name),
            lambda path, test: test.name,
        ]
        for sign in signs:
            heirs: defaultdict[Hashable, deque[tuple[EditedTests, Test]]] = defaultdict(deque)
            for edited, test in new:
                heirs[sign(edited.file.path, test)].append((edited, test))
            untraced = []
            for edited, test in old:
                if found := heirs[sign(edited.file.path, test)]:
                    home, heir = found.popleft()
                    yield Lineage(home, test, heir)
                else:
                    untraced.append((edited, test))
            old, new = untraced, [heir for left in heirs.values() for heir in left]
        # What is left may have been renamed and edited at once.
        pairs = {test: _pairs(self.body(test)) for _, test in old + new} if len(old) * len(new) <= _MOST_PAIRS else {}
        for edited, test in old:
            shares = [_share(pairs[test], pairs[heir]) for _, heir in new] if pairs else []
            if shares and max(shares) >= _ALIKE:
                home, heir = new.pop(shares.index(max(shares)))
                yield Lineage(home, test, heir)
            else:
                yield Lineage(edited, test, None)
        yield from (Lineage(edited, None, test) for edited, test in new)


def _masked(token: str, names: set[str]) -> str:
    if token in names:
        return "renamed"
    path = re.fullmatch(r'("[\w.]+\.)(\w+)"', token)
    return f'{path[1]}renamed"' if path and path[2] in names else token


def _pairs(tokens: Tokens) -> Counter[tuple[str, str]]:
    return Counter(pairwise(tokens))


def _share(old: Counter[tuple[str, str]], new: Counter[tuple[str, str]]) -> float:
    """How much of the old code is in the new."""
    return (old & new).total() / max(old.total(), 1)


def _renamed(code: Sequence[EditedSource]) -> set[str]:
    old, new = [source.old for source in code], [source.new for source in code]
    gone, come = _defined(old) - _mentioned(new), _defined(new) - _mentioned(old)
    return gone | come if gone and come else set()


def _defined(roots: Sequence[Node]) -> set[str]:
    """The names that a test could use: of functions, their parameters, classes and constants."""
    names = {
        name
        for root in roots
        for name, binders in bindings(root).items()
        if not any(outer.kind in FUNCTIONS for outer in binders[0].ancestors())
    }
    for function in (function for root in roots for function in functions(root)):
        names.update([function.name.rpartition(".")[2], *parameters(function.node)])
    return names


def _mentioned(roots: Sequence[Node]) -> set[str]:
    return {node.text for root in roots for node in root.walk() if is_name(node)}
