"""The hooks that run only in the main tree: they note who moves HEAD, and stop an agent where that is safe."""

import os

from agentdesk.caller import PERSON, Caller, ancestors, identify
from agentdesk.fastpath import REFUSED, HookArgs, announcing, hook_notes, hook_pause
from agentdesk.git.command import shown, subcommand
from agentdesk.hook.spawn import GitProcess

# These call `git commit` only after they have changed files, so refusing it would leave the job half done.
_TOO_LATE = {"cherry-pick", "revert", "rebase", "am"}


def observe(call: HookArgs) -> int:
    if call.name == "reference-transaction" and call.args == ("may-step-aside",):
        return 0 if identify().actor == PERSON else REFUSED
    if call.name == "reference-transaction" and call.args == ("pushed",):
        for pid, words in _gits()[:1]:
            if subcommand(words)[0] == "push":
                announcing.look_after(pid, call.main_tree)
        return 0
    head = GitProcess(call.main_tree, "symbolic-ref", "-q", "HEAD") if call.name == "post-checkout" else None
    hook_pause.come_back(call.folder)
    caller, gits = identify(), _gits()
    commands = [subcommand(words) for _, words in gits]
    mover = {"pid": str(gits[-1][0]), "command": shown(gits[-1][1])} if gits else {}
    if caller.actor != PERSON and (action := _refusable(call, commands)) and _is_refused(call):
        hook_notes.leave(call.folder, "refusal", caller, **mover)
        _say(
            f"agentdesk: refused: an agent may not {action} on {call.trunk} in the main tree. Nothing was changed.",
            '  Run `agentdesk new "TITLE"`, and do the work in the worktree that it prints.',
        )
        return REFUSED
    if head:
        ref, (old, new) = head.line(), map(_named, call.args)
        hook_notes.leave(call.folder, "switch", caller, ref=ref or None, old=old, new=new, **mover)
        # A rebase of the trunk detaches HEAD for as long as it lasts.
        if ref != f"refs/heads/{call.trunk}" and (ref or not _is_running("rebase", commands)):
            _warn(call, caller, ref.removeprefix("refs/heads/"))
    # Packing shows the hook every ref being made, and then deleted.
    elif not _is_running("pack-refs", commands):
        for ref, old, new in _updates(call):
            if ref != "ORIG_HEAD":
                hook_notes.leave(call.folder, "update", caller, ref=ref, old=old, new=new, **mover)
    # The person's own movements are calm, unless a reset takes work off the trunk.
    is_suspect = caller.actor != PERSON or _is_running("reset", commands)
    if gits and is_suspect and (head or any(ref == f"refs/heads/{call.trunk}" for ref, _, _ in _updates(call))):
        announcing.look_after(gits[-1][0], call.main_tree)
    return 0


def _updates(call: HookArgs) -> list[tuple[str, str | None, str | None]]:
    arguments = call.args if call.name == "reference-transaction" else ()
    return [(arguments[n], _named(arguments[n + 1]), _named(arguments[n + 2])) for n in range(0, len(arguments), 3)]


def _named(object_id: str) -> str | None:
    return object_id if object_id.strip("0") else None


def _is_running(name: str, commands: list[list[str]]) -> bool:
    return any(command[0] == name for command in commands)


def _refusable(call: HookArgs, commands: list[list[str]]) -> str | None:
    """Name what the agent is about to do to the trunk, if git can still stop with nothing changed."""
    if call.name == "pre-rebase":
        return None if _has_autostashed(call) else "rebase"
    if any(command[0] in _TOO_LATE for command in commands):
        return None
    name, *arguments = commands[0] if commands else [""]
    refs = [ref for ref, _, _ in _updates(call)]
    if call.name == "pre-commit" or (name == "commit" and f"refs/heads/{call.trunk}" in refs):
        return "commit"
    return "merge" if name == "merge" and "ORIG_HEAD" in refs and "--abort" not in arguments else None


def _has_autostashed(call: HookArgs) -> bool:
    """Whether a rebase has autostashed.

    If it were stopped now, older git would leave the edits out of the files, and newer git would unstage them.
    """
    git_dir = GitProcess(call.main_tree, "rev-parse", "--absolute-git-dir").line()
    return any(os.path.exists(f"{git_dir}/{folder}/autostash") for folder in ("rebase-merge", "rebase-apply"))


def _is_refused(call: HookArgs) -> bool:
    """Whether the config refuses an agent this change to the trunk.

    It is read without the journal, which an agent's sandbox may not open.
    """
    from pathlib import Path

    from agentdesk.config.read import BadConfig, config_bytes, parse_config
    from agentdesk.git.repository import current_branch
    from agentdesk.guard.head.rules import OUR_REFLOG_PREFIX

    # An orchestrator may land a card, and config-defined hooks run for our own commands too.
    if os.environ.get("GIT_REFLOG_ACTION", "").startswith(OUR_REFLOG_PREFIX):
        return False
    named = call.args[0] if call.name == "pre-rebase" else ""
    if (named or current_branch(Path(call.main_tree))) != call.trunk:
        return False
    try:
        config = parse_config(config_bytes(Path(call.main_tree), call.trunk) or b"")
    except BadConfig:
        return True
    return config.guard.agents_on_main == "refuse"


def _warn(call: HookArgs, caller: Caller, branch: str) -> None:
    place = f"the main tree is on {branch or 'a detached HEAD'}, not on {call.trunk}."
    if caller.actor == PERSON:
        hint = "To land cards meanwhile, accept that: see `agentdesk status`. `agentdesk restore` puts it back."
    else:
        hint = f'Go back with `git switch {call.trunk}`, and run `agentdesk new "TITLE"` for a worktree of your own.'
    _say(f"agentdesk: warning: {place}", f"  {hint}")


def _say(*lines: str) -> None:
    from agentdesk.text import say  # Most calls have nothing to say.

    say(*lines)


def _gits() -> list[tuple[int, list[str]]]:
    """The git that ran this hook, then any git that ran that one, as `pull` runs `merge`."""
    found = []
    for pid, words in ancestors():
        if os.path.basename(words[0]) == "git":
            found.append((pid, words))
        # Before git 2.40, `git bisect` is a shell script.
        elif found and not any(os.path.basename(word) == "git-bisect" for word in words[:2]):
            break
    return found
