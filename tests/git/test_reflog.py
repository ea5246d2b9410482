from hypothesis import given
from hypothesis import strategies as st

from agentdesk.git.reflog import Bookmark, ReflogEntry, read_since, unread


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([0, 0, 0, 1])), max_size=120), st.data())
def test_reading_resumes_at_the_bookmark_however_entries_repeat(made, data):
    log = [ReflogEntry(commit, sum(tick for _, tick in made[: n + 1]), "") for n, (commit, _) in enumerate(made)]
    read = data.draw(st.integers(0, len(log)))

    assert unread(log, Bookmark.after(log[:read])) == log[read:]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=20), st.data())
def test_reading_resumes_at_the_bookmark_whatever_expired_and_whatever_the_dates(times, data):
    log = [ReflogEntry(str(n), time, "") for n, time in enumerate(times)]
    read = data.draw(st.integers(0, len(log)))
    surviving = [entry for entry in log[:read] if data.draw(st.booleans())]

    assert unread(surviving + log[read:], Bookmark.after(log[:read])) == log[read:]


def test_a_long_absence_is_read_whole(plain):
    _, bookmark = read_since(plain.path, "HEAD", Bookmark())
    with (plain.path / ".git/logs/HEAD").open("a") as log:
        head = plain.head()
        log.writelines(f"{head} {head} T <t> {n + 1} +0000\tstep {n}\n" for n in range(500))

    entries, bookmark = read_since(plain.path, "HEAD", bookmark)

    assert [entry.message for entry in entries] == [f"step {n}" for n in range(500)]
    assert read_since(plain.path, "HEAD", bookmark) == ([], bookmark)
    assert read_since(plain.path, "refs/heads/missing", bookmark) == ([], bookmark)
