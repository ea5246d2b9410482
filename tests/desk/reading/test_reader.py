"""What is read of a card: its scopes, its files, and the marks on them."""

from agentdesk.cards.card import find_card
from agentdesk.desk.reading.bookmarks import Bookmarks
from agentdesk.desk.reading.reader import ChangeReader
from agentdesk.git import diff
from agentdesk.git.changes import ChangedFile
from agentdesk.project import Project


def reader_of(repo):
    project = Project.open(repo.path)
    return ChangeReader(project, find_card(project, "a"))


def changes(shown):
    return {file.path: [line for line in file.code.lines if line[0] in "+-"] for file in shown.files}


def test_what_is_new_leaves_out_what_came_from_the_trunk_and_a_resolution_stands_alone(repo):
    card = repo.card("a")
    card.commit({"story": "ours\n", "seen": "seen\n"}, "Begin")
    assert reader_of(repo).open("new").scope.kind == "all"
    repo.commit({"story": "theirs\n", "trunk's": "other\n"})
    card.git("merge", "main", check=False)
    card.commit({"story": "ours\ntheirs\n"}, "Merge")
    card.write({"loose": "loose\n"})

    reader = reader_of(repo)

    news = reader.open("new")
    assert (news.has_news, list(changes(news))) == (True, ["loose", "story"])
    assert changes(reader.open("resolution", 1))["story"] == [
        "-<<<<<<< this card",
        "-=======",
        "->>>>>>> what it took in",
    ]
    steps = [reader.open("commit", 1) for _ in range(2)]
    assert [(step.scope.title[:13], list(changes(step))) for step in steps] == [
        ("Begin", ["seen", "story"]),
        ("not committed", ["loose"]),
    ]
    assert not reader_of(repo).open("new").has_news


def test_odd_names_changes_of_type_and_files_past_the_limit_are_all_listed(repo, monkeypatch):
    repo.commit({"link": "text\n"})
    card = repo.card("a")
    (card.path / "link").unlink()
    (card.path / "link").symlink_to("suite.sh")
    card.write({'"é"\t.py': "odd\n", "long": "line\n" * 200, "more": "unseen\n"})
    monkeypatch.setattr(diff, "MAX_LINES", 100)

    shown = reader_of(repo).open("all")

    found = changes(shown)
    assert (found['"é"\t.py'], found["link"], found["more"]) == (["+odd"], ["-text", "+suite.sh"], [])
    assert ["too long" in file.about[-1][0] for file in shown.files] == [False, False, True, True]


def test_a_file_counts_as_read_only_once_every_step_of_its_change_has_been():
    def step(old, new):
        return ChangedFile("f", "f", "100644", "100644", old, new)

    bookmarks = Bookmarks()
    bookmarks.mark(step("b", "c"), is_read=True)
    assert not bookmarks.has_read(step("a", "c"))
    bookmarks.mark(step("a", "b"), is_read=True)
    assert [bookmarks.has_read(step("a", new)) for new in "cd"] == [True, False]
    bookmarks.mark(step("a", "c"), is_read=False)
    assert [bookmarks.has_read(step("a", new)) for new in "bc"] == [True, False]
