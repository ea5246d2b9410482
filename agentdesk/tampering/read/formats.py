"""Data files as tables, lists and strings, so that one format can be compared with another."""

import io
import json
import tomllib
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import PurePosixPath
from typing import TypeAlias

from agentdesk.tampering.read.blobs import TooLarge
from agentdesk.text import one_line

Value: TypeAlias = "dict[str, Value] | list[Value] | str"

MAX_VALUES = 2_000_000
MAX_DEPTH = 100


class Unparsable(Exception):
    """A file cannot be parsed. The message says why."""


def is_data(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _DATA


def parse(path: str, text: str) -> Value:
    reader = (_DATA | {".ini": _ini, ".cfg": _ini}).get(PurePosixPath(path).suffix.lower())
    if not reader:
        raise Unparsable("not a known format")
    try:
        return _plain(reader(text), 0, count())
    except RecursionError:
        raise TooLarge(f"nests more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise Unparsable(one_line(str(error), 120)) from None


def _plain(value: object, depth: int, counter: Iterator[int]) -> Value:
    # YAML's aliases let a few lines stand for billions of values.
    if next(counter) > MAX_VALUES:
        raise TooLarge(f"holds more than {MAX_VALUES:,} values")
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, list):
        return [_plain(item, depth + 1, counter) for item in value]
    if not isinstance(value, dict):
        return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    table = {str(key): _plain(item, depth + 1, counter) for key, item in value.items()}
    merged = table.pop("<<", [])
    for base in merged if isinstance(merged, list) else [merged]:
        table = base | table if isinstance(base, dict) else table
    return table


def _json_lines(text: str) -> object:
    return [json.loads(line) for line in text.split("\n") if line.strip()]


def _yaml(text: str) -> object:
    import yaml

    # The base loader builds only strings, lists and tables, and so takes any tag.
    loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
    try:
        # The C loader recurses without a limit, and would crash the process.
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise RecursionError
        documents = list(yaml.load_all(text, loader))
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    return documents[0] if len(documents) == 1 else documents


def _csv(text: str) -> object:
    import csv

    delimiter = max(",;\t|", key=text.lstrip().partition("\n")[0].count)
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), delimiter=delimiter) if row]
    except csv.Error as error:
        if "field limit" in str(error):
            raise TooLarge("has a cell of more than 128 KB") from None
        raise ValueError(error) from None
    # A first row with a number in it, or with one cell, may well be data.
    if not rows or len(rows[0]) == 1 or any(cell.replace(".", "").isdigit() for cell in rows[0]):
        return [{f"column {number}": cell for number, cell in enumerate(row, 1)} for row in rows]
    return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]


def _ini(text: str) -> object:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    return {name: dict(section) for name, section in parser.items()}


_DATA: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".toml": tomllib.loads,
    ".csv": _csv,
    ".tsv": _csv,
}
