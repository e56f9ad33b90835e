"""Whether a server's version has a flag or a feature. One that is not known is taken for the newest."""

import re

from seatrial.core.servers.kind import ServerKind


def known_at_least(version: str | None, needed: str) -> bool:
    numbers = _numbers(version)
    return bool(numbers) and numbers >= _numbers(needed)


def at_least(version: str | None, needed: str) -> bool:
    return not _numbers(version) or known_at_least(version, needed)


def needs_newer(kind: ServerKind, version: str | None, advice: str) -> str | None:
    """The version that a flag or field in `advice` needs, if this server is older."""
    for term, needed in kind.since.items():
        if not at_least(version, needed) and _names(advice, term):
            return needed
    return None


def is_gone(kind: ServerKind, version: str | None, advice: str) -> bool:
    return any(at_least(version, release) and _names(advice, term) for term, release in kind.gone_since.items())


def has_all(kind: ServerKind, version: str | None, advice: str) -> bool:
    """Whether this version has all that `advice` names."""
    return not (needs_newer(kind, version, advice) or is_gone(kind, version, advice))


def _names(advice: str, term: str) -> bool:
    return bool(re.search(rf"{re.escape(term)}(?![\w-])", advice))


def _numbers(version: str | None) -> list[int]:
    """Empty for one below 0.3, which says nothing: a build from source calls itself `0.1.dev1+g1a2b3c`."""
    found = re.match(r"v?(?!0\.[0-2]\.)(\d+(?:\.\d+)+)", version or "")
    return [int(number) for number in found[1].split(".")] if found else []
