"""Giving a new card the `node_modules` that a bench installed, as a copy-on-write clone.

A bench clones its install aside straight after the setup, before any gate can write to it, and then marks each tree
that its setup still holds for. A card only looks for its tree's mark, so the rules of staleness stay the bench's.
"""

import contextlib
import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Callable, Collection
from pathlib import Path

from agentdesk import system
from agentdesk.fastpath.result_key import digest
from agentdesk.git.repository import tree_of
from agentdesk.git.run import fields, git
from agentdesk.processes.locks import try_hold

# pnpm and Bun share a store of their own already.
_INSTALL = r"""(?:npm (?:ci|install|i)|yarn install)(?: --mutex "[\w:$/.-]+"| --[\w-]+(?:=[\w.-]+)?)*"""
_STEP = re.compile(rf"\(?(?:cd (?:[\w@./-]+|'[^']+')|{_INSTALL})\)?")
_OWN_SCRIPT = re.compile(rb'"(?:(?:pre|post)?(?:install|prepare|dependencies)|prepublish)"\s*:\s*"')


def only_installs(setup: str) -> bool:
    """Whether a card can do without this setup. Any other command may do more than make files, as `createdb` does."""
    return all(_STEP.fullmatch(step.strip()) for step in setup.split("&&"))


def keep_install(worktrees_dir: Path, bench: Path, setup: str, made: Collection[str]) -> None:
    """Clone aside what a bench's setup has just made, if that could stand for the setup in another checkout."""
    if not made or any(Path(name).name != "node_modules" for name in made) or not only_installs(setup):
        return
    install = worktrees_dir / f"install-{bench.name}-{secrets.token_hex(4)}"
    with contextlib.suppress(OSError):
        install.mkdir()
        # One small file first, so that a file system which cannot clone costs next to nothing.
        system.clone(bench / ".git", install / "probe")
        if not _has_own_scripts(bench) and all(_is_movable(bench, name) for name in made):
            for number, name in enumerate(made):
                system.clone(bench / name, install / str(number))
            (install / "names").write_bytes(os.fsencode("\0".join(made)))
            (install / "serves").mkdir()
            return
    shutil.rmtree(install, ignore_errors=True)


def offer_install(worktrees_dir: Path, bench: Path, tree: str, setup: str, outside: str) -> None:
    """Mark the bench's kept install, if it has one, as what `setup` would make for `tree`."""
    for marks in worktrees_dir.glob(f"install-{bench.name}-*/serves"):
        with contextlib.suppress(OSError):
            (marks / _mark(tree, setup, outside)).touch()


def discard_installs(worktrees_dir: Path, bench_name: str = "[0-9]*") -> None:
    for install in worktrees_dir.glob(f"install-{bench_name}-{'[0-9a-f]' * 8}"):
        # The marks go first, so that no card takes what is half removed. One that is cloning it may finish.
        with contextlib.suppress(OSError):
            (install / "serves").rename(install / "served")
        with contextlib.suppress(OSError), try_hold(install / "lock") or contextlib.nullcontext() as lock:
            if lock:
                shutil.rmtree(install)


def take_install(worktrees_dir: Path, card: Path, setup: str, outside: Callable[[], str]) -> bool:
    """Clone a kept install into a card. False if it needs its setup after all.

    `outside` gives the digest of everything beyond the tree that a setup may use.
    """
    offers = list(worktrees_dir.glob("install-*/serves"))
    if not offers or git(card, "status", "--porcelain", "--untracked-files=normal"):
        return False
    name = _mark(tree_of(card, "HEAD"), setup, outside())
    return any((marks / name).exists() and _clone_into(card, marks.parent, marks / name) for marks in offers)


def _clone_into(card: Path, install: Path, mark: Path) -> bool:
    # Made beside the install and then moved, so that a kill leaves no half of a folder in the card.
    staged = install / f"card-{secrets.token_hex(4)}"
    with contextlib.suppress(OSError), try_hold(install / "lock", shared=True) or contextlib.nullcontext() as lock:
        targets = [card / name for name in os.fsdecode((install / "names").read_bytes()).split("\0")]
        if lock and mark.exists() and not any(map(os.path.lexists, targets)):
            for number, target in enumerate(targets):
                system.clone(install / str(number), staged)
                staged.rename(target)
            return True
    shutil.rmtree(staged, ignore_errors=True)
    return False


def _mark(tree: str, setup: str, outside: str) -> str:
    return digest(ascii([tree, setup, outside]).encode())


def _has_own_scripts(bench: Path) -> bool:
    """Whether an install would run a script of the project's, which may do anything."""
    manifests = fields(git(bench, "ls-files", "-z", ":(glob)**/package.json"))
    return any(_OWN_SCRIPT.search((bench / name).read_bytes()) for name in manifests)


def _is_movable(bench: Path, name: str) -> bool:
    """Whether no link in this folder leads out of the checkout, and no file names the bench, as node-gyp's do."""
    if (bench / name).is_symlink():
        return False
    for parent, folders, files in os.walk(bench / name):
        inner = os.path.relpath(parent, bench)
        for entry in (*folders, *files):
            if os.path.islink(link := f"{parent}/{entry}"):
                target = os.path.normpath(os.path.join(inner, os.readlink(link)))
                if target.split("/")[0] in ("", ".."):
                    return False
    # Only the end of its path, since the rest may be written through a link, or escaped.
    search = ["find", f"./{name}", "-type", "f", "-exec", "grep", "-lF", f"benches/{bench.name}", "{}", "+"]
    found = subprocess.run(search, cwd=bench, env=os.environ | {"LC_ALL": "C"}, capture_output=True, check=False)
    return not (found.stdout or found.stderr)
