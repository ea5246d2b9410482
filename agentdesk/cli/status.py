"""What `status` prints. Scripts and status bars call it in a loop, so it does without click."""

from typing import TYPE_CHECKING

from agentdesk.cards.card import IN_HAND
from agentdesk.cli import shapes
from agentdesk.cli.opening import open_project
from agentdesk.cli.reply import Reply, table
from agentdesk.project import Project
from agentdesk.prompts import collect_from_phone
from agentdesk.status import words
from agentdesk.status.overview import EarlySurvey, Overview, assemble, read_overview, read_standing
from agentdesk.status.survey import Survey, visible_worktrees
from agentdesk.text import count, listed, one_line

if TYPE_CHECKING:
    from agentdesk.landing.conflicts import Clash


def status_reply(*, as_json: bool, short: bool) -> Reply:
    if short and not as_json:
        return Reply([_short(open_project(check_hooks=False))])
    survey = EarlySurvey()
    project = open_project(check_hooks=False, meanwhile=survey.start)
    # It may be run in a loop, and the server limits requests.
    collect_from_phone(project, sparingly=True)
    if project.setup:
        project.config  # noqa: B018 (with a broken config, no verdict can be looked up)
    overview = read_overview(project, survey)
    main, standing = overview.rows[0].worktree, overview.standing
    clashes = _clashes(project, overview)
    fields = {
        "main": {
            "branch": None if main.detached else main.branch,
            "head": main.head,
            "on_trunk": overview.on_trunk,
            "trunk": standing.trunk,
            "remote": standing.remote,
            "unpushed": standing.unpushed,
            "unpulled": standing.unpulled,
        },
        "worktrees": [shapes.worktree_json(row) | {"conflicts": clashes.get(row.name, [])} for row in overview.rows],
        "cards": [shapes.card_json(card) for card in overview.cards],
        "prompts": [shapes.prompt_json(waiting) for waiting in overview.prompts],
        "alarms": [shapes.alarm_json(alarm) for alarm in overview.alarms],
        "problems": standing.problems,
    }
    return Reply(() if as_json else _lines(overview, clashes), fields)


def _clashes(project: Project, overview: Overview) -> dict[str, list["Clash"]]:
    in_hand = (row for row in overview.rows if row.card and row.card.state in IN_HAND and row.worktree.ahead)
    heads = {row.name: row.worktree.head for row in in_hand if row.worktree.head}
    if not heads:
        return {}
    from agentdesk.landing.conflicts import forecast

    return forecast(project, heads)


def _short(project: Project) -> str:
    """The one-line status, with what needs the person first.

    It reads the main tree alone, so it is quick with any number of cards.
    """
    overview = assemble(project, read_standing(project), Survey(project).read(visible_worktrees(project)[:1]), {})
    counts = {"alarm": overview.loud_alarms, "prompt": overview.prompts, "problem": overview.standing.problems}
    needs = [f"! {count(len(each), noun)}" for noun, each in counts.items() if each]
    running = [f"{len(overview.active)} running"] if overview.active else []
    return one_line(" · ".join([*needs, words.plain(words.trunk(overview)), *running]))


def _lines(overview: Overview, clashes: dict[str, list["Clash"]]) -> list[str]:
    lines = [f"{overview.rows[0].worktree.path.name}  {words.plain(words.trunk(overview))}"]
    lines += [
        f"· {alarm.message} (you; to clear this: agentdesk accept {alarm.id})"
        for alarm in overview.alarms
        if alarm.is_calm
    ]
    for alarm in overview.loud_alarms:
        hint = f"{'agentdesk restore, or ' if alarm.can_restore else ''}agentdesk accept {alarm.id}"
        lines += [f"ALARM {alarm.id}: {alarm.message}", f"  {hint}"]
    lines += [f"! {problem.message}. {problem.hint}" for problem in overview.standing.problems]
    rows = [
        (
            row.name,
            one_line(row.card.title, 40) if row.card else row.worktree.branch or (row.worktree.head or "")[:8],
            words.plain(words.state(row, overview)),
            words.plain(words.changes(row.worktree)),
            words.plain(words.distance(row.worktree, conflicts=row.name in clashes)),
            words.plain(words.activity(row.worktree)),
            words.plain(words.load(row)),
            words.plain(words.gates(row, overview)),
        )
        for row in overview.rows
    ]
    lines += [
        "",
        *table([("worktree", "title or branch", "state", "changes", "trunk", "active", "processes", "gates"), *rows]),
    ]
    if clashes:
        lines.append("")
    for name, found in clashes.items():
        lines.append(f"{name} conflicts with {listed([f'{each.other} in {listed(each.files, 3)}' for each in found])}")
    for waiting in overview.prompts:
        prompt = waiting.prompt
        about = ", ".join(filter(None, [prompt.card, prompt.step, "" if waiting.awaited else "nobody is waiting"]))
        lines += ["", f"Prompt {prompt.id}{f' ({about})' if about else ''}: {one_line(prompt.message, 400)}"]
        lines += [f"  {number} {one_line(choice)}" for number, choice in enumerate(prompt.choices, 1)]
        lines.append(f"  agentdesk answer {prompt.id} --approve | --reject{' | --choose N' if prompt.choices else ''}")
    return lines
