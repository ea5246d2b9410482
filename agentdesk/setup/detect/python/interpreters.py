"""Finding a Python environment that already has the test runner, for a bench to borrow."""

import os
import shlex
import subprocess
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlparse

import msgspec
from msgspec import Struct

from agentdesk.git.environment import clean_environment
from agentdesk.setup.detect.project import ROOT

_PROBE_SECONDS = 10
# Imports nothing, so no module of the project's can answer in the library's place.
_PRINT_SEARCH_PATH = "import sys; print('\\n'.join(sys.path[1:]))"


class Interpreter(Struct, frozen=True):
    python: str  # As a command names it.
    where: str
    sites: tuple[Path, ...]


class _Origin(Struct, frozen=True):
    """An installed package's direct_url.json."""

    url: str
    dir_info: dict[str, bool] = {}


def find_interpreter(main_tree: Path, folder: PurePosixPath, module: str | None) -> Interpreter | None:
    for venv in (parent / name for parent in (folder, ROOT) for name in (".venv", "venv", "env")):
        sites = tuple((main_tree / venv).glob("lib/*/site-packages"))
        if _has(sites, module) and (main_tree / venv / "bin/python").exists():
            return Interpreter(_in_main_tree(venv / "bin/python"), f"the main tree's {venv}", sites)
    for name in ("python", "python3"):
        sites = _search_path(name, main_tree / folder)
        if _has(sites, module):
            return Interpreter(name, f"the {name} on PATH", sites)
    return None


def is_installed_editable(interpreter: Interpreter, folder: Path) -> bool:
    for site in interpreter.sites:
        for record in site.glob("*.dist-info/direct_url.json"):
            try:
                origin = msgspec.json.decode(record.read_bytes(), type=_Origin)
            except (OSError, msgspec.DecodeError):
                continue
            source = Path(unquote(urlparse(origin.url).path))
            if origin.dir_info.get("editable") and source.resolve() == folder.resolve():
                return True
    return False


def _has(sites: tuple[Path, ...], module: str | None) -> bool:
    return any(not module or os.path.isdir(site / module) for site in sites)


def _in_main_tree(path: PurePosixPath) -> str:
    quoted = shlex.quote(str(path))
    return f'"$AGENTDESK_MAIN_TREE/{path}"' if quoted == str(path) else f'"$AGENTDESK_MAIN_TREE"/{quoted}'


def _search_path(program: str, cwd: Path) -> tuple[Path, ...]:
    """Asked from the project's folder, by which pyenv and its like choose a version."""
    try:
        output = subprocess.check_output(
            [program, "-E", "-c", _PRINT_SEARCH_PATH],
            cwd=cwd,
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_PROBE_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return ()
    return tuple(map(Path, os.fsdecode(output).splitlines()))
