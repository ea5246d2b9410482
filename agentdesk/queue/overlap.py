"""Whether two cards' `edit` globs could take in the same file. Pure rules."""

import functools
import re
from collections.abc import Callable, Sequence


@functools.lru_cache(maxsize=1 << 14)
def overlap(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """Whether two cards' globs could match the same file.

    A card with no globs overlaps nothing. Exclusions are ignored, which errs towards taking turns.
    """
    ours_read, theirs_read = ([_folders(glob) for glob in globs if glob[:1] != "!"] for globs in (ours, theirs))
    return any(_meet(one, other, "**", _names_meet) for one in ours_read for other in theirs_read)


def _folders(glob: str) -> list[str]:
    # In one case, since some file systems have only one.
    parts = [part for part in re.sub(r"\[[^\]]*\]", "?", glob.lower()).split("/") if part not in ("", ".")]
    # To git a bare name matches at any depth too, but then `api` and `web` would overlap, in api/web.
    at_any_depth = glob.startswith("*") and len(parts) == 1
    may_be_a_folder = glob.endswith("/") or not parts or "." not in parts[-1][1:]
    return ["**"] * at_any_depth + parts + ["**"] * may_be_a_folder


def _names_meet(one: str, other: str) -> bool:
    return _meet(one, other, "*", lambda a, b: a == b or "?" in (a, b))


def _meet(one: Sequence[str], other: Sequence[str], star: str, fit: Callable[[str, str], bool]) -> bool:
    """Whether some sequence matches both patterns. `star` stands for any run of items."""
    waiting, seen = [(0, 0)], set()
    while waiting:
        if (place := waiting.pop()) in seen:
            continue
        seen.add(place)
        i, j = place
        ours, theirs = one[i] if i < len(one) else None, other[j] if j < len(other) else None
        if star in (ours, theirs):
            # The star ends here, or takes in the other side's item.
            waiting += [(i + 1, j)] * (ours is not None) + [(i, j + 1)] * (theirs is not None)
        elif ours is not None and theirs is not None and fit(ours, theirs):
            waiting.append((i + 1, j + 1))
    return (len(one), len(other)) in seen
