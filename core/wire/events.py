"""The one event model that every protocol is read into."""

from dataclasses import dataclass, field

from seatrial.profiles.model import Json


@dataclass(slots=True)
class TextDelta:
    text: str


@dataclass(slots=True)
class ThinkingDelta:
    text: str


@dataclass(slots=True)
class ToolCallStart:
    index: int
    id: str
    name: str


@dataclass(slots=True)
class ToolCallDelta:
    index: int
    arguments: str


@dataclass(slots=True)
class ToolCallEnd:
    index: int


@dataclass(slots=True)
class Usage:
    """`prompt` includes `cached`, and `completion` includes `reasoning`, whatever the protocol does."""

    prompt: int | None = None
    completion: int | None = None
    reasoning: int | None = None
    cached: int | None = None
    total: int | None = None
    raw: Json = field(default_factory=dict)


@dataclass(slots=True)
class Error:
    message: str


@dataclass(slots=True)
class Done:
    """The protocol's end marker, or the end of a plain reply."""


Event = TextDelta | ThinkingDelta | ToolCallStart | ToolCallDelta | ToolCallEnd | Usage | Error | Done
