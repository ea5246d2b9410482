"""Tests that are still there, and check less than they did. Running them cannot show this."""

import re
from collections import Counter
from collections.abc import Iterator

from agentdesk.tampering.read.sources import Test
from agentdesk.tampering.read.tokens import Tokens, group_end, is_literal, outline
from agentdesk.tampering.suite import ChangedTests
from agentdesk.text import one_line
from agentdesk.verdict import Finding

_ASSERTS = re.compile(r"assert\w*|expect|require|raises|warns|Errorf?|Fatalf?")
_EXACT = re.compile(r"==|\bis (?!not)|[eE]qual|_eq\b|\btoBe\b|Snapshot|[rR]aises|[tT]hrow|rejects")
_VACUOUS = re.compile(r"(?:assert\w*(?: \. ok| !)?|expect)(?: \()? (?:[tT]rue|1)\b(?! ==)|.* (?:or True|\| \| true)\b")
_ESCAPES = {
    "returns early": re.compile(r"\breturn (?:None )?(?:\n|\}|assert|expect|const|let)"),
    "catches its own failure": re.compile(r"\b(?:except|catch|suppress)\b"),
}
_CONDITION = re.compile(r"(?:^|\n |[{})] )if\b")
_REPEATS = ("for", "forEach", "parametrize", "each")


def weakened_tests(suite: ChangedTests) -> Iterator[Finding]:
    edited = [(t.path, t.old, t.new) for t in suite.tests if t.old and t.new and t.old.body != t.new.body]
    if not edited:
        return
    gained_support = _support_assertions(suite, "new") - _support_assertions(suite, "old")
    gained = gained_support.copy()
    for line in suite.tests:
        if line.new and line.new != line.old:
            gained += Counter(assertions(line.new.body)) - Counter(assertions(line.old.body if line.old else ()))
    helpers = {token for source in suite.sources if assertions(source.new.support) for token in source.new.support}
    for path, old, new in edited:
        if reason := _new_escape(old, new) or _lost_assertion(old, new, gained, helpers):
            yield Finding("test_rewritten", "ask", one_line(f"{new.name} in {path} {reason}", 400))


def assertions(tokens: Tokens) -> list[Tokens]:
    found = []
    index = 0
    while index < len(tokens):
        end = _assertion_end(tokens, index)
        if end > index + 1 and not _VACUOUS.match(outline(tokens[index:end])):
            found.append(tokens[index:end])
        index = end
    return found


def _assertion_end(tokens: Tokens, start: int) -> int:
    end = start + 1
    is_constructor = tokens[start] == "Error" and tokens[start - 1 : start] != (".",)
    if not _ASSERTS.fullmatch(tokens[start]) or is_constructor:
        return end
    if tokens[start] == "assert" and tokens[-1] == "\n":  # Python's statement.
        return tokens.index("\n", start)
    while end < len(tokens) and tokens[end] in (".", "(", "!"):
        end = group_end(tokens, end) if tokens[end] == "(" else end + 1 + (tokens[end] == ".")
    return end


def _support_assertions(suite: ChangedTests, side: str) -> Counter[Tokens]:
    return Counter(found for source in suite.sources for found in assertions(getattr(source, side).support))


def _new_escape(old: Test, new: Test) -> str | None:
    before, after = outline(old.body), outline(new.body)
    for reason, escape in _ESCAPES.items():
        if len(escape.findall(after)) > len(escape.findall(before)):
            return f"now {reason}"
    no_more_checks = len(assertions(new.body)) <= len(assertions(old.body))
    if no_more_checks and len(_CONDITION.findall(after)) > len(_CONDITION.findall(before)):
        return "now checks only under a condition"
    return None


def _lost_assertion(old: Test, new: Test, gained: Counter[Tokens], helpers: set[str]) -> str | None:
    before, after = Counter(assertions(old.body)), Counter(assertions(new.body))
    lost = list((before - after - gained).elements())
    fresh = list((after - before).elements())
    exact = [found for found in lost if _is_exact(found)]
    if len(lost) <= len(fresh) and len(exact) <= sum(map(_is_exact, fresh)):
        return None
    # Folded into a table, a loop or a helper, assertions keep their values.
    words = set(new.head + new.body)
    new_words = words - set(old.head + old.body)
    calls = {word for word, following in zip(new.body, new.body[1:], strict=False) if following == "("}
    is_folded = (fresh and new_words.intersection(_REPEATS)) or new_words & calls & helpers
    if is_folded and all(token in words for found in lost for token in found if is_literal(token)):
        return None
    return f"no longer checks: {_spelled((exact or lost)[0])}"


def _is_exact(assertion: Tokens) -> bool:
    text = outline(assertion)
    return bool(_EXACT.search(text)) and not re.search(r"== (?:True|False)$|[nN]ot(?: \. )?\w*Equal", text)


def _spelled(tokens: Tokens) -> str:
    return re.sub(r" ?([.(\[]) ?| ([,)\]])", r"\1\2", " ".join(tokens))
