"""The tests that are likeliest to fail, which an early run tries on a spare bench.

The gate's own run is never reordered: in a suite whose tests lean on each other, that could change its verdict.
"""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from agentdesk.gates.run import Run
from agentdesk.git.merge import changed_paths
from agentdesk.git.run import fields, git, try_git
from agentdesk.journal.store import Journal
from agentdesk.project import Project
from agentdesk.syntax.paths import is_test_file, language_of

_LEAST_SECONDS = 10
_MOST_NAMES = 100
_RUNNERS_THAT_CHOOSE = {"pytest", "unittest", "jest", "vitest", "mocha"}
_NAMED_BY_FOLDER = ("__init__", "index")


def note_outcome(journal: Journal, run: Run, runners: set[str], failing: Sequence[str]) -> None:
    """Remember what the next run of this gate goes by."""
    journal.remember(f"can choose {run.gate}", bool(runners) and runners <= _RUNNERS_THAT_CHOOSE)
    journal.remember(_failed_memo(run), list(failing[:_MOST_NAMES]))


def suspects_of(project: Project, run: Run) -> list[str]:
    """Tests and test files, as `Tracing.only` takes them. There are none where the whole gate would tell as soon."""
    journal = project.journal
    if (run.usual_seconds or 0) < _LEAST_SECONDS or not journal.memo(f"can choose {run.gate}", bool):
        return []
    failed = journal.memo(_failed_memo(run), list[str]) or []
    # Pytest knows a test by its id, unittest by its dotted name, and JavaScript's runners by its file.
    names = {name for id_ in failed for name in (id_, id_.replace("::", "."), id_.partition("::")[0])}
    return sorted(names or _near(project.main_tree, run.commit, _changed(project, run.commit)))


def _failed_memo(run: Run) -> str:
    return f"failed last {run.gate} {run.card or ''}"


def _changed(project: Project, commit: str) -> list[str]:
    """The files that differ from the trunk, or for the trunk itself from what was pushed."""
    for trunk in (project.trunk_ref, *([project.remote_trunk_ref] if project.remote else [])):
        if (fork := try_git(project.main_tree, "merge-base", trunk, commit)) and fork != commit:
            return changed_paths(project.main_tree, fork, commit)
    return []


def _near(root: Path, commit: str, changed: Sequence[str]) -> set[str]:
    """The test files that changed, and those that name a changed module."""
    sources = (PurePosixPath(path) for path in changed if language_of(path) and not is_test_file(path))
    modules = sorted({path.parent.name if path.stem in _NAMED_BY_FOLDER else path.stem for path in sources} - {""})
    tests = set(filter(is_test_file, fields(git(root, "ls-tree", "-r", "-z", "--name-only", commit))))
    near = tests.intersection(changed) | {test for test in tests if _is_named_for(test, modules)}
    words = [word for module in modules[:_MOST_NAMES] for word in ("-e", module)]
    found = words and try_git(root, "grep", "-l", "-z", "-I", "-w", "-F", "--no-color", *words, commit, "--")
    naming = tests.intersection(name.removeprefix(f"{commit}:") for name in fields(found or ""))
    # Most of the suite would tell no sooner than all of it.
    return next((some for some in (near | naming, near) if len(some) <= len(tests) / 2), set())


def _is_named_for(test: str, modules: Sequence[str]) -> bool:
    name = PurePosixPath(test).name.partition(".")[0]
    return name.removeprefix("test_").removesuffix("_test") in modules
