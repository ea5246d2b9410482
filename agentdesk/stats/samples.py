"""Copies of this repository's own changes, each as it was and with a defect planted in it."""

import random
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from agentdesk.git.changes import ChangedFile
from agentdesk.git.diff import numbered
from agentdesk.git.run import git
from agentdesk.git.snapshot import commit_tree
from agentdesk.planting.commits import planted_tree
from agentdesk.planting.defects import Defect, is_source, possible_defects
from agentdesk.review.change import ReviewDiff

COMMITS_SEARCHED = 200
MAX_DIFF_LINES = 600
_MAX_FILES = 20


class Sample(Struct, frozen=True):
    source: str
    """The real commit."""
    message: str
    before: str
    after: str
    defect: Defect | None


def samples(root: Path, trunk: str, chance: random.Random) -> Iterator[tuple[Sample, Sample]]:
    """Recent changes that can take a defect, in random order: each as it was, and with one planted."""
    history = git(root, "rev-list", "--first-parent", "--parents", f"--max-count={COMMITS_SEARCHED}", trunk, "--")
    commits = [line.split()[:2] for line in history.split("\n") if " " in line]
    chance.shuffle(commits)
    for commit, parent in commits:
        change = ReviewDiff(root, parent, commit)
        if len(change.files) > _MAX_FILES or change.diff.count("\n") > MAX_DIFF_LINES:
            continue
        if not (possible := [defect for file in change.files for defect in _defects_for(change, file)]):
            continue
        defect = chance.choice(possible)
        message = git(root, "log", "-1", "--no-show-signature", "--format=%B", commit).strip()
        # The clean one is made anew too, so that its author and date do not tell the two apart.
        trees = (f"{commit}^{{tree}}", planted_tree(root, commit, [defect]))
        clean, planted = (commit_tree(root, tree, [parent], "A change to review") for tree in trees)
        yield Sample(commit, message, parent, clean, None), Sample(commit, message, parent, planted, defect)


def _defects_for(change: ReviewDiff, file: ChangedFile) -> list[Defect]:
    if not file.new_mode.startswith("100") or not is_source(file.path):
        return []
    hunks = numbered(change.diff_of(*filter(None, [file.old_path, file.new_path])))
    added = {number for number, line in hunks if number and line.startswith("+")}
    return list(possible_defects(file.path, change.content(file.new_blob), added))
