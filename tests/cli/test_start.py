"""What a command and a supervisor pay before they begin: the modules that they import, and the gits that they start."""

import re
import subprocess
import sys

import pytest

# Each of these takes longer to import than the work that `status` or a supervisor has to do.
NEVER_AT_START = {
    *("acp", "git", "httpx", "kingfisher_sdk", "markdown_it", "mcp", "pathspec", "pydantic", "tree_sitter"),
    *("pygments", "rich", "textual", "watchdog", "yaml", "asyncio", "ssl", "http", "email", "importlib.metadata"),
    *("agentdesk.desk", "agentdesk.setup", "agentdesk.stats", "agentdesk.vetting", "agentdesk.tampering.find"),
    *("agentdesk.proof.measure", "agentdesk.agents.worker"),
}
NOR_IN = {
    "cli.status": {
        *("agentdesk.gates.bench.checkout", "agentdesk.gates.reports.read", "agentdesk.git.remote", "agentdesk.scan"),
        *("agentdesk.landing.land", "agentdesk.logs.failure", "agentdesk.queue", "agentdesk.review"),
        *("agentdesk.syntax", "agentdesk.tampering", "agentdesk.agents.runtime", "agentdesk.gates.progress"),
        *("agentdesk.proof", "tempfile", "click", "psutil"),
    },
    "cli.work.landing": {"agentdesk.gates.collect.collector", "agentdesk.status.survey", "agentdesk.tampering.suite"},
    "gates.supervisor": {
        *("click", "agentdesk.agents", "agentdesk.guard", "agentdesk.landing", "agentdesk.proof", "agentdesk.scan"),
        *("agentdesk.status", "agentdesk.syntax.tree"),
    },
}


@pytest.mark.parametrize("module", NOR_IN)
def test_what_is_slow_to_import_waits_until_it_is_needed(module):
    code = f"import sys, agentdesk.{module}; print(*sys.modules)"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert f"agentdesk.{module}" in imported
    assert imported & (NEVER_AT_START | NOR_IN[module]) == set()


def test_status_starts_one_git_for_each_clean_worktree_and_few_others(repo, tmp_path):
    def gits():
        repo.cli("status")
        (trace := tmp_path / "trace").write_text("")
        repo.cli("status", env={"GIT_TRACE": trace})
        return trace.read_text().count("built-in: git ")

    alone = gits()
    for name in "abc":
        repo.git("worktree", "add", tmp_path / name)
    assert gits() == alone + 3
    assert alone <= 14  # Newer git is also asked its version.


@pytest.mark.parametrize("flags", [[], ["--short"], ["--json"], ["--short", "--json"]])
def test_status_says_the_same_with_and_without_the_parser(repo, flags):
    def said(*end):
        # The time since the last commit moves on, and so do the processes.
        return re.sub(r"[\d.]+|\s+", "", repo.cli("status", *flags, *end).stdout)

    assert said() == said("--") != ""
