"""Setting a phone up: a topic that nobody can guess, a test of each way, and the lines in the person's settings."""

import secrets
import time

from msgspec import ValidationError, convert
from msgspec.structs import asdict

from agentdesk.config.settings import Ntfy
from agentdesk.errors import Blocked, WrongUsage
from agentdesk.notify.ntfy import NtfyClient, NtfyRefusal

_PAUSES_SECONDS = (0, 0.5, 1, 2, 2)
"""Before each look for the test's press. A busy server stores its messages in batches."""


def choose(before: Ntfy | None, server: str | None, **wishes: str | bool | None) -> Ntfy:
    """The settings with these wishes. A server gets a new topic, and none of another server's tokens."""
    fields = asdict(before) if before else {}
    if server:
        server = (server if "://" in server else f"https://{server}").strip().rstrip("/")
        is_same = before and before.url.rstrip("/").rpartition("/")[0] == server
        fields = (fields if is_same else {}) | {"url": f"{server}/agentdesk-{secrets.token_hex(16)}"}
    if not fields:
        raise WrongUsage("which ntfy server?", "Name your own, or the public one: agentdesk phone ntfy.sh")
    try:
        return convert(fields | {name: wish for name, wish in wishes.items() if wish is not None}, Ntfy)
    except ValidationError as error:
        raise WrongUsage(str(error), "See: agentdesk phone --help") from None


def send_test(settings: Ntfy) -> bool:
    """Send a test, and try the way back as a button would. Says whether the settings can read their own topic."""
    client = NtfyClient(settings)
    client.publish({"title": "agentdesk", "message": "It works. What needs you will arrive here."})
    if settings.answers:
        try:
            client.press(word := f"test {secrets.token_hex(8)}")
            came_back = any(_is_stored(client, word, pause) for pause in _PAUSES_SECONDS)
        except NtfyRefusal as refusal:
            hint = (
                "Your token has to read the topic that ends in -answers, and a button has to write to it: let everyone"
                " write there, or give a --button-token that may. See docs/phone.md."
            )
            raise Blocked(f"no button would work: {refusal.message}", hint) from None
        if not came_back:
            raise Blocked(f"{client.host} keeps no messages, so a press could be missed", "Turn its cache on.")
    return client.can_read_topic()


def _is_stored(client: NtfyClient, word: str, after_seconds: float) -> bool:
    time.sleep(after_seconds)
    return any(event.message == word for event in client.presses(hold=False))
