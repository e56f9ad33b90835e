"""Closes streams in mid-flight, and asks the server's own metrics whether it stopped."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from seatrial.core.checks import prompts
from seatrial.core.checks.check import Check, Outcome, Stage, costs
from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings.hit import Hit
from seatrial.core.server import activity
from seatrial.core.text import duration
from seatrial.core.wire.ask import Ask

if TYPE_CHECKING:
    from seatrial.core.engine.flight import Flight
    from seatrial.core.engine.trial import Trial

Moment = Callable[[Exchange], object]
Watcher = Callable[["Flight"], Coroutine[Any, Any, None]]

_GAUGE_TRIES = 8


def long_cap(trial: Trial) -> int:
    """Long enough to outlast the wait for the server to stop. Where tokens cost money, no longer than needed."""
    if trial.server.metered or trial.profile.budget.max_tokens:
        return 512
    return min(8192, max(128, (trial.server.context or 4352) - 256))


async def until_counted(trial: Trial, flight: Flight) -> None:
    """A gauge can show that a request stopped only if it had shown it running."""
    await flight.until(lambda x: x.reply.delta_times)
    for attempt in range(_GAUGE_TRIES):
        sample = await trial.rig.monitor.sample()
        nearly_done = len(flight.exchange.reply.delta_times) > (flight.exchange.intent.cap or 0) / 4
        if sample is None or sample.gauges.busy != 0 or nearly_done:
            return
        await asyncio.sleep(0.02 * attempt**2)


def cancel_at(trial: Trial, moment: Moment | None = None) -> Watcher:
    async def watch(flight: Flight) -> None:
        await (flight.until(moment) if moment else until_counted(trial, flight))
        flight.cancel("check")

    return watch


async def see_it_stop(trial: Trial, x: Exchange) -> None:
    """Once one cancel has been ignored, waiting out each of the others would tell nothing new."""
    if not any(ignored(other, trial.run) for other in trial.run.judged if other.cancelled):
        await trial.rig.monitor.see_it_stop(x)


async def drop(trial: Trial, label: str, ask: Ask, watcher: Watcher, **how: Any) -> Exchange:
    x = await trial.ask(label, ask, during=watcher, **how)
    if x.cancelled:
        await see_it_stop(trial, x)
    return x


async def probe(trial: Trial) -> None:
    await drop(trial, "stream", prompts.endless_story(trial.code(), long_cap(trial)), cancel_at(trial))
    await trial.ask("after", prompts.alive_ask(trial.code()))


def ignored(x: Exchange, run: Run) -> list[Hit]:
    if activity.after_cancel(run, x).stopped is not False:
        return []
    return [Hit("cancel-ignored", "the stream was closed, and the server's own metrics show it generating on", [x])]


def assess(attempt: Attempt, run: Run) -> Outcome:
    x, after = attempt.all("stream")[0], attempt.one("after")
    stop = activity.after_cancel(run, x)
    facts = {
        "first_event": next((kind for kind in x.reply.kinds if kind != "Usage"), None),
        "close_ms": x.close_ms,
        "server_stopped": stop.stopped,
        "stopped_after_ms": stop.after_ms,
    }
    hits = ignored(x, run)
    if x.ok or (x.cancelled and x.finish):
        seen = f"the reply had ended, after {len(x.reply.delta_times)} deltas, before it could be cancelled"
        return Outcome(seen, facts | {"close_ms": None}, [Hit("no-live-stream", seen, [x])])
    if stop.stopped is None and after and x.ttft_ms and not run.server.metered and after.ok:
        usual = max(other.total_ms or 0 for other in run.judged if other.check in ("chat", "stream") or other is x)
        if (after.total_ms or 0) > max(3000, 10 * usual):
            seen = (
                f"after the cancel, a tiny request waited {duration(after.total_ms)}, as if the slot were still taken"
            )
            hits = [Hit("cancel-ignored", seen, [x, after])]
    return Outcome(stop.with_close(x.close_ms) if x.cancelled else "", facts, hits)


CHECK = Check(
    id="cancel",
    about="A stream is closed in mid-flight; the server stops, and lives.",
    probe=probe,
    assess=assess,
    cost=costs(2, 400),
    suite="quick",
    stage=Stage.LAST,
    needs=("live",),
)
