"""The failures that seatrial knows by their wording."""

import re
from functools import lru_cache

from seatrial.core.findings.logs.rules import (
    builds,
    features,
    flags,
    hardware,
    kernels,
    limits,
    memory,
    packages,
    parallel,
    surroundings,
    weights,
)
from seatrial.core.findings.logs.rules.rule import Rule, first_match

ABOUT_THE_MODEL = [*weights.ACCESS, *weights.FILES]
"""A request can fail in the same words, over a file or an address of its own."""
_BY_SUBJECT = [
    *features.RULES,
    *flags.RULES,
    *memory.RULES,
    *limits.RULES,
    *parallel.RULES,
    *hardware.RULES,
    *kernels.RULES,
    *surroundings.RULES,
    *builds.RULES,
    *ABOUT_THE_MODEL,
    *packages.RULES,
]
RULES = sorted(_BY_SUBJECT, key=lambda rule: rule.vague)


@lru_cache(maxsize=4096)
def recognise(text: str) -> tuple[Rule, re.Match[str]] | None:
    """The first rule that knows these words. Vague ones come last."""
    return first_match(RULES, text)
