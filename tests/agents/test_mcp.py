import json
import os
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from agentdesk import prompts
from agentdesk.cards.card import find_card
from agentdesk.cards.make import make_card
from agentdesk.mcp.server import make_server
from agentdesk.project import Project
from tests.agents.scenes import next_prompt
from tests.world import AGENTDESK, RED, Repo, until


@pytest.mark.slow
async def test_a_slow_call_is_pending_and_the_same_call_again_collects_it(repo, tmp_path):
    repo.gate(f"{until(tmp_path / 'go')}; sh suite.sh", "report = 'tap'")
    project = Project.open(repo.path)
    card = make_card(project, "prices")
    Repo(card.path).commit(RED)

    async with Client(make_server(Path(card.path), patience_seconds=0.1)) as client:

        async def call(tool, **arguments):
            return json.loads((await client.call_tool(tool, arguments)).content[0].text)

        question = {"message": "Which?", "choices": ["euro", "yen"]}
        for reply in (await call("ask", **question), await call("gate"), await call("claim", text="All tests pass.")):
            assert (reply["status"], "verdict" in reply, "approved" in reply) == ("pending", False, False)
        prompts.answer(project, next_prompt(project).id, approved=True, choice="yen")
        assert (await call("ask", **question))["choice"] == "yen"
        (tmp_path / "go").touch()
        while (claimed := await call("claim", text="All tests pass."))["status"] == "pending":
            pass
        assert (claimed["verdict"], find_card(project, card.id).state) == ("FAIL", "rework")
        assert (await call("gate"))["verdict"] == "FAIL"

        await client.call_tool("note", {"text": "Rounding is next."})
        standing = (await client.call_tool("card")).content[0].text
        assert ("Rounding is next." in standing, "unit: FAIL" in standing) == (True, True)
    assert {event["actor"] for event in repo.events("prompt_asked")} == {"agent"}


async def test_over_stdio_it_offers_no_way_to_answer_waive_or_land(repo):
    command = StdioServerParameters(command=AGENTDESK[0], args=[*AGENTDESK[1:], "mcp"], cwd=repo.path, env=os.environ)
    async with Client(command) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask", "gate", "claim", "card", "note"]
        refusal = await client.call_tool("card")
    assert refusal.is_error
    assert "not a card's worktree" in refusal.content[0].text
