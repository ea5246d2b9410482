"""What reviewers are asked to look for. A role is a Markdown file, chosen by what a diff touches."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from pathspec import GitIgnoreSpec

from agentdesk.errors import Blocked

PAPERS = Path(__file__).parent / "texts"
OWN_FOLDER = ".agentdesk"
"""In the main tree, so that no card chooses how it is judged."""

_FRONT_MATTER = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)


class Trigger(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The paths and words for which a role is chosen. A role with neither is always chosen."""

    paths: tuple[str, ...] = ()
    words: tuple[str, ...] = ()


class Role(msgspec.Struct, frozen=True):
    name: str
    text: str
    trigger: Trigger


def paper(name: str) -> str:
    return (PAPERS / name).read_text(encoding="utf-8").strip()


def read_roles(main_tree: Path) -> list[Role]:
    """Read the built-in roles and the project's own, which replace built-in ones of the same name."""
    folders = (PAPERS / "roles", main_tree / OWN_FOLDER / "roles")
    files = {path.stem.lower(): path for folder in folders for path in sorted(folder.glob("*.[mM][dD]"))}
    return [_read_role(name, path) for name, path in files.items()]


def choose_roles(roles: Sequence[Role], paths: Sequence[str], diff: str) -> list[Role]:
    changed = "\n".join(line for line in diff.split("\n") if line.startswith(("+", "-")))
    words = set(re.findall(r"[^\W_]+", changed.lower()))

    def is_triggered(trigger: Trigger) -> bool:
        spec = GitIgnoreSpec.from_lines(map(str.lower, trigger.paths), backend="simple")
        return any(word.lower() in words for word in trigger.words) or any(spec.match_file(p.lower()) for p in paths)

    return [role for role in roles if role.trigger == Trigger() or is_triggered(role.trigger)]


def _read_role(name: str, path: Path) -> Role:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not (front := _FRONT_MATTER.match(text)) and text.lstrip().startswith("+++"):
            raise ValueError("its front matter has no closing +++ line")
        trigger = msgspec.convert(tomllib.loads(front[1]), Trigger) if front else Trigger()
        GitIgnoreSpec.from_lines(trigger.paths, backend="simple")
    except (OSError, ValueError, re.error, msgspec.ValidationError) as error:
        hint = "A role is Markdown. Its optional TOML front matter, between +++ lines, lists `paths` and `words`."
        raise Blocked(f"cannot read the role {path}: {error}", hint) from None
    return Role(name, text[front.end() if front else 0 :].strip(), trigger)
