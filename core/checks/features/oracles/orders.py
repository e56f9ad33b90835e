"""What a request orders holds in every pack, whichever oracle tries it: no model has a say in these."""

from collections.abc import Callable
from dataclasses import dataclass

from seatrial.core.findings.expectations import shown
from seatrial.core.findings.markup import tool_markup
from seatrial.core.journal.exchange import Exchange
from seatrial.core.text import counted, quoted
from seatrial.core.wire.lenient import items, table, tables


@dataclass(frozen=True)
class Disobedience:
    seen: str
    repeats: str
    """The finding that says so of the plainest such request."""


def _no_call(x: Exchange) -> str | None:
    if x.intent.tool_choice in (None, "auto", "none") or x.calls or x.intent.reply_schema:
        return None
    ended_by_itself = x.finish == "stop" and not x.intent.stop and x.usage.completion != x.intent.token_limit
    if ended_by_itself and _is_prose(x):
        return f"no call arrives, and the text is {quoted(x.text)}"
    return None


def _forbidden_call(x: Exchange) -> str | None:
    allowed = _callable_tools(x)
    forbidden = [call for call in x.calls if call.name in x.intent.tools and call.name not in allowed]
    return f"the reply calls {shown(forbidden)}" if forbidden else None


def _callable_tools(x: Exchange) -> list[str]:
    choice = table(table(x.request.body).get("tool_choice"))
    if choice.get("type") == "allowed_tools":
        return [tool.get("function", tool)["name"] for tool in tables(choice.get("allowed_tools", choice)["tools"])]
    if x.intent.tool_choice in (None, "auto", "required"):
        return list(x.intent.tools)
    return [name for name in x.intent.tools if name == x.intent.tool_choice]


def _too_few_logprobs(x: Exchange) -> str | None:
    """A word is at least one token, and a server may hold back the last."""
    body = table(x.request.body)
    asked = body.get("logprobs") is True or "message.output_text.logprobs" in items(body.get("include"))
    words = len(x.text.split())
    if asked and _is_prose(x) and not x.calls and len(x.logprobs) < max(1, words - 1):
        return f"an answer of {counted(words, 'word')} has {counted(len(x.logprobs), 'logprob')}"
    return None


def _is_prose(x: Exchange) -> bool:
    """Words of the model's own: no unparsed call, and none that were put into its mouth."""
    return bool(x.text.strip()) and not (tool_markup(x.text, x.intent.tools) or x.intent.prefill is not None)


_RULES: dict[Callable[[Exchange], str | None], str] = {
    _no_call: "tool-choice-ignored",
    _forbidden_call: "tool-choice-ignored",
    _too_few_logprobs: "parameter-ignored",
}


def disobedience(x: Exchange) -> Disobedience | None:
    return next((Disobedience(seen, finding) for rule, finding in _RULES.items() if (seen := rule(x))), None)
