"""Faults of scheduling, caching and cancelling."""

import asyncio
from dataclasses import replace

from seatrial.sim.engine import Config, Job
from seatrial.sim.faults.configuration import NOISE
from seatrial.sim.faults.registry import fault
from seatrial.sim.model import Answer, Output, Prompt, Refusal

_CROWD = 8


@fault("requests-serialised", "config")
def one_slot(config: Config) -> Config:
    return replace(config, slots=1)


@fault("garbage-under-load", "answer")
def garbage_under_load(answer: Answer, job: Job) -> Answer:
    return NOISE if job.engine.running > _CROWD else answer


@fault("cross-request-leak", "answer")
def cross_request_leak(answer: Answer, job: Job) -> Answer:
    neighbour: Answer = job.engine.memory.get("neighbour", answer)
    job.engine.memory["neighbour"] = answer
    return neighbour if job.engine.running == _CROWD else answer


@fault("prefix-cache-corruption", "answer")
def prefix_cache_corruption(answer: Answer, job: Job) -> Answer:
    return Answer("The wall went past the old rain.") if job.cached_tokens > 2000 and not job.prompt.tools else answer


@fault("prefix-cache-off", "output")
def prefix_cache_off(output: Output, job: Job) -> Output:
    return replace(output, cached_tokens=0)


@fault("image-cache-reused", "prompt")
def image_cache_reused(prompt: Prompt, job: Job) -> Prompt:
    last = prompt.turns[-1]
    images = (
        job.engine.memory.setdefault(last.text, last.images) if last.images and "colour" in last.text else last.images
    )
    return replace(prompt, turns=[*prompt.turns[:-1], replace(last, images=images)])


@fault("cancel-ignored", "disconnect")
def cancel_ignored(nothing: None, job: Job) -> None:
    async def keep_generating() -> None:
        async with job.engine.slot():
            for _ in range(0, job.tokens_left, 10):
                await asyncio.sleep(job.engine.config.itl_ms / 100)
                job.engine.generated += 10

    job.engine.memory[f"abandoned {id(job)}"] = asyncio.create_task(keep_generating())


@fault("cancel-kills-server", "disconnect")
def cancel_kills(nothing: None, job: Job) -> None:
    job.engine.memory["dead"] = True


@fault("cancel-kills-server", "prompt")
def dead_after_cancel(prompt: Prompt, job: Job) -> Prompt:
    if job.engine.memory.get("dead"):
        raise Refusal(500, "The engine is dead.")
    return prompt


@fault("server-died", "prompt")
def dies_under_load(prompt: Prompt, job: Job) -> Prompt:
    job.engine.memory["dead"] = job.engine.memory.get("dead") or job.engine.running >= _CROWD
    return dead_after_cancel(prompt, job)
