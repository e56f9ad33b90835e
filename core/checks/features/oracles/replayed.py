"""A server takes its own reply back, field for field, as applications append it to the conversation."""

from seatrial.core.checks.features.pack import Pack
from seatrial.core.checks.features.spelling import Speller
from seatrial.core.checks.features.trial import Oracle, PackSender, Result, State
from seatrial.core.journal.exchange import Exchange
from seatrial.core.wire.ask import Ask
from seatrial.core.wire.protocols import ADAPTERS
from seatrial.profiles.model import Json

_TOKENS = 64


async def ask(sender: PackSender) -> None:
    pack = sender.pack
    body = sender.body(Ask(stream=pack.last("stream", False), visible_tokens=_TOKENS), pack.last("question"))
    x = await sender.send(body)
    if not x.ok or sender.first_only or x.finish == "length" or not (x.calls or x.text.strip()):
        return
    field = ADAPTERS[pack.protocol].conversation_field
    await sender.send(body | {field: [*body[field], *_own_turn(x), *Speller(pack.protocol).answer_to(x.calls)]})


def _own_turn(x: Exchange) -> list[Json]:
    reply = x.reply.decoder.envelope
    match x.intent.protocol:
        case "chat":
            return [choice["message"] for choice in reply.get("choices", [])[:1]]
        case "responses":
            return list(reply.get("output") or [])
        case "messages":
            return [{"role": "assistant", "content": reply.get("content")}]
        case "ollama":
            return [reply.get("message", {})]


def judge(pack: Pack, code: str, exchanges: list[Exchange]) -> Result:
    return Result(State.WORKS if len(exchanges) > 1 else State.ACCEPTED)


ORACLE = Oracle(ask, judge)
