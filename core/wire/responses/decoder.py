"""Reads a reply of OpenAI Responses."""

from collections.abc import Iterator

from seatrial.core.wire.decoder import Decoder
from seatrial.core.wire.events import Error, Event, TextDelta, ThinkingDelta, Usage
from seatrial.core.wire.lenient import count, string, table, tables
from seatrial.core.wire.logprobs import read_logprobs
from seatrial.profiles.model import Json

CLOSING_EVENTS = ("completed", "incomplete", "failed")
_CALLS = ("function_call", "custom_tool_call")
_INCOMPLETE = {"": "length", "max_output_tokens": "length", "max_tokens": "length", "content_filter": "content_filter"}


def names_of(frame: Json) -> list[str | int]:
    """All by which an event may name its item, the surest first. Servers leave out any of them."""
    item = table(frame.get("item"))
    names = (item.get("call_id"), frame.get("item_id"), item.get("id"))
    index = count(frame.get("output_index"))
    return [*filter(None, map(string, names)), *([] if index is None else [index])]


def thought_of(item: Json) -> str:
    return text_of(item.get("content")) or text_of(item.get("summary"))


def text_of(parts: object) -> str:
    return "".join(string(part.get("text") or part.get("refusal")) for part in tables(parts))


class ResponsesDecoder(Decoder):
    def __init__(self, asked_choices: int) -> None:
        super().__init__(asked_choices)
        self._call_named: dict[str | int, int] = {}
        self._unfinished_call: int | None = None
        self._with_arguments: set[int] = set()

    def is_reply(self, body: Json) -> bool:
        return isinstance(body.get("output"), list)

    def read_whole(self, body: Json) -> Iterator[Event]:
        for item in tables(body["output"]):
            self._keep(item)
            yield from self._whole_item(item)
        yield from self._closing(body, string(body.get("status")))

    def read_frame(self, frame: Json) -> Iterator[Event]:
        kind = string(frame.get("type")).removeprefix("response.")
        item = table(frame.get("item"))
        delta = string(frame.get("delta"))
        match kind:
            case "output_text.delta" | "refusal.delta" if delta:
                if frame.get("logprobs"):
                    self.logprobs += read_logprobs(frame["logprobs"])
                yield TextDelta(delta)
            case "reasoning_text.delta" | "reasoning_summary_text.delta" | "reasoning.delta" if delta:
                yield ThinkingDelta(delta)
            case "output_item.added" if item.get("type") == "function_call":
                yield from self._new_call(frame)
            case "function_call_arguments.delta":
                yield from self._more_arguments(self._call_of(frame), frame.get("delta"))
            case "output_item.done":
                self._keep(item)
                if item.get("type") == "function_call":
                    yield from self._finish_call(frame)
                elif item.get("type") == "custom_tool_call":
                    yield from self._whole_item(item)
            case _ if kind in CLOSING_EVENTS:
                response = table(frame.get("response"))
                yield from self._closing(
                    response, response["status"] if response.get("status") in CLOSING_EVENTS else kind
                )
                yield from self.end()

    def _whole_item(self, item: Json) -> Iterator[Event]:
        text = text_of(item.get("content"))
        if item.get("type") in _CALLS:
            start = self.start_call(item.get("call_id"), item.get("name"))
            yield start
            # A custom tool takes free text, which is read as a call with one argument.
            arguments = item.get("arguments") if item["type"] == "function_call" else {"input": item.get("input")}
            yield from self.arguments(start.index, arguments)
        elif item.get("type") == "reasoning":
            if thought := thought_of(item):
                yield ThinkingDelta(thought)
        elif text:
            for part in tables(item.get("content")):
                self.logprobs += read_logprobs(part.get("logprobs"))
            yield TextDelta(text)

    def _keep(self, item: Json) -> None:
        """OpenAI ties reasoning to the items after it by their ids, so they go back together or not at all."""
        if item.get("type") == "reasoning" or self.reasoning_blocks:
            self.reasoning_blocks.append(item)
        if item.get("type") in _CALLS:
            self.call_items.append(item)

    def _new_call(self, frame: Json) -> Iterator[Event]:
        """Its arguments wait: deltas or the finished item will bring them."""
        item = frame["item"]
        start = self.start_call(item.get("call_id"), item.get("name"))
        self._call_named |= dict.fromkeys(names_of(frame), start.index)
        self._unfinished_call = start.index
        yield start

    def _finish_call(self, frame: Json) -> Iterator[Event]:
        if self._call_of(frame) is None:
            yield from self._new_call(frame)
        call = self._call_of(frame)
        if call not in self._with_arguments:
            yield from self._more_arguments(call, frame["item"].get("arguments"))
        if call == self._unfinished_call:
            self._unfinished_call = None

    def _call_of(self, frame: Json) -> int | None:
        known = (self._call_named[name] for name in names_of(frame) if name in self._call_named)
        return next(known, self._unfinished_call)

    def _more_arguments(self, call: int | None, arguments: object) -> Iterator[Event]:
        if call is not None and arguments:
            self._with_arguments.add(call)
            yield from self.arguments(call, arguments)

    def _closing(self, response: Json, status: str) -> Iterator[Event]:
        self.envelope = response
        match status:
            case "completed":
                self.finish = "tool_calls" if self._calls else "stop"
            case "incomplete":
                self.finish = _INCOMPLETE.get(string(table(response.get("incomplete_details")).get("reason")), "abort")
            case "failed":
                yield Error(string(table(response.get("error")).get("message")) or "the response failed")
        usage = table(response.get("usage"))
        if usage:
            yield Usage(
                prompt=count(usage.get("input_tokens")),
                completion=count(usage.get("output_tokens")),
                reasoning=count(table(usage.get("output_tokens_details")).get("reasoning_tokens")),
                cached=count(table(usage.get("input_tokens_details")).get("cached_tokens")),
                total=count(usage.get("total_tokens")),
                raw=usage,
            )
