"""A client of ntfy's HTTP API. No error names the topic or a token, since agents read errors."""

import contextlib
import http.client
import json
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from agentdesk.config.settings import Ntfy
from agentdesk.errors import Blocked

REQUEST_SECONDS = 10
SILENCE_SECONDS = 70  # The server sends a keepalive every 45 s.
_LONGEST_LINE = 64 * 1024
_STAYS = "What needs you stays on the desk."
_TEST_IT = f"{_STAYS} Test the connection with: agentdesk phone"


class NtfyRefusal(Blocked):
    def __init__(self, host: str, status: int) -> None:
        self.status = status
        if status in (401, 403):
            super().__init__(f"the ntfy server {host} refused access ({status})", f"Check your token. {_TEST_IT}")
        elif status == 429:
            super().__init__(f"the ntfy server {host} is limiting requests (429)", f"{_STAYS} It is tried again.")
        else:
            super().__init__(f"the ntfy server {host} answered {status}", _TEST_IT)


class NtfyEvent(msgspec.Struct, frozen=True):
    event: str = "message"
    id: str = ""
    message: str = ""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the token to a host that the person never named."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class NtfyClient:
    def __init__(self, settings: Ntfy) -> None:
        self.settings = settings
        self._server, _, self._topic = settings.url.rstrip("/").rpartition("/")
        self.host = urlsplit(self._server).netloc
        # Presses go to a topic of their own, or each would buzz the phone. A topic's name has at most 64 characters.
        self.answers_topic = f"{self._topic[:56]}-answers"
        handlers: list[urllib.request.BaseHandler] = [_NoRedirects()]
        if urlsplit(self._server).scheme == "https":
            import ssl

            import truststore  # Python on macOS may have no certificates of its own.

            handlers.append(urllib.request.HTTPSHandler(context=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)))
        self._opener = urllib.request.build_opener(*handlers)

    def publish(self, message: Mapping[str, object]) -> None:
        """A message takes the place, on the phone, of any with the same `sequence_id`."""
        body = json.dumps({"topic": self._topic, **message}, ensure_ascii=False).encode()
        with self._request("POST", "", self.settings.token, body) as response:
            if not msgspec.json.decode(response.readline(_LONGEST_LINE), type=NtfyEvent).id:
                raise self._nonsense()

    def withdraw(self, sequence_id: str) -> None:
        try:
            with self._request("DELETE", f"{self._topic}/{sequence_id}", self.settings.token):
                pass
        except NtfyRefusal as refusal:
            if refusal.status not in (400, 404, 405):  # An older server, which cannot.
                raise

    def button(self, label: str, body: str) -> dict[str, object]:
        """The action by which the phone sends `body` back. The main token is never put in one."""
        url, token = f"{self._server}/{self.answers_topic}", self.settings.button_token
        action = {"action": "http", "label": label, "url": url, "method": "POST", "body": body, "clear": True}
        return action | ({"headers": _authorization(token)} if token else {})

    def press(self, body: str) -> None:
        """Do what the phone does for a button."""
        with self._request("POST", self.answers_topic, self.settings.button_token, body.encode()):
            pass

    def presses(self, *, hold: bool, after: str = "") -> Iterator[NtfyEvent]:
        """What the server has kept of the answers' topic, or the part `after` an event's id.

        With `hold`, also what comes until the line drops.
        """
        # Not since a time: the two clocks differ, and a press that is read twice does nothing.
        path = f"{self.answers_topic}/json?since={quote(after, safe='') or 'all'}{'' if hold else '&poll=1'}"
        seconds = SILENCE_SECONDS if hold else REQUEST_SECONDS
        with self._request("GET", path, self.settings.token, seconds=seconds) as response:
            is_open = False
            try:
                while line := response.readline(_LONGEST_LINE):
                    if line.strip():
                        yield msgspec.json.decode(line, type=NtfyEvent)
                        is_open = True
            except (OSError, http.client.HTTPException):
                # A line that drops, as it does when a laptop sleeps, is no failure unless it cannot be opened again.
                if not (hold and is_open):
                    raise
            if hold and not is_open:
                raise self._nonsense()

    def can_read_topic(self) -> bool:
        """Whether these settings are enough to read the messages, and so to press their buttons."""
        try:
            with self._request("GET", f"{self._topic}/json?poll=1", self.settings.token):
                return True
        except NtfyRefusal as refusal:
            if refusal.status not in (401, 403):
                raise
        return False

    @contextlib.contextmanager
    def _request(
        self, method: str, path: str, token: str | None, body: bytes | None = None, seconds: float | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        headers = {"User-Agent": "agentdesk", **(_authorization(token) if token else {})}
        request = urllib.request.Request(f"{self._server}/{path}", body, headers, method=method)
        try:
            with self._opener.open(request, timeout=seconds or REQUEST_SECONDS) as response:
                yield response
        except urllib.error.HTTPError as error:
            error.close()
            raise NtfyRefusal(self.host, error.code) from None
        except OSError as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            why = getattr(cause, "strerror", None) or cause
            raise Blocked(f"the ntfy server {self.host} cannot be reached ({why})", _TEST_IT) from None
        except (http.client.HTTPException, msgspec.DecodeError, UnicodeError, RecursionError):
            raise self._nonsense() from None

    def _nonsense(self) -> Blocked:
        return Blocked(f"{self.host} does not answer as an ntfy server does", _TEST_IT)


def _authorization(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}
