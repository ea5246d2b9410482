"""`phone`."""

import io
import sys

import click

from agentdesk.caller import identify
from agentdesk.cli.reply import Reply, is_interactive
from agentdesk.config.settings import read_notify, remember_ntfy, settings_file, shown
from agentdesk.notify.set_up import choose, send_test


def _secret(_: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text != "-":
        return text
    if is_interactive():
        return str(click.prompt(option.opts[0], hide_input=True, err=True)).strip()
    return sys.stdin.readline().strip()


@click.command()
@click.argument("server", required=False)
@click.option("--answers/--no-answers", default=None, help="Whether prompts carry buttons that answer them.")
@click.option("--token", metavar="TOKEN", callback=_secret, help="An access token. - reads standard input.")
@click.option("--button-token", metavar="TOKEN", callback=_secret, help="One that is sent along in each button.")
@click.option("--off", is_flag=True, help="Send nothing more, and forget the topic.")
def phone(server: str | None, answers: bool | None, token: str | None, button_token: str | None, off: bool) -> Reply:
    """Have what needs you sent to your phone, by ntfy.

    With a SERVER it makes a new random topic there. Either way it sends a test and shows the topic as a QR code.

    \b
      agentdesk phone ntfy.example.org --answers
      agentdesk phone
    """
    identify().must_be_person("set up or see the phone's topic")
    if off:
        if server or token or button_token or answers is not None:
            raise click.UsageError("--off takes nothing else")
        remember_ntfy(None)
        return Reply(["Nothing more is sent to a phone."], {"url": None, "answers": False})
    before = read_notify().ntfy
    settings = choose(before, server, answers=answers, token=token, button_token=button_token)
    is_readable = send_test(settings)
    if settings != before:
        remember_ntfy(settings)
    lines = [*_qr_code(settings.url), f"Subscribe to this in the ntfy app, where a test is waiting: {settings.url}"]
    lines.append(f"It is kept in {shown(settings_file())}. The server reads all that is sent.")
    if not settings.answers:
        lines.append("To answer from the phone too, run: agentdesk phone --answers")
    elif is_readable:
        lines.append(
            "Whoever can read the topic can press its buttons, and that includes an agent that reads that file."
        )
        lines.append("docs/phone.md shows how a server of your own rules that out.")
    else:
        lines.append("That file is not enough to read the topic, so an agent that reads it cannot press a button.")
    return Reply(lines, {"url": settings.url, "answers": settings.answers, "settings_can_read_topic": is_readable})


def _qr_code(url: str) -> list[str]:
    import segno

    segno.make_qr(url).terminal(drawn := io.StringIO(), compact=True, border=2)
    return drawn.getvalue().splitlines()
