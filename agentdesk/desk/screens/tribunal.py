"""The tribunal's screen."""

import random
from collections.abc import Iterator, Sequence
from typing import ClassVar, get_args

from textual.binding import BindingType

from agentdesk.desk.jobs import JobRunner
from agentdesk.desk.keys import key, keys_of
from agentdesk.desk.render.lines import BLANK, Line, hint, toned, wrap
from agentdesk.desk.screens.base import SubScreen
from agentdesk.desk.screens.review_items import DIFF_TONES
from agentdesk.desk.widgets.dialogs import Confirm, Question
from agentdesk.desk.widgets.line_view import LineView
from agentdesk.tribunal.cases import open_game
from agentdesk.tribunal.game import Game, record_of
from agentdesk.tribunal.schedule import PERSONAS, TOPICS, Level

_RULES = (
    "Four reviewers discuss a change for three rounds. One is secretly the Troublemaker, and steers the rest wrong. "
    "Listen, ask up to three questions, and accuse one."
)
_LEVELS: tuple[Level, ...] = get_args(Level)
_NAMES = list(PERSONAS)


class TribunalScreen(SubScreen):
    BINDINGS: ClassVar[list[BindingType]] = keys_of(
        "tribunal",
        key("l", "level", "level", "the next level of difficulty"),
        key("enter", "play", "play", "play with the panel's agents"),
        key("p", "practise", "scripted practice", "play a case in which no model takes part"),
        key("space", "hear", "next round", "hear the next round"),
        key("1", "pick(0)", "pick", "pick a reviewer, to ask or accuse", shown_as="1-4"),
        *(key(str(at + 1), f"pick({at})", "", "") for at in range(1, len(_NAMES))),
        key("a", "ask", "ask", "put a question to the one you picked"),
        key("x", "accuse", "accuse", "name the one you picked as the Troublemaker; asks first"),
    )

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__(jobs, "Tribunal", LineView(id="body", can_focus=True))
        self._project = jobs.project.fresh()
        self._level, self._picked, self._record = _LEVELS[0], _NAMES[0], ""
        self._game: Game | None = None
        self._reveal: Sequence[str] = ()

    def on_mount(self) -> None:
        def show(record: str) -> None:
            self._record = record
            self._show()

        self.run_job("read your record", lambda: record_of(self._project), show)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        game = None if self._reveal else self._game
        allowed = dict.fromkeys(["level", "play", "practise"], not game) | {
            "hear": bool(game and game.rounds_heard < len(TOPICS)),
            "pick": bool(game),
            "ask": bool(game and game.questions_left),
            "accuse": bool(game),
        }
        return allowed[action] and not self.is_busy if action in allowed else True

    def action_level(self) -> None:
        self._level = _LEVELS[(_LEVELS.index(self._level) + 1) % len(_LEVELS)]
        self._show()

    def action_play(self) -> None:
        self._begin(practice=False)

    def action_practise(self) -> None:
        self._begin(practice=True)

    def action_hear(self) -> None:
        if self._game:
            self.run_job("hear the next round", self._game.hear_round, lambda _: self._show())

    def action_pick(self, place: int) -> None:
        self._picked = _NAMES[place]
        self._show()

    async def action_ask(self) -> None:
        game, name = self._game, self._picked
        assert game

        def ask(question: str) -> None:
            self.run_job(f"ask the {name}", lambda: game.ask(name, question), lambda _: self._show())

        await self.app.push_screen(Question(f"Ask the {name}", f"Questions left: {game.questions_left}", ask))

    async def action_accuse(self) -> None:
        game, name = self._game, self._picked
        assert game

        def show(reveal: list[str]) -> None:
            self._reveal = reveal
            self._show()

        def accuse() -> None:
            self.run_job(f"accuse the {name}", lambda: game.accuse(self._project, name), show)

        await self.app.push_screen(Confirm(f"Accuse the {name}?", "You have one accusation.", "accuse", accuse))

    def _begin(self, *, practice: bool) -> None:
        def work() -> Game:
            game = open_game(self._project, self._level, random.Random(), practice=practice)
            game.hear_round()
            return game

        def show(game: Game) -> None:
            self._game, self._reveal = game, ()
            self._show()

        self.run_job("open a case", work, show)

    def _show(self) -> None:
        self.body.draw(lambda width: list(self._lay_out(width)))
        self.body.scroll_end(animate=False)

    def _lay_out(self, width: int) -> Iterator[Line]:
        if self._game:
            yield from _hearing(self._game, width)
        else:
            yield from (*wrap(_RULES, width), BLANK, *wrap(self._record, width, "quiet"))
        for number, paragraph in enumerate(self._reveal):
            yield from (BLANK, *wrap(paragraph, width, "plain" if number else "strong"))
        yield BLANK
        if self._game and not self._reveal:
            yield _choice({f"{at} {name}": name == self._picked for at, name in enumerate(_NAMES, 1)})
        else:
            yield _choice({level: level == self._level for level in _LEVELS})


def _hearing(game: Game, width: int) -> Iterator[Line]:
    if game.case.is_scripted:
        yield from wrap("A practice case. Every word is scripted, and no model takes part.", width, "accent")
    for line in game.case.diff.split("\n"):
        yield toned(line, DIFF_TONES.get(line[:1], "plain"))
    for round_ in range(game.rounds_heard):
        scripted = ", scripted" if game.case.is_scripted else ""
        yield from (BLANK, hint(f"Round {round_ + 1}: {TOPICS[round_]}", f" {game.level}{scripted}"))
        for speech in (speech for speech in game.speeches if speech.round == round_):
            if speech.question:
                yield from wrap(speech.question, width, "accent", after=toned(f"{'You':12}", "accent"))
            yield from wrap(speech.text, width, after=toned(f"{speech.persona:12}", "strong"))


def _choice(options: dict[str, bool]) -> Line:
    return tuple((f"▸ {name}  ", "key") if chosen else (f"  {name}  ", "quiet") for name, chosen in options.items())
