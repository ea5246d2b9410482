"""The list of commands. Each is imported only when it is called."""

import contextlib
import gc
import importlib
import io
import os
import sys

import click

from agentdesk.cli.reply import Reply, is_interactive
from agentdesk.errors import WrongUsage
from agentdesk.processes.terminal import MAY_ASK

# Grouped as `--help` shows them: each command, and its module in this package.
GROUPS = {
    "Every day": {
        "new": "work.cards",
        "start": "work.agents",
        "status": "work.state",
        "show": "show",
        "diff": "work.change",
        "gate": "work.gates",
        "answer": "work.prompts",
        "land": "work.landing",
        "undo": "work.landing",
        "drop": "work.cards",
    },
    "Set up": {"init": "setup", "doctor": "setup", "phone": "phone", "uninstall": "setup", "demo": "desk"},
    "Cards and the trunk": {
        **dict.fromkeys(["update", "adopt", "tidy"], "work.worktrees"),
        **dict.fromkeys(["push", "follow", "waive"], "work.landing"),
    },
    "Steer an agent": {**dict.fromkeys(["tell", "attach", "stop", "connect"], "work.agents"), "turns": "work.change"},
    "For agents to call": {"ask": "work.prompts", "claim": "work.landing", "mcp": "work.agents"},
    "The queue and its briefs": {
        **dict.fromkeys(["run", "queue", "report"], "work.queue"),
        **dict.fromkeys(["vet", "cut", "backtest"], "work.vetting"),
    },
    "Review": dict.fromkeys(["review", "drill"], "work.review"),
    "When something went wrong": {
        "restore": "guard",
        "accept": "guard",
        "recover": "work.queue",
        "history": "work.state",
    },
    "For your shell and editor": {"path": "work.change", "completion": "shell", "schema": "shell"},
}
_HIDDEN = {"hook": "guard", "cd": "shell"}
_UNATTENDED = ("run", "demo", "mcp", "hook")
_MODULES = _HIDDEN | {name: module for group in GROUPS.values() for name, module in group.items()}


def _json_option() -> click.Option:
    return click.Option(["--json"], is_flag=True, expose_value=False, help="Print one JSON object.")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for group in GROUPS.values() for name in group]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULES and cmd_name not in self.commands:
            command = getattr(importlib.import_module(f"agentdesk.cli.{_MODULES[cmd_name]}"), cmd_name)
            command.params.append(_json_option())
            if "_AGENTDESK_COMPLETE" in os.environ:
                importlib.import_module("agentdesk.cli.shell").complete_ids(command)
            self.add_command(command)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in GROUPS.items():
            commands = {name: self.get_command(ctx, name) for name in group}
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), c.get_short_help_str(70)) for name, c in commands.items() if c])


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    params=[_json_option()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 PASS, 1 FAIL or refused, 2 wrong usage, 3 BLOCKED (could not check).",
)
@click.version_option(package_name="agentdesk", prog_name="agentdesk")
@click.pass_context
def agentdesk(ctx: click.Context) -> Reply | None:
    """A desk for your coding agents, and hooks that refuse a red push.

    With no command, it opens the desk. To begin, take the tour with `agentdesk demo`, or run `agentdesk init` in
    your repository.
    """
    if ctx.invoked_subcommand:
        MAY_ASK.set(is_interactive() and ctx.invoked_subcommand not in _UNATTENDED)
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        return None
    from agentdesk.cli.desk import open_desk

    return open_desk(as_json=ctx.obj)


def dispatch(args: list[str], as_json: bool) -> Reply:
    # Under --json nothing else may reach standard output, not even the help.
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed if as_json else sys.stdout):
            reply = agentdesk.main(args, "agentdesk", standalone_mode=False, obj=as_json)
    except click.ClickException as error:
        path = error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "agentdesk"
        raise WrongUsage(error.format_message(), f"See: {path} --help") from None
    except click.Abort:
        raise KeyboardInterrupt from None
    return reply if isinstance(reply, Reply) else Reply(fields={"text": printed.getvalue()})
