"""The command line: parse, call, show."""

import contextlib
import gc
import io
import os
import signal
import sys
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from collections.abc import Callable

    from agentdesk.cli.reply import Reply

_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_WITH_OWN_PROTOCOL = ("hook", "mcp")


def main() -> NoReturn:
    args = sys.argv[1:]
    as_json = _wants_json(args)
    _open_closed_streams()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    gc.disable()  # Imports leave no garbage, and looking for it is slow. A command or the desk turns this back on.
    # Held back while we import, so that even the earliest Ctrl-C gets its one JSON object.
    signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
    from agentdesk.cli.reply import Reply, send

    command = _command(args, as_json)

    try:
        try:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)
            reply = command()
        finally:
            for number in _INTERRUPTS:
                signal.signal(number, signal.SIG_IGN)
    except (Exception, KeyboardInterrupt) as error:
        reply = Reply.of_error(error)
    status = send(reply, as_json)
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    os._exit(status)


def _command(args: list[str], as_json: bool) -> "Callable[[], Reply]":
    # A plain `status` needs no parser, and click would take an eighth of its time.
    if (words := [word for word in args if word != "--json"]) in (["status"], ["status", "--short"]):
        from agentdesk.cli.status import status_reply

        return lambda: status_reply(as_json=as_json, short="--short" in words)
    from agentdesk.cli.commands import dispatch

    return lambda: dispatch(args, as_json)


def _wants_json(args: list[str]) -> bool:
    flags = args[: args.index("--")] if "--" in args else args
    if next((word for word in flags if not word.startswith("-")), None) in _WITH_OWN_PROTOCOL:
        return False
    return "--json" in flags or os.environ.get("AGENTDESK_JSON") == "1"


def _open_closed_streams() -> None:
    """Open any standard stream that is closed.

    With standard error closed, Python would print diagnostics to standard output.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (open until the process ends)
