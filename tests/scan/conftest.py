import subprocess
from random import Random

import pytest

from agentdesk.git.run import git
from agentdesk.scan import prefilter
from agentdesk.scan.outgoing import scan
from benchmarks.scan_keys import generate
from tests.world import Repo


class Pushing(Repo):
    def is_plain(self, tip="HEAD", known=("--remotes=origin",), max_file_mb=5, artefacts=()):
        if git(self.path, "cat-file", "-t", tip) != "commit":
            return False  # The hook asks the prefilter about nothing else.
        command = prefilter.command([git(self.path, "rev-parse", tip)], list(known))
        return prefilter.is_plain(
            subprocess.check_output(["git", *command], cwd=self.path), max_file_mb, list(artefacts)
        )

    def scan(self, tip="HEAD", known=("--remotes=origin",), allow=(), max_file_mb=5, artefacts=()):
        """The full scan's findings. Every use also checks that the sieve would not have hidden them."""
        tips = [git(self.path, "rev-parse", tip)]
        findings = scan(self.path, tips, known, max_file_mb=max_file_mb, artefacts=artefacts, allow=allow)
        assert not (findings and self.is_plain(tip, known, max_file_mb, artefacts))
        return findings

    def messages(self, *args, **options):
        return [finding.message for finding in self.scan(*args, **options)]

    def publish(self):
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")


@pytest.fixture
def start(tmp_path):
    def start(*flags):
        project = Pushing(tmp_path / "café shop")
        project.path.mkdir()
        project.git("init", "-q", *flags)
        return project

    return start


@pytest.fixture
def project(start):
    project = start()
    project.commit({"app.py": "print('hello')\n"})
    project.publish()
    return project


@pytest.fixture
def secret():
    random = Random(7)
    return lambda kind="GitHub classic": generate(kind, random)
