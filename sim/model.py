"""What passes through the simulator: a prompt, the answer to it, and that answer as tokens."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]

MODEL = "seatrial-sim"
_TOKEN = re.compile(r"\s*[A-Za-z0-9_]{1,10}|\s*\S|\s+")


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(text)


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Call:
    name: str
    arguments: str
    id: str = ""


@dataclass
class Turn:
    role: str
    text: str = ""
    images: list[bytes] = field(default_factory=list)
    videos: list[bytes] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""


@dataclass
class Prompt:
    model: str
    turns: list[Turn]
    tools: list[Json] = field(default_factory=list)
    """Each with `name`, `description` and `parameters`."""
    choice: str = "auto"
    parallel: bool = True
    schema: Json | None = None
    stop: list[str] = field(default_factory=list)
    cap: int | None = None
    thinking: bool = True
    stream: bool = False

    def rendered(self) -> str:
        """As a chat template would lay it out. Media count apart."""
        turns = (f"<{t.role}> {t.text}{''.join(f' {c.name} {c.arguments}' for c in t.calls)}" for t in self.turns)
        return "\n".join([*map(json.dumps, self.tools), *turns])

    @property
    def tokens(self) -> int:
        return len(tokenize(self.rendered())) + sum(64 * len(t.images) + 256 * len(t.videos) for t in self.turns)


@dataclass
class Answer:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""


@dataclass
class Piece:
    kind: Literal["reasoning", "text", "call"]
    text: str
    call: int = 0


@dataclass
class Output:
    id: str
    pieces: list[Piece]
    calls: list[Call]
    finish: str
    prompt_tokens: int
    cached_tokens: int
    stopped_at: str | None = None

    def joined(self, kind: str, call: int = 0) -> str:
        return "".join(piece.text for piece in self.pieces if piece.kind == kind and piece.call == call)

    @property
    def reasoning_tokens(self) -> int:
        return sum(piece.kind == "reasoning" for piece in self.pieces)


@dataclass(frozen=True)
class Pause:
    """Stands between frames for the time that generating takes."""

    tokens: int = 1
    seconds: float = 0


Frame = Json | str | Pause
