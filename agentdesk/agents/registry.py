"""Finding an agent's adapter, command and model family by its name."""

import importlib
import re
import shlex
import shutil

from msgspec import Struct

from agentdesk.agents.adapters.api import Adapter, Wiring
from agentdesk.config import FILE_NAME
from agentdesk.config.schema import AgentTable
from agentdesk.errors import Blocked, WrongUsage
from agentdesk.processes.detach import PYTHON
from agentdesk.project import Project

KNOWN = ("claude", "codex", "gemini", "opencode")
"""The CLIs that need no config. Each is a module in `adapters`."""

_FAMILIES = {
    "anthropic": r"claude|\b(?:opus|sonnet|haiku)\b",
    "openai": r"\bgpt|\bo\d\b|codex",
    "google": r"gemini|gemma",
    "meta": r"\bllama",
    "mistral": r"mistral|mixtral|codestral|devstral",
    "deepseek": r"deepseek",
    "alibaba": r"qwen",
    "xai": r"\bgrok",
    "moonshot": r"\bkimi",
    "zhipu": r"\bglm",
}
_NICKNAMES = {"claude": "anthropic", "gpt": "openai", "codex": "openai", "gemini": "google"}


class Agent(Struct, frozen=True):
    name: str
    cli: str
    table: AgentTable

    @property
    def adapter(self) -> Adapter:
        return adapter_of(self.cli)

    @property
    def command(self) -> tuple[str, ...]:
        arguments = ("-c", self.table.run) if self.table.run else self.table.args
        return (self.adapter.program, *arguments)

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.adapter.program) is not None

    def must_be_installed(self) -> None:
        if not self.is_installed:
            raise Blocked(f"{self.adapter.program} is not on PATH", f"Install it with: {self.adapter.install}")

    def family(self, model: str | None) -> str | None:
        """The model family that this agent belongs to.

        The model that answered decides, and the config counts where that is unknown.
        """
        if model and (family := _family_of_model(model)):
            return family
        if declared := (self.table.family or "").lower():
            return _NICKNAMES.get(declared, declared)
        if model:
            return None
        return _family_of_model(self.table.model) if self.table.model else self.adapter.family


def adapter_of(cli: str) -> Adapter:
    adapter: Adapter = importlib.import_module(f"agentdesk.agents.adapters.{cli}").ADAPTER
    return adapter


def wiring_of(project: Project, cli: str) -> Wiring:
    # Not -m, whose machinery would add to the cost of every tool call.
    hook = [*PYTHON, "-c", "from agentdesk.hook.agent import main; main()", cli, str(project.main_tree)]
    return Wiring(shlex.join(hook), (*PYTHON, "-m", "agentdesk", "mcp"))


def find_agent(project: Project, name: str) -> Agent:
    table = project.config.agent.get(name, AgentTable())
    if table.run:
        return Agent(name, "command", table)
    if (cli := table.cli or name) in KNOWN:
        return Agent(name, cli, table)
    names = ", ".join(dict.fromkeys([*KNOWN, *(key for key, other in project.config.agent.items() if other.run)]))
    hint = f"Use one of {names}, or give [agent.{name}] a `run` line in {FILE_NAME}"
    raise WrongUsage(f"there is no agent '{cli}'", hint)


def available_agents(project: Project) -> list[str]:
    """List the agents that the config names, then the known CLIs that are installed."""
    installed = [name for name in KNOWN if Agent(name, name, AgentTable()).is_installed]
    return list(dict.fromkeys([*project.lenient_config.agent, *installed]))


def family_of(project: Project, agent: str, model: str | None = None) -> str | None:
    """The model family of the agent with this name.

    None if nobody can tell, as with an agent that the config no longer names.
    """
    try:
        return find_agent(project, agent).family(model)
    except WrongUsage:
        return _family_of_model(model or "")


def _family_of_model(model: str) -> str | None:
    return next((family for family, sign in _FAMILIES.items() if re.search(sign, model, re.IGNORECASE)), None)
