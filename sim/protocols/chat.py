"""OpenAI chat completions, in vLLM's dialect."""

import time
from collections.abc import Iterator

from seatrial.sim import brain
from seatrial.sim.engine import Job
from seatrial.sim.model import MODEL, Call, Frame, Json, Output, Pause, Piece, Prompt, Turn
from seatrial.sim.protocols import reading

_MOST_CHOICES = 128


def _turn(message: Json) -> Turn:
    role = "tool" if message["role"] == "function" else message["role"]
    turn = reading.turn(role, message.get("content"))
    turn.reasoning = message.get("reasoning") or message.get("reasoning_content") or ""
    for call in message.get("tool_calls") or []:
        if call.get("type") == "custom":
            turn.calls.append(Call(call["custom"]["name"], call["custom"]["input"], call["id"]))
        else:
            turn.calls.append(Call(call["function"]["name"], call["function"]["arguments"], call["id"]))
    if message.get("function_call"):
        turn.calls.append(Call(message["function_call"]["name"], message["function_call"]["arguments"]))
    return turn


def _tool(tool: Json) -> Json:
    return reading.free_text_tool(tool["custom"]) if tool.get("type") == "custom" else tool["function"]


def _schema(form: Json) -> Json | None:
    if form.get("type", "text") == "text":
        return None
    return form.get("json_schema", {}).get("schema") or {}


def _copies(body: Json) -> int:
    copies = 1 if body.get("n") is None else body["n"]
    if not isinstance(copies, int) or copies < 1:
        raise ValueError("`n` must be a positive integer")
    return min(copies, _MOST_CHOICES)


def read(body: Json) -> Prompt:
    _copies(body)
    return Prompt(
        body["model"],
        [_turn(message) for message in reading.listed(body, "messages")],
        tools=[_tool(tool) for tool in body.get("tools") or []],
        choice=reading.choice(body.get("tool_choice")),
        allowed=reading.allowed_tools(body.get("tool_choice")),
        parallel=body.get("parallel_tool_calls") is not False,
        schema=_schema(body.get("response_format") or {}),
        stop=reading.stops(body.get("stop")),
        cap=reading.token_limit(body.get("max_completion_tokens"), body.get("max_tokens")),
        thinking=reading.thinks(body),
        stream=bool(body.get("stream")),
        sampling=reading.sampling(body),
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


def _of_choice(message: Json, index: int, job: Job) -> Json:
    if index and job.prompt.sampling.random and message.get("content"):
        return message | {"content": brain.resampled(message["content"], index)}
    return dict(message)


def whole(output: Output, job: Job) -> Json:
    message: Json = {"role": "assistant", "content": output.joined("text") or (None if output.calls else "")}
    reasoning = output.joined("reasoning")
    if reasoning:
        message["reasoning"] = reasoning
    if output.calls:
        message["tool_calls"] = [_call(call, output.joined("call", place)) for place, call in enumerate(output.calls)]
    entries = reading.logprobs(output, job)
    logprobs = {"content": entries} if entries else None
    copies = _copies(job.body)
    choices = [
        {"index": i, "message": _of_choice(message, i, job), "logprobs": logprobs, "finish_reason": output.finish}
        for i in range(copies)
    ]
    return _envelope(output, "chat.completion") | {
        "choices": choices,
        "usage": _usage(output, copies * len(output.pieces)),
    }


def frames(output: Output, job: Job) -> Iterator[Frame]:
    envelope, options = _envelope(output, "chat.completion.chunk"), job.body.get("stream_options") or {}
    copies = _copies(job.body)
    entries = reading.logprobs(output, job)

    def chunks(delta: Json, generated: int, finish: str | None = None, **more: Json) -> Iterator[Json]:
        running = {"usage": _usage(output, generated, details=False)} if options.get("continuous_usage_stats") else {}
        for index in range(copies):
            choice = {"index": index, "delta": _of_choice(delta, index, job), "finish_reason": finish, **more}
            yield envelope | {"choices": [choice]} | running

    yield from chunks({"role": "assistant", "content": ""}, 0)
    for generated, piece in enumerate(output.pieces, 1):
        yield Pause()
        more = {"logprobs": {"content": [entries[generated - 1]]}} if entries else {}
        yield from chunks(_delta(piece, output), generated, None, **more)
    yield from chunks({}, len(output.pieces), output.finish)
    if options.get("include_usage"):
        yield envelope | {"choices": [], "usage": _usage(output, copies * len(output.pieces))}
    yield "[DONE]"


def _delta(piece: Piece, output: Output) -> Json:
    if piece.kind != "call":
        return {"content" if piece.kind == "text" else "reasoning": piece.text}
    part = {"function": {"arguments": piece.text}} if piece.text else _call(output.calls[piece.call], "")
    return {"tool_calls": [{"index": piece.call, **part}]}


def error(status: int, message: str) -> Json:
    kind = {400: "BadRequestError", 401: "AuthenticationError", 404: "NotFoundError"}.get(status, "InternalServerError")
    return {"error": {"message": message, "type": kind, "param": None, "code": status}}
