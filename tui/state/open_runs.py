"""Every run that the dashboard follows, and which of them is on show."""

from pathlib import Path

from seatrial.tui.state.live import LiveState
from seatrial.tui.state.run_state import RunState


class OpenRuns:
    def __init__(self, first: RunState) -> None:
        self.shown = first
        self.all = [first]
        """The one on show, and the playground's."""
        self.caption = ""
        """What the demo or a matrix is doing."""
        self.last_live = first if isinstance(first, LiveState) else None
        self._closed: list[LiveState] = []

    def show(self, state: RunState) -> None:
        self.close(self.shown)
        self.add(state)
        self.shown = state
        if isinstance(state, LiveState):
            self.last_live = state

    def loss_by_replacing(self, with_a_new_run: bool) -> str:
        """What would end with the run on show that the user may not mean to end."""
        shown = self.shown
        if not isinstance(shown, LiveState) or self.caption:
            return ""
        if shown.owns_running_server:
            return "This stops the server that seatrial started."
        if shown.tap_address:
            return "This closes the tap, and your client's connections with it."
        if not with_a_new_run and (shown.busy or shown.watching):
            return "This ends the run or watch that is under way."
        return ""

    def add(self, state: RunState) -> None:
        self.all.append(state)

    def close(self, state: RunState) -> None:
        """Returns at once. A live run's engine seals its bundle meanwhile."""
        state.close()
        self.all.remove(state)
        self._closed = [closed for closed in self._closed if closed.engine.alive]
        if isinstance(state, LiveState):
            self._closed.append(state)

    def close_all_and_wait(self) -> None:
        for state in list(self.all):
            self.close(state)
        for state in self._closed:
            state.wait()

    def tick(self) -> bool:
        changes = [state.tick() for state in self.all]
        return any(changes)

    @property
    def unread(self) -> bool:
        return any(state.unread for state in self.all)

    def reading(self, folder: Path) -> list[RunState]:
        return [state for state in self.all if state.playback and state.playback.bundle.path == folder]
