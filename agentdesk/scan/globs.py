"""The globs of `[scan]`, which read like lines of a .gitignore."""

import re
from collections.abc import Sequence


class Globs:
    def __init__(self, globs: Sequence[str]) -> None:
        self._globs = [glob for glob in globs if glob]
        if self._globs:
            from pathspec import GitIgnoreSpec  # Slow to import, and most configs have no globs.

            self._spec = GitIgnoreSpec.from_lines(self._globs, backend="simple")

    def match(self, path: str) -> str | None:
        """The glob that takes in this path."""
        if not self._globs:
            return None
        result = self._spec.check_file(path)
        return self._globs[result.index] if result.include and result.index is not None else None


def exactly(path: str, *, is_folder: bool = False) -> str:
    """A glob for this one file or folder."""
    glob = re.sub(r"[\\*?\[\]]|^[!#]| $", r"\\\g<0>", path)
    # What cannot be printed or typed is left to a wildcard.
    glob = "".join(letter if letter.isprintable() else "?" for letter in glob)
    return f"{'' if '/' in path else '/'}{glob}{'/' if is_folder else ''}"
