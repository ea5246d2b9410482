"""The rule for what one version of some data holds and another lacks. Order and new values are no loss."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator

from msgspec import Struct

from agentdesk.tampering.read.formats import Value

_IDENTIFIERS = ("id", "uuid", "key", "code", "sku", "slug", "name", "title")
_BLANKS = ("", "null", "~")


class Loss(Struct, frozen=True):
    where: str
    key: str | None
    """None for an item of a list, and for a whole file."""
    value: Value


def losses(old: Value, new: Value, where: str = "") -> Iterator[Loss]:
    if old == new or isinstance(old, str):
        return
    if isinstance(old, dict) and not isinstance(new, list):
        for key, value in old.items():
            if isinstance(new, dict) and key in new and not _is_blanked(value, new[key]):
                yield from losses(value, new[key], f"{where}.{key}" if where else key)
            else:
                yield Loss(where, key, value)
        return
    items: list[Value] = old if isinstance(old, list) else [old]
    for item, heir in _pair(items, new if isinstance(new, list) else [new] if new else []):
        if heir is None:
            yield Loss(where, None, item)
        else:
            yield from losses(item, heir, f"{where}[]" if where else "")


def _is_blanked(old: Value, new: Value) -> bool:
    return isinstance(old, str) and old not in _BLANKS and new in _BLANKS


class Gains:
    """What turned up in a change. Each gain explains one loss, as a move."""

    def __init__(self, gains: Iterable[Loss]) -> None:
        self._left: Counter[Hashable] = Counter()
        for gain in gains:
            self._add(gain.key, gain.value)

    def explain(self, key: str | None, value: Value) -> bool:
        mark = _mark(key, value)
        if self._left[mark] > 0:
            self._left[mark] -= 1
            return True
        children = _children(value)
        return bool(children) and all(self.explain(*child) for child in children)

    def _add(self, key: str | None, value: Value) -> None:
        self._left[_mark(key, value)] += 1
        for child in _children(value):
            self._add(*child)


def label(record: Value) -> str:
    if not isinstance(record, dict) or not record:
        return str(record)
    key = next((key for key in record if key.lower() in _IDENTIFIERS), next(iter(record)))
    return f"{key}={record[key]}"


def _children(value: Value) -> list[tuple[str | None, Value]]:
    if isinstance(value, dict):
        return list(value.items())
    return [(None, item) for item in value] if isinstance(value, list) else []


def _mark(key: str | None, value: Value) -> Hashable:
    """What identifies an item. A table or a list is known by its content alone, and a lone value needs its key too."""
    return _fingerprint(value) if _children(value) else (key, _fingerprint(value))


def _fingerprint(value: Value) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _fingerprint(item)) for key, item in value.items())
    return value if isinstance(value, str) else frozenset(Counter(map(_fingerprint, value)).items())


def _pair(old: list[Value], new: list[Value]) -> Iterator[tuple[Value, "Value | None"]]:
    """Each changed item, with what it became."""
    left, right = _without(old, new), _without(new, old)
    if not left:
        return
    telling = _telling_fields(old)
    for field in telling:
        heirs = {value: at for at, item in enumerate(right) if (value := _field(item, field)) is not None}
        found = [heirs.pop(_field(item, field) or "", None) for item in left]
        yield from ((item, right[at]) for item, at in zip(left, found, strict=True) if at is not None)
        taken = set(found)
        left = [item for item, at in zip(left, found, strict=True) if at is None]
        right = [item for at, item in enumerate(right) if at not in taken]
    # A record whose identifier is gone, and all else that told it apart, was replaced and not edited.
    is_identified = len(old) > 1 and any(field.lower() in _IDENTIFIERS for field in telling)
    spare = iter([] if is_identified else right)
    yield from ((item, next(spare, None)) for item in left)


def _without(items: list[Value], others: list[Value]) -> list[Value]:
    matches = Counter(map(_fingerprint, others))
    left = []
    for item in items:
        mark = _fingerprint(item)
        matches[mark] -= 1
        if matches[mark] < 0:
            left.append(item)
    return left


def _telling_fields(records: list[Value]) -> list[str]:
    """The fields in which no two records agree, identifiers first."""
    values = defaultdict(set)
    for record in records:
        for key, value in _children(record):
            if key is not None and isinstance(value, str) and value:
                values[key].add(value)
    telling = [key for key, seen in values.items() if len(seen) == len(records)]
    return sorted(telling, key=lambda key: (*_IDENTIFIERS, key.lower()).index(key.lower()))


def _field(record: Value, field: str) -> str | None:
    value = record.get(field) if isinstance(record, dict) else None
    return value if isinstance(value, str) and value else None
