"""Our hooks beside other people's: plain scripts, and the real husky, lefthook, pre-commit and git-lfs."""

import os
import shutil
from pathlib import Path

import pytest

from agentdesk.errors import Blocked
from agentdesk.guard.install.hooks import Hooks
from agentdesk.guard.install.older_git import UNUSED, _is_older, older_git
from agentdesk.project import Project
from agentdesk.setup.install import install, must_serve_every_git
from tests.world import AGENT, GATES, GIT_VERSION, RED

BY_CONFIG = GIT_VERSION >= (2, 54)
only_older_git = pytest.mark.skipif(BY_CONFIG, reason="this git has config-defined hooks")

# Looked for now, since each test gets a narrow PATH.
TOOLS = {name: shutil.which(name) for name in ("husky", "node", "lefthook", "pre-commit", "git-lfs")}
RECORD = 'echo "$0 $*" >> "$HOME/ran"; cat >> "$HOME/ran"; test ! -e "$HOME/object"\n'
JOB = """sh -c 'echo %s >> "$HOME/ran"'"""
LEFTHOOK = "".join(f"{hook}:\n  jobs:\n    - run: {JOB % hook}\n" for hook in ("pre-commit", "pre-push"))
PRE_COMMIT = "default_install_hook_types: [pre-commit, pre-push]\nrepos:\n- repo: local\n  hooks:\n" + "".join(
    f"  - id: {hook}\n    name: {hook}\n    entry: {JOB % hook}\n    language: system\n    stages: [{hook}]\n"
    for hook in ("pre-commit", "pre-push")
)
# Each manager's files, and the command that installs it.
MANAGERS = {
    "husky": ({f".husky/{hook}": JOB % hook for hook in ("pre-commit", "pre-push")}, "husky"),
    "lefthook": ({"lefthook.yml": LEFTHOOK}, "lefthook install"),
    "pre-commit": ({".pre-commit-config.yaml": PRE_COMMIT}, "pre-commit install"),
}


@pytest.fixture
def ready(plain):
    """With its config pushed, and `init` yet to run."""
    plain.commit({".agentdesk.toml": GATES})
    plain.git("push", "-q")
    return plain


@pytest.fixture
def need(tmp_path, monkeypatch):
    def put_on_path(name):
        if not TOOLS[name]:
            pytest.skip(f"{name} is not on PATH")
        (tmp_path / "tools").mkdir()
        for tool in filter(TOOLS.get, (name, "node")):
            (tmp_path / "tools" / tool).symlink_to(TOOLS[tool])
        monkeypatch.setenv("PATH", f"{tmp_path / 'tools'}:{os.environ['PATH']}")

    return put_on_path


def add_hook(path, body=RECORD, shebang="#!/bin/sh\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(shebang + body)
    path.chmod(0o755)


def ran():
    """What their hooks recorded since the last look."""
    record = Path.home() / "ran"
    lines = record.read_text().splitlines() if record.exists() else []
    record.unlink(missing_ok=True)
    return lines


def contents(*paths):
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return {file: (file.read_bytes(), file.stat().st_mode) for file in files}


def problem(repo):
    found = Hooks(Project.open(repo.path)).problem()
    return found and f"{found.message}. {found.hint}"


def assert_refuses_red(tree):
    tree.commit(RED)
    push = tree.git("push", "origin", "HEAD", check=False)
    assert push.returncode != 0
    assert "unit: FAIL" in push.stderr


def with_hooks_out_of_the_way(repo, command):
    """The line that the docs give."""
    repo.run("sh", "-c", f"agentdesk uninstall && {command}; agentdesk init")


@pytest.mark.slow
@pytest.mark.parametrize("where", ["default", "local", "relative", "global"])
def test_an_earlier_hook_gets_its_arguments_and_input_and_has_its_say(ready, where):
    folders = {"default": ready.path / ".git/hooks", "relative": ready.path / "githooks"}
    folder = folders.get(where, Path.home() / "shared hooks")
    add_hook(folder / "pre-push")
    add_hook(folder / "post-checkout")
    add_hook(folder / "post-commit", shebang="")
    if where == "relative":
        ready.git("add", "githooks")
        ready.git("commit", "-qm", "Hooks")
    if where != "default":
        value = {"local": folder, "relative": "githooks", "global": "~/shared hooks"}[where]
        ready.git("config", "--global" if where == "global" else "--local", "core.hooksPath", value)
    side = ready.worktree("side")
    untouched = [folder, ready.path / ".git/hooks", Path.home() / ".gitconfig"]
    before, config = contents(*untouched), contents(ready.path / ".git/config")

    assert ready.json("init")["chained"] == ["post-checkout", "post-commit", "pre-push"]

    for tree, branch in ((ready, "main"), (side, "side")):
        ran()
        tree.git("commit", "-q", "--allow-empty", "-m", branch)
        tree.git("checkout", "-q", branch)
        tree.git("push", "origin", f"{branch}:refs/heads/from-{branch}")
        tip, lines = tree.head(), ran()
        home = tree.path / "githooks" if where == "relative" else folder
        assert [str(tree.path / line) for line in lines[:3]] == [
            f"{home}/post-commit ",
            f"{home}/post-checkout {tip} {tip} 1",
            f"{home}/pre-push origin {ready.remote.path}",
        ]
        assert lines[3:] == [f"refs/heads/{branch} {tip} refs/heads/from-{branch} {'0' * 40}"]
    (Path.home() / "object").touch()
    assert ready.git("push", "origin", "main", check=False).returncode != 0
    assert side.git("checkout", "-q", "side", check=False).returncode != 0

    assert contents(*untouched) == before
    ready.cli("uninstall")
    assert contents(*untouched, ready.path / ".git/config") == before | config


def test_a_hook_added_after_init_runs_or_is_noticed(repo):
    add_hook(repo.path / ".git/hooks/pre-commit")
    repo.commit({"a": ""})
    assert len(ran()) == 1
    assert problem(repo) is None

    add_hook(repo.path / ".git/hooks/reference-transaction")
    add_hook(repo.path / ".git/hooks/post-commit")
    if not BY_CONFIG:
        assert "post-commit hook in" in repo.cli("history").stderr
        repo.cli("init")
    ran()
    tip = repo.commit({"b": ""})
    lines = ran()
    assert lines[-1].endswith("/post-commit ")
    assert sum(line.endswith(f"{tip} refs/heads/main") for line in lines) >= 2


def test_an_empty_hooks_path_runs_nothing_from_the_top_of_the_tree(ready):
    ready.git("config", "core.hooksPath", "")
    add_hook(ready.path / "pre-commit")
    ready.cli("init")

    assert_refuses_red(ready)
    assert ran() == []


@pytest.mark.slow
@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize("name", MANAGERS)
def test_a_real_hook_manager_keeps_working(ready, need, name, order):
    need(name)
    files, command = MANAGERS[name]
    ready.commit(files)
    if order == "before":
        ready.run(*command.split())
    ready.cli("init")
    if order == "after" and (BY_CONFIG or name == "husky"):
        ready.run(*command.split())
        assert bool(problem(ready)) is not BY_CONFIG
        ready.cli("init")
    elif order == "after":
        refused = ready.run(*command.split(), check=False)
        assert "core.hooksPath" in refused.stdout + refused.stderr
        assert problem(ready) is None
        with_hooks_out_of_the_way(ready, command)

    side = ready.worktree("side")
    if name == "husky":
        side.run("husky")  # as `npm install` does, since each worktree needs its own .husky/_
    ran()
    for tree in (ready, side):
        tree.commit({"checks/tax": "ok"}, tree.path.name)
        tree.git("push", "origin", "HEAD")
        assert ran() == ["pre-commit", "pre-push"]
    assert_refuses_red(side)
    assert problem(ready) is None
    assert ready.git("status", "--porcelain").stdout == ""


@pytest.mark.slow
@only_older_git
def test_lefthook_forced_into_our_folder_is_moved_home(ready, need):
    need("lefthook")
    ready.commit(MANAGERS["lefthook"][0])
    ready.cli("init")
    ready.run("lefthook", "install", "--force")

    assert "another tool wrote" in problem(ready)
    assert "Moved another tool's pre-push hook" in ready.cli("init").stdout

    ready.commit({"checks/tax": "ok"})
    ready.git("push")
    assert ran() == ["pre-commit", "pre-push"]
    assert_refuses_red(ready)


@pytest.mark.slow
@pytest.mark.parametrize("order", ["before", "after", "by itself"])
def test_git_lfs_still_uploads_its_objects(ready, need, order):
    need("git-lfs")
    ready.git("lfs", "install", "--skip-repo")
    if order == "before":
        ready.git("lfs", "install")
    ready.cli("init")
    if order == "after" and ready.git("lfs", "install", check=False).returncode != 0:
        assert not BY_CONFIG
        with_hooks_out_of_the_way(ready, "git lfs install")
    ready.commit({".gitattributes": "*.psd filter=lfs -text\n"})

    for number, tree in enumerate((ready, ready.worktree("side")), 1):
        tree.commit({"cover.psd": f"picture {number}"})
        tree.git("push", "origin", "HEAD")
        assert len(contents(ready.remote.path / "lfs/objects")) == number
    assert_refuses_red(ready)
    assert problem(ready) is None


@pytest.mark.slow
def test_tampering_is_noticed_and_init_mends_it(repo):
    ours = repo.path / ".git/agentdesk/hooks"
    intact = contents(ours)
    tamperings = {
        "rm linked/pre-push": "pre-push hook was removed",
        "rm -r main": "hook was removed",
        "rm python.sh": "no longer where the hooks look for it",
        "chmod -x main/post-checkout": "post-checkout hook is no longer executable",
        "echo 'exit 0' >> main/pre-push": "pre-push hook was changed",
        "echo 'exit 0' > linked/pre-push": "another tool wrote its pre-push hook",
        "git config --unset include.path": "no longer named in git's config",
    }
    if not BY_CONFIG:
        tamperings["printf '[core]\\nhooksPath = /dev/null\\n' >> ../../config"] = "leads to /dev/null, past our hooks"
    for command, noticed in tamperings.items():
        repo.run("sh", "-c", f"cd .git/agentdesk/hooks && {command}")
        assert noticed in problem(repo), command
        repo.cli("init")
        assert problem(repo) is None, command
        assert "hooksPath" in command or contents(ours) == intact, command
    assert_refuses_red(repo)

    (ours / "linked/pre-push").unlink()
    for command in ("status", "history"):
        told = repo.cli(command)
        assert "Mend the hooks with: agentdesk init" in told.stdout + told.stderr


def test_a_hook_that_stepped_aside_and_never_came_back_is_noticed(repo, monkeypatch):
    hook = repo.path / ".git/agentdesk/hooks/main/reference-transaction"
    hook.rename(hook.with_suffix(".aside"))
    assert problem(repo) is None

    monkeypatch.setattr("agentdesk.guard.install.hooks._LONGEST_FETCH_SECONDS", -1)

    assert "reference-transaction hook was removed" in problem(repo)


def test_a_worktrees_own_config_is_noticed_with_a_fix_that_works(repo):
    side = repo.worktree("side")
    repo.git("config", "extensions.worktreeConfig", "true")
    switch = ("hook.agentdesk-pre-push.enabled", "no") if BY_CONFIG else ("core.hooksPath", "/dev/null")

    for tree in (repo, side):
        tree.git("config", "--worktree", *switch)
        error = repo.json("init", exits=3)["error"]
        assert "config.worktree keeps our hooks from running" in error["message"]
        repo.run("sh", "-c", error["hint"].split(": ", 1)[1])
        assert problem(repo) is None
    assert_refuses_red(side)


def test_a_strangers_hook_is_never_moved_into_a_shared_folder(ready):
    shared = Path.home() / "shared"
    shared.mkdir()
    shutil.rmtree(ready.path / ".git/hooks")
    (ready.path / ".git/hooks").symlink_to(shared)
    ready.cli("init")
    add_hook(ready.path / ".git/agentdesk/hooks/main/pre-push")

    assert "set-aside/pre-push.1" in ready.cli("init").stdout

    assert list(shared.iterdir()) == []
    assert RECORD in (ready.path / ".git/agentdesk/set-aside/pre-push.1").read_text()


@pytest.mark.parametrize("ending", ["# a remark\n", "[include]\n\tpath = other\n", "[user]\r\n\tname = No newline"])
def test_uninstall_puts_back_every_byte(ready, ending):
    config = ready.path / ".git/config"
    config.write_bytes(config.read_bytes() + ending.encode())
    config.chmod(0o640)
    before = contents(config, ready.path / ".git/hooks")
    ready.cli("init")

    ready.cli("uninstall")

    assert contents(config, ready.path / ".git/hooks") == before


def test_uninstall_is_for_the_person_and_keeps_what_was_configured_since(repo):
    repo.git("config", "--add", "include.path", "mine")
    repo.git("config", "shop.colour", "red")

    assert "may not uninstall" in repo.json("uninstall", env=AGENT, exits=1)["error"]["message"]
    assert_refuses_red(repo)

    repo.cli("uninstall")
    repo.cli("uninstall")
    left = repo.git("config", "--local", "--get-regexp", "include|shop|hook").stdout
    assert left == "include.path mine\nshop.colour red\n"
    repo.git("push")
    repo.cli("init")
    assert repo.alarms() == []


@pytest.mark.slow
def test_hooks_for_every_git_hold_under_the_systems_git_too(ready):
    system_git = shutil.which("git", path=os.defpath)
    ready.cli("init")
    if BY_CONFIG and _is_older(system_git or "git"):
        assert "installed for a newer git" in ready.cli("history", env={"PATH": os.defpath}).stderr
    ready.cli("init", "--every-git")
    ready.cli("init")
    assert problem(ready) is None
    assert ready.git("config", "core.hooksPath").stdout.endswith("agentdesk/hooks/main\n")

    ready.commit(RED)
    assert "unit: FAIL" in ready.run(system_git or "git", "push", check=False).stderr


def test_a_new_git_beside_an_older_one_gets_hooks_that_both_run(ready, tmp_path, monkeypatch):
    older = tmp_path / "git"
    older.write_text("#!/bin/sh\necho 'git version 2.39.5 (Apple Git-154)'\n")
    older.chmod(0o755)
    monkeypatch.setattr("agentdesk.system.own_git", lambda: str(older))
    monkeypatch.setattr("agentdesk.guard.install.hooks.git_version", lambda: (2, 56))
    install(Project.open(ready.path))
    must_serve_every_git(Project.open(ready.path))
    assert Hooks(Project.open(ready.path)).by_config

    ready.git("config", "--global", "--unset", UNUSED)

    with pytest.raises(Blocked, match="would go out unchecked"):
        must_serve_every_git(Project.open(ready.path))
    assert str(older) in install(Project.open(ready.path)).remarks[-1]
    must_serve_every_git(Project.open(ready.path))
    ready.commit(RED)
    assert "unit: FAIL" in ready.run(shutil.which("git", path=os.defpath) or "git", "push", check=False).stderr


def test_an_older_git_is_found_behind_a_version_managers_link(ready, tmp_path, monkeypatch):
    manager, shims = tmp_path / "manager", tmp_path / "shims"
    manager.write_text("#!/bin/sh\ncase $0 in */git) echo git version 2.39.5 ;; *) echo manager 1.0 ;; esac\n")
    manager.chmod(0o755)
    shims.mkdir()
    (shims / "git").symlink_to(manager)
    ready.git("config", "--global", "--unset", UNUSED)
    monkeypatch.setattr("agentdesk.system.own_git", lambda: str(tmp_path / "absent"))
    monkeypatch.setenv("PATH", str(shims), prepend=":")

    assert older_git(ready.path) == str(shims / "git")


def test_uninstall_tears_the_benches_down_and_leaves_the_cards(repo):
    repo.gate("true", before="worktree.teardown = 'touch ~/torn'")
    card = repo.card("work")
    repo.cli("gate")

    assert "Removed 1 bench folder" in repo.cli("uninstall").stdout

    assert repo.git("worktree", "list").stdout.count("\n") == 2
    assert [path.exists() for path in (card.path, Path.home() / "torn", card.path / "../../benches/1")] == [1, 1, 0]
