"""Starts our own code in every Python that a gate starts, then the `sitecustomize` that this one hides."""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(__file__)
sys.path[:] = [path for path in sys.path if path != _HERE]


def _run(name: str, **given: object) -> "dict[str, object]":
    names = {"__name__": f"agentdesk_{name}", "HERE": _HERE, **given}
    with open(os.path.join(_HERE, f"{name}.py"), "rb") as source:
        # Under no file's name, or coverage would count our lines against the project's threshold.
        exec(compile(source.read(), "<agentdesk>", "exec"), names)
    return names


if os.environ.get("AGENTDESK_TRACING"):
    _reporters = _run("reporters")
    _run("tracing", after_import=_reporters["after_import"], junit_id=_reporters["_junit_id"])
elif os.environ.get("AGENTDESK_RESULTS"):
    _run("reporters")

_hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
