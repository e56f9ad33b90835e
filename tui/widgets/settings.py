"""What the server was seen to run with, and where each value was read."""

from math import ceil

from seatrial.core.report.layout import Line
from seatrial.core.servers.settings import Setting
from seatrial.core.text import one_line
from seatrial.tui.lines import hint, justified
from seatrial.tui.widgets.text_pane import TextPane

_WIDEST_NAME = 24
_SOURCE_WIDTH = 22
_NARROWEST_COLUMN = 75
_DIVIDER = ("│ ", "faint")


class SettingsPane(TextPane):
    heading = "Settings"

    def config(self) -> dict[str, Setting]:
        if self.state.run:
            return self.state.run.server.config
        return self.state.report.server.config if self.state.report else {}

    def lines(self, width: int, height: int) -> list[Line]:
        config = self.config()
        if not config:
            return hint("None is known. seatrial up and --log read them from the server's command and log.", width)
        columns = max(1, width // _NARROWEST_COLUMN)
        column_width = (width - len(_DIVIDER[0]) * (columns - 1)) // columns
        name_width = min(_WIDEST_NAME, max(len(name) for name in config))
        room = column_width - name_width - _SOURCE_WIDTH - 3
        cells = []
        for name, setting in config.items():
            line = [(f"{name.replace('_', ' '):<{name_width}}  ", "dim"), (_fitted(str(setting), room), "")]
            source = [(f"from {setting.source}".ljust(_SOURCE_WIDTH), "dim")]
            cells.append(justified(line, source, column_width))
        depth = ceil(len(cells) / columns)
        return [[span for cell in cells[row::depth] for span in (_DIVIDER, *cell)][1:] for row in range(depth)]


def _fitted(value: str, room: int) -> str:
    """A path is known by its end."""
    if value.startswith("/") and len(value) > room:
        value = f"…/{value.rstrip('/').rpartition('/')[2]}"
    return one_line(value, 200)
