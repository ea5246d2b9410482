"""Refs that a push names and has nothing to send for.

Git tells the hook nothing of such a ref, yet logs a push on it if its tracking ref was stale or missing.
"""

import os

from agentdesk.caller import ancestors
from agentdesk.git.command import subcommand


def idle_revisions(update_count: int) -> list[str]:
    """Arguments for git that list the commits which this push may name in that way. Empty if it names none."""
    words = next((subcommand(words) for _, words in ancestors() if os.path.basename(words[0]) == "git"), [])
    # The first two are "push" and the remote.
    refspecs = [word for word in words if not word.startswith("-")][2:]
    sources = [refspec.removeprefix("+").partition(":")[0] for refspec in refspecs] or ["HEAD"]
    if {"--all", "--branches", "--mirror", ":"} & set(words) or any("*" in source for source in sources):
        sources = ["--branches"]
    elif len(sources) <= update_count:
        return []
    return ["rev-list", "--no-walk", "--ignore-missing", *filter(None, sources), "--"]
