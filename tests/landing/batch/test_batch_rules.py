"""The pure rules of a batch."""

import random

import pytest

from agentdesk.gates.reports.cases import Case, CaseOutcome
from agentdesk.landing.batch.clash import likeliest
from agentdesk.landing.batch.expected import difference, lacking, roll_of
from agentdesk.landing.batch.halving import halvings, next_size, sound_prefix, spare_runs


def night(size, clashes, flakes=lambda: False):
    """Land cards 0 to `size` by the rules, where each pair of `clashes` is red together."""
    trunk, sent_back, waiting, runs, stops, last = [], [], list(range(size)), [], 0, 0

    def run(cards):
        is_green = not any({*pair} <= {*trunk, *cards} for pair in clashes) and not flakes()
        runs.append(([*trunk, *cards], is_green))
        return is_green

    def known_or_run(cards):
        known = [is_green for tree, is_green in runs if tree == [*trunk, *cards]]
        return known[-1] if known else run(cards)

    while waiting:
        batch = waiting[: next_size(len(waiting), stops, last)]
        last = sound_prefix(len(batch), lambda number, batch=batch: known_or_run(batch[:number]))
        trunk += batch[:last]
        assert not last or (trunk, True) in runs, "the trunk moves only to what has passed"
        del waiting[:last]
        if last < len(batch):
            stops, card = stops + 1, waiting.pop(0)
            assert ([*trunk, card], False) in runs
            (trunk if run([card]) else sent_back).append(card)
    return trunk, sent_back, runs


def test_sixteen_cards_cost_one_run_or_seven_wherever_the_clash_is():
    assert len(night(16, [])[2]) == 1
    for later in range(16):
        for earlier in range(later + 1):
            trunk, sent_back, runs = night(16, [(earlier, later)])
            assert (sent_back, len(trunk)) == ([later], 15)
            assert len(runs) + spare_runs(16, later) == 7


@pytest.mark.parametrize("seed", range(4))
def test_a_batch_lands_what_one_by_one_would_and_blames_only_after_two_reds(seed):
    dice = random.Random(seed)
    for _ in range(150):
        size, chance = dice.randint(1, 40), dice.choice([0, 0, 0.1, 0.5])
        clashes = [sorted(dice.choices(range(size), k=2)) for _ in range(dice.choice([0, 1, 2, 5, 60]))]

        trunk, sent_back, runs = night(size, clashes, lambda chance=chance: dice.random() < chance)

        assert sorted([*trunk, *sent_back]) == list(range(size))
        for card in sent_back:
            assert runs.count(([*(other for other in trunk if other < card), card], False)) >= 2
        if not chance:
            one_by_one = []
            for card in range(size):
                one_by_one += [card] * (not any({*pair} <= {*one_by_one, card} for pair in clashes))
            assert trunk == one_by_one
            assert len(runs) <= 1 + len(sent_back) * (halvings(size) + 2) + (len(sent_back) > 1) * size // 2


def test_where_all_clash_it_costs_little_more_than_one_by_one():
    assert len(night(32, [(0, card) for card in range(1, 32)])[2]) <= 2 * 31 + 2 * halvings(32) + 2


def roll(text):
    outcomes = {"+": CaseOutcome.PASSED, "-": CaseOutcome.FAILED, "~": CaseOutcome.SKIPPED}
    return roll_of({"unit": [Case(word[1:], outcomes[word[0]]) for word in text.split()]})


@pytest.mark.parametrize(
    ("trunk", "alone", "together", "lacks"),
    [
        ("+t", ["+t +a", "+t +b"], "+t +a +b", ""),
        ("+t", ["+t +a", "+t +b"], "+t +b", "a"),
        ("+t", ["+t +a", "+t"], "+t ~a", "a"),
        ("+t +u", ["+u", "+t +u +b"], "+u +b", ""),
        ("+t +u", ["+t +u", "+t +u"], "+u", "t"),
        ("-t", ["+t", "-t"], "-t", "t"),
        ("-t +u", ["-t +u", "-t +u"], "+u", "t"),
        ("+t[1]", ["+t[2] +t[3]", "+t[4]"], "+t[5] +t[6]", ""),
        ("+t[1]", ["+t[1] +t[2]", "+t[1] +t[3]"], "+t[1] +t[3]", "t"),
        ("+/benches/0/t.js", ["+/benches/1/t.js"] * 2, "+/benches/2/t.js", ""),
    ],
)
def test_what_runs_or_passes_alone_must_do_so_together(trunk, alone, together, lacks):
    differences = [difference(roll(trunk), roll(each)) for each in alone]
    assert lacking(roll(trunk), differences, roll(together)) == set(lacks.split())


def test_the_best_clue_that_tells_the_cards_apart_decides():
    words = [{"def", "price", "tax"}, {"def", "cart"}, {"def", "tax"}, {"def"}]
    assert likeliest(words, [{"def", "cart"}, {"price"}]) == [1]
    assert likeliest(words, [{"def"}, {"tax"}]) == [0, 2]
    assert likeliest(words, [{"tax"}, {"cart", "price"}]) == [0]
    assert likeliest(words, [{"other"}]) == [0, 1, 2, 3]
    assert likeliest([{"price"}, {"return"}, {"return"}], [{"return"}, {"price"}]) == [0]
