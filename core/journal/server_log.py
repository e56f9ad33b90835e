"""The records of how a server was started, what it logged and how it ended."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from seatrial.core.stored import Stored


class Launch(Stored):
    """How seatrial started the server. Secrets are masked."""

    command: list[str]
    server_command: list[str] = Field([], description="The server's own command line, where a script started it.")
    variables: dict[str, str] = Field({}, description="The server's own variables, inherited from the environment.")
    config_file: dict[str, str] = Field({}, description="The flags that its `--config` file sets.")
    gpus: list[str] = Field([], description="Each GPU's name, memory and driver, where `nvidia-smi` answers.")
    system: str = Field("", description="The operating system and the processor's type.")


class LogLine(Stored):
    number: int
    """Counted from 1. Of a long log only a part is kept, so numbers can be missing."""
    text: str
    at: float | None = None
    """When it was read, in seconds since the epoch. None if it was written before we began to follow the log."""


class Launched(Stored):
    kind: Literal["launched"] = "launched"
    t: float
    launch: Launch
    at: float
    """Seconds since the epoch."""


class Logged(Stored):
    kind: Literal["logged"] = "logged"
    t: float
    lines: list[LogLine]


class ServerState(Stored):
    """What became of the server, as seen from outside its log."""

    kind: Literal["server-state"] = "server-state"
    t: float
    state: Literal["ready", "exited", "hung"]
    at: float
    """Seconds since the epoch."""
    line: int = 0
    """How many lines it had logged by then."""
    status: int | None = None
    """The exit status. Negative for a signal."""


LogRecord = Launched | Logged | ServerState


@dataclass(eq=False)
class ServerLog:
    """Those records, gathered. Empty for a run without `up` or `--log`."""

    launched: Launched | None = None
    lines: list[LogLine] = field(default_factory=list)
    ready: ServerState | None = None
    end: ServerState | None = None

    @property
    def launch(self) -> Launch | None:
        return self.launched.launch if self.launched else None

    @property
    def start_ms(self) -> float | None:
        """From our own launch until the server was ready, or its start had failed."""
        outcome = self.ready or self.end
        return round(1000 * (outcome.at - self.launched.at)) if outcome and self.launched else None

    def apply(self, record: LogRecord) -> None:
        if isinstance(record, Launched):
            self.launched = record
        elif isinstance(record, Logged):
            self.lines += record.lines
        elif record.state == "ready":
            self.ready = record
        else:
            self.end = record
