"""A real ntfy server on loopback, a script that plays the phone, and a mock for servers at fault."""

import contextlib
import json
import shutil
import socket
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agentdesk.config.settings import settings_file
from agentdesk.processes.locks import is_held
from tests.world import wait_for

NTFY = shutil.which("ntfy")
NASTY = '$(touch pwned) `touch pwned` "; touch pwned \x1b]0;x\x07'
SAFE = '$(touch pwned) `touch pwned` "; touch pwned �]0;x�'


def write_settings(text):
    settings_file().parent.mkdir(parents=True, exist_ok=True)
    settings_file().write_text(text)


def use_topic(url, answers=True, **more):
    keys = {"url": url, "answers": answers, **more}
    write_settings("[notify.ntfy]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))


def all_told(main_tree):
    """Wait for the announcer to end."""
    wait_for(lambda: not is_held(main_tree / ".git/agentdesk/locks/announcer"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def request(url, body=None, headers=None, method=None):
    data = None if body is None else body.encode()
    return urllib.request.urlopen(urllib.request.Request(url, data, headers or {}, method=method), timeout=600)


@contextlib.contextmanager
def ntfy_server(folder, *flags):
    """Gives its URL. It has a HOME of its own, so it is not ended with a test's processes."""
    assert NTFY, "ntfy is not on PATH. conda-forge has it, with its server"
    (config := folder / "ntfy.yml").write_text("")
    url = f"http://127.0.0.1:{free_port()}"
    command = [NTFY, "serve", "-c", config, "--listen-http", url.removeprefix("http://"), "--base-url", url]
    # With no file, its cache answers 500 to a read and a write that meet.
    command += ["--cache-file", folder / "ntfy.db", "--visitor-request-limit-exempt-hosts", "127.0.0.1", *flags]

    def is_up():
        assert server.poll() is None, (folder / "ntfy.log").read_text()
        with contextlib.suppress(OSError), request(f"{url}/v1/health"):
            return True

    with (folder / "ntfy.log").open("w") as log:
        server = subprocess.Popen(command, env={"HOME": str(folder / "ntfy")}, stdout=log, stderr=log)
    try:
        wait_for(is_up)
        yield url
    finally:
        server.kill()
        server.wait()


class Phone:
    def __init__(self, url, token=None):
        self.url, self._headers = url, {"Authorization": f"Bearer {token}"} if token else {}

    def events(self, since="all"):
        with request(f"{self.url}/json?poll=1&since={since}", headers=self._headers) as response:
            return [json.loads(line) for line in response]

    def stream(self):
        """Each message as it comes."""
        with request(f"{self.url}/json?since=all", headers=self._headers) as response:
            yield from (event for event in map(json.loads, response) if event["event"] == "message")

    def messages(self):
        return [event for event in self.events() if event["event"] == "message"]

    def on_screen(self):
        latest = {event.get("sequence_id", event["id"]): event for event in self.events()}
        return [event for event in latest.values() if event["event"] == "message"]

    def wait_for(self, words):
        return wait_for(lambda: [each for each in self.on_screen() if words in each["message"]])[-1]


def labels(message):
    return [action["label"] for action in message.get("actions", [])]


def button(message, label):
    return message["actions"][labels(message).index(label)]


def press(action, body=None):
    request(action["url"], body or action["body"], action.get("headers"), action["method"]).close()


class Mock(ThreadingHTTPServer):
    """Answers as `reply(method, path)` says: with a status and a body, or by hanging if that is None."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests, self.closed = f"http://127.0.0.1:{self.server_port}", [], threading.Event()
        self.reply = lambda *_: (200, b'{"id": "m1", "event": "message"}\n')
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def published(self):
        return [json.loads(body) for method, path, body in self.requests if (method, path) == ("POST", "/")]

    def server_close(self):
        self.closed.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, body))
        if not (reply := self.server.reply(self.command, self.path)):
            self.server.closed.wait()
            return
        self.send_response(reply[0])
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(reply[1])

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
