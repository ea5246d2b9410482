"""The messages and authors of the commits that we make."""

import pytest

from agentdesk.landing.trunk.message import WrittenCommit, squashed
from tests.landing.scenes import finished, state

SIGNED = "Signed-off-by: Guest <guest@example.org>\n"


def written(subject, body="", trailers="", name="Guest"):
    return WrittenCommit(name, f"{name.lower()}@example.org", "", subject, body + trailers, trailers)


def commit_msg_hook(repo, script):
    hook = repo.path / ".git/hooks/commit-msg"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)


def last(repo, format_, revision="main"):
    return repo.git("log", "-1", f"--format={format_}", revision).stdout.strip()


@pytest.mark.parametrize(
    ("commits", "message"),
    [
        ([], "Title"),
        ([written("Title", "    code\n\n", SIGNED)], f"Title\n\n    code\n\n{SIGNED.strip()}"),
        ([written("One", "Why.\n")], "Title\n\n* One\n\nWhy."),
        (
            [written("One", "", SIGNED), written("Two", "Why.\n\n", f"{SIGNED}Note: a\n b\n", "Host")],
            f"Title\n\n* One\n\n* Two\n\nWhy.\n\n{SIGNED}Note: a\n b\nCo-authored-by: Host <host@example.org>",
        ),
    ],
)
def test_a_squash_says_all_that_its_commits_said(commits, message):
    assert squashed("Title", commits) == message


@pytest.mark.slow
def test_a_guests_commit_keeps_its_author_and_trailers_through_a_squash_and_an_undo(repo):
    card = repo.card("a")
    guest = {"GIT_AUTHOR_NAME": "Zoë", "GIT_AUTHOR_EMAIL": "guest@example.org"}
    card.commit({"x": "a"}, f"feat: add x\n\nBecause.\n\n{SIGNED}", env=guest)
    commit_msg_hook(repo, 'head -1 "$1" | grep -q "^[a-z]*: " && echo "Checked: $GIT_AUTHOR_NAME" >>"$1"')

    repo.json("land", "a", "--method", "squash")

    assert last(repo, "%an|%B") == f"Zoë|feat: add x\n\nBecause.\n\n{SIGNED}Checked: Zoë"
    repo.json("undo", "a")
    assert last(repo, "%s") == "revert: a"
    repo.json("update", "a")
    assert last(repo, "%B", "card/a").startswith("chore: merge main\n")
    assert last(repo, "%an|%(trailers:key=Signed-off-by)", "card/a^") == f"Zoë|{SIGNED.strip()}"


def test_a_hook_that_takes_no_message_of_ours_stops_the_landing(repo):
    finished(repo, "a", {"x": "a"})
    commit_msg_hook(repo, "echo name a ticket; exit 1")
    before = repo.head()

    error = repo.json("land", "a", exits=1)["error"]

    assert error["message"].endswith('"Merge a: a": name a ticket')
    assert (repo.head(), state(repo, "a")) == (before, "open")
    assert repo.json("land", "a", "--method", "rebase")["card"]["state"] == "done"
