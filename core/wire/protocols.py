"""The adapters by name."""

from seatrial.core.wire import chat, messages, ollama, responses
from seatrial.core.wire.adapter import Adapter
from seatrial.profiles.model import Protocol

ADAPTERS: dict[Protocol, Adapter] = {
    "chat": chat.ADAPTER,
    "responses": responses.ADAPTER,
    "messages": messages.ADAPTER,
    "ollama": ollama.ADAPTER,
}


def root_of(base: str) -> str:
    """The server's root, where health, metrics and Ollama's routes live."""
    return base.removesuffix("/v1")


def path_of(protocol: Protocol, base: str) -> str:
    route = ADAPTERS[protocol].route
    return root_of(base) + route if route.startswith("/") else f"{base}/{route}"
