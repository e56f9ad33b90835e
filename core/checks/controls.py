"""When a reply misses, asks again with one thing changed, so that the judges can tell whose fault it was."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from seatrial.core.checks import prompts
from seatrial.core.checks.prompts import Probe
from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.records import Expect
from seatrial.core.findings.expectations import CODE, mentions_thinking, met, miss, missed, too_long
from seatrial.core.findings.judges.content import LONG_PROMPT_WORDS, damaged_at
from seatrial.core.findings.judges.tools import malformed, tools_silently_dropped
from seatrial.core.findings.markup import think_tag, tool_markup
from seatrial.core.findings.rounds import CACHE_ROUNDS, MODE_ROUNDS, rounds_to_try
from seatrial.core.wire.ask import Ask

if TYPE_CHECKING:
    from seatrial.core.engine.trial import Trial


async def examine(trial: Trial, label: str, probe: Probe) -> Exchange:
    exchange = await trial.ask(label, *probe)
    await follow_up(trial, exchange, probe[0])
    return exchange


async def examine_lanes(trial: Trial, label: str, probes: list[Probe]) -> list[Exchange]:
    await trial.rig.monitor.sample()
    lanes = await trial.lanes(label, probes)
    await trial.rig.monitor.sample()
    for lane, (ask, _) in zip(lanes, probes, strict=True):
        await follow_up(trial, lane, ask)
    return lanes


async def follow_up(trial: Trial, x: Exchange, ask: Ask) -> None:
    """Only the first miss of a kind in a check gets controls: twenty alike would tell no more."""
    found = miss(x)
    if found is None or not trial.first_time((found.kind, ask.stream)):
        return
    if x.ok and (think_tag(x.text) or (ask.tools and not x.calls and tool_markup(x.text, x.intent.tools))):
        return  # the text itself names the cause
    match found.kind:
        case "refused" if ask.tools and not x.intent.has_tool_result and not too_long(x):
            await _explain_refused_tools(trial, x, ask)
        case "cut":
            await trial.control(x, "again", ask)
        case "starved":
            await _with_larger_cap(trial, x, ask)
        case "garbled":
            await _isolate(trial, x, ask)
        case "no-call" | "calls" | "schema" | "text":
            await _explain_wrong_answer(trial, x, ask)


async def _explain_refused_tools(trial: Trial, x: Exchange, ask: Ask) -> None:
    if x.intent.thinking != "off" and mentions_thinking(x):
        await trial.control(x, "no-thinking", replace(ask, thinking="off"), Expect())
    if not met(x.control("no-thinking")):
        await _without_tools(trial, x, ask)


async def _explain_wrong_answer(trial: Trial, x: Exchange, ask: Ask) -> None:
    if damaged_at(x) >= 0:
        await trial.control(x, "again", *renewed(trial, ask, x.expect))
    if missed(x, "no-call"):
        await _without_tools(trial, x, ask)
        if tools_silently_dropped(x, trial.run):
            return
    if x.intent.prompt_words >= LONG_PROMPT_WORDS and not malformed(x):
        await _isolate(trial, x, ask)
    else:
        await compare_modes(trial, x, ask)


async def compare_modes(trial: Trial, x: Exchange, ask: Ask) -> None:
    """Each round must miss in this mode and be right in the other. The first that does not ends it."""
    expect = x.expect
    for later_round in rounds_to_try(MODE_ROUNDS, trial.thorough):
        if later_round:
            ask, expect = renewed(trial, ask, expect)
            if not missed(await trial.control(x, "again", ask, expect)):
                return
        if not met(await trial.control(x, "other-mode", replace(ask, stream=not ask.stream), expect)):
            return
        if ask.stream and malformed(x):  # one round shows that the stream broke it
            return


async def _compare_cold_and_warm(trial: Trial, x: Exchange, ask: Ask) -> None:
    """Each round must be right behind a new prefix, and miss when that is sent again."""
    first, *rest = ask.messages
    for _ in rounds_to_try(CACHE_ROUNDS, trial.thorough):
        cold = replace(ask, messages=[replace(first, text=f"Log {trial.code()}.\n{first.text}"), *rest])
        if not met(await trial.control(x, "cold", cold, turn="alone")):
            return
        if not missed(warm := await trial.control(x, "warm", cold, turn="alone")) or missed(warm, "garbled"):
            return


async def _without_tools(trial: Trial, x: Exchange, ask: Ask) -> None:
    await trial.control(x, "no-tools", replace(ask, tools=(), tool_choice=None, cap=16), Expect())


async def _with_larger_cap(trial: Trial, x: Exchange, ask: Ask) -> None:
    room = (trial.server.context or 2**20) - 2 * ask.prompt_estimate - 256
    if (cap := min(room, max(2048, 4 * (x.intent.cap or 0)))) > (x.intent.cap or 0):
        await trial.control(x, "larger-cap", replace(ask, cap=cap))


async def _isolate(trial: Trial, x: Exchange, ask: Ask) -> None:
    """Takes away the other requests, then the cache, then the prompt's length."""
    if not missed(await trial.control(x, "alone", ask, turn="alone")):
        return
    if x.intent.prompt_words >= LONG_PROMPT_WORDS:
        await _compare_cold_and_warm(trial, x, ask)
        if met(x.control("cold")):
            return
    for _ in range(3 if missed(x, "garbled") else 0):
        short = await trial.control(x, "short", *prompts.echo(prompts.passage(trial.code(), 3)), turn="alone")
        if not missed(short, "garbled"):
            return


def renewed(trial: Trial, ask: Ask, expect: Expect) -> Probe:
    """The same probe with new codes. At temperature 0, the very same request is no second try."""
    codes: dict[str, str] = defaultdict(trial.code)

    def renew(text: str) -> str:
        return text if ask.schema else CODE.sub(lambda code: codes[code[0]], text)

    messages = [replace(message, text=renew(message.text)) for message in ask.messages]
    return replace(ask, messages=messages), Expect.model_validate_json(renew(expect.model_dump_json()))
