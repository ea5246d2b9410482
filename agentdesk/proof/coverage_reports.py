"""Reading lcov and Cobertura files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NoReturn
from xml.parsers import expat

from agentdesk.gates.coverage_files import MAX_BYTES
from agentdesk.gates.reports.cases import Unreadable

_LCOV_LINE = re.compile(rb"DA:(\d{1,9}),(-?)(\d+)")
_BENCH = re.compile(r".*/benches/\d+(?:-cold-\w+)?/")

Hits = dict[int, bool]
"""Each line that can run, and whether it did."""


def read_coverage(files: Iterable[Path], tracked: Sequence[str]) -> dict[str, Hits]:
    """What the files say together, by path in the tree."""
    by_name = defaultdict(list)
    for path in tracked:
        by_name[posixpath.basename(path)].append(path)
    found: defaultdict[str, Hits] = defaultdict(dict)
    for file in files:
        if file.stat().st_size > MAX_BYTES:
            raise Unreadable(f"is larger than {MAX_BYTES // 1_000_000} MB")
        with file.open("rb") as stream:
            is_xml = stream.peek(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
            for names, hits in _cobertura(stream) if is_xml else _lcov(stream):
                if path := _in_tree(names, by_name[posixpath.basename(names[-1])]) or "":
                    found[path] |= {line: ran or found[path].get(line, False) for line, ran in hits.items()}
    return {path: hits for path, hits in found.items() if hits}


def _in_tree(names: Sequence[str], candidates: Sequence[str]) -> str | None:
    """The file that a report means. It may name it from the bench, from a folder inside it, or from a module's root."""
    for name in (_BENCH.sub("", posixpath.normpath(name), count=1) for name in names):
        if name in candidates:
            return name
    name = re.sub(r"^(?:\.\./)+", "", posixpath.normpath(names[-1]))
    alike = [path for path in candidates if path.endswith(f"/{name}") or path == name]
    # An absolute path outside the bench is a library's or the system's.
    alike = alike or [path for path in candidates if name.endswith(f"/{path}") and not name.startswith("/")]
    return alike[0] if len(alike) == 1 else None


def _lcov(stream: BinaryIO) -> Iterator[tuple[list[str], Hits]]:
    name, hits = "", Hits()
    for line in stream:
        if line.removeprefix(b"\xef\xbb\xbf").startswith(b"SF:"):
            name, hits = line.partition(b":")[2].strip().decode(errors="surrogateescape"), {}
        elif counted := _LCOV_LINE.match(line):
            number = int(counted[1])
            hits[number] = hits.get(number, False) or (not counted[2] and bool(counted[3].strip(b"0")))
        elif line.startswith(b"end_of_record") and name:
            yield [name], hits
            name = ""
    if name:
        raise Unreadable("breaks off in the middle of a file")


def _cobertura(stream: BinaryIO) -> list[tuple[list[str], Hits]]:
    classes: list[tuple[list[str], Hits]] = []
    sources: list[str] = []
    tags: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        tags.append(tag)
        if tag == "source":
            sources.append("")
        elif tag == "class" and (name := attributes.get("filename")):
            classes.append(([name], {}))
        elif tag == "line" and "class" in tags and classes:
            classes[-1][1][int(attributes["number"])] = float(attributes["hits"]) > 0

    def text(data: str) -> None:
        if tags[-1:] == ["source"]:
            sources[-1] += data

    def refuse(*_: object) -> NoReturn:
        raise Unreadable("declares XML entities, which can expand without bound")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler, parser.EntityDeclHandler = start, text, refuse
    parser.EndElementHandler = lambda _: tags.pop()
    try:
        parser.ParseFile(stream)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise Unreadable(f"is not Cobertura XML ({error})") from None
    return [([*(posixpath.join(each.strip(), name) for each in sources), name], hits) for [name], hits in classes]
