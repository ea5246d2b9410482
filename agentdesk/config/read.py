"""Reading the config that counts."""

import os
import tomllib
from pathlib import Path

import msgspec

from agentdesk.config import FILE_NAME
from agentdesk.config.schema import Config
from agentdesk.errors import Blocked
from agentdesk.git.repository import current_branch, is_plainly_on
from agentdesk.git.run import try_git

MAX_BYTES = 256 * 1024


class BadConfig(Blocked):
    pass


def config_bytes(main_tree: Path, trunk: str | None) -> bytes | None:
    """Read the main tree's copy of the config.

    While the main tree is off the trunk, read the trunk's, if it has one.
    """
    is_off_trunk = trunk and not is_plainly_on(main_tree, trunk) and current_branch(main_tree) != trunk
    if trunk and is_off_trunk and (committed := committed_config(main_tree, trunk)):
        return committed
    try:
        with (main_tree / FILE_NAME).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return None


def committed_config(main_tree: Path, trunk: str) -> bytes | None:
    text = try_git(main_tree, "cat-file", "blob", f"refs/heads/{trunk}:{FILE_NAME}")
    return None if text is None else os.fsencode(text + "\n")


def parse_config(raw: bytes) -> Config:
    if len(raw) > MAX_BYTES:
        raise BadConfig(f"{FILE_NAME} is larger than {MAX_BYTES // 1024} KB", "Move long commands to scripts.")
    try:
        text = raw.decode("utf-8-sig")
        return msgspec.convert(tomllib.loads(text), Config)
    except UnicodeDecodeError:
        raise BadConfig(f"{FILE_NAME} is not UTF-8", "Save it as UTF-8.") from None
    except msgspec.ValidationError as error:
        from agentdesk.config.explain import explain

        raise BadConfig(*explain(str(error), text)) from None
    except (ValueError, RecursionError) as error:
        raise BadConfig(f"{FILE_NAME} is not valid TOML: {error}", "Mend that line.") from None
