"""A new card takes a bench's install only where that is what its own setup would make.

Here `cp` copies where it is asked to clone, so that any file system will do.
"""

import ctypes
import os
import shutil
from pathlib import Path, PurePosixPath
from types import SimpleNamespace

import pytest

from agentdesk import system
from agentdesk.cards.make import make_card
from agentdesk.isolation.clones import discard_installs, keep_install, offer_install, only_installs, take_install
from agentdesk.project import Project
from agentdesk.recovery.prune import prune_benches
from agentdesk.setup.detect import node
from agentdesk.setup.detect.project import setup_in
from tests.world import Repo


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a shell script on PATH. `cp` is there already."""
    (folder := tmp_path / "bin").mkdir()

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    write("cp", f'shift 2; exec {shutil.which("cp")} -a "$@"')
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return write


@pytest.mark.slow
def test_a_card_gets_the_install_of_its_own_tree_and_nothing_that_a_gate_wrote(repo, gated, program, tmp_path):
    program("yarn", f"echo >> {tmp_path}/setups; mkdir node_modules; cat yarn.lock > node_modules/version")
    table = "[worktree]\nsetup = 'yarn install'\nsetup_paths = ['yarn.lock']\ncopy = ['.npmrc']"
    repo.gate("echo gate > node_modules/version", before=table)
    repo.commit({"yarn.lock": "1", ".gitignore": "node_modules\n.npmrc\n", "src/a.js": "1"})

    def new_card():
        """Its version, and how many setups there have been."""
        card = make_card(Project.open(repo.path), "Work")
        assert (card.state, card.reason) == ("open", None)
        version = Path(card.path, "node_modules/version")
        found = version.read_text(), len((tmp_path / "setups").read_text())
        version.write_text("card")
        return found

    gated()
    assert [new_card(), new_card()] == [("1", 1), ("1", 1)]
    repo.commit({"src/a.js": "2"})
    gated()
    assert new_card() == ("1", 1)
    repo.commit({"yarn.lock": "2"})
    assert new_card() == ("2", 2)
    gated()
    assert new_card() == ("2", 3)
    repo.write({".npmrc": "omit=dev"})
    assert new_card() == ("2", 4)
    project = Project.open(repo.path)
    assert len(list(project.worktrees_dir.glob("install-*"))) == 1
    prune_benches(project, every=True)
    assert not list(project.worktrees_dir.glob("install-*"))


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """A bench with an install, and a card of the same tree."""
    main = Repo(tmp_path / "main")
    main.path.mkdir()
    main.git("init", "-q")
    main.commit({".gitignore": "node_modules", "web/package.json": '{"dependencies": {}}'})
    bench, card = tmp_path / "benches/1", tmp_path / "cards/a"
    for path in (bench, card):
        main.git("worktree", "add", "-q", "--detach", path)
    Repo(bench).write({"node_modules/a/cli.js": "a", "web/node_modules/b/index.js": "b"})
    (bench / "node_modules/web").symlink_to("../web")
    monkeypatch.setattr(system, "clone", copy)

    def keep(*more):
        keep_install(tmp_path, bench, "npm ci", ["node_modules", "web/node_modules", *more])
        offer_install(tmp_path, bench, main.head("HEAD^{tree}"), "npm ci", "")

    return SimpleNamespace(bench=bench, card=card, keep=keep, take=lambda: take_install(tmp_path, card, "npm ci", str))


def copy(source, target):
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy(source, target)


def fail_midway(source, target):
    target.mkdir()
    raise OSError("no space")


def test_every_folder_is_taken_and_a_workspaces_link_leads_into_the_card(pair):
    pair.keep()
    assert pair.take()
    assert (pair.card / "node_modules/web").resolve() == pair.card / "web"
    assert (pair.card / "web/node_modules/b/index.js").read_text() == "b"
    assert not pair.take()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda bench: (bench / "node_modules/a/link").symlink_to(bench / "web"),
        lambda bench: (bench / "node_modules/a/link").symlink_to("../../../library"),
        lambda bench: (bench / "web/node_modules/b/addon.node").write_bytes(b"\0\xff" + bytes(bench / "lib")),
        lambda bench: (bench / "web/package.json").write_text('{"scripts": {"postinstall" : "createdb"}}'),
        lambda bench: (bench / "web/package.json").write_text('{"scripts": {"prepare": "husky"}}'),
    ],
)
def test_what_cannot_be_moved_or_did_more_than_install_is_not_kept(pair, spoil, tmp_path):
    spoil(pair.bench)
    pair.keep()
    assert not pair.take()
    assert not list(tmp_path.glob("install-*"))


def test_a_setup_that_made_something_else_is_not_kept(pair):
    (pair.bench / "dist").mkdir()
    pair.keep("dist")
    assert not pair.take()


def test_a_card_with_changes_needs_its_setup(pair):
    pair.keep()
    (pair.card / "web/package.json").write_text("{}")
    assert not pair.take()


def test_a_file_system_that_cannot_clone_is_asked_once_and_keeps_nothing(pair, monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr(system, "clone", lambda source, target: (asked.append(source), fail_midway(source, target)))
    pair.keep()
    assert (pair.take(), asked, list(tmp_path.glob("install-*"))) == (False, [pair.bench / ".git"], [])


def test_a_clone_that_fails_leaves_nothing_in_the_card(pair, monkeypatch):
    pair.keep()
    monkeypatch.setattr(system, "clone", fail_midway)
    assert not pair.take()
    assert not (pair.card / "node_modules").exists()


def test_a_discard_lets_a_card_finish_its_clone_and_offers_no_more(pair, monkeypatch, tmp_path):
    pair.keep()
    monkeypatch.setattr(system, "clone", lambda source, target: (discard_installs(tmp_path), copy(source, target)))
    assert pair.take()
    assert (pair.card / "node_modules/a/cli.js").read_text() == "a"
    assert not list(tmp_path.glob("install-*/serves"))
    discard_installs(tmp_path)
    assert not list(tmp_path.glob("install-*"))


@pytest.mark.parametrize("installer", [node._NPM, node._YARN])
def test_the_setups_that_init_writes_only_install(installer):
    for command in (*node._installs(installer, "lock"), *node._installs(installer, None)):
        assert only_installs(f"{command} && {setup_in(PurePosixPath('my app'), command)}"), command


@pytest.mark.parametrize(
    "setup",
    ["npm ci && createdb", "npm ci; make", "npm ci\nmake", "npm ci & x", "npm ci --tag=$AGENTDESK_SLOT", "make", ""],
)
def test_any_other_setup_must_run(setup):
    assert not only_installs(setup)


def test_a_clone_that_the_system_refuses_is_an_error(monkeypatch, program, tmp_path):
    program("cp", 'echo "$@" >&2; exit 1')
    monkeypatch.setattr(system, "NAME", "linux")
    with pytest.raises(OSError, match="--reflink=always"):
        system.clone(tmp_path / "a", tmp_path / "b")
    monkeypatch.setattr(system, "NAME", "darwin")
    monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: SimpleNamespace(clonefile=lambda *_: -1))
    with pytest.raises(OSError, match="cannot clone"):
        system.clone(tmp_path / "a", tmp_path / "b")
