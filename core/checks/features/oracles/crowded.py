"""A request does no harm to another in the same batch: that one is served, and its text is as exact as alone."""

from seatrial.core.checks.features.feature import QUESTION, features_of
from seatrial.core.checks.features.pack import Pack
from seatrial.core.checks.features.placeholders import filled
from seatrial.core.checks.features.trial import Oracle, PackSender, Result, State
from seatrial.core.journal.exchange import Exchange
from seatrial.core.text import quoted
from seatrial.core.wire.ask import Ask

_STORY = "Write a story about the ship @code."
_TEXT = "@code @words(11)"
_ORDER = f'Repeat this text exactly: "{_TEXT}"'
_TOKENS = 32


async def ask(sender: PackSender) -> None:
    protocol = sender.pack.protocol
    plainest = Pack([features_of(protocol)[QUESTION]], protocol)
    bystander = plainest.body(sender.ctx, Ask(stream=True, visible_tokens=_TOKENS), _ORDER)
    own = sender.body(Ask(stream=True, token_limit=_TOKENS), _STORY)
    beside, x = await sender.ctx.together(sender.send(bystander, turn="now"), sender.send(own, turn="now"))
    if beside.ok and x.ok and not _is_exact(beside, sender.code):
        await sender.send(bystander)


def _is_exact(x: Exchange, code: str) -> bool:
    return filled(_TEXT, code) in x.text


def judge(pack: Pack, code: str, exchanges: list[Exchange]) -> Result:
    copies = [x for x in exchanges if filled(_ORDER, code) in x.intent.texts]
    if copies and _is_exact(copies[0], code):
        return Result(State.WORKS)
    if len(copies) > 1 and _is_exact(copies[1], code):
        seen = f"the other request's copy is {quoted(copies[0].text)}; alone, it is exact"
        return Result(State.ALTERED, seen, copies[0])
    return Result(State.ACCEPTED)


ORACLE = Oracle(ask, judge)
