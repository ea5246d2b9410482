"""A real Gitea on loopback, and what people and CI do on it."""

import base64
import contextlib
import json
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from tests.world import wait_for

SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""
PASSWORD = "not-a-secret"


@contextlib.contextmanager
def running_gitea(program):
    """Gives its address. It has the accounts `team`, which administers it, `writer` and `guest`."""
    # Gitea refuses to run as root, and another user cannot enter pytest's folders, or perhaps the program's.
    user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    with tempfile.TemporaryDirectory(prefix="gitea-") as name, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        folder, port = Path(name), probe.getsockname()[1]
        probe.close()
        (settings := folder / "custom/conf/app.ini").parent.mkdir(parents=True)
        settings.write_text(SETTINGS.format(user=user.pw_name, port=port))
        options = {"cwd": folder, "env": {"HOME": name, "USER": user.pw_name, "PATH": "/usr/local/bin:/usr/bin:/bin"}}
        if os.getuid() == 0:
            program = shutil.copy(program, folder)
            for path in (folder, *folder.rglob("*")):
                os.chown(path, user.pw_uid, user.pw_gid)
            options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        admin = ["--admin", "--username", "team", "--password", PASSWORD, "--email", "team@example.invalid"]
        for command in (["migrate"], ["admin", "user", "create", "--must-change-password=false", *admin]):
            subprocess.run([program, "-w", name, *command], check=True, capture_output=True, **options)
        with subprocess.Popen([program, "-w", name, "web"], stdout=subprocess.DEVNULL, **options) as server:
            try:
                yield _with_accounts(f"127.0.0.1:{port}")
            finally:
                server.kill()


def _with_accounts(host):
    def is_up():
        with contextlib.suppress(OSError):
            return call(host, "GET", "version")

    wait_for(is_up)
    for login in ("writer", "guest"):
        account = {"username": login, "password": PASSWORD, "email": f"{login}@example.invalid"}
        call(host, "POST", "admin/users", account | {"must_change_password": False}, login="team")
    scopes = {"name": "tests", "scopes": ["write:repository", "write:issue"]}
    logins = ("team", "writer", "guest")
    return host, {each: call(host, "POST", f"users/{each}/tokens", scopes, login=each)["sha1"] for each in logins}


def call(host, method, path, body=None, login=None):
    headers = {"Content-Type": "application/json"}
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(f"{login}:{PASSWORD}".encode()).decode()
    return _send(f"http://{host}/api/v1/{path}", method, body, headers)


def _send(url, method, body, headers):
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers, method=method)
    with urllib.request.urlopen(request) as response:
        return json.loads(response.read() or "null")


class GiteaRepository:
    kind = "gitea"

    def __init__(self, host, tokens, name):
        self.host, self.tokens, self.name = host, tokens, name
        call(host, "POST", "user/repos", {"name": name}, login="team")
        self.call("PUT", "collaborators/writer", {"permission": "write"})

    def url(self, login="team", owner="team"):
        return f"http://{login}:{PASSWORD}@{self.host}/{owner}/{self.name}.git"

    def call(self, method, path, body=None, login="team"):
        return call(self.host, method, f"repos/team/{self.name}/{path}", body, login)

    def protect(self, *checks):
        rules = {"enable_status_check": True, "status_check_contexts": checks, "block_on_outdated_branch": True}
        self.call("POST", "branch_protections", {"rule_name": "main", "enable_push": False, **rules})

    def report(self, commit, name, state, words="", log=None):
        self.call("POST", f"statuses/{commit}", {"context": name, "state": state, "description": words})

    def fail_a_job(self, *log):
        """Play a runner of Gitea Actions, and return the commit whose job it failed."""
        workflow = b"on: [pull_request]\njobs:\n  lint:\n    runs-on: any\n    steps:\n      - run: make\n"
        file = {"content": base64.b64encode(workflow).decode(), "new_branch": "ci"}
        made = self.call("POST", "contents/.gitea/workflows/ci.yml", file)
        self.call("POST", "pulls", {"title": "Add CI", "head": "ci", "base": "main"})
        headers, at = {"Content-Type": "application/json"}, "2026-01-01T00:00:00Z"

        def tell(name, /, **fields):
            return _send(f"http://{self.host}/api/actions/runner.v1.RunnerService/{name}", "POST", fields, headers)

        token = self.call("POST", "actions/runners/registration-token")["token"]
        runner = tell("Register", name="runner", token=token, labels=["any"])["runner"]
        headers |= {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        task = wait_for(lambda: tell("FetchTask").get("task"))["id"]
        tell("UpdateLog", taskId=task, noMore=True, rows=[{"time": at, "content": line} for line in log])
        tell("UpdateTask", state={"id": task, "result": "RESULT_FAILURE", "stoppedAt": at})
        return made["commit"]["sha"]

    def review(self, number, login, verdict, body="", comments=()):
        event = {"approve": "APPROVED", "reject": "REQUEST_CHANGES", "comment": "COMMENT"}[verdict]
        lines = [{"path": path, "new_position": line, "body": text} for path, line, text in comments]
        self.call("POST", f"pulls/{number}/reviews", {"event": event, "body": body, "comments": lines}, login)

    def edit(self, number, **fields):
        self.call("PATCH", f"pulls/{number}", fields)

    def add_issue(self, title, body, login="writer"):
        return self.call("POST", "issues", {"title": title, "body": body}, login)["number"]

    def pulls(self):
        return sorted(self.call("GET", "pulls?state=all"), key=lambda pull: pull["number"])

    def our_status(self, commit):
        statuses = self.call("GET", f"commits/{commit}/status")["statuses"] or []
        return next((each["status"] for each in statuses if each["context"] == "agentdesk"), None)

    def merge(self, number, method="squash"):
        wait_for(lambda: self.call("GET", f"pulls/{number}")["mergeable"])
        self.call("POST", f"pulls/{number}/merge", {"Do": method})
