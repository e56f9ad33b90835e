"""Finds the suspect settings that one server has, and the flags that set them."""

from collections.abc import Sequence
from typing import NamedTuple

from seatrial.core.servers.edits import Edit, removing, setting
from seatrial.core.servers.kind import Remedy
from seatrial.core.servers.model import Server
from seatrial.core.servers.settings import Flag
from seatrial.core.servers.suspects import OF_ANY_SERVER, Suspect


class Suspicion(NamedTuple):
    seen: str
    edits: list[Edit]
    """Empty where no flag is known to set it."""
    rule: Suspect


def suspicions(server: Server) -> list[Suspicion]:
    rules = {**OF_ANY_SERVER, **server.kind.suspects}
    flags = server.flags or {}
    found = []
    for flag, typed in flags.items():
        rule = rules.get(flag.partition(".")[0])
        if rule and _applies(rule, flag, typed):
            found.append(_of_flag(rule, flag, typed))
    for name, known in server.config.items():
        if name in rules and name not in flags and rules[name].when(known.value):
            found.append(_of_setting(rules[name], name, server))
    return list({suspicion.seen: suspicion for suspicion in found}.values())


def as_remedy(found: Sequence[Suspicion]) -> Remedy:
    return Remedy(" ".join(each.seen for each in found), [edit for each in found for edit in each.edits])


def _applies(rule: Suspect, flag: str, typed: str) -> bool:
    """`--flag.field value` is one field of a flag that takes JSON."""
    _, _, field = flag.partition(".")
    return rule.when(f"{field}: {typed}" if field else Flag(flag).value_of(typed))


def _of_flag(rule: Suspect, flag: str, typed: str) -> Suspicion:
    return Suspicion(f"`{setting(flag, typed or None)}` {rule.does}.", [_without(flag, rule)], rule)


def _of_setting(rule: Suspect, name: str, server: Server) -> Suspicion:
    own = [source.name for source in server.kind.settings.get(name, ()) if isinstance(source, Flag)]
    for flag, typed in (server.flags or {}).items():
        if flag in own and _applies(rule, flag, typed):
            return _of_flag(rule, flag, typed)
    # A variable is only one of several places where a setting can come from.
    likely = [flag for flag in own[:1] if flag.startswith("-") and server.flags is None]
    known = server.config[name]
    seen = f"`{name}` is {known} (from {known.source}), which {rule.does}."
    return Suspicion(seen, [_without(flag, rule) for flag in likely], rule)


def _without(flag: str, rule: Suspect) -> Edit:
    return removing(flag, guess=rule.harm != "certain")
