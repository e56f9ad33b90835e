"""A watch: wait for the server, run the checks, and run them again after each restart."""

import asyncio
from time import monotonic

from seatrial.core.findings.logs.diagnosis import diagnose
from seatrial.core.runner import watcher as watching
from seatrial.core.runner.launch.log_feed import LogFeed
from seatrial.core.runner.runs import Runs, died_during
from seatrial.core.runner.tasks import first_of
from seatrial.core.runner.watcher import NO_LONGER_GENERATES, Watcher
from seatrial.core.servers.model import Server
from seatrial.core.text import duration

_STEADY_SECONDS = 60
_LOSSES_WITHOUT_PAUSE = 3
"""Someone who tries one flag after another restarts quickly too."""
_LONGEST_PAUSE_SECONDS = 300


def pause_after(quick_losses: int) -> float:
    """A server that keeps falling over is tried ever more rarely."""
    if quick_losses <= _LOSSES_WITHOUT_PAUSE:
        return 0
    doublings = min(quick_losses - _LOSSES_WITHOUT_PAUSE, 16)
    return min(watching.POLL_SECONDS * 2.0 ** (doublings + 1), _LONGEST_PAUSE_SECONDS)


async def watch(runs: Runs, run_first: bool, tested: Server | None = None) -> None:
    """`tested` is a server that a run has just found ready."""
    watcher = Watcher(runs.job, runs.notify)
    quick_losses = 0
    while True:
        await runs.until_suite_ends()  # one that was started by hand
        await (watcher.start_from(tested) if tested else _until_ready(runs, watcher))
        tested = None
        if run_first:
            watcher.enter("running")
            runs.suite = runs.work.start(runs.run_suite())
            await runs.until_suite_ends()
        since = monotonic()
        if run_first and runs.session and died_during(runs.session):
            reason = "it died during the run"
        else:
            billed = "requests may be billed, so the checks run again only when you ask"
            watcher.enter("watching", billed if watcher.server.metered else "")
            reason = await watcher.until_lost(lambda: runs.work.idle)
        quick_losses = quick_losses + 1 if monotonic() - since < _STEADY_SECONDS else 0
        pause = pause_after(quick_losses)
        watcher.enter(
            "lost", f"{reason}, again and again: the next try is in {duration(1000 * pause)}" if pause else reason
        )
        await _explain_loss(runs, hangs=reason.startswith(NO_LONGER_GENERATES))
        await asyncio.sleep(pause)
        run_first = not watcher.server.metered


async def _until_ready(runs: Runs, watcher: Watcher) -> None:
    if runs.log and runs.job.log:
        await first_of(watcher.until_ready(), _report_failed_starts(runs, runs.log))
    else:
        await watcher.until_ready()
    if runs.log:
        await runs.log.mark("ready")


async def _report_failed_starts(runs: Runs, log: LogFeed) -> None:
    """Of a server that someone else starts."""
    while True:
        await log.until_failure()
        await runs.record_log(runs.open())


async def _explain_loss(runs: Runs, hangs: bool) -> None:
    """The last run's report gets what the log says of it."""
    log = runs.log
    if log is None or runs.session is None:
        return
    await runs.until_suite_ends()
    await log.settle()
    if hangs:
        await log.mark("hung")
    failed = log.shows_new_failure() or hangs
    if failed and not diagnose(runs.session.run.log).failure:
        await runs.record_log(runs.session)
    if runs.job.log:
        log.expect_a_new_start()
