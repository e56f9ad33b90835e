"""The search for the smallest request that fails."""

from seatrial.core.checks.request import model as request
from seatrial.core.report.layout import Line
from seatrial.core.report.layout.request import search_lines
from seatrial.tui.lines import hanging, hint
from seatrial.tui.widgets.text_pane import TextPane


class ShrinkingPane(TextPane):
    def titles(self) -> tuple[str, str]:
        failed = self.state.run and search_lines(self.state.run)
        return "What makes it fail" if failed else "Your request", ""

    def lines(self, width: int, height: int) -> list[Line]:
        run = self.state.run
        attempt = self.state.attempt(request.ID)
        if not (run and attempt):
            return []
        waiting = "Sending it…" if attempt.running else "It did not fail, so there is nothing to shrink."
        return hanging(search_lines(run), width) or hint(waiting, width)
