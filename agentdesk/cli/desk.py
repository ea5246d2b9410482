"""The bare command, and `demo`: the two that open the desk."""

import importlib
import os
import sys
import threading

import click

from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, is_interactive
from agentdesk.errors import WrongUsage
from agentdesk.text import inert, say

_FRAME_RATE = "TEXTUAL_FPS"


def open_desk(*, as_json: bool) -> Reply:
    if as_json or not is_interactive() or not sys.stdout.isatty():
        open_project(check_hooks=False).must_be_set_up()
        raise WrongUsage("the desk needs a terminal", "For the same facts as text or JSON, run: agentdesk status")
    _quicken_frames()
    # Opening the project is mostly waiting for git.
    threading.Thread(target=importlib.import_module, args=["agentdesk.desk.app"], daemon=True).start()
    project = open_project(check_hooks=False)
    if not project.setup and click.confirm(f"agentdesk is not set up in {project.main_tree}. Do it now?", default=True):
        from agentdesk.cli.setup import set_up

        say(*set_up(project, ask=True).lines[:-1])
        click.pause("Press any key to open the desk.")
    from agentdesk.desk.app import run_desk

    run_desk(project.fresh())
    return Reply()


def _quicken_frames() -> None:
    """Raise Textual's frame rate.

    It draws on a timer, where a key would wait up to 16 ms, and it reads the rate once, as it is imported.
    """
    if _FRAME_RATE not in os.environ:
        os.environ[_FRAME_RATE] = "240"
        importlib.import_module("textual.constants")
        del os.environ[_FRAME_RATE]  # Gates and agents must not inherit it.


@click.command()
@click.pass_obj
def demo(as_json: bool) -> Reply:
    """Take a live tour, with scripted agents in a scratch repository."""
    from agentdesk.demo.tour import tour

    story: list[str] = []

    def tell(line: str) -> None:
        story.append(line)
        print(inert(line), file=sys.stderr if as_json else sys.stdout, flush=True)

    tour(on_desk=not as_json and is_interactive() and sys.stdout.isatty(), tell=tell)
    return Reply(fields={"story": story})
