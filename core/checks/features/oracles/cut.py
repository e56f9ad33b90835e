"""A reply that meets its token limit says so, and holds the same plain and streamed."""

from seatrial.core.checks.features.oracles.copying import Copy
from seatrial.core.checks.features.pack import Pack
from seatrial.core.checks.features.trial import Oracle, PackSender, Result, State
from seatrial.core.journal.exchange import Exchange
from seatrial.core.text import quoted
from seatrial.core.wire.ask import Ask

_QUESTION = "Reply in JSON. (ref @code)"


async def ask(sender: PackSender) -> None:
    """What is asked for is far longer than the feature's token limit: a text, a call, or a forced value."""
    pack = sender.pack
    wanted = Copy.wanted(pack, sender.code)
    schema = pack.schema(required=pack.property_names, additionalProperties=False)
    for stream in (False, True):
        ask = Ask(stream=stream, schema=None if wanted.order else schema)
        x = await sender.send(sender.body(ask, wanted.order or _QUESTION, schema if wanted.calls else None))
        if not x.ok or sender.first_only:
            return


def judge(pack: Pack, code: str, exchanges: list[Exchange]) -> Result:
    cut = [x for x in exchanges if x.usage.completion == x.intent.token_limit]
    for x in cut:
        # A short answer of the model's own may end on the very last token.
        if x.finish == "tool_calls" or (x.finish == "stop" and ends_mid_sentence(x)):
            mode = "stream" if x.intent.stream else "plain reply"
            return Result(State.ALTERED, f"the {mode} is cut at its token limit, yet ends with `{x.finish}`", x)
    if len(cut) < 2:
        return Result(State.ACCEPTED)
    plain, streamed = cut
    # Half a call is text to one parser and nothing to another.
    if not plain.intent.tools and _lacks_or_moves_text(plain, streamed):
        seen = f"the plain reply has {_parts(plain)}, and the stream {_parts(streamed)}"
        return Result(State.ALTERED, seen, streamed)
    return Result(State.WORKS)


def ends_mid_sentence(x: Exchange) -> bool:
    return not x.text.rstrip().endswith((".", "!", "?", "}"))


def _lacks_or_moves_text(plain: Exchange, streamed: Exchange) -> bool:
    """Replies that part ways are the model's affair."""
    one, other = ([_whole_characters(part) for part in (x.reasoning, x.text)] for x in (plain, streamed))
    shorter, longer = sorted(["".join(one), "".join(other)], key=len)
    return one != other and longer.startswith(shorter)


def _whole_characters(text: str) -> str:
    """The limit may fall inside one."""
    return "".join(text.split()).rstrip("\ufffd")


def _parts(x: Exchange) -> str:
    text = f"the text {quoted(x.text)}"
    return f"the reasoning {quoted(x.reasoning)} and {text}" if x.reasoning else text


ORACLE = Oracle(ask, judge)
