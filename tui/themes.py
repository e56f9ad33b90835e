"""The two themes, and the style of each tone under any theme."""

from functools import cache

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

NIGHT = Theme(
    "night-watch", primary="#58c4f0", secondary="#b79cf5", accent="#5ee0d0", success="#5fd38d", warning="#f2c14e",
    error="#ff7580", foreground="#dbe4ec", background="#0e1620", surface="#162230", panel="#1d2c3d", dark=True,
    variables={"footer-key-foreground": "#58c4f0", "footer-background": "#162230"},
)  # fmt: skip
DAY = Theme(
    "day-watch", primary="#0b6fa8", secondary="#7a4bbd", accent="#00756f", success="#12733b", warning="#8f5a00",
    error="#bb2435", foreground="#16222e", background="#fbfcfd", surface="#e9eef3", panel="#dbe3eb", dark=False,
    variables={"footer-key-foreground": "#0b6fa8", "footer-background": "#e9eef3"},
)  # fmt: skip

_VARIABLES = {
    "pass": "success", "warn": "warning", "incomplete": "warning", "fail": "error", "code": "accent",
    "running": "primary", "answer": "primary", "reasoning": "secondary", "info": "primary", "cancelled": "warning",
}  # fmt: skip
_MUTED = {"dim": 0.38, "skipped": 0.38, "unsupported": 0.38, "inconclusive": 0.2, "faint": 0.62}
_COLOURS = ("foreground", "background", "primary", "secondary", "accent", "success", "warning", "error")


def colours_of(theme: Theme) -> tuple[str, ...]:
    return tuple(getattr(theme, name) for name in _COLOURS)


@cache
def style_of(tone: str, colours: tuple[str, ...], selected: bool) -> Style:
    theme = {name: Color.parse(value) for name, value in zip(_COLOURS, colours, strict=True)}
    colour = theme[_VARIABLES.get(tone, "foreground")]
    if tone in _MUTED:
        colour = colour.blend(theme["background"], _MUTED[tone])
    behind = theme["background"].blend(theme["primary"], 0.18).rich_color if selected else None
    return Style(color=colour.rich_color, bgcolor=behind, bold=tone in ("bold", "fail", "code") or None)
