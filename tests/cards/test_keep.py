"""What is kept of a worktree's ignored files, and for how long."""

import os
from pathlib import Path

import pytest

from tests.guard.shop import files_in


def test_folders_that_a_tool_fills_are_not_kept_even_if_they_ignore_themselves(repo):
    work = repo.card("work")
    work.commit({"venv/source.py": ""})
    work.write({"venv/.env": "mine", "env/pyvenv.cfg": "", "env/bin/python": "", "api/.ruff_cache/data": ""})
    work.write({"env/.gitignore": "*", "api/.ruff_cache/.gitignore": "*"})

    kept = Path(repo.json("drop", "work")["card"]["kept_folder"])

    assert list(files_in(kept)) == ["venv/.env"]


@pytest.mark.slow
def test_build_output_is_said_to_be_kept_and_is_the_only_thing_ever_pruned(repo, tmp_path):
    side = repo.worktree("side")
    repo.git("merge", "-q", side.commit({".gitignore": ".env\ndist/\n.next/\nbuild/\n"}))
    repo.git("push", "-q")
    side.write({"dist/app.js": os.urandom(10**6), ".next/page": "", ".env": "mine", "build/tool/.git/HEAD": ""})
    (worktree,) = repo.json("tidy", "--dry-run")["worktrees"]
    assert worktree["bytes"] < 10**6 < worktree["kept_bytes"]

    assert "1.0 MB more, of ignored files, is kept in" in repo.cli("tidy", "--yes").stdout

    (kept,) = tmp_path.glob("*.agentdesk/kept/side")
    repo.cli("recover")
    assert ".build-output/dist/app.js" in files_in(kept)
    os.utime(kept / ".build-output", (0, 0))
    repo.cli("recover")
    assert sorted(files_in(kept)) == [".env", "build/tool/.git/HEAD"]
