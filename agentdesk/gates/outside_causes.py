"""Telling a red that the surroundings caused from one that the code did."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from agentdesk.errors import Blocked
from agentdesk.gates.judge import Judgement, blocked
from agentdesk.gates.reports.cases import Case, failing
from agentdesk.git.checkout.filters import filtered_files, must_have_working_filters
from agentdesk.isolation.environment import Environment
from agentdesk.isolation.siblings import missing_siblings
from agentdesk.text import one_line

_FULL_BYTES = 1 << 20
# A test can fill this much, and free it again, between two looks.
_NEARLY_FULL_BYTES = 256 << 20
_OUTPUT_BYTES = 8 << 20
_LAST_LINES = 12
_LINE_CHARACTERS = 2000

_NO_SPACE = re.compile(r"[Nn]o space left on device|ENOSPC|Dis[ck] quota exceeded|EDQUOT|database or disk is full")
_NO_FILE = r"(?i)no such file|ENOENT|not found|not exist|can(no|')t (open|cd|find)|could not|failed to (read|load)"
_NO_PROGRAM = re.compile(r"(: \d+: \S+: not found|: command not found|\] Error 12[67]|env: \S+: No such file.*)$", re.M)
# How each wrapper reports that its child got SIGHUP, SIGINT, SIGKILL or SIGTERM.
_SIGNALLED = re.compile(
    r"""^(.*:\s+\d+\s)?(Hangup|Killed|Terminated)(:\s\d+)?(\s{2,}.*)?$                  # sh
      | ^g?make.*\*\*\*.*\s(Hangup|Interrupt|Killed|Terminated|Error\s1(29|30|37|43))\b
      | ^(npm|.*ELIFECYCLE|error|.*ERR_PNPM).*(signal\W+SIG(HUP|INT|KILL|TERM)|code\s1(29|30|37|43))\b
      | \(signal:\s\d+,\sSIG(HUP|INT|KILL|TERM)\b                                       # cargo
      | ^signal:\s(hangup|interrupt|killed|terminated)$                                 # go
      | ^!+\s.*KeyboardInterrupt\s!+$ | ^KeyboardInterrupt$                             # Python
      | :\s(exit|FAIL\scode)\s-(1|2|9|15)\s | failed\swith\sexit\scode\s-(1|2|9|15)\b   # tox, nox
    """,
    re.VERBOSE | re.MULTILINE,
)


class DiskWatch:
    """Records the least free space that a run had. A test that fills the disk often cleans up before it ends."""

    def __init__(self, *folders: Path) -> None:
        self._folders = (*folders, Path(tempfile.gettempdir()))
        self.least_bytes = _NEARLY_FULL_BYTES

    def look(self) -> None:
        free = (shutil.disk_usage(folder).free for folder in self._folders if folder.exists())
        self.least_bytes = min(self.least_bytes, *free)


def read_output(*files: Path) -> str:
    """The end of each of a run's logs and reports."""
    parts = []
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
            parts.append(file.read().decode(errors="replace"))
    return "\n".join(parts)


def signal_behind(output: str) -> str | None:
    """The line in which a wrapper, on its way out, says that its child was ended from outside."""
    last_lines = output.rstrip().rsplit("\n", _LAST_LINES)[-_LAST_LINES:]
    # A whole report may be one line. Cargo's line is long too, but names the signal at its end.
    signalled = (line for line in last_lines if _SIGNALLED.search(line.rstrip()[-_LINE_CHARACTERS:]))
    return next((one_line(line, 120) for line in signalled), None)


def review_red(red: Judgement, cases: list[Case], output: str, disk: DiskWatch, environment: Environment) -> Judgement:
    """Make a red verdict BLOCKED if the surroundings are surely at fault.

    Where they only may be, the FAIL stands and is not cached.
    """
    disk.look()
    if disk.least_bytes < _FULL_BYTES:
        return blocked("the disk was full")
    signal = signal_behind(output)
    if signal and not failing(cases):
        return blocked(f"killed from outside: {signal}")
    if fault := _broken_filter(environment.checkout.path) or lacking_path(output, environment):
        return blocked(fault)
    doubts = (
        signal and "something was killed from outside",
        (disk.least_bytes < _NEARLY_FULL_BYTES or _NO_SPACE.search(output)) and "a disk may have been full",
        (gone := environment.tools.vanished()) and f"{gone}: run `agentdesk init`",
        _NO_PROGRAM.search(output) and "a program was not found",
    )
    if doubt := next(filter(None, doubts), None):
        return Judgement(red.verdict, f"{red.reason}; not cached, since {doubt}")
    return red


def lacking_path(output: str, environment: Environment) -> str | None:
    """Why a file or a program that the run did not find is no fault of the tree's."""
    complaints = [line for line in output.splitlines() if len(line) < _LINE_CHARACTERS and re.search(_NO_FILE, line)]
    if not complaints:
        return None
    checkout = environment.checkout
    for name, original, counterpart in environment.variables.lacking():
        is_folder_of_programs = name == "PATH" and original.is_dir()
        wanted = [f"{program.name}: " for program in original.iterdir()] if is_folder_of_programs else []
        if _mention(complaints, [str(counterpart), *wanted]) and checkout.is_ignored(original):
            return (
                f"{name} leads to {original}, which is in no commit. "
                "Make it in the [worktree] setup, or list it in [worktree] copy"
            )
    for name in missing_siblings(checkout.main_tree, checkout.path):
        if _mention(complaints, [f"../{name}", str(checkout.path.parent / name)]):
            return f"it reads ../{name}, and there is no {checkout.main_tree.parent / name}. Put that checkout there"
    return None


def _mention(lines: list[str], names: Sequence[str]) -> bool:
    return any(name in line for line in lines for name in names)


def _broken_filter(bench: Path) -> str | None:
    try:
        must_have_working_filters(bench)
    except Blocked as error:
        # Git thinks them up to date, and would not filter them again once that is mended.
        for names in filtered_files(bench).values():
            for name in names:
                (bench / name).unlink(missing_ok=True)
        return f"{error.message}. {error.hint}"
    return None
