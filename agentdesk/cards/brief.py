"""A brief: Markdown, with optional TOML front matter between `+++` lines."""

import hashlib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from agentdesk.errors import WrongUsage
from agentdesk.text import one_line

MAX_BYTES = 256 * 1024
_FRONT_MATTER = re.compile(r"(\s*)\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
_MISPLACED = re.compile(
    r"^(---|\+\+\+)[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*[\w-]+[ \t]*[=:])((?s:.*?))^\1[ \t]*$", re.MULTILINE
)
_CODE = re.compile(r"^(```|~~~).*?^\1", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^#+[ \t]+(\S.*)", re.MULTILINE)


class Brief(msgspec.Struct, frozen=True):
    text: str
    """The whole file, front matter included."""
    edit: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    invariants: tuple[str, ...] = ()
    max_attempts: Annotated[int, msgspec.Meta(ge=1)] = 3
    interrupt: tuple[Literal["start", "land"], ...] = ()
    must_pass: tuple[str, ...] = ()
    """Test ids, or parts of them."""
    issue: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """The forge's issue that its pull request closes."""

    @property
    def prose(self) -> str:
        front = _FRONT_MATTER.match(self.text)
        return self.text[front.end() :] if front else self.text

    @property
    def heading(self) -> str | None:
        found = _HEADING.search(self.prose)
        return one_line(found[1]) if found else None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode(errors="replace")).hexdigest()


_KEYS = [key for key in Brief.__struct_fields__ if key != "text"]
_HINT = f"It is TOML, with the keys {', '.join(_KEYS)}."


def read_brief(path: Path) -> Brief:
    return parse_brief(read_markdown(path), str(path))


def read_markdown(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except (OSError, UnicodeDecodeError) as error:
        raise WrongUsage(f"cannot read {path}: {error}", "Name a Markdown file in UTF-8.") from None
    if len(text) > MAX_BYTES:
        raise WrongUsage(f"{path} is longer than {MAX_BYTES // 1024} KB", "Point to files rather than pasting them.")
    return text


def parse_brief(text: str, name: str) -> Brief:
    """Parse a brief's text. `name` is what an error calls it."""
    if stray := _stray_key(Brief(text).prose):
        raise WrongUsage(
            f"{name}: `{stray}` stands outside the front matter, where it would not count",
            'Write it as TOML between +++ lines, at the very top: edit = ["src/**"]. Or quote it in a ``` block.',
        )
    if not text.lstrip().startswith("+++"):
        return Brief(text)
    opening_line = text[: text.index("+++")].count("\n") + 1
    if not (match := _FRONT_MATTER.match(text)):
        raise WrongUsage(f"{name}: the front matter at line {opening_line} has no closing +++ line", "Add one.")
    # Blank lines in place of what stands above, so that an error's line is the file's.
    toml = "\n" * opening_line + match[2]
    try:
        keys = tomllib.loads(toml)
    except (ValueError, RecursionError) as error:
        last_line = toml.count("\n")
        message = str(error).replace("at end of document", f"at line {last_line}")
        raise WrongUsage(f"{name}: bad front matter: {message}", _HINT) from None
    for key, value in keys.items():
        if fault := _fault(key, value):
            written = re.search(rf"""^[ \t\["']*{re.escape(key)}\b""", toml, re.MULTILINE)
            line = toml[: written.start()].count("\n") + 1 if written else opening_line
            raise WrongUsage(f"{name}: bad front matter: {fault} (at line {line})", _HINT)
    return msgspec.convert({"text": text, **keys}, Brief)


def _stray_key(prose: str) -> str | None:
    """Find a key in what was meant as front matter: YAML or TOML between `---` lines, or a block further down."""
    for _, block in _MISPLACED.findall(_CODE.sub("", prose)):
        if found := re.search(rf"^[ \t]*({'|'.join(_KEYS)})[ \t]*[=:]", block, re.MULTILINE):
            return found[1]
    return None


def _fault(key: str, value: Any) -> str | None:
    if key not in _KEYS:
        return f"unknown key `{one_line(key, 40)}`"
    try:
        msgspec.convert({"text": "", key: value}, Brief)
    except msgspec.ValidationError as error:
        return str(error).replace("$.", "")
    if key == "must_pass" and not all(test.strip() for test in value):
        return "`must_pass` has an entry that names no test"
    return None
