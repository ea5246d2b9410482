"""Starting a gate's supervisor and handing it its order. It may be started ahead, since it is slow to import."""

import contextlib
import fcntl
import shutil
from collections.abc import Iterator
from pathlib import Path

from agentdesk.processes.detach import detach
from agentdesk.processes.job import DetachedJob, new_job_folder
from agentdesk.processes.locks import hold, is_held
from agentdesk.project import Project

_ORDER = "order.json"
_started_ahead: dict[Path, "Launch"] = {}


class Launch:
    """The folder of a new run, with its lock held. The order's file stays locked until it has been written."""

    def __init__(self, project: Project) -> None:
        self.folder = new_job_folder(project.folder / "runs")
        self.job = DetachedJob(id="", state="", folder=str(self.folder))
        self._lock = hold(self.job.lock)
        self._order = hold(self.folder / _ORDER)

    def start(self) -> None:
        """Start the supervisor, unless that has been done."""
        if not self._lock.closed:
            with self._lock:
                detach(self.job, self._lock, "agentdesk.gates.supervisor", self.folder)

    def give(self, order: bytes) -> None:
        with self._order:
            self._order.write(order)
        self.start()

    def call_off(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._order.close()


@contextlib.contextmanager
def supervisor_ahead(project: Project) -> Iterator[None]:
    """Have a supervisor get ready for the next run that this process requests. If none comes, it just ends."""
    launch = _started_ahead[project.folder] = Launch(project)
    try:
        launch.start()
        yield
    finally:
        if unused := _started_ahead.pop(project.folder, None):
            unused.call_off()


def next_launch(project: Project) -> Launch:
    if launch := _started_ahead.pop(project.folder, None):
        if is_held(launch.job.lock):
            return launch
        launch.call_off()  # Its supervisor was killed as it waited.
    return Launch(project)


def await_order(folder: Path) -> bytes:
    """Wait for the order, in the supervisor. It is empty if the launch was called off, or the caller died."""
    try:
        with (folder / _ORDER).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            return file.read()
    except FileNotFoundError:
        return b""
