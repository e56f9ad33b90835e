"""What was sent comes back exactly, and the stream carries what the plain reply does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from seatrial.core.checks import prompts
from seatrial.core.checks.check import Check, Outcome, costs
from seatrial.core.checks.controls import examine
from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings.expectations import met
from seatrial.core.findings.hit import Hit

if TYPE_CHECKING:
    from seatrial.core.engine.trial import Trial


async def probe(trial: Trial) -> None:
    numbered = prompts.passage(trial.code(), 8)
    await examine(trial, "numbered", prompts.echo(numbered, stream=False))
    await examine(trial, "numbered", prompts.echo(numbered, stream=True))
    for stream in trial.modes(True):
        await examine(trial, "unicode", prompts.echo(f"{trial.code()} Café 東京 🚢 ñ", stream))
    for stream in (True, False) if trial.thorough else ():
        await examine(trial, "layout", prompts.echo(f"{trial.code()} if a < b && c:\n    d = 'e\\f'\n\nend", stream))


def _counts_differ(plain: Exchange, streamed: Exchange) -> str | None:
    pairs = {"prompt": (plain.usage.prompt, streamed.usage.prompt)}
    if plain.output == streamed.output and not (plain.reasoned or streamed.reasoned):  # hidden reasoning varies
        pairs["completion"] = (plain.usage.completion, streamed.usage.completion)
    for name, (one, other) in pairs.items():
        if one and other and abs(one - other) > max(2, 0.05 * one):
            return f"the same request counts {one} {name} tokens plain, and {other} streamed"
    return None


def assess(attempt: Attempt, run: Run) -> Outcome:
    twins = attempt.all("numbered")
    exact = sorted({x.label for x in attempt.all()} - {x.label for x in attempt.all() if not met(x)})
    outcome = Outcome(f"exact: {', '.join(exact) or 'none'}", {"exact": exact})
    if len(twins) == 2 and all(x.ok for x in twins) and (seen := _counts_differ(*twins)):
        outcome.hits = [Hit("usage-missing-or-wrong", seen, twins[::-1])]
    return outcome


CHECK = Check(
    id="echo",
    about="Numbered words, Unicode and layout come back exactly, plain and streamed.",
    probe=probe,
    assess=assess,
    cost=costs(3),
)
