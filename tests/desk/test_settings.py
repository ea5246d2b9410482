import os
import re
from pathlib import Path

import pytest

from agentdesk.config.settings import BadSettings, read_settings, remember_theme, settings_file
from agentdesk.desk.keys import spell
from agentdesk.desk.settings.watch import keys_by_screen, read_preferences
from agentdesk.shipped import shipped
from tests.desk.seat import sit_at, write_settings

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("\nthem = 'dark'", "line 2: unknown key `them`. Did you mean `theme`?"),
        ("[notify]\nbel = true", "line 2: unknown key `bel`. Did you mean `bell`?"),
        ("[notify]\ndesktop = 'loud'", "line 2: `desktop`: invalid enum value 'loud'"),
        ("[notify]\ncommand = ' '", "line 2: `command`: it is empty"),
        ("ascii = 'yes'", "line 1: `ascii`: expected `bool`, got `str`"),
        ("theme = 'ligth'", "line 1: there is no theme `ligth`. Did you mean `light`?"),
        ("theme = ", "is not valid TOML"),
        ("theme = 'caf\udce9'", "is not UTF-8"),
        ("#" * 70_000, "is larger than 64 KB"),
        ("[keys]\nland = 1", "`keys`: expected `str`"),
        ("[keys]\nlnad = 'x'", "line 2: there is no action `lnad`. Did you mean `land`?"),
        ("[keys]\nland = 'y'", "line 2: `land` and `approve` both have the key y"),
        ("[keys]\nland = '?'", "`land` and `help` both have the key ?"),
        ("[keys]\nhelp = 'b'\nbrowse = 'B'\nreview-accept = 'b'", "both have the key b"),
        ("[keys]\nland = 'j'", "the key j cannot be rebound"),
        ("[keys]\nland = 'hyper+l'", "`hyper+l` is not a key"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_mistake_is_explained_and_changes_nothing(text, told):
    write_settings("theme = 'light'\n[keys]\nland = 'f5'")
    before = read_preferences()
    write_settings(text)

    after = read_preferences(before)

    [problem] = after.problems
    assert told in f"{problem.message}. {problem.hint}"
    assert problem.message.startswith("~/.config/agentdesk/settings.toml")
    assert after.theme == "light" if "theme" in text else after.keys == {"land": "f5"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeff# mine\r\ntheme='dark'  # for now\r\n", '# mine\r\ntheme = "light"  # for now\r\n'),
        ("[keys]\ntheme = 'f2'\n", "theme = \"light\"\n[keys]\ntheme = 'f2'\n"),
    ],
)
def test_remembering_a_theme_keeps_the_rest_of_a_linked_file(tmp_path, monkeypatch, before, after):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "agentdesk").mkdir()
    (tmp_path / "agentdesk/settings.toml").symlink_to(dotfile := tmp_path / "dotfile")
    dotfile.write_bytes(before.encode())

    remember_theme("light")

    assert dotfile.read_bytes().decode() == after
    dotfile.write_text("[broken")
    with pytest.raises(BadSettings):
        remember_theme("dark")
    assert dotfile.read_text() == "[broken"


def test_no_screen_has_two_actions_on_a_key_and_the_docs_name_them_all():
    manual = "".join((DOCS / page).read_text() for page in ("desk.md", "reading.md"))
    named = {}
    for bindings in keys_by_screen():
        keys = [spell(key) for binding in bindings for key in binding.key.split(",")]
        assert sorted(keys) == sorted(set(keys))
        for binding in (binding for binding in bindings if binding.id):
            assert named.setdefault(binding.id, binding) == binding
    assert [name for name in named if f"`{name}`" not in manual] == []


def test_a_later_action_makes_way_for_a_key_that_was_already_rebound():
    write_settings("[keys]\nrerun = 'R'\nupdate = '.'\ndiff = 'f12'")

    preferences = read_preferences()

    assert (preferences.problems, preferences.keys["fix"], preferences.keys["next-for-me"]) == ([], "f11", "f10")


def test_the_samples_in_the_docs_are_valid():
    settings, theme = re.findall(r"```toml\n(.*?)```", (DOCS / "settings.md").read_text(), re.DOTALL)
    write_settings(settings)
    write_settings(theme, "themes/mine.toml")

    assert read_preferences().problems == []


@pytest.mark.slow
async def test_themes_and_keys_follow_the_files_and_no_mistake_stops_the_desk(repo):
    def background():
        return seat.segments()[-1].style.bgcolor.triplet.hex

    write_settings("[keys]\ngate = 'c'\nnew-card = 'g'\nhelp = 'f1'\ntimeline-latest = ','")
    write_settings("dark = 1", "themes/mine.toml")
    async with sit_at(repo) as seat:
        await seat.sees("mine.toml, line 1: `dark`", "c gate", "f1 help", "Press g for a card")
        await seat.press("g")
        await seat.sees("New card")
        await seat.press("escape", "h")
        await seat.sees(", latest")
        await seat.press("q", ":", *"light", "enter")
        await seat.until(lambda: read_settings().theme == "light" and background() == "#fbfaf7")
        assert read_settings().keys["gate"] == "c"

        dark = (shipped("themes") / "dark.toml").read_text()
        write_settings(dark.replace("#14161c", "#100020"), "themes/mine.toml")
        write_settings("theme = 'mine'")
        await seat.sees("g gate", "Press c for a card", without="mine.toml")
        await seat.until(lambda: background() == "#100020")
        write_settings(dark.replace("#14161c", "#002010"), "themes/mine.toml")
        await seat.until(lambda: background() == "#002010")
        write_settings(dark.replace("#14161c", "#002010").replace("#86d993", "#00ffff"), "themes/mine.toml")
        await seat.until(
            lambda: any(s.text == "pushed" and s.style.color.triplet.hex == "#00ffff" for s in seat.segments())
        )
        write_settings(dark.replace("#14161c", "greenish"), "themes/mine.toml")
        await seat.sees("`background`: a colour is #rrggbb")
        assert background() == "#002010"

        write_settings("ascii = true")
        await seat.until(lambda: seat.text().isascii())
        os.truncate(settings_file(), 3)
        await seat.press("ctrl+t")
        await seat.sees("the theme is not remembered")
        assert background() == "#000000"
