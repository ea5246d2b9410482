"""Git's config, as far as it bears on hooks: what it says, and our one `include.path` in it."""

import re
import shutil
from pathlib import Path

from msgspec import Struct

from agentdesk.git.run import fields, git, try_git
from agentdesk.guard.install.hook_files import FOLDER

HOOKS_PATH = "core.hookspath"
INCLUDE = f"{FOLDER}/config"

_SECTION = f"[include]\n\tpath = {INCLUDE}".encode()
# Only while nobody has added to it.
_WHOLE_SECTION = re.compile(rb"^%b\n(?=\[|\Z)|\n%b\Z" % (re.escape(_SECTION), re.escape(_SECTION)), re.MULTILINE)


class Setting(Struct, frozen=True):
    scope: str
    file: Path
    key: str
    value: str


def hook_settings(worktree: Path, file: Path | None = None) -> list[Setting]:
    """Read the settings that bear on hooks, in the order that git reads them.

    One that is given for this command alone is left out.
    """
    source = ["--file", str(file)] if file else []
    keys = r"^(core\.hookspath|hook\..*|include\.path)$"
    listing = try_git(
        worktree, "config", *source, "--includes", "-z", "--show-scope", "--show-origin", "--get-regexp", keys
    )
    listed = fields(listing or "")
    settings = []
    for scope, origin, entry in zip(listed[::3], listed[1::3], listed[2::3], strict=True):
        key, has_value, value = entry.partition("\n")
        if origin.startswith("file:"):
            settings.append(
                Setting(scope, worktree / origin.removeprefix("file:"), key, value if has_value else "true")
            )
    return settings


def include_last(config: Path) -> None:
    """Put our `include.path` at the end of the config, where it has the last word.

    It is written by hand, since git would add it to an earlier [include] section.
    """
    rest = _without_include(config)
    # It ends as the file did, so that taking it out puts back every byte.
    _replace(config, rest + _SECTION + b"\n" if rest.endswith(b"\n") else rest + b"\n" + _SECTION)


def remove_include(config: Path) -> None:
    _replace(config, _without_include(config))


def set_hooks_path(config: Path, value: str) -> None:
    git(config.parent, "config", "--file", config, "core.hooksPath", value)


def unset(config: Path, key: str, value: str) -> None:
    git(config.parent, "config", "--file", config, "--unset-all", "--fixed-value", key, value)


def _without_include(config: Path) -> bytes:
    rest = _WHOLE_SECTION.sub(b"", config.read_bytes())
    if INCLUDE.encode() not in rest:
        return rest
    try_git(config.parent, "config", "--file", config, "--unset-all", "--fixed-value", "include.path", INCLUDE)
    return config.read_bytes()


def _replace(config: Path, content: bytes) -> None:
    target = config.resolve()
    draft = target.with_name(f"{target.name}.agentdesk")
    draft.touch(0o600)
    draft.write_bytes(content)
    shutil.copymode(target, draft)
    draft.replace(target)
