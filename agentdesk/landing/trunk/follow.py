"""`follow`: going along with a remote whose trunk was rewritten or renamed, and keeping all local work."""

import json
import re
from pathlib import Path

from msgspec.structs import replace

from agentdesk.cards.card import LIVE, Card
from agentdesk.cards.change import landings_of
from agentdesk.cards.lifecycle import move, refreshed
from agentdesk.config import FILE_NAME
from agentdesk.errors import Blocked, Refused
from agentdesk.git.merge import Conflict
from agentdesk.git.remote import branches_on, fetch_branch
from agentdesk.git.repository import commit_of, current_branch, is_ancestor, resolve, tree_of
from agentdesk.git.run import NO_HOOKS, git, try_git
from agentdesk.guard.alarm import accept, open_alarms
from agentdesk.guard.install.hooks import Hooks
from agentdesk.guard.push.withdrawn import commits_between, last_seen, look_at_remote
from agentdesk.journal.events import Event
from agentdesk.landing.outcome import Outcome
from agentdesk.landing.trunk.advance import advance, must_have_room, repair
from agentdesk.landing.trunk.replay import Replay, move_branch
from agentdesk.landing.trunk.tips import check_main_tree
from agentdesk.landing.undo.reverts import tree_without
from agentdesk.processes.locks import hold
from agentdesk.project import Project
from agentdesk.text import count, listed
from agentdesk.verdict import Verdict

_TRUNK_LINE = re.compile(rb"""^((?:\xef\xbb\xbf)?[ \t]*["']?trunk["']?[ \t]*=[ \t]*)(["']).*?\2""", re.MULTILINE)


def follow(project: Project, branch: str | None = None) -> Outcome:
    """Bring the trunk and the cards into line with the remote. `branch` is the trunk's new name there, if it has one.

    Nothing is pushed. If it is killed, it can be run again.
    """
    project.caller.must_be_person("follow the remote's trunk")
    project.must_be_set_up()
    if not (remote := project.remote):
        raise Blocked("there is no remote to follow", "Add one with: git remote add origin URL")
    root = project.main_tree
    with hold(project.lock("hooks")), hold(project.lock("landing")):
        details = repair(project)
        name = _name_on_remote(project, remote, branch)
        if name != project.trunk and resolve(root, f"refs/heads/{name}") and resolve(root, project.trunk_ref):
            raise Refused(f"there is already a branch {name} here", f"Rename it first: git branch -m {name} NAME")
        fetch_branch(root, remote, name)
        held = commit_of(root, f"refs/remotes/{remote}/{name}")
        look_at_remote(project, held)
        if name != project.trunk:
            git(root, *NO_HOOKS, "update-ref", "-d", project.remote_trunk_ref)
        # The person may have renamed their own branch already.
        if not resolve(root, project.trunk_ref) and resolve(root, f"refs/heads/{name}"):
            details += _rename(project, name)
            project = project.fresh()
        replay = Replay(project, held)
        details += _move_trunk(project, replay, held)
        if name != project.trunk:
            details += _rename(project, name)
            project = project.fresh()
        moved, stuck = _move_cards(project, replay)
    summary = f"{name} follows {remote}/{name}"
    if stuck:
        summary += f", but {count(len(stuck), 'card')} could not"
    verdict = Verdict.FAIL if stuck else Verdict.PASS
    return Outcome(verdict=verdict, summary=summary, details=[*details, *moved, *stuck], remote_sha=held)


def _name_on_remote(project: Project, remote: str, named: str | None) -> str:
    branches, default = branches_on(project.main_tree, remote)
    if (name := named or project.trunk) in branches:
        return name
    # A default branch that was there beside the trunk is not the trunk under a new name.
    last = last_seen(project).tip
    if not named and default and last and default in branches:
        fetch_branch(project.main_tree, remote, default)
        if is_ancestor(project.main_tree, last, branches[default]):
            return default
    put_back = f"To make {project.trunk} again, run `agentdesk push --put-back`."
    choose = f"If one of its branches ({listed(list(branches))}) is the trunk now, run `agentdesk follow BRANCH`."
    raise Refused(f"{remote} has no branch {name}", f"{choose} {put_back}" if branches else put_back)


def _move_trunk(project: Project, replay: Replay, held: str) -> list[str]:
    check_main_tree(project)
    root, old = project.main_tree, commit_of(project.main_tree, project.trunk_ref)
    if (new := replay.copy(old, root)) == old:
        is_behind = old != held and is_ancestor(root, old, held)
        has_moved = is_behind and advance(project, old, held, command="follow")
        return [f"{project.trunk} is at {held[:8]}"] if has_moved else []
    must_have_room(project, old, new)
    kept = move_branch(project, project.trunk, old, new, root if current_branch(root) == project.trunk else None)
    own = len(commits_between(project, [new], [held]))
    lines = [f"{project.trunk} is at {new[:8]}" + (f", with {count(own, 'commit')} of yours to push" if own else "")]
    lines.append(f"what it was before, withdrawn commits and all, is kept at {kept}")
    for card in project.journal.find(Card, "merged", "done"):
        if not card.landed_as or (copy := replay.copy_of(card.landed_as)) == card.landed_as:
            continue
        if card.state == "merged":
            move(project, card, Event.CARD_FOLLOWED, landed_as=copy)
        elif _has_lost(project, card, held):
            lines.append(f"the change of {card.id} was taken away; to open it again, run: agentdesk undo {card.id}")
    return lines


def _has_lost(project: Project, card: Card, trunk: str) -> bool:
    """Whether nothing of a done card's change is in the trunk. A purge makes its commits anew, and keeps that."""
    try:
        return tree_without(project.main_tree, trunk, landings_of(project, card)) == tree_of(project.main_tree, trunk)
    except Conflict:
        return False


def _move_cards(project: Project, replay: Replay) -> tuple[list[str], list[str]]:
    """Move each card that has withdrawn commits. Returns a line for each that moved, and for each that could not."""
    moved, stuck = [], []
    for card in project.journal.find(Card, *LIVE) if last_seen(project).withdrawn else ():
        try:
            if card.state == "running":
                tip = resolve(project.main_tree, f"refs/heads/{card.branch}")
                if tip and replay.copy(tip, Path(card.path)) != tip:
                    raise Refused("its agent is at work", f"Afterwards, run: agentdesk update {card.id}")
            elif kept := replay.move_card(card):
                moved.append(f"{card.id} is moved over; what it was before is kept at {kept}")
            if card.state == "proposed" and refreshed(project, card).state != "proposed":
                moved.append(f"to replace its proposed branch, run: agentdesk land {card.id}")
        except Refused as error:
            stuck.append(f"{card.id} stays as it was: {error.message}. {error.hint}")
    return moved, stuck


def _rename(project: Project, name: str) -> list[str]:
    """Give the trunk its new name: in git, in the config, in the journal and in the hooks."""
    root, old, lines = project.main_tree, project.trunk, [f"the trunk is now called {name}"]
    assert project.setup
    # The guard must not look while git and the config disagree.
    with hold(project.lock("lookout")):
        if resolve(root, project.trunk_ref):
            git(root, *NO_HOOKS, "branch", "-m", "--", old, name)
        else:
            for alarm in open_alarms(project.journal):
                if alarm.kind in ("left_trunk", "trunk_rewound"):
                    accept(project, alarm.id)
        git(root, "config", f"branch.{name}.remote", project.remote or "")
        git(root, "config", f"branch.{name}.merge", f"refs/heads/{name}")
        try_git(root, "remote", "set-head", "--", project.remote or "", name)
        project.journal.add(Event.HOOKS_INSTALLED, replace(project.setup, trunk=name))
        if project.fresh().trunk != name:
            config = root / FILE_NAME
            quoted = json.dumps(name, ensure_ascii=False).encode()
            config.write_bytes(_TRUNK_LINE.sub(lambda line: line[1] + quoted, config.read_bytes(), count=1))
            lines.append(f"{FILE_NAME} says so too; commit that")
        Hooks(project.fresh()).install()
    return lines
