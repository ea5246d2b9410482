"""`restore` puts the main tree back, and loses no byte."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from agentdesk.cards.card import SHOWN, Card
from agentdesk.errors import Blocked
from agentdesk.git.worktrees import unfinished_operation
from agentdesk.guard.restore import restore
from tests.guard.shop import Shop, files_in
from tests.world import AGENT, GATES, GIT_VERSION

FORMATS = [(), *([("--ref-format=reftable", "--object-format=sha256")] if GIT_VERSION >= (2, 45) else [])]

MESS = r"""
git switch -qc stray; save committed 1; save gone 1; save linked/file 1
echo staged >prices; git add prices; echo unstaged >prices
echo only-staged >vanished; git add vanished; rm vanished gone
echo later >intended; git add -N intended
chmod +x suite.sh; echo private >mode; chmod 600 mode
ln -s nowhere dangling; rm -r linked; ln -s ../linked linked
rm -r checks; echo now-a-file >checks
rm committed; mkdir committed; echo now-a-folder >committed/inside
git config core.autocrlf true; printf 'a\r\nb\n' >mixed; printf 'a\r\n' >crlf; git add crlf
for name in 'a b' -rf ':(top)*' 'naïve' '"quoted"' "$(printf 'new\nline')"; do echo odd >"./$name"; done
"""


@pytest.fixture
def shop(tmp_path_factory):
    return Shop.fresh(tmp_path_factory)


def work_in(repo):
    return files_in(repo.path), repo.out("ls-files", "-sv"), repo.out("status", "--porcelain"), repo.head()


def put_back(shop, at="local"):
    """Restore, and check all that must hold afterwards. Returns the card's worktree, and the job."""
    restored = restore(shop.project.fresh())
    assert_is_back(shop, at)
    return restored.card and Shop(restored.card.path), restored.restore


def assert_is_back(shop, at="local"):
    assert (shop.out("branch", "--show-current"), shop.head()) == ("main", shop.head(at))
    assert shop.out("status", "--porcelain", "--untracked-files=no", "--", ":!.agentdesk.toml") == ""
    assert unfinished_operation(shop.path / ".git") is None
    assert shop.look() == []


def test_stray_work_becomes_a_card_byte_for_byte(shop):
    clean = files_in(shop.path)
    shop.sh(MESS)
    before, neighbour = work_in(shop), files_in(shop.path.parent / "linked")

    card, _ = put_back(shop)

    assert work_in(card) == before
    assert files_in(shop.path).keys() == clean.keys()
    assert shop.out("show", "stray:committed") == "1"
    assert files_in(shop.path.parent / "linked") == neighbour
    assert restore(shop.project.fresh()).restore is None


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_git_overlooks_are_not_lost(shop, flag):
    shop.sh(f"git switch -q clash; git update-index {flag} prices suite.sh; echo mine | tee prices >suite.sh")

    card, _ = put_back(shop)

    assert (card.path / "prices").read_text() == (card.path / "suite.sh").read_text() == "mine\n"
    assert (shop.path / "prices").read_text() == "2\n"
    assert (shop.path / "suite.sh").read_text() == "mine\n"


def test_ignored_files_and_an_uncommitted_config_stay(shop):
    shop.sh("git switch -qc stray; git rm -q .gitignore; mkdir logs; echo 1 >.env; echo 2 >logs/a; save logs/added 3")
    shop.configure(config := f"{GATES}# mine\n")

    put_back(shop)

    assert [(shop.path / name).read_text() for name in (".env", "logs/a", "logs/added")] == ["1\n", "2\n", "3\n"]
    assert (shop.path / ".agentdesk.toml").read_text() == config
    assert shop.out("status", "--porcelain") == "M .agentdesk.toml"


@pytest.mark.parametrize("how", ["save .agentdesk.toml '# stray'", "git rm -q .agentdesk.toml"])
def test_a_config_that_the_stray_branch_changed_is_the_trunks_again(shop, how):
    shop.sh(f"git switch -qc stray; {how}")

    put_back(shop)

    assert shop.out("status", "--porcelain") == ""


@pytest.mark.parametrize("is_dirty", [True, False])
def test_ignored_files_in_the_trunks_way_are_saved(shop, is_dirty):
    shop.sh(r"""
        git switch -qc stray; git rm -qr prices checks suite.sh; save .gitignore "$(printf 'prices\nchecks\nsuite.sh')"
        echo a >prices; echo b >checks; mkdir -p suite.sh/deep suite.sh/empty; echo c >suite.sh/deep/file
    """)
    shop.write({"untracked": ""} if is_dirty else {})

    card, job = put_back(shop)

    saved = card.path if is_dirty else Path(job.kept_folder)
    assert [(saved / name).read_text() for name in ("prices", "checks", "suite.sh/deep/file")] == ["a\n", "b\n", "c\n"]


def test_a_nested_repository_goes_whole_and_a_nested_worktree_stays(shop):
    shop.sh("""
        git switch -qc stray; git worktree add -q -b inner agents/inner; echo wip >agents/inner/wip
        git init -q vendor/new; git init -q vendor/lib; cd vendor/lib; save a 1; echo 2 >a
    """)
    vendor, inner = files_in(shop.path / "vendor"), files_in(shop.path / "agents")

    card, _ = put_back(shop)

    assert files_in(card.path / "vendor") == vendor
    assert not (shop.path / "vendor/lib").exists()
    assert files_in(shop.path / "agents") == inner


def test_a_submodule_is_left_alone(shop):
    shop.sh('git -c protocol.file.allow=always submodule -q add -f "$PWD/../remote.git" sub; git commit -qm Add')
    shop.sh("git tag with; git switch -qc stray; echo 1 >new; cd sub; save mine 1; echo 2 >mine")
    inside = files_in(shop.path / "sub")

    card = restore(shop.project.fresh()).card

    assert (shop.out("branch", "--show-current"), shop.head()) == ("main", shop.head("with"))
    assert files_in(shop.path / "sub") == inside
    assert Path(card.path, "new").exists()


@pytest.mark.parametrize(
    ("script", "card_at"),
    [
        ("git switch -q same", None),
        ("git switch -q --detach pushed", None),
        ("git switch -qd; save a 1; git tag stray", "stray"),
        ("git switch -q --orphan new", None),
        ("git checkout -q --orphan new; git commit -qm Anew; git tag stray", "stray"),
        ("git reset -q --hard root", None),
        ("git reset -q --soft root", None),
        ("git reset -q --hard side", "side"),
        ("git branch -m main old", None),
        ("git update-ref -d refs/heads/main", None),
        ("git switch -q side; git branch -qD main", "side"),
        ("git -C ../linked update-ref refs/heads/main ahead", "ahead"),
        ("export AGENTDESK_CARD=cart; save a 1; save b 1; git tag stray", "stray"),
    ],
)
def test_commits_alone(shop, script, card_at):
    clean = files_in(shop.path)
    shop.sh(script)
    assert shop.look()

    card, _ = put_back(shop)

    assert files_in(shop.path) == clean
    assert (card and (card.head(), card.out("status", "--porcelain"))) == (card_at and (shop.head(card_at), ""))


def test_commits_taken_off_the_trunk_are_kept_when_the_card_is_elsewhere(shop):
    shop.sh("git switch -q side; git branch -f main clash")

    card, job = put_back(shop)

    assert (card.head(), shop.head(job.kept_ref)) == (shop.head("side"), shop.head("clash"))


def test_the_trunk_goes_back_neither_past_a_push_nor_past_a_mend(shop):
    shop.sh("git merge -q ahead~", env=AGENT)
    shop.sh("git update-ref refs/remotes/origin/main main; git merge -q ahead")
    put_back(shop, at="ahead~")

    shop.sh("git reset -q --hard root; git merge -q ahead")
    assert shop.look() == ["trunk_rewound"]
    assert put_back(shop, at="ahead") == (None, None)


@pytest.mark.parametrize("flags", FORMATS)
@pytest.mark.parametrize(
    ("begin", "finish", "commits"),
    [
        ("git merge clash", "git merge --continue", 3),
        ("git cherry-pick clash side", "git cherry-pick --continue", 3),
        ("git rebase clash", "git rebase --continue", 2),
        ("git rebase --apply clash", "git rebase --continue", 2),
        ("git rebase --autostash clash ahead", "git rebase --continue", 4),
        ("git format-patch -1 --stdout clash | git am -3", "git am --continue", 2),
    ],
)
def test_an_unfinished_operation_goes_on_in_the_card(tmp_path_factory, flags, begin, finish, commits):
    shop = Shop.fresh(tmp_path_factory, *flags)
    shop.sh("echo stashed >suite.sh" if "autostash" in begin else "")
    assert shop.sh(begin, check=False).returncode
    before, ahead = work_in(shop), shop.head("ahead")

    card, _ = put_back(shop)

    assert work_in(card) == before
    card.sh(f"echo 4 >prices; git add prices; {finish}")
    assert card.out("branch", "--show-current").startswith("card/")
    assert card.out("rev-list", "--count", "pushed..") == str(commits)
    assert card.out("status", "--porcelain") == ("M suite.sh" if "autostash" in begin else "")
    assert shop.head("ahead") == ahead
    assert_is_back(shop)


def test_a_bisect_goes_on_in_the_card(shop):
    shop.sh("git bisect start ahead root")

    card, _ = put_back(shop)

    assert shop.out("for-each-ref", "refs/bisect") == ""
    card.sh("git bisect run test ! -e one")
    assert card.head("bisect/bad") == shop.head("ahead~")
    card.sh("git bisect reset")
    assert card.out("branch", "--show-current").startswith("card/")


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_main_tree_stays_sparse(shop, index):
    shop.sh(f"save docs/a 1; save docs/b 1; git tag with; git sparse-checkout set {index} checks")
    clean = files_in(shop.path)
    shop.sh("git switch -qc stray local; echo edit >checks/cart; echo new >checks/new")
    before = work_in(shop)

    card, _ = put_back(shop, at="with")

    assert work_in(card) == before
    assert files_in(shop.path) == clean


def test_restore_changes_nothing_when_it_cannot_finish(shop):
    shop.sh("git switch -q side; echo 1 >new; git -C ../linked switch -q main")
    before = work_in(shop)
    with pytest.raises(Blocked, match="main is checked out in"):
        restore(shop.project.fresh())
    shop.sh("git -C ../linked switch -qd; touch .git/index.lock")
    with pytest.raises(Blocked, match="git is at work"):
        restore(shop.project.fresh())

    assert work_in(shop) == before
    assert shop.look() == ["left_trunk"]


def killed_at(shop, tmp_path, pattern="*", call=1):
    """Run `restore`, and SIGKILL it as it starts its `call`th git whose arguments match. False if it made fewer."""
    wrapper = tmp_path / "bin/git"
    wrapper.parent.mkdir(exist_ok=True)
    (tmp_path / "calls").write_text("0\n")
    wrapper.write_text(f"""#!/bin/sh
        case "$*" in {pattern})
            read calls <'{tmp_path}/calls'; echo $((calls + 1)) >'{tmp_path}/calls'
            if [ $((calls + 1)) = {call} ]; then kill -KILL $PPID; exit 1; fi
        esac
        exec '{shutil.which("git")}' "$@"
    """)
    wrapper.chmod(0o755)
    done = shop.cli("restore", env={"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}, check=False)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


# The first git after each change on disk. EVERY_VARIANT=1 kills at each git there is.
KILLS = [
    ("*'worktree add'*", 1),
    ("*'worktree list'*", 2),
    ("*'--git-path index'", 1),
    ("*'update-ref --no-deref'*", 1),
    ("*read-tree*", 1),
    ("*checkout-index*", 1),
    ("*core.sparseCheckout", 1),
    ("*'symbolic-ref -m'*", 1),
    ("*'update-ref -d'*", 1),
]


@pytest.mark.parametrize(
    ("pattern", "call"), [("*", n) for n in range(1, 125)] if os.environ.get("EVERY_VARIANT") else KILLS
)
def test_a_killed_restore_is_finished_by_the_next(shop, tmp_path, pattern, call):
    clean = files_in(shop.path)
    shop.sh("""
        git switch -q clash; save a 1; fails git rebase ahead
        echo staged >b; git add b; echo unstaged >b; echo new >c; rm -r checks; echo file >checks
    """)
    before = work_in(shop)

    assert killed_at(shop, tmp_path, pattern, call) or pattern == "*"
    put_back(shop)

    (card,) = shop.project.journal.find(Card, *SHOWN)
    assert card.reason is None
    assert work_in(Shop(card.path)) == before
    assert files_in(shop.path) == clean
    Shop(card.path).sh("git add -A; git rebase --continue")


@pytest.mark.parametrize(
    ("stray", "pattern", "since"),
    [
        ("git switch -q same", "*read-tree*", "echo precious >prices"),
        ("git switch -q side; echo 1 >prices2", "*read-tree*", "echo precious >prices2"),
        ("git switch -q same", "*read-tree*", "git switch -q main; save new precious; git switch -q same"),
        ("git switch -q side; echo 1 >new", "*'--git-path index'", "cd ../*.agentdesk/cards/*; echo precious >new"),
    ],
)
def test_work_done_after_a_kill_is_not_lost(shop, tmp_path, stray, pattern, since):
    shop.sh(stray)
    assert killed_at(shop, tmp_path, pattern)
    shop.sh(since)

    put_back(shop, at="main")

    everything = [*files_in(shop.path).values(), *files_in(shop.project.worktrees_dir).values()]
    assert b"precious\n" in [content for content, _ in everything]
