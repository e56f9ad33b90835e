"""A healthy reply in each protocol, with reasoning, text and two calls, and ways to damage and to read one."""

import copy
import itertools
import json

from seatrial.core.journal import records
from seatrial.core.journal.exchange import Exchange
from seatrial.core.journal.intent import Intent

THOUGHT = ("Two ", "ports.")
TEXT = ("I will ", "look.")
CALLS = {"call_a": ('{"port": ', '"Oslo"}'), "call_b": ('{"port": ', '"Lima"}')}
CHAT_USAGE = {"prompt_tokens": 30, "completion_tokens": 20, "total_tokens": 50}


def _chat_stream():
    def chunk(*choices, **more):
        return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [*choices], **more}

    def delta(finish=None, **fields):
        return chunk({"index": 0, "delta": fields, "finish_reason": finish})

    yield delta(role="assistant", content="")
    yield from (delta(content=piece) for piece in TEXT)
    for index, (call_id, pieces) in enumerate(CALLS.items()):
        function = {"name": "tide", "arguments": ""}
        yield delta(tool_calls=[{"index": index, "id": call_id, "type": "function", "function": function}])
        yield from (delta(tool_calls=[{"index": index, "function": {"arguments": piece}}]) for piece in pieces)
    yield delta("tool_calls")
    yield chunk(usage=CHAT_USAGE)
    yield "[DONE]"


def _chat_whole():
    calls = [
        {"id": call_id, "type": "function", "function": {"name": "tide", "arguments": "".join(pieces)}}
        for call_id, pieces in CALLS.items()
    ]
    message = {"role": "assistant", "content": "".join(TEXT), "tool_calls": calls}
    choices = [{"index": 0, "message": message, "finish_reason": "tool_calls"}]
    return {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": choices, "usage": CHAT_USAGE}


def _responses_whole():
    part = {"type": "output_text", "text": "".join(TEXT), "annotations": []}
    output = [{"id": "msg", "type": "message", "role": "assistant", "status": "completed", "content": [part]}]
    for call_id, pieces in CALLS.items():
        call = {"call_id": call_id, "name": "tide", "arguments": "".join(pieces)}
        output.append({"id": f"fc_{call_id}", "type": "function_call", **call})
    usage = {"input_tokens": 30, "output_tokens": 20, "total_tokens": 50, "input_tokens_details": {"cached_tokens": 0}}
    envelope = {"id": "r", "object": "response", "created_at": 1, "model": "m"}
    return envelope | {"status": "completed", "output": output, "usage": usage}


def _responses_stream():
    numbers = itertools.count()

    def event(kind, **fields):
        return {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}

    whole = _responses_whole()
    message, *calls = whole["output"]
    yield event("created", response=whole | {"status": "in_progress", "output": [], "usage": None})
    yield event("output_item.added", output_index=0, item=message | {"content": []})
    place = {"item_id": "msg", "output_index": 0, "content_index": 0}
    yield event("content_part.added", **place, part=message["content"][0] | {"text": ""})
    yield from (event("output_text.delta", **place, delta=piece) for piece in TEXT)
    yield event("output_text.done", **place, text="".join(TEXT))
    yield event("content_part.done", **place, part=message["content"][0])
    yield event("output_item.done", output_index=0, item=message)
    for index, call in enumerate(calls, 1):
        place = {"item_id": call["id"], "output_index": index}
        yield event("output_item.added", output_index=index, item=call | {"arguments": ""})
        yield from (event("function_call_arguments.delta", **place, delta=piece) for piece in CALLS[call["call_id"]])
        yield event("function_call_arguments.done", **place, arguments=call["arguments"])
        yield event("output_item.done", output_index=index, item=call)
    yield event("completed", response=whole)


def _messages_whole():
    content = [
        {"type": "thinking", "thinking": "".join(THOUGHT), "signature": "s"},
        {"type": "text", "text": "".join(TEXT)},
        *({"type": "tool_use", "id": key, "name": "tide", "input": json.loads("".join(CALLS[key]))} for key in CALLS),
    ]
    envelope = {"id": "m", "type": "message", "role": "assistant", "model": "m"}
    return envelope | {
        "content": content,
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 30, "output_tokens": 20},
    }


def _messages_stream():
    def block(index, opening, deltas):
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}

    empty = {"content": [], "stop_reason": None, "usage": {"input_tokens": 30, "output_tokens": 1}}
    yield {"type": "message_start", "message": _messages_whole() | empty}
    thinking = [{"type": "thinking_delta", "thinking": piece} for piece in THOUGHT]
    yield from block(
        0, {"type": "thinking", "thinking": ""}, [*thinking, {"type": "signature_delta", "signature": "s"}]
    )
    yield from block(1, {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in TEXT])
    for index, (call_id, pieces) in enumerate(CALLS.items(), 2):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        yield from block(index, {"type": "tool_use", "id": call_id, "name": "tide", "input": {}}, deltas)
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 20}}
    yield {"type": "message_stop"}


def stream_of(protocol):
    """Its events, sharing no value with one another."""
    events = {"chat": _chat_stream, "responses": _responses_stream, "messages": _messages_stream}[protocol]()
    return json.loads(json.dumps(list(events)))


def whole_of(protocol):
    return copy.deepcopy({"chat": _chat_whole, "responses": _responses_whole, "messages": _messages_whole}[protocol]())


def as_sse(events, named=True):
    def framed(event):
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = f"event: {event['type']}\n" if named and event.get("type") else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    return "".join(map(framed, events))


def exchange_with(protocol, text, /, **body):
    """A finished exchange whose reply is `text`."""
    fields = {"check": "traffic", "label": "", "method": "POST", "path": "/", "headers": {}}
    body = {"stream": True, "tools": [{"name": "tide"}]} | body
    x = Exchange(records.Requested(t=0, id="x1", body=body, intent=Intent(protocol=protocol), **fields))
    kind = "text/event-stream" if body["stream"] and protocol != "ollama" else "application/json"
    x.apply(records.Responded(t=1, id="x1", status=200, headers={"content-type": kind}))
    x.apply(records.Chunk(t=2, id="x1", text=text))
    x.apply(records.Closed(t=3, id="x1"))
    return x


def paths_in(value, path=()):
    """Of every field, at any depth."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield (*path, name)
            yield from paths_in(item, (*path, name))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from paths_in(item, (*path, position))


def holder_of(value, path):
    for step in path[:-1]:
        value = value[step]
    return value
