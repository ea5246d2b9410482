"""The test commands that a claim names, and whether a gate runs the same."""

import re
from collections.abc import Collection, Iterable

_RUNNERS = "pytest|tox|nox|jest|vitest|mocha|ava|rspec|ctest|phpunit|playwright|cypress|unittest"
_LAUNCHERS = (
    "npm|pnpm|yarn|bunx?|deno|npx|node|make|just|task|cargo|go|python[\\d.]{0,4}|uvx?|poetry|pdm|hatch|mvn|gradle|dotnet"
    "|bundle|rake|mix|swift|bazel|composer|sh|bash|docker"
)
_SCRIPT = r"(?:\./|bin/|scripts?/)[\w./-]{1,80}|[\w./-]{1,80}\.sh"
_SETTINGS = r"(?:[A-Z_]{2,40}=\S{1,40} ){0,4}"
_CODE_SPAN = re.compile(r"`(?:\$ )?([^`\n]{2,200})`")
_COMMAND = re.compile(
    rf"(?:cd \S+ && )?{_SETTINGS}(?:(?:{_RUNNERS}|{_SCRIPT})(?: .*)?|(?:{_LAUNCHERS}) .+|[\w./-]+ (?:run )?test\b.*)"
)
# Outside a code span, "make" and "go" are mostly just words, and only what looks like an argument is one.
_BARE_COMMAND = re.compile(
    rf"(?<![\w./-]){_SETTINGS}(?:(?:npm|pnpm|yarn|bun) run [\w:-]{{0,60}}\w"
    rf"|(?:{_LAUNCHERS}) (?:--)?test(?:[:-][\w:-]{{0,60}}\w)?"
    rf"|{_RUNNERS})(?![\w-])(?: (?:--?[a-z][\w=:.,/-]{{0,80}}|[\w.-]{{0,80}}/[\w:./-]{{0,120}}(?<![\d:])))*",
    re.ASCII,
)
_RUNS_NO_TESTS = re.compile(
    r"(?!.*(?:test|spec|e2e)).*\b(?:lint|build|install|sync|fmt|format|typecheck|tsc|vet|clippy|ruff|mypy|eslint)\b"
)
# These start a runner, or change how it reports. They do not change which tests it runs.
_INCIDENTAL = re.compile(
    r"^(?:(?:(?:uv|poetry|pdm|hatch) run|bundle exec|pnpm exec|npx|bunx|(?:ba)?sh|\S*python[\d.]* -m) )+"
    r"|(?<!\S)(?:run|--|-[qvxs]+"
    r"|--(?:quiet|verbose|silent|no-header|locked|no-fail-fast)|-json|-race|-count=1|2>&1|\S*AGENTDESK_REPORT\S*"
    r"|--(?:junit-?xml|(?:test-)?reporter\S*?|tb|color|cov\S*?)(?:=\S+)?)(?!\S)|(?<!\S)\S*bin/|(?<!\S)\./(?!\.)"
)


def quoted_commands(markdown: str) -> set[str]:
    spans = {" ".join(span.replace("*", "").split()) for span in _CODE_SPAN.findall(markdown)}
    return {span for span in spans if _COMMAND.fullmatch(span)}


def commands_in(text: str, quoted: Collection[str]) -> list[str]:
    """The commands in a piece of plain text. `quoted` are those that its Markdown had in code spans."""
    found = []
    for command in sorted((each for each in quoted if each in text), key=len, reverse=True):
        text, times = re.subn(rf"(?<![\w-]){re.escape(command)}(?![\w-]|:\w)", "|", text, flags=re.ASCII)
        found += [command] if times else []
    return [command for command in (*found, *_BARE_COMMAND.findall(text)) if not _RUNS_NO_TESTS.match(command)]


def is_labelled_by_command(line: str) -> bool:
    """Whether a line reads like "npm test: 12 passed"."""
    command = _BARE_COMMAND.match(line)
    return bool(command and re.match(r" ?[:—–→(]| - ", line[command.end() :]))


def is_run_by(command: str, gates: Iterable[str]) -> bool:
    """Whether the command is that of one of these gates, or a step of one."""
    steps = (step for gate in gates for step in (gate, *re.split(r"&&|[;|\n]", gate)))
    return _essence(command) in map(_essence, steps)


def _essence(command: str) -> list[str]:
    return _INCIDENTAL.sub("", command.strip()).split()
