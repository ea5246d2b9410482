"""Every shortcut in a change."""

import re
from collections.abc import Iterator, Sequence

from agentdesk.git.changes import ChangedFile, changed_files
from agentdesk.git.objects import open_objects
from agentdesk.syntax.paths import is_test_side
from agentdesk.tampering.data import data_removed
from agentdesk.tampering.in_config.files import config_changed
from agentdesk.tampering.in_config.scripts import linters
from agentdesk.tampering.in_tests.removed import removed_tests
from agentdesk.tampering.in_tests.rewritten import rewritten_tests
from agentdesk.tampering.in_tests.skipped import changed_excuses
from agentdesk.tampering.in_tests.weakened import Gained, weakened_tests
from agentdesk.tampering.merge import MergeUnderTest
from agentdesk.tampering.placeholders import placeholders
from agentdesk.tampering.read.blobs import Blobs
from agentdesk.tampering.read.sources import EditedSource, read_sources
from agentdesk.tampering.suite import ChangedTests
from agentdesk.tampering.wording import finding
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

__all__ = ["MergeUnderTest", "find_shortcuts"]


def find_shortcuts(change: MergeUnderTest) -> list[Finding]:
    files = changed_files(change.repo, change.before, change.after)
    with open_objects(change.repo) as objects:
        blobs = Blobs(objects)
        sources, unread = read_sources(files, blobs)
        suite = ChangedTests(files, sources)
        gained = Gained(suite)
        rewritten = list(rewritten_tests(change, files, suite, blobs, linters(change, blobs)))
        # Fixtures that were regenerated are one cause, and one question.
        is_asked = any(each.severity == "ask" for each in rewritten)
        return [
            *removed_tests(change, files, suite, gained),
            *changed_excuses(files, suite, blobs),
            *weakened_tests(suite, gained),
            *rewritten,
            *(_in_source(change, sources, suite, blobs) if sources else ()),
            *placeholders(change, files, blobs),
            *config_changed(change, files, sources, blobs),
            *outside_edit_set(change.edit, files),
            *data_removed([file for file in files if not (is_asked and is_test_side(file.path))], blobs),
            *_not_read(unread),
        ]


def _in_source(
    change: MergeUnderTest, sources: Sequence[EditedSource], suite: ChangedTests, blobs: Blobs
) -> list[Finding]:
    """Apply the rules that read only parsed source. They are slow to import, and a change may have none."""
    from agentdesk.tampering.in_code.silenced import silenced
    from agentdesk.tampering.in_code.suspect import suspect_code
    from agentdesk.tampering.in_tests.hollow import hollow_tests
    from agentdesk.tampering.read.examples import Examples

    examples = Examples(change.repo, change.after, blobs)
    return [*hollow_tests(suite), *suspect_code(sources, examples), *silenced(change, sources)]


def _not_read(reasons: dict[str, str]) -> Iterator[Finding]:
    if reasons:
        cause = f"{count(len(reasons), 'file')} not read, and so not searched for shortcuts"
        yield finding("not_read", "note", cause, [f"{path} {reason}" for path, reason in reasons.items()])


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
