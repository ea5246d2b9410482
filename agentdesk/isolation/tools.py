"""The tools that `init` saw. Gates use those, whoever calls: an editor's PATH would find others."""

import contextlib
import hashlib
import os
import shlex
from collections.abc import Mapping
from typing import ClassVar, Literal

from agentdesk.isolation.checkouts import PRIVATE_FOLDER
from agentdesk.journal import layout
from agentdesk.journal.events import Event, Record
from agentdesk.journal.store import Journal
from agentdesk.text import listed

# Named one by one, since any other variable may hold a secret, and these go into the journal.
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "GEM_PATH", "CLASSPATH", "LD_LIBRARY_PATH")
_SELECTORS = ("VIRTUAL_ENV", "CONDA_PREFIX", "JAVA_HOME", "GOROOT", "GEM_HOME", "PYENV_VERSION", "RUSTUP_TOOLCHAIN")


class Tools(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "tools"

    id: str = "tools"
    state: Literal["recorded"] = "recorded"
    variables: dict[str, str]
    folders: tuple[str, ...] = ()
    """Those on PATH that held a program."""
    fingerprint: str = ""
    """Of the programs themselves. It is part of each result's key."""

    def over(self, env: Mapping[str, str]) -> dict[str, str]:
        """Lay the recorded tools over `env`.

        The caller's own folders stay, behind ours, for what was installed since.
        """
        merged = {**env, **self.variables}
        for name in set(_SEARCH_PATHS) & self.variables.keys() & env.keys():
            merged[name] = os.pathsep.join(dict.fromkeys(f"{self.variables[name]}:{env[name]}".split(os.pathsep)))
        return merged

    def vanished(self) -> str | None:
        gone = [folder for folder in self.folders if not os.path.isdir(folder)]
        return f"`init` found tools in {listed(gone, 3)}, which is gone" if gone else None


def recorded_tools(journal: Journal) -> Tools:
    if tools := journal.get(Tools, "tools"):
        return tools
    # Release 0.1 kept only PATH, in the hooks' settings.
    with contextlib.suppress(OSError, ValueError, KeyError):
        words = shlex.split(os.fsdecode((journal.folder / layout.HOOKS / "python.sh").read_bytes()))
        return Tools(variables={"PATH": dict(word.split("=", 1) for word in words)["path_at_init"]})
    return Tools(variables={})


def record_tools(journal: Journal) -> None:
    variables = {
        name: value
        for name in (*_SEARCH_PATHS, *_SELECTORS)
        if (value := os.pathsep.join(filter(_is_lasting, os.environ.get(name, "").split(os.pathsep))))
    }
    programs: dict[str, tuple[str, int, int]] = {}
    folders = []
    for folder in filter(os.path.isabs, variables.get("PATH", "").split(os.pathsep)):
        if found := _programs(folder):
            programs = found | programs
            folders.append(folder)
    described = ascii([sorted(programs.items()), [item for item in variables.items() if item[0] != "PATH"]])
    fingerprint = hashlib.sha256(described.encode()).hexdigest()[:32]
    tools = Tools(variables=variables, folders=tuple(dict.fromkeys(folders)), fingerprint=fingerprint)
    if tools != journal.get(Tools, "tools"):
        journal.add(Event.TOOLS_RECORDED, tools)


def _is_lasting(entry: str) -> bool:
    """Whether a folder may be recorded: it was not made for one checkout, and the journal can hold its name as text."""
    return PRIVATE_FOLDER not in entry and entry.isprintable()


def _programs(folder: str) -> dict[str, tuple[str, int, int]]:
    found = {}
    with contextlib.suppress(OSError):
        for entry in os.scandir(folder):
            with contextlib.suppress(OSError):
                status = entry.stat()
                found[entry.name] = (os.path.realpath(entry), status.st_size, status.st_mtime_ns)
    return found
