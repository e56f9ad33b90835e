"""Writes a feature's turns and tools in one protocol's words.

A turn with a `role` or a `type` is sent as it stands. Any other is a tool loop: `calls`, each with an optional `name`,
`arguments`, `id` and `result`, and beside them `text`, `reasoning`, `reversed` and `patch`. A patch is laid over each
table of the spelt loop whose `type` or `role` it names.
"""

import json
from itertools import count
from typing import Any

from seatrial.core.checks.features.images import picture
from seatrial.core.wire.ask import Ask, Call, Message, user
from seatrial.core.wire.protocols import ADAPTERS
from seatrial.profiles.model import Dialect, Json, Protocol, Tool, merged

_NO_PARAMETERS = {"type": "object", "properties": {}}


class Speller:
    """For one request, in which it numbers the calls."""

    def __init__(self, protocol: Protocol, reasoning_field: str = "reasoning") -> None:
        """`reasoning_field` is the one in which this server's chat replies carry theirs."""
        self._reasoning_field = reasoning_field
        self._protocol = protocol
        self._adapter = ADAPTERS[protocol]
        self._numbers = count(1)

    def turns(self, turn: Json) -> list[Json]:
        if turn.get("image"):
            return self._encoded([user(turn["content"], picture(turn["image"]))], turn.get("patch", {}))
        if "role" in turn:
            return [{"type": "message"} | turn if self._protocol == "responses" else turn]
        return [turn] if "type" in turn else self._loop(turn)

    def tool(self, tool: Json) -> Json:
        if "type" in tool:
            return tool
        plain = Tool.model_construct(name=tool["name"], description="A tool.", parameters=_NO_PARAMETERS)
        spelt: Json = self._adapter.encode(Ask(tools=[plain]), Dialect())["tools"][0]
        definition = spelt.get("function", spelt)
        for name, value in tool.items():
            definition["input_schema" if name == "parameters" and name not in definition else name] = value
        return spelt

    def answer_to(self, calls: list[Call]) -> list[Json]:
        """What follows a reply: the results of its calls, or else the user's next words."""
        results = [Message("tool", "ok", answers=call) for call in calls]
        return self._encoded(results or [user("Say hello.")], {})

    def _loop(self, loop: Json) -> list[Json]:
        calls = [self._call(call) for call in loop["calls"]]
        results = [
            Message("tool", described.get("result", "ok"), answers=call)
            for call, described in zip(calls, loop["calls"], strict=True)
        ]
        if loop.get("reversed"):
            results.reverse()
        reasoning = [self._reasoning(loop["reasoning"])] if "reasoning" in loop else []
        assistant = Message("assistant", loop.get("text", ""), calls=calls, reasoning=reasoning)
        return self._encoded([assistant, *results], loop.get("patch", {}))

    def _call(self, call: Json) -> Call:
        arguments = call.get("arguments", {"topic": "a"})
        text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        # Nine letters and digits, which even Mistral's templates take.
        return Call(call.get("id", f"call{next(self._numbers):05}"), call.get("name", "look_up"), text)

    def _reasoning(self, text: str) -> Json:
        match self._protocol:
            case "chat":
                return {self._reasoning_field: text}
            case "ollama":
                return {"thinking": text}
            case "messages":
                return {"type": "thinking", "thinking": text, "signature": "c2lnbmVk"}
            case "responses":
                content = [{"type": "reasoning_text", "text": text}]
                return {"type": "reasoning", "id": f"rs_{next(self._numbers)}", "summary": [], "content": content}

    def _encoded(self, messages: list[Message], patch: Json) -> list[Json]:
        body = self._adapter.encode(Ask(messages), Dialect())
        return [_patched(turn, patch) for turn in body[self._adapter.conversation_field]]


def _patched(value: Any, patch: Json) -> Any:
    if isinstance(value, list):
        return [_patched(part, patch) for part in value]
    if not isinstance(value, dict):
        return value
    inside = {name: _patched(part, patch) for name, part in value.items()}
    return merged(inside, patch.get(value.get("type") or value.get("role", ""), {}))
