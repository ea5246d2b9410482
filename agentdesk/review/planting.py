"""Known defects, planted in copies of this repository's own changes.

A copy is a commit that no ref points to, so nothing can merge or push it, and git's own gc removes it.
"""

import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from agentdesk.git.changes import ChangedFile
from agentdesk.git.diff import numbered
from agentdesk.git.run import git
from agentdesk.git.snapshot import ON_A_COPY, commit_tree
from agentdesk.review.change import Change

COMMITS_SEARCHED = 200
MAX_DIFF_LINES = 600
_MAX_FILES = 20

_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cs|c|h|cc|cpp|scala|lua|dart|sh)$", re.IGNORECASE)
_TEST = re.compile(r"(?:^|[/_.-])(?:tests?|specs?)[/_.-]", re.IGNORECASE)
_NOT_CODE = re.compile(
    r'''""".*?""" | \'\'\'.*?\'\'\' | `[^`]*` | "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+'
      | /\*.*?\*/ | //[^\n]* | \#[^\n]*''',
    re.VERBOSE | re.DOTALL,
)
# Each turns one token into another that still compiles.
_SWAPS = {
    "an inverted comparison": {" == ": " != ", " != ": " == ", " === ": " !== ", " !== ": " === "},
    "a boundary off by one": {" <= ": " < ", " < ": " <= ", " >= ": " > ", " > ": " >= "},
    "a wrong connective": {" and ": " or ", " or ": " and ", " && ": " || ", " || ": " && "},
    "a lost negation": {"if not ": "if ", "if (!": "if (", "if !": "if "},
    "a wrong operator": {" + ": " - ", " - ": " + ", " * ": " + ", " += ": " -= ", " -= ": " += "},
    "an inverted result": {
        "return True": "return False",
        "return False": "return True",
        "return true": "return false",
        "return false": "return true",
    },
}


class Defect(Struct, frozen=True):
    kind: str
    path: str
    line: int
    original: str
    planted: str

    def __str__(self) -> str:
        return f"{self.kind} at {self.path}:{self.line}: `{self.original.strip()}` became `{self.planted.strip()}`"


class Specimen(Struct, frozen=True):
    source: str
    """The real commit."""
    message: str
    before: str
    after: str
    defect: Defect | None


def specimens(root: Path, trunk: str, chance: random.Random) -> Iterator[tuple[Specimen, Specimen]]:
    """Recent changes that can take a defect, in random order: each as it was, and with one planted."""
    history = git(root, "rev-list", "--first-parent", "--parents", f"--max-count={COMMITS_SEARCHED}", trunk, "--")
    commits = [line.split()[:2] for line in history.split("\n") if " " in line]
    chance.shuffle(commits)
    for commit, parent in commits:
        change = Change(root, parent, commit)
        if len(change.files) > _MAX_FILES or change.diff.count("\n") > MAX_DIFF_LINES:
            continue
        if not (possible := [(file, defect) for file in change.files for defect in _defects_for(change, file)]):
            continue
        file, defect = chance.choice(possible)
        message = git(root, "log", "-1", "--no-show-signature", "--format=%B", commit).strip()
        # The clean one is made anew too, so that its author and date do not tell the two apart.
        trees = (f"{commit}^{{tree}}", _planted_tree(change, file, defect))
        clean, planted = (commit_tree(root, tree, [parent], "A change to review") for tree in trees)
        yield Specimen(commit, message, parent, clean, None), Specimen(commit, message, parent, planted, defect)


def possible_defects(path: str, source: str, lines: set[int]) -> Iterator[Defect]:
    """On the given lines, and never in a comment or a string."""
    code = _NOT_CODE.sub(lambda match: re.sub(r"[^\n]", "\0", match[0]), source)
    for number, (line, masked) in enumerate(zip(source.split("\n"), code.split("\n"), strict=True), 1):
        for kind, swaps in _SWAPS.items() if number in lines else ():
            for old, new in swaps.items():
                # Arithmetic beside a string is a join, and swapping that is only a type error.
                if (at := masked.find(old)) >= 0 and not (kind == "a wrong operator" and "\0" in masked):
                    yield Defect(kind, path, number, line, line[:at] + new + line[at + len(old) :])


def _defects_for(change: Change, file: ChangedFile) -> list[Defect]:
    if not file.new_mode.startswith("100") or not _SOURCE.search(file.path) or _TEST.search(file.path):
        return []
    hunks = numbered(change.diff_of(*filter(None, [file.old_path, file.new_path])))
    added = {number for number, line in hunks if number and line.startswith("+")}
    return list(possible_defects(file.path, change.content(file.new_blob), added))


def _planted_tree(change: Change, file: ChangedFile, defect: Defect) -> str:
    lines = change.content(file.new_blob).split("\n")
    lines[defect.line - 1] = defect.planted
    blob = git(change.root, "hash-object", "-w", "--stdin", stdin="\n".join(lines))
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(change.root, *ON_A_COPY, "read-tree", change.after, env=index)
        git(change.root, *ON_A_COPY, "update-index", "--cacheinfo", file.new_mode, blob, file.path, env=index)
        return git(change.root, *ON_A_COPY, "write-tree", env=index)
