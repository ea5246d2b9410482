"""A mock of GitHub, on a real bare repository. Its replies have the shapes of GitHub's published API description."""

import itertools
import json
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


def serve(handle, certificate=None):
    """Serve `handle(method, path, headers, body)`, which gives a status, a body and headers, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, headers = handle(self.command, self.path, self.headers, sent)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = respond

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server


def make_certificate(path):
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "-"]
    path.write_bytes(
        subprocess.run(["openssl", "req", "-x509", *key, *subject], capture_output=True, check=True).stdout
    )
    return path


def reply(status, value, **headers):
    named = {name.replace("_", "-"): text for name, text in headers.items()}
    return status, json.dumps(value).encode(), {"Content-Type": "application/json; charset=utf-8", **named}


class MockGitHub:
    """The repository is team/shop. `writer` has write access, and `guest` has none."""

    kind = "github"

    def __init__(self, remote):
        self.remote, self.host = remote, "127.0.0.1:1"
        self.requests, self.merges = [], []
        self.interfere = lambda method, path: None
        self.required, self.is_strict, self.may_write = [], False, True
        self._pulls, self._issues, self._statuses, self._runs, self._logs = {}, {}, {}, {}, {}
        self._ids = itertools.count(1000)
        self._numbers = itertools.count(1)

    # What people and CI do

    def protect(self, *checks):
        self.required, self.is_strict = list(checks), True

    def report(self, commit, name, state, words=None, log=None):
        id_, is_over = next(self._ids), state != "pending"
        self._logs[id_] = log
        self._runs.setdefault(commit, {})[name] = {
            "id": id_,
            "name": name,
            "head_sha": commit,
            "status": "completed" if is_over else "in_progress",
            "conclusion": state if is_over else None,
            "html_url": f"https://{self.host}/team/shop/runs/{id_}",
            "output": {"title": words, "summary": None, "text": None, "annotations_count": 0},
            "app": {"slug": "github-actions"},
        }

    def review(self, number, login, verdict, body="", comments=()):
        pull, id_ = self._pulls[number], next(self._ids)
        commit, user = self._head(pull), {"login": login}
        state = {"approve": "APPROVED", "reject": "CHANGES_REQUESTED", "comment": "COMMENTED"}[verdict]
        pull["reviews"].append({"id": id_, "user": user, "body": body, "state": state, "commit_id": commit})
        pull["comments"] += [
            {"id": next(self._ids), "pull_request_review_id": id_, "user": user, "body": text, "path": path}
            | {"original_commit_id": commit, "original_line": line, "line": line, "side": "RIGHT"}
            for path, line, text in comments
        ]

    def delete_last_comment(self, number):
        self._pulls[number]["comments"].pop()

    def edit(self, number, **fields):
        self._pulls[number] |= fields

    def add_issue(self, title, body, login="writer"):
        number = next(self._numbers)
        self._issues[number] = {
            "number": number,
            "title": title,
            "body": body,
            "state": "open",
            "user": {"login": login},
        }
        return number

    def add_pull(self, head, **fields):
        number = next(self._numbers)
        self._pulls[number] = {"number": number, "state": "open", "label": head, "reviews": [], "comments": []} | fields
        return number

    def pulls(self):
        return [self._pull(pull) for pull in self._pulls.values()]

    def our_status(self, commit):
        return self._statuses.get(commit, {}).get("agentdesk", {}).get("state")

    def merge(self, number, method="squash"):
        pull = self._pulls[number]
        head, trunk = self._head(pull), self._git("rev-parse", "main")
        parents = ["-p", trunk, *(["-p", head] if method == "merge" else [])]
        made = self._git("commit-tree", self._git("merge-tree", "--write-tree", trunk, head), *parents, "-m", method)
        self._git("update-ref", "refs/heads/main", made)
        pull |= {"state": "closed", "merged_at": "2026-01-01T00:00:00Z", "merge_commit_sha": made}
        self.merges.append((number, head, method))
        return made

    # The API

    def handle(self, method, target, _headers, body):
        url = urlsplit(target)
        path = url.path.removeprefix("/api").removeprefix("/v3").removeprefix("/repos/team/shop")
        self.requests.append((method, path))
        if instead := self.interfere(method, path):
            return instead
        query, sent = dict(parse_qsl(url.query)), json.loads(body) if body else {}
        match [method, *(int(part) if part.isdecimal() and len(part) < 9 else part for part in path.split("/")[1:])]:
            case ["GET"]:
                return reply(200, {"full_name": "team/shop"})
            case ["GET", "repos", owner, name]:
                return reply(200, {"full_name": f"{owner}/{name}"})
            case ["GET", "branches", "main"]:
                protection = {"required_status_checks": {"contexts": self.required, "checks": []}}
                return reply(200, {"name": "main", "protected": self.is_strict, "protection": protection})
            case ["GET", "pulls"]:
                return self._page([self._pull(p) for p in self._pulls.values() if p["label"] == query["head"]], query)
            case ["POST", "pulls"]:
                label = sent["head"] if ":" in sent["head"] else f"team:{sent['head']}"
                if any(pull["label"] == label and pull["state"] == "open" for pull in self._pulls.values()):
                    return reply(422, {"message": "Validation Failed", "errors": [{"message": "It already exists."}]})
                return reply(201, self._pull(self._pulls[self.add_pull(label, title=sent["title"], body=sent["body"])]))
            case ["GET" | "PATCH", "pulls", number] if number in self._pulls:
                self.edit(number, **sent)
                return reply(200, self._pull(self._pulls[number]))
            case ["GET", "pulls", number, ("reviews" | "comments") as what]:
                return self._page(self._pulls[number][what], query)
            case ["PUT", "pulls", number, "merge"]:
                if self._pulls[number]["state"] != "open":
                    return reply(405, {"message": "Pull Request is not mergeable"})
                if sent["sha"] != self._head(self._pulls[number]):
                    return reply(409, {"message": "Head branch was modified. Review and try the merge again."})
                return reply(
                    200, {"sha": self.merge(number, sent["merge_method"]), "merged": True, "message": "Merged"}
                )
            case ["POST", "statuses", commit] if self.may_write:
                assert len(sent["description"]) <= 140
                self._statuses.setdefault(commit, {})[sent["context"]] = sent | {"target_url": None}
                return reply(201, sent)
            case ["GET", "commits", commit, "status"]:
                return self._page([*self._statuses.get(commit, {}).values()], query, "statuses")
            case ["GET", "commits", commit, "check-runs"]:
                return self._page([*self._runs.get(commit, {}).values()], query, "check_runs")
            case ["GET", "actions", "jobs", id_, "logs"] if self._logs.get(id_):
                return 302, b"", {"Location": f"https://{self.host}/blob/{id_}"}
            case ["GET", "blob", id_]:
                return 200, self._logs[id_].encode(), {"Content-Type": "text/plain"}
            case ["GET", "collaborators", _, "permission"] if not self.may_write:
                return reply(403, {"message": "Must have push access to view collaborator permission."})
            case ["GET", "collaborators", login, "permission"]:
                return reply(200, {"permission": "write" if login == "writer" else "read"})
            case ["GET", "issues", number] if number in self._issues:
                return reply(200, self._issues[number])
            case ["GET", "issues", number] if number in self._pulls:
                return reply(200, {"title": "A pull", "state": "open", "pull_request": {"url": None}})
            case ["POST", "graphql"]:
                asked = re.findall(r"(\w+): pullRequest\(number: (\d+)\)", sent["query"])
                return reply(200, {"data": {"repository": {name: self._node(int(number)) for name, number in asked}}})
        return reply(404, {"message": "Not Found"})

    def _page(self, items, query, under=None):
        size, number = int(query.get("per_page", 30)), int(query.get("page", 1))
        page = items[(number - 1) * size : number * size]
        link = (
            {"Link": f'<https://{self.host}/more?page={number + 1}>; rel="next"'} if len(items) > number * size else {}
        )
        return reply(200, {"total_count": len(items), under: page} if under else page, **link)

    def _pull(self, pull):
        owner, branch = pull["label"].split(":")
        return {
            **{name: pull.get(name) for name in ("number", "state", "title", "body", "merged_at", "merge_commit_sha")},
            "html_url": f"https://{self.host}/team/shop/pull/{pull['number']}",
            "head": {"ref": branch, "sha": self._head(pull), "repo": {"full_name": f"{owner}/shop"}},
            "base": {"ref": pull.get("base", "main"), "sha": "0" * 40, "repo": {"full_name": "team/shop"}},
            "merged": "merged_at" in pull,
            "draft": pull.get("draft", False),
            "mergeable": True,
            "mergeable_state": self._merge_state(pull),
            "review_comments": len(pull["comments"]),
        }

    def _node(self, number):
        pull = self._pulls[number]
        head = self._head(pull)
        ends = {run["conclusion"] for run in self._runs.get(head, {}).values()}
        state = "FAILURE" if "failure" in ends else "PENDING" if None in ends else "SUCCESS"
        authors = [review["user"] for review in pull["reviews"]]
        reviewers = [{"author": each, "authorCanPushToRepository": each["login"] == "writer"} for each in authors]
        rollup = {"state": state, "contexts": {"totalCount": len(self._runs.get(head, {}))}}
        return {
            "state": "MERGED" if "merged_at" in pull else pull["state"].upper(),
            "headRefOid": head,
            "mergeStateStatus": self._merge_state(pull).upper(),
            "reviews": {"totalCount": len(reviewers), "nodes": reviewers},
            "commits": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]},
        }

    def _merge_state(self, pull):
        if self.is_strict and self._git("rev-list", f"{self._head(pull)}..main"):
            return "behind"
        passed = {
            run["name"] for run in self._runs.get(self._head(pull), {}).values() if run["conclusion"] == "success"
        }
        return pull.get("mergeable_state") or ("clean" if set(self.required) <= passed | {"agentdesk"} else "blocked")

    def _head(self, pull):
        owner, branch = pull["label"].split(":")
        where = [] if owner == "team" else ["-C", f"../{owner}.git"]
        return pull.get("sha") or self._git(*where, "rev-parse", branch)

    def _git(self, *args):
        return self.remote.git(*args).stdout.strip()
