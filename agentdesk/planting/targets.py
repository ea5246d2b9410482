"""Choosing where to plant: the source that a tree's tests are likeliest to reach."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from msgspec import Struct

from agentdesk.git.run import fields, git
from agentdesk.planting.commits import content_of
from agentdesk.planting.crashes import crashes, without_tests
from agentdesk.planting.defects import Defect, is_source, is_test, possible_defects

_FILES_READ = 40
_FILE_BYTES = 300_000
_NOT_THE_PRODUCT = re.compile(
    r"""(?:^|/)(?:\.[^/]+|docs?|examples?|demos?|samples?|scripts?|bench\w*|fuzz\w*|migrations|vendor|third_party
               |node_modules|dist|fixtures|testdata|static)/
      | (?:^|/)(?:setup|conftest|manage|noxfile|run_?tests|build|bench\w*|gulpfile|\.[^/]*)\.\w+$
      | \.(?:config|conf|min|d)\.\w+$ | \.sh$""",
    re.VERBOSE | re.IGNORECASE,
)
_JAVA_PACKAGE = re.compile(r"(?<=/main/)(?:java|kotlin)/.*/")  # Such as com/example.


class Target(Struct, frozen=True):
    """A source file."""

    path: str
    source: str
    crashes: list[Defect]
    named: list[Defect]
    """Those of its crashes that are in functions which a test names."""


def is_product(path: str) -> bool:
    """Whether the path is source that the project ships, rather than a test, a tool, an example or others' code."""
    return is_source(path) and not _NOT_THE_PRODUCT.search(_JAVA_PACKAGE.sub("", path))


def targets(root: Path, commit: str, is_covered: Callable[[str], bool]) -> list[Target]:
    """Likeliest first, among the paths that `is_covered` takes."""
    entries = (entry.split(maxsplit=4) for entry in fields(git(root, "ls-tree", "-r", "-l", "-z", commit)))
    blobs = {
        path: blob
        for mode, _, blob, size, path in entries
        if mode.startswith("100") and 0 < int(size) <= _FILE_BYTES and is_covered(path)
    }
    tests = sorted(filter(is_test, blobs), key=lambda path: path.count("/"))
    words = Counter(_words(" ".join([*tests, *(content_of(root, blobs[path]) for path in tests[:_FILES_READ])])))
    paths = [path for path in blobs if is_product(path)]
    paths.sort(key=lambda path: (not words[_module(path)], path.count("/"), -words[_module(path)]))
    found = [_target(path, content_of(root, blobs[path]), words) for path in paths[:_FILES_READ]]
    return sorted(found, key=lambda target: (-len(target.named), not words[_module(target.path)], -len(target.crashes)))


def small_defects(targets: list[Target], chance: random.Random) -> Iterator[Defect]:
    """From each of the likeliest files in turn, and there first from the functions that tests name."""
    likeliest = [target for target in targets if target.named][:3] or targets[:3]
    for defects in itertools.zip_longest(*(_small_defects(target, chance) for target in likeliest)):
        yield from filter(None, defects)


def _small_defects(target: Target, chance: random.Random) -> list[Defect]:
    source = without_tests(target.source)
    starts = [*(crash.line for crash in target.crashes), source.count("\n") + 2]
    named = {crash.line for crash in target.named}
    near = {line for start, end in itertools.pairwise(starts) if start in named for line in range(start, end)}
    defects = list(possible_defects(target.path, source, range(starts[0] if target.crashes else 1, starts[-1])))
    chance.shuffle(defects)
    return sorted(defects, key=lambda defect: defect.line not in near)


def _target(path: str, source: str, words: Counter[str]) -> Target:
    lines, found = source.split("\n"), crashes(path, source)
    own_tests = set(_words(source[len(without_tests(source)) :]))

    def is_named(crash: Defect) -> bool:
        heading = " ".join(lines[max(crash.line - 2, 0) : crash.line])
        names = re.findall(r"(\w{3,})(?:<[^()]*>)? ?(?:\(|= (?:async )?\()", heading.lower())
        return any(words[name] or name in own_tests for name in names if name not in ("func", "function"))

    return Target(path, source, found, list(filter(is_named, found)))


def _module(path: str) -> str:
    file = PurePosixPath(path.lower())
    return file.parent.name if file.stem in ("__init__", "index", "mod", "lib") else file.stem


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
