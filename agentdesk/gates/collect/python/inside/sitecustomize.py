"""Starts `reporters.py` in every Python that a gate starts, then the `sitecustomize` that this one hides."""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(__file__)
sys.path[:] = [path for path in sys.path if path != _HERE]

if os.environ.get("AGENTDESK_RESULTS"):
    with open(os.path.join(_HERE, "reporters.py"), "rb") as _source:
        # Under no file's name, or coverage would count our lines against the project's threshold.
        exec(compile(_source.read(), "<agentdesk>", "exec"), {"__name__": "agentdesk_reporters", "HERE": _HERE})

_hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
