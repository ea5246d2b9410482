"""The key that a gate's result is filed under."""

import hashlib


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def scope_memo(definition: str, tree: str) -> str:
    """The memo that says what stands for `tree` in the key of a gate with `paths`."""
    return f"scope {definition} {tree}"


def result_key(tree: str, definition: str, outside: str) -> str:
    """Compute a result's key. `outside` stands for the copied files, the tools and the siblings."""
    return digest(f"{tree} {definition} {outside}".encode())
