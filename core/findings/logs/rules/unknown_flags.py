"""What was meant by a flag that the server does not know: a misspelling, another server's flag, or a retired one."""

import shlex
from dataclasses import dataclass
from difflib import get_close_matches

from seatrial.core.findings.logs.rules.rule import Case
from seatrial.core.servers.catalogue import SERVERS
from seatrial.core.servers.command_line import CommandLine
from seatrial.core.servers.edits import Edit, edits_for_flags, removing, setting
from seatrial.core.servers.programs import Role, flag_names

_SURELY_MISSPELT = 0.88
_PERHAPS_MISSPELT = 0.75
_SAME_VALUES_EVERYWHERE: tuple[Role, ...] = (
    "model", "context", "memory share", "requests at once", "tensor parallel", "pipeline parallel", "name",
)  # fmt: skip


@dataclass(frozen=True)
class _Reading:
    words: str
    edits: list[Edit]


def mend_unknown_flags(case: Case) -> list[Edit]:
    return [edit for reading in _readings(case) for edit in reading.edits]


def explain_unknown_flags(case: Case) -> str:
    stray = (
        "A word stands where a flag should. Check the quotes, and for a space after a backslash. A container image "
        "starts the server by itself, so give it only the arguments."
    )
    return " ".join(reading.words for reading in _readings(case)) or stray


def without_retired(case: Case, flag: str, value: str) -> list[Edit]:
    """With what took its place. If that needs a value which only the user knows, dropping the flag is a guess."""
    program = case.command.kind and case.command.kind.program
    if not (program and flag in program.retired):
        return []
    successors = edits_for_flags(program.retired[flag].replace("{}", shlex.quote(value)))
    if all(edit.value or case.command.flag_names.is_switch(edit.name) for edit in successors):
        return [removing(flag), *successors]
    return [removing(flag, guess=True)]


def _readings(case: Case) -> list[_Reading]:
    """A server may name only the first, so the others on its command line are looked at too: that saves a start."""
    refused = CommandLine(["server", *case["flags"].partition(" could match")[0].split()], kind=case.command.kind).flags
    readings = [_read(case, flag, case.command.flags.get(flag, value)) for flag, value in refused.items()]
    others = case.command.options if case.command_known else []
    for option in others:
        if option.name not in refused and not case.command.flag_names.knows(option.name):
            reading = _read(case, option.name, option.value)
            if not any(edit.guess for edit in reading.edits):
                readings.append(reading)
    return readings


def _read(case: Case, flag: str, value: str) -> _Reading:
    program = case.command.kind and case.command.kind.program
    if program and flag in program.retired:
        successor = program.retired[flag].removesuffix(" {}")
        words = f"use `{successor}` in its place" if successor else "drop it"
        return _Reading(f"`{flag}` was removed: {words}.", without_retired(case, flag, value))
    if "_" in flag and flag not in case["flags"]:
        edits = [removing(flag.replace("_", "-")), setting(flag, value or None)]
        return _Reading(f"This server takes the flag only with underscores: `{flag}`.", edits)
    if case.command.flag_names.knows(flag):
        if flag in case.command.names_for("model"):
            return _Reading(f"`{flag}` is newer than this release: upgrade the server.", [])
        words = f"`{flag}` is newer than this release: upgrade the server, or drop the flag."
        return _Reading(words, [removing(flag, guess=True, gives_up=f"what {flag} does")])
    owners = [kind for kind in SERVERS.values() if flag.startswith("--") and flag_names(kind.id).knows(flag)]
    for kind in owners:
        for role in _SAME_VALUES_EVERYWHERE:
            if (
                kind.program
                and flag_names(kind.id).resolve(flag) in kind.program.names.get(role, ())
                and case.name(role)
            ):
                words = f"`{flag}` is {kind.name}'s flag: this server calls it `{case.name(role)}`."
                return _Reading(words, _renamed(case, flag, case.name(role), value, guess=False))
    if owners:
        return _Reading(
            f"`{flag}` is {owners[0].name}'s flag: drop it.", [removing(flag, gives_up=f"what {flag} does")]
        )
    names = case.command.flag_names
    for likeness in (_SURELY_MISSPELT, _PERHAPS_MISSPELT):
        for spelling in get_close_matches(flag, list(names.usual), 1, likeness):
            near = names.usual[spelling] if "_" in names.usual[spelling] else spelling  # it may take no dashes
            edits = _renamed(case, flag, near, value, guess=likeness < _SURELY_MISSPELT)
            return _Reading(f"`{flag}` looks like a misspelling of `{near}`.", edits)
    words = f"Drop `{flag}`, or install the release that it was written for."
    return _Reading(words, [removing(flag, guess=True, gives_up=f"what {flag} does")])


def _renamed(case: Case, flag: str, right: str, value: str, guess: bool) -> list[Edit]:
    names = case.command.flag_names
    edits = [removing(flag, guess=guess)]
    if names.is_switch(right):
        edits.append(setting(right, guess=guess))
    elif value and names.resolve(right) not in case.command.flags:
        edits.append(setting(right, value, guess=guess))
    return edits
