"""Markdown as the few kinds of block that a review is made of. What is quoted is left out."""

from collections.abc import Iterator
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from agentdesk.review.opinion import Unclear
from agentdesk.review.read.html import html_code, must_leave_no_doubt

_MAX_NESTING = 20
# With HTML on, findings inside <details> would be one opaque block.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "maxNesting": _MAX_NESTING}).enable("table").use(html_code)


class Block(Struct, frozen=True):
    kind: Literal["heading", "paragraph", "item", "row", "code"]
    lines: list[str]
    """Of a row, its cells."""
    depth: int = 0
    """A heading's level, or how many lists a block lies in."""
    columns: list[str] = []
    """The header of a row's table."""
    source: str = ""
    """As it was typed, where it may be JSON."""


def read_blocks(text: str) -> list[Block]:
    tokens = _MARKDOWN.parse(f"{text}\n")
    # Past its limit the parser drops text without a word.
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        raise Unclear("its lists or quotations are nested too deeply")
    if any(token.type == "fence" and not _is_closed(token) for token in tokens):
        raise Unclear("it ends inside a code block")
    must_leave_no_doubt(tokens)
    return list(_blocks(tokens))


def _is_closed(fence: Token) -> bool:
    first, last = fence.map or (0, 0)
    return last - first == fence.content.count("\n") + 2


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    """Read the tokens in one pass. Building a tree of them would take longer than parsing does."""
    depth = quotations = 0
    cells: list[str] = []
    columns: list[str] = []
    for at, token in enumerate(tokens):
        if token.tag == "blockquote":
            quotations += token.nesting
        elif quotations:
            continue
        elif token.tag == "li":
            depth += token.nesting
        elif token.type == "heading_open":
            yield Block("heading", _lines(tokens[at + 1]), int(token.tag[1]))
        elif token.type == "paragraph_open":
            opens_item, inline = tokens[at - 1].type == "list_item_open", tokens[at + 1]
            yield Block("item" if opens_item else "paragraph", _lines(inline), depth, source=inline.content)
        elif token.type == "fence" and token.info.strip().lower() in ("", "json", "jsonc"):
            yield Block("code", [], depth, source=token.content)
        elif token.type == "tr_open":
            cells = []
        elif token.type in ("th_open", "td_open"):
            cells.append(" ".join(_lines(tokens[at + 1])))
        elif token.type == "thead_close":
            columns = [name.strip("*_ ").lower() for name in cells]
        elif token.type == "tr_close" and tokens[at - 1].type == "td_close":
            yield Block("row", cells, depth, columns)


def _lines(inline: Token) -> list[str]:
    pieces = []
    for part in inline.children or ():
        if part.type == "code_inline":
            pieces += ["`", part.content.replace("`", "'"), "`"]
        elif part.type in ("softbreak", "hardbreak"):
            pieces.append("\n")
        elif part.type.startswith(("strong", "em")):
            # Kept, since bold sets a word off, and __init__.py is no emphasis.
            pieces.append(part.markup)
        else:
            pieces.append(part.content)
    return "".join(pieces).split("\n")
