"""Two calls in one reply. The general judges see whether they stay apart."""

from seatrial.core.checks.check import Check, Outcome, Stage, costs
from seatrial.core.checks.facts import Facts
from seatrial.core.findings.expectations import met
from seatrial.core.journal.run import Attempt, Run
from seatrial.core.probing import prompts
from seatrial.core.probing.context import CheckContext
from seatrial.core.probing.controls import examine
from seatrial.core.text import counted

_TWO = "two"


class ParallelFacts(Facts):
    calls: int
    """The most that one reply held."""


async def probe(ctx: CheckContext) -> None:
    for stream in ctx.modes(True):
        await examine(ctx, _TWO, prompts.two_orders(ctx.code(), ctx.code(), stream))


def assess(attempt: Attempt, run: Run) -> Outcome:
    replies = attempt.all(_TWO)
    most = max(len(x.calls) for x in replies)
    outcome = Outcome(f"{counted(most, 'call')} in one reply", ParallelFacts(calls=most))
    if most == 1:
        outcome.summary = "the model made one call where it was asked for two"
    if most == 1 or any(map(met, replies)):
        outcome.excused = [_TWO]
    return outcome


CHECK = Check(
    id="tool-parallel",
    about="Two calls in one reply stay apart, with ids of their own.",
    probe=probe,
    assess=assess,
    cost=costs(1, 400),
    stage=Stage.DEPENDENT,
    needs=("tools",),
)
