"""A family's parsers, under the names that one server and version has for them."""

from collections.abc import Mapping
from typing import NamedTuple

from seatrial.core.servers.catalogue import kind_of
from seatrial.core.servers.edits import Edit, setting
from seatrial.core.servers.families import Clues, candidates, choose, syntaxes, template_thinks
from seatrial.core.servers.kind import ParserRole, Parsers, ServerKind
from seatrial.core.servers.model_files import clues_for
from seatrial.core.servers.samples import TOOL_NAMES
from seatrial.core.servers.versions import is_gone, needs_newer


class Parser(NamedTuple):
    name: str
    guess: bool = False
    needs_version: str | None = None
    """Set if this server is too old to have it."""


def parser_on(kind: ServerKind, version: str | None, role: ParserRole, clues: Clues) -> Parser | None:
    """The family's own parser, or else one that reads the same syntax, or else the server's own choice."""
    parsers = kind.parsers.get(role)
    if parsers is None:
        return None
    options = []
    choice = choose(role, clues)
    if choice:
        rows = [choice.parser, syntaxes(role)[choice.parser].like]
        options = [(parsers.names[row], choice.guess) for row in rows if row in parsers.names]
    if parsers.automatic:
        options.append((parsers.automatic, True))
    options = [(name, guess) for name, guess in options if not is_gone(kind, version, f"{parsers.flag} {name}")]
    known = [Parser(name, guess, needs_newer(kind, version, f"{parsers.flag} {name}")) for name, guess in options]
    usable = next((parser for parser in known if not parser.needs_version), None)
    return usable or next((parser for parser in known if parser.name != parsers.automatic), None)


def possible_parsers(parsers: Parsers, role: ParserRole, clues: Clues) -> list[str]:
    """Of those that this server has."""
    return [parsers.names[choice.parser] for choice in candidates(role, clues) if choice.parser in parsers.names]


def parser_for(server: str, role: ParserRole, model: str, version: str | None = None) -> str | None:
    """For a model's name or folder. None unless it is certain."""
    parser = parser_on(kind_of(server), version, role, clues_for(model))
    return parser.name if parser and not (parser.guess or parser.needs_version) else None


def edits_before_start(server: str, model: str, flags: Mapping[str, str], version: str | None = None) -> list[Edit]:
    """The parsers that a command lacks. Only the model's own template can show that it needs them."""
    kind, clues = kind_of(server), clues_for(model)
    rendered = clues.rendered
    needed: dict[ParserRole, bool] = {
        "tool": TOOL_NAMES[1] in rendered.get("tools", ""),
        "reasoning": template_thinks(rendered),
    }
    edits = []
    for role, parsers in kind.parsers.items():
        parser = parser_on(kind, version, role, clues) if needed[role] else None
        if parser is None or parser.needs_version:
            continue
        edits += [setting(flag, guess=parser.guess) for flag in parsers.also if flag not in flags]
        if parsers.flag not in flags:
            edits.append(setting(parsers.flag, parser.name, guess=parser.guess))
    return edits
