"""A stored reply can be fetched and referred to, and a request that continues it counts its tokens too."""

from urllib.parse import quote

from seatrial.core.checks.features.pack import Pack
from seatrial.core.checks.features.placeholders import ABSENT
from seatrial.core.checks.features.trial import Oracle, PackSender, Result, State
from seatrial.core.journal.exchange import Exchange
from seatrial.core.text import quoted
from seatrial.core.wire import lenient
from seatrial.core.wire.ask import Ask
from seatrial.core.wire.protocols import path_of
from seatrial.core.wire.responses.decoder import text_of
from seatrial.profiles.model import Json

_WORDS = 40
_LATER_TURNS = 2
"""Some servers keep only the turn before."""
_ASK_AGAIN = "Say hello."


async def ask(sender: PackSender) -> None:
    pack = sender.pack
    ask = Ask(stream=pack.last("stream", False), visible_tokens=48)
    question = f"@words({_WORDS}). (ref @code)\n{pack.last('question', _ASK_AGAIN)}"
    first = sender.body(ask, question) | {"store": True}
    x = await sender.send(first)
    if not x.ok:
        return
    later: Json = sender.body(ask, _ASK_AGAIN) | {"store": True, "instructions": ABSENT}
    match pack.last("follow_up", "continue"):
        case "fetch":
            path = f"{path_of(pack.protocol, sender.ctx.server.base)}/{quote(x.reply.decoder.reply_id, safe='')}"
            sender.sent.append(await sender.ctx.get(sender.label, path))
        case "refer":
            output = lenient.tables(x.reply.decoder.envelope.get("output"))
            references = [{"type": "item_reference", "id": item.get("id")} for item in output]
            await sender.send(later | {"input": [*lenient.tables(first["input"]), *references, *later["input"]]})
        case "continue":
            for _ in range(_LATER_TURNS):
                results = [{"type": "function_call_output", "call_id": call.id, "output": "ok"} for call in x.calls]
                body = later | {"previous_response_id": x.reply.decoder.reply_id, "input": results or later["input"]}
                x = await sender.send(body)
                if not x.ok:
                    return


def judge(pack: Pack, code: str, exchanges: list[Exchange]) -> Result:
    earlier, later = exchanges[0], exchanges[-1]
    if not later.generates:
        return _judge_fetched(earlier, later)
    if earlier is later or not (earlier.usage.prompt and later.usage.prompt):
        return Result(State.ACCEPTED)
    seen = _miscount(earlier, later.usage.prompt - earlier.usage.prompt)
    if not seen:
        return Result(State.WORKS)
    counts = f"a turn of {earlier.usage.prompt} prompt tokens is continued by one that counts {later.usage.prompt}"
    return Result(State.IGNORED, f"{counts}, so {seen}", later)


def _miscount(earlier: Exchange, growth: int) -> str | None:
    """`instructions` hold for one turn only. Stored reasoning may take as much room as they did."""
    instructions = len(lenient.string(earlier.request.body.get("instructions")).split())
    if instructions:
        return "its `instructions` are carried over" if growth > 0 and not earlier.reasoned else None
    if growth <= -_WORDS / 2:
        return "it is left out"
    answer = len(earlier.text.split())
    return f"its answer of {answer} words is left out" if answer >= _WORDS / 2 and 0 <= growth < answer else None


def _judge_fetched(stored: Exchange, fetched: Exchange) -> Result:
    output = lenient.tables(lenient.table(lenient.parse(fetched.body)).get("output"))
    text = "".join(text_of(item.get("content")) for item in output if item.get("type") == "message")
    if text.strip() == stored.text.strip():
        return Result(State.WORKS)
    return Result(State.IGNORED, f"the answer was {quoted(stored.text)}, and is fetched as {quoted(text)}", fetched)


ORACLE = Oracle(ask, judge)
