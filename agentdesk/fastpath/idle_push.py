"""Refs that a push names and has nothing to send for.

Git tells the hook nothing of such a ref, yet logs a push on it if its tracking ref was stale or missing.
"""

import os

from agentdesk.caller import ancestors
from agentdesk.git.command import subcommand

PUSH_SETTINGS = ("config", "--get-regexp", r"^(push\.default|remote\..*\.(push|mirror))$")


def idle_revisions(update_count: int, remote: str, settings: str) -> list[str]:
    """Arguments for git that list the commits which this push may name in that way. Empty if it names none.

    `settings` is what git printed for PUSH_SETTINGS.
    """
    words = next((subcommand(words) for _, words in ancestors() if os.path.basename(words[0]) == "git"), [])
    # The first two are "push" and the remote.
    refspecs = [word for word in words if not word.startswith("-")][2:] or _implied_refspecs(remote, settings)
    sources = [refspec.removeprefix("+").partition(":")[0] for refspec in refspecs]
    if {"--all", "--branches", "--mirror", ":", "+:"} & {*words, *refspecs} or any("*" in source for source in sources):
        sources = ["--branches"]
    elif len(sources) <= update_count:
        return []
    return ["rev-list", "--no-walk", "--ignore-missing", *filter(None, sources), "--"]


def _implied_refspecs(remote: str, settings: str) -> list[str]:
    """What a push that names no ref sends."""
    pairs = [line.partition(" ")[::2] for line in settings.splitlines()]
    values = dict(pairs)
    if values.get(f"remote.{remote}.mirror", "false").lower() not in ("false", "no", "off", "0"):
        return [":"]
    refspecs = [value for key, value in pairs if key == f"remote.{remote}.push"]
    return refspecs or [":" if values.get("push.default") == "matching" else "HEAD"]
