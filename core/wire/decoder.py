"""Turns a reply's JSON into events, forgiving all that it can. The grammar records what there was to forgive."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator

from seatrial.core.wire.events import Done, Event, ToolCallDelta, ToolCallEnd, ToolCallStart
from seatrial.core.wire.lenient import string
from seatrial.core.wire.logprobs import TokenLogprob
from seatrial.profiles.model import Json


class Decoder(ABC):
    def __init__(self, asked_choices: int) -> None:
        self.asked_choices = asked_choices
        self.finish: str | None = None
        """In the chat protocol's words."""
        self.stop_reason = ""
        """On Messages, in that protocol's own word."""
        self.stop_sequence = ""
        """On Messages, the one that was met."""
        self.envelope: Json = {}
        """A plain reply's body. Of a stream, the part with the reply's id: its response, message or last chunk."""
        self.usage_reports = 0
        """On chat, the chunks that count prompt tokens."""
        self.usage_alone = False
        """On chat, one of them has no choice."""
        self.call_items: list[Json] = []
        """On Responses: each finished call as it came, with its type and namespace."""
        self.ended = False
        self.model = ""
        self.choices: set[int] = set()
        """The indexes seen, in a protocol that has choices. Only the first choice becomes events."""
        self.said_by_choice: dict[tuple[int, str], list[str]] = defaultdict(list)
        """Where several were asked for: the pieces of each one's `text`, and of the arguments of its `calls`."""
        self.reasoning_field: str | None = None
        self.reasoning_blocks: list[Json] = []
        self.generated: int | None = None
        """Tokens so far, where the server counts them in each chunk."""
        self.logprobs: list[TokenLogprob] = []
        self._calls = 0
        self._open_calls: list[int] = []

    @property
    def reply_id(self) -> str:
        return string(self.envelope.get("id"))

    @abstractmethod
    def is_reply(self, body: Json) -> bool: ...

    @abstractmethod
    def read_frame(self, frame: Json) -> Iterator[Event]: ...

    @abstractmethod
    def read_whole(self, body: Json) -> Iterator[Event]: ...

    def start_call(self, call_id: object, name: object) -> ToolCallStart:
        start = ToolCallStart(self._calls, string(call_id), string(name))
        self._open_calls.append(start.index)
        self._calls += 1
        return start

    def arguments(self, index: int, value: object) -> Iterator[Event]:
        """A piece of JSON text, or the whole as a value."""
        if value is not None and not isinstance(value, str):
            value = json.dumps(value, ensure_ascii=False)
        if value:
            yield ToolCallDelta(index, value)

    def end_calls(self) -> Iterator[Event]:
        yield from map(ToolCallEnd, self._open_calls)
        self._open_calls.clear()

    def end(self) -> Iterator[Event]:
        yield from self.end_calls()
        if not self.ended:
            self.ended = True
            yield Done()
