"""Every shortcut in a change."""

import re
from collections.abc import Iterator, Sequence

from agentdesk.git.changes import ChangedFile, changed_files
from agentdesk.git.objects import open_objects
from agentdesk.shortcuts.blobs import Blobs
from agentdesk.shortcuts.change import Change
from agentdesk.shortcuts.config import config_changed
from agentdesk.shortcuts.data import data_removed
from agentdesk.shortcuts.gutted import gutted
from agentdesk.shortcuts.rewritten import rewritten
from agentdesk.shortcuts.silenced import silenced
from agentdesk.shortcuts.suite import read_suite
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

__all__ = ["Change", "find_shortcuts"]


def find_shortcuts(change: Change) -> list[Finding]:
    files = changed_files(change.repo, change.before, change.after)
    with open_objects(change.repo) as objects:
        blobs = Blobs(objects)
        suite = read_suite(files, blobs)
        return [
            *silenced(change, files, suite),
            *gutted(suite),
            *rewritten(change, files, suite, blobs),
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
