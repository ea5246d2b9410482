"""Runs `agentdesk` in a child forked from a process that has already imported the commands.

Importing is most of what a short command costs. The child has the caller's folder and environment, its own pipes,
and the real `main`. Whatever the command starts in turn (git, hooks, supervisors) starts as it always does.
"""

import contextlib
import gc
import importlib
import io
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time

_LONGEST_MESSAGE = 1 << 17
# Python reads these as it starts, which is too early for a forked child to have its own.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_")
_IMPORTED_LATE = ("tampering.find", "proof.measure", "scan.outgoing", "logs.failure", "landing.conflicts")
_SERVERS_ENVIRONMENT = {"LANG": "C.UTF-8"}


class ForkServer:
    """The caller's end. The server starts on first use, and ends when this process does."""

    def __init__(self):
        self._busy = threading.Lock()
        self._process = None

    def run(self, args, cwd, env, timeout):
        """Like `subprocess.run`, or None where a forked child would differ from a new process or have to wait."""
        request = json.dumps([args, str(cwd), {name: os.fspath(value) for name, value in env.items()}]).encode()
        at_start = {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}
        if at_start != _SERVERS_ENVIRONMENT or len(request) > _LONGEST_MESSAGE or not self._busy.acquire(False):
            return None
        try:
            return subprocess.CompletedProcess(args, *self._call(request, timeout))
        finally:
            self._busy.release()

    def _call(self, request, timeout):
        if not self._process or self._process.poll() is not None:
            self._start()
        readers, writers = zip(os.pipe(), os.pipe(), strict=True)
        socket.send_fds(self._socket, [request + b"\n"], writers)
        for writer in writers:
            os.close(writer)
        pid = int(self._replies.readline())
        try:
            output = _read_to_end(readers, timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            raise
        finally:
            for reader in readers:
                os.close(reader)
            status = int(self._replies.readline())
        return status, *output

    def _start(self):
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile()
        # It has no HOME, so no test takes it for a process of its own to end.
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                cwd="/",
                env=_SERVERS_ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
            )


def _read_to_end(readers, timeout):
    output = dict.fromkeys(readers, b"")
    deadline = time.monotonic() + timeout
    with selectors.DefaultSelector() as selector:
        for reader in readers:
            selector.register(reader, selectors.EVENT_READ)
        while selector.get_map():
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("agentdesk", timeout, *output.values())
            for key, _ in selector.select(deadline - time.monotonic()):
                if chunk := os.read(key.fd, 1 << 16):
                    output[key.fd] += chunk
                else:
                    selector.unregister(key.fd)
    return [io.TextIOWrapper(io.BytesIO(data), "utf-8").read() for data in output.values()]


def _import_commands():
    # A module that cannot be imported fails again in the child, where the test sees why.
    with contextlib.suppress(Exception):
        for group in importlib.import_module("agentdesk.cli.commands").GROUPS.values():
            for module in group.values():
                importlib.import_module(f"agentdesk.cli.{module}")
        for module in _IMPORTED_LATE:
            importlib.import_module(f"agentdesk.{module}")
    gc.freeze()


def _fork_for_each_request(connection):
    """Returns only in a child, which is by then set up as the request asks."""
    while True:
        request, writers, _, _ = socket.recv_fds(connection, _LONGEST_MESSAGE, 2)
        if not request:
            os._exit(0)
        while not request.endswith(b"\n"):
            request += connection.recv(_LONGEST_MESSAGE)
        if not (pid := os.fork()):
            break
        for writer in writers:
            os.close(writer)
        connection.sendall(b"%d\n" % pid)
        connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    connection.close()
    for stream, writer in enumerate(writers, 1):
        os.dup2(writer, stream)
        os.close(writer)
    sys.argv[1:], cwd, env = json.loads(request)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)


if __name__ == "__main__":
    _import_commands()
    _fork_for_each_request(socket.socket(fileno=int(sys.argv[1])))
    importlib.import_module("agentdesk.__main__")
