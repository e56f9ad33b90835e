"""What the dashboard starts on a key press: a long stream to cancel, and a turn in the playground."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from seatrial.core.agent.dataset import builtin_dataset
from seatrial.core.agent.sandbox import Sandbox
from seatrial.core.checks import prompts
from seatrial.core.checks.cancel import ignored, long_cap, until_counted
from seatrial.core.checks.check import Check, Outcome, costs
from seatrial.core.checks.controls import follow_up
from seatrial.core.engine.job import Turn
from seatrial.core.evidence.records import Expect
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings.expectations import missed
from seatrial.core.server import activity
from seatrial.core.text import counted
from seatrial.core.wire.ask import Ask, Message, user
from seatrial.profiles.model import Tool

if TYPE_CHECKING:
    from seatrial.core.engine.trial import Trial

_PLAYGROUND_TOOLS = ["math_add", "math_multiply", "weather_lookup"]
_MOST_STEPS = 4


def playground_tools() -> list[Tool]:
    return Sandbox(builtin_dataset()).offer(_PLAYGROUND_TOOLS)


async def _probe_long(trial: Trial) -> None:
    ask = replace(prompts.endless_story(trial.code(), long_cap(trial)), thinking=None)
    await trial.ask("long stream", ask, turn="now", during=lambda flight: until_counted(trial, flight))


def _assess(attempt: Attempt, run: Run) -> Outcome:
    asked = attempt.all()
    last, summary = asked[-1], counted(len(asked), "request")
    if last.cancelled:
        summary = activity.after_cancel(run, last).with_close(last.close_ms)
    return Outcome(summary, hits=[hit for x in asked for hit in ignored(x, run)])


def playground(turn: Turn) -> Check:
    async def probe(trial: Trial) -> None:
        async with trial.rig.speaking:
            await speak(trial)

    async def speak(trial: Trial) -> None:
        sandbox, conversation = Sandbox(builtin_dataset()), trial.rig.conversation
        if turn.fresh:
            conversation.clear()
        talk = [*conversation, user(turn.text)]
        for step in range(_MOST_STEPS):
            tools = playground_tools() if turn.tools else []
            ask = Ask(list(talk), stream=True, tools=tools, schema=turn.reply_schema, thinking=turn.thinking)
            x = await trial.ask(turn.text[:2000] if step == 0 else "", ask, Expect(), turn="now")
            if missed(x, "refused"):
                await follow_up(trial, x, ask)
            if not x.ok:
                return
            talk.append(trial.rig.composer.as_history(x.reply.message))
            talk += [Message("tool", sandbox.run(call).text, answers=call) for call in x.calls]
            if not x.calls:
                break
        conversation[:] = talk

    return Check(
        id="playground",
        about="Your own prompts.",
        probe=probe,
        assess=_assess,
        cost=costs(1),
        continues=True,
        private=lambda profile, settings: True,
    )


LONG_STREAM = Check(
    id="long-stream",
    about="A long stream to cancel by hand.",
    probe=_probe_long,
    assess=_assess,
    cost=costs(1),
    continues=True,
)
