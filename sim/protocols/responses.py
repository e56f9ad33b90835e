"""OpenAI Responses."""

import time
from collections.abc import Iterator

from seatrial.sim.engine import Engine, Job
from seatrial.sim.model import MODEL, Call, Frame, Json, Output, Pause, Prompt, Refusal, Turn
from seatrial.sim.protocols import reading

_MOST_STORED = 200
_PASSED_OVER = ("_call", "_output", "additional_tools", "compaction")
"""Endings of the types of items that only OpenAI's own models can read."""
_EVENTS = {"reasoning": "reasoning_text", "text": "output_text", "call": "function_call_arguments"}


def _add(item: Json, turns: list[Turn]) -> None:
    kind = item.get("type", "message")
    if kind in ("reasoning", "function_call", "custom_tool_call") and not (turns and turns[-1].role == "assistant"):
        turns.append(Turn("assistant"))
    match kind:
        case "message":
            turns.append(reading.turn(item["role"], item["content"]))
        case "reasoning":
            turns[-1].reasoning = reading.turn("assistant", item.get("content") or item.get("summary")).text
        case "function_call":
            turns[-1].calls.append(Call(item["name"], item["arguments"], item["call_id"]))
        case "custom_tool_call":
            turns[-1].calls.append(Call(item["name"], item["input"], item["call_id"]))
        case "function_call_output" | "custom_tool_call_output":
            turns.append(reading.turn("tool", item["output"]))
        case _ if not kind.endswith(_PASSED_OVER):
            raise ValueError(f"unknown input item {kind!r}")


def _functions(tools: list[Json]) -> Iterator[Json]:
    """OpenAI's own tools, such as web search, are left out."""
    for tool in tools:
        match tool.get("type", "function"):
            case "function":
                yield {
                    "name": tool["name"],
                    "description": tool.get("description"),
                    "parameters": tool.get("parameters"),
                }
            case "custom":
                yield reading.free_text_tool(tool) | {"free_text": True}
            case "namespace":
                yield from (inner | {"namespace": tool["name"]} for inner in _functions(tool["tools"]))


def with_earlier_turns(job: Job) -> Json:
    """Puts the conversation that `previous_response_id` names before the input, and items in place of references."""
    body = job.body
    items = [
        _referred(item["id"], job) if item.get("type") == "item_reference" else item for item in _input_items(body)
    ]
    if body.get("previous_response_id") is not None:
        earlier, response = stored(body["previous_response_id"], job.engine)
        items = [*earlier, *response["output"], *items]
    return body | {"input": items}


def stored(name: str, engine: Engine) -> tuple[list[Json], Json]:
    """A response, after its input."""
    if name not in _store_of(engine):
        raise Refusal(404, f"No stored response has the id {name!r}.")
    return _store_of(engine)[name]


def _referred(name: str, job: Job) -> Json:
    for _, response in _store_of(job.engine).values():
        for item in response["output"]:
            if item["id"] == name:
                return dict(item)
    raise Refusal(404, f"No stored item has the id {name!r}.")


def _input_items(body: Json) -> list[Json]:
    if isinstance(body["input"], str):
        return [{"role": "user", "content": body["input"]}]
    return reading.listed(body, "input")


def _store_of(engine: Engine) -> dict[str, tuple[list[Json], Json]]:
    store: dict[str, tuple[list[Json], Json]] = engine.memory.setdefault("responses", {})
    return store


def _store(response: Json, job: Job) -> None:
    store = _store_of(job.engine)
    if job.body.get("store") is not False:
        store[response["id"]] = _input_items(job.body), response
    if len(store) > _MOST_STORED:
        del store[next(iter(store))]


def read(body: Json) -> Prompt:
    turns = [Turn("system", body["instructions"])] if body.get("instructions") else []
    for item in _input_items(body):
        _add(item, turns)
    form = (body.get("text") or {}).get("format") or {}
    return Prompt(
        body["model"],
        turns,
        tools=list(_functions(body.get("tools") or [])),
        choice=reading.choice(body.get("tool_choice")),
        allowed=reading.allowed_tools(body.get("tool_choice")),
        parallel=body.get("parallel_tool_calls") is not False,
        schema=form.get("schema", {}) if form.get("type", "text") != "text" else None,
        cap=reading.token_limit(body.get("max_output_tokens")),
        thinking=reading.thinks(body),
        stream=bool(body.get("stream")),
        sampling=reading.sampling(body),
    )


def _part(kind: str, text: str) -> Json:
    return {"type": _EVENTS[kind], "text": text} | ({"annotations": []} if kind == "text" else {})


def _item(output: Output, kind: str, place: int, done: bool) -> Json:
    text = output.joined(kind, place) if done else ""
    last = output.pieces[-1]
    ending = "incomplete" if output.finish == "length" and (kind, place) == (last.kind, last.call) else "completed"
    common = {"id": f"{kind}_{output.id}_{place}", "status": ending if done else "in_progress"}
    if kind == "call":
        call = output.calls[place]
        if call.free_text:
            return common | {"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": text}
        if call.namespace:
            common["namespace"] = call.namespace
        return common | {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": text}
    own: Json = (
        {"type": "reasoning", "summary": []} if kind == "reasoning" else {"type": "message", "role": "assistant"}
    )
    return common | own | {"content": [_part(kind, text)] if done else []}


def _text_logprobs(output: Output, job: Job) -> list[Json]:
    pairs = zip(output.pieces, reading.logprobs(output, job), strict=False)
    return [entry for piece, entry in pairs if piece.kind == "text"]


def _items(output: Output, job: Job) -> list[Json]:
    items = [_item(output, kind, place, done=True) for kind, place, _ in reading.blocks(output)]
    entries = _text_logprobs(output, job)
    for item in items:
        if entries and item["type"] == "message":
            item["content"][0]["logprobs"] = entries
    return items


def whole(output: Output, job: Job) -> Json:
    cut = output.finish == "length"
    response = {
        "id": f"resp_{output.id}",
        "object": "response",
        "created_at": int(time.time()),
        "model": MODEL,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": _items(output, job),
        "parallel_tool_calls": job.prompt.parallel,
        "tool_choice": job.body.get("tool_choice", "auto"),
        "tools": job.body.get("tools", []),
        "usage": {
            "input_tokens": output.prompt_tokens,
            "input_tokens_details": {"cached_tokens": output.cached_tokens},
            "output_tokens": len(output.pieces),
            "output_tokens_details": {"reasoning_tokens": output.reasoning_tokens},
            "total_tokens": output.prompt_tokens + len(output.pieces),
        },
    }
    _store(response, job)
    return response


def frames(output: Output, job: Job) -> Iterator[Frame]:
    numbers = iter(range(2**31))

    def event(kind: str, **fields: object) -> Json:
        return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

    final = whole(output, job)
    entries = _text_logprobs(output, job)
    yield event("created", response=final | {"status": "in_progress", "output": [], "usage": None})
    for position, (kind, place, pieces) in enumerate(reading.blocks(output)):
        item, text = _item(output, kind, place, done=False), output.joined(kind, place)
        where: Json = {"item_id": item["id"], "output_index": position} | (
            {} if kind == "call" else {"content_index": 0}
        )
        name, field = _EVENTS[kind], "arguments" if kind == "call" else "text"
        if item["type"] == "custom_tool_call":
            name, field = "custom_tool_call_input", "input"
        yield event("output_item.added", output_index=position, item=item)
        if kind == "text":
            yield event("content_part.added", **where, part=_part(kind, ""))
        for number, piece in enumerate(pieces):
            yield Pause()
            extra = {"logprobs": entries[number : number + 1]} if kind == "text" else {}
            yield event(f"{name}.delta", **where, **extra, delta=piece.text)
        extra = {"logprobs": entries} if kind == "text" else {}
        yield event(f"{name}.done", **where, **extra, **{field: text})
        if kind == "text":
            yield event("content_part.done", **where, part=_part(kind, text))
        yield event("output_item.done", output_index=position, item=_item(output, kind, place, done=True))
    yield event(final["status"], response=final)
