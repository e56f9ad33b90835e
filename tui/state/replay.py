"""Plays stored evidence by a clock that can pause, seek and speed up."""

import shlex
from time import monotonic

from seatrial.core.findings.logs.loading import read_loading
from seatrial.core.formats.opening import Evidence
from seatrial.core.journal.server_log import ServerLog
from seatrial.core.report.model import Report
from seatrial.core.report.playback import Playback
from seatrial.profiles.errors import InputError
from seatrial.tui.state.run_state import RunState
from seatrial.tui.state.server_start import ServerStart

_MOST_LAG_MS = 100


class ReplayState(RunState):
    """The stored report is there at once; the journal plays beneath it."""

    report: Report

    def __init__(self, evidence: Evidence, from_start: bool) -> None:
        super().__init__()
        self._evidence = evidence
        self.report = evidence.report
        self.playback = Playback(evidence.bundle) if evidence.bundle else None
        self.length_ms = evidence.report.duration_ms or 0
        self.position_ms = 0 if from_start else self.length_ms
        self.playing = from_start and self.playback is not None
        self.speed = 1.0
        self._log_lines_read = 0
        self._ticked_at = monotonic()

    @property
    def loading(self) -> bool:
        """The journal has been read to well short of the position, so the clock waits for it."""
        return self.unread and self.position_ms - super().now_ms > _MOST_LAG_MS * self.speed

    @property
    def now_ms(self) -> float:
        return super().now_ms if self.loading else self.position_ms

    def evidence(self) -> Evidence:
        return self._evidence

    def seek(self, position_ms: float) -> None:
        """Going back reads the journal again. If that is gone, this raises and the replay stays where it is."""
        position_ms = min(max(0, position_ms), self.length_ms)
        if self.playback and position_ms < self.playback.run.now:
            try:
                rewound = Playback(self.playback.bundle)
            except InputError as error:
                raise InputError(f"The replay cannot go back. {error}") from None
            self.playback.close()
            self.playback = rewound
            self.readings.clear()
            self._samples_read = 0
        self.position_ms = position_ms

    def tick(self) -> bool:
        now = monotonic()
        passed_ms = 1000 * (now - self._ticked_at)
        self._ticked_at = now
        was_playing = self.playing
        if self.playing and not self.loading:
            self.position_ms = min(self.length_ms, self.position_ms + passed_ms * self.speed)
            self.playing = self.position_ms < self.length_ms
        moved, _ = self._read(self.position_ms)
        if moved and not self.unread and self.run and len(self.run.log.lines) != self._log_lines_read:
            self._read_log(self.run.log)
        return moved or was_playing

    def _read_log(self, log: ServerLog) -> None:
        self.start = ServerStart(shlex.join(log.launch.command) if log.launch else "")
        self.start.add(log.lines)
        self.start.loading = read_loading(log.lines)
        self._log_lines_read = len(log.lines)
