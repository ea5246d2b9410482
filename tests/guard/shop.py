"""One repository for all the guard's tests, built once and put back for each, with the guard called in-process.

    root ── pushed ── local (main, same) ── one ── ahead
               ├── side
               ├── clash             changes what `local` changes
               └── (the remote's main, not yet fetched)

An agent may move the trunk, with an alarm. A linked worktree, `../linked`, is on a branch of its own.
"""

import os
import shutil
import sys

from msgspec.structs import asdict

from agentdesk.guard.alarm import open_alarms
from agentdesk.guard.catch_up import catch_up
from agentdesk.project import Project
from tests.world import GATES, Repo, wait_for

HOOKS = ("pre-push", "post-checkout", "pre-commit", "pre-rebase", "reference-transaction")
_SWITCHES = {"core.hooksPath": "/dev/null", **{f"hook.agentdesk-{name}.enabled": "false" for name in HOOKS}}
HOOKS_SKIPPED = {
    "GIT_CONFIG_COUNT": str(len(_SWITCHES)),
    **{f"GIT_CONFIG_KEY_{n}": key for n, key in enumerate(_SWITCHES)},
    **{f"GIT_CONFIG_VALUE_{n}": value for n, value in enumerate(_SWITCHES.values())},
}

# `save FILE TEXT` commits one file. `py CODE` runs it with GitPython's view of the repository as `repo`.
_FUNCTIONS = f"""
save() {{ mkdir -p "$(dirname "$1")" && echo "$2" >"$1" && git add -f -- "$1" && git commit -q -m "Save $1"; }}
py() {{ '{sys.executable}' -c "import git; repo = git.Repo(); $1"; }}
fails() {{ ! "$@"; }}
"""
_HISTORY = """
git add .agentdesk.toml; git commit -qm Configure; git tag root
save prices 1; git push -q; git tag pushed
git switch -qc side; save side 1
git switch -qc clash pushed; save prices 3
git switch -q --detach pushed; save upstream 1; git push -q ../remote.git HEAD:main
git switch -q main; save prices 2; git tag local; git branch same
git switch -qc ahead; save one 1; save two 2; git push -q origin ahead
git switch -q main
git worktree add -q -b linked ../linked
"""


class Shop(Repo):
    @classmethod
    def fresh(cls, tmp_path_factory, *init_flags):
        # The hooks hold absolute paths, so the copy goes back to where it was made.
        live = tmp_path_factory.getbasetemp() / "".join(["guard", *init_flags])
        pristine, path = live.with_name(f"{live.name}-pristine"), live / "café shop"
        shutil.rmtree(live, ignore_errors=True)
        if pristine.exists():
            shutil.copytree(pristine, live, symlinks=True)
        else:
            shop = cls.create(path, "--template=", *init_flags)
            shop.set_policy("alarm")
            shop.sh(_HISTORY)
            shop.cli("init", "--yes")
            shutil.copytree(live, pristine, symlinks=True)
        shop = cls(path)
        shop.git("update-index", "--refresh")
        shop.project = Project.open(path)
        return shop

    def sh(self, script, env=None, **options):
        return self.run("sh", "-ec", _FUNCTIONS + script, env={"GIT_EDITOR": "true", **(env or {})}, **options)

    def out(self, *args):
        return self.git(*args).stdout.strip()

    def set_policy(self, policy):
        self.configure(f'{GATES}\n[guard]\nagents_on_main = "{policy}"\n')

    def look(self):
        """The kinds of the open alarms, after catching up."""
        wait_for(lambda: catch_up(self.project.fresh()))
        return [alarm.kind for alarm in open_alarms(self.project.journal)]

    def journalled(self, kind):
        events = self.project.journal.events()
        return [asdict(event) | event.data for event in events if event.kind == kind]


def files_in(folder):
    """Each file's bytes and mode, or where it links to. Git's own folder at the top is left out."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if (parent, name) != (str(folder), ".git")]
        for path in (folder / parent / name for name in (*folders, *files)):
            if path.is_symlink():
                found[str(path.relative_to(folder))] = str(path.readlink())
            elif path.is_file() and path != folder / ".git":
                found[str(path.relative_to(folder))] = (path.read_bytes(), path.stat().st_mode)
    return found
