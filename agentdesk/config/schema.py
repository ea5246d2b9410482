"""Every key of the config. A key that is not here is an error."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta, Struct

Text = Annotated[str, Meta(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
Name = Annotated[str, Meta(pattern=r"^\w[\w\u0300-\u036f .:/+-]{0,63}\Z")]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Occasion = Literal["commit", "land", "push"]
Method = Literal["merge", "squash", "rebase"]
FindingLevel = Literal["ask", "note", "off"]
AgentsOnMain = Literal["refuse", "alarm", "off"]

# The rules of git-check-ref-format, and no braces, which would be a placeholder that we do not know.
_NOT_IN_A_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\{}]|\.\.|//|^[-/.]|/\.|\.lock(/|$)|[/.]$")


def _stay_inside(key: str, patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        path = PurePosixPath(pattern)
        if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
            raise ValueError(f"`{key}` takes paths inside the worktree, and {pattern!r} is not one")


def _must_be_globs(key: str, globs: tuple[str, ...]) -> None:
    for glob in globs:
        from pathspec import GitIgnoreSpec  # Most configs have none, and every command reads the config.

        try:
            GitIgnoreSpec.from_lines([glob], backend="simple")
        except (ValueError, re.error):
            raise ValueError(f"`{key}` takes lines like those of a .gitignore, and {glob!r} is not one") from None


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Metric(Table, frozen=True):
    name: Name
    pattern: Text
    better: Literal["higher", "lower"]
    tolerance: Annotated[float, Meta(ge=0, le=1e18)] = 0

    def __post_init__(self) -> None:
        try:
            re.compile(self.pattern)
        except re.error as error:
            raise ValueError(f"`pattern` is not a regular expression: {error}") from None


class Gate(Table, frozen=True):
    name: Name
    run: Text
    report: Literal["auto", "junit", "tap", "libtest", "go"] | None = None
    report_files: tuple[Text, ...] = ()
    stall_seconds: Positive = 120
    timeout_seconds: Positive = 1800
    requires: Text | None = None
    lock: Name | None = None
    paths: tuple[Text, ...] = ()
    when: tuple[Occasion, ...] = ("commit", "land", "push")
    metric: tuple[Metric, ...] = ()
    products: tuple[Text, ...] = ()

    def __post_init__(self) -> None:
        _stay_inside("report_files", self.report_files)
        _stay_inside("paths", tuple(glob.removeprefix("!") for glob in self.paths))
        _stay_inside("products", self.products)
        if self.report_files and self.report in (None, "auto"):
            raise ValueError("`report_files` needs `report`, to say what kind of report they hold")


class WorktreeTable(Table, frozen=True):
    copy: tuple[Text, ...] = ()
    setup: Text | None = None
    teardown: Text | None = None
    folder: Text | None = None
    setup_paths: tuple[Text, ...] | None = None
    incremental: tuple[Text, ...] = ()
    branch: Text = "card/{id}"

    def __post_init__(self) -> None:
        if self.branch.count("{id}") != 1 or _NOT_IN_A_BRANCH.search(self.branch.replace("{id}", "x")):
            raise ValueError('`branch` takes a branch\'s name with one {id} in it, such as "feature/{id}"')
        _stay_inside("copy", self.copy)
        _stay_inside("setup_paths", tuple(glob.removeprefix("!") for glob in self.setup_paths or ()))
        _stay_inside("incremental", self.incremental)
        if self.setup_paths is not None and not self.setup:
            raise ValueError("`setup_paths` needs a `setup`, whose inputs it names")


class BenchTable(Table, frozen=True):
    parallel: Annotated[int, Meta(ge=1, le=64)] | None = None
    keep_days: Positive = 14
    audit: bool = True


class LogsTable(Table, frozen=True):
    files: tuple[Text, ...] = ()
    budget_mb: Positive = 500

    def __post_init__(self) -> None:
        _stay_inside("files", self.files)


class PushTable(Table, frozen=True):
    ungated: tuple[Text, ...] = ()


class LandTable(Table, frozen=True):
    method: Method = "merge"
    via: Literal["trunk", "branch"] = "trunk"
    approval: Literal["ask", "auto"] = "ask"


class ForgeTable(Table, frozen=True):
    kind: Literal["github", "gitea"]
    url: Text | None = None
    merge: Method | None = None

    def __post_init__(self) -> None:
        if self.url and not re.fullmatch(r"https?://[\w.:\[\]-]+(?:/[\w./~%-]*)?", self.url, re.ASCII):
            raise ValueError("`url` takes an address such as https://git.example.org, with no password in it")


class FindingsTable(Table, frozen=True):
    """Each kind of finding that need not be asked about. One that is left out is asked until the person opts out."""

    config_changed: FindingLevel | None = None
    data_removed: FindingLevel | None = None
    flaky: FindingLevel | None = None
    hollow_test: FindingLevel | None = None
    outside_edit_set: FindingLevel | None = None
    silenced: FindingLevel | None = None
    suspect_code: FindingLevel | None = None
    test_removed: FindingLevel | None = None
    test_rewritten: FindingLevel | None = None
    test_skipped: FindingLevel | None = None
    untested: FindingLevel | None = None


class ProofTable(Table, frozen=True):
    enabled: bool = True
    timeout_seconds: Positive | None = None
    defect_seconds: Annotated[float, Meta(ge=0, le=1e6)] = 30


class QueueTable(Table, frozen=True):
    agent: Name | None = None
    parallel: Annotated[int, Meta(ge=1, le=64)] = 3
    backoff_seconds: Positive = 2


class VetTable(Table, frozen=True):
    evaluator: Name | None = None
    cutter: Name | None = None
    rounds: Annotated[int, Meta(ge=1, le=10)] = 3


class ReviewTable(Table, frozen=True):
    panel: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=16)]
    skeptic: Name | None = None
    same_family: bool = False
    timeout_seconds: Positive = 900


class GuardTable(Table, frozen=True):
    agents_on_main: AgentsOnMain = "refuse"


class ScanTable(Table, frozen=True):
    max_file_mb: Positive = 5
    artefacts: tuple[Text, ...] = ()
    allow: tuple[Text, ...] = ()

    def __post_init__(self) -> None:
        _must_be_globs("artefacts", self.artefacts)
        _must_be_globs("allow", self.allow)


class AgentTable(Table, frozen=True):
    run: Text | None = None
    family: Name | None = None
    cli: Name | None = None
    model: Text | None = None
    args: tuple[Text, ...] = ()
    fallback: tuple[Name, ...] = ()
    stall_seconds: Positive = 900
    timeout_seconds: Positive | None = None

    def __post_init__(self) -> None:
        if self.run and (self.cli or self.model or self.args):
            raise ValueError("`run` is the whole command, so it takes no `cli`, `model` or `args`")


class CapTable(Table, frozen=True):
    usd: Positive | None = None
    tokens: Annotated[int, Meta(gt=0)] | None = None


class Config(Table, frozen=True):
    gate: tuple[Gate, ...]
    trunk: Text | None = None
    remote: Text | None = None
    worktree: WorktreeTable = WorktreeTable()
    bench: BenchTable = BenchTable()
    logs: LogsTable = LogsTable()
    push: PushTable = PushTable()
    land: LandTable = LandTable()
    forge: ForgeTable | None = None
    findings: FindingsTable = FindingsTable()
    proof: ProofTable = ProofTable()
    queue: QueueTable = QueueTable()
    vet: VetTable = VetTable()
    review: ReviewTable | None = None
    guard: GuardTable = GuardTable()
    scan: ScanTable = ScanTable()
    agent: dict[str, AgentTable] = {}
    cap: CapTable = CapTable()

    def __post_init__(self) -> None:
        names = [gate.name for gate in self.gate]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two gates have the `name` {twice!r}")

    def gates_for(self, occasion: Occasion) -> list[Gate]:
        return [gate for gate in self.gate if occasion in gate.when]
