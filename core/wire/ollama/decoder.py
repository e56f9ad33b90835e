"""Reads a reply of Ollama's native chat API."""

from collections.abc import Iterator

from seatrial.core.wire.decoder import Decoder
from seatrial.core.wire.events import Event, TextDelta, ThinkingDelta, Usage
from seatrial.core.wire.lenient import count, string, table, tables
from seatrial.core.wire.logprobs import read_logprobs
from seatrial.profiles.model import Json


class OllamaDecoder(Decoder):
    def is_reply(self, body: Json) -> bool:
        return isinstance(body.get("message"), dict)

    def read_whole(self, body: Json) -> Iterator[Event]:
        return self.read_frame(body)

    def read_frame(self, frame: Json) -> Iterator[Event]:
        message = table(frame.get("message"))
        self.logprobs += read_logprobs(frame.get("logprobs"))
        if string(message.get("thinking")):
            self.reasoning_field = "thinking"
            yield ThinkingDelta(message["thinking"])
        if string(message.get("content")):
            yield TextDelta(message["content"])
        for call in tables(message.get("tool_calls")):
            function = table(call.get("function"))
            # Older releases give no id, and match a result to its call by name.
            start = self.start_call(call.get("id") or f"call_{self._calls}", function.get("name"))
            yield start
            yield from self.arguments(start.index, function.get("arguments") or {})
        if frame.get("done") is True:
            self.envelope = frame
            reason = string(frame.get("done_reason")) or None
            self.finish = "tool_calls" if reason == "stop" and self._calls else reason
            yield from self.end_calls()
            usage = {name: value for name, value in frame.items() if name.endswith("_count")}
            if usage:
                yield Usage(
                    prompt=count(usage.get("prompt_eval_count")),
                    completion=count(usage.get("eval_count")),
                    cached=count(usage.get("prompt_eval_cached_count")),
                    raw=usage,
                )
            yield from self.end()
