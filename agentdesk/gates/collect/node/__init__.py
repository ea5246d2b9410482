"""Results from JavaScript's test runners, through a file that Node loads before every program."""

import os
import re
import shutil
from pathlib import Path

_FOLDER = Path(__file__).resolve().parent


def environment(env: dict[str, str]) -> dict[str, str]:
    path = env.get("PATH", os.defpath)
    option = '--require "{}"'.format(re.sub(r'["\\]', r"\\\g<0>", str(_FOLDER / "preload.cjs")))
    variables = {
        "NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} {option}".lstrip(),
        "AGENTDESK_NODE_OPTION": option,
        # A task replayed from a cache starts no runner.
        "TURBO_FORCE": "true",
        "NX_SKIP_NX_CACHE": "true",
    }
    # A project that asks whether Node is installed must not find the shim alone.
    if shutil.which("node", path=path):
        variables["PATH"] = f"{_FOLDER / 'bin'}{os.pathsep}{path}"
    return variables
