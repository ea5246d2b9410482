from concurrent.futures import ThreadPoolExecutor

import pytest

from agentdesk.agents.consult import consult
from agentdesk.agents.registry import family_of
from agentdesk.git.worktrees import list_worktrees
from tests.agents.scenes import with_agent


def test_a_reviewer_reads_a_copy_from_which_it_can_reach_no_branch(repo, tmp_path):
    project = with_agent(repo, 'sh "$AGENTDESK_PROMPT"', "family = 'acme'")
    (tmp_path / "before.txt").write_text("as it was")
    refs = repo.git("for-each-ref").stdout
    scripts = [
        "echo $AGENTDESK_ROLE $AGENTDESK_CARD; echo; cat checks/cart logs/before.txt; git remote",
        "git commit -q --allow-empty -m Mine; git branch -f main; git push -q origin main; echo PASS",
        "echo mended > checks/cart",
        "echo mended > logs/before.txt",
        "echo 'no idea'; exit 1",
    ]

    def ask(script):
        files = {"logs/before.txt": tmp_path / "before.txt"}
        return consult(project, "mine", "skeptic", script, "HEAD", card="one", files=files, timeout_seconds=60)

    with ThreadPoolExecutor() as pool:
        reader, *meddlers, failed = pool.map(ask, scripts)

    assert (reader.text, reader.changed, reader.failure) == ("skeptic one\n\nokas it was", False, None)
    assert (reader.family, reader.model, reader.usage.cost_usd) == ("acme", None, None)
    assert [meddler.changed for meddler in meddlers] == [True, True, True]
    assert failed.failure == "it exited with status 1: no idea"
    assert repo.git("for-each-ref").stdout == refs
    assert (len(list_worktrees(repo.path)), list((project.worktrees_dir / "copies").iterdir())) == (1, [])

    slow = consult(project, "mine", "reviewer", "sleep 600", "HEAD", card=None, timeout_seconds=0.3)
    unknown = consult(project, "nobody", "reviewer", "", "HEAD", card=None, timeout_seconds=1)
    assert (slow.ending, unknown.ending) == ("timed out", "unavailable")


@pytest.mark.parametrize(
    ("agent", "model", "family"),
    [
        ("mine", None, "anthropic"),
        ("mine", "gpt-5-codex", "openai"),
        ("mine", "house-model", "anthropic"),
        ("gone", "openrouter/google/gemini-3-pro", "google"),
        ("gone", None, None),
    ],
)
def test_the_model_that_answered_decides_the_family(plain, agent, model, family):
    assert family_of(with_agent(plain, "true", "family = 'Claude'"), agent, model) == family
