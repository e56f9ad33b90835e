"""The part of a server that is no protocol: slots, the prefix cache, token limits and metrics."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace

from seatrial.sim.model import MODEL, Answer, Json, Output, Piece, Prompt, tokenize

_BLOCK_CHARACTERS = 256
_MOST_BLOCKS = 100_000


@dataclass(frozen=True)
class Config:
    slots: int | None = None
    api_key: str | None = None
    ttft_ms: float = 10
    itl_ms: float = 1
    context: int = 32_768
    faults: tuple[str, ...] = ()


class Engine:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.running = self.waiting = 0
        self.generated = self.preempted = self.cache_queries = self.cache_hits = 0
        self.memory: Json = {}
        """For faults that need to remember."""
        self._slots = asyncio.Semaphore(config.slots) if config.slots else nullcontext()
        self._blocks: set[int] = set()
        self._started = time.time()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        self.waiting += 1
        try:
            await self._slots.__aenter__()
        finally:
            self.waiting -= 1
        self.running += 1
        try:
            yield
        finally:
            self.running -= 1
            await self._slots.__aexit__(None, None, None)

    def cached_share(self, prompt: Prompt) -> float:
        """How much of the prompt an earlier one began with. It is then in the cache itself."""
        text, chain, found = prompt.rendered(), 0, 0
        if len(self._blocks) > _MOST_BLOCKS:
            self._blocks.clear()
        for end in range(_BLOCK_CHARACTERS, len(text), _BLOCK_CHARACTERS):
            chain = hash((chain, text[end - _BLOCK_CHARACTERS : end]))
            found = end if chain in self._blocks else found
            self._blocks.add(chain)
        return found / len(text)

    def metrics(self) -> str:
        values = {
            "num_requests_running": self.running,
            "num_requests_waiting": self.waiting,
            "kv_cache_usage_perc": min(1, self.running / 64),
            "generation_tokens_total": self.generated,
            "num_preemptions_total": self.preempted,
            "prefix_cache_queries_total": self.cache_queries,
            "prefix_cache_hits_total": self.cache_hits,
        }
        lines = [f'vllm:{name}{{engine="0",model_name="{MODEL}"}} {float(value)}' for name, value in values.items()]
        return "\n".join([*lines, f"process_start_time_seconds {self._started}", ""])


@dataclass
class Job:
    """One request, as a fault sees it."""

    engine: Engine
    protocol: str
    body: Json
    prompt: Prompt = field(default_factory=lambda: Prompt("", []))
    cached_tokens: int = 0
    tokens_left: int = 0


def generate(answer: Answer, job: Job, prompt_tokens: int) -> Output:
    """The answer token by token, ended by a stop sequence, the cap or the context."""
    prompt, text = job.prompt, answer.text
    stop = min((stop for stop in prompt.stop if stop and stop in text), key=text.find, default=None)
    pieces = [Piece("reasoning", token) for token in tokenize(answer.reasoning)]
    pieces += [Piece("text", token) for token in tokenize(text.partition(stop)[0] if stop else text)]
    for place, call in enumerate(answer.calls):
        pieces += [Piece("call", token, place) for token in ["", *tokenize(call.arguments)]]  # first comes its name
    pieces += [Piece("text", token) for token in tokenize(answer.afterword)]
    cap = prompt.cap or job.engine.config.context - prompt_tokens
    begun = len({piece.call for piece in pieces[:cap] if piece.kind == "call"})
    calls = [replace(call, id=call.id or f"call_{secrets.token_hex(8)}") for call in answer.calls[:begun]]
    finish = "length" if len(pieces) > cap else "tool_calls" if calls else "stop"
    return Output(secrets.token_hex(8), pieces[:cap], calls, finish, prompt_tokens, job.cached_tokens, stop)
