"""Reading files from git as text, up to a size."""

from agentdesk.git.objects import Objects

MAX_BYTES = 20_000_000


class TooLarge(Exception):
    """The file is past a limit, and so cannot be compared."""


class Blobs:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def size(self, name: str) -> int:
        return (self._objects.info(name) or ("", 0))[1]

    def text(self, name: str) -> str:
        """Read a blob, by id or as `commit:path`. What is absent, or is not a file, is empty."""
        kind, size = self._objects.info(name) or ("", 0)
        if kind != "blob":
            return ""
        if size > MAX_BYTES:
            raise TooLarge(f"is larger than {MAX_BYTES // 1_000_000} MB")
        return self._objects.read(name).decode("utf-8-sig", "replace").replace("\r\n", "\n")
