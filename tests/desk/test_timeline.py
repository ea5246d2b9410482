import json
import sqlite3
from contextlib import closing

import pytest

from agentdesk import prompts
from agentdesk.desk.model import last_seen as last_seen
from agentdesk.desk.model.event_text import read_events
from agentdesk.journal import layout
from agentdesk.journal.events import Event
from agentdesk.project import Project
from tests.desk.seat import sit_at

FILL = """
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
INSERT INTO events (at, kind, data)
SELECT '2020-02-03T12:00:00Z', 'push_allowed', '{"ref": "old-' || n || '"}' FROM numbers
"""


def fill(project, events):
    with closing(sqlite3.connect(project.folder / layout.DATABASE)) as journal, journal:
        journal.execute(FILL, [events])


def test_a_long_journal_is_read_a_page_at_a_time(plain, monkeypatch):
    project, parsed, loads = Project.open(plain.path), [], json.loads
    fill(project, 100_000)
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(text) or loads(text))

    page = read_events(project.journal, 0, 50_000)

    assert (page[0].detail, page[-1].detail, len(parsed)) == ("old-48001", "old-50000", 2000)


def test_every_kind_of_event_can_be_told_whatever_it_holds(plain):
    journal = Project.open(plain.path).journal
    for kind in Event:
        journal.note(kind, actor=None, data=[1], message={"a": "\x1b"})

    told = read_events(journal, 0, journal.last_seq())

    assert 40 < len(told) < len(Event)
    assert all(each.detail.isprintable() for each in told)


def test_a_movement_is_told_by_its_branches_and_by_a_hash_only_where_there_is_none(plain):
    journal = Project.open(plain.path).journal
    for branch in ("main", "mine", None):
        ends = {"from": "a" * 40, "to": "b" * 40, "from_branch": "main", "to_branch": branch}
        journal.note(Event.HEAD_MOVED, actor=None, reflog="commit", **ends)

    told = [each.detail for each in read_events(journal, 0, journal.last_seq())]

    assert told == ["main · commit", "main → mine · commit", "main → detached at bbbbbbbb · commit"]


@pytest.mark.slow
async def test_what_happened_while_the_person_was_away_comes_first(repo, monkeypatch):
    repo.configure("gate = []")
    project = Project.open(repo.path)
    monkeypatch.setattr(last_seen, "_KEEP_SECONDS", 3600)
    fill(project, 3000)
    project.journal.remember("last looked", project.journal.last_seq())
    project.journal.note(Event.CARD_DONE, actor=None, card="recipes")

    async with sit_at(repo, (80, 24)) as seat:
        await seat.sees("Since you last looked: 1 card landed. Press h")
        await seat.press("h")
        await seat.sees("recipes … ✓ landed", "you last looked here", "February 2020", "old-3000")
        assert seat.text().index("✓ landed") < seat.text().index("looked here") < seat.text().index("old-3000")
        await seat.press("slash", *"RECIPES q")
        await seat.sees("No event on this page")
        await seat.press("backspace", "enter")
        await seat.sees("recipes … ✓ landed", "1 shown · events", without="old-3000")
        await seat.press("slash", "escape")
        await seat.sees("old-3000")
        await seat.press("]")
        await seat.sees("events 1 to", "[ newer", without="older")

        monkeypatch.setattr(last_seen, "AWAY_SECONDS", 0)
        prompts.post(project, "May I?")
        await seat.sees("1 needs you")
        await seat.press("q")
        await seat.sees("Since you last looked: 1 question.")
