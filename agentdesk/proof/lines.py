"""The second fact: which changed lines the tests run, and which tests run each."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from agentdesk.gates.collect.tracing import Trace, Tracing, read_traces, results_folder
from agentdesk.gates.coverage_files import kept_coverage_files
from agentdesk.gates.reports.cases import Unreadable
from agentdesk.gates.run import Run
from agentdesk.planting.targets import is_product
from agentdesk.proof.change import CardChange, SourceFile
from agentdesk.proof.coverage_reports import Hits, read_coverage
from agentdesk.proof.record import LinesRun
from agentdesk.proof.statements import Statement
from agentdesk.proof.suites import ComparedGate, Experiments, why_no_result
from agentdesk.syntax.paths import JAVASCRIPT, is_test_file, is_test_side, language_of
from agentdesk.text import listed
from agentdesk.verdict import Verdict

EVERY_TEST = "*"
_RUNTIMES = {"python": "python", "go": "go", **dict.fromkeys(JAVASCRIPT, "node")}
# Tracing makes a Python before 3.12 several times slower.
_SLOWNESS = 12
_ANY_LANGUAGE = "no gate writes an lcov or Cobertura file that has it"


class Reach(Struct):
    """What the tests run of one file. A statement is known by its place in the file's list."""

    source: SourceFile
    tests: dict[int, dict[ComparedGate, set[str]]] = {}
    """For each statement that runs, the tests that run it."""
    absent: set[int] = set()
    """The statements that no code stands for."""

    def add(self, place: int, suite: ComparedGate, tests: set[str]) -> None:
        # What runs as its file is loaded may matter to any test.
        tests = tests if self.source.statements[place].is_in_function else {EVERY_TEST}
        self.tests.setdefault(place, {}).setdefault(suite, set()).update(tests)
        # Some headers, such as `while True`, have no code of their own.
        if (parent := self.source.statements[place].parent) is not None:
            self.add(parent, suite, tests)

    @property
    def lines(self) -> Hits:
        """The changed lines that can run."""
        hits = Hits()
        for place, line in self.source.changed.items():
            if place in self.tests or place not in self.absent:
                hits[line] = hits.get(line, False) or place in self.tests
        return hits


class LineCoverage:
    """Making one measures it: by a watched run where the language allows, or else from the gates' own files."""

    def __init__(self, change: CardChange, experiments: Experiments) -> None:
        self._change, self._experiments = change, experiments
        self.unmeasured: list[str] = []
        self.reaches: dict[str, Reach] = {}
        self.loaded: set[str] = set()
        """The project's own source that some test runs."""
        self.is_undercounted = False
        """Some of the tests' work went unseen, so a line may run though it is not counted."""
        self._reasons: dict[str, str] = {}
        self._reports = list(self._read_reports())
        named = {path for _, report in self._reports for path in report}
        self.sources = change.read_source([file for file in change.others if file.path in named])
        if watchable := [source for source in self.sources if self._can_watch(source)]:
            self._watch(watchable)
        for source in self.sources:
            if source.path not in self.reaches:
                self._take_from_reports(source)
        self._explain_the_rest()

    @property
    def lines(self) -> LinesRun | None:
        by_path = {path: reach.lines for path, reach in self.reaches.items()}
        hits = [ran for lines in by_path.values() for ran in lines.values()]
        if self.sources and not by_path:
            return None
        unrun = {path: sorted(line for line, ran in lines.items() if not ran) for path, lines in by_path.items()}
        return LinesRun(len(hits), sum(hits), {path: lines for path, lines in unrun.items() if lines})

    def _can_watch(self, source: SourceFile) -> bool:
        if source.unread or not (runtime := _runtime(source.path)):
            return False
        if not any(is_test_side(path) and _runtime(path) == runtime for path in self._change.tracked):
            self._reasons[source.path] = "the project has no test in its language"
        return source.path not in self._reasons

    def _watch(self, sources: list[SourceFile]) -> None:
        experiments = self._experiments
        # The first statement of every function too, to tell whether the tests reach the file at all.
        places = {s.path: sorted({*s.changed, *(each.entry for each in s.definitions)}) for s in sources}
        tracing = Tracing({s.path: [s.statements[place].point for place in places[s.path]] for s in sources})
        suites, reaches = experiments.suites, {source.path: Reach(source) for source in sources}
        asked = [
            experiments.start(each, "watching the lines", self._change.merged, tracing, _SLOWNESS) for each in suites
        ]
        fault = None if suites else "no gate reports its tests"
        loaded, unmapped = set[str](), set[str]()
        for suite, run in zip(suites, map(experiments.finish, asked), strict=True):
            events: Counter[str | None] = Counter()
            for trace in read_traces(results_folder(Path(run.folder))):
                events[trace.event] += 1
                loaded.update(trace.loaded)
                unmapped.update(trace.unmapped)
                for path, indexes in trace.absent.items():
                    reaches[path].absent.update(places[path][index] for index in indexes)
                for path, indexes in trace.ran.items():
                    for index in set(indexes):
                        reaches[path].add(places[path][index], suite, _tests_of(trace, path))
            fault = fault or _fault(run, events)
            self._note_doubts(suite, run, events)
        self.loaded |= {path for path in loaded & set(self._change.tracked) if _is_product(path)}
        for path, reach in reaches.items():
            if why := fault or self._why_unseen(path, loaded, unmapped):
                self._reasons[path] = why
            else:
                self.reaches[path] = reach

    def _why_unseen(self, path: str, loaded: set[str], unmapped: set[str]) -> str | None:
        """Why it would be wrong to say of a file that the tests never run it."""
        if path in unmapped:
            return "it is rewritten before it runs, with no source map"
        if path in loaded:
            return None
        stem = PurePosixPath(path).stem
        built = (other for other in loaded.difference(self._change.tracked) if _runtime(other) == _runtime(path))
        if any(PurePosixPath(other).stem == stem for other in built):
            return "the tests run a build of it that has no source map"
        if not any(_dialect(other) == _dialect(path) for other in self.loaded):
            return "the tests were not seen to load any source in its language"
        return None

    def _note_doubts(self, suite: ComparedGate, run: Run, events: Counter[str | None]) -> None:
        doubts = []
        if (killed := events["began"] - events["ended"]) > 0:
            doubts.append(f"processes that were killed, and could not be counted: {killed}")
        if broken := sorted(set(run.failing).difference(suite.after.failing)):
            doubts.append(f"some tests fail while their lines are watched: {listed(broken, 3)}")
        if not _fault(run, events):
            self.is_undercounted |= bool(doubts)
            self.unmeasured += doubts
        if events["no_children"]:
            self.unmeasured.append("child processes of Go tests are not counted")

    def _read_reports(self) -> Iterator[tuple[ComparedGate, dict[str, Hits]]]:
        for suite in self._experiments.gates if self._change.others else ():
            if files := kept_coverage_files(Path(suite.after.folder)):
                try:
                    yield suite, read_coverage(files, self._change.tracked)
                except Unreadable as fault:
                    reason = f"the coverage file of {suite.gate.name} {fault}"
                    self._reasons |= {file.path: reason for file in self._change.code if not _runtime(file.path)}

    def _take_from_reports(self, source: SourceFile) -> None:
        if not (found := [(suite, report) for suite, report in self._reports if source.path in report]):
            return
        counted = {line for _, report in found for line in report[source.path]}
        if source.unread:  # The report says which lines can run.
            lines = [Statement(line, 0, frozenset({line}), None, False) for line in sorted(counted)]
            source = replace(source, statements=lines)
        reach = self.reaches[source.path] = Reach(source)
        for place, statement in enumerate(source.statements):
            if not (own := sorted(statement.own_lines & counted)):
                reach.absent.add(place)
            for suite, report in found:
                if own and report[source.path].get(own[0]):
                    reach.add(place, suite, {EVERY_TEST})
        self.loaded |= {p for _, report in found for p, hits in report.items() if any(hits.values()) and _is_product(p)}

    def _explain_the_rest(self) -> None:
        paths = defaultdict(list)
        for source in self.sources:
            if source.path not in self.reaches:
                unread = source.unread and language_of(source.path) and f"it {source.unread}"
                paths[unread or self._reasons.get(source.path, _ANY_LANGUAGE)].append(source.path)
        self.unmeasured = list(dict.fromkeys([*self.unmeasured, *(f"{listed(paths[why], 3)}: {why}" for why in paths)]))


def _fault(run: Run, events: Counter[str | None]) -> str | None:
    """Why nothing can be learned from a watched run."""
    if run.verdict not in (Verdict.PASS, Verdict.FAIL) or not run.tests:
        return why_no_result(run)
    return "the project measures coverage itself, and writes no lcov or Cobertura file" if events["displaced"] else None


def _tests_of(trace: Trace, path: str) -> set[str]:
    if trace.test:
        return {trace.test}
    # Jest and Vitest run one file at a time, in a context or a process of its own.
    if _runtime(path) == "node" and any(map(is_test_file, trace.loaded)):
        return set(filter(is_test_side, trace.loaded))
    return {EVERY_TEST}


def _runtime(path: str) -> str | None:
    return _RUNTIMES.get(language_of(path) or "")


def _dialect(path: str) -> str | None:
    """TypeScript is apart from JavaScript, which may only be what it was compiled to."""
    return "typescript" if (language := language_of(path)) == "tsx" else language


def _is_product(path: str) -> bool:
    return is_product(path) and not is_test_side(path)


def tests_reaching(reach: Reach, line: int) -> dict[ComparedGate, Sequence[str] | None]:
    """The tests that run a line, or None for all of a gate's. There are none unless every statement on it runs."""
    places = [place for place, statement in enumerate(reach.source.statements) if line in statement.own_lines]
    if not all(place in reach.tests for place in places):
        return {}
    found: defaultdict[ComparedGate, set[str]] = defaultdict(set)
    for place in places:
        for suite, tests in reach.tests[place].items():
            found[suite] |= tests
    return {suite: None if EVERY_TEST in tests else sorted(tests) for suite, tests in found.items()}
