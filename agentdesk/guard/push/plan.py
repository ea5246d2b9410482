"""The config as the hooks' fast path needs it, and the journal's record of each change to the gates."""

from agentdesk.config.read import BadConfig
from agentdesk.fastpath.result_key import digest
from agentdesk.gates.run import definition
from agentdesk.isolation.tools import recorded_tools
from agentdesk.journal.events import Event
from agentdesk.project import Project


def remember_plan(project: Project) -> None:
    """Store the config in the form that the fast path reads.

    Parsing TOML takes longer than a cached push may, so it is done here, once for each config.
    """
    try:
        config = project.config
    except BadConfig:
        # An earlier release may have taken this same file for good.
        if project.journal.memo("plan", dict[str, list[str]]):
            project.journal.remember("plan", {})
        return
    journal = project.journal
    gates = {gate.name: definition(gate, config.worktree) for gate in config.gate}
    plan = {
        "config": [digest(project.raw_config or b"")],
        "trunk": [project.trunk],
        "copy": list(config.worktree.copy),
        "tools": [recorded_tools(journal).fingerprint],
        "definitions": [gates[gate.name] for gate in config.gates_for("push")],
        "scoped": [gates[gate.name] for gate in config.gate if gate.paths],
        "max_file_mb": [str(config.scan.max_file_mb)],
        "artefacts": list(config.scan.artefacts),
    }
    described = {gate.name: [gates[gate.name], *gate.when] for gate in config.gate}
    if journal.observed("gates", dict[str, list[str]]) not in (None, described):
        journal.note(Event.GATES_CHANGED, actor=None, gates=config.gate, setup=config.worktree.setup)
    journal.observe("gates", described)
    if journal.memo("plan", dict[str, list[str]]) != plan:
        journal.remember("plan", plan)
