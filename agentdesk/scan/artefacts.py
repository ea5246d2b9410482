"""Telling generated files from a project's habits and its source."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.scan import history, paths
from agentdesk.scan.globs import Globs, exactly
from agentdesk.scan.history import CommittedFile

# No build leaves these at the top of its output folder.
_SOURCE_ENDINGS = ("__init__.py", ".go", ".rs", ".java", ".kt", "Dockerfile", ".ts", ".tsx")


class Artefact(Struct, frozen=True):
    root: str  # The file, or the folder that makes it an artefact.
    what: str
    glob: str  # The `allow` entry that lets it pass. Artefacts that share one are reported as one.


def find(
    repo: Path, changes: Sequence[CommittedFile], bases: Sequence[str], declared: Globs
) -> dict[CommittedFile, Artefact]:
    """Find the generated files among the changes.

    `bases` are commits that the remote has: what they track is there on purpose.
    """
    found = {change: artefact for change in changes if (artefact := _by_path(change.path, declared))}
    roots = {artefact.root: change for change, artefact in found.items()}
    innocent = {root for root, change in roots.items() if _is_source_package(repo, change, root)}
    for base in bases:
        innocent |= history.present(repo, base, sorted(roots.keys() - innocent))
    return {change: artefact for change, artefact in found.items() if artefact.root not in innocent}


def _by_path(path: str, declared: Globs) -> Artefact | None:
    if glob := declared.match(path):
        return Artefact(path, "listed in [scan] artefacts", glob)
    if built_in := paths.artefact(path):
        root, what, glob = built_in
        return Artefact(root, what, glob or exactly(root, is_folder=True))
    return None


def _is_source_package(repo: Path, change: CommittedFile, root: str) -> bool:
    if root == change.path or root.rpartition("/")[2] not in paths.SHARED_NAMES:
        return False
    names = history.names(repo, change.commit, root)
    return any(name.endswith(_SOURCE_ENDINGS) and not name.endswith(".d.ts") for name in names)
