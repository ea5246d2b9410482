"""Keeping Cargo's `target` warm without trusting it.

Cargo judges a crate fresh by file times. A link that now leads to an older file, a build script that
does not declare all that it reads, or a clock set back each leave a stale build looking new. So one of the tree's
own crates stays built only across edits to Rust files, which rustc itself lists, and only if it has no build script.
"""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from agentdesk.git.run import fields, git

_FOLDER_VARIABLES = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
_CARGOS_OWN = {".fingerprint", "build", "deps", "incremental"}


def own_target(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that give a bench its own `target`.

    With one build folder for everything, a bench would find another checkout's build fresh.
    """
    home = Path(env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    settings = b"".join(file.read_bytes() for file in (home / "config", home / "config.toml") if file.is_file())
    is_shared = re.search(rb"\b(target|build)-dir\b", settings) or any(name in env for name in _FOLDER_VARIABLES)
    return dict.fromkeys(_FOLDER_VARIABLES, "target") if is_shared else {}


def is_cargo_target(path: Path) -> bool:
    return path.name == "target" and path.is_dir() and not path.is_symlink() and (path.parent / "Cargo.toml").exists()


def holds_own_builds(bench: Path, path: Path) -> bool:
    return is_cargo_target(path) and any(map(os.path.lexists, doubtful_builds(bench, path)))


def doubtful_builds(bench: Path, target: Path, built_before: float = 0) -> Iterator[Path]:
    """What to remove. Dependencies stay built, and rustc's incremental cache, which goes by content, stays too.

    With `built_before`, nothing but the content of Rust files has changed since that time.
    """
    crates = set(_own_crates(bench))
    for profile in (marker.parent for glob in ("*/deps", "*/*/deps") for marker in list(target.glob(glob))):
        # Among these are programs whose source may be gone.
        yield from [path for path in profile.iterdir() if path.name not in _CARGOS_OWN]
        scripts = [built for built in profile.glob("build/*") if _crate(built) in crates]
        scripted = set(map(_crate, scripts))
        yield from scripts
        for built in [built for built in profile.glob(".fingerprint/*") if _crate(built) in crates]:
            if _crate(built) in scripted or any(file.lstat().st_mtime >= built_before for file in built.glob("*")):
                yield built
    yield target / "tmp"


def _crate(built: Path) -> str:
    return re.sub(r"-[0-9a-f]{16}$", "", built.name)


def _own_crates(bench: Path) -> Iterator[str]:
    for name in fields(git(bench, "ls-files", "-z", "--", ":(glob)**/Cargo.toml", ":(glob,exclude)**/vendor/**")):
        # A workspace has no name, and cargo itself will complain of a broken manifest.
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            yield str(tomllib.loads((bench / name).read_text(encoding="utf-8-sig"))["package"]["name"])
