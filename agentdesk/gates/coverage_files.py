"""The lcov and Cobertura files that a gate writes, kept in the run's folder before the bench is reused."""

import shutil
from pathlib import Path

from agentdesk.git.run import fields, git

MAX_BYTES = 100_000_000
_KEPT = "coverage"
_NAMES = ("lcov.info", "coverage.info", "coverage.lcov", "coverage.xml", "cobertura.xml", "cobertura-coverage.xml")
_FOLDERS = ("", "coverage", "build", "target", "reports")


def coverage_path(run_folder: Path) -> Path:
    """What $AGENTDESK_COVERAGE names."""
    return run_folder / f"{_KEPT}-0"


def keep_coverage_files(bench: Path, run_folder: Path) -> None:
    """Keep those in the usual places. One that is committed tells of some other tree."""
    places = (bench / folder / name for folder in _FOLDERS for name in _NAMES)
    if found := [path for path in places if path.is_file() and path.stat().st_size <= MAX_BYTES]:
        tracked = {bench / name for name in fields(git(bench, "ls-files", "-z", "--", *found))}
        for number, path in enumerate((path for path in found if path not in tracked), 1):
            shutil.copyfile(path, run_folder / f"{_KEPT}-{number}")


def kept_coverage_files(run_folder: Path) -> list[Path]:
    return [path for path in sorted(run_folder.glob(f"{_KEPT}-*")) if path.is_file()]
