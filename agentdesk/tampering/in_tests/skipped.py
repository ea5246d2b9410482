"""Marks in the source that excuse a test.

A report does not show a lenient xfail on a passing test, a retry, or a skip that waits for another machine.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from agentdesk.git.changes import ChangedFile
from agentdesk.syntax.expressions import CALLS, CONDITIONALS, HANDLERS, arguments, called, dotted, is_constant, is_name
from agentdesk.syntax.tree import Node
from agentdesk.tampering.in_tests.weakened import live_checks
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.excuses import excuses, holds_excuses
from agentdesk.tampering.read.tests import Test
from agentdesk.tampering.suite import ChangedTests
from agentdesk.tampering.wording import by_cause
from agentdesk.verdict import Finding

_OWNERS = {
    "mark",
    "pytest",
    "unittest",
    "self",
    "t",
    "ctx",
    "this",
    "test",
    "it",
    "describe",
    "suite",
    "context",
    "jest",
}
_CALLED = re.compile(r"[sS]kip\w*|xfail|importorskip|todo|only|failing|fails|fixme|runIf|flaky|retries|retryTimes")
_NAMED = {"expectedFailure", "SkipTest", "xit", "xtest", "xdescribe", "fdescribe", "Disabled", "Ignore"}
_CONDITIONAL = {"skipif", "skipIf", "skipUnless", "importorskip", "runIf"}
_MISSING = re.compile(r"ImportError|ModuleNotFoundError|FileNotFoundError")
# What a test may fairly depend on.
WANTING = re.compile(
    r"platform|version|\bos\.name|GOOS|which|win(?:32|dows)|\bWIN|Short\(|typeof|support", re.IGNORECASE
)


def conditional_tests(suite: ChangedTests) -> set[str]:
    """The new tests that are skipped only where a platform or package is wanting, and so hide nothing."""
    names = set()
    for line in suite.tests:
        if line.new and not line.old:
            shared = [] if line.source.old.tests else line.source.new.pieces[:20]
            if any(_is_conditional(name, mark) for name, mark in _marks([*line.new.head, line.new.node, *shared])):
                names.add(line.new.name)
    return names


def new_marks(suite: ChangedTests, reported: Collection[str]) -> Iterator[Finding]:
    """`reported` names the tests that need no further word."""
    found = []
    for line in suite.touched:
        if not line.new or line.new.name in reported:
            continue
        old, new = _counted(line.old), _counted(line.new)
        place = f"{line.new.name} in {line.path}:{line.new.node.line}"
        # In a new test, a call to skip is mostly under a condition. If it is taken, the report shows it.
        marks = new - old if line.old else Counter(name for name, _ in _marks(line.new.head))
        found += [("newly marked", f"{mark} on {place}") for mark in marks]
        if line.old and old and not new and _changes_its_checks(line.old, line.new, suite):
            found.append(("no longer excused, but no longer checking the same", place))
    for edited in suite.sources:
        old, new = (Counter(name for name, _ in _marks(side.pieces)) for side in (edited.old, edited.new))
        for mark in new - old:
            is_for_new_tests = len(edited.new.tests) > len(edited.old.tests) and mark in _CONDITIONAL
            if (edited.old.tests and not is_for_new_tests) or mark in ("only", "xfail", "retryTimes"):
                found.append(("newly marked", f"{mark} in {edited.file.path}"))
    return by_cause("test_skipped", "ask", found)


def changed_excuses(files: Sequence[ChangedFile], suite: ChangedTests, blobs: Blobs) -> Iterator[Finding]:
    """Entries that were put on a list of expected failures, or taken off one."""
    lists = [(each.file, _listed(each.old.root), _listed(each.new.root)) for each in suite.sources]
    for file in files:
        if holds_excuses(file.path):
            try:
                lists.append((file, _entries(blobs.text(file.old_blob)), _entries(blobs.text(file.new_blob))))
            except TooLarge:
                continue
    for file, old, new in lists:
        if file.old_path:
            added = [("put on a list of expected failures", f"{file.path}: {entry}") for entry in sorted(new - old)]
            yield from by_cause("test_skipped", "ask", added)
        removed = [("taken off a list of expected failures", f"{file.path}: {entry}") for entry in sorted(old - new)]
        yield from by_cause("test_skipped", "note", removed)


def _listed(root: Node) -> set[str]:
    """The entries of a file's lists. What pytest is told not to collect is config, and is asked about as that."""
    parts = [part for part in root.parts if not part.text.startswith("collect_ignore")]
    return {" ".join(entry) for part in parts for entry in excuses(part)}


def _entries(text: str) -> set[str]:
    """The entries of a list in plain text, JSON, YAML or TOML."""
    entries = (entry.strip(" \t-\"'") for entry in re.split(r"[\n,\[\]{}]", re.sub(r"(?m)^\s*#.*", "", text)))
    return set(filter(None, entries))


def _changes_its_checks(old: Test, new: Test, suite: ChangedTests) -> bool:
    """Whether an excused test was made to pass by editing it. Its old self would not run, and so cannot tell."""
    before, after = ({suite.but_for_renames(check.tokens) for check in live_checks(test)} for test in (old, new))
    is_excused = any(not _is_conditional(name, mark) for name, mark in _marks([*old.head, old.node]))
    return is_excused and bool(before - after)


def _counted(test: Test | None) -> Counter[str]:
    return Counter(name for name, _ in dict.fromkeys(_marks([*test.head, test.node]))) if test else Counter()


def _marks(nodes: Iterable[Node]) -> Iterator[tuple[str, Node]]:
    for node in (each for top in nodes for each in (top, *top.walk()) if is_name(each)):
        name, parent = node.text, node.parent
        if not parent or not (name in _NAMED or name in ("ignore", "retry", "__test__") or _CALLED.fullmatch(name)):
            continue
        if parent.kind == "pair":
            is_mark = name in ("skip", "todo", "only", "retry") and parent.parts[-1].text != "false"
            is_mark &= any(outer.kind in CALLS and called(outer) in _OWNERS for outer in list(parent.ancestors())[:3])
        elif name == "ignore":
            is_mark = bool(parent.parent and parent.parent.kind == "attribute_item")
        else:
            is_owned = parent.parts[-1] is node and bool(_OWNERS & set(dotted(parent)[-3:-1]))
            is_decorator = any(outer.kind == "decorator" for outer in list(node.ancestors())[:2])
            is_mark = name in _NAMED or name == "__test__" or (name != "retry" and (is_owned or is_decorator))
        if is_mark:
            yield name, node


def _is_conditional(name: str, mark: Node) -> bool:
    near = list(mark.ancestors())
    if near[0].kind == "pair":
        return name == "skip" and not is_constant(near[0].parts[-1])
    if name in _CONDITIONAL:
        given = next((arguments(outer) for outer in near[:2] if outer.kind in CALLS), [])
        return name == "importorskip" or not (given and is_constant(given[0]))
    is_guarded = any(outer.kind in CONDITIONALS and WANTING.search(outer.parts[0].text) for outer in near)
    return is_guarded or any(outer.kind in HANDLERS and _MISSING.search(outer.text) for outer in near)
