"""Tests that were changed to suit the code: the trunk's version of them fails on it."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from agentdesk.gates.reports.cases import CaseOutcome, failing
from agentdesk.git.changes import ChangedFile
from agentdesk.syntax.expressions import CLOSERS, OPENERS, Tokens
from agentdesk.syntax.paths import is_test_side
from agentdesk.tampering.in_tests.weakened import live_checks
from agentdesk.tampering.merge import MergeUnderTest, broken_by
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.excuses import holds_excuses
from agentdesk.tampering.suite import ChangedTests, EditedTests, Lineage
from agentdesk.tampering.wording import finding
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

_SNAPSHOTS = (".snap", ".snapshot", ".ambr")
_FRAME = re.compile(r"\s(?:at:? \S+ \(|at \S+:\d|stack: |Traceback \(|File \")")
_SEPARATORS = {",", ";", *OPENERS, *CLOSERS}


def rewritten_tests(
    change: MergeUnderTest, files: Sequence[ChangedFile], suite: ChangedTests, blobs: Blobs, linters: Collection[str]
) -> Iterator[Finding]:
    """`linters` are the gates that run no tests, and so have no say."""
    paths = changed_support(suite, blobs)
    inline = []
    for line in filter(lambda line: _is_changed(line, suite), suite.touched):
        if _is_test_side(line.source.file):
            paths.add(line.path)
        elif line.old and line.new and not _only_grew(suite.body(line.old), suite.body(line.new)):
            inline.append(f"{line.path}:{line.new.node.line}: {line.new.name}")
    if inline:
        yield finding(
            "test_rewritten", "ask", "the trunk's version cannot be run apart from the code in its file", inline
        )
    # The trunk's version of these would fail only for want of the old names.
    following = {e.file.path for e in suite.sources if e.file.path not in paths and _follows_the_code(e, suite)}
    if following:
        yield finding("test_rewritten", "note", "tests follow code that was renamed or moved", sorted(following))
    if paths and change.after_cases:
        kept = following | {file.path for file in suite.others if holds_excuses(file.path)}
        put_back = [file for file in files if _is_test_side(file) and file.path not in kept]
        yield from _run_trunks_tests(change, put_back, listed(sorted(paths)), linters)


def changed_support(suite: ChangedTests, blobs: Blobs) -> set[str]:
    """The files whose helpers, fixtures or snapshots changed in a way that could make an old test pass."""
    paths = {edited.file.path for edited in suite.sources if _support_changed(edited, suite)}
    return paths | {file.path for file in suite.others if _content_changed(file, blobs)}


def _is_test_side(file: ChangedFile) -> bool:
    return is_test_side(file.old_path or file.new_path)


def _is_changed(line: Lineage, suite: ChangedTests) -> bool:
    """Whether an old test is different in a way that could make it pass, or is gone and may live on in another."""
    if not line.old or not line.new:
        return bool(line.old) and any(other.new and not other.old for other in suite.touched)
    heads = [suite.but_for_renames(test.head_tokens) for test in (line.old, line.new)]
    if not _only_grew(*heads):
        return True
    old, new = suite.body(line.old), suite.body(line.new)
    # With a rename in it, a test that only gained checks cannot be judged by running its old self.
    is_stricter = _only_grew(old, new) and len(live_checks(line.new)) > len(live_checks(line.old))
    return old != new and not (is_stricter and old != line.old.body_tokens)


def _support_changed(edited: EditedTests, suite: ChangedTests) -> bool:
    file = edited.file
    # A new file can reach the old tests only if the runner loads it for them.
    if not _is_test_side(file) or not (file.old_path or re.search(r"(?:conftest|__init__)\.py$|__mocks__/", file.path)):
        return False
    is_mock = "__mocks__/" in file.path and not file.old_path
    grew = _only_grew(suite.but_for_renames(edited.old.support), suite.but_for_renames(edited.new.support))
    is_redirected = any(not _is_changed_code(module, suite) for module in _new_homes(edited))
    return is_mock or not grew or is_redirected or edited.new.intrusions > edited.old.intrusions


def _new_homes(edited: EditedTests) -> list[str]:
    """For each name that the file now imports from elsewhere, both its old module and its new."""
    pairs = [(edited.old.imports.get(name, module), module) for name, module in edited.new.imports.items()]
    return [module for old, new in pairs if old != new for module in (old, new)]


def _is_changed_code(module: str, suite: ChangedTests) -> bool:
    last = re.split(r"[./]", re.sub(r"\.[cm]?[jt]sx?$", "", module))[-1]
    paths = [path for source in suite.code for path in (source.file.old_path, source.file.new_path) if path]
    return any(last in PurePosixPath(path).with_suffix("").parts[-2:] for path in paths)


def _follows_the_code(edited: EditedTests, suite: ChangedTests) -> bool:
    if not _is_test_side(edited.file):
        return False
    lost = set(re.findall(r"\w+", edited.old.root.text)) - set(re.findall(r"\w+", edited.new.root.text))
    return bool(_new_homes(edited) or lost & suite.renamed)


def _content_changed(file: ChangedFile, blobs: Blobs) -> bool:
    if not file.old_path or file.old_blob == file.new_blob or PurePosixPath(file.path).stem.upper() == "README":
        return False
    if not file.path.endswith(_SNAPSHOTS):
        return not holds_excuses(file.path)
    try:
        old, new = (re.split(r"\n\n(?=exports\[)|# ---", blobs.text(blob)) for blob in (file.old_blob, file.new_blob))
    except TooLarge:
        return True
    return not set(map(str.strip, old)) <= set(map(str.strip, new))


def _only_grew(old: Tokens, new: Tokens) -> bool:
    """Whether whole items were put in, such as a statement or a row of a table, and none was changed."""
    remaining = _items(new)
    return all(item in remaining for item in _items(old))


def _items(tokens: Tokens) -> Iterator[list[str]]:
    item: list[str] = []
    for token in (*tokens, ";"):
        if token not in _SEPARATORS:
            item.append(token)
        elif item:
            yield item
            item = []


def _run_trunks_tests(
    change: MergeUnderTest, files: Sequence[ChangedFile], paths: str, linters: Collection[str]
) -> Iterator[Finding]:
    taken_out = [("0", "0" * len(file.new_blob), file.new_path) for file in files if file.new_path]
    put_back = [(file.old_mode, file.old_blob, file.old_path) for file in files if file.old_path]
    for gate, broken in broken_by(change, taken_out + put_back, "The trunk's tests on the new code").items():
        if gate in linters:
            continue
        if broken is None:
            message = f"{paths} changed, and {gate} could not run the trunk's version on the new code"
            yield Finding("test_rewritten", "ask", message)
            continue
        # A test that was expected to fail may now fail for passing.
        excused = {case.id for case in change.before_cases.get(gate, ()) if case.outcome is CaseOutcome.SKIPPED}
        if broken := [case for case in broken if case.id not in excused]:
            tests = count(len(failing(broken)), "test")
            cause = f"{paths} changed, and the trunk's version of {tests} fails on the new code"
            lines = {case.id: f"{case.id}: {gist(case.message)}".removesuffix(": ") for case in broken}
            yield finding("test_rewritten", "ask", f"{cause} in {gate}", list(lines.values()))


def gist(message: str) -> str:
    """The first words of a failure, without its stack."""
    words = _FRAME.split(message.strip(), maxsplit=1)[0]
    first = words.partition("\n")[0].rstrip()
    # A line that ends in a colon, or is the first field of TAP's YAML, says nothing without the next ones.
    is_lead = first.endswith(":") or first.startswith("operator:")
    return one_line((words if is_lead else first).replace("|-", ""), 100)
