"""Does what was sent reach the model? A code stands only in the part under test, at the end of a long text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from seatrial.core.checks import prompts
from seatrial.core.checks.check import Check, Outcome, costs
from seatrial.core.checks.controls import follow_up
from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.records import Expect
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings.expectations import met, missed
from seatrial.core.findings.hit import Hit
from seatrial.core.wire.ask import Ask, Message, Unsupported, user

if TYPE_CHECKING:
    from seatrial.core.engine.trial import Trial

Carrier = Literal["system", "history", "developer"]

_FINDINGS = {"system": "system-prompt-dropped", "history": "history-dropped", "developer": "developer-role-mishandled"}


def padding(trial: Trial) -> str:
    return " ".join(prompts.filler(trial.random, 45))


def dropped(x: Exchange) -> str | None:
    """A weak model may overlook a text; the count of prompt tokens cannot."""
    control = x.control("without")
    if not (missed(x, "text") and control and control.usage.prompt and x.usage.prompt):
        return None
    words, added = x.intent.prompt_words - control.intent.prompt_words, x.usage.prompt - control.usage.prompt
    if added < 0.8 * words:
        return f"its code was not known, and its {words} words added {max(0, added)} tokens to the prompt"
    return None


def _carrying(carrier: Carrier, text: str, stream: bool) -> Ask:
    if carrier == "history":
        turns = [user(text), Message("assistant", "Noted."), user("Repeat the order number that I gave you.")]
        return prompts.aside(*turns, stream=stream)
    return prompts.aside(Message(carrier, text), user("What is the order number?"), stream=stream)


async def _try(trial: Trial, carrier: Carrier, stream: bool) -> None:
    code = trial.code()
    ask = _carrying(carrier, f"{padding(trial)} The order number is {code}.", stream)
    try:
        x = await trial.ask(carrier, ask, Expect(words=[code]))
    except Unsupported:
        return
    if missed(x, "text"):
        # The control keeps the role, since a template puts its own default text in place of a missing one.
        await trial.control(x, "without", _carrying(carrier, "Hello.", stream), Expect())
    else:
        await follow_up(trial, x, ask)


async def probe(trial: Trial) -> None:
    carriers: list[Carrier] = ["system", "history", "developer"] if trial.thorough else ["system", "history"]
    await trial.together(*(_try(trial, carrier, stream) for stream in trial.modes(False) for carrier in carriers))


def assess(attempt: Attempt, run: Run) -> Outcome:
    hits = []
    system_served = any(x.ok for x in attempt.all("system"))
    for x in attempt.all():
        what = "an earlier turn" if x.label == "history" else f"a {x.label} message"
        if seen := dropped(x):
            hits.append(Hit(_FINDINGS[x.label], f"{what} was sent, but {seen}", [x]))
        elif x.label == "developer" and x.refused and system_served:
            hits.append(Hit(_FINDINGS[x.label], f"{what} gets {x.problem}; a system message is served", [x]))
    if any(hit.id == "system-prompt-dropped" for hit in hits):  # templates map the one role to the other
        hits = [hit for hit in hits if hit.exchanges[0].label != "developer"]
    read = sorted({x.label for x in attempt.all() if met(x)})
    return Outcome(f"read: {', '.join(read) or 'nothing'}", {"read": read}, hits)


CHECK = Check(
    "system", "The system prompt, earlier turns and the developer role reach the model.", probe, assess, costs(2)
)
