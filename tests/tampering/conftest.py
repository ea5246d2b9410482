import subprocess

import pytest

from agentdesk.config.schema import Config, Gate
from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.git.run import git
from agentdesk.tampering.find import MergeUnderTest, find_shortcuts
from tests.tampering.kit import spelled

OUTCOMES = {"!": CaseOutcome.FAILED, "~": CaseOutcome.SKIPPED}


def report(ids):
    """An id that starts with ! failed, and one with ~ was skipped."""
    if ids is None or hasattr(ids, "reason"):
        return ids
    return [Case(id_.lstrip("!~"), OUTCOMES.get(id_[0], CaseOutcome.PASSED)) for id_ in ids]


class Search:
    """Looks for shortcuts between two real commits, given what the gate reported on each."""

    def __init__(self, repo):
        self.repo = repo
        self.hybrids = []
        self.notes = ""

    def __call__(self, old, new, *, run="true", edit=(), before=("a",), after=("a",), hybrid=("a",)):
        """`new` holds the changes, with None for a deleted file."""
        stream = self._commit("before", old) + self._commit("after", old | new)
        subprocess.run(["git", "-C", self.repo, "fast-import", "--quiet", "--force"], input=stream, check=True)

        def run_gates(commit):
            self.hybrids.append(commit)
            return {"unit": report(hybrid)}

        config = Config((Gate("unit", run),))
        cases = {"unit": report(before)}, {"unit": report(after)}
        findings = find_shortcuts(MergeUnderTest(self.repo, "before", "after", config, edit, *cases, run_gates))
        assert all(finding.severity != "refuse" for finding in findings)
        self.notes = spelled(findings, "note")
        return spelled(findings)

    def _commit(self, branch, files):
        stream = f"reset refs/heads/{branch}\ncommit refs/heads/{branch}\ncommitter T <t@t> 0 +0000\ndata 0\n"
        for path, text in files.items():
            if text is not None:
                stream += f"M 100644 inline {path}\ndata {len(text.encode())}\n{text}\n"
        return stream.encode()


@pytest.fixture
def search(tmp_path):
    git(tmp_path, "init", "--template=", "café shop")
    return Search(tmp_path / "café shop")
