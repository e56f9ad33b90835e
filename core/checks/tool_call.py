"""One tool call in a plain reply. It runs first of the short checks, since a missing parser is the likeliest fault."""

from seatrial.core.checks.check import Check, Outcome, costs
from seatrial.core.checks.shared.typed_call import ask_typed_call, assess_typed_call
from seatrial.core.findings.unexplained import WRONG_ANSWER
from seatrial.core.journal.run import Attempt, Run
from seatrial.core.probing.context import CheckContext


async def probe(ctx: CheckContext) -> None:
    # Beside three others, a small server takes four times as long to show it. A hosted one does not.
    await ask_typed_call(ctx, ctx.code(), stream=False, turn="shared" if ctx.server.metered else "alone")


def assess(attempt: Attempt, run: Run) -> Outcome:
    return assess_typed_call(attempt)


CHECK = Check(
    id="tool-call",
    about="A plain reply calls the tool, with arguments of the right types.",
    probe=probe,
    assess=assess,
    cost=costs(1, 500),
    capability="tools",
    on_miss=WRONG_ANSWER,
)
