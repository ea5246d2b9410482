"""What the search for shortcuts is given."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.config.schema import Config
from agentdesk.gates.reports.cases import Case


class MergeUnderTest(Struct, frozen=True):
    repo: Path
    before: str
    """The trunk's commit."""
    after: str
    """The merged commit."""
    config: Config
    edit: tuple[str, ...]
    """The card's globs. With none, it may change any file."""
    before_cases: Mapping[str, Sequence[Case]]
    after_cases: Mapping[str, Sequence[Case]]
    run_gates: Callable[[str], Mapping[str, Sequence[Case] | None]]
    """Runs the gates on a commit. A gate that was BLOCKED has None."""
