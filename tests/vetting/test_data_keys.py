import pytest

from agentdesk.cards.brief import Brief
from agentdesk.vetting.data_keys import missing_keys
from agentdesk.vetting.static import check
from agentdesk.vetting.tree import TreeAtCommit
from tests.world import Repo

RECIPES = {"data/recipes.json": '{"iron": {"needs": {"ore": 2}, "seconds": 30, "kind": "metal", "note": "a duration"}}'}


def found(prose, files=RECIPES):
    return "\n".join(finding.message for finding in missing_keys(prose, files))


@pytest.mark.parametrize(
    "prose",
    [
        "Each recipe has a `duration`.",
        "The recipes are objects, each with `needs`, a `kind` and a `duration`.",
        "Sum the `seconds` and `duration` fields.",
        'Sort by the "duration" key.',
        "Read `duration` from data/recipes.json.",
        "Add a function that sums the `duration` field of each recipe.",
        "Write `slowest()`, which returns the recipe with the highest `duration` field.",
        "Use the key `recipe.duration`.",
        'In data/recipes.json, entries look like `{"duration": 3, "needs": {}}`.',
        "Each entry has these fields:\n\n- `needs`: what goes in\n- `duration`: how long",
        "每个配方都有 `duration` 字段。",
    ],
)
def test_a_key_that_the_file_lacks(prose):
    assert found(prose).startswith("it expects `duration` in data/recipes.json, which has no such key. Its keys are")


@pytest.mark.parametrize(
    "prose",
    [
        "Each recipe has `needs` and `seconds`, and its `kind` field is `metal`.",
        "Add a `duration` field to each recipe. Then sort by the `duration` field.",
        "Give every entry a new `duration` key.",
        "Each recipe should have a `duration`.",
        "Rename the `seconds` key to `duration`.",
        "There is no `duration` field.",
        "If a recipe has a `duration` field, prefer it.",
        "The `duration` field is optional.",
        "Return an object with the keys `name` and `duration`.",
        "See src/forge.py. Its class has a `duration` attribute.",
        "Call `slowest()` with `verbose`. Parse data/recipes.json with `json.load`.",
        "Each recipe has `seconds`, an `int`.",
        "```\nEach recipe has a `duration`.\n```",
        "给每个配方新增 `duration` 字段。",
    ],
)
def test_what_expects_nothing_of_the_file(prose):
    assert found(prose) == ""


def test_other_formats_and_near_misses():
    assert "Did you mean price?" in found("Sum the `prcie` column.", {"a.csv": "name,price\nore,2"})
    assert "Its keys are name" in found("Use the `title` key.", {"a.yaml": "- name: ore"})


def test_vetting_refuses_it_unless_an_earlier_card_may_add_the_key(tmp_path):
    repo = Repo.create(tmp_path / "shop")
    ground = TreeAtCommit(repo.path, repo.commit(RECIPES))
    brief = Brief("Each recipe has a `duration`.", reads=("./data/*.json",))

    assert [(each.kind, each.severity) for each in check(brief, ground)] == [("missing_key", "refuse")]
    assert check(brief, ground, [Brief("", edit=("data/**",))]) == []
