import pytest

from benchmarks.soak import soak
from tests.notify.kit import NTFY

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not NTFY, reason="needs the ntfy server")]


def test_a_short_night_of_kills_loses_nothing(tmp_path):
    night = soak(tmp_path, cards=6, kills=8, seed=1)
    assert (night.faults, night.kills.total()) == ([], 8)
    assert min(night.by_phone, night.provider_failures) > 0
