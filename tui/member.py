"""How a view or a pane reaches the dashboard that it is part of."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from textual.widget import Widget

if TYPE_CHECKING:
    from seatrial.tui.app import Dashboard
    from seatrial.tui.desk import Desk


class Member:
    @property
    def dashboard(self) -> Dashboard:
        return cast("Dashboard", cast(Widget, self).app)

    @property
    def desk(self) -> Desk:
        return self.dashboard.desk
