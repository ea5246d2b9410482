"""Whether a gate can fail: by what its command says, and by the planted defects that it catches."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from agentdesk.config import FILE_NAME
from agentdesk.config.schema import Config, Gate
from agentdesk.errors import Blocked
from agentdesk.gates.progress.ticker import Ticker
from agentdesk.gates.run import Run
from agentdesk.gates.scheduling.durations import usual_seconds
from agentdesk.planting.catches import NO_SOURCE, Catches, measure, stored
from agentdesk.planting.targets import targets
from agentdesk.project import Project
from agentdesk.setup.detect import shell
from agentdesk.setup.detect.proposal import files_like_tests
from agentdesk.setup.trial import run_on_trunk
from agentdesk.text import duration, listed

MEND_A_BLIND_GATE = "Make its `run` the command that runs your tests, then run: agentdesk doctor --plant"
EXITS_0_WHEN_RED = "exits 0 even when it prints that a test failed"

_QUICK_SECONDS = 5
_UNASKED_SECONDS = 20
_ASKED_SECONDS = 900
_NATIVE = (".c", ".h", ".cc", ".cpp")
# By what a command runs: the sources that it is there to test. An extension's are tested from Python.
_SUFFIXES = {
    r"python[\d.]*|pytest": (".py", *_NATIVE),
    r"npm|pnpm|yarn|bun|node|npx": (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx"),
    r"cargo": (".rs",),
    r"go": (".go",),
    r"ctest|meson": _NATIVE,
    r"mvnw?|gradlew?": (".java", ".kt", ".scala"),
}
_ALWAYS_SUCCEEDS = re.compile(r"(?:/\S*/)?(?:true|:|exit 0|echo\b.*|printf\b.*|sleep \d+)")
_FILTERS = ("tee", "cat", "tail", "head", "sed", "sort", "ts", "cut", "tr")


def check_protection(project: Project, *, plant: bool, if_quick: bool) -> list[str]:
    """What is known of each gate. Raises if one is no protection.

    With `plant` each is measured anew, and with `if_quick` one that never was, if that takes only seconds.
    """
    if not (gates := project.config.gate):
        return [no_gate_for(tests)] if (tests := files_like_tests(project.main_tree)) else []
    for gate in gates:
        if why := unable_to_fail(gate):
            hint = "Let `run` end with the exit status of the tests, or give the gate a `report`."
            raise Blocked(f"gate {gate.name} is unable to fail: {why}", hint)
    catches = {gate: _catches(project, gate, plant=plant, if_quick=if_quick) for gate in gates}
    is_protected = any(each.caught for each in catches.values())
    for gate, each in catches.items():
        if each.ignored_sign:
            hint = f"Make its tests exit non-zero, or make its `run`: {watching_for(each.ignored_sign, gate.run)}"
            raise Blocked(f"gate {gate.name} {EXITS_0_WHEN_RED}", hint)
        # Beside a gate that tests, one with no report may well be a linter.
        if each.is_blind and (gate.report or not is_protected):
            raise Blocked(f"gate {gate.name} {each}, so it is no protection", MEND_A_BLIND_GATE)
    return [f"{gate.name}: {each}" for gate, each in catches.items()]


def _catches(project: Project, gate: Gate, *, plant: bool, if_quick: bool) -> Catches:
    if plant:
        return _measure(project, gate, _ASKED_SECONDS)
    if known := stored(project, project.config, gate):
        return known
    usual = usual_seconds(project.journal, gate.name)
    is_quick = not project.config.worktree.setup if usual is None else usual <= _QUICK_SECONDS
    catches = _measure(project, gate, _UNASKED_SECONDS) if if_quick and is_quick else Catches()
    is_final = catches.tried or catches.unmeasured == NO_SOURCE
    return catches if is_final else Catches(unmeasured="to do that, run `agentdesk doctor --plant`")


def _measure(project: Project, gate: Gate, seconds: float) -> Catches:
    if not targets(project.main_tree, project.trunk_ref, covers(gate)):
        return Catches(unmeasured=NO_SOURCE)
    clean = run_on_trunk(project, project.config, gate, rerun=False, seconds=seconds)
    if not clean.verdict:
        return Catches(unmeasured=f"one run takes over {duration(seconds)}")
    return prove(project, project.config, gate, clean, seconds)


def unable_to_fail(gate: Gate) -> str | None:
    """Why its exit status says nothing. With a report, a failing test is seen whatever the status."""
    commands = shell.commands(gate.run)
    if gate.report or not commands:
        return None
    if all(map(_ALWAYS_SUCCEEDS.fullmatch, commands)):
        return "it checks nothing"
    if re.search(r"\bexit(?! 0)\b|\bexec ", gate.run):
        return None
    *earlier, last = commands
    joint = gate.run[: gate.run.rfind(last)].rstrip(" \t\n\\")[-2:]
    if earlier and _ALWAYS_SUCCEEDS.fullmatch(last) and joint != "&&" and not re.search(r"\bset -\w*e", gate.run):
        return f"it ends in `{'||' if joint == '||' else ';'} {last}`"
    piped = [shell.words(stage)[:1] for stage in shell.stages(last)]
    checks_earlier = any(shell.ecosystem_of(each) or shell.is_named_for_tests(each) for each in earlier)
    if len(piped) > 1 and piped[-1] and piped[-1][0] in _FILTERS and "pipefail" not in gate.run and not checks_earlier:
        return f"its exit status is that of `{piped[-1][0]}`, at the end of the pipe"
    return None


def watching_for(sign: str, command: str) -> str:
    """Wrap a command so that it also fails when a line of its output matches `sign`."""
    awk = f"{{print}} /{sign}|exited non-zero$/ {{red = 1}} END {{exit red}}"
    return f"{{ ( {command} ) 2>&1 || echo exited non-zero; }} | awk '{awk}'"


def no_gate_for(tests: list[str]) -> str:
    """What to say of files that look like tests, in a project with `gate = []`."""
    return (
        f"There is no gate, so nothing runs {listed(tests, 3)}, and a push that breaks them will go. "
        f"In {FILE_NAME}, remove `gate = []`, and end the file with: "
        '[[gate]], name = "tests" and run = "THE COMMAND THAT RUNS THEM", each on a line of its own.'
    )


def covers(gate: Gate) -> Callable[[str], bool]:
    """Tells the paths that a gate is there to test, by its `paths`, the folder that it starts in and its runner."""
    words = [word for command in shell.commands(gate.run) for word in shell.words(command)]
    folder = PurePosixPath(words[1] if words[:1] == ["cd"] and words[1:] and "$" not in words[1] else "")
    programs = [PurePosixPath(word).name for word in words]
    suffixes = tuple(
        s for runner, each in _SUFFIXES.items() if any(re.fullmatch(runner, p) for p in programs) for s in each
    )
    taken = GitIgnoreSpec.from_lines([glob for glob in gate.paths if glob[0] != "!"] or ["*"])
    spared = GitIgnoreSpec.from_lines(glob[1:] for glob in gate.paths if glob[0] == "!")
    return lambda path: (
        path.endswith(suffixes or "")
        and folder in PurePosixPath(path).parents
        and taken.match_file(path)
        and not spared.match_file(path)
    )


def prove(project: Project, config: Config, gate: Gate, clean: Run, seconds: float) -> Catches:
    with Ticker() as ticker:
        return measure(project, config, gate, clean, covers(gate), seconds, ticker)
