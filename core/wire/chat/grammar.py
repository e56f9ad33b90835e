"""The rules of a chat completion, plain and streamed."""

from dataclasses import dataclass, field

from seatrial.core.wire.breaches import Breach, Breaches
from seatrial.core.wire.chat.decoder import FINISH_SYNONYMS, REASONING_FIELDS, starts_another_call
from seatrial.core.wire.grammar import Grammar
from seatrial.core.wire.lenient import count, string, table, tables
from seatrial.core.wire.shapes import NUMBER, ListOf, Shape, Table
from seatrial.profiles.model import Json

_FINISH_REASONS = {"stop", "length", "tool_calls", "content_filter", "abort", "repetition", "error", *FINISH_SYNONYMS}
_OUTPUT_FIELDS = ("content", "tool_calls", "refusal", *REASONING_FIELDS)

_COUNTS = Table(optional={"cached_tokens": int, "reasoning_tokens": int})
_USAGE = Table(
    optional={
        "prompt_tokens": int,
        "completion_tokens": int,
        "total_tokens": int,
        "prompt_tokens_details": _COUNTS,
        "completion_tokens_details": _COUNTS,
    }
)
_CALL = Table({"function": Table(optional={"name": str})}, {"id": str, "index": int, "type": str})
_MESSAGE = Table(
    optional={"role": str, "content": (str, list), "tool_calls": ListOf(_CALL), **dict.fromkeys(REASONING_FIELDS, str)}
)
_ENVELOPE: dict[str, Shape] = {"id": str, "object": str, "model": str, "created": NUMBER, "usage": _USAGE}
_LOGPROB = Table({"token": str}, {"logprob": NUMBER, "bytes": list, "top_logprobs": list})
_CHOICE: dict[str, Shape] = {
    "index": int,
    "finish_reason": str,
    "logprobs": Table(optional={"content": ListOf(_LOGPROB)}),
}
_WHOLE = Table(optional={**_ENVELOPE, "choices": ListOf(Table({"message": _MESSAGE}, _CHOICE))})
_CHUNK = Table(optional={**_ENVELOPE, "choices": ListOf(Table({"delta": _MESSAGE}, _CHOICE))})
_FULL_CHUNK = Table({"id": str, "model": str, "created": int})


@dataclass
class _Choice:
    has_role: bool = False
    has_thinking_part: bool = False
    finish: str | None = None
    call_ids: dict[int, str] = field(default_factory=dict)
    """By index, in the order in which the calls started."""


class ChatGrammar(Grammar):
    def __init__(self, breaches: Breaches, choices: int) -> None:
        super().__init__(breaches, choices)
        self._choices: dict[int, _Choice] = {}
        self._id: object = None
        self._has_usage = False
        self._last_chunk: Json = {}
        self._notice: Json | None = None

    def check_whole(self, body: Json) -> None:
        self.check_shape(body, _WHOLE)
        envelope = {name: body.get(name) for name in ("id", "object", "model")}
        if body.get("object") != "chat.completion" or not string(body.get("id")) or body.get("model") is None:
            self.note(Breach.NO_ENVELOPE, envelope)
        elif type(body.get("created")) is not int:
            self.note(Breach.NO_ENVELOPE, {"created": body.get("created")}, "`created` is no whole number")
        for position, choice in enumerate(tables(body.get("choices"))):
            state = _Choice()
            message = table(choice.get("message"))
            if choice.get("index") is None:
                self.note(Breach.NO_ENVELOPE, choice, "a choice has no `index`")
            elif choice["index"] != position or position >= self.choices:
                self.note(Breach.WRONG_CHOICE_INDEX, choice)
            self.check_role(message)
            self._check_parts(message.get("content"), state)
            for call in tables(message.get("tool_calls")):
                self._check_call_start(call)
                self.check_arguments(table(call.get("function")).get("arguments"))
            self._check_finish(choice, state)
            if not state.finish:
                self.note(Breach.NO_FINISH_REASON, choice)

    def check_frame(self, frame: Json, name: str | None) -> None:
        choices = tables(frame.get("choices"))
        if self.ended:
            self._check_after_end(frame, choices)
            return
        if not isinstance(frame.get("choices"), list):
            self.note(Breach.NO_CHOICES, frame)
        if frame.get("object") != "chat.completion.chunk" and self._is_aside(frame, choices):
            return
        if self.check_shape(frame, _CHUNK) and any(_has_output(choice["delta"]) for choice in choices):
            self.check_shape(frame, _FULL_CHUNK, Breach.SPARSE_CHUNK)
        self._check_envelope(frame, choices)
        for choice in choices:
            self._check_choice(choice, with_usage=bool(frame.get("usage")))

    def check_close(self) -> None:
        if self._has_usage and not self._last_chunk.get("usage"):
            self.note(Breach.USAGE_NOT_LAST, self._last_chunk, "the last one is")
        if self._notice and not self._choices:
            self.note(Breach.WRONG_OBJECT, self._notice)
        if not (self._choices and all(choice.finish for choice in self._choices.values())):
            self.note(Breach.NO_FINISH_REASON, "")
        if not self.ended:
            self.note(Breach.NO_END_MARKER, "")

    def _is_aside(self, frame: Json, choices: list[Json]) -> bool:
        """What gateways add to a stream, and SDKs pass over: a filter's verdicts, or progress shown as reasoning."""
        deltas = [table(choice.get("delta")) for choice in choices]
        if frame.get("usage") or any(choice.get("finish_reason") for choice in choices):
            return False
        if not any(any(delta.values()) for delta in deltas):
            return True
        if self._choices or not all(_has_only_reasoning(delta) for delta in deltas):
            return False
        self._notice = frame
        return True

    def _check_after_end(self, frame: Json, choices: list[Json]) -> None:
        if any(_has_output(table(choice.get("delta"))) for choice in choices):
            self.note(Breach.CONTENT_AFTER_END, frame)
        elif frame.get("usage") and not self._has_usage:
            self.note(Breach.USAGE_NOT_LAST, frame, "it comes after `[DONE]`")

    def _check_envelope(self, frame: Json, choices: list[Json]) -> None:
        if frame.get("object") != "chat.completion.chunk":
            self.note(Breach.WRONG_OBJECT, frame)
        if frame.get("id") != self._id and any(_has_output(table(choice.get("delta"))) for choice in choices):
            if self._id:
                self.note(Breach.ID_CHANGES, [self._id, frame.get("id")])
            self._id = frame.get("id")
        self._has_usage = self._has_usage or bool(frame.get("usage"))
        self._last_chunk = frame

    def _check_choice(self, choice: Json, with_usage: bool) -> None:
        index = count(choice.get("index"))
        if index is None or not 0 <= index < self.choices:
            self.note(Breach.WRONG_CHOICE_INDEX, choice)
            index = 0
        if index not in self._choices:
            self._choices[index] = _Choice()
        state = self._choices[index]
        delta = table(choice.get("delta"))
        self._check_delta_role(delta, state)
        if state.finish and _has_output(delta):
            self.note(Breach.CONTENT_AFTER_FINISH, delta)
        self._check_parts(delta.get("content"), state)
        if "tool_calls" in delta:
            for call in tables(delta["tool_calls"]):
                self._check_call_delta(call, state)
        # OpenRouter says it again beside the usage.
        if state.finish and state.finish == choice.get("finish_reason") and not with_usage:
            self.note(Breach.FINISH_REPEATED, choice)
        self._check_finish(choice, state)

    def _check_delta_role(self, delta: Json, state: _Choice) -> None:
        role = delta.get("role")
        if role == "":
            self.note(Breach.EMPTY_ROLE, delta)
        elif role is not None:
            self.check_role(delta)
            if state.has_role:
                self.note(Breach.ROLE_REPEATED, delta)
            state.has_role = True
        elif not state.has_role and _has_output(delta):
            self.note(Breach.NO_ROLE, delta)

    def _check_parts(self, content: object, state: _Choice) -> None:
        """Mistral documents a list of parts for a reply that thinks or cites. Text alone is a string everywhere."""
        if not isinstance(content, list):
            return
        if any(part.get("type") in ("thinking", "reference") for part in tables(content)):
            state.has_thinking_part = True
        if not state.has_thinking_part:
            self.note(Breach.CONTENT_NOT_TEXT, content)

    def _check_call_delta(self, call: Json, state: _Choice) -> None:
        function = table(call.get("function"))
        self.check_arguments(function.get("arguments"))
        index = count(call.get("index"))
        if index is None:
            self.note(Breach.NO_CALL_INDEX, call)
        elif index not in state.call_ids:
            if index != len(state.call_ids):
                self.note(Breach.CALL_INDEX_GAP, call)
            self._check_call_start(call)
            state.call_ids[index] = string(call.get("id"))
        elif starts_another_call(call, state.call_ids[index]):
            self.note(Breach.CALLS_SHARE_INDEX, call)
            state.call_ids[index] = call["id"]
        else:
            self._check_later_delta(call, state.call_ids[index])

    def _check_call_start(self, call: Json) -> None:
        self.check_call(call.get("id"), table(call.get("function")).get("name"), call)
        if call.get("type") not in ("function", "custom"):
            self.note(Breach.NO_CALL_TYPE, call)

    def _check_later_delta(self, call: Json, first_id: str) -> None:
        if call.get("id") and first_id:
            self.note(Breach.CALL_ID_REPEATED if call["id"] == first_id else Breach.CALL_ID_CHANGES, call)
        name = table(call.get("function")).get("name")
        if name == "":
            self.note(Breach.CALL_NAME_BLANKED, call)
        elif name and Breach.NO_CALL_NAME not in self.breaches:
            self.note(Breach.CALL_NAME_REPEATED, call)
        if call.get("type", "function") != "function":
            self.note(Breach.NO_CALL_TYPE, call, "a later delta blanks it")

    def _check_finish(self, choice: Json, state: _Choice) -> None:
        reason = string(choice.get("finish_reason"))
        if choice.get("finish_reason") == "":
            self.note(Breach.EMPTY_FINISH_REASON, choice)
        if not reason:
            return
        if reason not in _FINISH_REASONS:
            self.note(Breach.UNKNOWN_FINISH_REASON, [reason])
        elif state.finish not in (None, reason):
            self.note(Breach.TWO_FINISH_REASONS, [state.finish, reason])
        state.finish = reason


def _has_only_reasoning(delta: Json) -> bool:
    return any(map(delta.get, REASONING_FIELDS)) and not (delta.get("content") or delta.get("tool_calls"))


def _has_output(delta: Json) -> bool:
    return any(map(delta.get, _OUTPUT_FIELDS))
