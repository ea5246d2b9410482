"""Turning any exception into a cause and a next step, so that nobody is shown a traceback."""

import errno
import sqlite3

from agentdesk.errors import Blocked, DeskError

_MAKE_ROOM = "Free some space, then try again. Nothing was lost."


def as_desk_error(error: BaseException) -> DeskError:
    if isinstance(error, DeskError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Blocked("interrupted", "Runs go on by themselves. The same command picks up where this one stopped.")
    if isinstance(error, sqlite3.Error) and hasattr(error, "sqlite_errorname"):
        return _from_journal(error)
    if isinstance(error, OSError) and error.strerror:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return Blocked("the disk is full", _MAKE_ROOM)
        where = f": {error.filename}" if error.filename else ""
        return Blocked(f"{error.strerror}{where}", "Check that the path is there, and that you may use it.")
    return Blocked(f"a bug in agentdesk: {error!r}", f"Please report it{_save_traceback(error)}.")


def _from_journal(error: sqlite3.Error) -> Blocked:
    name = error.sqlite_errorname
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return Blocked(f"the journal cannot be written ({error}); the disk may be full", _MAKE_ROOM)
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
        return Blocked(f"the journal cannot be written ({error})", "Run this where git's folder is writable.")
    if name.startswith("SQLITE_BUSY"):
        return Blocked("the journal is held by another process", "Look for a suspended agentdesk, then try again.")
    return Blocked(
        f"the journal is damaged ({error})",
        "Mend it, keeping the damaged copy, with: agentdesk recover",
    )


def _save_traceback(error: BaseException) -> str:
    import tempfile
    import traceback

    try:
        with tempfile.NamedTemporaryFile("w", prefix="agentdesk-bug-", suffix=".txt", delete=False) as file:
            traceback.print_exception(error, file=file)
    except OSError:
        return ""
    return f", with {file.name}"
