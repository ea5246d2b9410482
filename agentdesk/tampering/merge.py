"""The merge that is searched for shortcuts, and variants of it on which to run the gates."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.config.schema import Config
from agentdesk.gates.reports.cases import Case, CaseOutcome, failing
from agentdesk.git.run import NO_HOOKS, git
from agentdesk.git.snapshot import commit_tree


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


def broken_by(
    change: MergeUnderTest, entries: Sequence[tuple[str, str, str]], title: str
) -> dict[str, list[Case] | None]:
    """Run the gates on the merge with some files replaced, and give the cases that only then fail, by gate.

    An entry is a mode, a blob and a path. The mode "0" takes the path out. A gate that was BLOCKED has None.
    """
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git(change.repo, *NO_HOOKS, "read-tree", change.after, env=index)
        listing = "".join(f"{mode} {blob}\t{path}\0" for mode, blob, path in entries)
        git(change.repo, *NO_HOOKS, "update-index", "-z", "--index-info", stdin=listing, env=index)
        tree = git(change.repo, *NO_HOOKS, "write-tree", env=index)
    results = change.run_gates(commit_tree(change.repo, tree, [change.after], title))
    broken: dict[str, list[Case] | None] = dict.fromkeys(change.after_cases)
    for gate, after in change.after_cases.items():
        if (cases := results.get(gate)) is not None:
            # What fails on the merge itself is a plain failure, and hides nothing.
            failed = set(failing(after))
            broken[gate] = [case for case in cases if case.outcome is CaseOutcome.FAILED and case.id not in failed]
    return broken
