"""What the five views share: the banner above, the keys below, and panes that redraw together."""

from __future__ import annotations

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer

from seatrial.tui.live_desk import LiveDesk
from seatrial.tui.member import Member
from seatrial.tui.widgets.banner import Banner
from seatrial.tui.widgets.pane import Pane


class View(Member, Screen[None]):
    HORIZONTAL_BREAKPOINTS: ClassVar = [(0, "-narrow"), (120, "-wide")]  # type: ignore[misc]
    VERTICAL_BREAKPOINTS: ClassVar = [(0, "-short"), (34, "-tall")]  # type: ignore[misc]
    ALLOW_IN_MAXIMIZED_VIEW: ClassVar = "Banner, Footer"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("z", "zoom", "Zoom the pane, or put it back", show=False, id="zoom"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._panes: list[Pane] = []

    @property
    def live(self) -> LiveDesk | None:
        return self.desk if isinstance(self.desk, LiveDesk) else None

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Banner()
        yield from self.body()
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        self._panes = list(self.query(Pane))

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self.redraw)

    def redraw(self) -> None:
        for pane in self._panes:
            if pane.display:
                pane.redraw()

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif isinstance(self.focused, Pane):
            self.maximize(self.focused, container=False)

    def action_filter(self, selector: str) -> None:
        from seatrial.tui.screens.dialogs import Filter

        pane = self.query_one(selector, Pane)

        def apply(text: str) -> None:
            pane.wanted = text
            pane.redraw()
            if text and pane.selected not in (shown := pane.keys()):  # no key may act on a row that is hidden
                pane.select(next(iter(shown), None))

        self.app.push_screen(Filter(pane.wanted, apply))
