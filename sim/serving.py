"""One generation request, from its body to its last byte, with each stage open to faults."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from time import monotonic

from aiohttp import web

from seatrial.sim import brain
from seatrial.sim.engine import Engine, Job, generate
from seatrial.sim.faults.registry import apply
from seatrial.sim.model import MODEL, Answer, Frame, Output, Pause, Refusal
from seatrial.sim.protocols import PROTOCOLS, responses

MALFORMED = (KeyError, TypeError, ValueError, AttributeError, IndexError, RecursionError)
"""What reading a body of the wrong shape raises."""


async def serve(engine: Engine, name: str, request: web.Request) -> web.StreamResponse:
    protocol, job = PROTOCOLS[name], Job(engine, name, {})
    try:
        prompt_tokens, answer = _read(job, await request.read())
        response = None
        if job.prompt.stream:  # as vLLM does, it sends the headers while the request is still queued
            response = web.StreamResponse()
            response.content_type = "application/x-ndjson" if name == "ollama" else "text/event-stream"
            await response.prepare(request)
        async with engine.slot():
            output = await _prefill(job, prompt_tokens, answer)
            if response is None:
                async for _ in _paced([Pause(10)] * (job.tokens_left // 10) + [Pause(job.tokens_left % 10)], job):
                    pass
                return web.json_response(apply("whole", protocol.whole(output, job), job))
            async for chunk in apply("bytes", _paced(apply("frames", protocol.frames(output, job), job), job), job):
                await response.write(chunk)
            return response
    except Refusal as refusal:
        return web.json_response(protocol.error(refusal.status, str(refusal)), status=refusal.status)
    except asyncio.CancelledError, ConnectionError:
        apply("disconnect", None, job)
        raise asyncio.CancelledError from None


def _read(job: Job, raw: bytes) -> tuple[int, Answer]:
    """Fills in the job's body and prompt, and returns the prompt's tokens and its answer."""
    try:
        job.body = apply("body", json.loads(raw), job)
        if job.protocol == "responses":
            job.body = responses.with_earlier_turns(job)
        job.prompt = PROTOCOLS[job.protocol].read(job.body)
        job.prompt = prompt = apply("prompt", job.prompt, job)
        tokens, answer = prompt.tokens, brain.answer(prompt)
    except MALFORMED as error:
        raise Refusal(400, f"The request is malformed: {type(error).__name__}: {error}") from None
    if prompt.model != MODEL:
        raise Refusal(404, f"The model `{prompt.model}` does not exist.")
    context = job.engine.config.context
    if tokens >= context:
        raise Refusal(400, f"This model's maximum context length is {context} tokens, and the request needs more.")
    if prompt.cap:  # as llama.cpp does: agents ask for a limit that leaves no room for their prompt
        prompt.cap = min(prompt.cap, context - tokens)
    return tokens, answer


async def _prefill(job: Job, prompt_tokens: int, answer: Answer) -> Output:
    engine, began = job.engine, monotonic()
    job.cached_tokens = int(engine.cached_share(job.prompt) * prompt_tokens)
    output = apply("output", generate(apply("answer", answer, job), job, prompt_tokens), job)
    engine.cache_queries += prompt_tokens
    engine.cache_hits += output.cached_tokens
    job.tokens_left = len(output.pieces)
    await asyncio.sleep((engine.config.ttft_ms - engine.config.itl_ms) / 1000 - (monotonic() - began))
    return output


async def _paced(frames: Iterable[Frame], job: Job) -> AsyncIterator[bytes]:
    engine, due = job.engine, monotonic()
    for frame in frames:
        if isinstance(frame, Pause):
            step = frame.seconds + frame.tokens * engine.config.itl_ms / 1000
            due = max(due + step, monotonic())  # a real engine does not make up for lost time in a burst
            await asyncio.sleep(due - monotonic())
            engine.generated += frame.tokens
            job.tokens_left -= frame.tokens
            continue
        data = frame if isinstance(frame, str) else json.dumps(frame, ensure_ascii=False)
        event = f"event: {frame['type']}\n" if isinstance(frame, dict) and "type" in frame else ""
        yield (f"{data}\n" if job.protocol == "ollama" else f"{event}data: {data}\n\n").encode()
