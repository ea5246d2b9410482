"""What counts as catching a planted defect, and where defects are planted."""

import subprocess
import sys

import pytest

from agentdesk.desk.model.event_text import read_events
from agentdesk.gates.request import request, wait
from agentdesk.planting import runs
from agentdesk.planting.catches import measure, stored
from agentdesk.planting.crashes import MESSAGE, crashes
from agentdesk.planting.targets import targets
from agentdesk.project import Project
from tests.projects.kit import OUTSIDE, need

SHOP = {"shop.py": "def price(n):\n    return n\n"}
PROGRAMS = {
    "a.py": ('def f():\n    """It\'s é."""\n\nclass A:\n    def g(é): return 1\r\nf()', "python3 a.py"),
    "a.js": ("class A {\n  f(a) { if (a) { return `${a}` } }\n}\nconst g = () => { new A().f() }\ng()", "node a.js"),
    "a.go": ("package main\n\nfunc f() int { return 1 }\n\nfunc main() {\n\tf()\n}\n", "go run a.go"),
    "a.rs": (
        "const fn g() {}\nfn f<'a>(_: &'a [u8; 1]) {}\nfn main() { g(); f(&[1]) }",
        "rustc -Dwarnings a.rs && ./a",
    ),
    "a.c": (
        "int f(void)\n{\n  int n = 0;\n  if (n) { n++; }\n  return n;\n}\nint main(void) { return f(); }\n",
        f"cc -std=c89 -pedantic -Wall -Werror a.c && (./a.out || ! echo {MESSAGE})",
    ),
    "A.java": ("class A {\n  A() { super(); }\n  public static void main(String[] a) { new A(); }\n}", "java A.java"),
}


def catches(repo, run, seconds=60):
    repo.commit(SHOP)
    repo.gate(run)
    project = Project.open(repo.path)
    [gate] = project.config.gate
    [clean] = wait(project, request(project, repo.head(), [gate]))
    found = measure(project, project.config, gate, clean.run, lambda _: True, seconds, lambda _: None)
    assert stored(project, project.config, gate) == (found if found.tried else None)
    return found


def test_a_build_that_fails_is_not_a_catch(repo):
    found = catches(repo, "! grep -q planted shop.py || ! echo 'shop.c:1:2: error: no'")

    assert "not measured: no test judged" in str(found)


@pytest.mark.slow
def test_a_defect_that_loops_ends_with_the_time_allowed(repo, monkeypatch):
    monkeypatch.setattr(runs, "_SLACK_SECONDS", 600)

    assert "the time ran out" in str(catches(repo, "while grep -q planted shop.py; do sleep 1; done", seconds=2))


def test_a_planted_defect_is_no_news_on_the_desk(repo):
    assert catches(repo, f"{sys.executable} -S -c 'import shop; shop.price(1)'").caught == 1

    journal = Project.open(repo.path).journal
    assert [event.what for event in read_events(journal, 0, journal.last_seq()) if "gate " in event.what] == [
        "✓ gate PASS"
    ]


def test_the_source_that_tests_name_comes_first_and_tools_never(plain):
    functions = {name: f"def {name[:-3].split('/')[-1]}_it():\n    pass\n" for name in ("admin.py", "shop/cart.py")}
    others = dict.fromkeys(["setup.py", "docs/conf.py", "examples/cart.py"], "def cart_it(): pass")
    plain.commit(functions | others | {"tests/test_a.py": "cart_it()"})

    assert [target.path for target in targets(plain.path, "HEAD", lambda _: True)] == ["shop/cart.py", "admin.py"]


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_crash_gets_past_the_compiler_and_goes_off(name, tmp_path, monkeypatch):
    source, command = PROGRAMS[name]
    need(monkeypatch, command.split()[0])
    monkeypatch.setenv("RUSTUP_HOME", OUTSIDE.get("RUSTUP_HOME", f"{OUTSIDE['HOME']}/.rustup"))
    lines = source.split("\n")
    for crash in crashes(name, source):
        lines[crash.line - 1] = crash.planted
    (tmp_path / name).write_text("\n".join(lines))

    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode != 0
    assert MESSAGE in done.stdout + done.stderr
