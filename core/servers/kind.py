"""What seatrial knows of one kind of server."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from seatrial.core.servers.edits import Edit
from seatrial.core.servers.programs import Program
from seatrial.core.servers.prompt import Renderer, Tokenize
from seatrial.core.servers.settings import Pattern, Source, Sources, Told, Value
from seatrial.core.servers.suspects import Suspects
from seatrial.profiles.model import Json

ParserRole = Literal["tool", "reasoning"]
Gauge = Literal["running", "waiting", "kv_use", "cache_hits", "cache_queries", "generated", "steps", "preempted"]

MISPARSED_CALLS = ("tool-args-not-json", "tool-args-wrong-types", "tool-empty-args", "tool-name-altered")
"""Findings that a parser for another model can cause."""


@dataclass(frozen=True)
class Remedy:
    """How to mend one finding on one server. `{tool}` and `{reasoning}` become the parsers for the model's family."""

    words: str = ""
    edits: Sequence[Edit] = ()


class Running(Protocol):
    """What is known of the server that a remedy is for."""

    @property
    def settings(self) -> Mapping[str, Value]: ...

    @property
    def version(self) -> str | None: ...


Remedies = Mapping[str, Remedy | Callable[[Running], Remedy]]
"""By the finding's id."""


def one_at_a_time(more_slots: Edit, words: str = "") -> Callable[[Running], Remedy]:
    """The remedy for a server that runs one request at a time, which must not lower the slots that it has."""

    def remedy(server: Running) -> Remedy:
        slots = server.settings.get("slots", 1)
        if slots == 1:
            return Remedy(words, [more_slots])
        return Remedy(f"It has {slots} slots, so look at its KV cache's size and at any proxy's limits.")

    return remedy


@dataclass(frozen=True)
class Page:
    """A page that tells about the server, and generates nothing."""

    path: str
    posts_model: bool = False
    recorded: bool = True
    """False for one that is large or may hold a key: only the settings read from it are kept."""


@dataclass(frozen=True, kw_only=True)
class Metrics:
    path: str = "/metrics"
    how_to_enable: str
    series: Mapping[Gauge, Sequence[str]] = field(default_factory=dict)
    """For each gauge, the series whose sum it is."""
    query: Callable[[str], Mapping[str, str]] | None = None
    """For a model's name."""
    loading_statuses: tuple[int, ...] = ()
    """What it answers while the model is not loaded."""
    pause_beside_plain: float = 0
    """Seconds to leave between polls while a plain request is open."""


@dataclass(frozen=True)
class Parsers:
    """The flag that chooses a parser, and this server's names for those of families.toml."""

    flag: str
    names: Mapping[str, str]
    also: Sequence[str] = ()
    """Flags without which the server refuses tools."""
    never_refused: Sequence[str] = ()
    """The parsers of models whose tools it takes even so."""
    same: Mapping[str, str] = field(default_factory=dict)
    """Its second names for those parsers."""
    automatic: str = ""
    """A value with which the server chooses for itself."""


@dataclass(frozen=True, kw_only=True)
class ServerKind:
    id: str
    name: str

    # How to recognise it
    owner: str = ""
    """`owned_by` in its list of models."""
    header: str = ""
    """A pattern for one of the headers of that list, as `name: value`."""
    sign: Pattern | None = None
    """A page that gives it away, where the list does not."""

    # What it tells
    pages: Sequence[Page] = ()
    version: Sequence[Source] = ()
    settings: Sources = field(default_factory=dict)
    loads_on_demand: bool = False
    """It knows some settings only once it has answered a request."""
    instance: Source | None = None
    """Something that differs between two of its processes."""
    metrics: Metrics | None = None
    tokenize: Tokenize | None = None
    renderer: Renderer | None = None
    raw_output: Json = field(default_factory=dict)
    """Fields of a chat request that keep the special tokens in its reply."""

    # How it behaves
    hosted: bool = False
    """A provider's own API, whose behaviour is documented and cannot be changed."""
    self_hosted: bool = False
    """An engine that its user runs, so that polling it costs nothing."""
    gateway: bool = False
    forwards_for_money: Callable[[Told], bool] = lambda told: False
    health_generates: bool = False
    hides_post_routes: bool = False
    """It answers 404, not 405, to a GET on a route that takes only POST."""
    echoes_model_name: bool = False
    """A reply names the model as the request did."""
    waits_only_for_slots: bool = False
    """A request waits only when every slot is taken, and never for another's long prompt."""
    caches_on_request: bool = False
    no_media: str = "(?!)"
    """A pattern for its words when it takes no media of a kind at all."""
    no_tools: str = "(?!)"
    """A pattern for its words when tool calling is not turned on."""
    known_limits: frozenset[str] = frozenset()
    """Findings that the stock server can have, and that no setting mends."""
    limits_lifted: Mapping[str, str] = field(default_factory=dict)
    """For some of those, the first version without them."""

    # What to change
    program: Program | None = None
    """How it is started. None for a service that nobody starts."""
    remedies: Remedies = field(default_factory=dict)
    own_template: Remedy = Remedy()
    """For a fault that the rendered prompt shows."""
    parsers: Mapping[ParserRole, Parsers] = field(default_factory=dict)
    since: Mapping[str, str] = field(default_factory=dict)
    """The first version with a flag, a flag's value (`--flag value`) or a request's field."""
    gone_since: Mapping[str, str] = field(default_factory=dict)
    """The first version that no longer has one of those, or a variable."""
    suspects: Suspects = field(default_factory=dict)
    """Beyond those that any server may have."""


UNKNOWN = ServerKind(
    id="",
    name="",
    metrics=Metrics(how_to_enable="vLLM serves /metrics; SGLang needs --enable-metrics, llama.cpp --metrics."),
    instance=Pattern("/metrics", r"(?m)^process_start_time_seconds (\S+)"),
    pages=[Page("/metrics", recorded=False)],
)
