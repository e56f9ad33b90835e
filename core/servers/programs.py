"""How a kind of server is started: its command, its flags and its variables."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

Role = Literal[
    "model", "host", "port", "key", "key file", "certificate", "config file",
    "context", "memory share", "requests at once", "batch tokens", "tensor parallel", "pipeline parallel",
    "dtype", "cache dtype", "quantization", "gpu layers", "tool parser", "reasoning parser", "template",
    "name", "no graphs", "attention", "remote code",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Program:
    command: str
    """A pattern for the words that start it, with no folder before the first."""
    log: str
    """A pattern that only its log holds."""
    port: int
    names: Mapping[Role, tuple[str, ...]]
    """The flags and variables for each role. An edit sets the first."""
    variables: tuple[str, ...] = ()
    """How the names of its own variables begin."""
    images: Collection[str] = ()
    """A part of the name of each container image that starts it by itself."""
    retired: Mapping[str, str] = field(default_factory=dict)
    """Flags of earlier releases, each with what took its place, if anything did. `{}` is the old flag's value."""
    contains: str = ""
    """Another kind of server that it runs, whose lines stand in its log."""


@dataclass(frozen=True)
class FlagNames:
    usual: Mapping[str, str]
    """By every spelling of a flag, with dashes for underscores, the one that seatrial uses."""
    switches: frozenset[str]

    def resolve(self, typed: str) -> str:
        """A flag that is not known stays as it was typed, but for its underscores."""
        head, dot, key = typed.partition(".")
        name = _dashed(head)
        return self.usual.get(name, name) + dot + key

    def knows(self, flag: str) -> bool:
        return _dashed(flag.partition(".")[0]) in self.usual or self.is_switch(flag)

    def is_switch(self, flag: str) -> bool:
        name = self.resolve(flag)
        return name in self.switches or name.replace("--no-", "--", 1) in self.switches


def _dashed(flag: str) -> str:
    return flag.replace("_", "-")


@cache
def flag_names(server: str) -> FlagNames:
    table = tomllib.loads(Path(__file__).with_name("flag_names.toml").read_text()).get(server, {})
    switches = [flag.split(",") for flag in table.get("switches", "").split()]
    with_value = [flag.split(",") for flag in table.get("with_value", "").split()]
    usual = {_dashed(spelling): spellings[0] for spellings in switches + with_value for spelling in spellings}
    return FlagNames(usual, frozenset(spellings[0] for spellings in switches))
