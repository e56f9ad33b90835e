"""The four protocols, from the server's side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from seatrial.sim.engine import Job
from seatrial.sim.model import Frame, Json, Output, Prompt
from seatrial.sim.protocols import chat, messages, ollama, responses


@dataclass(frozen=True)
class Protocol:
    path: str
    read: Callable[[Json], Prompt]
    whole: Callable[[Output, Job], Json]
    frames: Callable[[Output, Job], Iterator[Frame]]
    error: Callable[[int, str], Json]


PROTOCOLS = {
    "chat": Protocol("/v1/chat/completions", chat.read, chat.whole, chat.frames, chat.error),
    "responses": Protocol("/v1/responses", responses.read, responses.whole, responses.frames, chat.error),
    "messages": Protocol("/v1/messages", messages.read, messages.whole, messages.frames, messages.error),
    "ollama": Protocol("/api/chat", ollama.read, ollama.whole, ollama.frames, ollama.error),
}
