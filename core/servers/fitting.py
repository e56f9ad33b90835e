"""Fits a remedy to one server: its version, its model's family, and what it has set already."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from seatrial.core.servers.edits import Edit, removing, setting
from seatrial.core.servers.families import Clues, template_thinks
from seatrial.core.servers.kind import ParserRole, Parsers, Remedy
from seatrial.core.servers.model import Server
from seatrial.core.servers.parsers import Parser, parser_on, possible_parsers
from seatrial.core.servers.samples import TOOL_NAMES
from seatrial.core.servers.settings import Flag
from seatrial.core.servers.versions import has_all

_PLACEHOLDERS: dict[str | None, ParserRole] = {"{tool}": "tool", "{reasoning}": "reasoning"}


@dataclass(frozen=True)
class Seen:
    """What a run showed, beyond the server's settings."""

    clues: Clues = field(default_factory=Clues)
    parsing: Collection[ParserRole] = ()
    """The parsers that read some reply, and so are on."""
    takes_tools: bool = False


def fit(remedy: Remedy, server: Server, seen: Seen) -> Remedy:
    """Its edits are those that can be made as they stand. What became of the others is said in its words."""
    version = _version(server)
    remedy = with_parsers(remedy, server, seen)
    edits, in_effect, if_set = [], [], []
    for edit in remedy.edits:
        if not has_all(server.kind, version, str(edit)):
            continue
        is_set = _is_set(edit, server)
        if edit.remove and is_set is None:
            if_set.append(f"`{edit.name}`")
        elif is_set and not edit.remove:
            in_effect.append(f"`{edit}` is in effect already.")
        elif is_set or not edit.remove:
            edits.append(edit)
    conditional = [f"If {' or '.join(if_set)} is set, restart without it."] if if_set else []
    sentences = [each for each in re.split(r"(?<=\.) ", remedy.words) if has_all(server.kind, version, each)]
    return replace(remedy, words=" ".join(filter(None, [*in_effect, *conditional, *sentences])), edits=edits)


def with_parsers(remedy: Remedy, server: Server, seen: Seen) -> Remedy:
    edits: list[Edit] = []
    notes = []
    for edit in remedy.edits:
        if edit.value in _PLACEHOLDERS:
            parser = _parser_remedy(_PLACEHOLDERS[edit.value], server, seen)
            edits += parser.edits
            notes.append(parser.words)
        else:
            edits.append(edit)
    return replace(remedy, words=" ".join(filter(None, [*notes, remedy.words])), edits=edits)


def _parser_remedy(role: ParserRole, server: Server, seen: Seen) -> Remedy:
    parsers = server.kind.parsers[role]
    parser = parser_on(server.kind, _version(server), role, seen.clues)
    if parser is None or parser.name == parsers.automatic:
        needless = _needless_parser(role, parsers, seen)
        if needless:
            return needless
    switches = _lacking_switches(parsers, parser, server, seen)
    if parser is None:
        command = " ".join([*(edit.name for edit in switches), parsers.flag, "NAME"])
        words = f"Restart with `{command}`, where the model's card names the parser: a wrong one does harm."
        possible = " or ".join(f"`{name}`" for name in possible_parsers(parsers, role, seen.clues))
        return Remedy(f"{words} It may be {possible}, but several families look alike." if possible else words)
    if parser.needs_version:
        return Remedy(f"Upgrade to {parser.needs_version} or newer: this version lacks this model's {role} parser.")
    current = server.settings.get(f"{role}_parser")
    if parser.name in (current, parsers.same.get(str(current))):
        words = f"`{current}` is set, and is this model's {role} parser: upgrade the server."
        return Remedy("" if switches else words, switches)
    if current is None and role in seen.parsing:
        return Remedy(f"A {role} parser is on. If it is not `{parser.name}`, use that; otherwise upgrade the server.")
    words = "If that does not help, the model's card names the right parser." if parser.guess else ""
    return Remedy(words, [*switches, setting(parsers.flag, parser.name, guess=parser.guess)])


def _needless_parser(role: ParserRole, parsers: Parsers, seen: Seen) -> Remedy | None:
    """For a model whose template shows that it has nothing to parse."""
    rendered = seen.clues.rendered
    if role == "tool" and "tools" in rendered and TOOL_NAMES[1] not in rendered["tools"]:
        return Remedy("The chat template shows the model no tools, so no parser helps: serve a model that has them.")
    if role == "reasoning" and role in seen.parsing and rendered and not template_thinks(rendered):
        return Remedy("By its chat template, this model does not think.", [removing(parsers.flag)])
    return None


def _lacking_switches(parsers: Parsers, parser: Parser | None, server: Server, seen: Seen) -> list[Edit]:
    if seen.takes_tools and not (parser and parser.name in parsers.never_refused and "tool" not in seen.parsing):
        return []
    return [setting(flag) for flag in parsers.also if flag not in (server.flags or {})]


def _version(server: Server) -> str | None:
    """The simulator's is seatrial's own."""
    return None if server.simulated else server.version


def _is_set(edit: Edit, server: Server) -> bool | None:
    """Whether the flag is there (for a removal) or has its effect already. None if nothing tells."""
    flags = server.flags
    if flags is not None and edit.remove:
        return edit.name in flags
    if flags is not None and flags.get(edit.name) == (edit.value or ""):
        return True
    for name, sources in server.kind.settings.items():
        for source in sources:
            if isinstance(source, Flag) and source.name == edit.name and name in server.config:
                value = server.config[name].value
                return bool(value) if edit.remove else value == source.value_of(edit.value)
    return None
