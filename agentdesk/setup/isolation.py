"""What `init`, `doctor` and `uninstall` do so that a gate sees its own tree, and the same tools for every caller."""

import contextlib
import os
import shutil

from agentdesk.caller import PERSON
from agentdesk.config.read import BadConfig
from agentdesk.errors import Blocked
from agentdesk.git.checkout.filters import must_have_working_filters
from agentdesk.isolation.siblings import link_siblings, linked_siblings, missing_siblings, named_siblings
from agentdesk.isolation.tools import Tools, record_tools, recorded_tools
from agentdesk.isolation.venvs import hook_environments, unhook_environments, unhooked_environments
from agentdesk.project import Project
from agentdesk.text import listed

_RUNTIMES = ("python3", "node", "ruby", "java", "go", "cargo", "cc")


def isolate(project: Project) -> list[str]:
    """Returns what to tell the person."""
    journal, main_tree, remarks = project.journal, project.main_tree, []
    before = journal.get(Tools, "tools")
    # An agent's PATH must not take the place of the person's.
    if project.caller.actor == PERSON or not before:
        record_tools(journal)
    tools = recorded_tools(journal)
    if before and before.fingerprint != tools.fingerprint:
        remarks.append("Gates now use the tools on this PATH. Results from the earlier ones no longer count.")
    for environment, error in hook_environments(main_tree, tools.variables).items():
        remarks.append(
            f"{environment} could not take a .pth file ({error.strerror}), so in a card it still imports the main tree."
            if error
            else f"Added a .pth file to {environment}, so that in a card it imports that card's code."
        )
    linked = link_siblings(main_tree, project.worktrees_dir, named_siblings(main_tree, main_tree))
    return remarks + [f"Linked ../{name} beside the cards and benches." for name in linked]


def remove_isolation(project: Project) -> list[str]:
    with contextlib.suppress(BadConfig):
        for link in linked_siblings(project.worktrees_dir):
            link.unlink()
    environments = unhook_environments(project.main_tree, recorded_tools(project.journal).variables)
    return [f"Removed our .pth file from {environment}." for environment in environments]


def check_tools(project: Project) -> str:
    tools = recorded_tools(project.journal)
    if gone := tools.vanished():
        raise Blocked(gone, "From a shell that has your tools, run: agentdesk init")
    if unhooked := unhooked_environments(project.main_tree, tools.variables):
        raise Blocked(
            f"{unhooked[0]} lacks our current .pth file, so in a card it may import the main tree",
            "Make sure that you can write to it, then run: agentdesk init",
        )
    for program in _RUNTIMES:
        theirs, yours = shutil.which(program, path=tools.over(os.environ).get("PATH")), shutil.which(program)
        if theirs and yours and not os.path.samefile(theirs, yours):
            return f"gates run {theirs}, as `init` saw it. For this shell's {yours}, run: agentdesk init"
    return "gates use those that `init` saw"


def check_siblings(project: Project) -> str:
    main_tree = project.main_tree
    linked = [link.name for link in linked_siblings(project.worktrees_dir)]
    gone = [name for name in linked if not (main_tree.parent / name).exists()]
    made_by_a_gate = {path.name for path in project.worktrees_dir.glob("benches/*")}
    for name in (*gone, *sorted(set(missing_siblings(main_tree, None)) - made_by_a_gate)):
        unneeded = f"remove {project.worktrees_dir / 'benches' / name}" if name in gone else "mend the config"
        raise Blocked(
            f"the gates read ../{name}, and there is no {main_tree.parent / name}",
            f"Put that checkout there. If it is no longer needed, {unneeded}.",
        )
    names = sorted({*linked, *named_siblings(main_tree, main_tree)})
    if not names:
        return "nothing beside the main tree is named"
    return f"cards and benches see {listed([f'../{name}' for name in names])}, and a change there voids results"


def check_filters(project: Project) -> str:
    must_have_working_filters(project.main_tree)
    return "none fails, and none is locked"
