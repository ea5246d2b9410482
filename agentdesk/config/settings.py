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
T = TypeVar("T", bound=msgspec.Struct)
_TOPIC_URL = r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:(?P<port>[1-9]\d{0,4}))?(/[\w.~%-]+)*/[\w-]{1,64}/?"


class BadSettings(Blocked):
    pass


class Ntfy(Table, frozen=True):
    url: str
    answers: bool = False
    token: str | None = None
    button_token: str | None = None
    """For a server on which not everyone may write to the answers' topic. It travels in each button."""

    def __post_init__(self) -> None:
        # These errors never quote the value, which is a secret.
        if not (match := re.fullmatch(_TOPIC_URL, self.url, re.ASCII)) or int(match["port"] or 0) > 65535:
            raise ValueError("the url must look like https://ntfy.example.org/TOPIC, with no login or query")
        if not all(re.fullmatch(r"[!-~]+", token) for token in (self.token, self.button_token) if token is not None):
            raise ValueError("a token is one word, such as tk_…")
        if self.button_token and self.button_token == self.token:
            raise ValueError("the button token is sent to the phone, so it must not be your own token")


class Notify(Table, frozen=True):
    bell: bool = True
    title: bool = True
    desktop: Literal["osc9", "osc777", "native", "off"] = "osc9"
    command: Text | None = None
    ntfy: Ntfy | None = None


class _NotifyAlone(msgspec.Struct, frozen=True):
    notify: Notify = Notify()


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


def read_notify() -> Notify:
    """`[notify]` alone, so that a mistake in a theme's name or a key does not silence the phone."""
    return convert(settings_file(), read_text(settings_file()), _NotifyAlone).notify


def remember_ntfy(ntfy: Ntfy | None) -> None:
    """Save or remove `[notify.ntfy]`. The person's comments and layout stay."""
    import tomlkit

    file, text = settings_file().resolve(), read_text(settings_file())
    try:
        document = tomlkit.parse(text)
        notify = document.setdefault("notify", tomlkit.table(is_super_table=True))
        notify.pop("ntfy", None)
    except (ValueError, AttributeError, TypeError):
        read_notify()  # It names the mistake.
        raise
    if ntfy:
        # A header among dotted keys would take in the keys that follow it.
        table = tomlkit.inline_table() if re.search(r"(?m)^[ \t]*notify[ \t]*[.=]", text) else tomlkit.table()
        table.update({key: value for key, value in msgspec.structs.asdict(ntfy).items() if value is not None})
        notify["ntfy"] = table
    convert(file, text := tomlkit.dumps(document), _NotifyAlone)
    _save(file, text)


def remember_theme(name: str) -> None:
    """Save the theme. Only its line changes, so the person's comments and layout stay."""
    file, text = settings_file().resolve(), read_text(settings_file())
    before = convert(file, text, Settings)
    line = f"theme = {json.dumps(name, ensure_ascii=False)}"
    text, found = re.subn(r"""(?m)^[ \t]*theme[ \t]*=[ \t]*("[^"\n]*"|'[^'\n]*')""", lambda _: line, text, count=1)
    if not found or convert(file, text, Settings) != msgspec.structs.replace(before, theme=name):
        text = f"{line}\n{read_text(file)}"
    convert(file, text, Settings)
    _save(file, text)


def _save(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    # It may hold a topic and tokens.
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
        (number for number, line in lines if re.match(rf"""[\s\["']*(notify\.)?{re.escape(key)}["']?\s*[=\]]""", line)),
        0,
    )
    return BadSettings(f"{shown(file)}{f', line {number}' if number else ''}: {problem}", hint)


def nearest(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else "docs/settings.md lists what may stand there."


def shown(file: Path) -> str:
    return f"~/{file.relative_to(Path.home())}" if file.is_relative_to(Path.home()) else str(file)


def _explain(file: Path, error: str, kind: type[msgspec.Struct]) -> BadSettings:
    problem, _, where = error.partition(" - at `$.")
    key = re.sub(r"\[.*|`", "", where).rpartition(".")[2]
    if unknown := re.search(r"unknown field `(.*)`", problem, re.DOTALL):
        known = {"notify": Notify, "ntfy": Ntfy}.get(key, kind).__struct_fields__
        return mistake(file, unknown[1], f"unknown key `{unknown[1]}`", nearest(unknown[1], known))
    if "matching regex" in problem:
        problem = (
            "it is empty" if kind in (Settings, _NotifyAlone) else "a colour is #rrggbb, or a name such as ansi_red"
        )
    problem = problem.removeprefix("Object ").replace(" | null", "").replace("`object`", "`table`")
    problem = problem[0].lower() + problem[1:]
    return mistake(file, key, f"`{key}`: {problem}" if key else problem, "docs/settings.md describes every key.")
