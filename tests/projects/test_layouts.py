import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agentdesk.fastpath.copied import copied_files
from agentdesk.project import Project
from tests.landing.scenes import state
from tests.projects.kit import clone, gates, lands, recipe
from tests.world import AGENT, RED, Repo

pytestmark = pytest.mark.slow


@pytest.fixture
def upstream(plain):
    plain.commit({".agentdesk.toml": recipe("Other layouts")})
    plain.git("push", "-q")
    return plain.remote


def test_a_bare_repository_with_sibling_worktrees(upstream, tmp_path):
    bare = clone(upstream, tmp_path / "shop/.bare", "--bare")
    bare.git("config", "--rename-section", "remote.origin", "remote.upstream")
    bare.git("worktree", "add", "../main", "main")
    main = Repo(tmp_path / "shop/main")
    main.write({".env": "A=1", "../.git": "gitdir: ./.bare\n"})
    side = main.worktree("side")

    side.cli("init", "--yes")

    assert [tree["path"] for tree in Repo(tmp_path / "shop").status()["worktrees"]] == [str(main.path), str(side.path)]
    assert main.json("doctor")["verdict"] == "PASS"
    assert "may not commit" in main.git("commit", "--allow-empty", "-m", "Oops", env=AGENT, check=False).stderr
    side.commit(RED, env=AGENT)
    for pusher in (side, bare):
        assert "tests: FAIL" in pusher.git("push", "upstream", "side", check=False).stderr
    card = side.card("tax")
    assert (card.path / ".env").exists()
    card.commit({"checks/tax": "ok"})
    assert lands(main, "tax")
    main.commit({"checks/tip": "ok"})
    main.git("push", "upstream", "main")
    assert main.alarms() == []

    main.git("switch", "-c", "stray", env=AGENT)
    assert side.alarms() == ["left_trunk"]
    side.cli("restore")
    assert side.status()["main"]["on_trunk"]


def test_the_main_tree_of_a_bare_repository_whose_head_leads_nowhere(upstream, tmp_path):
    bare = clone(upstream, tmp_path / "shop/.git", "--bare")
    bare.git("symbolic-ref", "HEAD", "refs/heads/master")
    bare.git("worktree", "add", "../main", "main")

    assert Project.open(tmp_path / "shop").main_tree == tmp_path / "shop/main"


def test_a_shallow_clone_with_two_remotes(upstream, tmp_path):
    shop = clone(upstream, tmp_path / "shop", "--depth=1", "--origin=upstream")
    fork = clone(upstream, tmp_path / "fork.git", "--bare")
    shop.git("remote", "add", "origin", fork.path)
    shop.cli("init", "--yes")
    card = shop.card("tax")
    card.commit(RED)
    assert "tests: FAIL" in card.git("push", "origin", "HEAD", check=False).stderr
    card.commit({"checks/prices": "ok"})

    upstream.path.rename(tmp_path / "away")
    shop.json("land", "tax", exits=3)
    shop.git("push", "origin", "main")
    assert (fork.head("main"), state(shop, "tax")) == (shop.head(), "merged")

    (tmp_path / "away").rename(upstream.path)
    colleague = clone(upstream, tmp_path / "colleague")
    colleague.commit({"news": ""})
    colleague.git("push")
    assert lands(shop, "tax")
    assert (shop.path / "news").exists()
    assert shop.git("rev-parse", "--is-shallow-repository").stdout == "true\n"
    assert shop.alarms() == []


def test_worktreeinclude_picks_among_the_ignored_files(repo):
    lines = "\ufeff# Settings\r\n.env*\r\n!.env.production\r\nlogs/seeds/\r\n/keys\r\ndraft\r\n"
    repo.commit({".worktreeinclude": lines, ".gitignore": ".env*\nlogs/\nkeys/\nnode_modules/\n", ".env.example": ""})
    wanted = [".env", "keys/dev", "logs/seeds/a", "wéb app/.env.local"]
    repo.write(dict.fromkeys([*wanted, ".env.production", "logs/today", "draft", "node_modules/left/.env"], "1"))

    assert copied_files(str(repo.path), []) == wanted
    assert copied_files(str(repo.path), ["logs/today"]) == sorted([*wanted, "logs/today"])
    assert (repo.card("tax").path / "keys/dev").exists()
    repo.gate("grep 1 .env")
    repo.cli("gate")
    repo.write({".env": "2"})
    assert "unit: FAIL" in repo.git("push", check=False).stderr


class WantsAPassword(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="shop"')
        self.end_headers()


def test_a_remote_that_wants_a_password_blocks_with_the_cause(repo):
    with HTTPServer(("127.0.0.1", 0), WantsAPassword) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/shop.git"
        repo.git("remote", "set-url", "origin", url)
        repo.card("tax").commit({"checks/tax": "ok"})

        for command in (["land", "tax"], ["push"]):
            assert "could not read Username" in repo.json(*command, exits=3)["error"]["message"]
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
        repo.commit({".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {url}\n'})
        assert "could not read Username" in gates(repo, exits=3)["unit"]["reason"]
        server.shutdown()
    assert state(repo, "tax") == "merged"
