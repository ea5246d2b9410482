"""No crying wolf: ordinary use raises nothing, however seldom anyone looks."""

import random
import time
from itertools import pairwise

import pytest

from tests.guard.shop import HOOKS_SKIPPED, Shop

pytestmark = pytest.mark.slow

COLLEAGUE = """(cd ../linked; git fetch -q ../remote.git main; git switch -qd FETCH_HEAD; save "$1" "$day"
git push -q ../remote.git HEAD:main --no-verify)"""
PREAMBLE = f"""
colleague() {{ {COLLEAGUE}; }}
publish() {{ git -C ../remote.git fetch -q "$PWD" main:main; git fetch -q; }}
rebase_i() {{ todo=$1; shift; GIT_SEQUENCE_EDITOR="sed -i.bak '$todo'" git rebase -q -i "$@"; }}
"""
DAYS = [
    "save a $day; echo more >>a; git commit -qa --amend -m 'Fix (start): the subject (finish): returning to x'",
    "save a $day; colleague b; git pull -q --rebase; publish",
    "save a $day; colleague b; echo edit >>checks/cart; git pull -q --rebase --autostash; git checkout -q -- checks",
    "save a $day; colleague b; git pull -q --no-rebase; git revert -m1 HEAD; git revert HEAD; publish",
    "save c mine$day; colleague c; fails git pull -q --no-rebase; echo both$day >c; git commit -qa; publish",
    "save c mine$day; colleague c; fails git pull -q --rebase; LOOK; git rebase --abort; git pull -q -r -Xtheirs",
    "save c mine$day; colleague c; fails git pull -q -r; LOOK; echo both$day >c; git add c; git rebase --continue",
    "save c mine$day; colleague c; fails git pull -q -r; LOOK; git rebase --skip; git stash -q",
    "save a $day; save d $day; save e $day; rebase_i '2s/pick/fixup/;3s/pick/reword/' HEAD~3",
    "save a $day; save d $day; rebase_i '1s/pick/edit/' HEAD~2; LOOK; git reset -q HEAD~; LOOK; git stash -qu;"
    "git stash pop -q; git add a; git commit -qm Split; git commit -q --amend; git rebase --continue",
    "save a $day; save d $day; rebase_i '1s/pick/drop/' --exec true HEAD~2",
    "echo $day >f; git stash -qu; colleague b; git pull -q -r; git stash pop -q; git add f; git commit -qm F",
    "(cd ../linked; git switch -qc topic$day main; save g $day; git commit -q --amend); git merge -q --no-ff topic$day",
    "(cd ../linked; git switch -qc pick$day root; save h$day 1); git cherry-pick pick$day; git branch -q keep$day",
    "save a $day; git commit -q --amend -m Again; git reflog expire --expire-unreachable=now --all; git gc -q",
    "save a $day; LOOK; git commit -q --amend -m B; save d $day; git reflog expire --expire=now --all;"
    "git gc -q --prune=now",
]


@pytest.mark.parametrize(
    ("seed", "chance_of_a_look", "env"),
    [(2, 0.4, {}), (3, 1, HOOKS_SKIPPED)],
    ids=["looking seldom", "from an editor that skips hooks"],
)
def test_a_month_of_ordinary_use_raises_no_alarm(tmp_path_factory, seed, chance_of_a_look, env):
    shop, dice = Shop.fresh(tmp_path_factory), random.Random(seed)
    shop.sh(f"{PREAMBLE}git pull -q --rebase; publish")
    # With neither a hook nor a reflog, nothing tells an amend from a rewind.
    days = [day for day in DAYS if not env or "expire" not in day]
    month = dice.sample(days, len(days)) + dice.sample(days, 30 - len(days) if chance_of_a_look < 0.5 else 0)

    for day, script in enumerate(month):
        # Clocks are corrected and laptops travel, so the dates do not only go forward.
        date = int(time.time()) - (30 - day + dice.randint(0, 3)) * 86400
        today = env | {"GIT_COMMITTER_DATE": f"{date} {dice.choice(['+0000', '-0800', '+0530'])}", "day": str(day)}
        for part in f"{script}; publish".split("LOOK;"):
            shop.sh(PREAMBLE + part, env=today)
            assert dice.random() > chance_of_a_look or shop.look() == [], script

    assert shop.look() == []
    moves = shop.journalled("head_moved")
    assert {move["to_branch"] for move in moves} == {"main"}
    # Each begins where the last ended, but for a skipped commit: that leaves HEAD in place and moves only the trunk.
    gaps = [later for earlier, later in pairwise(moves) if later["from"] != earlier["to"]]
    assert len(gaps) <= sum("--skip" in script for script in month)
    assert moves[-1]["to"] == shop.head()
    shop.sh("git reset -q --hard HEAD~")
    assert shop.look() == ["trunk_rewound"]


def test_with_reflogs_off_the_hooks_notes_tell_the_story(tmp_path_factory):
    shop = Shop.fresh(tmp_path_factory)
    shop.sh("git config core.logAllRefUpdates false; rm -r .git/logs")
    assert shop.look() == []

    shop.sh("git commit -q --amend -m Again; save a 1; git pull -q --rebase")

    assert shop.look() == []
    assert [move["command"].split()[1] for move in shop.journalled("head_moved")] == ["commit", "commit", "pull"]
    shop.sh("git reset -q --hard HEAD~")
    assert shop.look() == ["trunk_rewound"]


def test_work_just_before_an_orphan_branch_is_told_once(tmp_path_factory):
    shop = Shop.fresh(tmp_path_factory)

    shop.sh("save a 1; git switch -q --orphan pages")
    assert shop.look() == ["left_trunk"]
    shop.sh("git switch -q main")

    assert shop.look() == ["left_trunk"]
    assert [move["to_branch"] for move in shop.journalled("head_moved")] == ["main", "pages", "main"]
