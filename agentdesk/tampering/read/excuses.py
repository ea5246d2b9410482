"""Hand-made lists of tests that need not pass. Taking an entry off one is the opposite of a shortcut."""

import re
from collections import Counter
from pathlib import PurePosixPath

from agentdesk.syntax.bindings import ASSIGNMENTS, target_of, value_of
from agentdesk.syntax.expressions import CALLS, SEQUENCES, TABLES, Tokens, arguments, tokens
from agentdesk.syntax.outline import FUNCTIONS
from agentdesk.syntax.paths import is_test_side, language_of
from agentdesk.syntax.tree import Node

_NAME = re.compile(
    r"xfail|expect(?:ed)?[\W_]?(?:to[\W_]?)?fail|known[\W_]?(?:fail|bug|issue|broken|bad|red|gap|diff|mismatch)"
    r"|allowed[\W_]?fail|quarantin|collect_ignore"
    r"|(?:skip|skipped|ignored?|excluded?|disabled|flaky|failing|broken)[\W_]?(?:test|case|list)",
    re.IGNORECASE,
)
# Inside a function, or in lower case, one of these is as likely to be a test's input.
_CONSTANT = re.compile(r"(?i:skips?|skipped|failing|flaky)|BROKEN|UNSUPPORTED|NOT_IMPLEMENTED|TODO")


def holds_excuses(path: str) -> bool:
    """Whether a file that is not source is named as such a list is."""
    name = PurePosixPath(path)
    if language_of(path) or name.suffix in (".md", ".rst"):
        return False
    return bool(_NAME.search(name.name) or (is_test_side(path) and _CONSTANT.fullmatch(name.stem)))


def _names_excuses(target: Node) -> bool:
    is_local = any(outer.kind in FUNCTIONS for outer in target.ancestors())
    return bool(_NAME.search(target.text) or (not is_local and _CONSTANT.fullmatch(target.text)))


def excuse_lists(root: Node) -> list[Node]:
    """The values of the variables that are such lists."""
    found = []
    for node in root.find(ASSIGNMENTS):
        if (target := target_of(node)) and _names_excuses(target) and (value := value_of(node)):
            is_made = value.kind in CALLS and re.match(
                r"(?:new )?(?:frozen)?(?:[sS]et|Map|dict|tuple|list)\b", value.text
            )
            found += [value] if value.kind in SEQUENCES | TABLES or is_made else []
    return found


def excuses(root: Node) -> Counter[Tokens]:
    """The entries of those lists."""
    values = [each for value in excuse_lists(root) for each in (arguments(value) if value.kind in CALLS else [value])]
    entries = [part.field("key") or part for value in values for part in value.parts]
    return Counter(map(tokens, entries))
