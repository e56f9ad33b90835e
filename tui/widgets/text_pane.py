"""A pane of lines that scrolls. Only the rows that changed are painted again."""

from typing import ClassVar

from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from seatrial.core.report.layout import Line
from seatrial.tui.painting import strip_of
from seatrial.tui.widgets.pane import Pane


class TextPane(ScrollView, Pane, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", "Up", show=False, system=True),
        Binding("j", "scroll_down", "Down", show=False, system=True),
        Binding("enter", "choose", "Inspect", show=False, system=True),
    ]
    ALLOW_SELECT = False
    follows_end = False
    """It stays at its last line as it grows, unless the user has scrolled back."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._lines: list[Line] = []
        self._height = 0
        self._paint_with = (0, Style(), True)
        """The width, the background and the theme, which are too slow to look up for each line."""

    def lines(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def rows_wanted(self, width: int) -> int:
        return len(self.lines(width - 1, self.size.height))

    def draw(self, width: int, height: int) -> None:
        at_end = self.scroll_offset.y + self._height >= len(self._lines)
        before = self._lines
        self._height = height
        self._lines = self.lines(width - 1, height)
        self.virtual_size = Size(width, len(self._lines))
        if self.styles.overflow_y == "auto":  # Textual misses a change of length that comes with one of size
            self.show_vertical_scrollbar = len(self._lines) > height
        if self.follows_end and at_end:
            self.scroll_to_row(len(self._lines))
        top = self.scroll_offset.y
        for row in range(top, top + height):
            if before[row : row + 1] != self._lines[row : row + 1]:
                self.refresh_line(row)

    def scroll_to_row(self, row: int) -> None:
        self.scroll_to(y=row, animate=False, immediate=True, force=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._paint_with = (self.scrollable_content_region.width, self.rich_style, self.app.current_theme.dark)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        row = self.scroll_offset.y + y
        line = self._lines[row] if row < len(self._lines) else []
        return strip_of([(" ", ""), *line], *self._paint_with)

    def action_choose(self) -> None:
        self.post_message(self.Chosen(self, None))

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.action_choose()
