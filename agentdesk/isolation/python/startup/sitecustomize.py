"""Starts the redirect where no .pth file of ours has, then runs the `sitecustomize` that this one hides."""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(__file__)
sys.path[:] = [path for path in sys.path if path != _HERE]

if "_agentdesk_redirect" not in sys.modules:
    sys.modules["_agentdesk_redirect"] = _module = type(sys)("_agentdesk_redirect")
    with open(os.path.join(_HERE, "../_agentdesk_redirect.py"), "rb") as _source:
        # Under no file's name, or coverage would count our lines against the project's threshold.
        exec(compile(_source.read(), "<agentdesk>", "exec"), vars(_module))
sys.modules["_agentdesk_redirect"].start()

_hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
