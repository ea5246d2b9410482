"""The person's own settings. They hold for every repository, so they are kept outside all of them."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from agentdesk.config.schema import Table, Text
from agentdesk.errors import Blocked

MAX_BYTES = 64 * 1024
T = TypeVar("T", bound=Table)


class BadSettings(Blocked):
    pass


class Notify(Table, frozen=True):
    bell: bool = True
    title: bool = True
    desktop: Literal["osc9", "osc777", "off"] = "osc9"
    command: Text | None = None


class Settings(Table, frozen=True):
    theme: str = "dark"
    ascii: bool | None = None
    confirm_landing: bool = True
    keys: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    notify: Notify = Notify()


def settings_folder() -> Path:
    named = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (named if named.is_absolute() else Path.home() / ".config") / "agentdesk"


def settings_file() -> Path:
    return settings_folder() / "settings.toml"


def read_settings() -> Settings:
    return convert(settings_file(), read_text(settings_file()), Settings)


def remember_theme(name: str) -> None:
    """Save the theme. Only its line changes, so the person's comments and layout stay."""
    file, text = settings_file().resolve(), read_text(settings_file())
    before = convert(file, text, Settings)
    line = f"theme = {json.dumps(name, ensure_ascii=False)}"
    text, found = re.subn(r"""(?m)^[ \t]*theme[ \t]*=[ \t]*("[^"\n]*"|'[^'\n]*')""", lambda _: line, text, count=1)
    if not found or convert(file, text, Settings) != msgspec.structs.replace(before, theme=name):
        text = f"{line}\n{read_text(file)}"
    convert(file, text, Settings)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    # The command for a phone may hold a token.
    draft.touch(0o600)
    draft.write_bytes(text.encode())
    draft.replace(file)


def read_text(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            raw = opened.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise BadSettings(f"{shown(file)} is larger than {MAX_BYTES // 1024} KB", "Is it the right file?")
        return raw.decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise BadSettings(f"{shown(file)} is not UTF-8", "Save it as UTF-8.") from None
    except OSError as error:
        raise BadSettings(f"{shown(file)} cannot be read: {error.strerror}", "Check the path and its mode.") from None


def convert(file: Path, text: str, kind: type[T]) -> T:
    try:
        return msgspec.convert(tomllib.loads(text), kind)
    except msgspec.ValidationError as error:
        raise _explain(file, str(error), kind) from None
    except (ValueError, RecursionError) as error:
        raise BadSettings(f"{shown(file)} is not valid TOML: {error}", "Mend that line.") from None


def mistake(file: Path, key: str, problem: str, hint: str) -> BadSettings:
    lines = enumerate(read_text(file).split("\n"), 1)
    number = next(
        (number for number, line in lines if re.match(rf"""[\s\["']*{re.escape(key)}["']?\s*[=\]]""", line)), 0
    )
    return BadSettings(f"{shown(file)}{f', line {number}' if number else ''}: {problem}", hint)


def nearest(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else "docs/settings.md lists what may stand there."


def shown(file: Path) -> str:
    return f"~/{file.relative_to(Path.home())}" if file.is_relative_to(Path.home()) else str(file)


def _explain(file: Path, error: str, kind: type[Table]) -> BadSettings:
    problem, _, where = error.partition(" - at `$.")
    key = re.sub(r"\[.*|`", "", where).rpartition(".")[2]
    if unknown := re.search(r"unknown field `(.*)`", problem, re.DOTALL):
        known = (Notify if key == "notify" else kind).__struct_fields__
        return mistake(file, unknown[1], f"unknown key `{unknown[1]}`", nearest(unknown[1], known))
    if "matching regex" in problem:
        problem = "it is empty" if kind is Settings else "a colour is #rrggbb, or a name such as ansi_red"
    problem = problem.removeprefix("Object ").replace(" | null", "").replace("`object`", "`table`")
    problem = problem[0].lower() + problem[1:]
    return mistake(file, key, f"`{key}`: {problem}" if key else problem, "docs/settings.md describes every key.")
