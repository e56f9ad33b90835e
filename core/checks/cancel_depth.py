"""Cancels in every phase of a request, then one lane among others, then all."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from seatrial.core.checks import prompts
from seatrial.core.checks.cancel import cancel_at, drop, ignored, long_cap, see_it_stop, until_counted
from seatrial.core.checks.check import Check, Outcome, Stage, costs
from seatrial.core.checks.tool_calls import berth_call
from seatrial.core.evidence.records import Expect
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings.expectations import met, miss
from seatrial.core.findings.hit import Hit
from seatrial.core.server import activity
from seatrial.core.spread import spread
from seatrial.core.text import duration
from seatrial.core.wire.ask import Ask
from seatrial.core.wire.transport import StartingGate

if TYPE_CHECKING:
    from seatrial.core.engine.flight import Flight
    from seatrial.core.engine.trial import Trial


async def probe(trial: Trial) -> None:
    def story() -> Ask:
        return prompts.endless_story(trial.code(), long_cap(trial))

    async def in_prefill(flight: Flight) -> None:
        await flight.until(lambda x: x.sent)
        await trial.rig.monitor.sample()
        flight.cancel("check")

    words = min(1500, (trial.server.context or 4096) // 3)
    log = " ".join(prompts.filler(trial.random, words))
    slow_to_read = replace(prompts.say(f"{trial.code()} {log} Say hello.", stream=True), cap=64)
    await drop(trial, "prefill", slow_to_read, in_prefill)
    if any(x.reasoning for x in trial.run.judged):
        thoughtful = replace(story(), thinking="on")
        await drop(trial, "reasoning", thoughtful, cancel_at(trial, lambda x: x.reply.reasoning.parts))
    await drop(trial, "answer", story(), cancel_at(trial))
    if any(x.calls for x in trial.run.judged):
        ask, _ = prompts.quiet(berth_call(trial.code(), stream=True))
        await drop(trial, "tool call", ask, cancel_at(trial, lambda x: x.reply.growing_calls))

    gate = StartingGate(4)
    spared = [prompts.echo(prompts.passage(trial.code(), 10), stream=True) for _ in range(3)]
    await trial.together(
        drop(trial, "one lane", story(), cancel_at(trial), lane=1, gate=gate, turn="now"),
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
    await see_it_stop(trial, min(lanes, key=lambda x: x.ended))


def assess(attempt: Attempt, run: Run) -> Outcome:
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
    hits = [hit for x in dropped for hit in ignored(x, run)]
    if harmed and (found := miss(harmed[0])):
        seen = f"when lane 1 was cancelled, lane {harmed[0].lane} got: {found.detail}"
        hits.append(Hit("cancel-harms-others", seen, harmed))
    outcome = Outcome("no stream was live for long enough to cancel", facts, hits, "inconclusive", excused=["spared"])
    if closes := spread(x.close_ms for x in dropped):
        outcome.status = None
        outcome.summary = f"{len(dropped)} cancels ({', '.join(phases)}) · slowest close {duration(closes['worst'])}"
    if unseen := [phase for phase in ("queued", "prefill", "reasoning", "answer", "tool call") if phase not in phases]:
        outcome.not_tested = [f"a cancel in these phases, which no stream was caught in: {', '.join(unseen)}"]
    return outcome


CHECK = Check(
    id="cancel-depth",
    about="Cancels while queued, in prefill, reasoning, answer and call; one lane, then all.",
    probe=probe,
    assess=assess,
    cost=lambda settings: costs(settings.concurrency + 7, 600)(settings),
    suite="full",
    stage=Stage.LAST,
    needs=("live",),
)
