"""The manual says what the product does."""

import re
import shlex
import tomllib
from pathlib import Path

import click
import pytest
from msgspec import inspect

from agentdesk.cli.commands import GROUPS, agentdesk
from agentdesk.config.read import parse_config
from agentdesk.config.schema import Config
from agentdesk.config.settings import Settings, convert
from tests.world import Repo

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
every_page = pytest.mark.parametrize("page", PAGES.values(), ids=list(PAGES))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@every_page
def test_commands_and_flags_exist(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for line in [*lines, *re.findall(r"`(agentdesk [^`]+)`", page.read_text())]:
        for told in re.findall(r"(?:^|&& |; )agentdesk ([a-z][^;&|]*)", line):
            name, *words = shlex.split(told, comments=True)
            command = agentdesk.get_command(click.Context(agentdesk), name)
            assert command, line
            if isinstance(command, click.Group) and words and words[0] in command.commands:
                command = command.commands[words[0]]
            flags = {flag for parameter in command.params for flag in parameter.opts} | {"--help", "--json"}
            assert {word for word in words if word.startswith("--")} <= flags, line


@every_page
def test_config_samples_are_valid(page):
    for sample in blocks(page, "toml"):
        keys = tomllib.loads(sample).keys()
        # One page shows the person's settings and a theme, and the review's a rubric.
        if "notify" in keys:
            convert(page, sample, Settings)
        elif keys & set(Config.__struct_fields__) or page.name not in ("settings.md", "review.md"):
            parse_config((sample if "gate" in keys else f"gate = []\n{sample}").encode())


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor


@every_page
def test_the_paths_of_this_repository_exist(page):
    """A path is ours if it begins with one of our folders. The guide to the code leaves `agentdesk/` off."""
    ours = r"(?:agentdesk|benchmarks|docs|\.ci)/[\w./-]*"
    if page.name in ("architecture.md", "contributing.md"):
        ours = r"(?!\.git/)[\w./-]*(?:/[\w.-]*|\.py)"
    named = re.findall(rf"`({ours})`", page.read_text())
    assert [path for path in named if not (ROOT / path).exists() and not (ROOT / "agentdesk" / path).exists()] == []


def test_the_names_in_the_guide_to_the_code_exist():
    for name, path in re.findall(r"`(\w+)`\s+in\s+`([\w/]+\.py)`", PAGES["architecture.md"].read_text()):
        file = ROOT / path if path.startswith("tests/") else ROOT / "agentdesk" / path
        assert re.search(rf"^\s*(?:def |class )?{name}\b", file.read_text(), re.MULTILINE), (name, path)


def test_the_map_has_the_layers_that_are_enforced():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    guide = PAGES["architecture.md"].read_text()
    for heading, package in [("Map", "agentdesk"), ("Inside the desk", "agentdesk.desk")]:
        (layers,) = [each["layers"] for each in contracts if each.get("containers") == [package]]
        table = re.search(rf"^## {heading}\n.*?\n\n(\|.*?)\n\n", guide, re.DOTALL | re.MULTILINE)[1]
        cells = " ".join(row.split("|")[1] for row in table.splitlines())
        assert re.findall(r"(\w+)(?:/|\.py)`", cells) == re.findall(r"\w+", " ".join(layers)), heading


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES["README.md"].read_text()))
    assert linked == PAGES.keys() - {"README.md"}


def test_the_help_leads_with_the_commands_of_an_ordinary_day(plain):
    listed = re.findall(r"^  ([a-z]+)  ", plain.cli("--help").stdout, re.MULTILINE)
    assert {"new", "start", "status", "land"} <= set(listed[:8])
    assert sorted(listed) == sorted({name for group in GROUPS.values() for name in group})


def test_every_command_and_config_key_is_in_the_manual():
    def keys(kind):
        for field in getattr(kind, "fields", ()):
            yield from ([] if isinstance(field.type, inspect.StructType) else [field.name])
            yield from keys(field.type)
        inner = [getattr(kind, name, None) for name in ("item_type", "value_type")]
        for part in filter(None, [*inner, *getattr(kind, "types", ())]):
            yield from keys(part)

    config, commands = PAGES["config.md"].read_text(), PAGES["commands.md"].read_text()
    assert [key for key in keys(inspect.type_info(Config)) if not re.search(rf"[`\[]{key}[`\].]", config)] == []
    assert [name for group in GROUPS.values() for name in group if f"`{name}`" not in commands] == []


@pytest.mark.slow
def test_the_quick_start_ends_with_a_landed_card(plain):
    plain.commit({"Makefile": "test:\n\tsh suite.sh\n"})
    (quick_start,) = [block for block in blocks(PAGES["README.md"], "sh") if block.startswith("agentdesk init")]

    for line in quick_start.splitlines():
        if line.split("#")[0].strip() == "agentdesk":
            # Where the desk would be open, the work is done.
            Repo(plain.status()["cards"][0]["path"]).commit({"recipes.txt": "bread"})
        else:
            plain.run("sh", "-c", line)

    assert plain.remote.git("show", "main:recipes.txt").stdout == "bread"
