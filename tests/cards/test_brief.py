import pytest

from agentdesk.cards.brief import parse_brief
from agentdesk.errors import WrongUsage

EDIT = 'edit = ["src/**"]'


@pytest.mark.parametrize(
    "text",
    [
        f"---\n{EDIT}\n---\n# Tax\n",
        "---\ntitle: Tax\nedit:\n  - src/**\n---\n",
        f"# Tax\n\n+++\n# what it may change\n{EDIT}\n+++\n",
        f"# Tax\n---\nWords.\n\n---\n{EDIT}\n---",
        f"+++\nmax_attempts = 1\n+++\n# Tax\n+++\n{EDIT}\n+++\n",
    ],
)
def test_front_matter_that_would_not_count_is_an_error(text):
    with pytest.raises(WrongUsage, match="`edit` stands outside the front matter"):
        parse_brief(text, "tax.md")


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: Tax\n---\n# Tax\n",
        "# Tax\n\n---\nThe total is wrong.\nafter: it is right\n\n---\n",
        f"# Document this\n```\n+++\n{EDIT}\n+++\n```\n",
    ],
)
def test_rules_examples_and_other_tools_front_matter_are_prose(text):
    assert parse_brief(text, "tax.md").prose == text
