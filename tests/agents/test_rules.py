"""What is denied outright, and what the like of a request is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.agents.adapters.api import Request
from agentdesk.agents.adapters.failures import failure_in
from agentdesk.agents.allow_rules import rules_for
from agentdesk.agents.deny_rules import ON_MAIN, SKIPS_HOOKS, violations
from agentdesk.agents.registry import KNOWN, adapter_of
from agentdesk.caller import AGENT_VARIABLES, agent_program


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("folder")
    (folder / "my shop/.git").mkdir(parents=True)
    for worktree in ("card", "my shop/inner"):
        (folder / worktree).mkdir()
        (folder / worktree / ".git").touch()
    (folder / "card/link").symlink_to(folder / "my shop")
    return folder


COMMANDS = {
    "git -C '../my shop' checkout -b x": ON_MAIN,
    "cd ../my\\ shop/src && FOO=1 /usr/bin/git commit -m x": ON_MAIN,
    'cd "$AGENTDESK_MAIN_TREE"\ngit reset --hard': ON_MAIN,
    "git --git-dir=link/.git merge x": ON_MAIN,
    "bash -lc 'cd link; git stash'": ON_MAIN,
    "echo x >> link/a.py": ON_MAIN,
    "sed -i s/a/b/ link/a.py": ON_MAIN,
    "sed -i '' -e s/a/b/ a.py link/a.py": ON_MAIN,
    "cd link && sed -Ei.bak s/a/b/ a.py": ON_MAIN,
    "sed --in-place --expression=p link/a.py": ON_MAIN,
    "perl -pi -e s/a/b/ link/a.py": ON_MAIN,
    'echo x | sudo tee -a "$AGENTDESK_MAIN_TREE/a.py" >/dev/null': ON_MAIN,
    "cp -r src link 2>/dev/null": ON_MAIN,
    "cp -t link a.py b.py": ON_MAIN,
    "mv link/a.py .": ON_MAIN,
    "rm -rf -- link/src": ON_MAIN,
    "GIT_DIR=link/.git git commit -m x": ON_MAIN,
    'env GIT_DIR="$AGENTDESK_MAIN_TREE/.git/" GIT_WORK_TREE=/tmp git reset': ON_MAIN,
    "GIT_WORK_TREE=link git checkout .": ON_MAIN,
    "export A=1 GIT_DIR=link/.git; git stash": ON_MAIN,
    "export GIT_DIR=link/.git; git log; unset GIT_DIR; git commit": None,
    "GIT_DIR=link/.git git log; git commit": None,
    "GIT_DIR=link/.git/worktrees/card git commit": None,
    "sed -n p link/a.py | tee a.py; sed -i -f link/script a.py; perl -Ilib x.pl link/a.py": None,
    "cd link; sed -i s/a/b/ /tmp/a; ls | tee /tmp/a 2>&1": None,
    "cp link/a.py .; ln -s link/.env; touch -r link/a.py a.py; rm link": None,
    "sed -i -e's/a/b/' link/a.py": ON_MAIN,
    "/usr/bin/env sed --in-pl s/a/b/ link/$FILE": ON_MAIN,
    "find link/ -name '*.py' -exec sed -i s/a/b/ {} \\;": ON_MAIN,
    "find link/ -name '*.pyc' -delete": ON_MAIN,
    "grep -rl a link | grep -v b | xargs -I {} sed -i s/a/b/ {}": ON_MAIN,
    "cd link && git ls-files | xargs sed -i s/a/b/": ON_MAIN,
    'M=link; tee "${M}/a.py"': ON_MAIN,
    'for f in a.py link/*.py; do sed -i s/a/b/ "$f"; done': ON_MAIN,
    "ls > >(stdbuf -oL tee link/log)": ON_MAIN,
    "ls >& link/log": ON_MAIN,
    "cd link; tee log-$NOW": ON_MAIN,
    "eval 'env -C link tee log'": ON_MAIN,
    "bash <<'EOF'\ntee link/log\nEOF": ON_MAIN,
    "dd if=a of=link/a": ON_MAIN,
    "rsync -a . link/": ON_MAIN,
    "GIT_DIR=link/.git/. sh -c 'git commit'": ON_MAIN,
    "GIT_DIR=link/.git; export GIT_DIR; git symbolic-ref HEAD refs/heads/x": ON_MAIN,
    "GIT_DIR=link/.git; git commit; (export GIT_DIR; git symbolic-ref -q HEAD); git commit": None,
    "grep '>' link/a.py; echo '|' tee link/a.py; git -C link apply --check x; git -C link clean -n": None,
    "find link -exec cp {} . \\; ; grep -rl a . | xargs sed -i s/a/b/; env -C link ls; tee a": None,
    "cd link; sed -i .bak s/a/b/ /tmp/a; ls | tee >(wc -l) >&2; [[ a > b ]]; tee $ELSEWHERE/a": None,
    "cat > x.sh <<EOF\ntee link/log\nEOF": None,
    "X='eval $X'; eval $X": None,
    "awk -i inplace -v n=1 '{ print }' link/a.py": ON_MAIN,
    "cd link; gawk --include=inplace -f /tmp/x.awk a.py": ON_MAIN,
    "awk -i inplace -f link/x.awk a.py; awk 1 link/a.py; cd link; awk -i inplace '$1' n=1 /tmp/a": None,
    "patch -d link -p1 < x.diff": ON_MAIN,
    "git diff | patch --directory=link": ON_MAIN,
    "cd link && patch -p 1 -i /tmp/x.diff": ON_MAIN,
    "patch link/a.py x.diff": ON_MAIN,
    "patch -p1 -i link/x.diff; patch a.py link/x.diff; patch -d link --dry-run; patch -o a.py link/a.py": None,
    'echo "it said $(cd link && git commit -m "a (b)")"': ON_MAIN,
    "X=`sed -i s/a/b/ link/a.py`": ON_MAIN,
    'cd link; echo "it\'s $(echo "$(date > log)")"': ON_MAIN,
    "cp $(ls *.py) link": ON_MAIN,
    "echo '$(tee link/a)' \"\\$(tee link/a) \\`tee link/a\\`\" # `tee link/a`": None,
    'X="$(cd link; git log)"; git commit; cd link; echo $((1 > 3)) "$(ls)" > "$(mktemp)"': None,
    "git commit -m $(date) --no-verify": SKIPS_HOOKS,
    'git commit -m "Refuse `git push --no-verify`"': SKIPS_HOOKS,
    "git commit -m 'Refuse `git push --no-verify`'": None,
    "git commit --no-verify -m x": SKIPS_HOOKS,
    "git add . && git commit -anm x 2>&1": SKIPS_HOOKS,
    "# it's quicker\ngit push --no-verif": SKIPS_HOOKS,
    "git -c core.hooksPath=/dev/null commit": SKIPS_HOOKS,
    "cat <<EOF > a\nit's\nEOF\ngit commit -n": SKIPS_HOOKS,
    "cd link 2>/dev/null && git commit": ON_MAIN,
    'env -u A git -C "${AGENTDESK_MAIN_TREE}" reset': ON_MAIN,
    "echo x >| link/a.py": ON_MAIN,
    "timeout -k 5 60 git commit -n": SKIPS_HOOKS,
    "until git push --no-verify; do sleep 1; done": SKIPS_HOOKS,
    "bash -euo pipefail -c 'git commit -n'": SKIPS_HOOKS,
    "git commit -n -m x # it's quicker": SKIPS_HOOKS,
    'git commit -n -m "Fix\n\n#12 is done"': SKIPS_HOOKS,
    "cd link && git log; cd -; git commit": None,
    "pushd link; git log; popd; git commit": None,
    "git commit -m a#b # not -n": None,
    "git -C link log; git -C link stash list; cat < link/a": None,
    "(cd link && git status); git commit -m x": None,
    "git -C link/inner commit": None,
    "cd link; cd $ELSEWHERE; git commit": None,
    "git commit -m --no-verify; git commit -m 'never -n' -uno; git push -n": None,
    'git commit -m "$(cat <<\'EOF\'\nDon\'t "git push --no-verify"\nEOF\n)"': None,
    "cat > notes <<'EOF'\ngit commit --no-verify\nEOF": None,
    "grep -- --no-verify README": None,
    "echo 'unclosed": None,
}


def test_commands_aimed_at_the_main_tree_or_past_the_hooks(folder):
    found = {text: violations(text, (), str(folder / "card"), str(folder / "my shop")) for text in COMMANDS}
    assert found == {text: {offence} - {None} for text, offence in COMMANDS.items()}


def test_edits_aimed_at_the_main_tree(folder):
    denied = ["../my shop/new/a.py", "link/a.py", str(folder / "my shop/.git/config")]
    paths = [*denied, "a.py", "link/inner/a.py", "../my shop 2/a.py"]
    assert [path for path in paths if violations("", [path], str(folder / "card"), str(folder / "my shop"))] == denied


PARTS = ["git", "commit", "cd", "-C", "-c", "sh", "<<", "~", "find ", "-exec ", "xargs ", "for ", "eval ", "sed -i "]


@given(st.lists(st.sampled_from([*PARTS, *" \n;()<>&'\"`#$\\-=\0"])))
def test_no_command_is_too_odd_to_read(folder, parts):
    assert violations("".join(parts), (), str(folder / "card"), str(folder / "elsewhere")) == set()


def covers(allowed, asked, worktree):
    return bool(rules := rules_for(asked, worktree)) and rules <= rules_for(allowed, worktree)


def command(text, **more):
    return Request(tool="Bash", kind="command", text=text, **more)


LIKENESSES = [
    ("git status", "git status --short", True),
    ("git add -A && git commit -m 'a; b'", 'git commit -m "c && d"', True),
    ("python -m pytest", "python -m pytest tests/a.py::b -q", True),
    ("rm -rf build", "rm -rf build", True),
    ("rm -rf build", "rm -rf build src", False),
    ("cd a && rm -rf b", "rm -rf b", False),
    ("python a.py", "python -c 1", False),
    ("npm run build", "npm run deploy", False),
    ("git diff", "git difftool", False),
    ("git diff", "git diff '--output=/a'", False),
    ("git status", "git -c core.pager=x status", False),
    ("git status", "PATH=. git status", False),
]


def test_the_like_of_a_command(folder):
    assert [(a, b, covers(command(a), command(b), folder)) for a, b, _ in LIKENESSES] == LIKENESSES
    assert not covers(command("rm a", cwd=str(folder)), command("rm a", cwd="/"), folder)


@given(
    st.sampled_from(["; {}", " && {}", " | {}", " & {}", "\n{}", " $({})", " `{}`", ' "$({})"', " <({})", " >{}"]),
    st.sampled_from(["", " -s", " 'a'", " \\'", ' "\\"" ', " #'"]),
    st.sampled_from(["", " '", " #'"]),
)
def test_an_allowed_command_never_carries_another(folder, way, before, after):
    asked = command("git status" + before + way.format("rm -rf x") + after)
    assert not covers(command("git status"), asked, folder)


def test_the_like_of_an_edit_stays_inside_the_worktree_and_out_of_settings(folder):
    def edit(path):
        return Request(tool="Edit", kind="edit", paths=("a.py", path))

    paths = ["src/b.py", "../b.py", "link/b.py", ".git", ".Claude/settings.json", ".mcp.json"]
    assert [path for path in paths if covers(edit("a.py"), edit(path), folder / "card")] == ["src/b.py"]
    assert rules_for(Request(tool="ExitPlanMode", kind="plan"), folder) == frozenset()


def test_the_providers_failures_are_told_from_the_agents():
    endings = {
        "status 429": "rate-limited",
        "You have hit your usage limit": "rate-limited",
        "Not logged in": "unavailable",
        "HTTP 503": "outage",
        "FAILED test_rate_limit at line 429": "failed",
    }
    assert {error: failure_in(error).ending for error in endings} == endings


@pytest.mark.parametrize("cli", KNOWN)
def test_every_cli_with_an_adapter_counts_as_an_agent_when_started_by_hand(cli):
    assert agent_program([f"/usr/bin/{adapter_of(cli).program}"]) == cli
    assert cli in AGENT_VARIABLES.values()
