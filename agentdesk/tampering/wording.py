"""One finding for each cause, with a line for each place."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from agentdesk.syntax.tree import Node
from agentdesk.text import one_line
from agentdesk.verdict import Finding, FindingKind, Severity

_LINES_SHOWN = 8


def finding(kind: FindingKind, severity: Severity, cause: str, lines: Sequence[str]) -> Finding:
    shown = [one_line(line, 240) for line in lines[:_LINES_SHOWN]]
    more = [f"and {len(lines) - len(shown)} more"] if len(lines) > len(shown) else []
    return Finding(kind, severity, "\n".join([one_line(cause, 400), *shown, *more]))


def by_cause(kind: FindingKind, severity: Severity, found: Iterable[tuple[str, str]]) -> Iterator[Finding]:
    """Gather pairs of a cause and a line into findings."""
    lines = defaultdict(list)
    for cause, line in dict.fromkeys(found):
        lines[cause].append(line)
    return (finding(kind, severity, cause, its) for cause, its in lines.items())


def quoted(path: str, node: Node) -> str:
    return f"{path}:{node.line}: {one_line(node.text[:1000], 120)}"
