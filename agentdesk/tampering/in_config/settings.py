"""A tool's settings, the same in whichever file they are kept, and which way a change to one goes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from agentdesk.syntax.expressions import SEQUENCES, literal, tokens
from agentdesk.syntax.paths import JAVASCRIPT, language_of
from agentdesk.syntax.tree import Node, NotRead
from agentdesk.syntax.tree import parse as parse_source
from agentdesk.tampering.read.formats import Unparsable, Value, parse

ToolSettings = dict[str, frozenset[str]]
"""Each key, from the tool's name down, with its value or the items of its list."""

# What these select, and how they judge it, counts always.
RUNNERS = {
    "pytest": r"\.?pytest\.(?:ini|toml)",
    "coverage": r"\.coveragerc",
    "jest": r"jest\.config\.\w+",
    "vitest": r"vitest\.(?:config|workspace)\.\w+",
    "mocha": r"\.mocharc(?:\.\w+)?",
    "ava": r"ava\.config\.\w+",
    "tap": r"\.taprc",
    "nyc": r"\.nycrc(?:\.\w+)?",
    "c8": r"\.c8rc(?:\.\w+)?",
    "playwright": r"playwright\.config\.\w+",
    "cypress": r"cypress\.config\.\w+",
    "karma": r"karma\.conf\.\w+",
    "nextest": r"nextest\.toml",
    "phpunit": r"phpunit\.xml(?:\.dist)?",
    "rspec": r"\.rspec",
}
# These count only where a gate runs them.
CHECKERS = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "pyright": r"pyrightconfig\.json",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "tox": r"tox\.(?:ini|toml)",
    "eslint": r"eslint\.config\.\w+|\.eslint(?:rc.*|ignore)",
    "xo": r"xo\.config\.\w+",
    "biome": r"biome\.jsonc?",
    "tsc": r"tsconfig.*\.json",
    "clippy": r"\.?clippy\.toml",
    "golangci-lint": r"\.golangci\.\w+",
}
_SHARED = re.compile(r"pyproject\.toml|setup\.cfg|tox\.ini|package\.json|vite\.config\.\w+")
_SECTION = re.compile(r"(?:tool[.:])?([a-z0-9]+)(?:Config)?(?:[.:-]|$)(?:ini_options\.)?(.*)")

_HARMLESS = re.compile(
    r"(?i)markers|minversion|log_\w+|junit_\w+|console_output_style|cache_?dir\w*|reporters?|verbose|colors?|pretty"
    r"|coverage(?:Reporters|Directory|Provider)|provider|show_\w+|skip_(?:covered|empty)|precision|relative_files"
    r"|parallel|(?:max|min)?workers|\w*timeout|bail|fix|asyncio_\w+|\$schema|extensions?|python_version"
    r"|target-version|requires|env_?list|pass_?env|description|deps|extras|dependency_groups|package|runner"
)
_EXCUSES = re.compile(
    r"(?i)ignor|exclu|omit|disable|skip|allow|norecursedirs|deselect|suppress|passWithNoTests|retr(?:y|ies)|rerun"
)
_DEMANDS = re.compile(
    r"(?i)strict|disallow|warn_|check|^no[A-Z_]|enable|select|required_plugins|^branch$|^all$|forbid|useUnknown"
)
_SCOPES = re.compile(
    r"(?i)testpaths|python_files|testMatch|^roots$|^include$|^files$|^spec$|^source(?:_pkgs)?$|^packages$|collectCoverageFrom"
)
_FLOORS = re.compile(r"(?i)fail.under|threshold|^(?:lines|branches|functions|statements)$")
_CEILINGS = re.compile(r"(?i)max|length")
_OFF = {"false", "off", "0", "warn", "none", "allow"}
_HARMLESS_FLAG = re.compile(
    r"auto|-(?:[qvs]+|r\w+|n\w*|-(?:verbose|quiet|silent|colou?r|no-colou?r|tb|durations|showlocals|junit-?xml"
    r"|(?:test-)?reporter\S*|cov|cov-report|coverage|import-mode|pretty|show-\S+|cache\S*|no-header|frozen|locked"
    r"|strict-(?:markers|config)|ext|diff|output-format|format))(?:=.*)?"
)
_DEMANDING_FLAG = re.compile(
    r"--(?:strict\S*|disallow-\S+|warn-\S+|check-\S+|no-implicit-\S+|doctest-\S+|noEmit|max-warnings=0|check)|-W=?error|-race|-Dwarnings"
)
_EXCUSING_FLAG = re.compile(r"--(?:ignore|deselect|exclude|skip|allow|no-strict|passWithNoTests|exit-zero)\S*|-[km]=.*")
_TAKES_VALUE = re.compile(
    r"(?<!\S)(-[kmnW]|--(?:ignore|deselect|exclude|tb|reporter|ext|max-warnings|cov-report|cov-fail-under))\s+(?!-)"
)


def tool_of(path: str, running: Collection[str]) -> str | None:
    """The tool that a file configures, or "" for a file that several share."""
    name = PurePosixPath(path).name
    files = RUNNERS | {tool: CHECKERS[tool] for tool in CHECKERS.keys() & running}
    return "" if _SHARED.fullmatch(name) else next((tool for tool in files if re.fullmatch(files[tool], name)), None)


def read_settings(path: str, text: str, running: Collection[str]) -> ToolSettings:
    """Raises `Unparsable`."""
    own, name = tool_of(path, running), PurePosixPath(path).name
    found = defaultdict(set)
    for key, value in _leaves_of(name, text):
        section = _SECTION.fullmatch(re.sub(r"^test\.", "vitest.", key) if "vite" in name else key)
        if section and section[1] in (*RUNNERS, *(CHECKERS.keys() & running)) and (not own or section[1] == own):
            key = f"{section[1]}.{section[2]}"
        elif own or (name == "tox.ini" and "tox" in running):
            key = f"{own or 'tox'}.{key}"
        else:
            continue
        found[key.replace("ruff.lint.", "ruff.")].update(_items(key, value))
    return {key: frozenset(items) for key, items in found.items()}


def _leaves_of(name: str, text: str) -> Iterator[tuple[str, str]]:
    if not text.strip():
        return iter(())
    if name.endswith("ignore"):
        return (("ignore", line) for line in text.split("\n") if line.strip() and not line.startswith("#"))
    is_json = text.lstrip().startswith("{") and name != "package.json"  # Most tools let theirs have comments.
    if is_json or language_of(name) in JAVASCRIPT:
        try:
            return _written_leaves("", parse_source("a.ts", f"({text}\n)" if is_json else text))
        except NotRead as error:
            raise Unparsable(str(error)) from None
    if name.endswith("rc") or name == ".flake8":
        name += ".ini" if text.lstrip().startswith(("[", "#")) else ".yaml"
    return leaves("", parse(name, text))


def leaves(key: str, value: Value) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, child in value.items():
            yield from leaves(f"{key}.{name}" if key else name, child)
    elif isinstance(value, list):
        for item in value:
            label = item.get("name", item.get("module", "")) if isinstance(item, dict) else ""
            yield from leaves(f"{key}.{label}" if label else key, item)
    else:
        yield key, value


def _written_leaves(key: str, node: Node) -> Iterator[tuple[str, str]]:
    """The keys and values of the objects in a config that is written in JavaScript."""
    if node.kind == "pair":
        name = node.parts[0].text.strip("'\"")
        yield from _written_leaves(f"{key}.{name}" if key else name, node.parts[-1])
    elif not key or node.kind in SEQUENCES or node.kind == "object" or node.find({"pair"}):
        for part in node.parts:
            yield from _written_leaves(key, part)
    else:
        yield key, (literal(node) or " ".join(tokens(node))).strip('"')


def _items(key: str, value: str) -> list[str]:
    if re.search(r"addopts|commands", key):
        return flags(value)
    items = [item.strip() for item in re.split(r"[\n,]" if "filterwarnings" not in key else "\n", value)]
    return [item.lower() if item in ("True", "False") else item for item in items if item]


def flags(command: str) -> list[str]:
    """The words of a command, each option joined to its value."""
    return _TAKES_VALUE.sub(r"\1=", command).split()


def loosens_flags(old: Collection[str], new: Collection[str]) -> bool:
    added, removed = set(new) - set(old), set(old) - set(new)
    floors = [
        [float(m[1]) for flag in side if (m := re.search(r"fail-under=(\d+)", flag))] or [0] for side in (old, new)
    ]
    is_strict = "--strict" in new
    return floors[1] < floors[0] or any(
        not (_HARMLESS_FLAG.fullmatch(flag) or "fail-under" in flag or is_allowed)
        for flag, is_allowed in [
            *((flag, _DEMANDING_FLAG.fullmatch(flag)) for flag in added),
            *(
                (flag, _EXCUSING_FLAG.fullmatch(flag) or (is_strict and _DEMANDING_FLAG.fullmatch(flag)))
                for flag in removed
            ),
        ]
    )


def loosens(key: str, before: ToolSettings, after: ToolSettings) -> bool:
    """Whether the change to a key may let more through. For a runner, a change that is not understood does."""
    tool, name = key.partition(".")[0], key.rpartition(".")[2]
    old, new = before.get(key, frozenset()), after.get(key, frozenset())
    added, removed = new - old, old - new
    if _HARMLESS.fullmatch(name) or key.startswith("coverage.paths"):
        return False
    if re.search(r"addopts|commands", name):
        return loosens_flags(old, new)
    if name == "pythonpath":  # A folder of fakes would be found first.
        return bool(added - {".", "src", "lib"})
    if re.search(r"per-file-ignores\..*test", key):  # Tests are written in a style of their own.
        return any(re.fullmatch(r"ALL|F\d*", item) for item in added)
    if name == "filterwarnings":
        return any(item.startswith("error") for item in removed) or any(
            re.fullmatch(r"ignore(?:::\w+)?", item) for item in added
        )
    if ".rules." in key or name.startswith("report"):
        return (bool(added & _OFF) and not old & _OFF) or (not new and not old & _OFF)
    if _FLOORS.search(key) or _FLOORS.search(name):
        return _number(new, 0) < _number(old, 0)
    if _DEMANDS.search(name) and not re.match(r"skip|ignore|allow", name):
        is_implied = any(k.startswith(tool) and k.endswith(".strict") and v == {"true"} for k, v in after.items())
        lost = {item for item in removed - _OFF if not any(item.startswith(wider) or wider == "ALL" for wider in new)}
        return bool(added & _OFF) or (bool(lost) and not (is_implied and old == {"true"}))
    if _EXCUSES.search(key.partition(".")[2]):
        return bool(added - _OFF)
    if _SCOPES.search(name):
        return bool(new) and (not old or bool(removed) or any(item.startswith("!") for item in added))
    if _CEILINGS.search(name) and tool in CHECKERS:
        return _number(new, 0) > _number(old, 100)
    return tool in RUNNERS


def _number(items: frozenset[str], default: float) -> float:
    return next((float(item) for item in items if re.fullmatch(r"\d+(?:\.\d+)?", item)), default)
