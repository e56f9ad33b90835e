"""Reads a reply of Anthropic Messages."""

from collections.abc import Iterator

from seatrial.core.wire.decoder import Decoder
from seatrial.core.wire.events import Event, TextDelta, ThinkingDelta, Usage
from seatrial.core.wire.lenient import count, string, table, tables
from seatrial.profiles.model import Json

FINISH_BY_STOP_REASON = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "pause_turn": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
    "schema_enforcement_failed": "error",
}


class MessagesDecoder(Decoder):
    def __init__(self, asked_choices: int) -> None:
        super().__init__(asked_choices)
        self._usage: Json = {}
        self._call_of_block: dict[int | None, int] = {}
        self._opening_input: dict[int, object] = {}
        """By call. It stands unless deltas follow."""
        self._thinking: list[str] = []

    def is_reply(self, body: Json) -> bool:
        """Ollama gives an empty reply null for its content."""
        return isinstance(body.get("content"), list) or (body.get("content") is None and bool(body.get("stop_reason")))

    def read_whole(self, body: Json) -> Iterator[Event]:
        self.envelope = body
        for position, block in enumerate(tables(body.get("content"))):
            yield from self._open(position, block)
            yield from self._close()
        yield from self._closing(body, body.get("usage"))

    def read_frame(self, frame: Json) -> Iterator[Event]:
        position = count(frame.get("index"))
        match frame.get("type"):
            case "content_block_delta":
                yield from self._grow(position, table(frame.get("delta")))
            case "message_start":
                self.envelope = table(frame.get("message"))
                self._usage = dict(table(self.envelope.get("usage")))
            case "content_block_start":
                yield from self._open(position, table(frame.get("content_block")))
            case "content_block_stop":
                yield from self._close(self._call_of_block.get(position, -1))
            case "message_delta":
                yield from self._close()
                yield from self._closing(table(frame.get("delta")), frame.get("usage"))
            case "message_stop":
                yield from self.end()

    def _open(self, position: int | None, block: Json) -> Iterator[Event]:
        self._call_of_block.pop(position, None)
        if block.get("type") in ("thinking", "redacted_thinking"):
            self._keep_thinking()
            self.reasoning_blocks.append(dict(block))
        if block.get("type") != "tool_use":
            yield from self._grow(position, block)
            return
        start = self.start_call(block.get("id"), block.get("name"))
        self._call_of_block[position] = start.index
        self._opening_input[start.index] = block.get("input") or {}
        yield start

    def _grow(self, position: int | None, delta: Json) -> Iterator[Event]:
        if string(delta.get("text")):
            yield TextDelta(delta["text"])
        if string(delta.get("thinking")):
            self._thinking.append(delta["thinking"])
            yield ThinkingDelta(delta["thinking"])
        if delta.get("type") == "signature_delta" and self.reasoning_blocks:
            self.reasoning_blocks[-1]["signature"] = delta.get("signature")
        if delta.get("partial_json") and position in self._call_of_block:
            call = self._call_of_block[position]
            self._opening_input.pop(call, None)
            yield from self.arguments(call, delta["partial_json"])

    def _close(self, call: int | None = None) -> Iterator[Event]:
        """One call's block, or with None every block."""
        self._keep_thinking()
        for index in list(self._opening_input):
            if call in (None, index):
                yield from self.arguments(index, self._opening_input.pop(index))

    def _keep_thinking(self) -> None:
        if self._thinking and self.reasoning_blocks:
            self.reasoning_blocks[-1]["thinking"] = "".join(self._thinking)
        self._thinking = []

    def _closing(self, fields: Json, usage: object) -> Iterator[Event]:
        reason = string(fields.get("stop_reason"))
        if reason:
            self.stop_reason = reason
            self.stop_sequence = string(fields.get("stop_sequence"))
            self.finish = FINISH_BY_STOP_REASON.get(reason, reason)
        yield from self.end_calls()
        self._usage |= {name: value for name, value in table(usage).items() if value is not None}
        if self._usage:
            yield _usage(dict(self._usage))


def _usage(raw: Json) -> Usage:
    prompt = count(raw.get("input_tokens"))
    cached = count(raw.get("cache_read_input_tokens"))
    if prompt is not None:  # here it counts only what was not in the cache
        prompt += (cached or 0) + (count(raw.get("cache_creation_input_tokens")) or 0)
    return Usage(
        prompt=prompt,
        completion=count(raw.get("output_tokens")),
        reasoning=count(table(raw.get("output_tokens_details")).get("thinking_tokens")),
        cached=cached,
        raw=raw,
    )
