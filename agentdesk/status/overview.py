"""The overview that the desk and `status` show: what git says of each worktree, joined with the journal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from agentdesk import announce, prompts
from agentdesk.agents.session import WORKER, Session, sessions_by_card
from agentdesk.cards.card import LIVE, SHOWN, Card
from agentdesk.claims.record import Claim
from agentdesk.config import FILE_NAME
from agentdesk.config.read import BadConfig, committed_config, parse_config
from agentdesk.gates.request import last_snapshot
from agentdesk.gates.run import ACTIVE, Keys, Run
from agentdesk.git.run import try_git
from agentdesk.guard.alarm import Alarm, open_alarms
from agentdesk.guard.install.hooks import Hooks
from agentdesk.guard.push.withdrawn import last_seen, withdrawn_in
from agentdesk.project import Project
from agentdesk.status.outlook import WorktreeOutlook
from agentdesk.status.survey import Survey, WorktreeState, visible_worktrees
from agentdesk.text import one_line
from agentdesk.verdict import Verdict, overall

if TYPE_CHECKING:
    from agentdesk.processes.usage import ProcessUsage


class Row(Struct, frozen=True):
    worktree: WorktreeState
    card: Card | None
    is_main: bool
    runs: dict[str, Run | None]
    """By gate, on its HEAD. None where a gate that is due has not run."""
    uncommitted_runs: dict[str, Run]
    """By gate, on the uncommitted work as it was when last gated."""
    processes: Sequence["ProcessUsage"]
    claim: Claim | None = None
    """What was said of its present tree."""
    outlook: WorktreeOutlook = WorktreeOutlook()
    sessions: Sequence[Session] = ()
    unsent: int = 0
    """How many comments its agent has not had, where its card has a pull request."""

    @property
    def session(self) -> Session | None:
        """Its card's latest worker."""
        return next((session for session in reversed(self.sessions) if session.role == WORKER), None)

    @property
    def name(self) -> str:
        return self.card.id if self.card else self.worktree.path.name

    @property
    def verdict(self) -> Verdict | None:
        """The verdict on its HEAD. None until every gate has one, unless one has already failed."""
        verdicts = [run.verdict for run in self.runs.values() if run and run.verdict]
        is_whole = verdicts and len(verdicts) == len(self.runs)
        return overall(verdicts) if is_whole or Verdict.FAIL in verdicts else None

    @property
    def agent(self) -> str | None:
        seen = next((usage.agent for usage in self.processes if usage.agent), None)
        return seen or (self.card.agent if self.card else None)


class Waiting(Struct, frozen=True):
    prompt: prompts.Prompt
    awaited: bool


class Problem(Struct, frozen=True):
    """Something wrong with the set-up or the desk, and what to do about it."""

    message: str
    hint: str

    def __str__(self) -> str:
        return ". ".join(filter(None, [one_line(self.message, 400), self.hint]))


class TrunkStatus(Struct, frozen=True):
    """How the trunk and the set-up stand. It takes git to find out, so the desk reads it only on a change."""

    trunk: str
    remote: str | None
    unpushed: int | None
    has_gates: bool
    problems: Sequence[Problem]
    unpulled: int = 0
    """The commits of the remote's trunk, as last fetched, that the local one lacks."""


class Overview(Struct, frozen=True):
    standing: TrunkStatus
    rows: Sequence[Row]
    cards: Sequence[Card]
    prompts: Sequence[Waiting]
    alarms: Sequence[Alarm]
    active: Sequence[Run]

    @property
    def loud_alarms(self) -> list[Alarm]:
        """The alarms that need the person. The rest tell of their own harmless movements."""
        return [alarm for alarm in self.alarms if not alarm.is_calm]

    @property
    def on_trunk(self) -> bool:
        main = self.rows[0].worktree
        return main.branch == self.standing.trunk and not main.detached


class EarlySurvey:
    """A survey of every worktree that begins on a thread, while its caller is still opening the project."""

    def __init__(self) -> None:
        self._begun: tuple[Project, set[tuple[str, str | None]], Future[list[WorktreeState]]] | None = None

    def start(self, project: Project) -> None:
        cards, pool = _live_cards(project), ThreadPoolExecutor(1)
        self._begun = project, cards, pool.submit(_survey_all, project)

    def finish(self, project: Project) -> list[WorktreeState]:
        """The worktrees' states. They are read again if the opening mended the journal, or made or ended a card."""
        if self._begun and self._begun[:2] == (project, _live_cards(project)):
            return self._begun[2].result()
        return _survey_all(project)


def _survey_all(project: Project) -> list[WorktreeState]:
    return Survey(project, ask_desk=True).read(visible_worktrees(project))


def _live_cards(project: Project) -> set[tuple[str, str | None]]:
    return {(card.path, card.base) for card in project.journal.find(Card, *LIVE)}


def read_overview(project: Project, survey: EarlySurvey | None = None) -> Overview:
    with ThreadPoolExecutor(1) as pool:
        standing = pool.submit(read_standing, project)
        from agentdesk.processes.usage import Meter  # psutil is slow to import, so git works meanwhile

        states = (survey or EarlySurvey()).finish(project)
    return assemble(project, standing.result(), states, Meter().read([state.path for state in states]))


def read_standing(project: Project) -> TrunkStatus:
    both = f"{project.remote_trunk_ref}...{project.trunk_ref}"
    counts = project.remote and try_git(project.main_tree, "rev-list", "--count", "--left-right", both)
    unpulled, unpushed = map(int, counts.split()) if counts else (0, None)
    has_gates = bool(project.lenient_config.gate)
    return TrunkStatus(project.trunk, project.remote, unpushed, has_gates, problems(project), unpulled or 0)


def assemble(
    project: Project,
    standing: TrunkStatus,
    states: Sequence[WorktreeState],
    usage: Mapping[Path, Sequence["ProcessUsage"]],
    outlooks: Mapping[Path, WorktreeOutlook] | None = None,
) -> Overview:
    """Join the worktrees' states with the journal.

    The desk calls it at each change of the journal, so only `paths` and `.worktreeinclude` make it start git.
    """
    journal, config = project.journal, project.lenient_config
    cards = journal.find(Card, *SHOWN)
    by_path = {Path(card.path): card for card in cards if card.state in LIVE}
    keys = Keys(project, config.worktree)

    @cache
    def runs_on(tree: str | None) -> dict[str, Run | None]:
        found = {gate: keys.last_run(gate, tree) for gate in config.gate} if tree else {}
        return {gate.name: run for gate, run in found.items() if run or "commit" in gate.when}

    rows, sessions = [], sessions_by_card(project)
    unsent = _unsent_comments(project) if any(card.pull_request for card in by_path.values()) else {}
    for state in states:
        snapshot = last_snapshot(project, state.path) if state.dirty else None
        uncommitted = runs_on(snapshot.tree) if snapshot and snapshot.head == state.head else {}
        claim = journal.get(Claim, by_path[state.path].id) if state.path in by_path else None
        rows.append(
            Row(
                state,
                by_path.get(state.path),
                state.path == project.main_tree,
                runs_on(state.tree),
                {name: run for name, run in uncommitted.items() if run},
                usage.get(state.path, ()),
                claim if claim and claim.tree == state.tree else None,
                (outlooks or {}).get(state.path, WorktreeOutlook()),
                sessions=sessions.get(by_path[state.path].id, ()) if state.path in by_path else (),
                unsent=unsent.get(by_path[state.path].id, 0) if state.path in by_path else 0,
            )
        )
    waiting = [
        Waiting(prompt, prompts.is_awaited(project, prompt)) for prompt in journal.find(prompts.Prompt, "pending")
    ]
    if untold := [Problem(each.message, each.hint) for each in announce.failures(journal)]:
        standing = replace(standing, problems=[*standing.problems, *untold])
    return Overview(standing, rows, cards, waiting, open_alarms(journal), journal.find(Run, *ACTIVE))


def _unsent_comments(project: Project) -> Mapping[str, int]:
    from agentdesk.review.comments import Comment  # slow to import

    return Counter(comment.card for comment in project.journal.find(Comment, "unsent"))


def problems(project: Project) -> list[Problem]:
    if not project.setup:
        return [Problem("agentdesk is not set up in this clone, so no push is checked", "Run: agentdesk init")]
    found = [problem] if (problem := hooks_problem(project)) else []
    if (held := last_seen(project).tip) and withdrawn_in(project, project.trunk_ref, held):
        found.append(Problem(f"{project.remote}/{project.trunk} was rewritten", "To follow it, run: agentdesk follow"))
    try:
        config = project.config
    except BadConfig as error:
        return [*found, Problem(error.message, error.hint)]
    try:
        committed = parse_config(committed_config(project.main_tree, project.trunk) or b"")
    except BadConfig:
        return [
            *found,
            Problem(
                f"{FILE_NAME} is not committed on {project.trunk}",
                "Commit it, so that a change to the gates shows.",
            ),
        ]
    if (committed.gate, committed.worktree) != (config.gate, config.worktree):
        found.append(
            Problem(
                f"the gates in {FILE_NAME} have uncommitted changes",
                f"Check them with: git diff HEAD {FILE_NAME}",
            )
        )
    return found


def hooks_problem(project: Project) -> Problem | None:
    hook_problem = Hooks(project).problem() if project.setup else None
    return Problem(hook_problem.message, hook_problem.hint) if hook_problem else None
