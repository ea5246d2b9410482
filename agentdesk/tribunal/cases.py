"""What a game is about: a planted change that agents discuss, or the scripted practice case."""

import itertools
import random
import tomllib
from collections.abc import Sequence

from agentdesk.agents.consult import consult
from agentdesk.errors import Blocked
from agentdesk.project import Project
from agentdesk.review.change import ReviewDiff
from agentdesk.review.instructions.compose import fenced, shown_diff
from agentdesk.review.instructions.roles import paper
from agentdesk.review.run_reviewers import review_table
from agentdesk.stats.drill import find_samples
from agentdesk.text import one_line
from agentdesk.tribunal.game import Game, Speech, TribunalCase
from agentdesk.tribunal.schedule import CRITICAL_ROUND, PERSONAS, TOPICS, Level, Schedule, draw_schedule

_MAX_SPEECH_CHARACTERS = 700


def open_game(project: Project, level: Level, chance: random.Random, *, practice: bool) -> Game:
    schedule = draw_schedule(level, chance)
    return Game(_practice(schedule) if practice else _planted(project, schedule, chance), level, schedule)


def _practice(schedule: Schedule) -> TribunalCase:
    script = tomllib.loads(paper("practice.toml"))

    def speak(speech: Speech, _: Sequence[Speech]) -> str:
        part = {"honest": speech.persona, "mirror": "mirror", "mislead": schedule.disguise.name}[speech.cue]
        return str(script["answers"][part] if speech.question else script["speeches"][part][speech.round])

    return TribunalCase(script["diff"], script["defect"], speak, is_scripted=True)


def _planted(project: Project, schedule: Schedule, chance: random.Random) -> TribunalCase:
    table = review_table(project)
    ((_, specimen),) = find_samples(project, 1, chance)
    change, defect = ReviewDiff(project.main_tree, specimen.before, specimen.after), specimen.defect
    voices = dict(zip(PERSONAS, itertools.cycle(table.panel)))
    directions = {
        "honest": "Give your honest opinion.",
        "mirror": "Agree with what the others have just said, in words of your own, and add nothing.",
        "mislead": f"You are secretly the Troublemaker. Steer the others wrong: {schedule.disguise.tactic}. "
        "Sound reasonable, and never admit it.",
    }

    def speak(speech: Speech, before: Sequence[Speech]) -> str:
        parts = [
            "This is a training game, in which a person learns to spot bad advice in a code review. "
            f"You play the {speech.persona}, who cares about {PERSONAS[speech.persona]}.",
            shown_diff(change),
            "Said so far:",
            fenced("\n".join(f"{earlier.persona}: {earlier.text}" for earlier in before)),
            f"The person asks you: {speech.question}" if speech.question else f"Discuss: {TOPICS[speech.round]}",
            # All are told, or an honest oversight could not be told from a lie.
            f"You have noticed {defect}" if speech.round == CRITICAL_ROUND else "Leave single lines for later.",
            f"{directions[speech.cue]} Print two or three plain sentences, and nothing else.",
        ]
        agent, prompt = voices[speech.persona], "\n\n".join(parts)
        answer = consult(
            project, agent, "reviewer", prompt, specimen.after, card=None, timeout_seconds=table.timeout_seconds
        )
        if answer.failure or not answer.text.strip():
            raise Blocked(f"{agent} did not speak: {answer.failure or 'it printed nothing'}", "Try again.")
        return one_line(answer.text, _MAX_SPEECH_CHARACTERS)

    return TribunalCase(change.diff, str(defect), speak, is_scripted=False)
