"""Memos are caches: with all of them gone, the guard still notices what happened."""

import pytest

from tests.recovery.test_recover import sql
from tests.world import GATES

# As release 0.1.0 stored them.
AS_MEMOS = [
    "INSERT INTO memos SELECT id, json_extract(data, '$.value') FROM records WHERE type = 'observation'",
    "DELETE FROM records WHERE type = 'observation'",
]


@pytest.mark.parametrize("is_released", [False, True], ids=["new journal", "released journal"])
def test_a_rewind_a_bypass_and_a_changed_gate_are_seen_without_memos(repo, is_released):
    repo.commit({"checks/tax": "ok"})
    repo.status()
    if is_released:
        for statement in AS_MEMOS:
            sql(repo, statement)
        assert repo.alarms() == []
    repo.git("push", "--no-verify", "origin", "main:side")
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.configure(GATES.replace("unit", "renamed"))

    sql(repo, "DELETE FROM memos")

    assert sorted(repo.alarms()) == ["push_bypassed", "trunk_rewound"]
    assert len(repo.events("gates_changed")) == 1
