"""Keeping a build folder that the setup configured with CMake or Meson warm, without trusting it.

It goes back to what the setup left, plus the objects, whose inputs the compiler itself has listed. What a custom
command made may have an input that nobody declared, and what a test wrote may make the next one pass.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from agentdesk.git.run import try_git

_MARKERS = ("CMakeCache.txt", "meson-private")
_C_FAMILY = r"\.(?:[ch](?:c|pp|xx|\+\+)?|C|mm?)"
_OBJECT = re.compile(rf"(?:.*/)?(?:CMakeFiles/[^/]+\.dir|[^/]+\.p)/.*{_C_FAMILY}\.(?:(?:o|gch|pch)(?:\.d)?|gcno|dwo)")
_BOOKKEEPING = re.compile(r"/(?:CMakeFiles|meson-private|meson-logs)/")


def is_configured(path: Path) -> bool:
    return not path.is_symlink() and any(os.path.exists(path / marker) for marker in _MARKERS)


def list_configured(bench: Path, folder: str) -> tuple[str, ...]:
    """What the setup left in the folder. A folder's name ends in a slash."""
    return tuple(name for name in _names(bench, folder) if not _is_compiled(name))


def unchanging(listed: Iterable[str]) -> Iterator[str]:
    """Those of the setup's files that no build has cause to touch."""
    return (name for name in listed if not name.endswith("/") and not _BOOKKEEPING.search(name))


def doubtful_files(bench: Path, folder: str, listed: Collection[str], built_before: float) -> list[Path]:
    """What to remove, so that only the listed names stay, and the objects that are older than `built_before`."""
    names = list(_names(bench, folder))
    kept = set(listed)
    for name in filter(_is_compiled, names):
        if built_before and not (_OBJECT.fullmatch(name) and (bench / name).lstat().st_mtime >= built_before):
            kept.add(name)
            kept.update(f"{parent}/" for parent in Path(name).parents)
    return [bench / name for name in names if name not in kept]


def may_embed(bench: Path, edited: Iterable[str]) -> bool:
    """Whether the assembler may take in one of these files, which the compiler would not list."""
    is_all_source = all(re.search(f"{_C_FAMILY}$", name) for name in edited)
    return not is_all_source and try_git(bench, "grep", "-qiI", "incbin") is not None


def _is_compiled(name: str) -> bool:
    return bool(_OBJECT.fullmatch(name)) or name.endswith(("/.ninja_log", "/.ninja_deps"))


def _names(bench: Path, folder: str) -> Iterator[str]:
    """A folder comes after what it holds. One that cannot be read counts as a file."""
    for entry in list(os.scandir(bench / folder)):
        name = f"{folder}/{entry.name}"
        if entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK | os.W_OK | os.X_OK):
            yield from _names(bench, name)
            name += "/"
        yield name
