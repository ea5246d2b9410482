"""The parts of pyproject.toml that say where pytest is declared."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

# The likeliest to hold what the tests need, and little else, come first.
TEST_NAMES = ("test", "tests", "testing", "dev")

_PYTEST = re.compile(r"\s*pytest(?![a-z0-9])", re.IGNORECASE)  # Its plugins bring it too.


class _Metadata(Struct, frozen=True, rename="kebab"):
    name: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _Uv(Struct, frozen=True, rename="kebab"):
    dev_dependencies: list[str] = []
    workspace: dict[str, object] | None = None


class _PoetryGroup(Struct, frozen=True):
    dependencies: dict[str, object] = {}


class _Poetry(Struct, frozen=True, rename="kebab"):
    dependencies: dict[str, object] = {}
    dev_dependencies: dict[str, object] = {}
    extras: dict[str, list[str]] = {}
    group: dict[str, _PoetryGroup] = {}


class _Tools(Struct, frozen=True):
    uv: _Uv = field(default_factory=_Uv)
    poetry: _Poetry | None = None


class Pyproject(Struct, frozen=True, rename="kebab"):
    project: _Metadata | None = None
    build_system: dict[str, object] | None = None
    dependency_groups: dict[str, list[object]] = {}
    tool: _Tools = field(default_factory=_Tools)

    @property
    def extras(self) -> dict[str, list[str]]:
        return (self.tool.poetry or _Poetry()).extras | (self.project or _Metadata()).optional_dependencies

    @property
    def groups(self) -> dict[str, Iterable[object]]:
        poetry = (self.tool.poetry or _Poetry()).group
        return {**self.dependency_groups, **{name: group.dependencies for name, group in poetry.items()}}

    @property
    def always_installs_pytest(self) -> bool:
        poetry = self.tool.poetry or _Poetry()
        required = (self.project or _Metadata()).dependencies
        return names_pytest([*required, *self.tool.uv.dev_dependencies, *poetry.dependencies, *poetry.dev_dependencies])


def names_pytest(requirements: Iterable[object]) -> bool:
    return any(isinstance(requirement, str) and _PYTEST.match(requirement) for requirement in requirements)


def holding_pytest(lists: Mapping[str, Iterable[object]]) -> str | None:
    """The name of the extra or group to install."""
    names = [*(name for name in TEST_NAMES if name in lists), *lists]
    return next((name for name in names if names_pytest(lists[name])), None)
