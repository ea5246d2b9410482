"""HTML's <pre> and <code>, which quote as Markdown's own code does. A plugin for markdown-it."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from agentdesk.review.opinion import Unclear

_OPENING = r"<(pre|code)(?:\s[^<>\n]{0,200})?>"
_TAG = re.compile(rf"{_OPENING}|</(?:pre|code)>", re.IGNORECASE)
_SPAN = re.compile(rf"{_OPENING}((?:(?!<\1\b).)*?)</\1>", re.IGNORECASE)
_STRAY = "stray_tag"


def html_code(markdown: MarkdownIt) -> None:
    markdown.block.ruler.after("fence", "html_code", _block, {"alt": ["paragraph", "reference", "blockquote"]})
    markdown.inline.ruler.after("backticks", "html_code", _span)


def must_leave_no_doubt(tokens: Sequence[Token]) -> None:
    """Refuse a review in which it is unclear what a tag in mid-line quotes.

    It may open a quotation, or only be spoken of, and either guess could turn a refusal into a pass.
    """
    is_open = False
    for token in tokens:
        for part in token.children or ():
            if part.type != _STRAY:
                continue
            is_closing = part.content.startswith("</")
            if is_open if is_closing else part.meta["ends_line"]:
                raise Unclear("there is no telling what its <pre> or <code> quotes")
            is_open = not is_closing


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Parse a block that runs from a tag at the start of a line to the line that closes it."""
    opening = _TAG.match(line := _line(state, first))
    if not opening or not opening[1] or state.is_code_block(first) or _SPAN.match(line):
        return False
    if silent:
        return True
    depth, own_tag = 0, re.compile(rf"<(/?){opening[1]}[\s>]", re.IGNORECASE)
    for number in range(first, end):
        if not state.isEmpty(number) and state.sCount[number] < state.blkIndent:
            break
        for tag in own_tag.finditer(line := _line(state, number)):
            depth += -1 if tag[1] else 1
            if not depth:
                if _TAG.sub("", line[tag.start() :]).strip():
                    raise Unclear("it goes on in the last line of a code block")
                state.line = number + 1
                return True
    raise Unclear(f"its <{opening[1].lower()}> is never closed")


def _span(state: StateInline, silent: bool) -> bool:
    if not (found := _SPAN.match(state.src, state.pos, state.posMax) or _TAG.match(state.src, state.pos, state.posMax)):
        return False
    state.pos = found.end()
    if silent:
        return True
    if found.re is _SPAN:
        state.push("code_inline", "code", 0).content = _TAG.sub("", found[2])
    else:
        token = state.push(_STRAY, "", 0)
        token.content, token.meta = found[0], {"ends_line": state.src[state.pos : state.pos + 1] in ("", "\n")}
    return True


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]
