"""The rules that a finished response's items keep among themselves, however the response came."""

from collections import Counter
from collections.abc import Iterator

from seatrial.core.wire.breaches import Breach
from seatrial.core.wire.lenient import parse, string, tables
from seatrial.core.wire.responses.decoder import text_of
from seatrial.profiles.model import Json

_PARTS_OF_OTHER_PLACES = ("text", "input_text")


def output_breaches(response: Json) -> Iterator[tuple[Breach, object]]:
    """Each with what shows it."""
    items = tables(response.get("output"))
    calls = any(item.get("type") == "function_call" for item in items)
    for item in items:
        if response.get("status") == "completed" and item.get("status") == "in_progress":
            yield Breach.WRONG_ITEM_STATUS, item
        if item.get("type") != "message":
            continue
        if any(part.get("type") in _PARTS_OF_OTHER_PLACES for part in tables(item.get("content"))):
            yield Breach.WRONG_PART_TYPE, item
        if calls and not text_of(item.get("content")):
            yield Breach.EMPTY_BLOCK, item
    if items and response.get("status") == "incomplete" and _is_half_a_completed_call(items[-1]):
        yield Breach.WRONG_ITEM_STATUS, items[-1]
    for name, times in Counter(string(item.get("id")) for item in items).items():
        if name and times > 1:
            yield Breach.ITEMS_SHARE_ID, name


def _is_half_a_completed_call(item: Json) -> bool:
    """Agents run it. vLLM also says `completed` of half a text, which no client minds."""
    completed = item.get("type") == "function_call" and item.get("status") == "completed"
    return completed and parse(string(item.get("arguments"))) is None
