"""Starts the redirect in every Python that keeps our PYTHONPATH, then runs the `sitecustomize` that this one hides."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys

_redirect = importlib.import_module("_agentdesk_redirect")
sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
_redirect.start()

_hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
