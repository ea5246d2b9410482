"""Every shortcut in a change."""

import re
from collections.abc import Iterator, Sequence

from agentdesk.git.changes import ChangedFile, changed_files
from agentdesk.git.objects import open_objects
from agentdesk.tampering.config import config_changed
from agentdesk.tampering.data import data_removed
from agentdesk.tampering.read.blobs import Blobs
from agentdesk.tampering.removed_tests import removed_tests
from agentdesk.tampering.rewritten_tests import rewritten_tests
from agentdesk.tampering.suite import MergeUnderTest, read_suite
from agentdesk.tampering.weakened_tests import weakened_tests
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

__all__ = ["MergeUnderTest", "find_shortcuts"]


def find_shortcuts(change: MergeUnderTest) -> list[Finding]:
    files = changed_files(change.repo, change.before, change.after)
    with open_objects(change.repo) as objects:
        blobs = Blobs(objects)
        suite = read_suite(files, blobs)
        return [
            *removed_tests(change, files, suite),
            *weakened_tests(suite),
            *rewritten_tests(change, files, suite, blobs),
            *config_changed(change, files, blobs),
            *outside_edit_set(change.edit, files),
            *data_removed(files, blobs),
        ]


def outside_edit_set(globs: Sequence[str], files: Sequence[ChangedFile]) -> Iterator[Finding]:
    if not globs:
        return
    from pathspec import GitIgnoreSpec

    try:
        allowed = GitIgnoreSpec.from_lines([re.sub(r"^\./", "/", glob) for glob in globs], backend="simple")
    except (ValueError, re.error) as error:
        yield Finding("outside_edit_set", "ask", f"the brief's `edit` holds a bad glob: {one_line(str(error))}")
        return
    paths = sorted({path for file in files for path in (file.old_path, file.new_path) if path})
    if outside := [path for path in paths if not allowed.match_file(path)]:
        message = f"{count(len(outside), 'file')} changed outside {listed(globs)}: {listed(outside, 10)}"
        yield Finding("outside_edit_set", "ask", message)
