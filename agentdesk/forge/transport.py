"""Sending one request to a forge: by HTTP with a token, or through `gh` with the person's own login."""

import os
import re
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Mapping
from functools import cached_property
from http.client import HTTPException
from typing import Protocol
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from agentdesk.errors import Blocked
from agentdesk.git.environment import FORGE_TOKEN, clean_environment
from agentdesk.text import one_line

_TIMEOUT_SECONDS = 30
_MOST_REDIRECTS = 3
_SHORTEST_TOKEN = 8
_GH_REPLY = re.compile(rb"HTTP/[\d.]+ (\d{3})[^\n]*\n((?:[^\r\n]+\r?\n)*)\r?\n(.*)", re.DOTALL)


class HttpReply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    """By their names in lower case."""
    body: bytes


class Transport(Protocol):
    host: str
    login_hint: str

    def send(self, method: str, path: str, body: bytes | None) -> HttpReply: ...


def _unreachable(host: str, cause: object) -> Blocked:
    return Blocked(f"{host} could not be reached: {one_line(str(cause), 300)}", "Check the connection, and try again.")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would hand the token to any host that a redirect names."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class OverHttp:
    def __init__(self, api: str, timeout_seconds: float = _TIMEOUT_SECONDS, *, anonymous: bool = False) -> None:
        self._api, self.host, self._timeout_seconds = api, urlsplit(api).netloc, timeout_seconds
        self.login_hint = f"Make a token on {self.host} that may write repositories and issues, and set {FORGE_TOKEN}."
        self._token = "" if anonymous else os.environ.get(FORGE_TOKEN, "").strip()
        if not anonymous and not re.fullmatch(r"[!-~]+", self._token):
            fault = "holds something other than a token" if self._token else "is not set"
            raise Blocked(f"there is no login for {self.host}: {FORGE_TOKEN} {fault}", self.login_hint)
        # A proxy can read what goes by plain HTTP.
        proxies = urllib.request.ProxyHandler(None if api.startswith("https:") else {})
        self._opener = urllib.request.build_opener(_NoRedirects, proxies)

    def send(self, method: str, path: str, body: bytes | None) -> HttpReply:
        url = urljoin(f"{self._api}/", path)
        for _ in range(_MOST_REDIRECTS):
            reply = self._once(method, url, body)
            if reply.status not in (301, 302, 307, 308):
                return reply
            url = urljoin(url, reply.headers.get("location", ""))
            if (there := urlsplit(url))[:2] != urlsplit(self._api)[:2]:
                place = one_line(f"{there.scheme}://{there.netloc}")
                hint = "The token goes to no other address. If the forge has moved, change [forge] url."
                raise Blocked(f"{self.host} redirects to {place}", hint)
        raise _unreachable(self.host, "it redirects in a circle")

    def _once(self, method: str, url: str, body: bytes | None) -> HttpReply:
        headers = {"Content-Type": "application/json", "User-Agent": "agentdesk"}
        headers |= {"Authorization": f"token {self._token}"} if self._token else {}
        try:
            try:
                response = self._opener.open(
                    urllib.request.Request(url, body, headers, method=method), timeout=self._timeout_seconds
                )
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                content = response.read()
        except (OSError, HTTPException, ValueError) as error:
            raise _unreachable(self.host, self._hidden(str(getattr(error, "reason", error)))) from None
        # Gitea quotes a token that it does not accept, and a job's log may hold one.
        content = self._hidden(content.decode(errors="replace")).encode()
        named = {name.lower(): self._hidden(value) for name, value in response.headers.items()}
        return HttpReply(response.status, named, content)

    def _hidden(self, text: str) -> str:
        return text.replace(self._token, "***") if len(self._token) >= _SHORTEST_TOKEN else text


class ThroughGh:
    def __init__(self, host: str, timeout_seconds: float = _TIMEOUT_SECONDS) -> None:
        self._timeout_seconds = timeout_seconds
        self.host, self.login_hint = host, f"Log in with: gh auth login --hostname {host}"

    def send(self, method: str, path: str, body: bytes | None) -> HttpReply:
        if not self._has_login:
            raise Blocked(f"gh has no login for {self.host}", self.login_hint)
        with tempfile.NamedTemporaryFile(prefix="agentdesk-", buffering=0) as file:
            file.write(body or b"")
            arguments = ["api", "--include", "--method", method, path, *(["--input", file.name] if body else [])]
            done = self._run(*arguments)
        if done.returncode and path.endswith("/logs"):
            # A recent gh prints a log that has colours only with this flag, which an older one does not know.
            done = self._run(*arguments, "--allow-escape-sequences")
        if not (reply := _GH_REPLY.match(done.stdout)):
            raise _unreachable(self.host, done.stderr.decode(errors="replace"))
        lines = (line.partition(":") for line in reply[2].decode(errors="replace").splitlines())
        return HttpReply(int(reply[1]), {name.lower(): value.strip() for name, _, value in lines}, reply[3])

    @cached_property
    def _has_login(self) -> bool:
        """With none, `gh api` would go on as a stranger, and a private repository would seem not to exist."""
        return self._run("auth", "token", output=subprocess.DEVNULL).returncode == 0

    def _run(self, *arguments: str, output: int = subprocess.PIPE) -> subprocess.CompletedProcess[bytes]:
        # GH_HOST, since --hostname takes no port. The rest keep the person's settings from changing the output.
        ours = {"GH_HOST": self.host, "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
        env = clean_environment() | ours | dict.fromkeys(("GH_FORCE_TTY", "GH_DEBUG", "CLICOLOR_FORCE"), "")
        try:
            return subprocess.run(
                ["gh", *arguments],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                timeout=self._timeout_seconds,
            )
        except FileNotFoundError:
            hint = "Install it from https://cli.github.com, and run: gh auth login"
            raise Blocked("GitHub is reached through gh, which is not on PATH", hint) from None
        except subprocess.TimeoutExpired:
            raise _unreachable(self.host, f"gh gave no answer in {self._timeout_seconds} s") from None
