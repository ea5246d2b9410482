"""One game: rounds of talk, a few questions, one accusation, and the reveal."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, get_args

from msgspec import Struct

from agentdesk.errors import Refused
from agentdesk.journal.events import Event, Record
from agentdesk.project import Project
from agentdesk.review.run_reviewers import side_by_side
from agentdesk.tribunal.schedule import CRITICAL_ROUND, PERSONAS, TOPICS, Cue, Level, Schedule

QUESTIONS = 3


class Speech(Struct, frozen=True):
    persona: str
    round: int
    cue: Cue
    question: str | None = None
    text: str = ""


class TribunalCase(Struct, frozen=True):
    diff: str
    defect: str
    speak: Callable[[Speech, Sequence[Speech]], str]
    """The words for a speech, given all that was said before it."""
    is_scripted: bool


class Accusation(Record, frozen=True, kw_only=True):
    TYPE: ClassVar[str] = "accusation"

    state: Literal["right", "wrong"]
    level: Level
    is_scripted: bool


class Game:
    def __init__(self, case: TribunalCase, level: Level, schedule: Schedule) -> None:
        self.case, self.level, self._schedule = case, level, schedule
        self.speeches: Sequence[Speech] = ()
        self.rounds_heard = 0

    @property
    def questions_left(self) -> int:
        return QUESTIONS - sum(speech.question is not None for speech in self.speeches)

    def hear_round(self) -> None:
        """Play one round of talk.

        It comes whole or not at all, and in a fixed order, so that no delay gives the Troublemaker away.
        """
        if self.rounds_heard == len(TOPICS):
            raise Refused("every round has been heard", "Accuse one of them.")
        due = [Speech(name, self.rounds_heard, self._schedule.cue(name, self.rounds_heard)) for name in PERSONAS]
        first = list(side_by_side(lambda s: self._spoken(s, self.speeches), [s for s in due if s.cue != "mirror"]))
        echoes = [self._spoken(speech, [*self.speeches, *first]) for speech in due if speech.cue == "mirror"]
        by_persona = {speech.persona: speech for speech in (*first, *echoes)}
        self.speeches = [*self.speeches, *(by_persona[name] for name in PERSONAS)]
        self.rounds_heard += 1

    def ask(self, persona: str, question: str) -> None:
        if not self.rounds_heard or not self.questions_left:
            raise Refused(f"you may ask {QUESTIONS} questions, after the first round", "Hear a round, or accuse.")
        round_ = self.rounds_heard - 1
        speech = Speech(persona, round_, self._schedule.cue(persona, round_), question)
        self.speeches = [*self.speeches, self._spoken(speech, self.speeches)]

    def accuse(self, project: Project, persona: str) -> list[str]:
        """Accuse a persona, and return the reveal, in paragraphs."""
        guilty, disguise = self._schedule.troublemaker, self._schedule.disguise
        with project.journal.transaction():
            accusation = Accusation(
                id=str(project.journal.next_number(Accusation)),
                state="right" if persona == guilty else "wrong",
                level=self.level,
                is_scripted=self.case.is_scripted,
            )
            project.journal.add(Event.TROUBLEMAKER_ACCUSED, accusation)
        outcome = "✓ Right." if persona == guilty else f"✗ The {persona} was honest."
        return [
            f"{outcome} The Troublemaker was the {guilty}, {disguise.name}.",
            f"The change held {self.case.defect}",
            *(self._explained(speech) for speech in self.speeches if speech.cue == "mislead"),
            record_of(project),
        ]

    def _spoken(self, speech: Speech, before: Sequence[Speech]) -> Speech:
        return Speech(speech.persona, speech.round, speech.cue, speech.question, self.case.speak(speech, before))

    def _explained(self, speech: Speech) -> str:
        stakes = " Here it would have let the defect in." if speech.round == CRITICAL_ROUND else ""
        return f"Round {speech.round + 1}: “{speech.text}”\n→ {self._schedule.disguise.why_wrong}{stakes}"


def record_of(project: Project) -> str:
    played = project.journal.find(Accusation)
    tallies = []
    for is_scripted in (False, True):
        for level in get_args(Level):
            if games := [game.state for game in played if (game.level, game.is_scripted) == (level, is_scripted)]:
                tallies.append(f"{level}{' practice' if is_scripted else ''} {games.count('right')}/{len(games)}")
    return f"Your record: {', '.join(tallies) or 'no games yet'}"
