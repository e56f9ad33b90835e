"""Opens the dashboard, and cleans up after it however it ends."""

import os
import signal
import threading
import time
from contextlib import suppress

from seatrial.profiles.errors import InputError
from seatrial.tui.desk import Desk
from seatrial.tui.live_desk import LiveDesk
from seatrial.tui.opening import Leaving, Opening
from seatrial.tui.replay_desk import ReplayDesk


def first_desk(opening: Opening | None) -> Desk:
    if opening and opening.evidence:
        return ReplayDesk(opening.evidence, from_start=True)
    if not (opening and opening.kind in ("run", "watch")):
        return Desk()
    desk = LiveDesk(opening.jobs[0], opening.baseline)
    desk.send(opening.kind)
    return desk


def _end_with_the_terminal() -> None:
    """Textual blocks for ever on a terminal that is gone. Each engine seals its bundle once its input closes."""
    while os.isatty(1):
        time.sleep(0.5)
    os._exit(130)


def launch(opening: Opening | None) -> Leaving:
    desk = first_desk(opening)  # the engine starts while Textual is still being imported
    from seatrial.tui.app import Dashboard

    app = Dashboard(desk, opening)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: app.leave_soon())
    threading.Thread(target=_end_with_the_terminal, daemon=True).start()
    try:
        app.run()
    finally:
        for each in app.desks:
            each.close()
        for each in app.desks:
            if isinstance(each, LiveDesk):
                each.engine.wait()
    if app.refusal:
        raise InputError(app.refusal)
    left = app.leaving
    if isinstance(app.desk, LiveDesk):
        left.failure = left.failure or app.desk.error
        with suppress(InputError):  # the bundle was deleted meanwhile
            left.evidence = app.desk.evidence
    return left
