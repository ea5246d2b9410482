import pytest

from benchmarks.soak import soak

pytestmark = pytest.mark.slow


def test_a_short_night_of_kills_loses_nothing(tmp_path):
    night = soak(tmp_path, cards=6, kills=8, seed=1)
    assert (night.faults, night.kills.total()) == ([], 8)
