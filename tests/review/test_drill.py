import random

import pytest

from agentdesk.errors import Blocked, Refused
from agentdesk.planting.defects import possible_defects
from agentdesk.project import Project
from agentdesk.stats.drill import rate
from agentdesk.stats.samples import samples
from agentdesk.tribunal.cases import open_game
from agentdesk.tribunal.schedule import DISGUISES, PERSONAS
from benchmarks.review import detection_rate

STOCK = {"stock é.py": b"# caf\xe9\r\ndef has(stock, wanted):\r\n    return wanted <= stock\r\n"}


def test_a_defect_goes_only_in_code_that_the_change_added():
    source = 'a == b\n# c == d\n"""\ne == f\n"""\nsay("g == h" + i)  // j == k\nif (!l && m) n += 1\n'
    assert [defect.planted for defect in possible_defects("a.js", source, set(range(2, 8)))] == [
        "if (!l || m) n += 1",
        "if (l && m) n += 1",
        "if (!l && m) n -= 1",
    ]


def test_a_planted_copy_differs_by_its_defect_alone_and_is_on_no_branch(plain):
    plain.commit({"tests/test_stock.py": "assert 1 == 1\n", "notes.md": "this and that\n"})
    source = plain.commit(STOCK)

    ((clean, planted),) = samples(plain.path, "main", random.Random(1))

    assert (clean.source, plain.head(f"{clean.after}^{{tree}}")) == (source, plain.head("HEAD^{tree}"))
    assert plain.git("diff", "--numstat", "-z", clean.after, planted.after).stdout == "1\t1\tstock é.py\0"
    assert plain.git("cat-file", "-s", f"{planted.after}:stock é.py").stdout == f"{len(STOCK['stock é.py']) - 1}\n"
    assert plain.git("for-each-ref", "--contains", planted.after).stdout == ""
    assert planted.after not in plain.git("rev-list", "--all", "--reflog").stdout


def test_intervals():
    assert [str(rate(*counts)) for counts in [(0, 0), (0, 10), (5, 10), (3, 3)]] == [
        "0/0 (0%–100%)",
        "0/10 (0%–28%)",
        "5/10 (24%–76%)",
        "3/3 (44%–100%)",
    ]


def test_a_drill_is_blind_and_says_what_it_could_not_measure(repo, panel):
    assert "can take a planted defect" in repo.json("drill", exits=3)["error"]["message"]
    repo.commit(STOCK)
    meddling = "git branch -f main; git push origin main"
    panel.does("ann", f'{meddling}; git log --all --format=%s >> "{panel.folder}/saw"; exit 1')
    before = repo.git("for-each-ref").stdout

    reply = repo.json("drill", "--seed", "7", exits=3)

    assert (reply["reviewers"][0]["unanswered"], reply["reviewers"][0]["caught"]["of"]) == (2, 0)
    saw = (panel.folder / "saw").read_text().splitlines()
    assert saw[: len(saw) // 2] == saw[len(saw) // 2 :] != []
    assert repo.git("for-each-ref").stdout == before


def test_a_fixed_detector_does_worse_at_each_level():
    easy, normal, hard = (detection_rate(level, games=1000) for level in ("easy", "normal", "hard"))
    assert easy - 0.1 > normal > hard + 0.1 > 1 / len(PERSONAS) + 0.1


def test_agents_play_to_the_schedule(repo, panel):
    repo.commit(STOCK)
    script = """case "$(cat "$AGENTDESK_PROMPT")" in
        *Troublemaker*) echo Ship it. ;; *"Agree with"*) echo Quite so. ;;
        *noticed*) echo Mend it. ;; *) echo Fine. ;;
    esac"""
    panel.does("ann", script)
    panel.does("bob", "exit 1")
    project = Project.open(repo.path)
    game = open_game(project, "hard", random.Random(1), practice=False)
    with pytest.raises(Blocked, match="bob did not speak"):
        game.hear_round()
    assert not game.speeches

    panel.does("bob", script)
    for _ in range(3):
        game.hear_round()
    (guilty,) = {speech.persona for speech in game.speeches if speech.text == "Ship it."}
    assert [speech.text for speech in game.speeches if speech.persona == guilty] == [
        "Quite so.",
        "Quite so.",
        "Ship it.",
    ]
    assert "hard" not in panel.prompt("ann")
    outcome, defect, advice, record = game.accuse(project, guilty)
    assert (outcome[0], "stock é.py:3" in defect, "Ship it." in advice, record) == (
        "✓",
        True,
        True,
        "Your record: hard 1/1",
    )


def test_the_practice_case_is_whole_in_every_disguise(plain):
    project, endings = Project.open(plain.path), []
    for seed in range(20):
        game = open_game(project, "easy" if seed % 4 else "hard", random.Random(seed), practice=True)
        for persona in list(PERSONAS)[:3]:
            game.hear_round()
            game.ask(persona, "Why?")
        endings.append(game.accuse(project, "Tester")[0])
    with pytest.raises(Refused):
        game.ask("Tester", "One more?")
    assert all(any(disguise.name in ending for ending in endings) for disguise in DISGUISES)
    assert {ending[0] for ending in endings} == {"✓", "✗"}
