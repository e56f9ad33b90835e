"""What a check is: a probe that asks, and a pure function that reads what was recorded."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from seatrial.core.checks.facts import Facts
from seatrial.core.findings.kind import FindingKind, Need
from seatrial.core.findings.observation import Observation
from seatrial.core.journal.records import Settings
from seatrial.core.journal.run import Attempt, Run
from seatrial.core.probing.context import CheckContext
from seatrial.profiles.model import Capability, Json, Profile, Suite


class Stage(Enum):
    """In the order in which they run."""

    FIRST = auto()
    """Does it answer at all?"""
    SHORT = auto()
    DEPENDENT = auto()
    """Pointless if a short check found tools or images broken."""
    STREAM = auto()
    TIMED = auto()
    LAST = auto()
    """May harm the server."""

    @property
    def shared(self) -> bool:
        """Its checks run at once. The others measure time, and run alone."""
        return self in (Stage.FIRST, Stage.SHORT, Stage.DEPENDENT)


@dataclass(frozen=True)
class Cost:
    """The fewest generation requests that tell anything, and roughly their tokens."""

    requests: int
    tokens: int


def costs(requests: int, tokens_each: int = 300) -> Callable[[Settings], Cost]:
    return lambda settings: Cost(requests, requests * tokens_each)


@dataclass
class Outcome:
    summary: str = ""
    facts: Facts | Json = field(default_factory=dict)
    observations: list[Observation] = field(default_factory=list)
    status: Literal["unsupported", "inconclusive"] | None = None
    excused: list[str] = field(default_factory=list)
    """Labels of exchanges whose wrong answers the check has weighed itself."""
    not_tested: list[str] = field(default_factory=list)
    never_blocked: bool = False
    """It shows the user's own requests, so a finding on them that another check holds does not block it."""
    unfinished: bool = False
    """It was kept from telling anything, so the run cannot pass. A weak model is no such case."""


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    about: str
    probe: Callable[[CheckContext], Awaitable[None]]
    assess: Callable[[Attempt, Run], Outcome]
    cost: Callable[[Settings], Cost]
    suite: Suite = "standard"
    stage: Stage = Stage.SHORT
    needs: tuple[Need, ...] = ()
    capability: Capability | None = None
    on_miss: FindingKind | None = None
    """The finding for a wrong answer that nothing explains. With none, the check is inconclusive."""
    continues: bool = False
    """It is started by hand, and each go adds to the last, as in a conversation."""
    assessed_in_part: bool = False
    """It is a long row of separate trials, so what it has found stands if the run is interrupted."""
    runs_on_noise: bool = False
    """It learns something even from a model that produces only noise."""
    sends_requests: bool = True
    """False: it can tell from other records alone, such as a log."""
    wanted: Callable[[Settings], bool] = lambda settings: False
    """An option asks for it, whatever the suite."""
    private: Callable[[Profile, Settings], bool] = lambda profile, settings: False
    validate: Callable[[Profile, Settings], object] = lambda profile, settings: None
    """Raises InputError for a file of the user's that the probe could not use."""
