"""The config that `init` writes: short, and commented where a line needs a reason."""

import textwrap

import tomli_w

from agentdesk.config.schema import AgentsOnMain, Gate
from agentdesk.setup.choice import Choice
from agentdesk.setup.protection import EXITS_0_WHEN_RED
from agentdesk.text import one_line

EXAMPLE_GATE = '[[gate]]\nname = "tests"\nrun = "make test"\n'


def draft_config(choice: Choice, trunk: str, remote: str | None, agents_on_main: AgentsOnMain) -> str:
    blocks = ["# Gates run on a clean checkout of each commit, and a push needs them to pass.\n"]
    blocks[0] += _line("trunk", trunk) + (_line("remote", remote) if remote else "")
    if not choice.config.gate:
        blocks.append(
            "# No test command was found, so pushes are scanned but not tested. To add one, replace this line with:\n"
            f"{textwrap.indent(EXAMPLE_GATE, '# ')}gate = []\n"
        )
    if worktree := _worktree(choice):
        blocks.append(f"[worktree]\n{worktree}")
    for gate in choice.config.gate:
        why = one_line(choice.trials[gate.name].candidate.why)
        if gate.run != choice.trials[gate.name].candidate.run:
            why += f"; it {EXITS_0_WHEN_RED}, so awk reads its output"
        elif not gate.report:
            why += "; only its exit status counts"
        blocks.append(f"# {why}\n{_gate(gate)}")
    for gate in choice.left_out:
        trial = choice.trials[gate.name]
        needs = f"Its setup: {one_line(trial.candidate.setup, 500)}\n" if trial.candidate.setup else ""
        blocks.append(textwrap.indent(f"Left out, as it cannot run here: {trial.remark}\n{needs}{_gate(gate)}", "# "))
    if agents_on_main != "refuse":
        comment = '# An agent that commits on the trunk in the main tree: "refuse", "alarm" or "off".\n'
        blocks.append(f"[guard]\n{comment}" + _line("agents_on_main", agents_on_main))
    return "\n".join(blocks)


def _worktree(choice: Choice) -> str:
    worktree, block = choice.config.worktree, ""
    if worktree.copy:
        block += "# Ignored files that each card and bench needs.\n" + _line("copy", list(worktree.copy))
    if worktree.setup:
        block += "# Run in each new card and bench.\n" + _line("setup", worktree.setup)
    if worktree.setup_paths is not None:
        block += "# What the setup was seen to read. It runs again when one of these changes.\n"
        block += _line("setup_paths", list(worktree.setup_paths))
    return block


def _gate(gate: Gate) -> str:
    report = _line("report", gate.report) if gate.report else ""
    return "[[gate]]\n" + _line("name", gate.name) + _line("run", gate.run) + report


def _line(key: str, value: object) -> str:
    # tomli-w writes no literal strings, and shell is hard to read with its quotes escaped.
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"{key} = '{value}'\n"
    text = tomli_w.dumps({key: value})
    short = " ".join(line.strip() for line in text.split("\n")).replace("= [ ", "= [", 1).removesuffix(", ] ") + "]\n"
    return short if value and isinstance(value, list) and len(short) < 100 else text
