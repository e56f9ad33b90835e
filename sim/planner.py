"""Decides on tool calls by rule: a sentence names a tool by the words of its name, and holds its arguments."""

import json
import re
from contextlib import suppress
from typing import Any

from seatrial.sim.model import Call, Json, Prompt, Turn
from seatrial.sim.schemas import instance

DICTATED_CALL = re.compile(r"^(?:Also c|C)all (\S+) with exactly these arguments: (\{.*\})$", re.M)
_SENTENCE = re.compile(r'(?:"[^"]*"|[^".?!]|[.?!](?!\s|$))+')
_NOT_A_STEP = re.compile(r"(then )?(tell|say|reply|answer|cite|repeat|write|if|do not)\b|\(ref", re.I)
_LITERAL = re.compile(r'"([^"]*)"|(?<![\w-])(-?\d+(?:\.\d+)?)\b')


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
    place = prompt.question_place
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
    for name, schema in (parameters.get("properties") or {}).items():
        named = re.search(rf"\b{re.escape(name)} ", sentence)
        if named:
            with suppress(ValueError):
                arguments[name] = json.JSONDecoder().raw_decode(sentence, named.end())[0]
                continue
        wants_text = isinstance(schema, dict) and schema.get("type") == "string"
        fitting = [value for value in literals if isinstance(value, str) == wants_text]
        if fitting:
            literals.remove(fitting[0])
        remembered = [value for key, value in reversed(known) if key == name]
        arguments[name] = [*fitting, *remembered, instance(schema, parameters)][0]
    return arguments


def _call(tool: Json, arguments: Json) -> Call:
    if tool.get("free_text"):
        return Call(tool["name"], str(arguments.get("input", "")), free_text=True)
    return Call(tool["name"], json.dumps(arguments, ensure_ascii=False), namespace=tool.get("namespace", ""))


def _calls_for(sentence: str, tool: Json, known: list[tuple[str, Any]]) -> list[Call]:
    parameters = tool.get("parameters") or {}
    items = re.findall(r"- \[ \] (.+)", "\n".join(str(value) for _, value in known))
    if "for each" in sentence and items:
        first = next(iter(parameters.get("properties", {})), "item")
        return [_call(tool, {first: item}) for item in items]
    return [_call(tool, _arguments(sentence, parameters, known))]


def _planned(question: Turn, since: list[Turn], tools: list[Json], known: list[tuple[str, Any]]) -> list[Call]:
    stages: list[list[tuple[str, Json]]] = []  # "Then" starts a stage; the calls of one stage go together
    for sentence in map(str.strip, _SENTENCE.findall(question.text[-2000:])):
        tool = _tool_for(sentence, tools)
        if tool:
            if not stages or sentence.startswith("Then"):
                stages.append([])
            stages[-1].append((sentence, tool))

    done = len([turn for turn in since if turn.calls])
    if "again" in question.text:
        failures = [turn for turn in since if turn.role == "tool" and "error" in dict(facts_in(turn))]
        done -= min(len(failures), 2)
    return [call for stage in stages[done : done + 1] for step in stage for call in _calls_for(*step, known)]


def next_calls(prompt: Prompt) -> list[Call]:
    if not prompt.tools and prompt.choice not in ("auto", "none"):
        raise ValueError("`tool_choice` asks for a call, and there are no tools")
    if not prompt.tools or prompt.choice == "none":
        return []
    tools = {tool["name"]: tool for tool in prompt.tools if prompt.choice in ("auto", "required", tool["name"])}
    if prompt.allowed is not None:
        tools = {name: tool for name, tool in tools.items() if name in prompt.allowed}
    if not tools:
        raise ValueError(f"`tool_choice` names {prompt.choice!r}, which is not among the tools")
    question, since = since_question(prompt)
    known = [fact for turn in since if turn.role == "tool" for fact in facts_in(turn)]
    dictated = DICTATED_CALL.findall(question.text)
    if not dictated:
        calls = _planned(question, since, list(tools.values()), known)
    elif any(turn.calls for turn in since):
        calls = []
    else:
        calls = [_call(tools[name], json.loads(arguments)) for name, arguments in dictated if name in tools]
    if not calls and prompt.choice != "auto":
        calls = _calls_for("", next(iter(tools.values())), known)
    return calls if prompt.parallel else calls[:1]
