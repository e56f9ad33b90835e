"""How far the server has loaded: each stage with its time, and the memory figures of its log."""

from time import time

from seatrial.core.findings.logs.loading import Stage
from seatrial.core.report import layout
from seatrial.core.report.layout import Line
from seatrial.core.text import duration
from seatrial.tui.lines import at_most, flowed, hint, spinner, wrapped
from seatrial.tui.state.live import LiveState
from seatrial.tui.widgets.text_pane import TextPane

_MOST_ROWS_OF_COMMAND = 2


class LoadingPane(TextPane):
    heading = "Start"

    def lines(self, width: int, height: int) -> list[Line]:
        start = self.state.start
        lines: list[Line] = []
        if start.command:
            command = wrapped([("$ ", "dim"), (start.command, "dim")], width, indent=2)
            lines += command if self.has_focus else at_most(command, _MOST_ROWS_OF_COMMAND, width)
        stages = start.loading.stages
        lines += flowed([self._stage(stage, stage is stages[-1]) for stage in stages], width)
        figures = start.loading.figures.items()
        lines += flowed([[(f"{name} ", "dim"), (figure, "bold")] for name, figure in figures], width)
        return lines or hint("The stages appear here as the log tells of them.", width)

    def _stage(self, stage: Stage, last: bool) -> Line:
        if stage.name == "ready":
            began = self.state.start.loading.stages[0].at
            took = f" after {duration(1000 * (stage.at - began))}" if stage.at and began else ""
            return [layout.mark("pass"), ("ready", "bold"), (took, "")]
        if not last:
            took = f" {duration(1000 * stage.seconds)}" if stage.seconds and stage.seconds >= 0.001 else ""
            return [layout.mark("pass"), (stage.name, ""), (took, "dim")]
        if isinstance(self.state, LiveState) and self.state.waiting_for_server:
            so_far = f" {time() - stage.at:.0f} s" if stage.at else ""
            return [(f"{spinner()} ", "running"), (stage.name, "bold"), (so_far, "running")]
        return [layout.mark("fail"), (stage.name, "fail")]
