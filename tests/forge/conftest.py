import itertools
import shutil

import pytest

from agentdesk.forge import client
from agentdesk.forge.transport import HttpReply, ThroughGh
from tests.forge.gitea import GiteaRepository, running_gitea
from tests.forge.github import MockGitHub, make_certificate, serve
from tests.projects.kit import OUTSIDE, need

_names = itertools.count()


@pytest.fixture(scope="module")
def gitea_server():
    if not (program := shutil.which("gitea", path=OUTSIDE["PATH"])):
        pytest.skip("gitea is not installed")
    with running_gitea(program) as server:
        yield server


@pytest.fixture
def gitea(gitea_server, repo, monkeypatch):
    """The project's remote is a new repository on a real Gitea, where the person is `team`."""
    hub = GiteaRepository(*gitea_server, f"shop{next(_names)}")
    monkeypatch.setenv("AGENTDESK_FORGE_TOKEN", hub.tokens["team"])
    repo.remote.git("push", "-q", hub.url(), "main")
    repo.git("remote", "set-url", "origin", hub.url())
    return hub


@pytest.fixture
def github(repo, tmp_path, monkeypatch):
    """The project's remote is on a mock of GitHub, which the real `gh` reaches."""
    need(monkeypatch, "gh", "openssl")
    hub, certificate = MockGitHub(repo.remote), make_certificate(tmp_path / "mock.pem")
    with serve(hub.handle, certificate) as server:
        hub.host = f"127.0.0.1:{server.server_port}"
        _move_remote(repo, hub)
        for name, value in {
            "SSL_CERT_FILE": certificate,
            "GH_ENTERPRISE_TOKEN": "dummy",
            "GH_TELEMETRY": "false",
        }.items():
            monkeypatch.setenv(name, str(value))
        yield hub
        server.shutdown()


@pytest.fixture
def mock(repo, monkeypatch):
    """The same mock with no `gh` and no socket, for calls in this process."""
    hub = MockGitHub(repo.remote)

    def send(_, method, path, body):
        status, content, headers = hub.handle(method, f"/{path}", {}, body)
        return HttpReply(status, {name.lower(): value for name, value in headers.items()}, content)

    monkeypatch.setattr(ThroughGh, "send", send)
    monkeypatch.setattr(client, "RETRY_SECONDS", (0, 0))
    _move_remote(repo, hub)
    return hub


def _move_remote(repo, hub):
    url = f"https://{hub.host}/team/shop.git"
    repo.git("remote", "set-url", "origin", url)
    repo.git("config", f"url.{repo.remote.path}.insteadOf", url)
