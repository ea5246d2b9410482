import pytest

from tests.world import AGENT, Repo


@pytest.mark.slow
def test_bash_completes_commands_cards_and_prompts(repo):
    repo.card("recipes")
    repo.json("ask", "May I?", "--timeout", "0", exits=3)

    def offered(line):
        script = (
            f'eval "$(agentdesk completion bash)"; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); '
            '_agentdesk_completion agentdesk; echo "${COMPREPLY[@]}"'
        )
        return repo.run("bash", "-c", script).stdout.split()

    assert offered("agentdesk lan") == ["land"]
    assert offered("agentdesk land re") == offered("agentdesk waive x --card r") == ["recipes"]
    assert offered("agentdesk answer p") == ["p1"]
    assert offered("agentdesk new x --id r") == []


def test_the_schema_comes_from_the_config_reader(plain):
    gate = plain.json("schema")["schema"]["$defs"]["Gate"]

    assert (gate["required"], gate["additionalProperties"]) == (["name", "run"], False)
    assert gate["properties"]["stall_seconds"]["default"] == 120


def test_a_short_status_is_one_line_and_a_quick_gate_is_quiet_in_a_pipe(repo):
    assert repo.cli("gate").stderr == ""
    assert repo.cli("status", "--short").stdout == "✓ on main · green · pushed\n"

    repo.json("ask", "May I?", "--timeout", "0", exits=3)
    repo.git("switch", "-c", "stray", env=AGENT)

    assert repo.cli("status", "--short").stdout.startswith("! 1 alarm · ! 1 prompt · ✗ on stray, not main")


def test_a_card_is_named_by_a_unique_prefix_or_by_being_in_it(repo):
    recipes, _ = repo.card("recipes"), repo.card("refunds")
    recipes.write({"deep/file": ""})

    assert repo.cli("path", "REC").stdout == f"{recipes.path}\n"
    assert Repo(recipes.path / "deep").json("show")["card"]["id"] == "recipes"
    assert repo.json("drop", "re", exits=2)["error"]["message"] == "'re' could be recipes, refunds"
    for nameless in (["drop"], ["land"], ["drop", ""], ["land", ""], ["tell", "Hurry"]):
        assert repo.json(*nameless, exits=2)["error"]["message"] == "which card?"

    repo.cli("drop", "ref")

    assert repo.json("path", "re")["path"] == str(recipes.path)
    assert "no worktree" in repo.json("path", "ref", exits=1)["error"]["message"]


def test_the_completion_script_brings_a_cd(repo):
    card = repo.card("recipes")
    script = 'eval "$(agentdesk completion bash)"; agentdesk cd nobody; echo $?; agentdesk cd rec; pwd; agentdesk path'

    assert repo.run("bash", "-c", script).stdout.splitlines() == ["2", str(card.path), str(card.path)]
    assert "completion script" in repo.json("cd", "rec", exits=2)["error"]["message"]


def test_diff_shows_the_cards_own_change_from_its_first_edit_until_after_it_has_landed(repo):
    def files(place, *name):
        return [tuple(file.values()) for file in place.json("diff", *name)["files"]]

    card = repo.card("recipes")
    card.git("mv", "checks/cart", "checks/basket")
    card.commit({"crème brûlée.txt": "a\nb\n"})
    card.write({"draft.bin": b"\0"})
    repo.commit({"theirs.txt": "x\n"})
    committed = [("checks/basket", 0, 0), ("crème brûlée.txt", 2, 0)]

    assert files(card) == [*committed, ("draft.bin", None, None)]
    assert "+a\n+b\n" in repo.cli("diff", "rec").stdout
    assert card.git("status", "--porcelain").stdout == "?? draft.bin\n"

    repo.git("merge", "-q", "card/recipes")
    (card.path / "draft.bin").unlink()
    repo.git("push", "-q")
    repo.cli("tidy", "--yes")

    assert files(repo, "recipes") == committed


@pytest.mark.slow
def test_status_shows_titles_and_only_the_conflicts_that_are_the_cards_own(repo):
    def edited(number, text):
        return {"list.txt": "".join(f"{text if n == number else n}\n" for n in range(30))}

    def conflicts():
        rows = repo.status()["worktrees"][1:]
        return {row["card"]: [clash["other"] for clash in row["conflicts"]] for row in rows}

    repo.commit(edited(None, ""))
    for id_, line in {"a": 1, "b": 1, "c": 20, "d": 20}.items():
        repo.card(f"食谱 {id_}", "--id", id_).commit(edited(line, id_))
    assert conflicts() == {"a": ["b"], "b": ["a"], "c": ["d"], "d": ["c"]}

    repo.git("merge", "-q", "card/a")
    repo.cli("update", "c")

    assert conflicts() == {"a": [], "b": ["main"], "c": ["d"], "d": ["c"]}
    shown = repo.cli("status").stdout
    assert "食谱 b" in shown
    assert "b conflicts with main in list.txt" in shown
