"""Reading the parts of a claim from flags and from free text.

A misread part would refuse honest work, so whatever is hedged, negated or past is left unread.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from agentdesk.claims import chinese
from agentdesk.claims.commands import commands_in, quoted_commands
from agentdesk.claims.phrases import FLAGS, PLACE, patterns, value_of
from agentdesk.claims.prose import in_ascii_forms, statements
from agentdesk.claims.record import ClaimKind, Part
from agentdesk.errors import WrongUsage
from agentdesk.text import count, one_line

MAX_CHARACTERS = 100_000
MAX_PARTS = 100

_NEARBY_CHARACTERS = 100
_CLAUSE_END = re.compile(r"[,()—–|]| - | (?:and|so) |[、且]", re.IGNORECASE)
_NEXT_RUN = re.compile(r"[,、] ?(?!\d+ (?:fail|skip))| and ")
_HAS_CHINESE = re.compile(f"[{chinese.HAN}]")
_COUNTS_TESTS = ("new_tests", "total")
_DOUBT_BEFORE = re.compile(
    r"""n't\b|["“'~]$|\b(?:
        not|never|cannot|unable|none|neither|whether|if|once|unless|until|when|should|would|will|could|might|may|must
      | probably|likely|hopefully|hope|think|believe|expect|assume|ensure|sure|needs?|to\ (?:make|get|check|verify|see)
      | was|were|had|previously|originally|initially|said|says|claimed|asked|prints?|shows?\ as
    )\b
      | \b(?:no|about|around|roughly|almost|nearly|most|some|over|than|least|step|phase|attempt|case)(?:\ of)?\ $|"""
    + chinese.DOUBT_BEFORE,
    FLAGS | re.VERBOSE,
)
_DOUBT_AFTER = re.compile(
    r"\b(?:before|previously|earlier|initially|at first|without (?:the|my|this)|if|unless|once)\b"
    r"|^ ?(?:→|->)",
    re.IGNORECASE,
)
_MENDED = re.compile(
    r"\b(?:fix|resolv|repair|address|reproduc|investigat|add|wrote|start|on main|on master)|" + chinese.MENDED, FLAGS
)
_EXCEPTION = re.compile(r"\b(?:except|apart from|other than|aside from|besides)\b|" + chinese.EXCEPTION, FLAGS)
_THE_REST = re.compile(r"\b(?:other|remaining|else)\b|" + chinese.THE_REST, FLAGS)
_BUT_ONE = re.compile(r"(?<=pass) but(?= (?:one|two|for|\d))|(?<=all) but\b", re.IGNORECASE)
_NOT_NARROWING = re.compile(
    r"the|a|all|my|our|full|whole|entire|complete|existing|other|remaining|now|test|confirmed|verified|checked|\d.*"
)
# Tests that a gate often leaves out, and things that are counted like tests.
_SUITE = re.compile(
    r"\b(?:e2e|end-to-end|integration|browser|smoke|manual|acceptance|frontend|backend|doctest|subtest)(?=s?\b)", FLAGS
)
_NOT_TESTS = re.compile(r"\b(?:checks|qa)\b", FLAGS)

# "Failures are tracked in Redis" is about the product, and not about a test.
_KNOWN_RED = re.compile(
    r"\b(?:known|pre-?existing|expected|unrelated|remaining|still|tests?\b|test_)|" + chinese.KNOWN_RED, FLAGS
)
_RED = re.compile(r"\b(?:fail(?:s|ed|ing|ures?)?|reds?|broken|flaky)\b|" + chinese.RED, FLAGS)
_OVER = re.compile(r"\b(?:fixed|resolved|no longer|was|were)\b|\bnot $|" + chinese.OVER, FLAGS)
_TRACKED = re.compile(
    r"\btracked (?:separately )?(?:in|by|as|under|on):? (?:the )?(?:card:? )?['\"]?"
    r"(?!(?:an?|another|card|its|separate)\b(?!-))(?P<card>#?\w(?:[\w./-]{0,78}\w)?)",
    re.IGNORECASE,
)
_TRACKED_IN_CHINESE = re.compile(chinese.TRACKED, FLAGS)
_TEST_NAME = re.compile(
    r"(?<![\w./-])(?:[\w./-]{1,200}::[\w:\[\]-]{0,200}[\w\]]|test_\w{1,200}|Test[A-Z]\w{1,200})", re.ASCII
)


def read_claim(
    text: str,
    *,
    tests_passed: int | None = None,
    files_added: int | None = None,
    known_red: Sequence[tuple[str, str]] = (),
) -> list[Part]:
    if len(text) > MAX_CHARACTERS:
        raise WrongUsage(f"the claim is longer than {MAX_CHARACTERS:,} characters", "Sum it up, and leave logs out.")
    if min(tests_passed or 0, files_added or 0) < 0:
        raise WrongUsage("a count cannot be negative", "Give 0 or more.")
    parts = []
    if tests_passed is not None:
        parts.append(Part("passed", f"{count(tests_passed, 'test')} passed", tests_passed, from_flag=True))
    if files_added is not None:
        parts.append(Part("added", f"{count(files_added, 'file')} added", files_added, from_flag=True))
    for test, card in known_red:
        quote = one_line(f"{test} is a known red, tracked in {card}")
        parts.append(Part("known_red", quote, test=test, card=card, from_flag=True))
    text = in_ascii_forms(text)
    previous, quoted, last_run = "", quoted_commands(text), list[str]()
    for statement in statements(_BUT_ONE.sub(" except", text)):
        commands = commands_in(statement, quoted)
        figures = _figures(statement, quoted, commands or last_run)
        parts += [*figures, *_known_reds(statement.translate(chinese.SIMPLIFIED), previous)]
        # "I ran `tox`. 40 passed."
        previous, last_run = statement.translate(chinese.SIMPLIFIED), [] if figures else commands
    parts = list(dict.fromkeys(parts))
    if len(parts) > MAX_PARTS:
        raise WrongUsage(f"the claim has more than {MAX_PARTS} parts", "Sum it up, and leave logs out.")
    return parts


def _figures(statement: str, quoted: Collection[str], commands: Sequence[str]) -> list[Part]:
    """`commands` are those that a figure tells of, unless its own clause names some."""
    found: dict[object, tuple[int, Part]] = {}
    plain = unread = statement.translate(chinese.SIMPLIFIED)
    suites = tuple(dict.fromkeys(_SUITE.findall(chinese.scope_words(plain).lower())))
    for kind, pattern in patterns(with_chinese=bool(_HAS_CHINESE.search(statement))):
        for match in pattern.finditer(unread):
            if part := _part(kind, match, plain):
                before, after = _around(match, statement)
                said = statement[match.start() : match.end()]
                own = commands_in(_NEXT_RUN.split(before)[-1] + said + _NEXT_RUN.split(after)[0], quoted)
                counted = (*suites, *_NOT_TESTS.findall(f"{before[-5:]}{said}".lower()))
                part = replace(part, said=one_line(said), commands=tuple(own or commands), suites=counted)
                # Two phrases may read one count: "added 3 new tests".
                found.setdefault((kind, part.number) if kind in _COUNTS_TESTS else part, (match.start(), part))
        if kind not in _COUNTS_TESTS:
            unread = pattern.sub(lambda match: "|" * len(match[0]), unread)
    return [part for _, part in sorted(found.values(), key=lambda pair: pair[0])]


def _around(match: re.Match[str], statement: str) -> tuple[str, str]:
    start, end = match.span()
    return statement[max(start - _NEARBY_CHARACTERS, 0) : start], statement[end : end + _NEARBY_CHARACTERS]


def _part(kind: ClaimKind, match: re.Match[str], statement: str) -> Part | None:
    groups = {name: text or "" for name, text in match.groupdict().items()}
    preceding, following = _around(match, statement)
    heading, _, before = _CLAUSE_END.split(preceding)[-1].rpartition(": ")
    after = _CLAUSE_END.split(following)[0]
    kind_of = groups.get("kind_of", "")
    if _DOUBT_BEFORE.search(before) or _DOUBT_BEFORE.search(before + kind_of) or _DOUBT_AFTER.search(after):
        return None
    number, total = value_of(groups.get("number")), value_of(groups.get("total"))
    if (kind == "failed" and number and _MENDED.search(f"{heading} {before} {after}")) or (
        kind == "ratio" and number > total
    ):
        return None
    if kind in ("all_pass", "all_green") and (_THE_REST.search(match[0]) or _EXCEPTION.search(preceding + following)):
        kind = "rest_pass"
    where = groups.get("where") or (place[1] if (place := re.match(PLACE, after)) else "")
    # A label such as "test_cart.py: 5 passed".
    label = heading if re.fullmatch(r"\S*\w[./_]\w\S*", heading) else ""
    words = (
        f"{chinese.scope_words(kind_of)} {'' if where.isupper() else where} {label}".lower().split()
    )  # "in CI" names no tests.
    scope = tuple(word.rstrip(".") for word in words if not _NOT_NARROWING.fullmatch(word))
    return Part(kind, one_line(match[0]), number, total, scope)


def _known_reds(statement: str, previous: str) -> Iterator[Part]:
    start = 0
    for match in [*_TRACKED.finditer(statement)] or _TRACKED_IN_CHINESE.finditer(statement):
        lead = statement[max(start, match.start() - 3 * _NEARBY_CHARACTERS) : match.start()]
        # "test_tax is a known failure. It is tracked in tax."
        if not start and lead.strip().lower() in ("", "it is", "it's", "this is", "that is", "已"):
            lead = f"{previous[-3 * _NEARBY_CHARACTERS :]} {lead}"
        start = match.end()
        if _RED.search(lead) and (_KNOWN_RED.search(lead) or "card" in match[0]) and not _OVER.search(lead):
            names = _TEST_NAME.findall(lead)
            quote = one_line(f"{names[-1] if names else 'a known red'}, tracked in {match['card']}")
            yield Part("known_red", quote, test=names[-1] if names else "", card=match["card"])
