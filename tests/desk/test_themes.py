import itertools
import math
from pathlib import Path
from typing import get_args

import pytest
from rich.style import Style
from textual.color import Color

from agentdesk import desk
from agentdesk.desk.render.ascii import to_ascii
from agentdesk.desk.render.lines import Tone
from agentdesk.desk.render.styles import style_of
from agentdesk.desk.settings.themes import read_themes, textual_theme
from agentdesk.shipped import shipped
from tests.desk.seat import sit_at, write_settings

# Each ground, and the tones that are drawn on it. Any may be drawn on the rest.
CODE = ("plain", "quiet", "good", "bad", "warning", "busy", "accent", "name")
GROUNDS = {
    **dict.fromkeys(["background", "surface", "panel", "selected"], get_args(Tone)),
    **dict.fromkeys(["added", "removed"], CODE),
    "alarm": ("strong", "key", "quiet", "urgent"),
    "problem": ("warning",),
    "note": ("accent",),
}
# Linear RGB as a person with no red cones, or no green ones, sees it: Viénot, Brettel and Mollon's projection.
DICHROMATS = {"protan": (0.11238, 0.88762), "deutan": (0.29275, 0.70725)}


def linear(rgb):
    return [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in (n / 255 for n in rgb)]


def contrast(one, other):
    lights = [0.2126 * red + 0.7152 * green + 0.0722 * blue for red, green, blue in map(linear, (one, other))]
    return (max(lights) + 0.05) / (min(lights) + 0.05)


def test_contrast_is_wcags():
    assert contrast((0, 0, 0), (255, 255, 255)) == pytest.approx(21)
    assert contrast((118, 118, 118), (255, 255, 255)) == pytest.approx(4.54, abs=0.01)


@pytest.mark.parametrize("name", sorted({file.stem for file in shipped("themes").glob("*.toml")} - {"terminal"}))
def test_every_tone_can_be_read_on_its_grounds(name):
    theme = textual_theme(name, read_themes()[0][name])
    colours = theme.to_color_system().generate() | theme.variables
    too_faint = {}
    for background, tone in ((background, tone) for background, tones in GROUNDS.items() for tone in tones):
        style = style_of(colours, Style(color=colours["foreground"], bgcolor=colours[background]), None, tone)
        ratio = contrast(style.color.triplet, style.bgcolor.triplet)
        # Faint is for rules, bars and dashes, never for words.
        if ratio < (3 if tone == "faint" else 7 if name == "high-contrast" else 4.5):
            too_faint[tone, background] = round(ratio, 2)
    assert too_faint == {}


@pytest.mark.parametrize("kind", DICHROMATS)
def test_the_three_verdicts_differ_to_the_colour_blind(kind):
    def nearest_pair(theme):
        colours = read_themes()[0][theme]
        seen = []
        for red, green, blue in (linear(Color.parse(c).rgb) for c in (colours.success, colours.error, colours.warning)):
            seen.append([(DICHROMATS[kind][0] * red + DICHROMATS[kind][1] * green) ** 0.45, blue**0.45])
        return min(itertools.starmap(math.dist, itertools.combinations(seen, 2)))

    assert nearest_pair("colour-blind") > 0.3 > nearest_pair("dark")


def test_ascii_keeps_signs_apart_and_cells_in_place():
    assert len({to_ascii(sign) for sign in "✓✗?●○↑↓▸…━─"}) == 11
    assert to_ascii("café 日本 e\u0301") == "cafe ____ e"
    drawn = {sign for file in Path(desk.__file__).parent.rglob("*.py") for sign in file.read_text()}
    assert {sign for sign in drawn if to_ascii(sign) == "_"} == {"_"}


@pytest.mark.parametrize("theme", ["dark", "light"])
async def test_the_desk_opens_as_it_would_look_once_restyled(repo, theme):
    write_settings(f'theme = "{theme}"')
    async with sit_at(repo) as seat:

        def styles():
            return [(node, node.styles.get_rules()) for node in seat.app.screen.walk_children(with_self=True)]

        opened = styles()
        seat.app.refresh_css(animate=False)
        assert (seat.app.theme, styles()) == (theme, opened)
