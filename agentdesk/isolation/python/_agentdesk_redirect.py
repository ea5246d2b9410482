"""Makes Python import the checkout that it is run for, though its environment names another checkout.

`agentdesk init` copies this file into virtual environments, and `agentdesk uninstall` removes it. It runs as
every interpreter starts, 3.7 or later, so it imports next to nothing and needs neither agentdesk nor git.
"""

from __future__ import annotations

import os
import sys

_STARTUP = "agentdesk/isolation/python/startup"
_NOTES = "agentdesk-isolation/notes"  # Under a bench's git folder, while a gate runs. `imports.py` reads them.
_OUR_OWN_COMMANDS = ("-E -P -m agentdesk.", "-E -P -c from agentdesk.")
_PIP_INSTALLS_ELSEWHERE = {"--prefix", "--target", "-t", "--root", "--python", "--dry-run"}
_redirect: _Redirect | None = None


def start(main_tree: str | None = None) -> None:
    """Start the redirect. An environment's .pth file calls this with its main tree, and `sitecustomize` without."""
    global _redirect
    # Agentdesk may be installed in this very environment, and must not run a card's code as its own.
    if " ".join(getattr(sys, "orig_argv", ())[1:5]).startswith(_OUR_OWN_COMMANDS):
        return
    try:
        if not _redirect:
            _redirect = _find(main_tree)
            if _redirect:
                _redirect.watch(is_hooked=main_tree is not None)
    except OSError:
        return  # The repository or the working directory is gone.
    if _redirect:
        _redirect.move_search_paths()


def _find(main_tree: str | None) -> _Redirect | None:
    named = _named_in(dict(os.environ))
    if named or not main_tree:
        return named
    checkouts = _checkouts(main_tree)
    here = _holder(os.getcwd(), checkouts)
    # A test may start Python with no variables, in a scratch folder. Linux tells who started it.
    pid = os.getppid()
    while not here and pid > 1:
        named = _named_in(dict(entry.partition("=")[::2] for entry in _read(f"/proc/{pid}/environ").split("\0")))
        if named:
            return named
        if os.getsid(pid) == os.getsid(0):
            here = _holder(os.readlink(f"/proc/{pid}/cwd"), checkouts)
        pid = int(_read(f"/proc/{pid}/stat").rpartition(")")[2].split()[1])
    return _Redirect(here, main_tree, is_supervised=False) if here and here != main_tree else None


def _named_in(variables: dict[str, str]) -> _Redirect | None:
    checkout, main_tree = variables.get("AGENTDESK_REDIRECT", ""), variables.get("AGENTDESK_MAIN_TREE")
    return _Redirect(checkout, main_tree, is_supervised=True) if main_tree and os.path.isdir(checkout) else None


def _checkouts(main_tree: str) -> list[str]:
    """List the repository's checkouts, longest first, since one may lie inside another."""
    found, records = [main_tree], _git_dir(main_tree) + "/worktrees"
    for name in os.listdir(records) if os.path.isdir(records) else ():
        if os.path.isfile(f"{records}/{name}/gitdir"):
            dot_git = os.path.join(records, name, _read(f"{records}/{name}/gitdir"))
            found.append(os.path.dirname(os.path.normpath(dot_git)))
    return sorted(found, key=len, reverse=True)


def _git_dir(checkout: str) -> str:
    dot_git = checkout + "/.git"
    return dot_git if os.path.isdir(dot_git) else os.path.join(checkout, _read(dot_git).partition("gitdir: ")[2])


def _holder(path: str, folders: list[str]) -> str | None:
    return next((folder for folder in folders if (path + "/").startswith(folder + "/")), None)


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).rstrip("\r\n")


class _Redirect:
    """Redirects imports to this checkout.

    It is also the last of the import system's finders, and so hears of each module that is not found.
    """

    def __init__(self, checkout: str, main_tree: str, *, is_supervised: bool) -> None:
        # A card is removed once it lands. A worktree of the person's own is theirs to install.
        self._is_ours = is_supervised or os.path.dirname(checkout).endswith("/cards")
        self._checkout = checkout
        self._checkouts = sorted({checkout, *_checkouts(main_tree)}, key=len, reverse=True)
        # An interpreter may live in a checkout. One that lives above it, as /usr does above /usr/src, excuses nothing.
        homes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
        self._tools = [home for home in homes if not any(_holder(each, [home]) for each in self._checkouts)]
        self._originals: dict[str, str] = {}
        self._has_warned = False
        self._notes = f"{_git_dir(checkout)}/{_NOTES}"
        self._is_gate = os.path.isdir(self._notes)
        self._suspects = set(_read(self._notes + "/suspects").split("\0")) if self._is_gate else set()
        self._is_hooked = False

    def watch(self, *, is_hooked: bool) -> None:
        """Begin to note what this interpreter does.

        `is_hooked` says that a .pth file started us, as it will in each child.
        """
        self._is_hooked = is_hooked
        self._note("seen", sys.prefix)
        self._watch_loaders()
        if self._is_gate and not is_hooked and hasattr(sys, "addaudithook"):
            sys.addaudithook(self._watch_children)

    def move_search_paths(self) -> None:
        # Setuptools' strict mode leads to a folder of links that no other checkout has. The loaders catch those.
        sys.path[:] = [path if "/__editable__." in path else self._move(path) for path in sys.path]
        # Setuptools keeps a flat project's paths in a finder module, rather than in a .pth file.
        for name, finder in list(sys.modules.items()):
            if name.startswith("__editable__") and hasattr(finder, "MAPPING"):
                for package, path in finder.MAPPING.items():
                    self._move(os.path.dirname(path))
                    finder.MAPPING[package] = self._move(path)
                for paths in getattr(finder, "NAMESPACES", {}).values():
                    paths[:] = map(self._move, paths)
        sys.meta_path[:] = [*(finder for finder in sys.meta_path if finder is not self), self]

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """Notes a missing module that the other checkout has: it may be a build product."""
        if not self._is_gate:
            return
        from importlib.machinery import PathFinder

        for here, original in list(self._originals.items()):
            folders = [here] if path is None else getattr(sys.modules.get(name.rpartition(".")[0]), "__path__", ())
            there = [original + folder[len(here) :] for folder in folders if _holder(folder, [here])]
            spec = PathFinder.find_spec(name.rpartition(".")[2], there)
            if spec and spec.has_location and spec.origin:
                self._note("missing", spec.origin)

    def _counterpart(self, path: str) -> str | None:
        """What stands in this checkout for a path in another."""
        real = os.path.realpath(path)
        holder = _holder(real, self._checkouts)
        if holder in (None, self._checkout) or "/site-packages/" in real + "/" or _holder(real, self._tools):
            return None
        return self._checkout + real[len(holder or "") :]

    def _move(self, path: str) -> str:
        counterpart = self._counterpart(path)
        if counterpart:
            self._originals[counterpart] = os.path.realpath(path)
        return counterpart or path

    def _watch_loaders(self) -> None:
        from importlib.machinery import ExtensionFileLoader, SourceFileLoader

        def watch(loader: type, method: str) -> None:
            load = getattr(loader, method)

            def checked(instance: SourceFileLoader, argument: object) -> object:
                self._check(instance.path)
                return load(instance, argument)

            setattr(loader, method, checked)

        watch(SourceFileLoader, "get_code")
        watch(ExtensionFileLoader, "create_module")

    def _check(self, path: str) -> None:
        if self._is_ours and path.endswith("/pip/_internal/commands/install.py"):
            self._refuse_to_install_the_checkout()
        if self._suspects and os.path.realpath(path) in self._suspects:
            self._note("suspected", path)
        elif self._counterpart(path):
            self._note("strays", path)
            if not self._is_gate and not self._has_warned:
                self._has_warned = True
                print(f"agentdesk: importing {path}, which is outside {self._checkout}", file=sys.stderr)

    def _refuse_to_install_the_checkout(self) -> None:
        """Stop an install of the checkout into a borrowed environment.

        That outlives the checkout, and would be tied to it.
        """
        holder = _holder(os.path.realpath(sys.prefix), self._checkouts)
        is_own = holder == self._checkout or "/agentdesk-isolation/" in sys.prefix
        # Any other is one that a test has made for itself.
        is_the_persons = not is_own and (holder or self._is_hooked or sys.prefix == sys.base_prefix)
        if not is_the_persons or _PIP_INSTALLS_ELSEWHERE.intersection(word.partition("=")[0] for word in sys.argv):
            return
        for word in sys.argv[1:]:
            folder = os.path.realpath(word.rpartition("=")[2].partition("[")[0] or "-")
            if (word.startswith(".") or "/" in word) and os.path.isdir(folder) and _holder(folder, [self._checkout]):
                sys.exit(
                    f"agentdesk: this would tie {sys.prefix} to a checkout that will be removed. "
                    "Give the checkout an environment of its own: python -m venv .venv && .venv/bin/pip install -e ."
                )

    def _watch_children(self, event: str, arguments: tuple[object, ...]) -> None:
        """Note a child that is started without the redirect.

        In an environment with no .pth file of ours, a child that loses PYTHONPATH loses the redirect.
        """
        if event == "subprocess.Popen" and self._originals and isinstance(arguments[3], dict):
            folder, name = os.path.split(str(arguments[0]))
            is_ours = folder == os.path.dirname(sys.executable) and sys.prefix != sys.base_prefix
            is_redirected = "AGENTDESK_REDIRECT" in arguments[3] and _STARTUP in str(arguments[3].get("PYTHONPATH"))
            if (is_ours or name.startswith(("python", "pytest"))) and not is_redirected:
                self._note("escaped", sys.prefix)

    def _note(self, kind: str, path: str) -> None:
        # A daemon may outlive the gate and its notes.
        if self._is_gate and os.access(self._notes, os.W_OK):
            with open(f"{self._notes}/{kind}", "ab") as notes:
                notes.write(os.fsencode(os.path.realpath(path)) + b"\0")
