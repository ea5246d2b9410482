"""Turning a validation error into a line number and the nearest key."""

import difflib
import re
import tomllib
from typing import Any

import msgspec
from msgspec import inspect

from agentdesk.config import FILE_NAME
from agentdesk.config.schema import Config

KeyPath = list[str | int]


def explain(error: str, text: str) -> tuple[str, str]:
    """Turn a validation error into a message and a hint."""
    problem, _, where = error.partition(" - at `$")
    path = _key_path(where, text)
    named = match[1] if (match := re.search(r"`(.*?)`", problem)) else ""
    key = next((part for part in reversed(path) if isinstance(part, str)), "")
    expected = _type_at(path)
    hint = "docs/config.md describes every key."

    if "unknown field" in problem and isinstance(expected, inspect.StructType):
        path.append(named)
        problem = f"unknown key `{named}`"
        hint = _home_of(named) or _nearest(named, [field.name for field in expected.fields])
    elif "missing required field" in problem:
        problem = f"`{named}` is missing"
        if named == "gate":
            hint = "Add a [[gate]] with `name` and `run`, or `gate = []` for the guard and the scan alone."
    elif "Invalid enum value" in problem and isinstance(expected, inspect.LiteralType):
        value = problem.removeprefix("Invalid enum value ")
        problem, hint = f"`{key}` cannot be {value}", _nearest(value.strip("'"), list(map(str, expected.values)))
    elif "matching regex" in problem:
        problem = f"`{key}` is empty, too long, or holds a character that it may not"
    elif problem.startswith("Expected"):
        problem = f"`{key}`: e{problem[1:].replace(' | null', '').replace('`object`', '`table`')}"
        if path == ["gate"]:
            hint = "Write each gate under [[gate]], with two brackets."
    elif twice := re.match(r"two gates have the `name` '(.*)'", problem):
        numbers = [n for n, gate in enumerate(tomllib.loads(text)["gate"]) if gate["name"] == twice[1]]
        path, hint = ["gate", numbers[1], "name"], "Rename one of them."
    else:
        path.append(named)
    line = _line_of(path, text)
    return f"{FILE_NAME}{f', line {line}' if line else ''}: {problem}", hint


def _key_path(where: str, text: str) -> KeyPath:
    steps = re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", where)
    path: KeyPath = [int(index) if index.isdigit() else key or index for key, index in steps]
    # Of a table with free names, such as [agent.NAME], msgspec does not say which entry is at fault.
    if path[1:2] == ["..."]:
        tables = tomllib.loads(text)[str(path[0])]
        path[1] = next(name for name in tables if not _is_valid({"gate": [], path[0]: {name: tables[name]}}))
    return path


def _is_valid(config: dict[Any, Any]) -> bool:
    try:
        msgspec.convert(config, Config)
    except msgspec.ValidationError:
        return False
    return True


def _home_of(key: str) -> str | None:
    """Say under which table a misplaced key belongs.

    In TOML a key belongs to the table above it, so a good key is easily put in the wrong place.
    """
    if key in Config.__struct_fields__:
        return f"`{key}` belongs at the top of the file, above the first table."
    for table in Config.__struct_fields__:
        inside = _type_at(["gate", 0] if table == "gate" else [table])
        if isinstance(inside, inspect.StructType) and key in (field.name for field in inside.fields):
            return f"`{key}` belongs under {'[[gate]]' if table == 'gate' else f'[{table}]'}."
    return None


def _nearest(word: str, known: list[str]) -> str:
    if close := difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.5):
        return f"Did you mean `{close[0]}`?"
    return f"Use one of: {', '.join(known)}."


def _type_at(path: KeyPath) -> inspect.Type:
    found = inspect.type_info(Config)
    for part in path:
        if isinstance(found, inspect.StructType):
            found = next(field.type for field in found.fields if field.name == part)
        elif isinstance(found, inspect.VarTupleType):
            found = found.item_type
        elif isinstance(found, inspect.DictType):
            found = found.value_type
        if isinstance(found, inspect.UnionType):
            found = found.types[0]
    return found


def _line_of(path: KeyPath, text: str) -> int | None:
    """Find the line on which a key is defined.

    Since tomllib keeps no positions, this looks for the shortest start of the file that defines it.
    """
    key = next((part for part in reversed(path) if isinstance(part, str)), None)
    lines = text.split("\n")
    starts = [number for number, line in enumerate(lines, 1) if key and key in line]
    for start in starts[:100]:
        # A value may run over several lines.
        for end in range(start, min(start + 50, len(lines)) + 1):
            try:
                found: Any = tomllib.loads("\n".join(lines[:end]) + "\n")
                for part in path:
                    found = found[part]
                return start
            except tomllib.TOMLDecodeError:
                continue
            except LookupError:
                break
    return None
