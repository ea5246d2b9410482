"""The change under review, as git has it."""

import os
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from agentdesk.git.changes import ChangedFile, changed_files
from agentdesk.git.objects import list_tree, open_objects
from agentdesk.git.run import git, try_git
from agentdesk.review.opinion import Remark


class ReviewDiff:
    def __init__(self, root: Path, before: str, after: str) -> None:
        self.root, self.before, self.after = root, before, after
        self._lengths: dict[str, int] = {}

    @cached_property
    def files(self) -> list[ChangedFile]:
        return changed_files(self.root, self.before, self.after)

    @cached_property
    def diff(self) -> str:
        return self.diff_of()

    def diff_of(self, *paths: str) -> str:
        settings = ("--literal-pathspecs", "-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false")
        return git(self.root, *settings, "diff-tree", "-p", "--find-renames", self.before, self.after, "--", *paths)

    def content(self, blob: str) -> str:
        with open_objects(self.root) as objects:
            return os.fsdecode(objects.read(blob)) if objects.info(blob) else ""

    def checked(self, remark: Remark, others: frozenset[str] = frozenset()) -> Remark:
        """The remark with its path as git has it, or marked as unfounded. `others` are files that git does not hold."""
        if not remark.path:
            return remark
        if not (path := self._resolve(remark.path)):
            return replace(remark, unfounded=not any(_ends_alike(remark.path, name) for name in others))
        return replace(
            remark, path=path, unfounded=remark.line is not None and not 0 < remark.line <= self._length(path)
        )

    @cached_property
    def _paths(self) -> frozenset[str]:
        listed = (entry.path for entry in list_tree(self.root, self.after, "-r", "-t"))
        # What the change removed can be cited too.
        return frozenset([*listed, *(file.old_path for file in self.files if file.old_path)])

    def _resolve(self, cited: str) -> str | None:
        cited = cited.removeprefix("./").rstrip("/")
        parts = cited.split("/")
        # An absolute path runs through the throwaway copy, and a/ or b/ comes from the diff.
        droppable = len(parts) if cited.startswith("/") else 2 if parts[0] in ("a", "b") else 1
        tails = ("/".join(parts[start:]) for start in range(droppable))
        if exact := next((tail for tail in tails if tail in self._paths), None):
            return exact
        for paths in ([file.path for file in self.files], self._paths):
            if len(longer := [path for path in paths if f"/{path}".lower().endswith(f"/{cited}".lower())]) == 1:
                return longer[0]
        return None

    def _length(self, path: str) -> int:
        if path not in self._lengths:
            sides = (try_git(self.root, "cat-file", "blob", f"{commit}:{path}") for commit in (self.after, self.before))
            self._lengths[path] = next((text.count("\n") + 1 for text in sides if text is not None), 0)
        return self._lengths[path]


def _ends_alike(one: str, other: str) -> bool:
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")
