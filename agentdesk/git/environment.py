"""The environment for children. The hooks' fast path imports this, so it imports only `os`."""

import os

# `git rev-parse --local-env-vars`, and what git adds for a hook. A test suite that inherits these
# makes its scratch commits in the real repository.
_REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_CONFIG_PARAMETERS",
        "GIT_DIR",
        "GIT_EXEC_PATH",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NAMESPACE",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REFLOG_ACTION",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
FORGE_TOKEN = "AGENTDESK_FORGE_TOKEN"
"""No child gets it: not a gate, a setup, an agent, or a hook that git runs."""
_WITHHELD = _REPOSITORY_VARIABLES | {FORGE_TOKEN}


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _WITHHELD}


def git_environment() -> dict[str, str]:
    """The environment for our own calls: no optional locks, no questions, and no replaced objects."""
    ours = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
    return clean_environment() | ours
