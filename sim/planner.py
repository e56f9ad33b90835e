"""Decides on tool calls by rule: a sentence names a tool by the words of its name, and holds its arguments."""

import json
import re
from contextlib import suppress
from typing import Any

from seatrial.sim.model import Call, Json, Prompt, Turn

_SENTENCE = re.compile(r'(?:"[^"]*"|[^".?!]|[.?!](?!\s|$))+')
_NOT_A_STEP = re.compile(r"(then )?(tell|say|reply|answer|cite|repeat|write|if|do not)\b|\(ref", re.I)
_LITERAL = re.compile(r'"([^"]*)"|(?<![\w-])(-?\d+(?:\.\d+)?)\b')


def instance(schema: Json) -> Any:
    """The simplest value that fits."""
    if "const" in schema or schema.get("enum"):
        return schema["const"] if "const" in schema else schema["enum"][0]
    match schema.get("type", "object"):
        case "object":
            return {name: instance(part) for name, part in schema.get("properties", {}).items()} or {"answer": "hello"}
        case "array":
            return [instance(schema.get("items", {"type": "string"}))] * schema.get("minItems", 1)
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "boolean":
            return True
    return "hello"


def leaves(value: Any, key: str = "") -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [leaf for name, part in value.items() for leaf in leaves(part, name)]
    if isinstance(value, list):
        return [leaf for part in value for leaf in leaves(part, key)]
    return [(key, value)]


def facts_in(result: Turn) -> list[tuple[str, Any]]:
    try:
        return leaves(json.loads(result.text))
    except ValueError:
        return [("result", result.text)] if result.text.strip() else []


def since_question(prompt: Prompt) -> tuple[Turn, list[Turn]]:
    place = max(
        (place for place, turn in enumerate(prompt.turns) if turn.role == "user"), default=len(prompt.turns) - 1
    )
    return prompt.turns[place], prompt.turns[place + 1 :]


def _stems(text: str) -> set[str]:
    return {word.rstrip("s") for word in re.findall(r"[a-z]{3,}", re.sub(r'"[^"]*"', "", text).lower())}


def _tool_for(sentence: str, tools: list[Json]) -> Json | None:
    def fit(tool: Json) -> int:
        return len((_stems(tool["name"]) - {"get"}) & _stems(sentence))

    best = max(tools, key=fit)
    return best if fit(best) and not _NOT_A_STEP.match(sentence) else None


def _arguments(sentence: str, parameters: Json, known: list[tuple[str, Any]]) -> Json:
    literals = [text if not number else json.loads(number) for text, number in _LITERAL.findall(sentence)]
    if "the result" in sentence:
        literals = [value for key, value in known if key == "result"][-1:] + literals
    arguments = {}
    for name, schema in parameters.get("properties", {}).items():
        if named := re.search(rf"\b{re.escape(name)} ", sentence):
            with suppress(ValueError):
                arguments[name] = json.JSONDecoder().raw_decode(sentence, named.end())[0]
                continue
        fitting = [value for value in literals if isinstance(value, str) == (schema.get("type") == "string")]
        if fitting:
            literals.remove(fitting[0])
        arguments[name] = [*fitting, *(value for key, value in reversed(known) if key == name), instance(schema)][0]
    return arguments


def _calls_for(sentence: str, tool: Json, known: list[tuple[str, Any]]) -> list[Call]:
    parameters = tool.get("parameters") or {}
    items = re.findall(r"- \[ \] (.+)", "\n".join(str(value) for _, value in known))
    if "for each" in sentence and items:
        first = next(iter(parameters.get("properties", {})), "item")
        return [Call(tool["name"], json.dumps({first: item}, ensure_ascii=False)) for item in items]
    return [Call(tool["name"], json.dumps(_arguments(sentence, parameters, known), ensure_ascii=False))]


def next_calls(prompt: Prompt) -> list[Call]:
    if not prompt.tools or prompt.choice == "none":
        return []
    tools = [tool for tool in prompt.tools if prompt.choice in ("auto", "required", tool["name"])]
    question, since = since_question(prompt)
    stages: list[list[tuple[str, Json]]] = []  # "Then" starts a stage; the calls of one stage go together
    for sentence in map(str.strip, _SENTENCE.findall(question.text[-2000:])):
        if tool := _tool_for(sentence, tools):
            if not stages or sentence.startswith("Then"):
                stages.append([])
            stages[-1].append((sentence, tool))

    results = [facts_in(turn) for turn in since if turn.role == "tool"]
    failures = sum(any(key == "error" for key, _ in facts) for facts in results) if "again" in question.text else 0
    done = sum(bool(turn.calls) for turn in since) - min(failures, 2)
    known = [fact for facts in results for fact in facts]
    calls = [call for stage in stages[done : done + 1] for step in stage for call in _calls_for(*step, known)]
    if not calls and prompt.choice != "auto":
        calls = _calls_for("", tools[0], known)
    return calls if prompt.parallel else calls[:1]
