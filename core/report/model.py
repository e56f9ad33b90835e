"""The report: what a run found. It derives from the journal, and docs/report.schema.json from it."""

import json
from collections import Counter
from datetime import datetime
from typing import Literal

from pydantic import Field

from seatrial.core.findings.finding import Finding
from seatrial.core.journal.intent import MediaFact
from seatrial.core.journal.records import FORMAT, Status
from seatrial.core.journal.server_log import Launch
from seatrial.core.journal.tokens import Tokens
from seatrial.core.report.clients import ClientResult
from seatrial.core.servers.edits import Edit, flags_of, merge
from seatrial.core.servers.model import Server
from seatrial.core.stored import Stored
from seatrial.core.text import counted
from seatrial.profiles.model import Json, Protocol

Verdict = Literal["pass", "warn", "fail", "incomplete"]

EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "warn": 0, "fail": 1, "incomplete": 3}
MARKS: dict[str, str] = {
    "pass": "✓", "warn": "!", "fail": "✗", "info": "i", "incomplete": "?",
    "unsupported": "–", "inconclusive": "?", "skipped": "»", "cancelled": "⊘",
}  # fmt: skip


class CheckResult(Stored):
    id: str
    status: Status
    summary: str = ""
    facts: Json = {}
    findings: list[Finding] = []
    blocked_by: str | None = Field(None, description="The finding that kept this check from telling anything.")
    unfinished: bool = Field(False, description="It was kept from telling, so the run cannot pass.")
    duration_ms: float | None = None
    original_passed: bool | None = Field(None, description="Another tool's own verdict, in an imported file.")


class ExchangeResult(Stored):
    id: str
    check: str
    label: str = ""
    generates: bool = True
    lane: int | None = None
    control_of: str | None = None
    superseded: str | None = Field(None, description="Why it was sent again.")
    stream: bool = False
    started_ms: float = Field(0, description="When the request was written, since the run started.")
    connect_ms: float | None = None
    ttft_ms: float | None = Field(None, description="From then to the first text, reasoning or tool delta.")
    total_ms: float | None = None
    close_ms: float | None = Field(None, description="From the order to cancel until the socket was closed.")
    server_stopped: bool | None = None
    stopped_after_ms: float | None = Field(None, description="From the close to the first reading that showed it.")
    status: int | None = None
    error_code: str | None = None
    finish_reason: str | None = None
    tokens: Tokens = Tokens()
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    media: list[MediaFact] = []
    answer: str = Field("", description="The start of the answer.")
    problem: str | None = Field(None, description="How it fell short of what was expected.")


class Origin(Stored):
    format: str
    passed: bool | None = None


class Report(Stored):
    format: str = FORMAT
    seatrial: str
    verdict: Verdict
    name: str
    url: str
    protocol: Protocol
    server: Server
    launch: Launch | None = Field(None, description="How seatrial started the server, under `up`.")
    started: datetime | None = None
    duration_ms: float | None = None
    profile: Json = {}
    settings: Json = Field({}, description="The run's options and its seed.")
    checks: list[CheckResult]
    finding_order: list[str] = Field([], description="Finding ids, causes first.")
    clients: list[ClientResult] = Field([], description="Which of the known clients will work.")
    exchanges: list[ExchangeResult] = []
    not_tested: list[str] = []
    caveats: list[str] = Field([], description="What limits the timings: a busy machine, traffic that is not ours.")
    unused_acceptances: list[str] = Field([], description="Accepted findings that this run does not have.")
    judges: str | None = Field(None, description="A hash of the code that judged the run.")
    lag_ms: dict[str, float] | None = Field(None, description="How late the engine's own timer fired.")
    origin: Origin | None = Field(None, description="Set when another tool wrote the file.")

    @property
    def findings(self) -> list[Finding]:
        rank = {finding: position for position, finding in enumerate(self.finding_order)}
        return sorted((f for check in self.checks for f in check.findings), key=lambda f: rank.get(f.id, len(rank)))

    @property
    def broken_clients(self) -> list[ClientResult]:
        """Those named with `--client` that would break. They fail the run, though no check may have failed."""
        return [client for client in self.clients if client.asked_for and client.status == "breaks"]

    @property
    def edits(self) -> list[Edit]:
        """Every change to the command line that the findings ask for, unless they are accepted."""
        return merge(edit for finding in self.findings if finding.accepted is None for edit in finding.edits)

    @property
    def flags(self) -> str:
        """The flags among them, as one line to copy."""
        return flags_of(self.edits)

    @property
    def took_ms(self) -> float | None:
        """A run on a start that failed is over at once, so the time that counts is the start's."""
        start = self.check("start")
        failed_to_start = self.launch and start and start.facts.get("ready") is False
        return start.duration_ms if start and failed_to_start else self.duration_ms

    @property
    def tally(self) -> str:
        counts = Counter(check.status for check in self.checks)
        words: dict[Status, str] = {"fail": "failed", "warn": "warned", "pass": "passed"}
        order: list[Status] = ["fail", "warn", "pass", "unsupported", "inconclusive", "skipped", "cancelled"]
        return ", ".join(f"{counts[s]} {words.get(s, s)}" for s in order if counts[s]) or counted(0, "check")

    def check(self, check_id: str) -> CheckResult | None:
        return next((check for check in self.checks if check.id == check_id), None)

    def to_json(self) -> str:
        """ASCII only, so that no control character in a model's answer reaches a terminal."""
        return json.dumps(self.model_dump(mode="json"), indent=2) + "\n"
