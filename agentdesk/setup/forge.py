"""Noticing that the remote is on a forge whose trunk takes only pull requests."""

import os
from urllib.parse import urlsplit

from msgspec import Struct

from agentdesk.errors import Blocked
from agentdesk.forge.address import Address, address_of
from agentdesk.forge.api import Forge
from agentdesk.forge.client import Declined, RestClient
from agentdesk.forge.gitea import Gitea
from agentdesk.forge.github import GitHub
from agentdesk.forge.transport import OverHttp, ThroughGh
from agentdesk.git.environment import FORGE_TOKEN
from agentdesk.project import Project

_TIMEOUT_SECONDS = 5


class ForgeOffer(Struct, frozen=True):
    kind: str
    is_protected: bool | None
    """None where it takes a login to find out."""
    words: str

    @property
    def config(self) -> str:
        login = "gh's own login" if self.kind == "github" else f"the token in {FORGE_TOKEN}"
        return (
            '[land]\nvia = "branch"\n\n'
            f"# `land` opens and follows each card's pull request, with {login}.\n"
            f'[forge]\nkind = "{self.kind}"\n'
            '# merge = "squash"  # merges it once its checks pass\n'
        )


def notice_forge(project: Project) -> ForgeOffer | None:
    """None where the remote is on no forge that we know, or its trunk takes pushes."""
    address = address_of(project.main_tree, project.remote) if project.remote else None
    if not address or not (forge := _forge_at(address, project.trunk)):
        return None
    kind, where = "github" if isinstance(forge, GitHub) else "gitea", forge.client.host
    try:
        is_protected = forge.protection.is_protected
    except Blocked:
        return ForgeOffer(kind, None, f"{project.trunk} may be protected on {where}")
    return ForgeOffer(kind, True, f"{project.trunk} is protected on {where}") if is_protected else None


def _forge_at(address: Address, trunk: str) -> Forge | None:
    if not address.server:
        return None
    if (host := urlsplit(address.server).netloc) in ("github.com", os.environ.get("GH_HOST")):
        return GitHub(RestClient(ThroughGh(host, _TIMEOUT_SECONDS)), address, trunk)
    # With no token, which may be meant for another forge.
    client = RestClient(OverHttp(f"{address.server}/api/v1", _TIMEOUT_SECONDS, anonymous=True))
    try:
        is_gitea = "version" in client.get("version", dict[str, str])
    except Declined as error:
        is_gitea = error.status == 403 and error.is_from_api  # It shows nothing to those who are not signed in.
    except Blocked:
        return None
    return Gitea(client, address, trunk) if is_gitea else None
