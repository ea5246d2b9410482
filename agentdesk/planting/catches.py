"""How many planted defects a gate catches, measured once for each definition of it."""

import random
import re
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from agentdesk.config.schema import Config, Gate
from agentdesk.gates.request import Watch
from agentdesk.gates.run import Run, definition
from agentdesk.logs.tail import last_lines
from agentdesk.planting import crashes
from agentdesk.planting.runs import run_planted
from agentdesk.planting.targets import small_defects, targets
from agentdesk.project import Project
from agentdesk.text import count, duration
from agentdesk.verdict import Verdict

NO_SOURCE = "no source was found to plant one in"

_DEFECTS = 4
_CRASHES = 3
_RUNS = 7
_BUILD_ERROR = re.compile(
    r"\bSyntaxError:|:\d+: (?:fatal )?error:|error TS\d|could not compile|COMPILATION ERROR|\[build failed\]"
)
# How a home-made runner says that a test failed. These mean the same to awk.
_SIGNS_OF_FAILURE = ("FAIL", "[Ff]ail(ed|ures)?: +[1-9]", "[1-9][0-9]* (tests? )?fail")


class Catches(Struct, frozen=True):
    tried: int = 0
    caught: int = 0
    missed: tuple[str, ...] = ()
    unmeasured: str | None = None
    """Why none was tried."""
    ignored_sign: str | None = None
    """A pattern for the failure that the gate printed, with a defect planted, before it exited 0."""

    @property
    def is_blind(self) -> bool:
        return self.tried > 0 and not self.caught

    def __str__(self) -> str:
        if not self.tried:
            return f"whether it catches defects was not measured: {self.unmeasured}"
        return f"caught {self.caught} of {count(self.tried, 'planted defect')}"


def stored(project: Project, config: Config, gate: Gate) -> Catches | None:
    return project.journal.memo(_memo(config, gate), Catches)


def measure(
    project: Project,
    config: Config,
    gate: Gate,
    clean: Run,
    covers: Callable[[str], bool],
    seconds: float,
    watch: Watch,
) -> Catches:
    """`clean` is the gate's run on the tree to plant in, and `covers` tells which paths the gate is there to test."""
    if clean.verdict is not Verdict.PASS and not (clean.verdict is Verdict.FAIL and clean.failing):
        return Catches(unmeasured="it does not pass as it is")
    usual = clean.seconds or 0
    # A crash ends most runs early, so one is worth trying even where a whole run would not fit.
    if usual > 3 * seconds:
        return Catches(unmeasured=f"one run takes {duration(usual)}")
    deadline = time.monotonic() + seconds
    found = targets(project.main_tree, clean.commit, covers)
    blunt = [target.crashes for target in found if target.crashes][:_CRASHES]
    small = ([defect] for defect in small_defects(found, random.Random(clean.tree)))
    caught, missed, unmeasured = 0, list[str](), NO_SOURCE
    sign = None
    for runs in range(_RUNS):
        left = deadline - time.monotonic()
        # One file may be out of the tests' reach, so crashes go on until one is caught.
        defects = blunt.pop(0) if blunt and not caught else next(small, None)
        if not defects or (runs and left < usual) or caught + len(missed) == _DEFECTS:
            break
        run = run_planted(project, config, gate, clean.commit, defects, left, watch, usual)
        if is_caught(run, clean):
            caught += 1
        elif run.verdict is Verdict.PASS or (run.failing and set(run.failing) <= set(clean.failing)):
            first, sign = defects[0], sign or _ignored_sign(run, clean)
            missed.append(f"a crash in every function of {first.path}" if first.kind == crashes.KIND else str(first))
        else:
            unmeasured = "no test judged a planted defect" if time.monotonic() < deadline else "the time ran out"
    if not caught and not missed:
        return Catches(unmeasured=unmeasured)
    catches = Catches(caught + len(missed), caught, tuple(missed), ignored_sign=sign)
    project.journal.remember(_memo(config, gate), catches)
    return catches


def is_caught(run: Run, clean: Run) -> bool:
    """By a test. A compiler or a linter that stops first does not show that any test runs."""
    if run.verdict is not Verdict.FAIL:
        return False
    output = _output(run)
    if _BUILD_ERROR.search(output) and not _BUILD_ERROR.search(_output(clean)):
        return False
    if run.failing:
        return not set(run.failing) <= set(clean.failing)
    return crashes.MESSAGE in output or not clean.tests


def _ignored_sign(run: Run, clean: Run) -> str | None:
    if clean.tests:
        return None
    output, usual = _output(run), _output(clean)
    return next((sign for sign in _SIGNS_OF_FAILURE if re.search(sign, output) and not re.search(sign, usual)), None)


def _output(run: Run) -> str:
    return "\n".join(last_lines(Path(run.log), 2000))


def _memo(config: Config, gate: Gate) -> str:
    return f"catches {definition(gate, config.worktree)}"
