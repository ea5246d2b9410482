import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentdesk.logs.file import PIECE_BYTES, LogChange, LogFile


@pytest.fixture
def log(tmp_path):
    log = LogFile(tmp_path / "café run.log")
    log.path.write_text("first\n")
    assert log.refresh() is LogChange.OPENED
    yield log
    log.close()


def test_growth(log):
    assert log.refresh() is None
    with log.path.open("a") as file:
        file.write("second\n")
    assert log.refresh() is LogChange.GREW
    assert log.text(0, 99) == "first\nsecond\n"


@pytest.mark.parametrize("content", ["", "new\n", "other\n", "far longer than it was before\n"])
def test_truncation_is_seen_whatever_has_regrown(log, content):
    log.text(0, 99)
    log.path.write_text(content)
    assert log.refresh() is LogChange.TRUNCATED
    assert log.text(0, 99) == content


def test_rotation(log):
    log.path.rename(log.path.with_suffix(".1"))
    log.path.write_text("first\nagain\n")
    assert log.refresh() is LogChange.ROTATED
    assert log.text(0, 99) == "first\nagain\n"


def test_a_deleted_log_can_still_be_read(log):
    log.path.unlink()
    assert [log.refresh(), log.refresh()] == [LogChange.DELETED, None]
    assert log.text(0, 99) == "first\n"


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_only_a_regular_file_is_a_log(log, make):
    log.path.unlink()
    make(log.path)
    with pytest.raises(OSError, match="not a regular file"):
        log.refresh()


RUNS = st.tuples(
    st.sampled_from(["x", "é", "日", "\x1b[31my", "\r50%"]),
    st.sampled_from([0, 1, 700, PIECE_BYTES - 1, PIECE_BYTES, 5000, 9000]),
    st.sampled_from(["", "\n", "\r\n"]),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(runs=st.lists(RUNS, max_size=6))
def test_pieces_tile_the_file_the_same_from_either_end(tmp_path_factory, runs):
    log = LogFile(tmp_path_factory.getbasetemp() / "pieces.log")
    log.path.write_bytes("".join(text * times + end for text, times, end in runs).encode())
    log.refresh()
    offset = 0
    while offset < log.size:
        piece = log.piece_at(offset)
        assert piece.start == offset < piece.end <= offset + 3 * PIECE_BYTES
        assert log.piece_at(piece.end - 1) == piece
        text = log.read(piece.start, piece.end).decode()
        assert "\n" not in text[:-1]
        assert text.count("\x1b") == text.count("\x1b[31m")
        offset = piece.end
    log.close()
