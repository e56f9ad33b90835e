"""The server's launch and its log. It sends nothing: `up`, `log` and `--log` record what it reads."""

from seatrial.core.checks.check import Check, Outcome, Stage, costs
from seatrial.core.checks.facts import Facts
from seatrial.core.findings.logs.diagnosis import Diagnosis, diagnose
from seatrial.core.journal.run import Attempt, Run
from seatrial.core.probing.context import CheckContext
from seatrial.core.text import duration


class StartFacts(Facts):
    server: str | None = None
    """The kind of server that the command or the log shows."""
    ready: bool = False
    ready_ms: float | None = None
    """From the launch until it answered."""
    exit_status: int | None = None
    stages: dict[str, float | None] = {}
    """Those that it reached, each with its seconds where they are known."""
    figures: dict[str, str] = {}


async def probe(ctx: CheckContext) -> None:
    """There is nothing to ask."""


def assess(attempt: Attempt, run: Run) -> Outcome:
    log = run.log
    diagnosis = diagnose(log)
    facts = StartFacts(
        server=diagnosis.kind.id if diagnosis.kind else None,
        ready=diagnosis.ready,
        ready_ms=log.start_ms if log.ready else None,
        exit_status=log.end.status if log.end else None,
        stages={stage.name: stage.seconds for stage in diagnosis.loading.stages},
        figures=diagnosis.loading.figures,
    )
    if diagnosis.failure:
        return Outcome(facts=facts, observations=diagnosis.observations)
    if diagnosis.ready or diagnosis.observations:
        return Outcome(_summary(diagnosis, facts), facts, diagnosis.observations)
    if log.launched:
        return Outcome("it was still loading when the run ended", facts, unfinished=True)
    reason = "it shows neither a server's start nor a failure" if log.lines else "it is empty"
    return Outcome(f"the log tells nothing: {reason}", facts, unfinished=True)


def _summary(diagnosis: Diagnosis, facts: StartFacts) -> str:
    if not diagnosis.ready:
        return "still loading where the log ends"
    ready = "ready" if facts.ready_ms is None else f"ready after {duration(facts.ready_ms)}"
    return " · ".join([ready, *(f"{label}: {figure}" for label, figure in facts.figures.items())])


CHECK = Check(
    id="start",
    about="Whether the server started and stayed up, and if not, the line of its log that says why.",
    probe=probe,
    assess=assess,
    cost=costs(0),
    stage=Stage.FIRST,
    sends_requests=False,
)
