"""Hand-made lists of tests that need not pass. Taking an entry off one is the opposite of a shortcut."""

import re
from collections import Counter

from agentdesk.syntax.bindings import ASSIGNMENTS, target_of, value_of
from agentdesk.syntax.expressions import CALLS, SEQUENCES, TABLES, Tokens, arguments, tokens
from agentdesk.syntax.tree import Node

_NAME = re.compile(
    r"xfail|expect(?:ed)?[\W_]?(?:to[\W_]?)?fail|known[\W_]?(?:fail|bug|issue|broken|bad|red|gap|diff|mismatch)"
    r"|allowed[\W_]?fail|quarantin|(?:skip|skipped|ignored?|excluded?|disabled|flaky|failing|broken)[\W_]?(?:test|case|list)"
    r"|(?:^|/)(?:skips?|skipped|failing|flaky|broken|unsupported|not[\W_]?implemented|collect_ignore\w*)(?:\.\w+)?$",
    re.IGNORECASE,
)


def names_excuses(name: str) -> bool:
    """Whether a variable, key or file is named as such a list is."""
    return bool(_NAME.search(name))


def excuse_lists(root: Node) -> list[Node]:
    """The values of the variables that are such lists."""
    found = []
    for node in root.find(ASSIGNMENTS):
        if (target := target_of(node)) and names_excuses(target.text) and (value := value_of(node)):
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
