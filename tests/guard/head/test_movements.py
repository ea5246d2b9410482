"""Every command that can move the main tree's HEAD or the trunk, and every innocent one, on real git."""

import contextlib
import os
import threading
from typing import NamedTuple

import pytest

from agentdesk.guard.catch_up import catch_up
from tests.guard.shop import HOOKS_SKIPPED, Shop
from tests.world import GIT_VERSION

LEFT, REWOUND, MOVED = "left_trunk", "trunk_rewound", "trunk_moved"
SEES_SYMREFS = GIT_VERSION >= (2, 46)


class Row(NamedTuple):
    script: str
    moves: str = ""
    """Where each movement led: a branch or "-" for detached, then "@" and a revision. All start at main@local."""
    alarm: str | None = None
    command: str | None = None
    """As the journal tells it, where a hook can see it."""
    setup: str = ""
    stops: bool = False
    """It is several commands, and what a look between them would see is later undone."""


def hooked(script, moves, alarm=None, setup=""):
    return Row(script, moves, alarm, script, setup)


EDIT = "echo edit >>checks/cart"
STAGE = f"{EDIT}; git add checks"
PATCH = "git format-patch -1 --stdout side >../patch"
TABLE = {
    "checkout": hooked("git checkout side", "side@side", LEFT),
    "checkout -b": hooked("git checkout -b stray", "stray@local", LEFT),
    "checkout a tag": hooked("git checkout pushed", "-@pushed", LEFT),
    "checkout -B": hooked("git checkout -B main pushed", "main@pushed", REWOUND),
    "switch": hooked("git switch same", "same@local", LEFT),
    "switch --orphan": hooked("git switch --orphan new", "new@", LEFT),
    "detach": hooked("git switch --detach main", "-@local", LEFT),
    "renamed action": Row("GIT_REFLOG_ACTION=tool git switch side", "side@side", LEFT, "git switch side"),
    "reset --soft": hooked("git reset --soft pushed", "main@pushed", REWOUND),
    "reset --mixed": hooked("git reset pushed", "main@pushed", REWOUND),
    "reset --hard": hooked("git reset --hard root", "main@root", REWOUND),
    "reset sideways": hooked("git reset --hard side", "main@side", REWOUND),
    "reset forward": hooked("git reset --hard ahead", "main@ahead"),
    "commit": Row("git commit -m Edit", "main@HEAD", None, "git commit -m …", STAGE),
    "commit -n": Row("git commit -nam Edit", "main@HEAD", None, "git commit -nam …", EDIT),
    "commit by an alias": Row("git -c alias.ci=commit ci -am Edit", "main@HEAD", None, "git ci -am …", EDIT),
    "amend": hooked("git commit --amend --no-edit", "main@HEAD", setup=STAGE),
    "amend what was pushed": hooked(
        "git commit --amend --no-edit", "main@HEAD", REWOUND, f"{STAGE}; git update-ref refs/remotes/origin/main HEAD"
    ),
    "merge, fast-forward": hooked("git merge ahead", "main@ahead"),
    "merge": hooked("git merge side", "main@HEAD"),
    "merge with a conflict": Row("fails git merge clash; git commit -a", "main@HEAD", None, "git commit -a"),
    "pull, fast-forward": hooked("git pull origin ahead", "main@ahead"),
    "pull": hooked("git pull --no-rebase", "main@HEAD"),
    "pull --rebase": hooked("git pull --rebase", "main@HEAD"),
    "pull --rebase by URL": Row(
        'git pull -r "file://$PWD/../remote.git" main', "main@HEAD", None, "git pull -r … main"
    ),
    "pull --rebase --autostash": hooked("git pull --rebase --autostash", "main@HEAD", setup=EDIT),
    "rebase": hooked("git rebase side", "main@HEAD"),
    "rebase --apply": hooked("git rebase --apply side", "main@HEAD"),
    "rebase what was pushed": hooked("git rebase --onto root local", "main@root", REWOUND),
    "rebase another branch": hooked("git rebase main side", "side@HEAD", LEFT),
    "rebase that stops": Row("fails git rebase clash", "main@clash", None, "git rebase clash"),
    "cherry-pick": hooked("git cherry-pick side", "main@HEAD"),
    "cherry-pick two": hooked("git cherry-pick side ahead", "main@HEAD~ main@HEAD"),
    "revert": hooked("git revert --no-edit HEAD", "main@HEAD"),
    "am": hooked("git am ../patch", "main@HEAD", setup=PATCH),
    "bisect": hooked("git bisect start HEAD root", "-@pushed", LEFT),
    "symbolic-ref": hooked("git symbolic-ref HEAD refs/heads/same", "same@local", LEFT),
    "update-ref": hooked("git update-ref refs/heads/main pushed", "main@pushed", REWOUND),
    "update-ref HEAD": hooked("git update-ref HEAD ahead", "main@ahead"),
    "update-ref --no-deref": hooked("git update-ref --no-deref HEAD side", "-@side", LEFT),
    "update-ref -d": hooked("git update-ref -d refs/heads/main", "main@", REWOUND),
    "branch -m": hooked("git branch -m main old", "old@local", LEFT),
    "from another worktree, back": Row("git -C ../linked update-ref refs/heads/main pushed", "main@pushed", REWOUND),
    "from another worktree, on": Row("git -C ../linked update-ref refs/heads/main ahead", "main@ahead", MOVED),
    "GitPython switches": Row("py 'repo.head.reference = repo.heads.side'", "side@side", LEFT),
    "GitPython rewinds": Row("""py 'repo.heads.main.commit = "pushed"'""", "main@pushed", REWOUND),
    "GitPython commits": Row("""py 'repo.index.commit("Edit", skip_hooks=True)'""", "main@HEAD", setup=STAGE),
    "HEAD written by hand": Row("echo 'ref: refs/heads/same' >.git/HEAD", "same@local", LEFT),
    # Out and back before anyone looks.
    "trip to a branch": Row("git switch side; git switch -", "side@side main@local", LEFT),
    "trip by detaching": Row("git switch -d main; git switch main", "-@local main@local", LEFT),
    "trip by renaming": Row("git branch -m old; git branch -m main", "old@local main@local", LEFT),
    "trip by symbolic-ref": Row(
        "git symbolic-ref HEAD refs/heads/same; git symbolic-ref HEAD refs/heads/main",
        "-@local main@local",
        LEFT,
        stops=True,
    ),
    "trip begun by hand": Row(
        "echo 'ref: refs/heads/same' >.git/HEAD; git switch main", "same@local main@local", LEFT, stops=True
    ),
    "trip by reset": Row("git reset --hard pushed; git reset --hard local", "main@pushed main@local", REWOUND),
    "trip with the same merge twice": Row(
        "git switch same; git merge ahead; git switch main; git merge ahead",
        "same@local same@ahead main@local main@ahead",
        LEFT,
    ),
    "trip by bisect": Row("git bisect start HEAD root; git bisect reset", "-@pushed main@local", LEFT),
    # The innocent.
    "checkout a file": Row("git checkout side -- side; git checkout -- prices; git restore -s clash prices"),
    "checkout the trunk": Row("git checkout main; git checkout HEAD; git symbolic-ref HEAD refs/heads/main"),
    "reset in place": Row("git reset; git reset --hard", setup=STAGE),
    "stash": Row("git stash -u; git stash pop", setup=EDIT),
    "merge --abort": Row("fails git merge clash; git merge --abort"),
    "rebase --abort": Row("fails git rebase clash; git rebase --abort", stops=True),
    "rebase --apply, --abort": Row("fails git rebase --apply clash; git rebase --abort", stops=True),
    "rebase with nothing to do": Row("git rebase pushed; git rebase pushed main"),
    "fetch": Row("git fetch --prune"),
    "gc": Row("git gc -q; git pack-refs --all"),
    "reflog expire": Row("git reflog expire --expire=now --all; git gc -q --prune=now"),
    "branches and tags": Row("git branch a; git branch -m a b; git branch -D b side; git tag v1"),
    "worktree add": Row("git worktree add -b more ../more; git worktree add -d ../loose; git worktree remove ../more"),
    "work in a linked worktree": Row(
        "cd ../linked; save a 1; git rebase side; git reset --hard root; git switch -d; git switch -c b"
    ),
}
# Before git 2.46 no hook runs for these. With reftable none runs for a rename.
UNSEEN = {"branch -m"} | (set() if SEES_SYMREFS else {"symbolic-ref"})
# GitPython knows neither newer format, and with reftable .git/HEAD is a stub.
NEEDS_FILES = [name for name, row in TABLE.items() if "py '" in row.script or ".git/HEAD" in row.script]

CALLERS = {
    "person": {},
    "agent": {"AGENTDESK_CARD": "cart"},
    "hooks skipped": HOOKS_SKIPPED | {"AGENTDESK_CARD": "cart"},
    "desk open": {"AGENTDESK_CARD": "cart"},
}
FORMATS = {"files": (), "sha256": ("--object-format=sha256",)}
FORMATS |= {"reftable": ("--ref-format=reftable",)} if GIT_VERSION >= (2, 45) else {}


def cases():
    """Each row for the person, and for one other caller and format in turn. EVERY_VARIANT=1 runs the whole cross."""
    for n, (name, row) in enumerate(TABLE.items()):
        callers = [caller for caller in CALLERS if caller != "desk open" or not row.stops]
        formats = ["files"] if name in NEEDS_FILES else list(FORMATS)
        if os.environ.get("EVERY_VARIANT"):
            yield from ((name, caller, format_) for caller in callers for format_ in formats)
        else:
            yield name, "person", "files"
            yield name, callers[1 + n % (len(callers) - 1)], formats[n // 3 % len(formats)]


@contextlib.contextmanager
def open_desk(shop):
    closing = threading.Event()

    def watch():
        while not closing.is_set():
            catch_up(shop.project.fresh())

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize(("name", "caller", "format_"), list(cases()))
def test_movement_table(tmp_path_factory, name, caller, format_):
    row, shop = TABLE[name], Shop.fresh(tmp_path_factory, *FORMATS[format_])
    shop.sh(row.setup)

    with open_desk(shop) if caller == "desk open" else contextlib.nullcontext():
        shop.sh(row.script, env=CALLERS[caller])
    shop.look()
    alarms = shop.look()

    places = [place.split("@") for place in f"main@local {row.moves}".split()]
    places = [(None if branch == "-" else branch, shop.head(at) if at else None) for branch, at in places]
    moves = shop.journalled("head_moved")
    assert [(move["from_branch"], move["from"]) for move in moves] == places[:-1]
    assert [(move["to_branch"], move["to"]) for move in moves] == places[1:]

    is_seen = row.command and caller != "hooks skipped" and name not in UNSEEN
    if is_seen:
        mover = (row.command, "person", None) if caller == "person" else (row.command, "agent", "cart")
        assert {(move["command"], move["actor"], move["card"]) for move in moves} == {mover}
        assert all(move["pid"] for move in moves)
    elif caller == "hooks skipped":
        assert all(move["actor"] is None for move in moves)
    expected = row.alarm or ("agent_on_main" if is_seen and caller != "person" else None)
    assert alarms[:1] == ([expected] if expected else [])
    assert set(alarms[1:]) <= ({"agent_on_main"} if caller != "person" and len(moves) > 1 else set())
