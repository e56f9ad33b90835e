"""One thing that a request can hold. The files in data/ list them all."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict
from pydantic import Json as JsonText

from seatrial.profiles.model import Json, Protocol, ThinkingMode

OracleName = Literal[
    "prompt", "counted", "copy", "cut", "replayed", "stored", "unlimited", "sampling", "forced", "crowded"
]
"""In the order in which their packs are sent."""
Support = Literal["expected", "rare", "optional", "invalid"]

QUESTION = "question"
"""The feature that most others build on."""

_PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)


class Feature(BaseModel):
    """The parts of a request are written as JSON text, and may hold the placeholders of `placeholders.py`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    id: str
    family: str
    """The file that it is in."""
    about: str
    """Completes "The server refuses …"."""
    oracle: OracleName = "prompt"
    needs: str = ""
    """The plainer feature that it builds on, which is sent with it. If that one fails, this one is not tried."""

    # What a fault means
    support: Support = "expected"
    """Refusing a `rare` one is only noted. An `optional` one need not exist. An `invalid` one should be refused."""
    unservable: bool = False
    """A mistake that cannot be put right, so that any reply to it misleads."""
    minor: bool = False
    """A client still works if this is dropped or changed."""
    repeats: list[str] = []
    """Findings that already say what a fault of this one would say."""

    # When it is sent
    standard: bool = False
    by_name: bool = False
    """Only for a client that was asked for by name."""
    risky: bool = False
    """It reaches the engine itself, where such things have killed servers."""
    alone: bool = False
    across: bool = False
    """A thorough run also sends it together with the standard features, and with those of its own file."""
    combines: Literal["setting", "reply"] | None = None
    """A thorough run sends each setting together with each other one, and with each kind of reply."""
    not_with: list[str] = []
    """The features and oracles with which a setting makes no sense."""
    hosted: bool = True
    """False: only a server of one's own can be expected to take it."""
    reasons: bool = False
    """Only for a model that reasons."""

    # What it adds to the request
    fields: JsonText[Json] = {}
    sampling: JsonText[Json] = {}
    """Fields that Ollama's own protocol keeps under `options`."""
    opening: JsonText[list[Json]] = []
    """The conversation's first turns. A table with no `role` or `type` is a tool loop: see `spelling.py`."""
    turns: JsonText[list[Json]] = []
    """Earlier turns."""
    more_turns: int = 0
    """So many short exchanges follow them."""
    steps: JsonText[list[Json]] = []
    """Turns after the question."""
    closing: JsonText[list[Json]] = []
    """The very last turns."""
    question: str = ""
    image: str = ""
    """The picture that goes with the question."""
    patch: JsonText[Json] = {}
    """Changes to the question's parts, by their `type`."""
    tools: JsonText[list[Json]] = []
    more_tools: int = 0
    """So many plain tools stand before its own."""
    parameter: JsonText[Any] = None
    """The schema of one property: of a tool that the features share, or of the output."""
    name: str = ""
    """That property's name, where the name is the point."""
    root: JsonText[Json] = {}
    """Keywords beside the `properties` that hold it."""
    thinking: ThinkingMode | None = None
    token_limit: int | None = None
    stream: bool = False
    """For an oracle that sends only one mode."""
    send: Json = {}
    """Fields of `SendOptions`."""

    # What its oracle asks for
    value: JsonText[Any] = None
    """To be copied into that property."""
    calls: JsonText[list[tuple[str, Json]]] = []
    text: str = ""
    place: Literal["first", "middle", "last"] = "middle"
    after_calls: bool = False
    """The text is asked for after the calls, and not before them."""
    stops_at: str = ""
    """The text must end before this."""
    ordered: bool = False
    """The forced object must have its properties in the schema's order."""
    in_tool: bool = False
    """The forced object is the arguments of a strict tool, and not the answer."""
    samples: JsonText[list[Json]] = []
    """Sampling fields, for one request each."""
    same: bool = False
    """Whether those requests must get the same reply, or must not."""
    follow_up: Literal["continue", "fetch", "refer"] = "continue"
    """What is done with a stored reply."""
    runs_to: int = 0
    """The tokens for which a reply with no limit is followed."""

    @property
    def is_marked(self) -> bool:
        return bool(self.image) or "@mark" in self.model_dump_json()

    @property
    def has_value(self) -> bool:
        return "value" in self.model_fields_set

    @property
    def has_property(self) -> bool:
        return self.has_value or "parameter" in self.model_fields_set

    @property
    def property_name(self) -> str:
        return self.name or self.id.partition("-")[2].replace("-", "_")


@cache
def _entries() -> dict[str, Json]:
    entries: dict[str, Json] = {}
    for path in sorted(Path(__file__).with_name("data").glob("*.toml")):
        tables = tomllib.loads(path.read_text("utf-8"))
        shared = tables.pop("all", {})
        for name, table in tables.items():
            if name in entries:
                raise ValueError(f"The feature '{name}' is described twice.")
            entries[name] = {"family": path.stem} | shared | table
    return entries


@cache
def features_of(protocol: Protocol) -> dict[str, Feature]:
    """An entry holds for the protocols under `on`, or for all. A table named after one is laid over the rest."""
    features = {}
    for name, entry in _entries().items():
        if protocol in entry.get("on", _PROTOCOLS):
            common = {key: value for key, value in entry.items() if key not in ("on", *_PROTOCOLS)}
            features[name] = Feature(id=name, **common | entry.get(protocol, {}))
    return features


def with_needs(features: Iterable[Feature], protocol: Protocol) -> list[Feature]:
    """Each after all that it builds on."""
    ordered: dict[str, Feature] = {}
    for feature in features:
        if feature.needs:
            needed = with_needs([features_of(protocol)[feature.needs]], protocol)
            ordered |= {each.id: each for each in needed}
        ordered[feature.id] = feature
    return list(ordered.values())
