"""Reads a reply of OpenAI chat completions."""

from collections.abc import Iterator

from seatrial.core.wire.decoder import Decoder
from seatrial.core.wire.events import Event, TextDelta, ThinkingDelta, ToolCallStart, Usage
from seatrial.core.wire.lenient import count, items, string, table, tables
from seatrial.core.wire.logprobs import read_logprobs
from seatrial.profiles.model import Json

REASONING_FIELDS = ("reasoning_content", "reasoning")
# DeepSeek's and Mistral's words.
FINISH_SYNONYMS = {"aborted": "abort", "insufficient_system_resource": "abort", "model_length": "length"}


class ChatDecoder(Decoder):
    def __init__(self, asked_choices: int) -> None:
        super().__init__(asked_choices)
        self._followed_choice: int | None = None
        self._by_wire_index: dict[int, ToolCallStart] = {}
        self._last_wire_index = 0

    def is_reply(self, body: Json) -> bool:
        return any(isinstance(choice.get("message"), dict) for choice in tables(body.get("choices")))

    def read_whole(self, body: Json) -> Iterator[Event]:
        choices = tables(body["choices"])
        for index, choice in enumerate(choices):
            self._note_choice(index, table(choice.get("message")))
        message = table(choices[0].get("message"))
        yield from self._content(message)
        for call in tables(message.get("tool_calls")):
            yield from self._new_call(call, self._calls)
        yield from self._closing(body, choices[0])

    def read_frame(self, frame: Json) -> Iterator[Event]:
        choice = self._own_choice(frame)
        delta = table(choice.get("delta"))
        yield from self._content(delta)
        if "tool_calls" in delta:
            for call in tables(delta["tool_calls"]):
                yield from self._call_delta(call)
        yield from self._closing(frame, choice)
        running = table(frame.get("timings") or frame.get("usage"))
        if choice.get("token_ids"):
            self.generated = (self.generated or 0) + len(items(choice["token_ids"]))
        elif running:
            self.generated = count(running.get("predicted_n", running.get("completion_tokens")))

    def _own_choice(self, frame: Json) -> Json:
        """Where several were asked for, the one that came first."""
        own: Json = {}
        for choice in tables(frame.get("choices")):
            index = count(choice.get("index")) or 0
            self._note_choice(index, table(choice.get("delta")))
            if self._followed_choice is None:
                self._followed_choice = index
            if index == self._followed_choice or self.asked_choices == 1:
                own = own or choice
        return own

    def _note_choice(self, index: int, message: Json) -> None:
        self.choices.add(index)
        if self.asked_choices > 1:
            content = message.get("content")
            self.said_by_choice[index, "text"] += [
                string(content),
                *(string(part.get("text")) for part in tables(content)),
            ]
            for call in tables(message.get("tool_calls")):
                self.said_by_choice[index, "calls"].append(string(table(call.get("function")).get("arguments")))

    def _content(self, message: Json) -> Iterator[Event]:
        for name in REASONING_FIELDS:
            reasoning = string(message.get(name))
            if reasoning:
                self.reasoning_field = name
                yield ThinkingDelta(reasoning)
                break  # servers that send both fields repeat the same text
        if message.get("reasoning_details"):
            self.reasoning_blocks = self.reasoning_blocks or [{"reasoning_details": []}]
            self.reasoning_blocks[0]["reasoning_details"] += tables(message["reasoning_details"])
        content = message.get("content")
        if isinstance(content, list):
            yield from _parts(content)
        text = string(content) or string(message.get("refusal"))
        if text:
            yield TextDelta(text)

    def _call_delta(self, call: Json) -> Iterator[Event]:
        function = table(call.get("function"))
        wire_index = count(call.get("index"))
        known = self._by_wire_index.get(self._last_wire_index if wire_index is None else wire_index)
        if known is None or starts_another_call(call, known.id):
            yield from self._new_call(call, self._calls if wire_index is None else wire_index)
        else:
            yield from self.arguments(known.index, function.get("arguments"))

    def _new_call(self, call: Json, wire_index: int) -> Iterator[Event]:
        function = table(call.get("function"))
        start = self.start_call(call.get("id"), function.get("name"))
        self._by_wire_index[wire_index] = start
        self._last_wire_index = wire_index
        yield start
        yield from self.arguments(start.index, function.get("arguments"))

    def _closing(self, body: Json, choice: Json) -> Iterator[Event]:
        if choice.get("logprobs"):
            self.logprobs += read_logprobs(table(choice["logprobs"]).get("content"))
        if choice.get("finish_reason"):
            self.envelope = body
            self.model = string(body.get("model"))
            reason = str(choice["finish_reason"])
            self.finish = FINISH_SYNONYMS.get(reason, reason)
            yield from self.end_calls()
        usage = table(body.get("usage"))
        if usage:
            self.usage_reports += 1 if usage.get("prompt_tokens") else 0
            self.usage_alone = self.usage_alone or body.get("choices") == []
            yield _usage(usage)


def starts_another_call(call: Json, current_id: str) -> bool:
    """A new id with a name is a new call, whatever its index says."""
    new_id = current_id and string(call.get("id")) not in ("", current_id)
    return bool(new_id and table(call.get("function")).get("name"))


def _parts(content: list[object]) -> Iterator[Event]:
    """Mistral's reasoning models give their content as thinking and text parts."""
    for part in tables(content):
        thinking = part.get("thinking")
        thought = string(thinking) or "".join(string(piece.get("text")) for piece in tables(thinking))
        if thought:
            yield ThinkingDelta(thought)
        if string(part.get("text")):
            yield TextDelta(part["text"])


def _usage(raw: Json) -> Usage:
    usage = Usage(
        prompt=count(raw.get("prompt_tokens")),
        completion=count(raw.get("completion_tokens")),
        reasoning=count(
            table(raw.get("completion_tokens_details")).get("reasoning_tokens", raw.get("reasoning_tokens"))
        ),
        cached=count(table(raw.get("prompt_tokens_details")).get("cached_tokens")),
        total=count(raw.get("total_tokens")),
        raw=raw,
    )
    if usage.prompt and usage.reasoning and usage.completion is not None:
        counted_apart = usage.total == usage.prompt + usage.completion + usage.reasoning  # as xAI documents
        if counted_apart:
            usage.completion += usage.reasoning
    return usage
