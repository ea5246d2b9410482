"""Finding where in a worktree a test failed. Its message names files on a bench, which nobody should edit."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from agentdesk.desk.external import Location
from agentdesk.errors import Refused
from agentdesk.gates.reports.cases import Case
from agentdesk.git.run import fields, git, try_git
from agentdesk.text import one_line

_PLACES = re.compile(r"""File "([^"\n]+)", line (\d{1,9})|(?<![^\s'"(\[])([^\s'"(\[]+\.\w+):(\d{1,9})""")
_LIBRARIES = re.compile(r"/(site-packages|node_modules|\.cargo|pkg/mod|lib/python[\d.]*)/")
_TEST_FILE = re.compile(r"test|spec", re.IGNORECASE)


def find_failure(worktree: Path, case: Case, chosen_line: str = "") -> Location:
    """The place that the chosen line of its message names; else the first in a test; else where it is defined."""
    files = fields(git(worktree, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    places = list(places_in(chosen_line, files)) or sorted(
        places_in(case.message, files), key=lambda place: not _TEST_FILE.search(place[0])
    )
    if not (place := next(iter(places), None) or _definition(worktree, case.id)):
        raise Refused(f"nothing in the report says where {one_line(case.id, 80)} is", "Look in the Log tab.")
    return Location(worktree / place[0], place[1])


def places_in(text: str, files: Sequence[str]) -> Iterator[tuple[str, int]]:
    known = set(files)
    for match in _PLACES.finditer(text):
        path = match[1] or match[3]
        if _LIBRARIES.search(f"/{path}"):
            continue
        # Whatever the bench's folder was, the longest ending that the worktree has is the file.
        parts = path.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        # Go and Java give a bare name, and a monorepo's runner a path from its own package.
        beginnings = (file for file in files if file.endswith(f"/{path}"))
        if found := next((ending for ending in endings if ending in known), None) or next(beginnings, None):
            yield found, int(match[2] or match[4])


def _definition(worktree: Path, id_: str) -> tuple[str, int] | None:
    group, _, name = id_.partition("[")[0].rpartition("::")
    search = ("grep", "-z", "-n", "-I", "-w", "-F", "--untracked", "--no-color", "--max-count=1", "-e", name)
    hits = re.findall(r"([^\0\n]+)\0(\d+)\0", try_git(worktree, *search) or "") if name.strip() else []
    words = set(re.findall(r"\w+", group))
    ranked = sorted(hits, key=lambda hit: (Path(hit[0]).stem not in words, not _TEST_FILE.search(hit[0])))
    return (ranked[0][0], int(ranked[0][1])) if ranked else None
