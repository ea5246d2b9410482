"""The process that makes an answer from the phone take effect. A landing can take as long as the gates."""

import sys
from pathlib import Path

from agentdesk import operations, prompts
from agentdesk.caller import PERSON, Caller
from agentdesk.failure import as_desk_error
from agentdesk.guard.catch_up import catch_up
from agentdesk.notify.news import note_unlanded
from agentdesk.processes.detach import heed_signals
from agentdesk.project import Project
from agentdesk.verdict import Verdict
from agentdesk.vetting.offers import take_up_offers


def follow(project: Project, prompt: prompts.Prompt) -> None:
    """Do what `answer` does after it has recorded one. Nobody reads its output, so what goes wrong is news."""
    if prompt.asks_at("bug"):
        take_up_offers(project)
        return
    try:
        catch_up(project)
        outcome = operations.follow_answer(project, prompt)
    except Exception as error:
        failure = as_desk_error(error)
        note_unlanded(project, prompt, f"{failure.message}. {failure.hint}")
        return
    # A new question is news of its own.
    if outcome and outcome.verdict is not Verdict.PASS and not outcome.prompt:
        refusals = [finding.message for finding in outcome.findings if finding.severity == "refuse"]
        note_unlanded(project, prompt, "\n".join(filter(None, [outcome.summary, *refusals, outcome.hint])))


def main() -> None:
    heed_signals()
    project = Project.open(Path(sys.argv[1]), Caller(PERSON))
    follow(project, prompts.find_prompt(project, sys.argv[2]))


if __name__ == "__main__":
    main()
