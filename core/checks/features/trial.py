"""One pack, tried once: what the journal keeps of it, and how its requests are sent."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from seatrial.core.checks.features.pack import Pack
from seatrial.core.checks.features.placeholders import filled
from seatrial.core.journal.exchange import Exchange
from seatrial.core.journal.intent import Expect
from seatrial.core.probing.context import CheckContext
from seatrial.core.stored import Stored
from seatrial.core.wire.ask import Ask
from seatrial.core.wire.keep_alive import KeepAlive
from seatrial.profiles.model import Json, Protocol


class State(StrEnum):
    WORKS = "works"
    ACCEPTED = "accepted"
    """It was served, and this model's reply can show no more."""
    UNANSWERED = "unanswered"
    TOO_LONG = "too long"
    REFUSED = "refused"
    CRASHED = "crashed"
    KILLED = "killed"
    DROPPED = "dropped"
    DOUBLED = "doubled"
    IGNORED = "ignored"
    ALTERED = "altered"
    MISCOPIED = "miscopied"
    """Wrong, with no proof of whose fault it is. Only a model that never slips makes it the server's."""

    @property
    def served(self) -> bool:
        return self not in (State.UNANSWERED, State.TOO_LONG, State.REFUSED, State.CRASHED, State.KILLED)


ROUNDS = {
    State.KILLED: 1,
    State.REFUSED: 1,
    State.CRASHED: 2,
    State.DROPPED: 1,
    State.DOUBLED: 2,
    State.IGNORED: 1,
    State.ALTERED: 3,
    State.MISCOPIED: 3,
}
"""The states that are faults, and in how many trials of the same features each must show."""
BY_CHANCE = (State.ALTERED, State.MISCOPIED)
"""A model that slips at random can bring these about."""
ROUNDS_AGAINST_CHANCE = 8


@dataclass(frozen=True)
class Result:
    state: State
    seen: str = ""
    exchange: Exchange | None = None
    """The one that shows it."""
    slip: bool = False
    """The model itself was shown to copy wrongly."""


class Trial(Stored):
    """Noted under the label of its exchanges before they are sent, so that it is known of a server that dies too."""

    protocol: Protocol
    features: list[str]
    code: str


class PackSender:
    """Sends the requests of one trial."""

    def __init__(self, ctx: CheckContext, pack: Pack, connection: KeepAlive, first_only: bool) -> None:
        self.ctx = ctx
        self.pack = pack
        self.connection = connection
        self.first_only = first_only
        """All that is wanted shows in the first request: whether it is served."""
        self.code = ctx.code()
        leaves = pack.leaves
        subject = leaves[0].id if len(leaves) == 1 else f"{len(pack.features)} features"
        self.label = f"{subject}, trial {len(ctx.attempt.notes) + 1}"
        self.trial = Trial(protocol=pack.protocol, features=pack.ids, code=self.code)
        self.sent: list[Exchange] = []
        ctx.note(self.label, self.trial.model_dump())

    def body(self, ask: Ask, question: str, parameters: Json | None = None) -> Json:
        return self.pack.body(self.ctx, ask, question, parameters)

    async def send(self, body: Json, short: bool = False, **how: Any) -> Exchange:
        ask = Ask(body=filled(body, self.code, short), protocol=self.pack.protocol)
        expect = Expect(refusal="required" if self.pack.last("support") == "invalid" else "allowed")
        self.sent.append(await self.ctx.ask(self.label, ask, expect, **self.pack.merged("send"), **how))
        return self.sent[-1]


@dataclass(frozen=True)
class Oracle:
    """A way to try a pack whose verdict holds for any model."""

    ask: Callable[[PackSender], Awaitable[None]]
    judge: Callable[[Pack, str, list[Exchange]], Result]
    """From the pack, the trial's code and its exchanges, all of which were served."""
    most_features: int = 1
