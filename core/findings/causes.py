"""Turns the judges' hits into findings, one for each cause."""

from collections.abc import Iterable, Iterator, Sequence

from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.report import Finding
from seatrial.core.evidence.run import Attempt, Run
from seatrial.core.findings import judges  # noqa: F401  (importing them registers them)
from seatrial.core.findings.advice import Need, advise, all_advice
from seatrial.core.findings.expectations import miss, too_long
from seatrial.core.findings.hit import JUDGES, Hit

_MOST_LINKS = 24
_SPOIL_EVERY_REPLY = ("garbage-always", "never-stops")
_PER_CHECK = ("wrong-answer", "expectation-missed", "capability-missing")
"""These name no cause, so two checks that have one need not share it."""


def general_hits(run: Run) -> Iterator[Hit]:
    for exchange in run.judged:
        for finding, judge in JUDGES:
            if seen := judge(exchange, run):
                yield Hit(finding, seen, [exchange])


def _symptom(x: Exchange) -> object:
    """Controls are run on the first miss of a kind. Later ones that look alike share its cause."""
    found = miss(x) if x.generates else None
    if found is None or found.kind == "garbled":
        return found and found.kind
    scope = x.check if found.kind == "text" and not x.expect.echo else None
    return found.kind, x.status, bool(x.intent.tools), bool(x.intent.media), scope


class Causes:
    def __init__(self, hits: Iterable[Hit]) -> None:
        self.spoiled: dict[str, str] = {}
        """By check: the first finding that spoiled one of its replies, whichever check holds that finding."""
        self.doubts: dict[str, str] = {}
        """By check: a miss that nothing explains and nobody can be blamed for."""
        self._kept: dict[str, list[Hit]] = {}
        self._claimed: dict[str, str] = {}
        self._symptoms: dict[object, str] = {}
        for hit in sorted(hits, key=lambda hit: all_advice()[hit.id].rank):
            self._consider(hit)

    @property
    def order(self) -> list[str]:
        """Failures before warnings, and within each, causes before symptoms."""
        advice = all_advice()

        def place(finding: str) -> tuple[int, int]:
            severity = self._shown(finding).severity or advice[finding].severity
            return ["fail", "warn", "info"].index(severity), advice[finding].rank

        return sorted(self._kept, key=place)

    def blocker(self, needs: Sequence[Need]) -> str | None:
        return next((finding for finding in self._kept if all_advice()[finding].blocks in ("all", *needs)), None)

    def weigh_misses(self, attempt: Attempt, on_miss: str | None, excused: Sequence[str]) -> None:
        """Account for each miss of a check that no judge had a name for."""
        for x in attempt.all():
            if not (x.generates and (found := miss(x))):
                continue
            if cause := self._cause_of(x) or self._symptoms.get(_symptom(x)):
                self._spoil(x.check, cause)
            elif found.kind == "throttled":
                self.doubts[x.check] = f"the server is limiting the rate: {found.detail}"
            elif x.label in excused and ((x.ok and found.kind != "broke") or too_long(x)):
                continue
            elif found.kind == "refused" and too_long(x):
                self.doubts[x.check] = f"the prompt does not fit the server's context: {found.detail}"
            elif not x.ok or found.kind == "broke":
                self._keep(Hit("request-failed", f"{x.check} ({x.label}): {found.detail}", [x]))
            elif found.kind == "garbled":
                self._keep(Hit("garbled-reply", found.detail, [x]))
            elif on_miss:
                self._keep(Hit(on_miss, found.detail, [x]))
            else:
                self.doubts.setdefault(x.check, f"the model missed, and nothing points at the server: {found.detail}")

    def findings(self, check: str, run: Run) -> list[Finding]:
        findings = []
        for name, hits in self._kept.items():
            shown = self._shown(name, check)
            if shown.exchanges[0].check != check:
                continue
            alike = [hit.exchanges[0] for hit in hits if name not in _PER_CHECK or hit.exchanges[0].check == check]
            links = [*shown.exchanges, *shown.exchanges[0].controls, *alike]
            finding = advise(name, shown.seen, run.server, shown.exchanges[0].text)
            finding.severity = shown.severity or finding.severity
            finding.blame = shown.blame or finding.blame
            finding.exchanges = list(dict.fromkeys(x.id for x in links))[:_MOST_LINKS]
            findings.append(finding)
        return findings

    def _shown(self, finding: str, check: str | None = None) -> Hit:
        hits = self._kept[finding]
        home = check if finding in _PER_CHECK else all_advice()[finding].home
        return next((hit for hit in hits if hit.exchanges[0].check == home), hits[0])

    def _consider(self, hit: Hit) -> None:
        cause = next((cause for x in hit.exchanges if (cause := self._cause_of(x)) not in (None, hit.id)), None)
        if _symptom(hit.exchanges[0]) == "garbled" and self._symptoms.get("garbled") != hit.id:
            cause = cause or self._symptoms.get("garbled")
        cause = cause or next((finding for finding in self._kept if hit.id in all_advice()[finding].covers), None)
        if cause:
            self._spoil(hit.exchanges[0].check, cause)
        else:
            self._keep(hit)

    def _keep(self, hit: Hit) -> None:
        self._kept.setdefault(hit.id, []).append(hit)
        first = hit.exchanges[0]
        if all_advice()[hit.id].spoils and hit.severity != "info" and hit.id not in _PER_CHECK:
            self._claimed.update({x.id: hit.id for x in (first, *first.controls) if x is first or miss(x)})
            if symptom := _symptom(first):
                self._symptoms.setdefault(symptom, hit.id)
            self._spoil(first.check, hit.id)

    def _cause_of(self, x: Exchange) -> str | None:
        fatal = self.blocker(())
        return self._claimed.get(x.id) or (fatal if not x.ok or fatal in _SPOIL_EVERY_REPLY else None)

    def _spoil(self, check: str, cause: str) -> None:
        self.spoiled.setdefault(check, cause)
