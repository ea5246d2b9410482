"""The pre-push hook's fast path: a plain push of trees that have already passed.

It can only say yes. Anything else, or anything unusual, goes to `agentdesk.guard.push.judge`, which holds
the rules. A test lists what this may import.
"""

import os

from agentdesk.caller import PERSON, identify
from agentdesk.config import FILE_NAME
from agentdesk.fastpath import HookArgs, hook_notes
from agentdesk.fastpath.idle_push import PUSH_SETTINGS, idle_revisions
from agentdesk.fastpath.ref_updates import Update, already_there, parse_updates, without_login
from agentdesk.hook.spawn import GitProcess
from agentdesk.journal import layout
from agentdesk.scan import prefilter

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from sqlite3 import Connection

Plan = dict[str, list[str]]


def is_cleared(call: HookArgs, stdin: str) -> bool:
    try:
        updates = parse_updates(stdin)
        return bool(updates) and all(update.new for update in updates) and _clear(call, updates)
    except Exception:
        return False  # The full judgement meets the same fault, and explains it.


def _clear(call: HookArgs, updates: list[Update]) -> bool:
    root, remote, trunk_ref = call.main_tree, without_login(call.args[0]), f"refs/heads/{call.trunk}"
    tips = [update.new or "" for update in updates]
    trunk = next((update for update in updates if update.ref == trunk_ref), None)
    peeled = [f"{tip}^{{{kind}}}" for kind in ("commit", "tree") for tip in tips]
    # For A...B git prints both, and then their merge base. That saves a process.
    span = [f"{trunk.new}...{trunk.old}"] if trunk else []
    names = GitProcess(root, "rev-parse", *peeled, *span, "--symbolic-full-name", "HEAD")
    outgoing = GitProcess(root, *prefilter.command(tips, already_there(remote, updates)))
    tracking = f"refs/remotes/{remote}/{call.trunk}"
    logged = GitProcess(root, "rev-list", "--walk-reflogs", "--max-count=200", tracking, "--")
    settings = GitProcess(".", *PUSH_SETTINGS)

    caller = identify()
    if trunk and not (trunk.old and caller.actor == PERSON):
        return False
    # Imported while git works. `sqlite3` adds only date adapters to this, and a third to the hook's time.
    import _sqlite3

    journal = _sqlite3.connect(os.path.join(call.folder, layout.DATABASE))
    try:
        plan: Plan = {}
        for part, item in journal.execute(layout.READ_PLAN):
            plan.setdefault(part, []).append(item)
        recorded = [tip for (tip,) in journal.execute(layout.READ_FORMER_TIPS)]
        former = {*logged.line().split(), *recorded}
        dropped = _dropped(root, (trunk and trunk.old) or tracking, former)
        *ids, head = names.line().split("\n")
        commits, trees = ids[: len(tips)], ids[len(tips) : len(peeled)]
        # A tip that is not its own commit is an annotated tag, whose message only the full scan reads.
        if head != trunk_ref or commits != tips or not _has_passed(call, journal, plan, trees):
            return False
    finally:
        journal.close()
    # The push must only add to the trunk. A log with nothing recorded beside it may lack the remote's first tip.
    if trunk and (ids[-1] != f"^{trunk.old}" or (former and not recorded)):
        return False
    if dropped and dropped.answer() != b"":
        return False
    # 160000 is the mode of a submodule, whose commit may not be published.
    if (log := outgoing.answer()) is None or b" 160000 " in log:
        return False
    if not prefilter.is_plain(log, float(plan["max_file_mb"][0]), plan.get("artefacts", [])):
        return False
    for update in updates:
        hook_notes.leave(call.folder, "push", caller, new=update.new, ref=update.ref, remote=remote)
    if idle := idle_revisions(len(updates), remote, settings.line()):
        hook_notes.leave(call.folder, "idle", caller, new=GitProcess(".", *idle).line())
    return True


def _dropped(root: str, held: str, former: set[str]) -> GitProcess | None:
    """Ask for a tip that the remote's trunk has had and now lacks, since a push could put it back."""
    others = former - {held}
    return (
        GitProcess(root, "rev-list", "--max-count=1", "--ignore-missing", *others, f"^{held}", "--") if others else None
    )


def _has_passed(call: HookArgs, journal: "Connection", plan: Plan, trees: list[str]) -> bool:
    """Whether the plan is that of the config that counts now, and every tree has passed every gate in it."""
    from agentdesk.fastpath.copied import copied_digest
    from agentdesk.fastpath.result_key import digest, result_key, scope_memo

    with open(os.path.join(call.main_tree, FILE_NAME), "rb") as config:
        if plan.get("config") != [digest(config.read())] or plan["trunk"] != [call.trunk]:
            return False
    # A result that a sibling had a part in has another key, and is left to the full judgement.
    outside = copied_digest(call.main_tree, plan.get("copy", [])) + "".join(plan.get("tools", []))
    keys = []
    for definition in plan.get("definitions", []):
        for tree in trees:
            memo = scope_memo(definition, tree) if definition in plan.get("scoped", []) else None
            scope = journal.execute(layout.READ_MEMO, (memo,)).fetchone() if memo else (tree,)
            if not scope:
                return False
            keys.append(result_key(scope[0], definition, outside))
    return bool(keys) and all(journal.execute(layout.HAS_PASSED, (key,)).fetchone() for key in keys)
