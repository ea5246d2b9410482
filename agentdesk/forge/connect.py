"""From the config to the forge that it names."""

from urllib.parse import urlsplit

from agentdesk.config import FILE_NAME
from agentdesk.errors import Blocked
from agentdesk.forge.address import Address, address_of
from agentdesk.forge.api import Forge
from agentdesk.forge.client import RestClient
from agentdesk.forge.gitea import Gitea
from agentdesk.forge.github import GitHub
from agentdesk.forge.transport import OverHttp, ThroughGh
from agentdesk.git.fork import push_remote
from agentdesk.project import Project


def connect(project: Project) -> Forge:
    """It makes no request yet."""
    if not (table := project.config.forge):
        raise Blocked(f"{FILE_NAME} names no forge", 'Add a [forge] table, with kind = "github" or "gitea".')
    address = _address(project, project.remote)
    if not (server := (table.url or address.server or "").rstrip("/").removesuffix(f"/{address.repository}")):
        raise Blocked(f"the address of {project.remote} names no server", f"Set [forge] url in {FILE_NAME}.")
    if table.kind == "github":
        return GitHub(RestClient(ThroughGh(urlsplit(server).netloc)), address, project.trunk)
    return Gitea(RestClient(OverHttp(f"{server}/api/v1")), address, project.trunk)


def source_of(project: Project, branch: str) -> Address:
    """The repository that this branch is pushed to, which may be a fork."""
    return _address(project, push_remote(project.main_tree, branch, project.remote or ""), to_push=True)


def _address(project: Project, remote: str | None, *, to_push: bool = False) -> Address:
    if not remote:
        raise Blocked("[forge] needs a remote", "Add one with: git remote add origin URL")
    if not (address := address_of(project.main_tree, remote, to_push=to_push)):
        raise Blocked("a remote's address does not end in OWNER/NAME", "Check them with: git remote --verbose")
    return address
