"""What the protocols' request readers share. A body of the wrong shape raises, and is answered with 400."""

import base64
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from seatrial.sim import likelihoods
from seatrial.sim.engine import Job
from seatrial.sim.model import Json, Output, Piece, Sampling, Turn


def listed(body: Json, name: str) -> list[Json]:
    items = body[name]
    if not (isinstance(items, list) and items and all(isinstance(item, dict) for item in items)):
        raise ValueError(f"`{name}` must be a list of objects")
    return items


def decoded(data: str) -> bytes:
    """Base64, bare or as a data URI."""
    return base64.b64decode(data.rpartition(",")[2])


def turn(role: str, content: Any) -> Turn:
    if role not in ("system", "developer", "user", "assistant", "tool"):
        raise ValueError(f"unknown role {role!r}")
    if content is None or isinstance(content, str):
        return Turn(role, content or "")
    made = Turn(role)
    texts = []
    for part in content:
        match part["type"]:
            case kind if kind.endswith("text"):
                texts.append(part["text"])
            case "refusal":
                texts.append(part["refusal"])
            case "document" if part["source"]["type"] == "text":
                texts.append(part["source"]["data"])
            case "document" if part["source"]["type"] == "content":
                texts.append(turn(role, part["source"]["content"]).text)
            case "image_url":
                made.images.append(decoded(part["image_url"]["url"]))
            case "input_image":
                made.images.append(decoded(part["image_url"]))
            case "image":
                made.images.append(decoded(part["source"]["data"]))
            case "video_url":
                made.videos.append(decoded(part["video_url"]["url"]))
    made.text = "\n".join(texts)
    return made


def free_text_tool(tool: Json) -> Json:
    """A `custom` tool, as a function of one string."""
    parameters = {"type": "object", "properties": {"input": {"type": "string"}}}
    return {"name": tool["name"], "description": tool.get("description"), "parameters": parameters}


def choice(value: Any) -> str:
    """`tool_choice` on chat or Responses: `auto`, `none`, `required` or a name."""
    if not isinstance(value, dict):
        return str(value or "auto")
    inner = value.get(value.get("type", "function"), value)
    return str(inner["mode"] if value.get("type") == "allowed_tools" else inner["name"])


def allowed_tools(value: Any) -> list[str] | None:
    if not (isinstance(value, dict) and value.get("type") == "allowed_tools"):
        return None
    return [tool.get("function", tool)["name"] for tool in value.get("allowed_tools", value)["tools"]]


def sampling(fields: Json) -> Sampling:
    def number(name: str, usual: float) -> float:
        return usual if fields.get(name) is None else float(fields[name])

    one_token_left = number("top_k", 0) == 1 or number("top_p", 1) < 0.01 or number("min_p", 0) == 1
    neutral = {"presence_penalty": 0, "frequency_penalty": 0, "repetition_penalty": 1, "repeat_penalty": 1}
    penalised = any(number(name, usual) != usual for name, usual in neutral.items())
    seed = None if fields.get("seed") in (None, -1) else int(fields["seed"])
    return Sampling(
        number("temperature", 0) > 0 and not one_token_left, seed, penalised or bool(fields.get("logit_bias"))
    )


def thinks(body: Json) -> bool:
    template = body.get("chat_template_kwargs") or {}
    reasoning = body.get("reasoning") or {}
    switches = [template.get("enable_thinking"), template.get("thinking"), body.get("think"), reasoning.get("enabled")]
    efforts = [body.get("reasoning_effort"), reasoning.get("effort")]
    return False not in switches and "none" not in efforts and (body.get("thinking") or {}).get("type") != "disabled"


def token_limit(*values: Any) -> int | None:
    limit = next((value for value in values if value is not None), None)
    if limit is not None and (type(limit) is not int or limit < 1):
        raise ValueError("the token limit must be a positive integer")
    return limit


def stops(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [str(stop) for stop in value or []]


def logprobs(output: Output, job: Job) -> list[Json]:
    """One for each piece, or none if the request asks for none."""
    body = job.body
    if not (body.get("logprobs") or "message.output_text.logprobs" in (body.get("include") or [])):
        return []
    listed = body.get("top_logprobs")
    return likelihoods.entries(output, job, listed if isinstance(listed, int) else 0)


def blocks(output: Output) -> Iterator[tuple[str, int, list[Piece]]]:
    """Runs of pieces: the reasoning, the text, and each call."""
    for (kind, call), pieces in groupby(output.pieces, lambda piece: (piece.kind, piece.call)):
        yield kind, call, list(pieces)
