"""`.worktreeinclude`: lines like those of a .gitignore, which pick among the ignored files."""

import os
import re
from pathlib import Path

from pathspec import GitIgnoreSpec

from agentdesk.errors import Blocked
from agentdesk.git.run import fields, git


def included(root: str, include_file: str) -> list[str]:
    lines = Path(root, include_file).read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    try:
        spec = GitIgnoreSpec.from_lines(lines, backend="simple")
    except (ValueError, re.error) as error:
        raise Blocked(f"{include_file} holds a bad pattern: {error}", "Mend that line.") from None
    names = []
    for name in fields(git(Path(root), "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")):
        if not name.endswith("/"):
            names.append(name)
        # Only a folder that a line names is searched: `.env` does not mean those of the packages in node_modules.
        elif spec.match_file(name) or any(line.lstrip("/").startswith(name) for line in lines):
            for folder, folders, files in os.walk(Path(root, name)):
                links = (inner for inner in folders if Path(folder, inner).is_symlink())
                names += (os.path.relpath(Path(folder, file), root) for file in (*files, *links))
    return list(spec.match_files(names))
