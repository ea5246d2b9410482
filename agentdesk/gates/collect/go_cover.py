"""Which watched statements Go's tests run, read from the cover profile of `go test`."""

import json
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import msgspec

from agentdesk.gates.collect.tracing import VARIABLE, Trace

_BLOCK = re.compile(r"(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)")
_OUR_FLAGS = re.compile(r"--?cover(?:profile|pkg)(=.*)?")

_Place = tuple[int, int]


class CoverProfile:
    @classmethod
    def requested(cls, change_folder: list[str]) -> "CoverProfile | None":
        """`change_folder` is the command's -C, if it has one."""
        if not (folder := os.environ.get(VARIABLE)):
            return None
        request = json.loads(Path(folder, "request.json").read_bytes())
        points = {path: places for path, places in request["points"].items() if path.endswith(".go")}
        paths: dict[str, str] = {}
        for home in {Path(request["root"], path).parent for path in points}:
            # One by one, since a package of another module is an error.
            listing = subprocess.run(["go", "list", *change_folder, home], capture_output=True, text=True)
            if listing.returncode == 0:
                names = (path for path in points if Path(request["root"], path).parent == home)
                paths |= {f"{listing.stdout.strip()}/{Path(path).name}": path for path in names}
        return cls(Path(folder), paths, points) if paths else None

    def __init__(self, folder: Path, paths: dict[str, str], points: dict[str, list[list[int]]]) -> None:
        self._file = folder / f"go-{os.getpid()}.out"
        self._paths = paths
        """Each file's path in the tree, by Go's name for it."""
        self._points = points

    def added_to(self, arguments: list[str]) -> list[str]:
        """The arguments, with our flags in place of any like them."""
        packages = ",".join(sorted({name.rpartition("/")[0] for name in self._paths}))
        kept, words = [f"-coverprofile={self._file}", f"-coverpkg={packages}"], iter(arguments)
        for word in words:
            if not (flag := _OUR_FLAGS.fullmatch(word)):
                kept.append(word)
            elif not flag[1]:
                next(words, None)
        return kept

    def answer(self) -> None:
        blocks: defaultdict[str, dict[tuple[_Place, _Place], bool]] = defaultdict(dict)
        for line in self._file.read_text().splitlines() if self._file.exists() else ():
            if (block := _BLOCK.fullmatch(line)) and (path := self._paths.get(block[1])):
                first, column, last, end, hits = map(int, block.groups()[1:])
                span = ((first, column), (last, end))
                blocks[path][span] = blocks[path].get(span, False) or hits > 0
        ran, absent = defaultdict(list), defaultdict(list)
        for path, spans in blocks.items():
            for index, (number, column, _) in enumerate(self._points[path]):
                around = [is_hit for (start, end), is_hit in spans.items() if start <= (number, column + 1) < end]
                if any(around):
                    ran[path].append(index)
                elif not around:
                    absent[path].append(index)
        trace = Trace(loaded=list(blocks), ran=ran, absent=absent, event="no_children")
        self._file.with_suffix(".jsonl").write_bytes(msgspec.json.encode(trace) + b"\n")
