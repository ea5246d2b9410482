"""The merge that is searched for shortcuts, and its test files, with each old test traced to its heir."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.config.schema import Config
from agentdesk.gates.reports.cases import Case
from agentdesk.git.changes import ChangedFile
from agentdesk.syntax.paths import is_test_side
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.formats import Unparsable
from agentdesk.tampering.read.sources import ParsedSource, Test, is_source, read_source


class Edited(Struct, frozen=True):
    file: ChangedFile
    old: ParsedSource
    new: ParsedSource


class Lineage(Struct, frozen=True):
    """One test. It has no `old` if it was added, and no `new` if it was removed."""

    path: str
    old: Test | None
    new: Test | None


class ChangedTests(Struct, frozen=True):
    sources: list[Edited]
    others: list[ChangedFile]
    """Fixtures, snapshots, and tests in a language that is not read."""
    tests: list[Lineage]


# From the surest sign that two tests are the same one, to the weakest.
_SIGNS: list[Callable[[str, Test], Hashable]] = [
    lambda path, test: (path, test.name, test.body),
    lambda path, test: (test.name, test.body),
    lambda path, test: test.body,
    lambda path, test: (path, test.name),
    lambda path, test: test.name,
]


def read_suite(files: Sequence[ChangedFile], blobs: Blobs) -> ChangedTests:
    sources, others = [], []
    for file in files:
        is_test = is_test_side(file.old_path) or is_test_side(file.new_path)
        if not is_test and not file.path.endswith(".rs"):  # Rust keeps tests beside the code.
            continue
        if is_source(file.path):
            try:
                old, new = (read_source(file.path, blobs.text(blob)) for blob in (file.old_blob, file.new_blob))
                sources.append(Edited(file, old, new))
                continue
            except (TooLarge, Unparsable, RecursionError):
                pass
        if is_test:
            others.append(file)
    return ChangedTests(sources, others, _trace(sources))


def _trace(sources: list[Edited]) -> list[Lineage]:
    old = [(edited.file.path, test) for edited in sources for test in edited.old.tests]
    new = [(edited.file.path, test) for edited in sources for test in edited.new.tests]
    traced = []
    for sign in _SIGNS:
        heirs: defaultdict[Hashable, deque[tuple[str, Test]]] = defaultdict(deque)
        for path, test in new:
            heirs[sign(path, test)].append((path, test))
        untraced = []
        for path, test in old:
            if found := heirs[sign(path, test)]:
                new_path, heir = found.popleft()
                traced.append(Lineage(new_path, test, heir))
            else:
                untraced.append((path, test))
        old, new = untraced, [heir for left in heirs.values() for heir in left]
    return [*traced, *(Lineage(path, t, None) for path, t in old), *(Lineage(path, None, t) for path, t in new)]


class MergeUnderTest(Struct, frozen=True):
    """What the search for shortcuts is given."""

    repo: Path
    before: str
    """The trunk's commit."""
    after: str
    """The merged commit."""
    config: Config
    edit: tuple[str, ...]
    """The card's globs. With none, it may change any file."""
    before_cases: Mapping[str, Sequence[Case]]
    after_cases: Mapping[str, Sequence[Case]]
    run_gates: Callable[[str], Mapping[str, Sequence[Case] | None]]
    """Runs the gates on a commit. A gate that was BLOCKED has None."""
