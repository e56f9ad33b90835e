"""What a generation request says, in no particular protocol, and the readers that the protocols share.

Any client may have written the body, so no reader raises on its shape.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from seatrial.core.wire.lenient import items, string, table, tables, whole_number
from seatrial.profiles.model import Json, ThinkingMode


@dataclass(frozen=True)
class Attachment:
    """An image, a video, a sound or a document, as the body carries it."""

    mime: str
    """Empty where the body does not say."""
    base64: str
    """Empty where the body only points to it."""

    @classmethod
    def from_uri(cls, uri: str) -> Attachment:
        if not uri.startswith("data:"):
            return cls("", "")
        header, _, data = uri.removeprefix("data:").partition(",")
        return cls(header.partition(";")[0], data)


@dataclass
class Request:
    model: str = ""
    stream: bool = False
    token_limit: int | None = None
    choices: int = 1
    stop: list[str] = field(default_factory=list)
    thinking: ThinkingMode = "default"
    usage_asked: bool = True
    tools: dict[str, Json] = field(default_factory=dict)
    """Each tool's parameters, by its name."""
    tool_choice: str | None = None
    """`auto`, `none`, `required` or a tool's name."""
    has_tool_result: bool = False
    prefill: str | None = None
    """The assistant's own words, where the conversation ends with them."""
    reply_schema: Json | None = None
    texts: list[str] = field(default_factory=list)
    """What a chat template puts into the prompt: messages, calls, results and tools."""
    attachments: list[Attachment] = field(default_factory=list)

    def add_text(self, value: object) -> None:
        if isinstance(value, str):
            self.texts.append(value)
        elif value is not None:
            self.texts.append(json.dumps(value, ensure_ascii=False, separators=(",", ":")))

    def add_tool(self, definition: Json, schema_field: str = "parameters") -> None:
        """A tool that the server itself provides may have a type and no name."""
        name = string(definition.get("name")) or string(definition.get("type"))
        if name:
            self.tools[name] = table(definition.get(schema_field))
            self.add_text(definition)

    def add_content(self, content: object) -> None:
        """Text, or a list of parts in the words of any protocol."""
        if isinstance(content, str):
            self.add_text(content)
        for part in tables(content):
            attachment = _attachment(part)
            if attachment:
                self.attachments.append(attachment)
            else:
                self.add_text(part.get("text", part.get("refusal")))


def read_common(body: Json, token_limit_fields: Iterable[str]) -> Request:
    """The fields that every protocol spells alike."""
    return Request(
        model=string(body.get("model")),
        stream=body.get("stream") is True,
        token_limit=token_limit_in(body, token_limit_fields),
        stop=_stop_strings(body),
        thinking=_thinking(body),
        prefill=_prefill(body),
    )


def token_limit_in(body: Json, fields: Iterable[str]) -> int | None:
    """The largest, since servers differ on which of several they obey. A negative one means no limit."""
    limits = []
    for dotted in fields:
        parent, _, name = dotted.rpartition(".")
        holder = table(body.get(parent)) if parent else body
        limit = whole_number(holder.get(name))
        if limit is not None:
            limits.append(limit)
    if not limits or min(limits) < 0:
        return None
    return max(limits) or None


def openai_tool_choice(choice: object) -> str | None:
    """Chat nests the details under the choice's type, and Responses does not."""
    if not isinstance(choice, dict):
        return string(choice) or None
    kind = string(choice.get("type"))
    details = table(choice.get(kind)) or choice
    return string(details.get("name")) or string(details.get("mode")) or kind or None


def schema_in(holder: object) -> Json | None:
    schema = table(holder).get("schema")
    return schema if isinstance(schema, dict) else None


def _prefill(body: Json) -> str | None:
    turns = tables(body.get("messages", body.get("input")))
    if not turns or turns[-1].get("role") != "assistant":
        return None
    content = turns[-1].get("content")
    return string(content) or "".join(string(part.get("text")) for part in tables(content))


def _stop_strings(body: Json) -> list[str]:
    given = body.get("stop") or body.get("stop_sequences") or table(body.get("options")).get("stop")
    return [text for text in items(given) or [given] if isinstance(text, str)]


def _thinking(body: Json) -> ThinkingMode:
    """Servers take one another's switches on any route. An outright switch counts before an effort."""
    template_args = table(body.get("chat_template_kwargs"))
    reasoning = table(body.get("reasoning"))
    switches = (
        template_args.get("enable_thinking"),
        template_args.get("thinking"),
        body.get("enable_thinking"),
        body.get("think"),
        table(body.get("thinking")).get("type"),
        reasoning.get("enabled"),
        reasoning.get("effort"),
        body.get("reasoning_effort"),
    )
    for switch in switches:
        if switch is not None:
            return "off" if switch in (False, "disabled", "none") else "on"
    return "default"


def _attachment(part: Json) -> Attachment | None:
    source = table(part.get("source"))
    if source:
        return Attachment(string(source.get("media_type")), string(source.get("data")))
    for name in ("image_url", "video_url", "audio_url"):
        if name in part:
            return Attachment.from_uri(string(part[name]) or string(table(part[name]).get("url")))
    for name in ("input_video", "input_audio"):
        if name in part:
            return Attachment("", string(table(part[name]).get("data")))
    if part.get("type") in ("file", "input_file", "input_image"):
        file = table(part.get("file")) or part
        return Attachment.from_uri(string(file.get("file_data")))
    return None
