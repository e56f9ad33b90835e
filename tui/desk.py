"""All that the screen shows of one target, kept up to date from its engine and journal. It draws nothing."""

import os
from collections import deque
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Any

from seatrial.core.engine.job import Command, Job, Notice
from seatrial.core.engine.remote import RemoteEngine
from seatrial.core.evidence.bundle import Bundle
from seatrial.core.evidence.compare import Comparison, compare
from seatrial.core.evidence.opening import Evidence
from seatrial.core.evidence.playback import Playback
from seatrial.core.evidence.records import Gauges
from seatrial.core.evidence.report import Report
from seatrial.core.evidence.run import Run
from seatrial.core.server import activity
from seatrial.profiles.errors import InputError

_READ_SECONDS = 0.012  # a tick's share for reading; a key press never waits behind a large journal
_GRADE_EVERY_SECONDS = 0.3


@dataclass(frozen=True)
class Reading:
    at: float
    """Seconds since the epoch."""
    gauges: Gauges
    ours: int
    foreign: int


def _terminal() -> str | None:
    return os.ttyname(1) if hasattr(os, "ttyname") and os.isatty(1) else None


class Desk:
    """With nothing on it. Live and replayed runs extend it."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self.playback: Playback | None = None
        self.report: Report | None = None
        self.comparison: Comparison | None = None
        self.stages: deque[Notice] = deque(maxlen=200)
        self.readings: deque[Reading] = deque(maxlen=1800)
        self.error = ""
        self._samples_read = 0

    @property
    def run(self) -> Run | None:
        return self.playback.run if self.playback else None

    @property
    def now_ms(self) -> float:
        return self.run.now if self.run else 0

    @property
    def busy(self) -> bool:
        return False

    @property
    def evidence(self) -> Evidence | None:
        return None

    def tick(self) -> bool:
        """Catch up. True if there is something new to draw."""
        return False

    def close(self) -> None:
        if self.playback:
            self.playback.close()

    def _read(self, until_ms: float = inf) -> tuple[bool, bool]:
        if not self.playback:
            return False, False
        try:
            changes = self.playback.step(until_ms, _READ_SECONDS * (4 if self.playback.behind else 1))
        except (InputError, OSError) as error:
            self.error = str(error)
            return True, False
        run = self.playback.run
        for sample in run.samples[self._samples_read :]:
            at = run.start.started.timestamp() + sample.t / 1000
            self.readings.append(
                Reading(at, sample.gauges, activity.ours(run, sample.t, sample.t), activity.foreign(run, sample))
            )
        self._samples_read = len(run.samples)
        return changes


class LiveDesk(Desk):
    def __init__(self, job: Job, baseline: Report | None = None) -> None:
        super().__init__()
        self.job = job
        self.engine = RemoteEngine(job.model_copy(update={"terminal": _terminal()}))
        self.watching = False
        self.runs_finished = 0
        self._baseline = self._earlier = baseline
        self._ungraded = False
        self._graded_at = 0.0
        self._clock = (monotonic(), 0.0)
        self._counted: Run | None = None

    def send(self, do: Any, **fields: Any) -> None:
        self.watching = {"watch": True, "unwatch": False}.get(do, self.watching)
        self.engine.send(Command(do=do, **fields))

    @property
    def busy(self) -> bool:
        return self.run is not None and self.run.end is None and self.engine.alive and not self.error

    @property
    def now_ms(self) -> float:
        """It runs on between records, so that a waiting lane grows."""
        seen_at, run_time = self._clock
        return run_time + 1000 * (monotonic() - seen_at) if self.busy else run_time

    @property
    def evidence(self) -> Evidence | None:
        """As it is on disk now."""
        if not self.playback:
            return None
        bundle = Bundle(self.playback.bundle.path)
        return Evidence(bundle.path, bundle.report, bundle)

    def tick(self) -> bool:
        heard = False
        for notice in self.engine.notices():
            self._hear(notice)
            heard = True
        moved, decisive = self._read()
        self._ungraded = self._ungraded or decisive
        if moved and self.run:
            self._clock = (monotonic(), self.run.now)
        if self._ungraded and self.run and (not self.busy or monotonic() - self._graded_at > _GRADE_EVERY_SECONDS):
            self._grade(self.run)
            return True
        return heard or moved

    def close(self) -> None:
        self.engine.hang_up()
        super().close()

    def _grade(self, run: Run) -> None:
        from seatrial.core.grading import grade

        self.report, self._ungraded, self._graded_at = grade(run), False, monotonic()
        if run.end:
            self.comparison = compare(self._earlier, self.report) if self._earlier else None
            self.runs_finished += run is not self._counted
            self._counted = run

    def _hear(self, notice: Notice) -> None:
        if notice.kind == "opened" and notice.folder:
            if self.playback:
                self.playback.step()
                self._grade(self.playback.run)
                self.playback.close()
            self._earlier = self._baseline or self.report
            self.report, self.comparison, self.error, self._samples_read = None, None, "", 0
            try:
                self.playback = Playback(Bundle(notice.folder))
            except InputError as error:
                self.playback, self.error = None, str(error)
        elif notice.kind == "stage":
            self.stages.append(notice)
        elif notice.kind == "gauges" and notice.gauges and not self.busy:
            load = round((notice.gauges.running or 0) + (notice.gauges.waiting or 0))
            self.readings.append(Reading(notice.at, notice.gauges, 0, load))
        elif notice.kind == "error":
            self.error = notice.text


class ReplayDesk(Desk):
    """The stored report is there at once; the journal plays beneath it."""

    def __init__(self, evidence: Evidence, from_start: bool) -> None:
        super().__init__()
        self._evidence = evidence
        self.report = evidence.report
        self.playback = Playback(evidence.bundle) if evidence.bundle else None
        self.length_ms = evidence.report.duration_ms or 0
        self.position_ms = 0 if from_start else self.length_ms
        self.playing = from_start and self.playback is not None
        self.speed = 1.0
        self._ticked_at = monotonic()

    @property
    def now_ms(self) -> float:
        return self.run.now if self.playback and self.playback.behind and self.run else self.position_ms

    @property
    def evidence(self) -> Evidence:
        return self._evidence

    def seek(self, position_ms: float) -> None:
        position_ms = min(max(0, position_ms), self.length_ms)
        if self.playback and position_ms < self.playback.run.now:
            self.playback.rewind()
            self.readings.clear()
            self._samples_read = 0
        self.position_ms = position_ms

    def tick(self) -> bool:
        passed, self._ticked_at = monotonic() - self._ticked_at, monotonic()
        was_playing = self.playing
        if self.playing and not (self.playback and self.playback.behind):
            self.position_ms = min(self.length_ms, self.position_ms + 1000 * passed * self.speed)
            self.playing = self.position_ms < self.length_ms
        return (not self.error and self._read(self.position_ms)[0]) or was_playing
