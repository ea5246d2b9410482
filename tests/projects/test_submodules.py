import shutil
from pathlib import Path

import pytest

from agentdesk.fastpath import HookArgs
from agentdesk.hook.cached import is_cleared
from tests.landing.scenes import kinds
from tests.projects.kit import bench_of, clone, gates, lands, need, recipe, set_up
from tests.world import SUITE, Repo

pytestmark = pytest.mark.slow

FROM_DISK = ("-c", "protocol.file.allow=always")


@pytest.fixture
def shop(plain, tmp_path):
    """Its suite needs a submodule, and one within that."""
    inner, library = (Repo.create(tmp_path / name / name) for name in ("inner", "library"))
    for outer, added, path in ((library, inner, "inner"), (plain, library, "my lib")):
        outer.git(*FROM_DISK, "submodule", "add", added.remote.path, path)
        outer.git("commit", "-qm", "Add a submodule")
        outer.git("push", "-q")
    plain.git(*FROM_DISK, "submodule", "update", "--init", "--recursive")
    needs = "grep -x ok 'my lib/checks/cart' 'my lib/inner/checks/cart' | grep -c ok | grep -qx 2 || exit\n"
    set_up(plain, recipe("Submodules and LFS"), {"suite.sh": needs + SUITE})
    plain.library = library
    return plain


def bump(tree, files):
    commit = Repo(tree.path / "my lib").commit(files)
    tree.git("commit", "-qm", "Update the library", "my lib")
    return commit


def test_a_submodules_commit_lands_only_once_it_is_published(shop, tmp_path):
    first, second = shop.card("first"), shop.card("second")
    bump(first, {"first": ""})
    assert gates(first)["tests"]["verdict"] == "PASS"
    assert kinds(shop.json("land", "first", exits=1)) == ["submodule_unpublished"]
    Repo(first.path / "my lib").git("push", "origin", "HEAD:main")
    assert lands(shop, "first")
    assert not list(tmp_path.glob("*.agentdesk/*/first"))

    second.write({"my lib/suite.sh": "edited"})
    second.cli("update")
    assert [(second.path / "my lib" / name).read_text() for name in ("first", "suite.sh")] == ["", "edited"]
    bump(second, {"suite.sh": "edited"})
    Repo(second.path / "my lib").git("push", "origin", "HEAD:main")
    # The main tree's copy of the submodule now lags, which is no edit of the person's.
    assert lands(shop, "second")


def test_the_only_copy_of_a_submodules_commit_is_neither_pushed_past_nor_removed(shop, tmp_path):
    card = shop.card("risky")
    commit = bump(card, {"only": "here"})
    card.write({"my lib/inner/draft": "uncommitted"})
    card.cli("gate")
    shop.git("config", "diff.ignoreSubmodules", "all")

    call = HookArgs("pre-push", str(shop.path / ".git/agentdesk"), str(shop.path), "main", "origin")
    assert not is_cleared(call, f"HEAD {card.head()} refs/heads/risky {'0' * 40}\n")
    refusal = card.git("push", "origin", "HEAD:risky", check=False)
    assert (refusal.returncode, f"my lib is at {commit[:8]}" in refusal.stderr) == (1, True)

    kept = Repo(Path(shop.json("drop", "risky")["card"]["kept_folder"], "my lib"))
    assert (kept.head(), Repo(kept.path / "inner").git("status", "-s").stdout) == (commit, "?? draft\n")
    assert (shop.card("again", "--from", "refs/agentdesk/dropped/risky").path / "my lib/only").exists()

    shop.git("-C", bench_of(shop), "update-index", "--assume-unchanged", "suite.sh")
    shop.cli("gate")  # This makes the bench anew.
    (store,) = tmp_path.glob("*.agentdesk/kept/bench-1-*/.git-modules/my lib")
    shop.git("--git-dir", store, "--work-tree", tmp_path, "cat-file", "-e", commit)


def test_the_only_copy_outlives_a_folder_that_was_deleted_by_hand(shop, tmp_path):
    card = shop.card("risky")
    commit = bump(card, {"only": "here"})
    card.cli("gate")
    shutil.rmtree(card.path)
    shutil.rmtree(bench_of(shop))

    shop.cli("drop", "risky")
    shop.cli("gate")

    stores = list(tmp_path.glob("*.agentdesk/kept/*/.git-modules/my lib"))
    assert len(stores) == 2
    for store in stores:
        shop.git("--git-dir", store, "--work-tree", tmp_path, "cat-file", "-e", commit)


def test_uncommitted_edits_in_a_submodule_are_never_passed_unseen(shop):
    card = shop.card("edit")
    card.write({"my lib/output": "left by a build"})
    card.cli("gate", "--dirty")
    card.write({"my lib/inner/checks/cart": "broken"})

    assert "my lib/inner has uncommitted changes" in card.json("gate", "--dirty", exits=3)["error"]["message"]


def test_a_bench_follows_a_submodule_that_moves(shop):
    shop.git("config", "--global", "protocol.file.allow", "always")
    card = shop.card("move")
    card.git("mv", "my lib", "lib")
    card.git("commit", "-qm", "Move the library")
    shop.git("branch", "moved", card.head())
    shop.git("worktree", "remove", "--force", card.path)

    assert gates(shop, "moved", exits=1)["tests"]["verdict"] == "FAIL"
    assert gates(shop)["tests"]["verdict"] == "PASS"


def test_a_submodule_that_no_checkout_has_is_fetched_or_blocks(shop, tmp_path):
    def point_at(commit):
        shop.git("update-index", "--cacheinfo", f"160000,{commit},my lib")
        shop.git("commit", "-qm", "Update the library")

    shop.git("config", "--global", "protocol.file.allow", "always")
    point_at(shop.library.commit({"newer": ""}))
    shop.library.git("push")
    shop.git("push")

    point_at(shop.library.commit({"newest": ""}))
    shop.library.remote.path.rename(tmp_path / "gone")
    assert "my lib could not be fetched" in gates(shop, exits=3)["tests"]["reason"]
    assert "could not tell whether" in shop.json("push", exits=3)["error"]["message"]
    said = shop.cli("new", "tax", check=False).stderr
    assert ("git submodule update --init" in said, "setup.log" in said) == (True, False)


def test_lfs_content_is_there_or_the_gate_says_how_to_get_it(plain, tmp_path, monkeypatch):
    need(monkeypatch, "git-lfs")
    plain.git("remote", "set-url", "origin", plain.remote.path.as_uri())
    plain.git("lfs", "install")
    set_up(plain, recipe("Submodules and LFS"), {".gitattributes": "checks/*.bin filter=lfs\n", "checks/a.bin": "ok"})
    shutil.rmtree(plain.path / ".git/lfs/objects")

    card = plain.card("art")
    assert (card.path / "checks/a.bin").read_text() == "ok"
    card.commit({"checks/b.bin": "ok\n"})
    assert lands(plain, "art")
    assert (clone(plain.remote, tmp_path / "colleague").path / "checks/b.bin").read_text() == "ok\n"

    plain.commit({"checks/c.bin": "ok\n\n"})
    (plain.path / "checks/c.bin").unlink()  # Any `git status` might store it again.
    shutil.rmtree(plain.path / ".git/lfs/objects")
    assert "content of checks/c.bin could not be fetched" in gates(plain, exits=3)["tests"]["reason"]
    plain.git("config", "--global", "--remove-section", "filter.lfs")
    assert "git lfs install" in gates(plain, exits=3)["tests"]["reason"]


def test_a_submodules_lfs_content_comes_from_another_checkout_or_blocks(shop, monkeypatch):
    need(monkeypatch, "git-lfs")
    library = Repo(shop.path / "my lib")
    library.git("lfs", "install")
    bump(shop, {".gitattributes": "*.bin filter=lfs\n", "art.bin": "picture"})

    assert (shop.card("art").path / "my lib/art.bin").read_text() == "picture"

    (library.path / "art.bin").unlink()  # Any `git status` might store it again.
    shutil.rmtree(shop.path / ".git/modules/my lib/lfs/objects")
    reason = gates(shop, exits=3)["tests"]["reason"]
    assert "in the submodule my lib, the LFS content of art.bin could not be fetched" in reason


def test_a_submodules_own_submodule_must_be_published_too(shop):
    library, inner = Repo(shop.path / "my lib"), Repo(shop.path / "my lib/inner")
    commit = inner.commit({"only": "here"})
    library.git("commit", "-qm", "Update the inner one", "inner")
    library.git("push", "origin", "HEAD:main")
    shop.git("commit", "-qm", "Update the library", "my lib")

    refusal = shop.git("push", check=False)

    assert (refusal.returncode, f"my lib/inner is at {commit[:8]}" in refusal.stderr) == (1, True)
    inner.git("push", "origin", "HEAD:main")
    shop.git("push")
