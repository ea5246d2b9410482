"""The messages of the commits that we make."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from agentdesk.errors import Refused
from agentdesk.git.run import GitFailed, fields, git
from agentdesk.text import one_line

_FORMAT = "%an%x00%ae%x00%ad%x00%s%x00%b%x00%(trailers)"


class WrittenCommit(Struct, frozen=True):
    name: str
    email: str
    date: str
    subject: str
    body: str
    """With its trailers."""
    trailers: str

    @property
    def author(self) -> dict[str, str]:
        return {"GIT_AUTHOR_NAME": self.name, "GIT_AUTHOR_EMAIL": self.email, "GIT_AUTHOR_DATE": self.date}


def read_written(root: Path, *revisions: str) -> list[WrittenCommit]:
    """Read who wrote these commits and what they said, oldest first."""
    flags = ("-z", "--reverse", "--no-show-signature", "--date=raw", f"--format={_FORMAT}")
    parts = fields(git(root, "log", *flags, *revisions, "--"))
    return [WrittenCommit(*parts[at : at + 6]) for at in range(0, len(parts), 6)]


def squashed(subject: str, commits: Sequence[WrittenCommit]) -> str:
    """One message with all that the commits said. The first one's author is its author, and the others are named."""
    paragraphs, trailers = [subject], []
    for commit in commits:
        body = commit.body.rstrip().removesuffix(commit.trailers.rstrip()).strip("\n")
        paragraphs += [f"* {commit.subject}"] * (len(commits) > 1 or commit.subject != subject) + [body]
        # A line that begins with a space goes on with the trailer above it.
        trailers += re.split(r"\n(?=\S)", commit.trailers.strip())
    trailers += [f"Co-authored-by: {c.name} <{c.email}>" for c in commits if c.email != commits[0].email]
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(filter(None, dict.fromkeys(trailers)))]))


def accepted(root: Path, drafts: Iterable[str], hint: str, env: Mapping[str, str] | None = None) -> str:
    """The first of the drafts that the project's commit-msg hook takes, as the hook left it."""
    refusals = []
    with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
        file = Path(folder, "COMMIT_EDITMSG")
        for draft in drafts:
            file.write_text(f"{draft.rstrip()}\n", "utf-8", "surrogateescape")
            try:
                git(root, "hook", "run", "--ignore-missing", "commit-msg", "--", file, env=env)
            except GitFailed as error:
                refusals.append(f'"{one_line(draft.splitlines()[0], 100)}": {one_line(error.cause, 400)}')
            else:
                return file.read_text("utf-8", "surrogateescape")
    raise Refused(f"the project's commit-msg hook refused the message {refusals[0]}", hint)
