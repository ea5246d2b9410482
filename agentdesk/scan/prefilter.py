"""A quick look at a push, for the hook's cache-hit path: can the full scan be skipped?

It judges nothing. Whatever it does not understand goes to the full scan.
"""

from agentdesk.scan import paths, triggers

# Against config that would hide or reshape a patch. The context shows a private key's first line
# when only its body was replaced.
PATCH = ["-p", "-U3", "--text", "--no-textconv", "--no-ext-diff", "--no-color", "--submodule=short"]


def revisions(tips: list[str], known: list[str]) -> list[str]:
    # --ignore-missing covers only what follows it, so a missing tip is still an error.
    return [*tips, "--ignore-missing", "--not", *known, "--"]


def command(tips: list[str], known: list[str]) -> list[str]:
    """Arguments for git, without the word `git`. The tips must be commits: it passes over tags, trees and blobs."""
    # With every file taken for a big one, --stat gives sizes in bytes rather than counts of lines.
    settings = ["-c", "core.bigFileThreshold=0", "-c", "core.quotePath=false"]
    changes = ["--root", "-c", "--raw", "--stat=80", "--no-renames", "--no-relative", "--ignore-submodules=none"]
    # Indented, so that no line of a message can pass for a change.
    messages = ["--format=%w(0,1,1)%B", "--encoding=UTF-8", "--no-show-signature"]
    return ["--no-replace-objects", *settings, "log", *messages, *changes, *PATCH, *revisions(tips, known)]


def is_plain(log: bytes, max_file_mb: float, artefacts: list[str]) -> bool:
    """True only when the full scan would find nothing. `log` is what `command` printed."""
    # Git ignores --text for the files that a merge itself changed.
    if b"\n::" in b"\n" + log or triggers.find(triggers.readable(log)):
        return False
    lines = log.split(b"\n")
    limit = max_file_mb * paths.BYTES_PER_MB
    changes: list[bytes] = []
    for number, line in enumerate(lines):
        if line.startswith(b":"):
            changes.append(line)
        elif changes:
            # A commit's changes are followed by its --stat, a line each and in the same order.
            stats = lines[number : number + len(changes)]
            if len(stats) < len(changes):
                return False
            for change, stat in zip(changes, stats, strict=True):
                if not _is_plain_change(change, stat, limit, artefacts):
                    return False
            changes = []
    return not changes


def _is_plain_change(change: bytes, stat: bytes, limit: float, artefacts: list[str]) -> bool:
    about, _, path = change.decode(errors="surrogateescape").partition("\t")
    if about.endswith("D"):
        return True
    if path.startswith('"') or paths.is_env_file(path) or paths.artefact(path):
        return False
    if any(_may_match(glob, path) for glob in artefacts):
        return False
    match stat.rpartition(b"|")[2].split():
        case [b"Bin", _, b"->", size, b"bytes"]:
            return int(size) <= limit
        case [b"Bin" | b"0"]:  # The content is unchanged, or empty.
            return True
    return False


def _may_match(glob: str, path: str) -> bool:
    """Whether a glob could match a path.

    Whatever a glob's wildcards mean, a path that it matches holds the text between them.
    """
    literal = glob.partition("[")[0].partition("\\")[0].strip()
    return all(piece in path for piece in literal.replace("*", "/").replace("?", "/").split("/"))
