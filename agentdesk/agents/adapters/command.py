"""Any command: it reads `AGENTDESK_PROMPT`, prints what it likes, and exits 0 when it is finished."""

import codecs
import os
import select

from agentdesk.agents.adapters.api import Adapter, Host, Turn
from agentdesk.agents.adapters.failures import notice_in
from agentdesk.logs.terminal import plain

_KEPT_CHARACTERS = 1 << 20
_POLL_SECONDS = 0.1


def take_turn(turn: Turn, host: Host) -> str:
    child = host.spawn(turn.command)
    assert child.stdin
    assert child.stdout
    child.stdin.close()
    decoder, output = codecs.getincrementaldecoder("utf-8")("replace"), ""
    while True:
        # A server that it leaves behind holds the pipe open, so its exit is watched as well.
        has_exited = child.poll() is not None
        if select.select([child.stdout], [], [], _POLL_SECONDS)[0]:
            if not (chunk := os.read(child.stdout.fileno(), 1 << 20)):
                break
            text = decoder.decode(chunk)
            host.printed(text)
            output = (output + text)[-_KEPT_CHARACTERS:]
        if has_exited:
            break
    if child.wait() != 0:
        raise host.exited(child)
    if failed := notice_in(plain(output.rstrip().rpartition("\n")[2])):
        raise failed
    return output


def _last_paragraph(output: str) -> str:
    """A worker's earlier paragraphs are its working, such as a test run from before its fix."""
    return output.replace("\r\n", "\n").strip().rpartition("\n\n")[2]


ADAPTER = Adapter(
    program="/bin/sh", family=None, install="", take_turn=take_turn, report_in=_last_paragraph, resumes=False
)
