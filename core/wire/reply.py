"""Adds a reply's chunks up into one message, keeping the time of each delta."""

from array import array
from dataclasses import dataclass, field
from functools import cached_property

from seatrial.core.wire import events
from seatrial.core.wire.ask import Call, Message
from seatrial.core.wire.framing import Lines
from seatrial.core.wire.protocols import ADAPTERS
from seatrial.profiles.model import Protocol


@dataclass
class Pieces:
    """Text that grows by deltas, at a constant cost for each."""

    parts: list[str] = field(default_factory=list)
    _joined: tuple[int, str] = (0, "")

    def __str__(self) -> str:
        done, text = self._joined
        if done < len(self.parts):
            self._joined = (len(self.parts), text + "".join(self.parts[done:]))
        return self._joined[1]

    def tail(self, characters: int) -> str:
        return "".join(self.parts[-characters:])[-characters:]


@dataclass
class GrowingCall:
    id: str
    name: str
    arguments: Pieces = field(default_factory=Pieces)


class Reply:
    def __init__(self, protocol: Protocol, streamed: bool) -> None:
        self.decoder = ADAPTERS[protocol].decoder()
        self.text = Pieces()
        self.reasoning = Pieces()
        self.growing_calls: list[GrowingCall] = []
        self.usage: events.Usage | None = None
        self.error: str | None = None
        self.kinds: dict[str, None] = {}
        """The kinds of event seen, in order of first appearance."""
        self.delta_times = array("d")
        """When each frame that carried text, reasoning or a call arrived."""
        self.characters = 0
        self.reasoning_counted: int | None = None
        """The server's running token count at the last reasoning delta."""
        self._streamed = streamed
        self._framing = self.decoder.framing() if streamed else None
        self._whole: list[str] = []
        self._begun = False

    def feed(self, text: str, at: float) -> None:
        if not self._begun and (text := text.removeprefix("\ufeff")).strip():
            self._begun = True
            unframed = "<" if isinstance(self._framing, Lines) else "<{"
            if text.lstrip()[0] in unframed:
                self._framing = None
        if self._framing is None:
            self._whole.append(text)
        else:
            self._read_frames(self._framing.feed(text), at)

    def close(self, at: float, complete: bool) -> None:
        if not complete:
            return  # what is left is half a frame, which says nothing about the server's framing
        if self._framing is not None:
            self._read_frames(self._framing.close(), at)
            return
        body = "".join(self._whole)
        self._whole.clear()
        self._apply(list(self.decoder.whole(body)), at)
        if self._streamed and self.decoder.ended:
            self.decoder.forgive("not-streamed", body)

    def _read_frames(self, frames: list[str], at: float) -> None:
        for frame in frames:
            self._apply(list(self.decoder.frame(frame)), at)

    def _apply(self, batch: list[events.Event], at: float) -> None:
        output = False
        for event in batch:
            self.kinds[type(event).__name__] = None
            match event:
                case events.TextDelta():
                    self.text.parts.append(event.text)
                    self.characters += len(event.text)
                case events.ThinkingDelta():
                    self.reasoning.parts.append(event.text)
                    self.characters += len(event.text)
                    self.reasoning_counted = self.decoder.generated
                case events.ToolCallStart():
                    self.growing_calls.append(GrowingCall(event.id, event.name))
                case events.ToolCallDelta():
                    self.growing_calls[event.index].arguments.parts.append(event.arguments)
                    self.characters += len(event.arguments)
                case events.Usage():
                    self.usage = event
                    continue
                case events.Error():
                    self.error = event.message
                    continue
                case _:
                    continue
            output = True
        if output:
            self.delta_times.append(at)

    @property
    def calls(self) -> list[Call]:
        return [Call(call.id, call.name, str(call.arguments)) for call in self.growing_calls]

    @cached_property
    def message(self) -> Message:
        """The finished reply as the assistant turn that a client would send back."""
        reasoning, name = self.decoder.reasoning_blocks, self.decoder.reasoning_field
        if name:
            reasoning = [*reasoning, {name: str(self.reasoning)}]
        return Message("assistant", str(self.text), calls=self.calls, reasoning=reasoning)
