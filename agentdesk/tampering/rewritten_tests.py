"""Tests that were changed to suit the code: the trunk's version of them fails on it."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from agentdesk.gates.reports.cases import CaseOutcome, failing
from agentdesk.git.changes import ChangedFile
from agentdesk.git.run import NO_HOOKS, git
from agentdesk.git.snapshot import commit_tree
from agentdesk.syntax.paths import is_test_side
from agentdesk.tampering.read.blobs import Blobs, TooLarge
from agentdesk.tampering.read.tokens import CLOSERS, OPENERS, Tokens
from agentdesk.tampering.suite import ChangedTests, Edited, MergeUnderTest
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

_SNAPSHOTS = (".snap", ".snapshot", ".ambr")
_SEPARATORS = {",", "\n", "import", *OPENERS, *CLOSERS}


def rewritten_tests(
    change: MergeUnderTest, files: Sequence[ChangedFile], suite: ChangedTests, blobs: Blobs
) -> Iterator[Finding]:
    inline = []
    paths = {edited.file.path for edited in suite.sources if _support_changed(edited)}
    paths |= {file.path for file in suite.others if _content_changed(file, blobs)}
    test_paths = {edited.file.path for edited in suite.sources if _is_test_side(edited.file)}
    for line in suite.tests:
        if line.old and line.new and (line.old.body != line.new.body or not _only_grew(line.old.head, line.new.head)):
            if line.path in test_paths:
                paths.add(line.path)
            elif not _only_grew(line.old.body, line.new.body):
                inline.append(f"{line.new.name} in {line.path}")
    if inline:
        message = f"the trunk's version cannot be run apart from the code in its file: {listed(inline)}"
        yield Finding("test_rewritten", "ask", message)
    if paths and change.after_cases:
        yield from _run_trunks_tests(change, files, listed(sorted(paths)))


def _is_test_side(file: ChangedFile) -> bool:
    return is_test_side(file.old_path or file.new_path)


def _support_changed(edited: Edited) -> bool:
    file = edited.file
    # A new file can reach the old tests only if the runner loads it for them.
    if not _is_test_side(file) or not (file.old_path or re.search(r"(?:conftest|__init__)\.py$|__mocks__/", file.path)):
        return False
    is_mock = "__mocks__/" in file.path and not file.old_path
    grew = _only_grew(edited.old.support, edited.new.support)
    return is_mock or not grew or edited.new.intrusions > edited.old.intrusions


def _content_changed(file: ChangedFile, blobs: Blobs) -> bool:
    if not file.old_path or file.old_blob == file.new_blob or PurePosixPath(file.path).stem.upper() == "README":
        return False
    if not file.path.endswith(_SNAPSHOTS):
        return True
    try:
        old, new = (re.split(r"\n\n(?=exports\[)|# ---", blobs.text(blob)) for blob in (file.old_blob, file.new_blob))
    except TooLarge:
        return True
    return not set(map(str.strip, old)) <= set(map(str.strip, new))


def _only_grew(old: Tokens, new: Tokens) -> bool:
    """Whether whole items were put in, such as an import or a row of a table, and none was changed."""
    remaining = _items(new)
    return all(item in remaining for item in _items(old))


def _items(tokens: Tokens) -> Iterator[list[str]]:
    item: list[str] = []
    for token in (*tokens, "\n"):
        if token not in _SEPARATORS:
            item.append(token)
        elif item:
            yield item
            item = []


def _run_trunks_tests(change: MergeUnderTest, files: Sequence[ChangedFile], paths: str) -> Iterator[Finding]:
    results = change.run_gates(_hybrid(change, files))
    for gate, after in change.after_cases.items():
        cases = results.get(gate)
        if cases is None:
            message = f"{paths} changed, and {gate} could not run the trunk's version on the new code"
            yield Finding("test_rewritten", "ask", message)
            continue
        # What fails with the card's own tests too is a plain failure, and hides nothing.
        still_failing = set(failing(after))
        broken = [case for case in cases if case.outcome is CaseOutcome.FAILED and case.id not in still_failing]
        if broken:
            ids = failing(broken)
            cause = one_line(broken[0].message, 200)
            message = f"{paths} changed, and the trunk's version of {count(len(ids), 'test')} fails on the new code"
            yield Finding("test_rewritten", "ask", f"{message} in {gate}: {listed(ids)}\n{cause}".rstrip())


def _hybrid(change: MergeUnderTest, files: Sequence[ChangedFile]) -> str:
    """A commit of the new code with the trunk's tests."""
    tests = [file for file in files if _is_test_side(file)]
    taken_out = [f"0 {'0' * len(file.new_blob)}\t{file.new_path}\0" for file in tests if file.new_path]
    put_back = [f"{file.old_mode} {file.old_blob}\t{file.old_path}\0" for file in tests if file.old_path]
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(change.repo, *NO_HOOKS, "read-tree", change.after, env=index)
        entries = "".join(taken_out + put_back)
        git(change.repo, *NO_HOOKS, "update-index", "-z", "--index-info", stdin=entries, env=index)
        tree = git(change.repo, *NO_HOOKS, "write-tree", env=index)
    return commit_tree(change.repo, tree, [change.after], "The trunk's tests on the new code")
