"""The files that a gate makes for the skeptic to compare, kept in the run's folder before the bench is reused."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.gates.run import Run

MAX_FILES = 500
MAX_BYTES = 100_000_000
_FOLDER = "products"


def keep_products(paths: Sequence[Path], bench: Path, run_folder: Path) -> None:
    if len(paths) > MAX_FILES or sum(path.stat().st_size for path in paths) > MAX_BYTES:
        limit = f"{MAX_FILES} files or {MAX_BYTES // 1_000_000} MB"
        raise Blocked(f"its `products` come to more than {limit}", "Name fewer.")
    (run_folder / _FOLDER).mkdir()
    for path in paths:
        kept = run_folder / _FOLDER / path.relative_to(bench)
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, kept)


def kept_products(run: Run) -> dict[str, Path] | None:
    """The products that a run kept, by their paths in the tree. None where the run's folder no longer holds them."""
    if not (folder := Path(run.folder, _FOLDER)).is_dir():
        return None
    return {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*")) if path.is_file()}
