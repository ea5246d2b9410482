"""Making the commit that the trunk would move to."""

from pathlib import Path

from agentdesk.cards.card import Card
from agentdesk.config.schema import Method
from agentdesk.git.merge import merged_tree, picked_tree
from agentdesk.git.repository import is_ancestor, tree_of
from agentdesk.git.run import git, try_git
from agentdesk.git.snapshot import commit_tree
from agentdesk.landing.trunk.message import accepted, read_written, squashed
from agentdesk.text import one_line


def build(root: Path, card: Card, base: str, tip: str, method: Method) -> str:
    """Make the commit that lands the card, or raise `Conflict`. It is `base` itself where the card adds nothing."""
    if method == "rebase":
        return _rebase(root, base, tip)
    if (tree := merged_tree(root, base, tip)) == tree_of(root, base):
        return base
    title = one_line(card.title)
    commits = read_written(root, "--no-merges", f"{base}..{tip}")
    # A hook that wants subjects of some form has already passed those of the card's own commits.
    own = [commit.subject for commit in commits[:1]]
    hint = f"Reword the first commit in {card.path} to suit it, or land with --method rebase."
    if method == "merge":
        drafts = [f"Merge {card.id}: {title}", f"Merge branch '{card.branch}'", *own]
        return commit_as_person(root, tree, [base, tip], accepted(root, drafts, hint))
    author = commits[0].author if commits else None
    drafts = [squashed(subject, commits) for subject in (title, *own)]
    return commit_as_person(root, tree, [base], accepted(root, drafts, hint, author), author)


def merge_trunk(root: Path, tree: str, parents: list[str], trunk: str) -> str:
    """Make the commit that merges `trunk` into a branch."""
    drafts = [f"Merge {trunk}", f"Merge branch '{trunk}'", f"chore: merge {trunk}"]
    message = accepted(root, drafts, f"Make that merge yourself, with: git merge {trunk}")
    return commit_as_person(root, tree, parents, message)


def trial(root: Path, base: str, tip: str) -> str:
    """Make a merge that will only be judged. It needs neither the person's name nor their signing key."""
    return commit_tree(root, merged_tree(root, base, tip), [base, tip], "Trial merge")


def commit_as_person(root: Path, tree: str, parents: list[str], message: str, env: dict[str, str] | None = None) -> str:
    # Unlike `git commit`, commit-tree does not read this setting.
    sign = ["-S"] if try_git(root, "config", "--type=bool", "commit.gpgSign") == "true" else []
    flags = [flag for parent in parents for flag in ("-p", parent)]
    return git(root, "commit-tree", *sign, *flags, tree, stdin=f"{message.rstrip()}\n", env=env)


def author_and_message(root: Path, commit: str) -> tuple[dict[str, str], str]:
    """Read a commit's author, as the variables that git takes, and its message."""
    output = git(root, "log", "-1", "--no-show-signature", "--date=raw", "--format=%an%n%ae%n%ad%n%B", commit)
    name, email, date, message = output.split("\n", 3)
    return {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}, message


def _rebase(root: Path, base: str, tip: str) -> str:
    commits = [
        line.split()
        for line in git(root, "rev-list", "--reverse", "--topo-order", "--parents", f"{base}..{tip}").splitlines()
    ]
    has_merges = any(len(parents) != 1 for _, *parents in commits)
    if not has_merges and is_ancestor(root, base, tip):
        return tip
    onto = base
    for commit, *parents in commits:
        if len(parents) == 1 and (tree := picked_tree(root, onto, commit, parents[0])) != tree_of(root, onto):
            author, message = author_and_message(root, commit)
            onto = commit_as_person(root, tree, [onto], message, author)
    # A rebase leaves merges out, and would lose any edit that was made in one.
    if has_merges and (tree := merged_tree(root, base, tip)) != tree_of(root, onto):
        drafts = ["Keep the changes made while merging", "chore: keep the changes made while merging"]
        onto = commit_as_person(root, tree, [onto], accepted(root, drafts, "Land it with --method merge or squash."))
    return onto
