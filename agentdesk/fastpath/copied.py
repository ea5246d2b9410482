"""The ignored files that `[worktree] copy` and `.worktreeinclude` name."""

import hashlib
import os

INCLUDE_FILE = ".worktreeinclude"


def copied_files(root: str, patterns: list[str]) -> list[str]:
    """List the files to copy, and links to folders, as sorted relative paths. A folder stands for what is in it."""
    names = []
    for pattern in patterns:
        if any(wildcard in pattern for wildcard in "*?["):
            import glob  # slow to import, and seldom needed

            names += glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)
        else:
            names.append(pattern)
    if os.path.isfile(os.path.join(root, INCLUDE_FILE)):
        from agentdesk.fastpath.included import included

        names += included(root, INCLUDE_FILE)
    found = {each for name in names for each in _expand(root, os.path.normpath(name))}
    return sorted(name for name in found if ".git" not in name.split("/"))


def copied_digest(root: str, patterns: list[str]) -> str:
    digest = hashlib.sha256()
    for name in copied_files(root, patterns):
        if os.path.isdir(path := os.path.join(root, name)):
            digest.update(os.fsencode(f"{name}\0{os.readlink(path)}\0"))
            continue
        with open(path, "rb") as file:
            digest.update(os.fsencode(name) + b"\0" + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def inner_target(root: str, name: str) -> str | None:
    """Where in the same tree a link leads, if `name` is such a link."""
    if not os.path.islink(path := os.path.join(root, name)):
        return None
    target = os.path.relpath(os.path.realpath(path), os.path.realpath(root))
    return None if target.split("/")[0] == ".." else target


def _expand(root: str, name: str) -> list[str]:
    # Followed, a workspace's link would bring the main tree's version of a package along.
    parts = name.split("/")
    for folder in ("/".join(parts[:end]) for end in range(1, len(parts) + 1)):
        if inner_target(root, folder) and os.path.isdir(os.path.join(root, folder)):
            return [folder]
    found = [path] if os.path.isfile(path := os.path.join(root, name)) else []
    for folder, folders, files in os.walk(path):
        found += filter(os.path.isfile, (os.path.join(folder, file) for file in files))
        found += filter(os.path.islink, (os.path.join(folder, inner) for inner in folders))
    return [os.path.relpath(each, root) for each in found]
