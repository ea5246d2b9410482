import json

import pytest

from agentdesk.cards.provision import copy_in
from agentdesk.fastpath import HookArgs
from agentdesk.gates.scope import matches_nothing, scope_of
from agentdesk.hook.cached import is_cleared
from tests.projects.kit import gates, lands, need, recipe, set_up

pytestmark = pytest.mark.slow

CART = "packages/cart/index.js"


def workspace(version):
    def package(name, **more):
        return json.dumps({"name": name, "version": "1.0.0", "scripts": {"test": "node --test"}, **more})

    test = "require('node:test')('price', () => require('node:assert').ok(require('{}').price > 0))"
    return {
        ".gitignore": "node_modules/\n",
        "package.json": json.dumps({"private": True, "workspaces": ["packages/*"], "scripts": {"e2e": "true"}}),
        "packages/cart/package.json": package("cart"),
        CART: "exports.price = 2",
        "packages/cart/cart.test.js": test.format("."),
        "packages/till/package.json": package("till", dependencies={"cart": version}),
        "packages/till/till.test.js": test.format("cart"),
    }


@pytest.fixture
def offline(monkeypatch):
    for name, value in {"offline": "true", "audit": "false", "update_notifier": "false"}.items():
        monkeypatch.setenv(f"npm_config_{name}", value)


@pytest.mark.usefixtures("offline")
def test_an_npm_workspace_runs_only_the_gates_that_a_change_bears_on(plain, monkeypatch):
    need(monkeypatch, "node", "npm")
    plain.commit(workspace("*"))
    plain.run("npm", "install")
    lock = (plain.path / "package-lock.json").read_text()
    set_up(plain, recipe("A monorepo with a slow suite"), {"package-lock.json": lock})
    card = plain.card("till")

    def run_after(files):
        card.commit(files)
        return [name for name, gate in gates(card).items() if not gate["cached"]]

    assert run_after({"packages/till/more.js": ""}) == ["cart", "till", "end-to-end"]
    assert run_after({"README.md": "Shop", "packages/cart/README.md": "Cart"}) == []
    assert plain.status()["worktrees"][1]["gate"] == "PASS"
    assert lands(plain, "till")
    assert [event["data"]["gate"] for event in plain.events("gate_requested")].count("cart") == 1


@pytest.mark.usefixtures("offline")
def test_init_understands_a_pnpm_workspace(plain, monkeypatch):
    need(monkeypatch, "node", "pnpm")
    plain.commit(workspace("workspace:*") | {"pnpm-workspace.yaml": "packages: ['packages/*']\n"})
    plain.run("pnpm", "install")
    plain.commit({"pnpm-lock.yaml": (plain.path / "pnpm-lock.yaml").read_text()})

    told = plain.json("init", "--yes")

    assert [(gate["name"], gate["tests"]["passed"]) for gate in told["gates"]] == [("cart", 1), ("till", 1)]
    card = plain.card("free")
    card.commit({CART: "exports.price = 0"})
    # The till sees the cart of the tree being judged, while the main tree's is still good.
    assert gates(card, exits=1)["till"]["failing"] == ["packages/till/till.test.js::price"]
    card.commit({CART: "exports.price = 3"})
    assert lands(plain, "free")


@pytest.fixture
def linked(plain):
    plain.commit({CART: "good", ".gitignore": "node_modules\n"})
    plain.write({"node_modules/left/cli.js": "left"})
    for name, target in {"cart": "../packages/cart", "@shop/cart": plain.path / "packages/cart"}.items():
        (plain.path / "node_modules" / name).parent.mkdir(exist_ok=True)
        (plain.path / "node_modules" / name).symlink_to(target)
    (plain.path / "node_modules/cli").symlink_to("left/cli.js")
    return plain


@pytest.mark.parametrize(
    "patterns", [("node_modules",), ("node_modules/**",), ("node_modules/*/*", "node_modules/cli")]
)
def test_copied_links_stay_within_the_checkout(linked, patterns):
    other = linked.worktree("other")

    copy_in(linked.path, other.path, patterns)

    for name, target in {
        "cart": "packages/cart",
        "@shop/cart": "packages/cart",
        "cli": "node_modules/left/cli.js",
    }.items():
        assert (other.path / "node_modules" / name).resolve() == other.path / target


def test_borrowing_the_main_trees_packages_is_blocked(linked):
    linked.gate("true", before="""[worktree]\nsetup = 'ln -s "$AGENTDESK_MAIN_TREE/node_modules" .'""")
    linked.cli("init")

    assert "node_modules/cart leads to" in gates(linked, exits=3)["unit"]["reason"]


def test_which_changes_a_glob_takes_in(plain):
    files = ["api/a.py", "api/deep/b.py", "api/README.md", "apiary/c.txt", "d.py", "wéb app/e.js"]
    trees = [plain.head(plain.commit(dict.fromkeys(files, "")) + "^{tree}")]
    trees += [plain.head(plain.commit({name: "changed"}) + "^{tree}") for name in files]

    def keyed_by(*paths):
        scopes = [scope_of(plain.path, tree, paths) for tree in trees]
        return [name for name, old, new in zip(files, scopes, scopes[1:], strict=False) if old != new]

    assert keyed_by("api") == keyed_by("api/**") == keyed_by("api/*") == keyed_by("./api/") == files[:3]
    assert keyed_by("*.py") == keyed_by("**/*.py") == ["api/a.py", "api/deep/b.py", "d.py"]
    assert keyed_by("api", "!**/*.md", "wéb app") == ["api/a.py", "api/deep/b.py", "wéb app/e.js"]
    assert keyed_by("!api") == files[3:]
    assert keyed_by("api", "tpyo/**") == files
    assert matches_nothing(plain.path, trees[0], ["api", "!api"])


def test_a_glob_that_reaches_into_a_submodule_takes_in_its_commit(plain):
    plain.commit({".gitmodules": '[submodule "lib"]\npath = vendor/lib\n', "api/a.py": ""})
    trees = []
    for digit in "12":
        plain.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},vendor/lib")
        trees.append(plain.git("write-tree").stdout.strip())

    def is_keyed(*paths):
        assert not matches_nothing(plain.path, trees[0], paths)
        return scope_of(plain.path, trees[0], paths) != scope_of(plain.path, trees[1], paths)

    assert all([is_keyed("**/*.py"), is_keyed("vendor/lib/**"), is_keyed("./vendor/lib/src", "!vendor/lib/docs")])
    assert not any([is_keyed("api/**"), is_keyed("**/*.py", "!vendor")])
    assert matches_nothing(plain.path, trees[0], ["*.tpyo"])


def test_paths_in_the_hooks_fast_path_and_paths_that_match_nothing(repo):
    def clears():
        call = HookArgs("pre-push", str(repo.path / ".git/agentdesk"), str(repo.path), "main", "origin")
        return is_cleared(call, f"main {repo.head()} refs/heads/main {repo.head('origin/main')}\n")

    repo.gate("sh suite.sh", "report = 'tap'\npaths = ['checks']")
    repo.cli("gate")
    repo.commit({"README.md": "Shop"})
    assert not clears()
    assert repo.status()["worktrees"][0]["gate"] == "PASS"
    assert clears()
    repo.commit({"checks/cart": "broken"})
    repo.status()
    assert not clears()
    assert "unit: FAIL" in repo.git("push", check=False).stderr

    repo.gate("true", "paths = ['chekcs/**']")
    assert "match no file in this tree: chekcs/**" in gates(repo, exits=3)["unit"]["reason"]
    assert "chekcs/** matches no file" in repo.cli("doctor", check=False).stdout
    repo.gate("true", "paths = ['!../other']")
    assert "inside the worktree" in repo.json("gate", exits=3)["error"]["message"]


def test_a_connection_that_dies_during_the_gate_costs_one_run(repo, tmp_path):
    connection, runs = tmp_path / "connection", tmp_path / "runs"
    # The gate hangs up on whatever connection is open while it runs, and is slow if there is one.
    repo.gate(f"echo >> {runs}; if kill $(cat {connection}); then sleep 3; fi")
    repo.git("config", "remote.origin.receivepack", f"echo $$ > {connection}; exec git receive-pack")
    repo.commit({"checks/tax": "ok"})

    first = repo.git("push", check=False)
    assert first.returncode != 0
    assert "the verdict is kept" in first.stderr
    repo.git("push")
    assert (repo.remote.head("main"), runs.read_text()) == (repo.head(), "\n")

    connection.unlink()
    repo.gate(f"echo >> {runs}; test ! -e {connection}")
    repo.commit({"checks/tip": "ok"})
    assert repo.json("push")["remote_sha"] == repo.head()
    connection.unlink()
    repo.card("tea").commit({"checks/tea": "ok"})
    assert lands(repo, "tea")
    assert runs.read_text() == "\n" * 3
