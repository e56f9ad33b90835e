"""The rules of a reply of Ollama's native chat API. A plain reply is one line of a stream."""

from seatrial.core.wire.breaches import Breach
from seatrial.core.wire.grammar import Grammar
from seatrial.core.wire.lenient import string, table, tables
from seatrial.core.wire.shapes import ListOf, Table
from seatrial.profiles.model import Json

_CALL = Table({"function": Table({"arguments": dict})}, {"id": str})
_MESSAGE = Table(optional={"content": str, "thinking": str, "tool_calls": ListOf(_CALL)})
_COUNTS = ("prompt_eval_count", "eval_count", "total_duration", "eval_duration", "prompt_eval_duration")
_LINE = Table(
    {"message": _MESSAGE}, {"done": bool, "done_reason": str, "created_at": str, **dict.fromkeys(_COUNTS, int)}
)


class OllamaGrammar(Grammar):
    def check_whole(self, body: Json) -> None:
        self.check_frame(body, None)
        self.check_close()

    def check_frame(self, frame: Json, name: str | None) -> None:
        self.check_shape(frame, _LINE)
        message = table(frame.get("message"))
        if message:
            self.check_role(message)
        if self.ended and (message.get("content") or message.get("tool_calls")):
            self.note(Breach.CONTENT_AFTER_END, frame)
        for call in tables(message.get("tool_calls")):
            if not string(table(call.get("function")).get("name")):
                self.note(Breach.NO_CALL_NAME, call)
        if frame.get("done") is True:
            if self.ended:
                self.note(Breach.FINISH_REPEATED, frame)
            self.ended = True

    def check_close(self) -> None:
        if not self.ended:
            self.note(Breach.NO_FINISH_REASON, "")
