"""Tells noise from a wrong answer. A weak model is wrong in words; broken arithmetic is not."""

import re
import unicodedata

_SAMPLE = 2000
_LOOP = re.compile(r"(.{1,16}?)\1{9,}", re.S)
_HARMLESS = " \n\"'.,:-_{}[]()`\ufffd"  # some U+FFFD is a broken encoding, which has a judge of its own
_COMMON = frozenset(
    "a an the and or but if of to in on at by for with from as is are was were be been it its this that "  # noqa: SIM905
    "i you we he she they my your not no yes do can will would have has sorry here what text return def".split()
)


def monotonous(text: str) -> bool:
    """Next to nothing but one or two characters, such as `!!!!`."""
    characters = "".join(text[:_SAMPLE].split())
    return len(characters) >= 12 and len(set(characters)) <= 2


def garbled(text: str) -> bool:
    text = text[:_SAMPLE].strip()
    if len(text) < 12:
        return False
    looping = sum(len(match[0]) for match in _LOOP.finditer(text))
    if monotonous(text) or looping > 0.6 * len(text):
        return True
    letters = [character for character in text if character.isalpha()]
    scripts = {unicodedata.name(letter, "?").split()[0] for letter in letters} - {"HIRAGANA", "KATAKANA"}
    if (len(scripts) >= 3 and len(letters) >= 20) or text.count("\ufffd") > len(text) / 2:
        return True
    words = re.findall(r"[^\W\d_]+", text.lower())
    if scripts - {"LATIN"} or sum(word in _COMMON for word in words) > len(words) / 10:
        return False
    symbols = sum(not (character.isalnum() or character in _HARMLESS) for character in text)
    unpronounceable = sum(bool(re.search(r"[b-df-hj-np-tv-xz]{5}|^[^aeiouy]{3,}$", word)) for word in words)
    return symbols > len(text) / 3 or (len(words) >= 4 and unpronounceable > len(words) / 3)
