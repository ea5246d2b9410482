"""Somebody else's JSON settings: adding to them, and taking out again just what was added."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentdesk.agents.json_text import without_comments
from agentdesk.errors import Blocked

_OUR_SERVER = "agentdesk"


def lacking(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    """The part of `ours` that `theirs` lacks. Their plain values stay, and their own way of starting our server."""
    found = {}
    for key, value in ours.items():
        if key not in theirs:
            found[key] = value
        elif key == _OUR_SERVER:
            continue
        elif isinstance(value, dict) and isinstance(theirs[key], dict):
            found[key] = lacking(theirs[key], value)
        elif isinstance(value, list) and isinstance(theirs[key], list):
            found[key] = [item for item in value if item not in theirs[key]]
    return {key: value for key, value in found.items() if value not in ({}, [])}


def joined(theirs: Mapping[str, Any], added: Mapping[str, Any]) -> dict[str, Any]:
    both = dict(theirs)
    for key, value in added.items():
        if key not in theirs:
            both[key] = value
        else:
            both[key] = joined(theirs[key], value) if isinstance(value, dict) else [*theirs[key], *value]
    return both


def must_have_room(path: Path, theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
    """Refuse settings whose shape would leave part of ours out."""
    for key in ours.keys() & theirs.keys():
        if isinstance(ours[key], dict | list) and not isinstance(theirs[key], type(ours[key])):
            sort = "an object" if isinstance(ours[key], dict) else "a list"
            raise Blocked(f'in {path}, "{key}" is not {sort}', "Mend it. Nothing was changed.")
        if isinstance(ours[key], dict):
            must_have_room(path, theirs[key], ours[key])


def outline(theirs: Mapping[str, Any], added: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of theirs under which something is added. No values, since a value may be a secret."""
    shared = {key: value for key, value in added.items() if key in theirs}
    return {key: outline(theirs[key], value) if isinstance(value, dict) else {} for key, value in shared.items()}


def without(document: Mapping[str, Any], added: Mapping[str, Any], kept: Mapping[str, Any] = {}) -> dict[str, Any]:
    """The document less what was added. The keys in the outline `kept` stay, even with nothing in them."""
    left = dict(document)
    for key in added.keys() & left.keys():
        ours, there = added[key], left[key]
        if isinstance(ours, dict) and isinstance(there, dict):
            left[key] = without(there, ours, kept.get(key, {}))
        elif isinstance(ours, list) and isinstance(there, list):
            left[key] = [item for item in there if item not in ours]
        if key not in kept and (there == ours or left[key] in ({}, [])):
            del left[key]
    return left


def parse(path: Path, text: str, *, allows_comments: bool) -> dict[str, Any]:
    bare = without_comments(text) if allows_comments else text.removeprefix("\ufeff")
    try:
        document = json.loads(bare.rstrip() or "{}")
    except (ValueError, RecursionError) as error:
        raise Blocked(f"{path} is not valid JSON: {error}", "Mend it. Nothing was changed.") from None
    if not isinstance(document, dict):
        raise Blocked(f"{path} does not hold a JSON object", "Mend it. Nothing was changed.")
    return document


def appended(path: Path, theirs: str, ours: str) -> str:
    """What to put at the end of a TOML file, or in a file of our own. Anything said twice would break either."""
    if not theirs or ours in theirs:
        return "" if theirs else ours
    if path.suffix != ".toml":
        raise Blocked(f"{path} is in the way of our own file", "Remove it, if it is an old copy. Nothing was changed.")
    try:
        if not lacking(tomllib.loads(theirs), tomllib.loads(ours)):
            return ""
        tomllib.loads(f"{theirs}\n{ours}")
    except tomllib.TOMLDecodeError as error:
        raise Blocked(f"{path} would not be valid TOML: {error}", "Mend it. Nothing was changed.") from None
    return f"\n{ours}"
