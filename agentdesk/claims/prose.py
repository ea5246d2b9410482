"""The sentences of a Markdown message in which the writer speaks of the present."""

import re
from collections.abc import Iterator

from agentdesk.claims import chinese
from agentdesk.claims.commands import is_labelled_by_command

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[xX]\]\s*)?")
_SENTENCE_END = re.compile(rf"(?<=[.!?]) |(?<=。)|(?<=[{chinese.HAN}][!?])")
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
# Marks that only ever group thousands: narrow spaces, the Swiss apostrophe and the Arabic comma.
_THOUSANDS = re.compile(r"(?<=\d)[\u00a0\u2009\u202f'’٬](?=\d{3}(?!\d))")
# From these words on, a sentence that began in the past is about the present.
_TURN = re.compile(
    rf"\b(?:but|however)\b|[,;:] (?:and )?(?=now\b|after\b)| and (?=now\b)|;|{chinese.TURN}", re.IGNORECASE
)
# An opening that puts all that follows in the past, the future or somewhere else.
_FRAME = re.compile(
    r"""\W{0,9}(?:
        if|once|unless|until|assuming|when(?!\ (?:i|we)\ r[au]n)|before(?!\ (?:commit|push|finish|hand))|previously
      | initially|originally|earlier|at\ first|at\ the\ start|baseline|without|on\ (?:main|master|the\ trunk)
      | to\ ?do|next\ steps?|goals?|plan|acceptance|expected|examples?|e\.g|for\ example|please|make\ sure
    )\b"""
    + rf"|\W{{0,9}}(?:{chinese.FRAME})",
    re.IGNORECASE | re.VERBOSE,
)


def in_ascii_forms(text: str) -> str:
    """The text with full-width punctuation, and any script's digits, as ASCII has them."""
    text = _THOUSANDS.sub(",", text).translate(_FULL_WIDTH)
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)


def statements(markdown: str) -> Iterator[str]:
    for line in _lines(markdown):
        for sentence in _SENTENCE_END.split(line):
            if not sentence.endswith("?"):
                yield from (part for part in _TURN.split(sentence) if part and not _is_framed(part))


def _is_framed(text: str) -> bool:
    return bool(_FRAME.match(text.translate(chinese.SIMPLIFIED)))


def _lines(markdown: str) -> Iterator[str]:
    """Plain lines, with wrapped ones joined."""
    wrapped: list[str] = []
    for line in own_lines(markdown):
        if not line.lstrip()[:1].islower() or is_labelled_by_command(line.lstrip()):
            yield " ".join(wrapped)
            wrapped = []
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        if not line.startswith("[ ]"):
            wrapped += re.sub(r"[*`]|(?<!\w)__|__(?![\w.])", "", line).replace("’", "'").split()
    yield " ".join(wrapped)


def own_lines(markdown: str, *, in_any_frame: bool = False) -> Iterator[str]:
    """The writer's own lines: no code, quotations, or text under a heading such as "Before" or "Next steps"."""
    fence, frame, in_paragraph = "", "", False
    for line in markdown.splitlines():
        mark = _FENCE.fullmatch(line)
        if fence or mark:
            if mark and mark[1].startswith(fence):
                fence = "" if fence else mark[1]
            continue
        if line.startswith(("    ", "\t")) and not in_paragraph and not _BULLET.match(line):
            continue
        # A heading reaches to the next one. A label such as "Before:" reaches to the end of its list.
        if frame and not frame.startswith("#") and in_paragraph and not line.strip():
            frame = ""
        in_paragraph = bool(line.strip())
        if line.startswith("#") or (line.rstrip("* ").endswith(":") and not _BULLET.match(line)):
            frame = line if _is_framed(line) else ""
            in_paragraph = False
        if (in_any_frame or not frame) and not line.lstrip().startswith(">"):
            yield re.sub(r"~~[^~]{1,200}~~", "", line)
