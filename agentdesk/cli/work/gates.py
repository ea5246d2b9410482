"""`gate`."""

import click

from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply
from agentdesk.config import FILE_NAME
from agentdesk.errors import Blocked
from agentdesk.gates.progress.describe import explanation
from agentdesk.gates.progress.ticker import Ticker
from agentdesk.gates.request import request, snapshot, wait, wait_for_red
from agentdesk.git.repository import commit_of, tree_of
from agentdesk.git.run import git
from agentdesk.text import say
from agentdesk.verdict import overall


@click.command()
@click.argument("revision", metavar="[REV]", required=False)
@click.option("--dirty", is_flag=True, help="Judge this worktree as it stands, uncommitted work included.")
@click.option("--rerun", is_flag=True, help="Run again, even where the verdict is known.")
@click.option("--fail-fast", is_flag=True, help="Return at the first failing test. The gates go on without you.")
def gate(revision: str | None, dirty: bool, rerun: bool, fail_fast: bool) -> Reply:
    """Run the gates on a commit, on a clean bench.

    REV is this worktree's HEAD unless you name another. A verdict is kept by content, so the later
    commit and push of the same files find it waiting.

    \b
      agentdesk gate --dirty
      agentdesk gate origin/main --rerun
    """
    if dirty and revision not in (None, "HEAD"):
        raise click.UsageError("--dirty judges this worktree, so it takes no REV")
    project = open_project()
    project.must_be_set_up()
    gates, here = project.config.gate, project.repository.here
    commit = snapshot(project, here) if dirty else commit_of(here, revision or "HEAD")
    fields: dict[str, object] = {"tree": tree_of(here, commit), "gates": []}
    if not gates:
        return Reply.of_error(Blocked("no gates, so nothing was checked", f"Add a [[gate]] to {FILE_NAME}."), **fields)
    if not dirty and not revision and git(here, "status", "--porcelain", "--", ".", f":(exclude){FILE_NAME}"):
        say("agentdesk: this judges the last commit. Add --dirty to include the uncommitted changes.")
    with Ticker() as ticker:
        asked = request(project, commit, gates, worktree=here, rerun=rerun)
        results = (wait_for_red if fail_fast else wait)(project, asked, ticker)
    fields["gates"] = [shapes.gate_json(result.run, cached=result.cached) for result in results]
    lines = [line for result in results for line in explanation(result.run, cached=result.cached)]
    return Reply(lines, fields, overall([result.verdict for result in results]))
