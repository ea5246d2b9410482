"""The benchmark that replays a history, run as its user would."""

import json
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("mode", ["--no-gates", pytest.param("--notes", marks=pytest.mark.slow)])
def test_each_commit_is_listed_with_what_was_asked(plain, tmp_path, mode):
    (config := tmp_path / "gates.toml").write_text('[[gate]]\nname = "unit"\nrun = "true"\n')
    plain.commit({"a.py": "def total(lines):\n    raise NotImplementedError\n"})
    plain.commit({"notes.txt": "Tea\n"})
    arguments = [".", "HEAD~2..", "--config", str(config), "--json", mode]

    done = plain.run("env", f"PYTHONPATH={ROOT}", sys.executable, "-m", "benchmarks.replay", *arguments)

    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [result["outcome"] for result in results] == ["asked", "landed"]
    assert "suspect_code" in [finding["kind"] for finding in results[0]["findings"]]
    assert "2 commits: 1 landed, 1 asked" in done.stderr
