"""The phrases in which agents give their figures. Every repetition is bounded, so matching takes linear time."""

import re
from functools import cache

from agentdesk.claims import chinese
from agentdesk.claims.record import ClaimKind

# Only ASCII letters make a word, since Chinese puts no space between itself and "12 passed".
FLAGS = re.IGNORECASE | re.ASCII

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_UNITS = {word: value for value, word in enumerate(f"{_SMALL} {_TEENS}".split())}
_WORDS = _UNITS | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}

_NUMBER = (
    rf"(?:\d{{1,3}}(?:[,_]\d{{3}}){{1,3}}|\d{{1,9}}"
    rf"|(?:{_TENS.replace(' ', '|')})(?:[- ](?:{'|'.join(_UNITS)}))?|{'|'.join(_UNITS)})(?![\w%]|[.,-]\w)"
)
_N = rf"(?P<number>{_NUMBER})"
_RATIO = rf"{_N}(?: ?/ ?| of (?:the )?| out of (?:the )?)(?P<total>{_NUMBER})(?!/)"
_TESTS = r"(?:test cases?|test suites?|tests?|specs?|suites?)"
_WORD = rf"(?!{_NUMBER}|(?:and|or|that|which|so|to|for|with|of|in|all|failing|failed|files?) )[\wÀ-ɏ./-]{{1,60}}"
_KIND_OF = rf"(?P<kind_of>(?:{_WORD} ){{0,3}}?)"
PLACE = r" (?:in|for|under) (?:the )?(?P<where>[\w./-]{1,80})"
_WHERE = f"(?:{PLACE})?"
_IS = r"(?: (?:are|is|now|still|all|again|currently|remains?|continues? to)){0,3}"
_PASS = r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b(?!-| (?:through|an?|the|it|its|their|to|into)\b)"
_FAIL = r"(?:fail(?:s|ed|ing|ures?)?|red)\b(?!-| (?:to|an?|the)\b)"
_FILES = rf"(?:{_WORD} ){{0,3}}?files?\b(?!-| (?:types?|formats?|handles?|paths?|names?|uploads?)\b)"
# A bare figure is about tests only where the phrase ends with it: "2 failed", not "2 failed logins".
_ENDS = r"(?= ?(?:$|[^\w ])| (?:in|and|on|with|now|locally|across|after|out)\b)"
_ADD = r"(?:added|created|produced|wrote|written|generated)"
_CHANGE = r"(?:modified|changed|updated|edited|touched)"
_DELETE = r"(?:deleted|removed)"

_ONE_TEST = (
    r"(?:test (?:cases?|functions?|methods?)\b|tests\b|test(?= ?(?:$|[^\w /-])| (?:for|to|that|which|in|and|\w+ing)\b))"
)

# How many tests there are. These share their words with the phrases below: "all 3 new tests pass" says two things.
_TEST_COUNTS: list[tuple[ClaimKind, str]] = [
    ("new_tests", rf"(?:{_ADD}|adds?|introduced) {_N} {_KIND_OF}{_ONE_TEST}"),
    ("new_tests", rf"{_N} (?:new|additional) {_KIND_OF}{_ONE_TEST}"),
    ("new_tests", rf"{_N} {_KIND_OF}(?:{_ONE_TEST}|test)(?: (?:were|was|have been))? (?:added|written){_ENDS}"),
    ("new_tests", rf"(?:new tests|tests added)[ :|(]{{1,4}}{_N}{_ENDS}"),
    (
        "total",
        rf"{_PASS}[ :,(—–-]{{1,4}}(?:all )?{_N} (?:total )?tests(?: total)?(?= ?(?:$|[^\w ])| (?:in|across)\b)\)?",
    ),
    (
        "total",
        rf"(?:(?:full|whole|entire|complete)(?: test)? suite|total)(?: (?:now|has|is|of)){{0,2}}"
        rf"[ :|(—–-]{{1,4}}{_N} tests{_ENDS}",
    ),
    ("total", rf"(?:ran (?:all )?{_N} tests){_ENDS}"),
    ("total", rf"{_N} (?:tests(?: in)? total|total tests|tests(?=[ ,(—–-]{{1,3}}all {_PASS}))"),
    ("total", rf"total tests[ :|(]{{1,4}}{_N}{_ENDS}"),
]
# In order: the text that one pattern takes is hidden from the later ones.
_PHRASES: list[tuple[ClaimKind, str]] = [
    ("ratio", rf"{_RATIO} {_KIND_OF}(?:{_TESTS}|checks){_WHERE}{_IS} (?:{_PASS}|restored|fixed)"),
    ("ratio", rf"{_RATIO}(?: (?P<kind_of>{_WORD}))??{_IS} (?:{_PASS}|restored\b)"),
    ("ratio", rf"(?:{_TESTS}(?:{_IS} {_PASS})?|restored|passing|passed)[ :|(]{{1,4}}{_RATIO}(?: tests)?{_ENDS}"),
    ("failed", rf"{_N}(?: of (?:the )?{_NUMBER})? {_KIND_OF}{_TESTS}{_WHERE}{_IS} {_FAIL}{_ENDS}"),
    ("failed", rf"{_N}{_IS} {_FAIL}(?: tests?)?{_ENDS}"),
    ("passed", rf"(?:all (?:of )?(?:the )?)?{_N} {_KIND_OF}{_TESTS}{_WHERE}{_IS} {_PASS}"),
    ("passed", rf"(?:all )?{_N}{_IS} (?!pass(?:es)\b){_PASS}(?: tests?)?{_ENDS}"),
    ("passed", rf"(?:all )?tests pass(?:ed|ing)?[ :|(]{{1,4}}{_N}{_ENDS}"),
    ("all_pass", rf"(?:all(?: of)?|every|the|both|my) {_KIND_OF}{_TESTS}{_WHERE}{_IS} {_PASS}"),
    ("all_pass", rf"{_KIND_OF}(?:tests|specs|suite|pytest|(?:npm|make|cargo|go) test){_WHERE}:?{_IS} {_PASS}"),
    ("all_pass", r"no (?:failing tests|test failures|tests (?:are )?fail(?:ed|ing)?)" + _ENDS),
    ("all_green", rf"(?:all(?: (?:the )?(?:gates|checks))?|everything(?: else)?|the gates?){_IS} {_PASS}"),
    ("added", rf"{_ADD} {_N} {_FILES}"),
    ("added", rf"{_N} {_FILES}(?: (?:were|was|have been))? {_ADD}"),
    ("changed", rf"{_CHANGE} {_N} {_FILES}"),
    ("changed", rf"{_N} {_FILES}(?: (?:were|was|have been))? {_CHANGE}"),
    ("deleted", rf"{_DELETE} {_N} {_FILES}"),
    ("deleted", rf"{_N} {_FILES}(?: (?:were|was|have been))? {_DELETE}"),
    ("added", rf"{_N} new {_FILES}"),
    ("added", rf"(?:files {_ADD}|new files)[ :|(]{{1,4}}{_N}"),
]


@cache
def patterns(*, with_chinese: bool) -> list[tuple[ClaimKind, re.Pattern[str]]]:
    """Compile the patterns on first use: a landing with no text to read should not pay for it."""

    def compiled(
        english: list[tuple[ClaimKind, str]], in_chinese: list[tuple[ClaimKind, str]]
    ) -> list[tuple[ClaimKind, re.Pattern[str]]]:
        phrases = [*(in_chinese if with_chinese else []), *((k, rf"(?<![\w./#$~-]){p}") for k, p in english)]
        return [(kind, re.compile(phrase, FLAGS)) for kind, phrase in phrases]

    return compiled(_TEST_COUNTS, chinese.TEST_COUNTS) + compiled(_PHRASES, chinese.PHRASES)


def value_of(number: str | None) -> int:
    if not number:
        return 0
    if number[0].isdigit():
        return int(number.replace(",", ""))
    if not number.isascii():
        return chinese.numeral_value(number)
    return sum(_WORDS.get(word, 0) for word in re.split("[- ]", number.lower()))
