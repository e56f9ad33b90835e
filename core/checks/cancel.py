"""Closes streams in mid-flight, and asks the server's own metrics whether it stopped."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from seatrial.core.checks import prompts
from seatrial.core.checks.check import Check, Outcome, Stage, costs
from seatrial.core.checks.tool_calls import berth_call
from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.records import Expect
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings.expectations import met, miss
from seatrial.core.findings.hit import Hit
from seatrial.core.layout import stop_in_words
from seatrial.core.server import activity
from seatrial.core.spread import spread
from seatrial.core.text import duration
from seatrial.core.wire.ask import Ask
from seatrial.core.wire.transport import StartingGate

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
        if sample is None or activity.busy(sample) != 0 or nearly_done:
            return
        await asyncio.sleep(0.02 * attempt**2)


def _cancel_at(trial: Trial, moment: Moment | None = None) -> Watcher:
    async def watch(flight: Flight) -> None:
        await (flight.until(moment) if moment else until_counted(trial, flight))
        flight.cancel("check")

    return watch


async def _see_it_stop(trial: Trial, x: Exchange) -> None:
    """Once one cancel has been ignored, waiting out each of the others would tell nothing new."""
    if not any(_ignored(other, trial.run) for other in trial.run.judged if other.cancelled):
        await trial.rig.monitor.see_it_stop(x)


async def _drop(trial: Trial, label: str, ask: Ask, watcher: Watcher, **how: Any) -> Exchange:
    x = await trial.ask(label, ask, during=watcher, **how)
    if x.cancelled:
        await _see_it_stop(trial, x)
    return x


async def probe(trial: Trial) -> None:
    await _drop(trial, "stream", prompts.endless_story(trial.code(), long_cap(trial)), _cancel_at(trial))
    await trial.ask("after", prompts.alive_ask(trial.code()))


def _ignored(x: Exchange, run: Run) -> list[Hit]:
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
    hits = _ignored(x, run)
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
    return Outcome(f"closed in {duration(x.close_ms)} · {stop_in_words(stop)}" if x.cancelled else "", facts, hits)


async def _probe_depth(trial: Trial) -> None:
    def story() -> Ask:
        return prompts.endless_story(trial.code(), long_cap(trial))

    async def in_prefill(flight: Flight) -> None:
        await flight.until(lambda x: x.sent)
        await trial.rig.monitor.sample()
        flight.cancel("check")

    words = min(1500, (trial.server.context or 4096) // 3)
    log = " ".join(prompts.filler(trial.random, words))
    await _drop(
        trial, "prefill", replace(prompts.say(f"{trial.code()} {log} Say hello.", stream=True), cap=64), in_prefill
    )
    if any(x.reasoning for x in trial.run.judged):
        await _drop(
            trial, "reasoning", replace(story(), thinking="on"), _cancel_at(trial, lambda x: x.reply.reasoning.parts)
        )
    await _drop(trial, "answer", story(), _cancel_at(trial))
    if any(x.calls for x in trial.run.judged):
        ask, _ = prompts.quiet(berth_call(trial.code(), stream=True))
        await _drop(trial, "tool call", ask, _cancel_at(trial, lambda x: x.reply.growing_calls))

    gate = StartingGate(4)
    spared = [prompts.echo(prompts.passage(trial.code(), 10), stream=True) for _ in range(3)]
    await trial.together(
        _drop(trial, "one lane", story(), _cancel_at(trial), lane=1, gate=gate, turn="now"),
        *(trial.ask("spared", *pair, lane=lane, gate=gate, turn="now") for lane, pair in enumerate(spared, 2)),
    )
    await _drop_all(trial, [story() for _ in range(trial.settings.concurrency)])
    await trial.ask("after", prompts.alive_ask(trial.code()))


async def _drop_all(trial: Trial, stories: list[Ask]) -> None:
    """Once one lane flows. On a server with few slots, most are still queued then."""
    flights: list[Flight] = []

    async def watch(flight: Flight) -> None:
        flights.append(flight)
        await until_counted(trial, flight)
        for each in flights:
            each.cancel("check")

    lanes = await trial.lanes("all lanes", [(ask, Expect()) for ask in stories], during=watch)
    await _see_it_stop(trial, min(lanes, key=lambda x: x.ended))


def _assess_depth(attempt: Attempt, run: Run) -> Outcome:
    dropped = [x for x in attempt.all() if x.cancelled and not x.finish]
    stops = [activity.after_cancel(run, x) for x in dropped]
    phases = list(dict.fromkeys(map(activity.phase_of, dropped)))
    spared = attempt.all("spared")
    harmed = [x for x in spared if not x.ok and not x.cancelled and not x.throttled]
    facts = {
        "phases": phases,
        "close_ms": spread(x.close_ms for x in dropped),
        "stopped_after_ms": spread(stop.after_ms for stop in stops),
        "others_unharmed": not harmed if spared else None,
        "others_exact": sum(map(met, spared)),
    }
    hits = [hit for x in dropped for hit in _ignored(x, run)]
    if harmed and (found := miss(harmed[0])):
        hits.append(
            Hit("cancel-harms-others", f"when lane 1 was cancelled, lane {harmed[0].lane} got: {found.detail}", harmed)
        )
    outcome = Outcome("no stream was live for long enough to cancel", facts, hits, "inconclusive", excused=["spared"])
    if closes := spread(x.close_ms for x in dropped):
        outcome.status = None
        outcome.summary = f"{len(dropped)} cancels ({', '.join(phases)}) · slowest close {duration(closes['worst'])}"
    if unseen := [phase for phase in ("queued", "prefill", "reasoning", "answer", "tool call") if phase not in phases]:
        outcome.not_tested = [f"a cancel in these phases, which no stream was caught in: {', '.join(unseen)}"]
    return outcome


DEPTH = Check(
    "cancel-depth", "Cancels while queued, in prefill, reasoning, answer and call; one lane, then all.",
    _probe_depth, _assess_depth, lambda settings: costs(settings.concurrency + 7, 600)(settings), "full", Stage.LAST,
    ("live",),
)  # fmt: skip
CHECK = Check(
    "cancel", "A stream is closed in mid-flight; the server stops, and lives.",
    probe, assess, costs(2, 400), "quick", Stage.LAST, ("live",),
)  # fmt: skip
