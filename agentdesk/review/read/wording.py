"""The ways in which reviewers write a verdict, a severity and a place. Every repetition here is bounded."""

import re
from typing import Literal

from agentdesk.review.opinion import InvariantResult, ReviewSeverity, gravest

Stance = Literal["pass", "fail", "hedged"]

_PASS = r"pass(?:ed|es)?|approved?|lgtm"
_FAIL = r"fail(?:ed)?|reject(?:ed)?|request(?:ing)?[ _]changes|changes[ _]requested|needs[ _](?:changes|work)"
_SIGNS: dict[ReviewSeverity, str] = {"critical": "🔴🟥🛑⛔🚫❌🚨❗‼", "warning": "🟡🟨🟠🟧🔶⚠", "note": "🟢🔵🟦⚪ℹ💡📝"}
_WORDS: dict[ReviewSeverity, str] = {
    "critical": r"critical|blocker|blocking|severe|fatal|high|major|error|must[ -]fix|p0|p1",
    "warning": r"warning|warn|medium|moderate|important|caution|should[ -]fix|p2",
    "note": r"note|nit(?:pick)?|minor|low|info|suggestion|optional|p3",
}
_STANDINGS: dict[InvariantResult, str] = {
    "broken": r"broken|violated|does not hold|not held|fail(?:ed|s)?|false",
    "holds": r"holds?|held|upheld|pass(?:ed|es)?|true",
    "unknown": r"unknown|unclear|cannot tell",
}
_SIGN = f"[{''.join(_SIGNS.values())}]"
_WORD = "|".join(_WORDS.values())
# Bold, emoji and spaces. Not quotation marks, backticks or a diff's signs, which make the words someone else's.
_TRIM = r"[\s*_\[\]\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]{0,12}+"
_GAP = r"(?:[:=|→⇒—–]|->|=>|-(?=\s))"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_LABEL = rf"(?:(?:my|the|final|overall|review) ){{0,2}}(?:verdict|decision|recommendation|result|status|overall){_TRIM}"
_LABELLED = _pattern(rf"{_TRIM}{_LABEL}(?:is\b:?|{_GAP}|(?=(?-i:PASS|FAIL))){_TRIM}[`\"']?")
_VERDICT = _pattern(rf"{_TRIM}(?:(?P<pass>{_PASS})|{_FAIL})(?![^\W_])[`\"']?{_TRIM}")
_FAIL_WITHIN = _pattern(rf"\*\*(?-i:FAIL)\W?\*\*|\bverdict{_TRIM}(?:is\b|{_GAP}){_TRIM}(?:{_FAIL})\b")
_QUOTATION = re.compile(r'`[^`]*+`|["“][^"”]{0,200}+["”]')
_HEDGE = _pattern(r"\?|\b(?:if|unless|once|provided|assuming|pending|until|maybe|probably|not sure|(?-i:FAIL))\b")
_ASIDE = _pattern(r"[.!]*$|[,;(—–]|- |with ")
_SENTENCE_END = re.compile(r"(?<=[.!])\s")

_KIND = r"(?: (?:issue|finding|problem|bug|severity|priority)s?)?"
_MARK = _pattern(
    rf"(?:\[[ x]\])?[\s*_|•·▪]{{0,8}}+(?:(?P<sign>{_SIGN})\ufe0f?"
    rf"|(?:severity{_TRIM}:{_TRIM})?(?P<open>[\[(`]|(?<=[*_]))?(?P<word>{_WORD})s?{_KIND}(?![^\W_])"
    rf"(?P<close>[\])`*_]{{1,4}}|\s?{_GAP}|\s?$)?)[\s*_]{{0,8}}+{_GAP}?"
)
_MARK_WITHIN = _pattern(
    rf"{_SIGN}|(?:[\[(]|\*\*|\bseverity{_TRIM}:{_TRIM}|{_GAP} )(?P<word>{_WORD})(?:[\]):]|\*\*|\.?$| {_GAP})"
)
_PLAIN_MARKS = ("critical", "blocker", "warning", "note", "nit")
_SOUNDS_CRITICAL = _pattern(r"(?<![\w-])(?:critical|blocker)\b(?! (?:path|section))")
_NAMES_A_CRITICAL_FAULT = _pattern(r"(?<![\w-])critical(?::| (?:bug|flaw|issue|problem|defect|vulnerability)\b)")
_DENIAL = _pattern(r"\b(?:no|not|none|nothing|without|zero|0)\b")
_NOTHING = _pattern(
    r"\W{0,8}(?:|0|n/a|(?:none|nothing|no (?:\w{1,20} ){0,2}(?:issue|finding|problem|concern|warning|blocker)s?)"
    r"(?: (?:were |was )?(?:found|identified|noted|to report|to add))?(?: here| in (?:this|the) (?:change|diff))?)"
    r"\W{0,8}|0(?:\W{1,6}(?:warning|note)s?\W{1,6}\d{1,3}){1,2}\W{0,4}"
)
_PLACE = _pattern(
    r"(?:`(?P<quoted>[^`:\n]{1,200}\.\w{1,10})|(?<![\w./-])(?P<bare>[\w./-]{1,200}+))`?"
    r"(?::L?|#L|,? \(?(?:at |on )?lines? )(?P<line>\d{1,9})\b"
)
_INVARIANT = _pattern(rf"{_TRIM}invariant #?(?P<number>\d{{1,3}}){_TRIM}{_GAP}?{_TRIM}")
_SCORE = _pattern(
    rf"{_TRIM}(?P<name>\w{{1,40}}){_TRIM}{_GAP}{_TRIM}(?P<value>\d\d?(?:\.\d\d?)?) ?/ ?10\b[\s*_:|,.—–-]*"
)


def verdicts_in(line: str, *, needs_label: bool = False) -> set[Stance]:
    """Find the verdicts that a line states.

    A FAIL is recognised more readily than a PASS, since missing one costs more.
    """
    own_words = _QUOTATION.sub("", line)
    verdicts: set[Stance] = {"fail"} if _FAIL_WITHIN.search(own_words) else set()
    # A sentence that begins inside a quotation is not the reviewer's.
    for sentence in _SENTENCE_END.split(_QUOTATION.sub(lambda quoted: _SENTENCE_END.sub("", quoted[0]), line)):
        label = _LABELLED.match(sentence)
        is_firm = bool(label and "verdict" in label[0].lower())
        if not (word := _VERDICT.match(sentence, label.end() if label else 0)):
            if is_firm and label and sentence[label.end() :].strip():
                verdicts.add("hedged")
            continue
        rest = sentence[word.end() :]
        if not word["pass"]:
            if is_firm or _ASIDE.match(rest) or "FAIL" in word[0]:
                verdicts.add("fail")
        elif is_firm or (not needs_label and _ASIDE.match(rest)):
            verdicts.add("hedged" if _HEDGE.search(rest) else "pass")
    return verdicts


def mentions_fail(line: str) -> bool:
    return bool(re.search(r"\bFAIL\b", _QUOTATION.sub("", line)))


def severity_named(word: str) -> ReviewSeverity | None:
    for severity, words in _WORDS.items():
        if word and (word in _SIGNS[severity] or re.fullmatch(words, word, re.IGNORECASE)):
            return severity
    return None


def leading_severity(text: str, *, in_list: bool = False) -> tuple[ReviewSeverity | None, str]:
    """The severity that opens the text, and what follows it. "High scores are lost" opens with none."""
    found: list[ReviewSeverity] = []
    start = 0
    while len(found) < 3 and (mark := _MARK.match(text, start)):
        word = mark["word"] or ""
        is_set_off = (
            mark["close"] is not None or word.isupper() or ((in_list or found) and word.lower() in _PLAIN_MARKS)
        )
        if not (mark["sign"] or is_set_off) or not (severity := severity_named(mark["sign"] or word)):
            break
        found.append(severity)
        start = mark.end()
    return gravest(*found) if found else None, text[start:].strip()


def severity_within(text: str) -> ReviewSeverity | None:
    named = [severity_named(mark["word"] or mark[0]) for mark in _MARK_WITHIN.finditer(text)]
    found = [severity for severity in named if severity]
    return gravest(*found) if found else None


def sounds_critical(text: str, *, in_list: bool) -> bool:
    return bool((_SOUNDS_CRITICAL if in_list else _NAMES_A_CRITICAL_FAULT).search(text)) and not _DENIAL.search(text)


def is_nothing(text: str) -> bool:
    """Whether the text says that there is nothing, such as "none found" under a heading."""
    return bool(_NOTHING.fullmatch(text))


def place_in(text: str) -> tuple[str | None, int | None]:
    for place in _PLACE.finditer(text):
        path = place["quoted"] or place["bare"]
        if re.search(r"\.[^\W\d]|/\w|file$", path) and not path.startswith("//"):
            return path, int(place["line"])
    return None, None


def standing_in(text: str) -> tuple[InvariantResult, str] | None:
    for standing, words in _STANDINGS.items():
        if word := re.match(rf"(?:{words})\b[\s*_:|,.—–-]*", text, re.IGNORECASE):
            return standing, text[word.end() :]
    return None


def invariant_in(text: str) -> tuple[int, tuple[InvariantResult, str]] | None:
    """Read a ruling such as "Invariant 2: holds, since…"."""
    if (start := _INVARIANT.match(text)) and (ruling := standing_in(text[start.end() :])):
        return int(start["number"]), ruling
    return None


def score_in(text: str) -> tuple[str, float, str] | None:
    """Read a score such as "tests: 7/10, since…"."""
    score = _SCORE.match(text)
    return (score["name"].lower(), float(score["value"]), text[score.end() :]) if score else None
