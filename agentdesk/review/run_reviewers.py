"""Running reviewers side by side, each on a copy of its own. Cards and drills both come through here."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from agentdesk.agents.adapters.api import TurnFailed
from agentdesk.agents.consult import consult
from agentdesk.config import FILE_NAME
from agentdesk.config.schema import ReviewTable
from agentdesk.errors import Blocked
from agentdesk.fastpath.result_key import digest
from agentdesk.project import Project
from agentdesk.review.instructions import compose as instructions
from agentdesk.review.instructions.compose import ReviewInput
from agentdesk.review.instructions.roles import choose_roles, read_roles
from agentdesk.review.instructions.rubric import read_rubric
from agentdesk.review.opinion import Opinion, Remark, Unclear
from agentdesk.review.read.parser import read_review
from agentdesk.review.round import Review, Seat
from agentdesk.text import one_line

T = TypeVar("T")
R = TypeVar("R")


def review_table(project: Project) -> ReviewTable:
    if not project.config.review:
        hint = f'Add a [review] table to {FILE_NAME}, such as: panel = ["claude", "gemini"] and skeptic = "gemini"'
        raise Blocked("there is no panel of reviewers", hint)
    return project.config.review


def seats_for(table: ReviewTable) -> list[Seat]:
    skeptics = [Seat(table.skeptic, "skeptic")] if table.skeptic else []
    return [*(Seat(agent, "reviewer") for agent in dict.fromkeys(table.panel)), *skeptics]


def definition(project: Project, agent: str) -> str:
    """A hash of all in the config that decides who answers."""
    table = project.config.agent.get(agent)
    keys = ("run", "cli", "model", "args", "family")
    return digest(msgspec.json.encode([getattr(table, key, None) or None for key in keys]))


def side_by_side(work: Callable[[T], R], items: Sequence[T], stop: Callable[[], None] = lambda: None) -> Iterator[R]:
    """Run jobs at once, and yield each result as it comes. On an error or Ctrl-C, `stop` must cut the rest short."""
    with ThreadPoolExecutor(max(len(items), 1)) as pool:
        try:
            yield from (done.result() for done in as_completed([pool.submit(work, item) for item in items]))
        finally:
            stop()


class ReviewerRun:
    def __init__(self, project: Project, review_input: ReviewInput, card: str | None) -> None:
        self._project, self._input, self._card = project, review_input, card
        self._timeout_seconds = review_table(project).timeout_seconds
        self._rubric = read_rubric(project.main_tree)
        paths = [file.path for file in review_input.change.files]
        self._roles = choose_roles(read_roles(project.main_tree), paths, review_input.change.diff)

    def run(self, seats: Sequence[Seat]) -> Iterable[Review]:
        adjourned = threading.Event()

        def must_go_on() -> None:
            # Each reviewer has a session of its own, which the terminal's Ctrl-C does not reach.
            if adjourned.is_set():
                raise TurnFailed("stopped", "the review was interrupted")

        return side_by_side(lambda seat: self._run_one(seat, must_go_on), seats, adjourned.set)

    def _run_one(self, seat: Seat, check: Callable[[], None]) -> Review:
        project, review_input, is_skeptic = self._project, self._input, seat.role == "skeptic"
        with tempfile.TemporaryDirectory(prefix="agentdesk-") as folder:
            exhibits = instructions.lay_out_exhibits(review_input, Path(folder)) if is_skeptic else {}
            answer = consult(
                project,
                seat.agent,
                seat.role,
                instructions.for_skeptic(review_input, exhibits)
                if is_skeptic
                else instructions.for_reviewer(review_input, self._roles, self._rubric),
                review_input.change.after,
                card=self._card,
                files=exhibits,
                timeout_seconds=self._timeout_seconds,
                check=check,
            )
        review = Review(
            seat=seat,
            failure=answer.failure,
            focus=[] if is_skeptic else [role.name for role in self._roles],
            model=answer.model,
            family=answer.family,
            definition=definition(project, seat.agent),
            seconds=answer.usage.seconds,
            transcript=answer.transcript,
        )
        if answer.failure:
            return review
        try:
            opinion = read_review(answer.text, review_input.change.diff)
        except Unclear as unclear:
            return replace(review, failure=f"its answer is unclear: {unclear}")
        remarks = [review_input.change.checked(remark, frozenset(exhibits)) for remark in opinion.remarks]
        if answer.changed:
            remarks.append(Remark("note", f"{seat.name} edited its throwaway copy, and may have judged those edits"))
        review = replace(review, scores=self._rubric.admit(opinion.scores), rubric=self._rubric.version)
        return weighed(
            replace(review, remarks=remarks), opinion, answer.text, () if is_skeptic else review_input.invariants
        )


def weighed(review: Review, opinion: Opinion, text: str, invariants: Sequence[str]) -> Review:
    """Turn rulings on invariants, and a bare FAIL, into remarks, from which alone the verdict is computed."""
    remarks, standings = list(review.remarks), {}
    for number, invariant in enumerate(invariants, 1):
        if number not in opinion.invariants:
            review = replace(review, failure=f"it did not rule on the invariant: {invariant}")
            continue
        standings[invariant], evidence = opinion.invariants[number]
        if standings[invariant] == "broken":
            remarks.append(Remark("critical", f"This invariant is broken: {invariant} {evidence}".strip()))
        elif standings[invariant] == "unknown":
            remarks.append(Remark("warning", f"This invariant could not be checked: {invariant} {evidence}".strip()))
    if opinion.states_fail and all(remark.severity != "critical" for remark in remarks):
        # With no finding, its own words are all that the author has to go on.
        words = "" if remarks else f": {one_line(text, 1000)}"
        remarks.append(Remark("critical", f"{review.seat.name} said FAIL{words}"))
    return replace(review, remarks=remarks, invariants=standings)
