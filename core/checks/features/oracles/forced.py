"""A forced value comes back: a grammar leaves no model a choice, so a reply that breaks its schema had none."""

from dataclasses import replace

from seatrial.core.checks.features.pack import SHARED_TOOL, Pack
from seatrial.core.checks.features.trial import Oracle, PackSender, Result, State
from seatrial.core.findings.matching import schema_breach
from seatrial.core.journal.exchange import Exchange
from seatrial.core.text import quoted
from seatrial.core.wire import lenient
from seatrial.core.wire.ask import Ask
from seatrial.profiles.model import Json

_QUESTION = "Reply in JSON, on one line and in very few words. (ref @code)"
_TOKENS_PER_PROPERTY = 24


async def ask(sender: PackSender) -> None:
    pack = sender.pack
    schema = pack.schema(required=pack.property_names, additionalProperties=False)
    room = _TOKENS_PER_PROPERTY * (len(pack.property_names) + 1)
    ask = Ask(stream=pack.last("stream", False), visible_tokens=room)
    if pack.last("in_tool"):
        body = sender.body(replace(ask, visible_tokens=room + _TOKENS_PER_PROPERTY), _QUESTION, schema)
    else:
        body = sender.body(replace(ask, schema=schema), _QUESTION)
    await sender.send(body)
    if pack.last("support") == "invalid":
        await sender.send(sender.body(replace(ask, schema=schema, stream=True), _QUESTION))


def judge(pack: Pack, code: str, exchanges: list[Exchange]) -> Result:
    x = exchanges[0]
    if x.finish == "length" or (x.usage.completion or 0) >= (x.intent.token_limit or 1) * x.intent.choices:
        return Result(State.ACCEPTED)
    if not pack.last("in_tool"):
        return Result(State.ACCEPTED) if x.calls else _judge_value(pack, x, x.text, x.intent.reply_schema or {})
    if not x.calls:
        return Result(State.IGNORED, f"no call arrives, and the text is {quoted(x.text)}", x)
    if x.calls[0].name != SHARED_TOOL:
        return Result(State.ACCEPTED)
    return _judge_value(pack, x, x.calls[0].arguments, x.intent.tools[SHARED_TOOL])


def _judge_value(pack: Pack, x: Exchange, text: str, schema: Json) -> Result:
    value = lenient.parse(text)
    if value is None:
        return Result(State.IGNORED, f"the reply {quoted(text)} is not JSON", x)
    breach = schema_breach(value, schema)
    if breach:
        return Result(State.IGNORED, f"the reply {quoted(text)} breaks the schema: {breach}", x)
    for feature in pack.features:
        if feature.ordered and list(value[feature.property_name]) != list(feature.parameter["properties"]):
            return Result(State.IGNORED, f"the reply {quoted(text)} has them in another order than the schema", x)
    return Result(State.WORKS)


ORACLE = Oracle(ask, judge, most_features=8)
