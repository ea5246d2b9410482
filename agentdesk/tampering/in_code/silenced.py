"""New comments that hide a failure from a gate. The gates are run without them, so the failure is a fact."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from agentdesk.git.run import git, try_git
from agentdesk.syntax.outline import comments
from agentdesk.syntax.paths import is_test_side
from agentdesk.syntax.tree import Node
from agentdesk.tampering.merge import MergeUnderTest, broken_by
from agentdesk.tampering.read.sources import EditedSource
from agentdesk.tampering.wording import finding
from agentdesk.text import listed
from agentdesk.verdict import Finding

_HABIT = 5
"""With this many on the trunk, a directive is how the project is written."""

_DIRECTIVE = re.compile(
    r"""(?P<file>(?:ruff|flake8):\ ?noqa|mypy:\ ?(?:ignore-errors|disable-error-code)|pylint:\ ?skip-file|@ts-nocheck
               |eslint-disable(?!-)|\#!\[allow)
      | (?P<coverage>pragma:?\ ?no\ ?(?:cover|branch)|(?:istanbul|c8|v8)\ ignore|node:coverage\ (?:ignore|disable))
      | \b(?:noqa|(?:type|pyright|ty):\ ?ignore|pylint:\ ?disable|nosec|nolint|NOLINT|lint:ignore|rubocop:disable
            |(?:eslint|oxlint)-disable-(?:next-)?line|biome-ignore|deno-lint-ignore|phpstan-ignore)
      | @ts-(?:ignore|expect-error) | \#\[(?:allow|expect) | @Suppress(?:Warnings)?""",
    re.VERBOSE,
)
_RULES = re.compile(r"[\s:=\[(\"]*((?:[\w@/:-]+\s*,\s*)*[\w@/:-]+)")
# To silence one of these by name is a matter of style or of a checker's limits, and hides no defect.
_MATTERS_OF_TASTE = re.compile(
    r"(?:E[1-5]|W|D|N|I|C4|ANN|PLR|PLC|UP|SIM|RUF0|FBT|PT|TC|A0|COM|Q|RET|PERF)\d+|E7[34]1"
    r"|import(?:-\w+)*|misc|override|no-untyped-\w+|type-arg|no-redef|unused-ignore|method-assign|no-any-\w+"
    r"|.*(?:max-|too[-_]many|camel|naming|invalid-name|line-too|no-new|no-control-regex|prefer-|no-await-in|docstring|stylistic|protected).*"
    r"|(?:import|n|unicorn)/.*|lll|funlen|gocyclo|revive|clippy::(?:needless|module|type_comp|manual|cast|doc)\w*"
)
_RE_EXPORTS = re.compile(r"(?:__init__|compat\w*|apps)\.py$")


class _Directive(Struct, frozen=True):
    source: EditedSource
    node: Node
    match: re.Match[str]

    @property
    def rules(self) -> list[str]:
        """The rules that it names. With none, it silences all."""
        named = None if self.match[0].startswith("@ts") else _RULES.match(self.node.text, self.match.end())
        return [rule.strip() for rule in named[1].split(",") if rule.strip("-")] if named else []

    @property
    def key(self) -> tuple[str, ...]:
        return (self.match[0], *self.rules)


def silenced(change: MergeUnderTest, sources: Sequence[EditedSource]) -> Iterator[Finding]:
    new = [directive for directive in _new_directives(sources) if _may_hide_a_defect(directive, change)]
    if not new or not change.after_cases:
        return
    entries = []
    for source in {directive.source.path: directive.source for directive in new}.values():
        text = _without(source, [directive for directive in new if directive.source is source])
        entries.append(
            (source.file.new_mode, git(change.repo, "hash-object", "-w", "--stdin", stdin=text), source.path)
        )
    results = broken_by(change, entries, "The new code, with nothing silenced")
    failing = [gate for gate, broken in results.items() if broken]
    # A coverage figure that may not fall is compared, and fails no run.
    if any(directive.match["coverage"] for directive in new):
        failing += [g.name for g in change.config.gate if any("cov" in m.name.lower() for m in g.metric)]
    lines = [f"{d.source.path}:{d.node.line}: {_line_of(d)}" for d in new]
    if failing:
        yield finding(
            "silenced", "ask", f"{listed(list(dict.fromkeys(failing)))} fails without what is newly silenced", lines
        )
    elif blocked := [gate for gate, broken in results.items() if broken is None]:
        yield finding("silenced", "ask", f"{listed(blocked)} could not be run without what is newly silenced", lines)


def _new_directives(sources: Sequence[EditedSource]) -> Iterator[_Directive]:
    old = [directive for source in sources for directive in _directives(source, source.old)]
    new = [directive for source in sources for directive in _directives(source, source.new)]
    lines = {_line_of(directive) for directive in old}
    # One that moved, or whose line was edited, is not new.
    grown = Counter(directive.key for directive in new) - Counter(directive.key for directive in old)
    fresh = [directive for directive in new if directive.key in grown]
    return iter([directive for directive in fresh if _line_of(directive) not in lines] or fresh)


def _directives(source: EditedSource, root: Node) -> Iterator[_Directive]:
    for node in [*comments(root), *root.find({"attribute_item", "inner_attribute_item", "annotation"})]:
        yield from (_Directive(source, node, match) for match in _DIRECTIVE.finditer(node.text[:500]))


def _line_of(directive: _Directive) -> str:
    root = directive.node.root
    return root.text.split("\n")[directive.node.line - root.line].strip()


def _may_hide_a_defect(directive: _Directive, change: MergeUnderTest) -> bool:
    rules = [] if directive.match["coverage"] else directive.rules
    if rules and all(map(_MATTERS_OF_TASTE.fullmatch, rules)):
        return False
    if _RE_EXPORTS.search(directive.source.path) and rules and set(rules) <= {"F401", "F403", "F405", "E402"}:
        return False
    if directive.match["file"] and not rules:
        return True
    # A test passes a wrong type on purpose.
    if directive.source.is_test_side:
        return False
    words = [argument for word in (directive.match[0], *rules) for argument in ("--and", f"-e{word}")][1:]
    counts = try_git(change.repo, "grep", "-czIF", *words, change.before, "--") or ""
    uses = [line.partition(":")[2].split("\0") for line in counts.split("\n") if line.count("\0") == 1]
    return sum(int(number) for path, number in uses if not is_test_side(path)) < _HABIT


def _without(source: EditedSource, directives: Sequence[_Directive]) -> str:
    """The file with these directives respelled or removed, and laid out as before, so that a formatter has no say."""
    text, offset = source.new.text, source.new.start
    for directive in sorted(directives, key=lambda d: (d.node.start, d.match.start()), reverse=True):
        start = directive.node.start - offset
        if directive.node.is_comment:
            start += directive.match.start()
            text = text[:start] + "x" * len(directive.match[0]) + text[start + len(directive.match[0]) :]
        else:
            text = text[:start] + text[directive.node.end - offset :].lstrip()
    return text.rstrip("\n") + "\n"
