"""Sends a run's requests, and decides how long each may go without progress."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Literal

from seatrial.core.engine.endpoint import Endpoint
from seatrial.core.engine.flight import Flight
from seatrial.core.engine.monitor import Monitor
from seatrial.core.engine.recorder import Recorder
from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.records import Intent, Requested
from seatrial.core.wire.ask import Media
from seatrial.core.wire.transport import StartingGate
from seatrial.profiles.model import Json

Turn = Literal["shared", "alone", "now"]

_SHARED_TURNS = 4
_BASE_SECONDS = 90
_PAGE_SECONDS = 15
# The slowest server worth waiting for: a small CPU.
_SLOW_PREFILL_WORDS_PER_SECOND = 15
_SLOW_DECODE_TOKENS_PER_SECOND = 4


@dataclass(frozen=True)
class How:
    """How a request is sent, apart from what it says."""

    lane: int | None = None
    gate: StartingGate | None = None
    control_of: Exchange | None = None
    turn: Turn = "shared"
    key: str | None = None
    """In place of the profile's key."""
    seconds: float | None = None
    """An upper bound on the time without progress."""
    retry: bool = True
    during: Callable[[Flight], Coroutine[Any, Any, None]] | None = None
    """Runs beside the request, and is stopped when that ends."""


class Client:
    def __init__(self, recorder: Recorder, endpoint: Endpoint, monitor: Monitor) -> None:
        self.flights: dict[str, Flight] = {}
        self._recorder, self._endpoint, self._monitor = recorder, endpoint, monitor
        self._turns = asyncio.Semaphore(_SHARED_TURNS)
        self._queue = asyncio.Lock()
        self._last_reply = 0.0
        self._surveyed = (-1000.0, 0.0, 0)

    @asynccontextmanager
    async def turn(self, turn: Turn) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            if turn != "now":
                async with self._queue:
                    for _ in range(_SHARED_TURNS if turn == "alone" else 1):
                        await held.enter_async_context(self._turns)
            yield

    async def send(
        self,
        check: str,
        label: str,
        path: str,
        body: Json | None,
        intent: Intent | None,
        how: How,
        private: Sequence[Media] = (),
    ) -> Exchange:
        method, redactor = "GET" if body is None else "POST", self._endpoint.redactor
        headers = self._endpoint.headers(posting=body is not None, key=how.key)
        content = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        request = Requested(
            t=self._recorder.now,
            id=f"x{len(self._recorder.run.exchanges) + 1}",
            check=check,
            label=label,
            lane=how.lane,
            control_of=how.control_of.id if how.control_of else None,
            method=method,
            path=path,
            headers=redactor.headers(headers),
            body=redactor.value(_without(body, private)),
            intent=intent,
        )
        self._recorder.add(request)
        exchange = self._recorder.run.exchanges[request.id]
        flight = self.flights[request.id] = Flight(self._recorder, self._endpoint, exchange)
        beside = asyncio.create_task(how.during(flight)) if how.during else None
        try:
            encoded = self._endpoint.transport.encode(method, path, headers, content)
            await flight.fly(encoded, lambda: self._patience(exchange, how), how.gate)
        finally:
            del self.flights[request.id]
            if beside:
                beside.cancel()
        if exchange.generates and exchange.ok:
            self._last_reply = exchange.ended
        return exchange

    def cancel(self, exchange_id: str | None) -> None:
        """By hand: one exchange, or with None all that generate."""
        told = perf_counter()
        for flight in list(self.flights.values()):
            if flight.exchange.generates and exchange_id in (None, flight.exchange.id):
                flight.cancel("hand", told)

    def _patience(self, exchange: Exchange, how: How) -> tuple[float, float]:
        """Any of our requests moving counts as progress, so queueing that we caused is never a timeout."""
        chosen, since = self._recorder.run.profile.timeout, exchange.started
        seconds = chosen or _PAGE_SECONDS
        if exchange.generates:
            latest_delta, words = self._survey()
            since = max(since, latest_delta, self._last_reply)
            if not chosen:
                seconds = _BASE_SECONDS + words / _SLOW_PREFILL_WORDS_PER_SECOND + 30 * len(exchange.intent.media)
                decoding = (exchange.intent.cap or 0) / _SLOW_DECODE_TOKENS_PER_SECOND
                if not self._monitor.sees_decoding:
                    seconds += 0 if exchange.intent.stream else decoding
                elif self._monitor.progressed - since < 1000 * (seconds + 4 * decoding):  # it may be others' work
                    since = max(since, self._monitor.progressed)
        return since, min(seconds, how.seconds or seconds)

    def _survey(self) -> tuple[float, int]:
        """The latest delta and the prompt words in flight. Hundreds of lanes ask, so the answer is kept a moment."""
        if self._recorder.now - self._surveyed[0] > 50:
            exchanges = [flight.exchange for flight in self.flights.values()]
            latest = max((x.reply.delta_times[-1] for x in exchanges if x.reply.delta_times), default=0)
            self._surveyed = (self._recorder.now, latest, sum(x.intent.prompt_words for x in exchanges))
        return self._surveyed[1:]


def _without(value: Any, private: Sequence[Media]) -> Any:
    """A body with the user's own files left out. The intent keeps their hashes."""
    if not private:
        return value
    if isinstance(value, dict):
        return {name: _without(item, private) for name, item in value.items()}
    if isinstance(value, list):
        return [_without(item, private) for item in value]
    for media in private:
        if isinstance(value, str) and value.endswith(media.base64):
            return value.removesuffix(media.base64) + "[your file, in base64]"
    return value
