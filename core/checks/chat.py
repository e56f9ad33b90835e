"""The first question. If this goes badly wrong, nothing else is worth asking."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from seatrial.core.checks import prompts
from seatrial.core.checks.check import Check, Outcome, Stage, costs
from seatrial.core.checks.controls import examine
from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.records import Expect
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings.expectations import miss, missed
from seatrial.core.findings.hit import Hit
from seatrial.core.findings.markup import think_tag
from seatrial.core.text import one_line, quoted
from seatrial.core.wire.ask import Ask, user

if TYPE_CHECKING:
    from seatrial.core.engine.trial import Trial

_COUNTRIES = ("France", "Japan", "Italy")
_ONE_WORD_CAP = 64


def _rambles(x: Exchange) -> bool:
    thinking_aloud = think_tag(x.text) and "</" not in x.text
    return x.finish == "length" and len(x.text) > len(x.reasoning) and not (thinking_aloud or missed(x, "garbled"))


async def probe(trial: Trial) -> None:
    name = trial.code().lower().replace("-", "_")
    question = f"Write a Python one-liner that returns the sum of the list {name}. Reply with the code only."
    x = await examine(trial, "question", (Ask([user(question)]), Expect(words=["sum", name[-4:]])))
    if x.status in (400, 422) and trial.profile.protocol == "chat" and trial.spend_on_page(16):
        body = {"model": trial.server.model, "prompt": f"The ship {trial.code()} is", "max_tokens": 1}
        await trial.page("completions", f"{trial.server.base}/completions", body, control_of=x)
    for country in _COUNTRIES if _rambles(x) else ():
        ask = prompts.say(f"What is the capital of {country}? Answer with one word. (ref {trial.code()})")
        cap = _ONE_WORD_CAP + (2 * x.tokens.reasoning if x.reasoned else 0)
        if not _rambles(await trial.control(x, "one-word", replace(ask, cap=cap), Expect())):
            break


def assess(attempt: Attempt, run: Run) -> Outcome:
    x = attempt.all("question")[0]
    outcome = Outcome(one_line(x.text, 80), {"input_tokens": x.usage.prompt, "output_tokens": x.usage.completion})
    controls = x.controls_named("one-word")
    if len(controls) == len(_COUNTRIES) and all(map(_rambles, controls)):
        seen = f"three one-word questions each ran to the token limit: {quoted(controls[0].text)}"
        outcome.hits = [Hit("never-stops", seen, [x])]
    elif x.ok and x.finish == "length" and not miss(x) and (x.usage.completion or 0) > 0.9 * (x.intent.cap or 0):
        outcome.hits = [Hit("wrong-answer", f"a one-line answer ran to the limit of {x.intent.cap:,} tokens", [x])]
    return outcome


CHECK = Check(
    id="chat",
    about="A short coding question gets a fitting answer that ends by itself.",
    probe=probe,
    assess=assess,
    cost=costs(1),
    suite="quick",
    stage=Stage.FIRST,
    on_miss="wrong-answer",
)
