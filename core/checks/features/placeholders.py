"""What a feature may write in place of a value.

@mark       text that must reach the prompt
@code       a word that no other request holds
@words(N)   that many dull words
@names(N)   a list of that many short names
@numbers(N) a list of that many numbers
@image(X)   a picture of images.py, in base64
@half       half a surrogate pair, as a text that was cut inside an emoji has
@absent     takes its field away
"""

import re
from itertools import cycle, islice
from typing import Any

from seatrial.core.checks.features.images import picture

ABSENT = "@absent"
# Every tokenizer has a token for each of these words, and none that joins two of them.
LENGTHENING = " and you the not for was but all"
TOKENS_PER_MARK = len(LENGTHENING.split())

_DULL_WORDS = ["the", "old", "ship", "went", "past", "a", "dark", "wall", "at", "night", "and"]
_IMAGE_PARTS = ("image", "image_url", "input_image")
_IN_TEXT = re.compile(r"@(mark|code|words|image|half)(?:\((\w+)\))?")


def filled(value: Any, code: str, short: bool = False) -> Any:
    """`short` is the same request with less to read: its marks are one word, and it has no pictures."""
    if isinstance(value, dict):
        kept = {name: part for name, part in value.items() if part != ABSENT and not (short and name == "images")}
        return {name: filled(part, code, short) for name, part in kept.items()}
    if isinstance(value, list | tuple):
        return [filled(part, code, short) for part in value if not (short and _is_image(part))]
    if not isinstance(value, str):
        return value
    listed = re.fullmatch(r"@(names|numbers)\((\d+)\)", value)
    if listed:
        return [f"q{number}z" if listed[1] == "names" else number for number in range(int(listed[2]))]
    return _IN_TEXT.sub(lambda found: _text(found[1], found[2], code, short), value)


def _is_image(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") in _IMAGE_PARTS


def _text(placeholder: str, argument: str, code: str, short: bool) -> str:
    match placeholder:
        case "mark":
            return "ok" if short else "ok" + LENGTHENING
        case "words":
            return " ".join(islice(cycle(_DULL_WORDS), int(argument)))
        case "image":
            return picture(argument).base64
        case "half":
            return "\ud83d"
        case _:
            return code
