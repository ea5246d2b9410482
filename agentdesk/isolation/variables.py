"""Rewriting variables, so that what led into another checkout leads into this one."""

import contextlib
import hashlib
import os
import re
import secrets
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from agentdesk.isolation.checkouts import PRIVATE_FOLDER, Checkout

# These say where the caller is, or are ours.
_LEFT_ALONE = re.compile(r"HOME|TMPDIR|SHELL|OLDPWD|PWD|_|(AGENTDESK|DIRENV|XDG)_\w+")
_SEARCH_PATH = re.compile(r"\w*PATH|PERL5?LIB|RUBYLIB")
_SYSTEM_FOLDERS = frozenset({"/bin", "/sbin", "/usr/bin", "/usr/sbin"})


class Variables:
    """Rewrites variables for one checkout.

    The rule goes by each value, not by the variable's name. Only installed tools stay borrowed.
    """

    def __init__(self, checkout: Checkout, env: Mapping[str, str], *, keep_missing: bool = False) -> None:
        """With `keep_missing`, a path that has no counterpart stays: an agent's login may lie in the main tree."""
        self._checkout = checkout
        self._keep_missing = keep_missing
        self._moves: list[tuple[str, Path, Path]] = []
        roots = "|".join(re.escape(str(root)) for root in checkout.roots)
        # A path among other words, as in `--require=/shop/hook.js` or `-I/shop/include`.
        start = r"(?:(?<![\w.-])(?<!^/)|(?<=-[A-Za-z]))"  # In `http://shop/`, it would be a host.
        self._embedded = re.compile(rf"""{start}(?:{roots})(?:/[^\s:;,"']*|(?![^\s:;,"']))""")
        self.env = {name: self._rewrite(name, value) for name, value in env.items() if not _is_made_for_another(value)}

    def lacking(self) -> Iterator[tuple[str, Path, Path]]:
        """Each variable that now leads to nothing, with where it led and where it leads."""
        return (move for move in self._moves if os.path.exists(move[1]) and not os.path.exists(move[2]))

    def _rewrite(self, name: str, value: str) -> str:
        if _LEFT_ALONE.fullmatch(name):
            return value
        entries = value.split(os.pathsep)
        if _SEARCH_PATH.fullmatch(name):
            moved = (each for entry in entries if PRIVATE_FOLDER not in entry for each in self._search(name, entry))
            return os.pathsep.join(dict.fromkeys(moved))
        return os.pathsep.join(self._move(name, entry) for entry in entries)

    def _move(self, name: str, entry: str) -> str:
        if re.match("/[^/]", entry) and (moved := self._moved(name, entry)) != entry:
            return moved
        return self._embedded.sub(lambda match: self._moved(name, match[0]), entry)

    def _moved(self, name: str, text: str) -> str:
        checkout, path = self._checkout, Path(os.path.normpath(text))
        if not checkout.holder(path):
            path = Path(os.path.realpath(text))
        counterpart = checkout.counterpart(path)
        if not counterpart or checkout.is_borrowable(path) or (self._keep_missing and not os.path.exists(counterpart)):
            return text
        self._moves.append((name, path, counterpart))
        return f"{counterpart}{'/' if text.endswith('/') else ''}"

    def _search(self, name: str, entry: str) -> Iterator[str]:
        """What takes the place of one folder in a search path."""
        moved = self._move(name, entry)
        if moved == entry and os.path.isabs(entry) and entry not in _SYSTEM_FOLDERS:
            # The checkout's own packages go before borrowed ones.
            if "node_modules" in Path(entry).parts and (own := self._checkout.counterpart(Path(entry))):
                yield str(own)
            if links := dict(self._links_back(Path(entry))):
                yield str(self._stand_ins(links, are_programs=name == "PATH"))
        yield moved

    def _links_back(self, folder: Path) -> Iterator[tuple[str, Path]]:
        """What `npm link` or `ln -s` put in the folder, with the counterpart of each."""
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(folder)):
                if entry.is_symlink():
                    target = Path(os.path.realpath(entry))
                    if (counterpart := self._checkout.counterpart(target)) and not self._checkout.is_borrowable(target):
                        yield entry.name, counterpart
                elif entry.name.startswith("@"):  # A scope of npm's.
                    yield from ((f"{entry.name}/{name}", own) for name, own in self._links_back(Path(entry)))

    def _stand_ins(self, links: dict[str, Path], *, are_programs: bool) -> Path:
        """A folder of the same names, which lead into the checkout. It is named for its content."""
        name = hashlib.sha256(ascii([links, are_programs]).encode()).hexdigest()[:16]
        folder = self._checkout.private_folder / "links" / name
        for link, target in links.items():
            path = folder / link
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{secrets.token_hex(4)}")
            # A shell passes over a broken link, and would go on to the other checkout's program.
            if are_programs and not os.access(target, os.X_OK) and not self._keep_missing:
                draft.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(target))} "$@"\n'))
                draft.chmod(0o755)
            else:
                draft.symlink_to(target)
            draft.replace(path)
        return folder


def _is_made_for_another(value: str) -> bool:
    """Whether a value was made by us for another checkout.

    An agent's own variables come back to us when it runs `agentdesk gate`.
    """
    return PRIVATE_FOLDER in value and os.pathsep not in value
