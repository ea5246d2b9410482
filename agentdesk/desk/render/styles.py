"""What each tone and background looks like. In the style sheet they would be worked out again for every pane."""

from collections.abc import Mapping
from typing import Literal

from rich.style import Style
from textual.color import Color

from agentdesk.desk.render.lines import Tone

Background = Literal["selected", "added", "removed"]

# A style, and the theme's colours for the text and for what is under it.
_Look = tuple[str, str | None, str | None]
_LOOKS: dict[Tone | Background, _Look] = {
    "plain": ("none", None, None),
    "strong": ("bold", None, None),
    "quiet": ("none", "quiet", None),
    "faint": ("none", "faint", None),
    "good": ("none", "success", None),
    "bad": ("none", "error", None),
    "warning": ("none", "warning", None),
    "busy": ("none", "secondary", None),
    "accent": ("none", "accent", None),
    "name": ("none", "primary", None),
    "key": ("bold", "primary", None),
    "brand": ("bold", "background", "primary"),
    "urgent": ("bold", "background", "error"),
    "inserted": ("bold", "foreground", "inserted"),
    "deleted": ("bold", "foreground", "deleted"),
    "match": ("underline", "warning", "problem"),
    "current match": ("bold reverse", "warning", None),
    "selected": ("none", None, "selected"),
    "added": ("none", None, "added"),
    "removed": ("none", None, "removed"),
}
# The terminal's own colours have no tints, and NO_COLOR has no colours, so styles stand in.
_WITHOUT_TINTS: dict[Tone | Background, _Look] = {
    "quiet": ("dim", "quiet", None),
    "faint": ("dim", "faint", None),
    "brand": ("bold reverse", "primary", None),
    "urgent": ("bold reverse", "error", None),
    "inserted": ("bold underline", "success", None),
    "deleted": ("bold underline", "error", None),
    "selected": ("reverse", None, None),
}


def style_of(colours: Mapping[str, str], paper: Style, background: Background | None, tone: Tone) -> Style:
    """The style of a tone on a background. `colours` are the theme's variables, and `paper` the pane's own style."""
    under, ink = paper + _style(colours, background or "plain"), _style(colours, tone)
    # Reversed, each colour would become a patch of background.
    return under + (ink.without_color + Style(dim=False) if under.reverse else ink)


def _style(colours: Mapping[str, str], part: Tone | Background) -> Style:
    looks = _LOOKS | _WITHOUT_TINTS if colours["background"].startswith("ansi_") else _LOOKS
    style, *names = looks[part]
    return Style.parse(style) + Style.from_color(*(Color.parse(colours[n]).rich_color if n else None for n in names))
