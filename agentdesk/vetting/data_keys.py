"""The keys that a brief expects in a data file, and that the file lacks. Pure rules."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from agentdesk.text import listed
from agentdesk.verdict import Finding
from agentdesk.vetting.mentions import sentences_of
from agentdesk.vetting.tree import near

DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml", ".csv", ".tsv")

_NAMES_READ = 500
_CALLED_KEY = r"(?:keys?|fields?|columns?|propert(?:y|ies)|attributes?|字段|键)"
_QUOTED = re.compile(r"`([^`]{1,200})`|[\"“]([\w.-]{1,60})[\"”]")
_KEY_PATH = re.compile(r"[\"']?\.?([^\W\d][\w-]*(?:\[\w*\])?(?:\.[\w-]+(?:\[\w*\])?)*)[\"']?")
_RECORD = re.compile(r"\[?\s*\{.*\}\s*\]?")
_IN_A_RECORD = re.compile(r"[{,]\s*[\"']?([^\W\d][\w-]*)[\"']?\s*(?=[:,}])")
_MORE_NAMES = r"(?:[\s,、和与]|\b(?:and|or|an?)\b|`[^`]+`|\"[^\"]+\")*+"
_KEY_BEFORE = re.compile(rf"{_CALLED_KEY}(?: (?:are|is|named|called))?:?{_MORE_NAMES}$", re.IGNORECASE)
_KEY_AFTER = re.compile(rf"{_MORE_NAMES}{_CALLED_KEY}", re.IGNORECASE)
_A_RECORD = r"\b(?:each|every|entr(?:y|ies)|records?|rows?|objects?|items?)\b"
_HAS = re.compile(
    rf"(?:\b(?:has|have|holds?|contains?|carr(?:y|ies)|lists?|gives?|its|their|each \w+'s)\b|含|有"
    rf"|{_A_RECORD},? with)"
    rf"(?: the)?:?{_MORE_NAMES}$",
    re.IGNORECASE,
)
_OF_THE_DATA = re.compile(rf"{_A_RECORD}|\b(?:it|they)\b|每", re.IGNORECASE)
_READ_FROM = re.compile(rf"{_MORE_NAMES}(?:from|in|of) `?[\w./-]+\.(?:jsonl?|ya?ml|toml|[ct]sv)\b")
# The words just before a key that is to be made, or that belongs to what the card is to make.
_MADE = re.compile(
    r"(?:\b(?:add|creat|introduc|insert|set|stor|sav|writ|emit|output|print|return|produc|giv|gain|get|put|includ)"
    r"\w{0,3}(?: (?:an?|the|two|three|these|each \w+|every \w+|\w+ with|\w+ (?:that|which) has"
    rf"|{_CALLED_KEY}|named|called):?)*"
    rf"|\bnew(?: {_CALLED_KEY})?|\b(?:renam|mov|chang)\w* .* (?:to|into|as)"
    rf"|(?:新增|添加|增加|返回)\w{{0,6}}){_MORE_NAMES}$",
    re.IGNORECASE,
)
_UNSURE = re.compile(
    r"\b(?:should|must|shall|will|no|not|never|without|optional|may|if|lacks?|missing|e\.g|example)\b|n't\b|没有|可选|如果",
    re.IGNORECASE,
)
_IS_UNSURE = re.compile(
    rf"{_MORE_NAMES}(?:{_CALLED_KEY} )?(?:\(|is |are )?(?:optional|new|missing|may|should|must|will)\b"
)
_FILE = re.compile(r"\w\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|md|jsonl?|ya?ml|toml|[ct]sv)\b")
_NOT_KEYS = {"true", "false", "null", "None", "True", "False", "int", "str", "float", "bool", "string", "number"}
_WRITTEN_KEY = re.compile(r"\"([^\"\n]{1,80})\"\s*:|^[ \t-]*([\w-]+)\s*[:=]", re.MULTILINE)


def missing_keys(prose: str, files: Mapping[str, str]) -> Iterator[Finding]:
    """`files` holds the text of each data file that the brief reads."""
    if not files:
        return
    known = {word for path, text in files.items() for word in _words_of(path, text)}
    expected: dict[str, list[str]] = {}
    is_near_data, unread = True, _NAMES_READ
    for sentence in sentences_of(prose):
        if (unread := unread - len(_QUOTED.findall(sentence))) < 0:
            break
        named = [path for path in files if PurePosixPath(path).name in sentence]
        # A sentence that names no file speaks of the one that was named last.
        is_near_data = bool(named) or (is_near_data and not _FILE.search(sentence))
        for key, is_to_come in _keys_in(sentence, names_file=bool(named)):
            if is_to_come:
                known.add(key)
            elif is_near_data:
                expected.setdefault(key, named or list(files))
    lacking: dict[tuple[str, ...], list[str]] = {}
    for key, paths in expected.items():
        if key not in known:
            lacking.setdefault(tuple(paths), []).append(key)
    for group, keys in lacking.items():
        has = list(dict.fromkeys(key for path in group for key in _keys_of(path, files[path])))
        meant = [other for key in keys if (other := near(key, has))]
        hint = f". Did you mean {listed(meant)}?" if meant else f". Its keys are {listed(has, 12)}" if has else ""
        names = listed([f"`{key}`" for key in keys], 10)
        yield Finding("missing_key", "refuse", f"it expects {names} in {listed(group)}, which has no such key{hint}")


def _keys_in(sentence: str, *, names_file: bool) -> Iterator[tuple[str, bool]]:
    """Each key that the sentence names, and whether it is yet to come."""
    for quoted in _QUOTED.finditer(sentence):
        name, before, after = (
            (quoted[1] or quoted[2]).strip(),
            sentence[: quoted.start()][-300:],
            sentence[quoted.end() :][:300],
        )
        is_record = bool(_RECORD.fullmatch(name))
        path = None if _FILE.search(name) else _KEY_PATH.fullmatch(name)
        # Only the last step of `recipe.cost` need be a key: the first may be the writer's word for a record.
        keys = (
            _IN_A_RECORD.findall(name)
            if is_record
            else [re.sub(r"\[\w*\]", "", path[1]).split(".")[-1]]
            if path
            else []
        )
        is_called_key = _KEY_BEFORE.search(before) or _KEY_AFTER.match(after) or _READ_FROM.match(after)
        is_held = (names_file or _OF_THE_DATA.search(before)) and (is_record or _HAS.search(before))
        is_to_come = bool(_MADE.search(before) or _UNSURE.search(before) or _IS_UNSURE.match(after))
        if is_called_key or is_held or is_to_come:
            yield from ((key, is_to_come) for key in keys if key not in _NOT_KEYS)


def _words_of(path: str, text: str) -> set[str]:
    """All that may be a key or a value. A brief may well name a value, so neither is missing."""
    if "json" in PurePosixPath(path).suffix.lower():
        return {step for string in re.findall(r'"((?:[^"\\]|\\.)*)"', text) for step in string.split(".")}
    return set(re.findall(r"[\w-]+", text))


def _keys_of(path: str, text: str) -> list[str]:
    if path.lower().endswith((".csv", ".tsv")):
        return re.findall(r"[\w-]+", text.partition("\n")[0])
    return [quoted or bare for quoted, bare in _WRITTEN_KEY.findall(text)]
