"""`ask` and `answer`."""

import json
import math
import os
import select
import stat
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from agentdesk import operations, prompts
from agentdesk.cards.card import Card, callers_card
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, is_interactive
from agentdesk.errors import Blocked, DeskError
from agentdesk.project import Project
from agentdesk.text import say
from agentdesk.verdict import Verdict


def _parse_json(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    raw = sys.stdin.buffer.read(prompts.MAX_BYTES + 1) if text == "-" else os.fsencode(text)
    if len(raw) > prompts.MAX_BYTES:
        raise click.BadParameter(f"it is past the limit of {prompts.MAX_BYTES // 1024} KB; send a file's path instead")
    try:
        value = json.loads(raw)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not JSON ({error})") from None
    return value


@click.command()
@click.argument("message")
@click.option("--step", metavar="S", help="Which step of the work is asking.")
@click.option(
    "--payload", metavar="JSON", callback=_parse_json, help="Shown with the question. - reads standard input."
)
@click.option("--choice", "choices", metavar="C", multiple=True, help="An answer to choose from. Up to 9.")
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0), help="Stop waiting. The question stays.")
def ask(message: str, step: str | None, payload: Any, choices: tuple[str, ...], timeout: float | None) -> Reply:
    """Put a question on the desk, and wait for the person.

    Exits 0 if approved, 1 if rejected, and 3 with no answer yet. Asking the same question again
    rejoins it, or collects its answer.

    \b
      agentdesk ask "Delete the old fixtures?" --timeout 90
      agentdesk ask "Which store?" --choice sqlite --choice postgres --json
    """
    if timeout is not None and math.isnan(timeout):
        raise click.BadParameter("it is not a number", param_hint="--timeout")
    give_up = _patience(timeout)
    project = open_project()
    prompts.collect_from_phone(project)
    prompt = prompts.post(project, message, card=callers_card(project), step=step, payload=payload, choices=choices)
    try:
        if prompt.state == "pending":
            say(f"agentdesk: waiting for the person to answer {prompt.id}")
        prompt = prompts.wait(project, prompt, give_up)
    except KeyboardInterrupt:
        pass
    fields = {
        "prompt": prompt.id,
        "approved": prompt.approved,
        "feedback": prompt.feedback,
        "data": prompt.data,
    }
    if prompt.state == "pending":
        error = Blocked(
            f"no answer yet to {prompt.id}", "That is not a yes. Ask the same question again to keep waiting."
        )
        return Reply.of_error(error, **fields)
    if prompt.state == "withdrawn":
        return Reply.of_error(Blocked(f"{prompt.id} was withdrawn", "That is not a yes. Ask again."), **fields)
    return Reply(
        _format_prompt(prompt),
        fields,
        Verdict.PASS if prompt.approved else Verdict.FAIL,
        once_sent=lambda: prompts.mark_delivered(project, prompt),
    )


def _patience(timeout: float | None) -> Callable[[], bool]:
    """Make the test for when to stop waiting.

    That is at the deadline, or once nobody is left to hear the answer, which would be lost.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    parent, to_file = os.getppid(), stat.S_ISREG(os.fstat(1).st_mode)
    output = select.poll()
    output.register(1, 0)

    def give_up() -> bool:
        is_closed = any(events & (select.POLLERR | select.POLLHUP) for _, events in output.poll(0))
        return time.monotonic() >= deadline or is_closed or (os.getppid() != parent and not to_file)

    return give_up


def _format_prompt(prompt: prompts.Prompt) -> list[str]:
    data = dict(prompt.data) if isinstance(prompt.data, dict) else prompt.data
    choice = data.pop("choice", None) if isinstance(data, dict) else None
    lines = ["approved" if prompt.approved else "rejected"]
    lines += [f"choice: {choice}"] if choice else []
    lines += [f"feedback: {prompt.feedback}"] if prompt.feedback else []
    return lines + ([f"data: {json.dumps(data, ensure_ascii=False)}"] if data not in (None, {}) else [])


@click.command()
@click.argument("id_", metavar="ID")
@click.option("--approve", is_flag=True, help="Yes.")
@click.option("--allow-like", is_flag=True, help="Yes, and to the like of this request for the rest of its card.")
@click.option("--reject", is_flag=True, help="No.")
@click.option("--choose", metavar="C", help="Yes, with one of its choices, by name or by number.")
@click.option("--feedback", metavar="TEXT", help="Words for the asker.")
@click.option("--data", metavar="JSON", callback=_parse_json, help="Data for the asker.")
def answer(
    id_: str, approve: bool, allow_like: bool, reject: bool, choose: str | None, feedback: str | None, data: Any
) -> Reply:
    """Answer a prompt. The first answer stands.

    A yes to "Land it?" lands the card. A no with feedback starts its agent again.

    \b
      agentdesk answer p3 --reject --feedback "Keep the fixtures"
    """
    if reject == (approve or allow_like or choose is not None):
        raise click.UsageError("give one of --approve, --reject and --choose")
    project = open_project()
    project.caller.must_be_person("answer a prompt")
    # Asked first, since a `land --wait` stops waiting as soon as it has its answer.
    is_awaited = prompts.is_awaited(project, prompts.find_prompt(project, id_))
    if allow_like:
        from agentdesk.agents.permissions import allow_the_like

        prompt, cards = allow_the_like(project, id_, feedback), list[Card]()
    else:
        prompt, cards = operations.answer(
            project, id_, approved=not reject, choice=choose, feedback=feedback, data=data
        )
    lines = [f"{prompt.id}: {', '.join(_format_prompt(prompt))}"]
    lines += [f"Card {card.id} is open for it." for card in cards]
    if is_awaited or not (effect := _follow(project, prompt)):
        return Reply(lines, {"prompt": prompt.id})
    # The answer itself was taken, whatever became of the landing.
    obstacle = [effect.error.message, effect.error.hint] if effect.error else []
    landing = {"verdict": effect.verdict, "summary": effect.error and effect.error.message, **effect.fields}
    return Reply([*lines, *obstacle, *effect.lines], {"prompt": prompt.id, "landing": landing})


def _follow(project: Project, prompt: prompts.Prompt) -> Reply | None:
    if not prompt.asks_at("land"):
        return None
    from agentdesk.cli.work.landing import landing_reply
    from agentdesk.gates.progress.ticker import Ticker
    from agentdesk.landing.approval import is_about_findings_alone

    # Scripts answer the findings that `land` gave them, and then call it again when they are ready.
    if not is_interactive() and is_about_findings_alone(project, prompt):
        return None
    try:
        with Ticker() as ticker:
            outcome = operations.follow_answer(project, prompt, ticker)
    except DeskError as error:
        return Reply.of_error(error)
    return landing_reply(outcome) if outcome else None
