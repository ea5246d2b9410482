"""Themes, which are TOML files of colours: those that ship, and the person's own."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict
from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

from agentdesk.config.schema import Table
from agentdesk.config.settings import BadSettings, convert, read_text, settings_folder
from agentdesk.shipped import shipped

_ANSI = "ansi_(default|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white))"
Colour = Annotated[str, Meta(pattern=rf"^(#[0-9a-fA-F]{{6}}|{_ANSI})\Z")]
_DESKS_OWN = ("selected", "frame", "quiet")
# Grounds that are the background with a little of another colour in it.
_TINTS = {
    "added": ("success", 0.09),
    "removed": ("error", 0.09),
    "inserted": ("success", 0.3),
    "deleted": ("error", 0.3),
    "alarm": ("error", 0.14),
    "problem": ("warning", 0.1),
    "note": ("accent", 0.1),
}


class Colours(Table, frozen=True):
    dark: bool
    background: Colour
    surface: Colour
    panel: Colour
    selected: Colour
    frame: Colour
    foreground: Colour
    quiet: Colour
    primary: Colour
    secondary: Colour
    accent: Colour
    success: Colour
    warning: Colour
    error: Colour

    def __post_init__(self) -> None:
        # Nobody knows what an ANSI colour looks like, so none can be blended or set against a fixed one.
        if not self.is_terminals and any(str(colour).startswith("ansi_") for colour in asdict(self).values()):
            raise ValueError("ansi_ colours need an ansi_ `background`")

    @property
    def is_terminals(self) -> bool:
        return self.background.startswith("ansi_")


def own_theme_files() -> list[Path]:
    return sorted((settings_folder() / "themes").glob("*.toml"))


def read_themes() -> tuple[dict[str, Colours], list[BadSettings]]:
    themes: dict[str, Colours] = {}
    mistakes = []
    # The person's come last, and so replace those of the same name.
    for file in (*sorted(shipped("themes").glob("*.toml")), *own_theme_files()):
        try:
            themes[file.stem] = convert(file, read_text(file), Colours)
        except BadSettings as mistake:
            mistakes.append(mistake)
    return themes, mistakes


def textual_theme(name: str, colours: Colours) -> Theme:
    given = asdict(colours)

    def mix(background: str, colour: str, share: float) -> str:
        return background if colours.is_terminals else Color.parse(background).blend(Color.parse(colour), share).hex

    variables = {tint: mix(colours.background, given[colour], share) for tint, (colour, share) in _TINTS.items()}
    variables |= {own: given.pop(own) for own in _DESKS_OWN} | {"faint": mix(colours.quiet, colours.background, 0.2)}
    # Textual's own style sheets need these of an ANSI theme.
    variables |= {"ansi-background": colours.background, "ansi-foreground": colours.foreground}
    return Theme(name, **given, variables=variables, ansi=colours.is_terminals)


def log_colours(colours: Colours) -> TerminalTheme:
    """The theme's colours in place of a log's red and green, which keeps them readable and distinct."""
    black, white = (colours.panel, colours.foreground) if colours.dark else (colours.foreground, colours.quiet)
    hues = (colours.error, colours.success, colours.warning, colours.primary, colours.accent, colours.secondary)

    def rgb(*names: str) -> list[tuple[int, int, int]]:
        return [Color.parse(name).rgb for name in names]

    background, foreground = rgb(colours.background, colours.foreground)
    return TerminalTheme(
        background, foreground, rgb(black, *hues, white), rgb(colours.quiet, *hues, colours.foreground)
    )
