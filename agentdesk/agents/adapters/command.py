"""Any command: it reads `AGENTDESK_PROMPT`, prints what it likes, and exits 0 when it is finished."""

import codecs
import os
import select
import subprocess

from agentdesk.agents.adapters.api import Adapter, Host, Turn
from agentdesk.agents.adapters.failures import notice_in
from agentdesk.logs.terminal import plain

_KEPT_CHARACTERS = 1 << 20
_POLL_SECONDS = 0.1


def take_turn(turn: Turn, host: Host) -> str:
    child = host.spawn(turn.command, reads_errors=True)
    output, errors = _read(child, host)
    failed = host.exited(child) if child.wait() != 0 else None
    # A wrapper may exit 0 after a provider's notice, or add an error of its own.
    if not failed or failed.ending == "failed":
        failed = notice_in(plain((output.rstrip() or errors.rstrip()).rpartition("\n")[2])) or failed
    if failed:
        raise failed
    return output


def _read(child: subprocess.Popen[bytes], host: Host) -> tuple[str, str]:
    """Pass on its output and its errors until it exits, and return both. Of two at once, errors go last."""
    assert child.stdin
    assert child.stdout
    assert child.stderr
    child.stdin.close()
    decoders = {pipe: codecs.getincrementaldecoder("utf-8")("replace") for pipe in (child.stdout, child.stderr)}
    kept, has_exited = dict.fromkeys(decoders, ""), False
    while decoders and not has_exited:
        # A server that it leaves behind holds the pipes open, so its exit is watched as well.
        has_exited = child.poll() is not None
        for pipe in select.select(list(decoders), [], [], _POLL_SECONDS)[0]:
            if chunk := os.read(pipe.fileno(), 1 << 20):
                host.printed(text := decoders[pipe].decode(chunk))
                kept[pipe] = (kept[pipe] + text)[-_KEPT_CHARACTERS:]
            else:
                del decoders[pipe]
    return kept[child.stdout], kept[child.stderr]


def _last_paragraph(output: str) -> str:
    """A worker's earlier paragraphs are its working, such as a test run from before its fix."""
    return output.replace("\r\n", "\n").strip().rpartition("\n\n")[2]


ADAPTER = Adapter(
    program="/bin/sh", family=None, install="", take_turn=take_turn, report_in=_last_paragraph, resumes=False
)
