"""Reading an issue, to make a card of it."""

from msgspec import Struct

from agentdesk.errors import Refused, WrongUsage
from agentdesk.forge.api import login_of
from agentdesk.forge.client import Declined
from agentdesk.forge.connect import connect
from agentdesk.project import Project
from agentdesk.text import inert, one_line

_MOST_CHARACTERS = 100_000


class IssueTask(Struct, frozen=True):
    title: str
    brief: str
    """Its front matter is ours. Any in the issue's own text stays prose."""
    cautions: list[str]


def read_issue(project: Project, number: int) -> IssueTask:
    forge = connect(project)
    try:
        issue = forge.issue(number)
    except Declined as error:
        if error.status not in (404, 410):
            raise
        hint = "Check the number, and that your login may read its issues."
        raise WrongUsage(f"{forge.address.repository} has no issue {number}", hint) from None
    if issue.pull_request:
        raise Refused(f"#{number} is a pull request, not an issue", "Name the issue that it is for.")
    cautions = [f"issue {number} is closed"] if issue.state == "closed" else []
    if not forge.may_write(author := login_of(issue.user)):
        who = one_line(author) or "a deleted account"
        cautions.append(f"issue {number} is by {who}, who may have no write access: read it before an agent does")
    title = one_line(issue.title, 500) or f"Issue {number}"
    text = inert((issue.body or "").encode(errors="replace").decode()[:_MOST_CHARACTERS])
    return IssueTask(title, f"+++\nissue = {number}\n+++\n# {title}\n\n{text}\n", cautions)
