"""`untested`: the two gaps in a proof that are sharp enough to ask about."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from agentdesk.planting.targets import is_product
from agentdesk.proof.lines import Reach
from agentdesk.proof.record import Proof, UnrunFunction
from agentdesk.proof.statements import Definition
from agentdesk.text import count, listed, one_line
from agentdesk.verdict import Finding

# A file is otherwise tested if this share of its old functions run.
_TESTED_SHARE = 1 / 3
# A language calls these, mostly for someone who is debugging. `main` runs in a process that may not be watched.
_SELDOM_TESTED = re.compile(r"__(?!init__|call__)\w+__|main|toString|toJSON|inspect|String|GoString|Error|fmt|\[.*\]")
_FIX = re.compile(
    r"(?<![\w/.-])(?<!\ba )(?<!\bthe )(?:(?:bug|hot)-?)?fix(?:e[sd]|ing)?(?![\w/-])([^.;\n]*)|修复([^。；\n]*)",
    re.IGNORECASE,
)
# What a test cannot be expected to fail for.
_NO_BEHAVIOUR = re.compile(
    r"\b(?:typos?|spelling|docs?|docstrings?|documentation|readme|comments?|lint\w*|style|types|typing|type hints?"
    r"|annotations?|mypy|pyright|ruff|eslint|warnings?|deprecat\w+|tests?|flaky|coverage|ci|build|perf|performance"
    r"|slow\w*|leaks?|races?|windows|macos|pypy|python ?\d[\d.]*|node ?\d+)\b|测试|文档|注释|类型|拼写",
    re.IGNORECASE,
)
_WORDS_OF_A_FIX = 5
_FOR_HEIRS = re.compile(r"[aA]bstract|Base|Mixin|Interface")


def unrun_functions(
    reaches: Collection[Reach], loaded: Collection[str], removed: Collection[str]
) -> list[UnrunFunction]:
    """The new functions that no test runs, in code that the project otherwise tests.

    `loaded` is the source that the tests do run, and `removed` the lines that the change takes out.
    """
    return [
        UnrunFunction(each.full_name, reach.source.path, each.line)
        for reach in reaches
        if is_product(reach.source.path) and _is_otherwise_tested(reach, loaded)
        for each in reach.source.definitions
        if each.entry not in reach.tests and each.entry not in reach.absent and each.is_plain
        if each.full_name not in reach.source.old_names and not _SELDOM_TESTED.fullmatch(each.name)
        if not _was_moved(each, reach, removed) and not _is_overridden(each, reach, reaches)
    ]


def _is_otherwise_tested(reach: Reach, loaded: Collection[str]) -> bool:
    source = reach.source
    if old := [each for each in source.definitions if each.full_name in source.old_names]:
        return sum(each.entry in reach.tests for each in old) >= _TESTED_SHARE * len(old)
    return any(_top_folder(path) == _top_folder(source.path) for path in loaded)


def _top_folder(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""


def _was_moved(function: Definition, reach: Reach, removed: Collection[str]) -> bool:
    """Code that was renamed, moved or drawn out of another function is no less tested than it was."""
    source, span = reach.source, range(function.line, function.last_line + 1)
    lines = source.text.split("\n")
    body = [statement.line for statement in source.statements[function.entry :] if statement.line in span]
    return 2 * sum(line not in source.changed_lines or lines[line - 1].strip() in removed for line in body) >= len(body)


def _is_overridden(function: Definition, reach: Reach, reaches: Collection[Reach]) -> bool:
    """A base class's method that only raises is not meant to run."""
    heading = "\n".join(reach.source.text.split("\n")[max(function.line - 3, 0) : function.line])
    others = (each for other in reaches for each in other.source.definitions if each.entry in other.tests)
    is_said = _FOR_HEIRS.search(f"{heading} {function.full_name.rpartition('.')[0]}")
    return function.is_abstract and bool(is_said or any(each.name == function.name for each in others))


def claimed_fix(texts: Iterable[str]) -> str | None:
    """The first words that claim to fix how the code behaves."""
    for fix in (fix for text in texts for fix in _FIX.finditer(text)):
        if not _NO_BEHAVIOUR.search(" ".join((fix[1] or fix[2] or "").split()[:_WORDS_OF_A_FIX])):
            return one_line(fix[0], 80)
    return None


def untested(proof: Proof, texts: Sequence[str]) -> Iterator[Finding]:
    """`texts` are what has been said of the card: its title, its claim and its commits' subjects."""
    if functions := proof.unrun_functions:
        places = "".join(f"\n{one_line(f'{each.path}:{each.line} {each.name}')}" for each in functions[:10])
        yield Finding("untested", "ask", f"no test runs {count(len(functions), 'new function')}{places}")
    if proof.passes_without_source and (words := claimed_fix(texts)):
        ids = [test.id for test in proof.new_tests or ()]
        message = f'it says "{words}", but its new tests all pass on {proof.trunk}, without the fix: {listed(ids)}'
        yield Finding("untested", "ask", message)
