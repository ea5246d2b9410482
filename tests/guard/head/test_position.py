"""`position` asks git once where it can, and must say what the three plain questions do."""

from agentdesk.git.repository import current_branch, resolve
from agentdesk.guard.head.record import Position, position
from agentdesk.project import Project

STEPS = """
commit --allow-empty -m On
tag main
checkout --detach
checkout -b main-two
commit --allow-empty -m Off
branch -m main old
checkout -b main/below
checkout old
branch -D main/below
symbolic-ref refs/heads/main refs/heads/old
symbolic-ref HEAD refs/heads/main
symbolic-ref --delete refs/heads/main
commit --allow-empty -m Born
"""


def test_it_agrees_with_git_wherever_head_and_the_trunk_are(repo):
    project, root = Project.open(repo.path), repo.path
    for step in STEPS.strip().splitlines():
        repo.git("-c", "core.hooksPath=/dev/null", *step.split())
        plain = Position(current_branch(root), resolve(root, "HEAD"), resolve(root, "refs/heads/main"))
        assert position(project) == plain, step
