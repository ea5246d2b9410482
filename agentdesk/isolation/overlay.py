"""A checkout's own thin environment over the active one, which takes what its `setup` installs.

Without it, `pip install -e .` on a bench would tie the person's environment to that bench.
"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.isolation.checkouts import Checkout, is_python_environment
from agentdesk.isolation.venvs import sites
from agentdesk.text import one_line


def make_overlay(checkout: Checkout, env: Mapping[str, str]) -> dict[str, str]:
    """Make a new overlay, and return the variables that activate it.

    There are none if no borrowed environment is active.
    """
    overlay = checkout.private_folder / "venv"
    discard_overlay(checkout)
    if not (borrowed := _active_environment(checkout, env)):
        return {}
    command = (borrowed / "bin/python", "-I", "-m", "venv", "--without-pip", overlay)
    made = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if made.returncode != 0:
        raise Blocked(
            f"{borrowed} could not make an environment for the setup: {one_line(made.stdout + made.stderr)}",
            "Mend it, or deactivate it and run: agentdesk init",
        )
    lines = "".join(f"import site; site.addsitedir({str(site)!a})\n" for site in sites(borrowed))
    for site in sites(overlay):
        (site / "zz-borrowed.pth").write_text(lines)
    for script in filter(_is_python_script, (borrowed / "bin").iterdir()):
        if not os.path.lexists(own := overlay / "bin" / script.name):
            start = shlex.join(map(str, (overlay / "bin/python", script)))
            own.write_bytes(os.fsencode(f'#!/bin/sh\nexec {start} "$@"\n'))
            own.chmod(0o755)
    return _activation(overlay, env)


def discard_overlay(checkout: Checkout) -> None:
    shutil.rmtree(checkout.private_folder / "venv", ignore_errors=True)


def used_overlay(checkout: Checkout, env: Mapping[str, str]) -> dict[str, str]:
    """The variables that activate the overlay, if the setup installed anything there."""
    overlay = checkout.private_folder / "venv"
    installs = (path for site in sites(overlay) for kind in ("*-info", "*.egg-link") for path in site.glob(kind))
    return _activation(overlay, env) if any(installs) else {}


def _activation(overlay: Path, env: Mapping[str, str]) -> dict[str, str]:
    return {"VIRTUAL_ENV": str(overlay), "PATH": f"{overlay / 'bin'}{os.pathsep}{env.get('PATH', os.defpath)}"}


def _active_environment(checkout: Checkout, env: Mapping[str, str]) -> Path | None:
    python = shutil.which("python3", path=env.get("PATH")) or shutil.which("python", path=env.get("PATH"))
    for folder in map(Path, filter(None, (python and str(Path(python).parent.parent), env.get("VIRTUAL_ENV")))):
        if is_python_environment(folder) and (folder / "bin/python").exists():
            return None if checkout.holder(folder) == checkout.path else folder
    return None


def _is_python_script(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.X_OK | os.R_OK):
        return False
    with path.open("rb") as file:
        first, second = file.readline(1000), file.readline(1000)
    # Installers start a script through sh where the interpreter's path has a space in it.
    return first.startswith(b"#!") and (b"python" in first or second.startswith(b"'''exec'"))
