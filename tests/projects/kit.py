"""What the tests of real projects share: the documented configs, and the real tools."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.world import Repo

RECIPES = Path(__file__).parents[2] / "docs/recipes.md"
# As it was before each test's was emptied.
OUTSIDE = dict(os.environ)


def recipe(heading):
    section = RECIPES.read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.search(r"```toml\n(.*?)```", section, re.DOTALL)[1]


def need(monkeypatch, *programs):
    for program in programs:
        if not (found := shutil.which(program, path=OUTSIDE["PATH"])):
            pytest.skip(f"{program} is not installed")
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(found).parent}")


def set_up(repo, config, files=None):
    repo.commit({".agentdesk.toml": config, **(files or {})})
    repo.git("push", "-q")
    repo.cli("init", "--yes")


def clone(remote, path, *flags):
    Repo(remote.path.parent).git("clone", "-q", *flags, remote.path.as_uri(), path)
    return Repo(path)


def lands(repo, id_):
    reply = repo.json("land", id_)
    return reply["card"]["state"] == "done" and reply["remote_sha"] == repo.head()


def gates(repo, *args, exits=0):
    return {gate["name"]: gate for gate in repo.json("gate", *args, exits=exits)["gates"]}


def bench_of(repo):
    return repo.path.with_name(f"{repo.path.name}.agentdesk") / "benches/1"
