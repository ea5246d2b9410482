"""Whether a gate's Pythons imported what a fresh clone's would, going by the notes that the redirect leaves."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from agentdesk.isolation.checkouts import Checkout
from agentdesk.isolation.venvs import borrowed_environments, local_installs, sites, unhooked_environments

_FIX = "Give the bench an environment of its own: `uv run pytest`, or a [worktree] setup that makes a .venv"
# An ignored module of this kind is the person's own. A fresh clone would not have it either.
_PERSONAL = re.compile(r"local(?!e)|secret|setting")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "*requirements*")


class Imports:
    """Checks what a gate's Pythons imported. Make it just before the gate runs."""

    def __init__(self, checkout: Checkout, env: Mapping[str, str]) -> None:
        self._checkout = checkout
        self._env = env
        self._notes = checkout.private_folder / "notes"
        self._suspects: dict[Path, str] = {}
        """What is wrong, should a module be imported or an environment be used."""
        self._absent: dict[Path, str] = {}
        """What an environment lacks, should a module not be found in it."""
        found = borrowed_environments(checkout.main_tree, env)
        self._borrowed = [environment for environment in found if checkout.holder(environment) != checkout.path]
        for environment in self._borrowed:
            self._inspect(environment)
        shutil.rmtree(self._notes, ignore_errors=True)
        self._notes.mkdir(parents=True)
        (self._notes / "suspects").write_bytes(b"\0".join(map(bytes, self._suspects)))

    def fault(self, command: str, *, missed_a_module: bool) -> str | None:
        """Say why the verdict cannot be trusted, if there is a reason, and remove the notes."""
        try:
            return next(self._faults(command, missed_a_module), None)
        finally:
            shutil.rmtree(self._notes, ignore_errors=True)

    def _faults(self, command: str, missed_a_module: bool) -> Iterator[str]:
        checkout, used = self._checkout, self._noted("seen")
        # Pip is stopped before it does this. An installer that is no Python program cannot be.
        for environment in self._borrowed:
            for _, source, is_editable in local_installs(environment):
                if is_editable and checkout.holder(source) == checkout.path:
                    yield (
                        f"a command has installed this bench into {environment}. Install the main tree there again, "
                        "and let the [worktree] setup install into whichever environment is active"
                    )
        for stray in self._noted("strays"):
            yield f"the tests imported {stray}, which is not the tree being judged. {_FIX}"
        for module in self._noted("missing"):
            root = checkout.holder(module) or checkout.main_tree
            name = module.parent.name if module.stem == "__init__" else module.name
            is_personal = module.suffix == ".py" and _PERSONAL.search(name)
            if not is_personal and checkout.is_ignored(module):
                yield (
                    f"the tests looked for {module.relative_to(root)}, which is built in {root} and is in no commit. "
                    "Build it in a [worktree] setup, such as `python -m venv .venv && .venv/bin/pip install -e .`, "
                    "and test with that .venv"
                )
        yield from filter(None, map(self._suspects.get, (*self._noted("suspected"), *used)))
        if missed_a_module:
            yield from filter(None, map(self._absent.get, used))
        for environment in self._noted("escaped"):
            yield (
                f"the tests start Python without their variables, so it imports the checkout that {environment} "
                f"has installed editable. {_FIX}"
            )
        if not used:
            yield from self._shut_out(command)

    def _noted(self, kind: str) -> list[Path]:
        notes = (self._notes / kind).read_bytes() if (self._notes / kind).exists() else b""
        return [Path(os.fsdecode(note)) for note in dict.fromkeys(notes.split(b"\0")) if note]

    def _inspect(self, environment: Path) -> None:
        checkout, local = self._checkout, list(local_installs(environment))
        for source in (source for _, source, is_editable in local if is_editable and not source.exists()):
            if "cards" in source.parts:
                self._absent[environment] = (
                    f"{environment} has the card {source} installed editable, which is gone. "
                    "Install the main tree there again"
                )
        installs = [install for install in local if checkout.holder(install[1])]
        homes = (environment.parent, *(source for _, source, _ in installs))
        folders = dict.fromkeys([checkout.path, *filter(None, map(checkout.counterpart, homes))])
        if not installs and not any(any(folder.glob(manifest)) for folder in folders for manifest in _MANIFESTS):
            return
        from agentdesk.isolation import pins  # Slow to import, and of use only to a Python project.

        declared = [pin for folder in folders for pin in pins.declared_pins(folder)]
        names = set(map(pins.project_name, folders))
        editable = {info for info, _, is_editable in installs if is_editable}
        for site in sites(environment):
            copies = {info for name, info in pins.installed_packages(site).items() if name in names}
            for info in copies.union(info for info, source, _ in installs if source.is_dir()) - editable:
                reason = (
                    f"the tests imported the copy of {info.stem} in {environment}, not the tree being judged. "
                    f"Install it there with `pip install -e`. Or: {_FIX}"
                )
                self._suspects |= dict.fromkeys(pins.modules_of(info), reason)
            for unmet in pins.unmet_pins(declared, site):
                pin, package = unmet.pin, unmet.installed
                reason = (
                    f"{os.path.relpath(pin.file, checkout.path)} asks for {pin.requirement}, and {environment} has "
                    f"{pins.version_of(package) if package else 'none'}. Install it there. Or: {_FIX}"
                )
                if not package:
                    self._absent.setdefault(environment, reason)
                elif package not in editable:
                    # A linter's pin does not matter to a gate that never imports it.
                    self._suspects |= dict.fromkeys(
                        pins.modules_of(package) if pin.is_for_tests else [environment], reason
                    )

    def _shut_out(self, command: str) -> Iterator[str]:
        """Yield the faults of a run in which no interpreter loaded the redirect.

        There was none, or it has no hook and lost PYTHONPATH.
        """
        checkout = self._checkout
        expanded = re.sub(r"\$\{?AGENTDESK_MAIN_TREE\}?", lambda _: str(checkout.main_tree), command)
        words = [quoted or bare for quoted, bare in re.findall(r"[\"']([^\"']+)[\"']|(\S+)", expanded)]
        programs = [word for word in words if re.match(r"python|pytest", Path(word).name)]
        environments = []
        # Pytest has run, behind a script or a make target, and not from an environment of the bench's own.
        if (checkout.path / ".pytest_cache").exists() and not any(checkout.path.glob("*/pyvenv.cfg")):
            programs.append("pytest")
            environments = unhooked_environments(checkout.main_tree, self._env)
        found = filter(None, (shutil.which(program, path=self._env.get("PATH")) for program in programs))
        for environment in (*(Path(program).parent.parent for program in found), *environments):
            for _, source, is_editable in local_installs(environment):
                leads = (source / "src").is_dir() and re.search(r"PYTHONPATH=[\"']?(\./|\$PWD/)?src\b", command)
                if is_editable and checkout.counterpart(source) and not leads:
                    yield (
                        f"{environment} has {source} installed editable, and the command shuts out PYTHONPATH, "
                        f"so the tests may have imported that checkout. Keep $PYTHONPATH and drop -I. Or: {_FIX}"
                    )


def borrowed_workspace(main_tree: Path, bench: Path, untracked: Iterable[str]) -> str | None:
    """Why Node would load a package from the main tree, as it does once `node_modules` is borrowed from there."""
    for folder in (bench / name for name in untracked if Path(name).name == "node_modules"):
        for package in (*folder.glob("*"), *folder.glob("@*/*")):
            source = Path(os.path.realpath(package))
            if source.is_relative_to(main_tree) and "node_modules" not in source.relative_to(main_tree).parts:
                return (
                    f"{package.relative_to(bench)} leads to {source}, which is not the tree being judged. "
                    "Let the [worktree] setup install the packages, with `npm ci` or the like"
                )
    return None
