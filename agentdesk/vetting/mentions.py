"""The paths and symbols that a brief names, and what it means to do with each. Pure rules."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

Intent = Literal["makes", "needs", "names"]

_EXTENSIONS = (
    "c|cc|cfg|cjs|conf|cpp|cs|css|csv|dart|ex|exs|go|gradle|graphql|h|hpp|html|ini|ipynb|java|jpg|js|json|jsonl|jsx|"
    "kt|lock|lua|md|mjs|php|png|proto|py|pyi|rb|rs|rst|scala|scss|sh|sql|svelte|svg|swift|tf|toml|ts|tsv|tsx|txt|vue|"
    "xml|yaml|yml|zig"
)
_FILE_NAME = re.compile(rf"[^/]*\w\.(?:{_EXTENSIONS})", re.IGNORECASE)
_PATH_LETTERS = re.compile(r"[\w.][\w./@+-]*")
_LOOKS_LIKE_A_FILE = re.compile(
    r"(?:node|next|nuxt|vue|react|express|three|d3|chart)\.js|(?:\w+\.)+(?:com|org|io|net|dev)/.*", re.IGNORECASE
)
_SYMBOL = re.compile(r"(?:\w+(?:\.|::))*([A-Za-z_]\w+)(\(.*\))?")
_CODE_LIKE = re.compile(r"[a-z\d][A-Z]|[^\W_]_[^\W_]")
_WORD = re.compile(r"`([^`]+)`|[^\s`]+")

_MAKES = re.compile(
    r"(?:add|build|define|emit|export|generate|creat|implement|introduc|make|output|produc|put|sav|stor|writ)"
    r"(?:e|es|s|ed|ing|ten)?|new|named|called|go|goes|belongs?|deliverables?"
)
# These are nouns as often as verbs, so they count only as an order, at the head of a clause.
_MAKES_AS_AN_ORDER = re.compile(
    r"append|cover|describe|document|dump|list|log|place|print|provide|record|set|test|touch"
)
_HEADS_A_CLAUSE = ("", "and", "then", "also", "please")
# What follows these is neither made nor called: "fix it so that it raises `KeyError`".
_ENDS_A_NEED = re.compile(r"so|(?:accept|raise|return|take|throw)s?")
_IS_TO_BE = re.compile(r"\s+(?:should|must|shall|will|\(new)\b", re.IGNORECASE)
_DATA_IN_A_FOLDER = re.compile(r".*/.*\.(?:csv|json|jsonl|toml|tsv|txt|xml|yaml|yml)", re.IGNORECASE)
_NEEDS = re.compile(
    r"(?:call|chang|delet|edit|extend|fix|import|load|modif|open|pars|read|refactor|remov|renam|reus|see|updat)"
    r"(?:e|es|s|y|ies|ing)?|existing|already|from|described|defined|found|listed"
)
_MOVES = re.compile(r"(?:renam|mov|cop|split|extract|convert)(?:e|es|s|y|ies|ing)?")
_DENIES = re.compile(r"not|never|no|don't|without|e\.g|example|like|such")


class Mention(Struct, frozen=True):
    kind: Literal["path", "symbol"]
    name: str
    intent: Intent


def mentions(markdown: str, top_level: Collection[str]) -> list[Mention]:
    """Find the paths and symbols that prose names, outside code blocks. `top_level` lies at the repository's root."""
    found: list[Mention] = []
    lead: Intent = "names"
    in_list = 0
    for token in MarkdownIt().parse(markdown):
        in_list += token.nesting if token.type.endswith(("list_open", "list_close")) else 0
        if token.type == "inline":
            text = "".join(map(_as_text, token.children or ()))
            for sentence in _sentences(text):
                found += in_sentence(sentence, top_level, lead if in_list else "names")
            # "Create these files:" speaks for the list under it.
            lead = lead if in_list else _last_intent(text.rpartition(". ")[2])
    return list(dict.fromkeys(found))


def in_sentence(sentence: str, top_level: Collection[str], intent: Intent = "names") -> Iterator[Mention]:
    """Yield the paths and symbols in one sentence. The nearest verb before a name says what is meant for it."""
    is_move = is_aside = False
    before = [""]
    for match in _WORD.finditer(sentence):
        name = match[1] or match[0].lstrip("(\"'“").rstrip(")\"'”.,;:!?").removesuffix("'s")
        word = name.lower()
        if path := _as_path(name, top_level, is_code=bool(match[1])):
            is_to_be = bool(_IS_TO_BE.match(sentence, match.end()))
            yield from [] if is_aside else [Mention("path", path, _intent_for(path, intent, before, is_to_be))]
        elif match[1]:
            if (symbol := _SYMBOL.fullmatch(name)) and (symbol[2] or _CODE_LIKE.search(symbol[1])) and not is_aside:
                yield Mention("symbol", name.partition("(")[0], intent)
        elif _DENIES.fullmatch(word):
            is_aside = True
        elif is_move and word in ("to", "into", "as"):
            intent = "makes"
        else:
            is_move = is_move or bool(_MOVES.fullmatch(word))
            intent = _intent_after(word, before[-1], intent)
        before.append(word)


def _intent_after(word: str, previous: str, intent: Intent) -> Intent:
    if previous in _HEADS_A_CLAUSE and _MAKES_AS_AN_ORDER.fullmatch(word):
        return "makes"
    if previous == "or" and intent == "makes":  # "create or update"
        return intent
    is_described = word == "stored" and previous in ("is", "are")
    if is_described or word == "using" or (intent == "needs" and _ENDS_A_NEED.fullmatch(word)):
        return "names"
    return _intent_of(word) or intent


def _intent_for(path: str, intent: Intent, before: Sequence[str], is_to_be: bool) -> Intent:
    """What the brief means to do with a path, where the words next to it say more than the nearest verb.

    `before` begins with an empty word.
    """
    previous, is_data = before[-1], _DATA_IN_A_FOLDER.fullmatch(path)
    if intent == "makes":
        return "names" if is_data and previous in ("for", "of", "against") else intent  # "add a loader for"
    if previous in ("in", "into", "to"):
        # "Write a function that parses dates in", but not "a call to the function defined in".
        is_its_place = _intent_of(before[1]) == "makes" and _intent_of(before[-2]) != "needs" and not is_data
        return "makes" if is_its_place else intent
    return "makes" if is_to_be and intent == "names" and previous != "of" else intent


def sentences_of(markdown: str) -> Iterator[str]:
    """The sentences outside code blocks. An item of a list goes on from the sentence that leads into it."""
    lead, in_list = "", 0
    for token in MarkdownIt().parse(markdown):
        in_list += token.nesting if token.type.endswith(("list_open", "list_close")) else 0
        if token.type == "inline":
            first, *rest = _sentences(" ".join("".join(map(_as_text, token.children or ())).split()))
            yield from (f"{lead} {first}" if in_list else first, *rest)
            if not in_list:
                lead = last[-300:] if (last := [first, *rest][-1]).endswith((":", "：")) else ""


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?;])(?<!e\.g\.)\s+", text)


def _intent_of(word: str) -> Intent | None:
    return "needs" if _NEEDS.fullmatch(word) else "makes" if _MAKES.fullmatch(word) else None


def _last_intent(text: str) -> Intent:
    intents = [_intent_of(word) for word in re.findall(r"\w+", text.lower())]
    return next(filter(None, reversed(intents)), "names")


def _as_text(token: Token) -> str:
    if token.type == "code_inline":
        return f" `{token.content}` "
    # Markdown takes the underscores of __init__.py for emphasis.
    if token.markup.startswith("_"):
        return token.markup
    return " " if token.type.endswith("break") else token.content


def _as_path(name: str, top_level: Collection[str], *, is_code: bool) -> str | None:
    path = re.sub(r"(?::\d+)+$|::.*", "", name).removeprefix("./")
    first, last = path.partition("/")[0], path.rpartition("/")[2]
    # In code a space may be part of a path, or may follow a command.
    is_spaced = is_code and first in top_level and "/" in path and _FILE_NAME.fullmatch(last)
    if not _PATH_LETTERS.fullmatch(path.replace(" ", "") if is_spaced else path):
        return None
    if _LOOKS_LIKE_A_FILE.fullmatch(path) or ".." in path:
        return None
    is_in_a_known_folder = is_code and "/" in path and first in top_level
    return path if _FILE_NAME.fullmatch(last) or path.endswith("/") or is_in_a_known_folder else None
