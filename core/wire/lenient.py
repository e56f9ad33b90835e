"""Reads JSON that may have any shape, without raising on the shape."""

import re
from typing import Any

from pydantic_core import from_json

from seatrial.profiles.model import Json

_ESCAPE = re.compile(r"\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\.", re.I)


def parse(text: str) -> Any:
    """The JSON value in `text`, or None. Half a surrogate pair becomes U+FFFD, as it would on a screen."""
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPE.sub(lambda match: "\ufffd" if match[1] else match[0], text)
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return None


def table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int | None:
    return value if type(value) is int and abs(value) < 2**53 else None


def error_message(body: object) -> str:
    """The message in any provider's error body; empty if `body` is no error."""
    fields = table(body)
    error = fields.get("error") or (fields if "error" in (fields.get("object"), fields.get("type")) else None)
    if not error:
        return ""
    return string(table(error).get("message")) or str(error)
