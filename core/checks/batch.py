"""Many tool calls at once behind one long prefix, as a fleet of agents sends them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from seatrial.core.checks import prompts
from seatrial.core.checks.check import Check, Cost, Outcome, Stage
from seatrial.core.checks.controls import examine_lanes
from seatrial.core.checks.lanes import lane_outcome, settle_one_slot
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings import waves
from seatrial.core.server import activity
from seatrial.core.wire.ask import Message

if TYPE_CHECKING:
    from seatrial.core.engine.trial import Trial


async def probe(trial: Trial) -> None:
    tokens = min(trial.settings.prefix_tokens, int(0.7 * (trial.server.context or 2**30)))
    log = " ".join(prompts.filler(trial.random, round(tokens / prompts.TOKENS_PER_FILLER_WORD)))
    # The number comes first, so that no earlier run has left this prefix in the cache.
    prefix = Message("system", f"Log {trial.random.randrange(10**6)}: {log}\nUse the tools to help the user.")
    trial.note("prefix_tokens", tokens)
    probes = [prompts.order_call(trial.code(), prefix, stream=True) for _ in range(trial.settings.concurrency)]
    await settle_one_slot(trial, await examine_lanes(trial, "lane", probes))


def assess(attempt: Attempt, run: Run) -> Outcome:
    lanes = attempt.all("lane")
    outcome = lane_outcome(run, lanes, "clean")
    start, end = waves.extent(lanes)
    hits, queries = (activity.growth(run, name, start, end) for name in ("cache_hits", "cache_queries"))
    if any(x.usage.cached is not None for x in lanes):
        hits, queries = sum(x.usage.cached or 0 for x in lanes), sum(x.usage.prompt or 0 for x in lanes)
    share = round(hits / queries, 3) if hits is not None and queries else None
    outcome.facts |= {"prefix_tokens": attempt.notes.get("prefix_tokens"), "cached_share": share}
    outcome.summary += f" · {share:.0%} cached" if share is not None else ""
    return outcome


CHECK = Check(
    id="tool-batch",
    about="Calls at once behind a shared prefix, each with its own arguments; finds the concurrency limit.",
    probe=probe,
    assess=assess,
    cost=lambda settings: Cost(settings.concurrency, settings.concurrency * (settings.prefix_tokens + 300)),
    stage=Stage.TIMED,
    needs=("tools",),
    on_miss="wrong-answer",
)
