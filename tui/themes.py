"""The two themes, and the style of each tone under them."""

from functools import cache

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

DARK = Theme(
    "seatrial-dark",
    dark=True,
    primary="#58c4f0",
    secondary="#b79cf5",
    accent="#5ee0d0",
    success="#5fd38d",
    warning="#f2c14e",
    error="#ff7580",
    foreground="#dbe4ec",
    background="#0e1620",
    surface="#162230",
    panel="#1d2c3d",
)
LIGHT = Theme(
    "seatrial-light",
    dark=False,
    primary="#085f92",
    secondary="#6b3cb0",
    accent="#006660",
    success="#0e6934",
    warning="#805000",
    error="#b01c2d",
    foreground="#16222e",
    background="#fbfcfd",
    surface="#e9eef3",
    panel="#dbe3eb",
)

_COLOURS = {
    "pass": "success",
    "warn": "warning",
    "incomplete": "warning",
    "cancelled": "warning",
    "fail": "error",
    "error": "error",
    "code": "accent",
    "running": "primary",
    "answer": "primary",
    "info": "primary",
    "heading": "primary",
    "key": "primary",
    "reasoning": "secondary",
}
_FADED = {"dim": 0.29, "skipped": 0.29, "unsupported": 0.29, "inconclusive": 0.15, "faint": 0.52}
"""How far each is blended into the background. All but `faint` must stay legible on a selected row."""
_BOLD = ("bold", "fail", "code", "heading", "key")
_BADGE = "badge "


def badge(tone: str) -> str:
    """The tone as a block of colour behind the text."""
    return _BADGE + tone


@cache
def style_of(tone: str, dark: bool) -> Style:
    if tone.startswith(_BADGE):
        return style_of(tone.removeprefix(_BADGE), dark) + Style(reverse=True, bold=True)
    theme = DARK if dark else LIGHT
    colour = Color.parse(getattr(theme, _COLOURS.get(tone, "foreground")))
    if tone in _FADED:
        colour = colour.blend(Color.parse(str(theme.background)), _FADED[tone])
    return Style(color=colour.rich_color, bold=True if tone in _BOLD else None)
