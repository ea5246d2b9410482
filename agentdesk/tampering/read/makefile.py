"""Enough of make, and of just, to tell which lines a goal depends on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

_ASSIGNMENT = re.compile(r"(export |override )?\s*([\w.-]+)\s*[:?+!]*=(.*)")
_RULE = re.compile(r"@?([^\s:#][^:#]*)::?([^#]*)")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)[)}]|\{\{ *([\w-]+) *\}\}")
# These bear on every recipe.
_GLOBAL = ("SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".DEFAULT_GOAL", ".IGNORE", ".ONESHELL")


class Makefile:
    def __init__(self, text: str, read: Callable[[str], str]) -> None:
        self._values: defaultdict[str, list[str]] = defaultdict(list)
        self._needs: defaultdict[str, list[str]] = defaultdict(list)
        self._recipes: defaultdict[str, list[str]] = defaultdict(list)
        self._everywhere = list(_GLOBAL)
        included = [read(name) for names in re.findall(r"(?m)^-?include (.*)", text) for name in names.split()]
        targets: list[str] = []
        for line in "\n".join([text, *included]).replace("\\\n", " ").split("\n"):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            if line[0] == "\t" or (line[0] == " " and not _ASSIGNMENT.match(line)):
                for target in targets:
                    self._recipes[target].append(line.strip())
            elif match := _ASSIGNMENT.match(line):
                self._values[match[2]].append(match[3].strip())
                self._everywhere += [match[2]] if match[1] else []
            elif match := _RULE.match(line):
                targets = match[1].split()
                needs, _, recipe = match[2].partition(";")
                for target in targets:
                    self._needs[target] += needs.split()
                    self._recipes[target] += [recipe.strip()] if recipe else []

    def needed_for(self, goals: list[str]) -> Iterator[tuple[str, str, str]]:
        """For each target and variable: a name for it, its definition, and the shell that it runs."""
        default = self._values.get(".DEFAULT_GOAL") or [name for name in self._needs if name[0] != "."][:1]
        names = [*(goals or default), *self._everywhere]
        seen = set()
        while names:
            if (name := names.pop()) in seen:
                continue
            seen.add(name)
            needs, recipe, values = self._needs.get(name, []), self._recipes[name], self._values.get(name, [])
            if name in self._needs:
                shell = "\n".join(self._expand(line).lstrip("@+-") for line in recipe)
                yield f"target {name}", "\n".join([" ".join([f"{name}:", *needs]), *recipe]), shell
            if values:
                yield f"variable {name}", "\n".join(values), ""
            names += self._expand(" ".join(needs)).split()
            names += [make or just for make, just in _REFERENCE.findall(" ".join(needs + recipe + values))]

    def _expand(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return "make" if name == "MAKE" else " ".join(self._values.get(name, [match[0]]))

        return _REFERENCE.sub(value, _REFERENCE.sub(value, text)[:10_000])
