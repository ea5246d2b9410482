"""Calling a forge's REST API: retries, pages, and each way of failing as an error that names its cause."""

import contextlib
import json
import time
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec

from agentdesk.errors import Blocked
from agentdesk.forge.transport import HttpReply, Transport
from agentdesk.text import duration, one_line

T = TypeVar("T")

RETRY_SECONDS = (0.5, 2)
_PAGE_ITEMS = 50  # The most that Gitea gives.
_MOST_PAGES = 200


class Declined(Blocked):
    """The forge understood the request, and said no."""

    def __init__(self, host: str, reply: HttpReply) -> None:
        self.status, self.words = reply.status, _words(reply)
        self.is_from_api = "json" in reply.headers.get("content-type", "")
        hint = "Check [forge] url and the remote's address, and that your login may do this in the repository."
        super().__init__(f"{host} declined ({self.status}): {self.words}", hint)


class RateLimited(Blocked):
    def __init__(self, host: str, seconds: float) -> None:
        super().__init__(f"the rate limit of {host} is reached", f"Try again in {duration(seconds)}.")
        self.seconds = seconds


class RestClient:
    def __init__(self, transport: Transport) -> None:
        self._transport, self.host = transport, transport.host

    def call(self, method: str, path: str, body: object = None, *, repeatable: bool = False) -> HttpReply:
        """A write is not repeated after a server's error, since it may have taken effect, unless that does no harm."""
        data = None if body is None else json.dumps(body).encode()
        reply = self._transport.send(method, path, data)
        for seconds in RETRY_SECONDS if repeatable or method == "GET" else ():
            if reply.status >= 500:
                time.sleep(seconds)
                reply = self._transport.send(method, path, data)
        if reply.status < 300:
            return reply
        if reply.status == 401:
            raise Blocked(f"{self.host} does not accept the login: {_words(reply)}", self._transport.login_hint)
        if reply.status == 429 or (reply.status == 403 and (self.is_spent(reply) or "retry-after" in reply.headers)):
            raise self.rate_limit(reply)
        if reply.status >= 500:
            raise Blocked(f"{self.host} failed ({reply.status}): {_words(reply)}", "Try again later.")
        raise Declined(self.host, reply)

    def get(self, path: str, shape: type[T]) -> T:
        return self.read(self.call("GET", path), shape)

    def pages(self, path: str, shape: type[T], *, under: str | None = None) -> list[T]:
        """Every item of a listing. `under` is the key that holds them, where a page is an object."""
        items: list[T] = []
        for number in range(1, _MOST_PAGES):
            query = f"per_page={_PAGE_ITEMS}&limit={_PAGE_ITEMS}&page={number}"
            reply = self.call("GET", f"{path}{'&' if '?' in path else '?'}{query}")
            page = self.read(reply, list[shape] | None, under) or []  # type: ignore[valid-type, arg-type]
            items += page
            total = reply.headers.get("x-total-count", "")
            has_more = 'rel="next"' in reply.headers.get("link", "") or (total.isdecimal() and int(total) > len(items))
            if not page or not (has_more or len(page) == _PAGE_ITEMS):
                return items
        raise Blocked(f"{self.host} gave a listing with no end", "Try again later.")

    def read(self, reply: HttpReply, shape: type[T], under: str | None = None) -> T:
        try:
            value: Any = json.loads(reply.body)
            return msgspec.convert(value[under] if under else value, shape)
        except (ValueError, LookupError, TypeError, RecursionError, msgspec.ValidationError) as error:
            what = f"a reply that cannot be read ({one_line(str(error), 100)})" if reply.body else "an empty reply"
            raise Blocked(f"{self.host} gave {what}", "Check [forge] kind and url, and try again.") from None

    @staticmethod
    def is_spent(reply: HttpReply) -> bool:
        return reply.headers.get("x-ratelimit-remaining") == "0"

    def rate_limit(self, reply: HttpReply) -> RateLimited:
        after, reset = reply.headers.get("retry-after", ""), reply.headers.get("x-ratelimit-reset", "")
        seconds = int(after) if after.isdecimal() else int(reset) - time.time() if reset.isdecimal() else 60
        return RateLimited(self.host, min(max(seconds, 1), 3600))


def _words(reply: HttpReply) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        said = json.loads(reply.body)
        more = [each.get("message") if isinstance(each, dict) else each for each in said.get("errors") or ()]
        if words := "; ".join(filter(None, [said["message"], *more])):
            return one_line(words, 300)
    return next((status.phrase for status in HTTPStatus if status == reply.status), "no reason given")
