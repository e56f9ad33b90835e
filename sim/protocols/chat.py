"""OpenAI chat completions, in vLLM's dialect."""

import time
from collections.abc import Iterator

from seatrial.sim.engine import Job
from seatrial.sim.model import MODEL, Call, Frame, Json, Output, Pause, Prompt
from seatrial.sim.protocols import reading


def read(body: Json) -> Prompt:
    turns = []
    for message in reading.listed(body, "messages"):
        turn = reading.turn(message["role"], message.get("content"))
        turn.reasoning = message.get("reasoning") or message.get("reasoning_content") or ""
        turn.calls = [
            Call(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in message.get("tool_calls") or []
        ]
        turns.append(turn)
    float(body.get("temperature") or 0)
    choice, form = body.get("tool_choice") or "auto", body.get("response_format") or {}
    return Prompt(
        body["model"],
        turns,
        tools=[tool["function"] for tool in body.get("tools") or []],
        choice=choice if isinstance(choice, str) else choice["function"]["name"],
        parallel=body.get("parallel_tool_calls") is not False,
        schema=form.get("json_schema", {}).get("schema", {}) if form.get("type", "text") != "text" else None,
        stop=reading.stops(body.get("stop")),
        cap=reading.cap(body.get("max_completion_tokens"), body.get("max_tokens")),
        thinking=reading.thinks(body),
        stream=bool(body.get("stream")),
    )


def _usage(output: Output, generated: int, details: bool = True) -> Json:
    usage: Json = {
        "prompt_tokens": output.prompt_tokens,
        "completion_tokens": generated,
        "total_tokens": output.prompt_tokens + generated,
    }
    if details:
        usage["prompt_tokens_details"] = {"cached_tokens": output.cached_tokens}
        usage["completion_tokens_details"] = {"reasoning_tokens": output.reasoning_tokens}
    return usage


def _envelope(output: Output, kind: str) -> Json:
    return {"id": f"chatcmpl-{output.id}", "object": kind, "created": int(time.time()), "model": MODEL}


def _call(call: Call, arguments: str) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def whole(output: Output, job: Job) -> Json:
    message: Json = {"role": "assistant", "content": output.joined("text") or (None if output.calls else "")}
    if reasoning := output.joined("reasoning"):
        message["reasoning"] = reasoning
    if output.calls:
        message["tool_calls"] = [_call(call, output.joined("call", place)) for place, call in enumerate(output.calls)]
    tokens: list[Json] = [
        {"token": piece.text, "logprob": 0.0, "bytes": None, "top_logprobs": []} for piece in output.pieces
    ]
    logprobs = {"content": tokens} if job.body.get("logprobs") else None
    copies = min(job.body["n"], 128) if isinstance(job.body.get("n"), int) else 1
    choices = [
        {"index": i, "message": message, "logprobs": logprobs, "finish_reason": output.finish} for i in range(copies)
    ]
    return _envelope(output, "chat.completion") | {
        "choices": choices,
        "usage": _usage(output, copies * len(output.pieces)),
    }


def frames(output: Output, job: Job) -> Iterator[Frame]:
    envelope, options = _envelope(output, "chat.completion.chunk"), job.body.get("stream_options") or {}

    def chunk(delta: Json, generated: int, finish: str | None = None) -> Json:
        running = {"usage": _usage(output, generated, details=False)} if options.get("continuous_usage_stats") else {}
        return envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]} | running

    yield chunk({"role": "assistant", "content": ""}, 0)
    for generated, piece in enumerate(output.pieces, 1):
        yield Pause()
        if piece.kind == "call":
            part = {"function": {"arguments": piece.text}} if piece.text else _call(output.calls[piece.call], "")
            yield chunk({"tool_calls": [{"index": piece.call, **part}]}, generated)
        else:
            yield chunk({"content" if piece.kind == "text" else "reasoning": piece.text}, generated)
    yield chunk({}, len(output.pieces), output.finish)
    if options.get("include_usage"):
        yield envelope | {"choices": [], "usage": _usage(output, len(output.pieces))}
    yield "[DONE]"


def error(status: int, message: str) -> Json:
    kind = {400: "BadRequestError", 401: "AuthenticationError", 404: "NotFoundError"}.get(status, "InternalServerError")
    return {"error": {"message": message, "type": kind, "param": None, "code": status}}
