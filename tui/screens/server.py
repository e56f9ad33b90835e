"""The server view: its metrics, the watch's timeline, and the cancels."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from seatrial.tui.screens.view import View
from seatrial.tui.widgets.cancels import CancelsPane
from seatrial.tui.widgets.pane import Pane
from seatrial.tui.widgets.server import PlotsPane, TimelinePane


class ServerView(View):
    AUTO_FOCUS = "#plots"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w", "app.watch", "Watch", tooltip="Start or stop watching for restarts"),
        Binding("r", "app.run_suite", "Run", tooltip="Run the suite again, into a new bundle"),
        Binding("p", "check('ramp')", "Ramp", id="ramp", tooltip="Ramp up the streams, to see where queueing begins"),
        Binding("x", "check('cancel-depth')", "Cancel in depth", id="depth", tooltip="Cancel streams in every phase"),
    ]

    def body(self) -> ComposeResult:
        yield PlotsPane("plots")
        yield Horizontal(TimelinePane("timeline"), CancelsPane("all-cancels"), id="history")

    def action_check(self, name: str) -> None:
        if not self.live or self.live.busy:
            return self.dashboard.tell("This needs a live target with no run under way.")
        self.live.send("check", name=name)
        self.app.switch_mode("run")

    def on_pane_chosen(self, chosen: Pane.Chosen) -> None:
        from seatrial.tui.screens.inspect import open_exchange

        if chosen.key:
            open_exchange(self.dashboard, self.desk, chosen.key)
