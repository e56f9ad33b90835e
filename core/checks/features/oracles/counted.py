"""The route that counts a request's tokens sees all of it, and agrees with what generating counts."""

from seatrial.core.checks.features.oracles.prompt import QUESTION, shortfall
from seatrial.core.checks.features.pack import Pack
from seatrial.core.checks.features.placeholders import filled
from seatrial.core.checks.features.trial import Oracle, PackSender, Result, State
from seatrial.core.journal.exchange import Exchange
from seatrial.core.text import quoted
from seatrial.core.wire import lenient
from seatrial.core.wire.ask import Ask
from seatrial.core.wire.protocols import path_of

_ROUTES = {"messages": "count_tokens", "responses": "input_tokens"}
_COUNTED_FIELDS = ("model", "messages", "input", "system", "instructions", "tools")
_TOKENS = 16
_LEEWAY = 2
"""Gateways estimate, and know nothing of the chat template."""
_TEMPLATE_TOKENS = 400


async def ask(sender: PackSender) -> None:
    pack = sender.pack
    body = sender.body(Ask(token_limit=_TOKENS), QUESTION)
    path = f"{path_of(pack.protocol, sender.ctx.server.base)}/{_ROUTES[pack.protocol]}"
    for short in (True, False):
        counted = filled({name: body[name] for name in _COUNTED_FIELDS if name in body}, sender.code, short)
        sender.sent.append(await sender.ctx.post(sender.label, path, counted, **pack.merged("send")))
        if not sender.sent[-1].ok or sender.first_only:
            return
    await sender.send(body)


def judge(pack: Pack, code: str, exchanges: list[Exchange]) -> Result:
    counts = []
    for x in exchanges[:2]:
        count = lenient.count(lenient.table(lenient.parse(x.body)).get("input_tokens"))
        if not count:
            return Result(State.IGNORED, f"the reply has no `input_tokens`: {quoted(x.body)}", x)
        counts.append(count)
    if len(exchanges) < 3:
        return Result(State.ACCEPTED)
    _, long, generation = exchanges
    seen = shortfall(counts[1] - counts[0], long)
    if seen:
        return Result(State.IGNORED, seen, long)
    used = generation.usage.prompt
    if used and max(used, counts[1]) > _LEEWAY * min(used, counts[1]) + _TEMPLATE_TOKENS:
        return Result(State.IGNORED, f"it counts {counts[1]:,} tokens, and generating counts {used:,}", long)
    return Result(State.WORKS)


ORACLE = Oracle(ask, judge, most_features=16)
