"""A reply long enough to meet a proxy's timeouts, plain and streamed side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING

from seatrial.core.checks import prompts
from seatrial.core.checks.check import Check, Outcome, Stage, costs
from seatrial.core.checks.controls import examine
from seatrial.core.evidence.records import Expect
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.text import duration

if TYPE_CHECKING:
    from seatrial.core.engine.trial import Trial

_WANTED_SECONDS = 75  # nginx gives up after 60
_MOST_TOKENS = 16_000
_USUAL_TOKENS = 2500


async def _tokens_per_second(trial: Trial) -> float | None:
    streamed = trial.run.one("stream", "story")
    return (streamed or await trial.ask("pace", prompts.endless_story(trial.code(), 32))).tokens_per_second


async def _cap(trial: Trial) -> int:
    """Enough to outlast that, where a reply can. Where none can, a longer one would only cost more."""
    room = min(_MOST_TOKENS, (trial.server.context or 2**20) - 256)
    needed = max(256, int((await _tokens_per_second(trial) or room) * _WANTED_SECONDS))
    worth_it = needed <= room and not (trial.server.metered or trial.server.simulated)
    return needed if worth_it else min(room, needed, _USUAL_TOKENS)


async def probe(trial: Trial) -> None:
    cap = await _cap(trial)

    async def plain() -> None:
        x = await trial.ask("plain", prompts.endless_story(trial.code(), cap, stream=False), Expect(cut=True))
        if not x.ok:
            await trial.control(x, "streamed", prompts.endless_story(trial.code(), cap))

    async def streamed() -> None:
        await examine(trial, "streamed", (prompts.endless_story(trial.code(), cap), Expect(cut=True)))

    await trial.together(plain(), streamed())


def assess(attempt: Attempt, run: Run) -> Outcome:
    lasted = {x.label: x.total_ms or 0 for x in attempt.all() if x.ok and x.label != "pace"}
    outcome = Outcome(
        " · ".join(f"{label} lasted {duration(ms)}" for label, ms in sorted(lasted.items())), {"total_ms": lasted}
    )
    if lasted:
        outcome.not_tested = [f"a proxy's timeouts beyond {duration(min(lasted.values()))}"]
    return outcome


CHECK = Check(
    id="long-reply",
    about="A long reply survives any proxy's idle timeout and deadline.",
    probe=probe,
    assess=assess,
    cost=costs(2, _USUAL_TOKENS),
    suite="full",
    stage=Stage.TIMED,
)
