"""The Python packages that a tree declares, against those that a borrowed environment has."""

import configparser
import contextlib
import re
import tomllib
from collections.abc import Iterable, Iterator
from importlib.metadata import PathDistribution
from pathlib import Path

import msgspec
from msgspec import Struct
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

_FOR_TESTS = ("dev", "test", "tests", "testing")
_TEST_FILES = [
    name.format(kind)
    for kind in _FOR_TESTS
    for name in ("requirements-{}.txt", "requirements_{}.txt", "requirements/{}.txt", "{}-requirements.txt")
]
_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[\s=]*(.+)")


class Pin(Struct, frozen=True):
    requirement: Requirement
    file: Path
    is_for_tests: bool = False
    is_constraint: bool = False
    """It limits the version of a package, and does not ask for it."""


class Unmet(Struct, frozen=True):
    pin: Pin
    installed: Path | None
    """The package's .dist-info."""


class _Project(Struct, frozen=True, rename="kebab"):
    name: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _Pyproject(Struct, frozen=True, rename="kebab"):
    project: _Project = _Project()
    dependency_groups: dict[str, list[str | dict[str, str]]] = {}


def project_name(folder: Path) -> str:
    return canonicalize_name(_pyproject(folder).project.name or _setup_cfg(folder).get("metadata", "name", fallback=""))


def declared_pins(folder: Path) -> Iterator[Pin]:
    """Yield the pins in the files that a fresh clone would be set up by.

    Others, as for the docs, may rightly disagree.
    """
    pyproject, file = _pyproject(folder), folder / "pyproject.toml"
    yield from (Pin(each, file) for each in _parse(pyproject.project.dependencies))
    for kind in _FOR_TESTS:
        lines = (*pyproject.project.optional_dependencies.get(kind, ()), *pyproject.dependency_groups.get(kind, ()))
        yield from (Pin(each, file, is_for_tests=True) for each in _parse(map(str, lines)))
    required = _setup_cfg(folder).get("options", "install_requires", fallback="")
    yield from (Pin(each, folder / "setup.cfg") for each in _parse(required.splitlines()))
    read: set[Path] = set()
    for name in ("requirements.txt", "requirements/base.txt", *_TEST_FILES):
        yield from _read(folder / name, read, is_for_tests=name in _TEST_FILES, is_constraint=False)


def installed_packages(site: Path) -> dict[str, Path]:
    return {canonicalize_name(info.name.partition("-")[0]): info for info in site.glob("*.dist-info")}


def version_of(info: Path) -> str:
    return info.name.removesuffix(".dist-info").partition("-")[2]


def modules_of(info: Path) -> list[Path]:
    files = PathDistribution(info).files or ()
    return [info.parent / file for file in files if file.suffix in (".py", ".so")]


def unmet_pins(pins: Iterable[Pin], site: Path) -> Iterator[Unmet]:
    installed = installed_packages(site)
    python = site.parent.name.strip("abcdefghijklmnopqrstuvwxyz")  # As in python3.13t.
    markers = {"python_version": python, "python_full_version": f"{python}.99", "extra": ""}
    for pin in pins:
        wanted = pin.requirement
        # A marker or a version that cannot be read says nothing against the environment.
        with contextlib.suppress(ValueError):
            if wanted.marker and not wanted.marker.evaluate(markers):
                continue
            if info := installed.get(canonicalize_name(wanted.name)):
                if not wanted.specifier.contains(Version(version_of(info)), prereleases=True):
                    yield Unmet(pin, info)
            elif not pin.is_constraint:
                yield Unmet(pin, None)


def _read(file: Path, read: set[Path], *, is_for_tests: bool, is_constraint: bool) -> Iterator[Pin]:
    if not file.is_file() or file.resolve() in read:
        return
    read.add(file.resolve())
    for line in file.read_text(encoding="utf-8-sig", errors="replace").replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash\b.*", "", line).strip()
        if include := _INCLUDE.fullmatch(line):
            constrains = is_constraint or include[1] in ("-c", "--constraint")
            yield from _read(file.parent / include[2], read, is_for_tests=is_for_tests, is_constraint=constrains)
        else:
            yield from (Pin(each, file, is_for_tests, is_constraint) for each in _parse([line]))


def _parse(lines: Iterable[str]) -> Iterator[Requirement]:
    for line in lines:
        # Options, paths and addresses name no version.
        with contextlib.suppress(ValueError):
            yield Requirement(line)


def _pyproject(folder: Path) -> _Pyproject:
    try:
        return msgspec.convert(tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8-sig")), _Pyproject)
    except (OSError, ValueError, msgspec.ValidationError):
        return _Pyproject()


def _setup_cfg(folder: Path) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(inline_comment_prefixes=("#",))
    with contextlib.suppress(ValueError, configparser.Error):
        parser.read(folder / "setup.cfg", encoding="utf-8-sig")
    return parser
