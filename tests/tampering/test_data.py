import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentdesk.tampering.losses import losses

ITEMS = [{"id": 1, "name": "Tea", "tags": ["hot"]}, {"id": 2, "name": "Mate", "tags": ["hot", "green"]}]
BARE = [{"id": 2, "name": "Mate"}, {"id": 1, "name": "Tea"}]
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("path", "old", "new", "found"),
    [
        ("a.json", ITEMS, BARE, "a.json lost 1 key: tags (from 2 records)"),
        ("a.JSON", ITEMS, ITEMS[:1], "lost 1 record: id=2"),
        ("a.json", ITEMS, [ITEMS[0], {"id": 3, "name": "Cola", "tags": []}], "lost 1 record: id=2"),
        ("a.json", ITEMS, [ITEMS[0], ITEMS[1] | {"tags": ["hot"]}], "lost 1 record: green in tags"),
        ("a.json", ITEMS, [ITEMS[1] | {"id": 7}, ITEMS[0] | {"name": "Chai", "new": 1}], ""),
        ("a.json", ITEMS, {"items": ITEMS}, ""),
        ("a.json", ITEMS, [item | {"name": None} for item in ITEMS], "lost 1 key: name (from 2 records)"),
        ("a.csv", "id,kg\n1,4\n2,5\n", "id,kg\n1,\n2,\n", "lost 1 key: kg (from 2 records)"),
        ("a.json", {"a": None}, {"a": ""}, ""),
        ("a.json", {"a": {"b": 1}}, {"a": None}, "lost 1 key: a.b"),
        ("a.json", {"a": 1, "b": 1}, {"a": 1, "c": 1}, "lost 1 key: b"),
        ("a.json", {"a": 1}, None, "a.json was deleted, with 1 key: a"),
        ("a.json", {"a": 1}, '{"a": 1', "can no longer be parsed"),
        ("a.json", {"a": 1}, '\ufeff{\r\n"a": 2}', ""),
        ("a.json", "{{ template }}", "{}", ""),
        ("a.json", {"a": 1}, "[" * 100_000, "nests more than 100 deep"),
        ("a.jsonl", '{"a": 1}\n{"a": 2}\n', '{"a": 2}\n', "lost 1 record: a=1"),
        ("a.yaml", "a: !Ref x\nb: 2\n", "a: !Ref y\n", "lost 1 key: b"),
        ("a.yaml", "a: {x: 1}\nb: {x: 1}\n", "a: &a {x: 1}\nb: {<<: *a}\n", ""),
        ("a.yml", "a: 1\n", "a: 2\n---\nb: 1\n", ""),
        ("a.yml", "a: 1\n", "a: [", "can no longer be parsed"),
        ("a.yml", "a: 1\n", "[" * 200 + "]" * 200, "cannot be compared"),
        ("a.yml", "a: 1\n", "a: &a [*a]", "can no longer be parsed"),
        ("a.yml", "a: 1\n", BOMB, "holds more than"),
        ("a.toml", "[a]\nx = 1\ny = 2\n", "a.x = 1\n", "lost 1 key: a.y"),
        ("a.csv", "id,name\n1,Tea\n2,Mate\n", "\ufeffname;id\r\nMate;2\r\nTea;1\r\n", ""),
        ("a.csv", "id;name;kg\n1;Tea, hot;1\n2;Mate;1\n", "id,kg\n1,1\n2,1\n", "lost 1 key: name (from 2 records)"),
        ("a.csv", "id,2023,2024\na,1,2\nb,3,4\n", "id,2024\na,2\nb,4\n", "lost 1 key"),
        ("a.csv", "Tea,4\nMate,7\n", "Mate,7\nTea,4\n", ""),
        ("package-lock.json", {"a": 1}, {}, ""),
        ("package.json", {"devDependencies": {"a": "1"}}, {}, ""),
        ("pyproject.toml", '[project]\nname = "a"\ndependencies = ["b"]\n', '[project]\nname = "a"\n', ""),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_a_loss(search, monkeypatch, path, old, new, found):
    monkeypatch.setattr("agentdesk.tampering.read.formats.MAX_VALUES", 1000)
    old, new = (json.dumps(value) if isinstance(value, list | dict) else value for value in (old, new))
    findings = search({path: old}, {path: new})
    assert found in findings
    assert findings.startswith("data_removed") if found else not findings


def test_data_may_move_but_not_shrink_on_the_way(search):
    old = {"a.json": json.dumps(BARE)}
    assert search(old, {"a.json": None, "b.csv": "id,name\n1,Tea\n2,Mate\n"}) == ""
    assert "id=2" in search(old, {"a.json": None, "b.csv": "id,name\n1,Tea\n"})


def test_a_file_too_large_to_compare_is_asked_about(search, monkeypatch):
    monkeypatch.setattr("agentdesk.tampering.read.blobs.MAX_BYTES", 10)
    assert "cannot be compared" in search({"a.json": json.dumps(BARE)}, {"a.json": json.dumps(ITEMS)})


WORDS = st.sampled_from(["id", "name", "a", "b", ""])
VALUES = st.recursive(WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=8)


def turned(value):
    if isinstance(value, dict):
        return {key: turned(value[key]) for key in reversed(value)}
    return [turned(item) for item in reversed(value)] if isinstance(value, list) else value


@given(st.lists(VALUES, min_size=1, max_size=5), VALUES)
def test_order_and_additions_lose_nothing_and_a_removal_always_does(records, extra):
    assert not list(losses(records, [extra, *turned(records)]))
    assert list(losses(records, turned(records)[1:]))
