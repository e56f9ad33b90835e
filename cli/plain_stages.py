"""What a server goes through, a line at a time, without the dashboard."""

from datetime import datetime

from seatrial.cli.output import show
from seatrial.core.findings.logs.loading import DOING, Loading
from seatrial.core.runner.job import Notice, WatchStage
from seatrial.core.text import duration

_WORDS: dict[WatchStage, str] = {
    "starting": "starting the server",
    "waiting for the port": "waiting for the port to open",
    "loading": "the port is open, and the model is still loading",
    "listed": "the model is listed",
    "first token": "got the first token",
    "running": "running the checks",
    "watching": "watching for a crash or a restart",
    "lost": "lost the server",
    "stopping": "stopping the server",
    "exited": "the server exited",
}


class StageLines:
    def __init__(self, err: bool) -> None:
        self._err = err
        self._waiting_since: float | None = None
        self._loading_told: set[str] = set()

    def __call__(self, notice: Notice) -> None:
        if notice.loading:
            self._tell_loading(notice.loading)
        if notice.kind != "stage" or notice.stage is None:
            return
        if self._waiting_since is None or notice.stage in ("starting", "lost"):
            self._waiting_since = notice.at
            self._loading_told = set()
        detail = f": {notice.text}" if notice.text else ""
        if notice.stage == "first token":
            detail = f", after {duration(1000 * (notice.at - self._waiting_since))}"
        self._tell(notice.at, _WORDS.get(notice.stage, notice.stage), detail)

    def _tell_loading(self, loading: Loading) -> None:
        """The first and the last of its stages have lines of their own above. An old log's have no time."""
        for stage in loading.stages:
            if stage.at and stage.name not in ("start", "ready", *self._loading_told):
                self._loading_told.add(stage.name)
                doing = DOING[stage.name]
                self._tell(stage.at, doing[0].lower() + doing[1:])

    def _tell(self, at: float, words: str, detail: str = "") -> None:
        show([[(f"{datetime.fromtimestamp(at):%H:%M:%S}  ", "dim"), (words, "bold"), (detail, "")]], self._err)
