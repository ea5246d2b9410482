"""`restore` and `accept`, and the hooks' way in when agentdesk has moved."""

import click

from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply
from agentdesk.guard import alarm
from agentdesk.guard import restore as restoring
from agentdesk.hook import run


@click.command()
def restore() -> Reply:
    """Put the main tree back on the trunk. Stray work becomes a card."""
    project = open_project()
    restored = restoring.restore(project)
    job, card = restored.restore, restored.card
    fields = {
        "card": shapes.card_json(card) if card else None,
        "kept_ref": job.kept_ref if job else None,
        "kept_folder": job.kept_folder if job else None,
    }
    if not job:
        return Reply([f"The main tree is on {project.trunk}, and there is nothing to put back."], fields)
    lines = [f"The main tree is back on {project.trunk}, at {job.target[:8]}."]
    lines += [f"Its stray work is now card {card.id}:", card.path] if card else []
    lines += [f"Commits that were taken off {project.trunk} are kept at {job.kept_ref}"] if job.kept_ref else []
    lines += [f"Files that were in its way are kept in {job.kept_folder}"] if job.kept_folder else []
    return Reply(lines, fields)


@click.command()
@click.argument("id_", metavar="ALARM")
def accept(id_: str) -> Reply:
    """Close an alarm: "that was me"."""
    accepted = alarm.accept(open_project(), id_)
    return Reply([f"Accepted {accepted.id}: {accepted.message}"], {"alarm": shapes.alarm_json(accepted)})


@click.command(hidden=True, context_settings={"ignore_unknown_options": True})
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def hook(args: tuple[str, ...]) -> None:
    raise SystemExit(run(*args))
