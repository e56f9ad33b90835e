"""preflight/v2 files, with what our judges can see in them that their own verdict missed."""

import re
from pathlib import Path
from statistics import median

from seatrial.core.evidence.records import Server
from seatrial.core.evidence.report import CheckResult, ExchangeResult, Origin, Report
from seatrial.core.evidence.tokens import Tokens
from seatrial.core.findings import markup, waves
from seatrial.core.findings.advice import advise
from seatrial.core.imports.common import Foreign, imported
from seatrial.core.spread import gaps, spread
from seatrial.core.text import one_line, quoted
from seatrial.core.wire.lenient import count, table
from seatrial.profiles.errors import InputError, validate
from seatrial.profiles.model import Json

VERSION = "preflight/v2"
OUR_NAMES = {"smoke": "chat", "tools": "tool-batch", "streaming-tools": "tool-stream"}
_SERVER_GONE = re.compile(r"error: (HTTP 5\d\d|.*(refused|reset|closed|disconnected|timed out))", re.I)


class _Result(Foreign):
    name: str | None = ""
    passed: bool | None = None
    detail: str | None = ""


class _Observation(Foreign):
    test: str = ""
    seconds: float | None = None
    content: str | None = None
    content_excerpt: str | None = ""
    content_chars: int | None = 0
    reasoning_chars: int | None = 0
    reasoning_tokens: int | None = None
    finish_reason: str | None = None
    usage: Json | None = None
    passed: bool | None = None
    validation_detail: str | None = None
    request_index: int | None = None

    @property
    def text(self) -> str:
        return self.content or self.content_excerpt or ""

    @property
    def check(self) -> str:
        name = re.sub(r"-(initial|continuation)$", "", self.test)
        return OUR_NAMES.get(name, name)


class _File(Foreign):
    base_url: str = ""
    model: str | None = None
    thinking: Json | None = None
    budget: Json | None = None
    checks: list[str] = []
    results: list[_Result]
    observations: list[_Observation] = []
    evidence_policy: Json | None = None
    passed: bool | None = None


def recognises(fields: Json) -> bool:
    return str(fields.get("schema_version")).startswith("preflight/")


def read(fields: Json, source: Path) -> Report:
    if fields["schema_version"] != VERSION:
        raise InputError(f"{source} has format {one_line(fields['schema_version'])}; seatrial reads {VERSION}.")
    file = validate(_File, fields, source)
    server = Server(model=file.model)
    observations = {f"x{number}": observation for number, observation in enumerate(file.observations, 1)}
    names = [OUR_NAMES.get(name, name) for name in file.checks]
    names += [result.name or "unnamed" for result in file.results[len(names) :]]
    checks = [
        CheckResult(
            id=name,
            status="pass" if result.passed else "fail",
            summary=one_line(result.detail or "", 300),
            original_passed=bool(result.passed),
        )
        for name, result in zip(names, file.results, strict=False)
    ]
    judge = _Judge(file, server, checks, observations)
    judge.crash()
    judge.replies()
    judge.batch()
    judge.policy()
    judge.other_failures()
    return imported(
        source, Origin(format=VERSION, passed=file.passed), file.base_url, "chat", server, checks,
        [_exchange(name, observation) for name, observation in observations.items()],
        [f"{name}: the file has no result for it" for name in names[len(checks) :]],
        {"preflight": {"thinking": file.thinking, "budget": file.budget}},
    )  # fmt: skip


def _exchange(name: str, seen: _Observation) -> ExchangeResult:
    usage = table(seen.usage)
    total = count(usage.get("completion_tokens", usage.get("output_tokens")))
    tokens = Tokens()
    if total is not None and (seen.reasoning_tokens or not seen.reasoning_chars):
        tokens = Tokens(seen.reasoning_tokens or 0, total - (seen.reasoning_tokens or 0), "usage")
    elif total is not None and seen.reasoning_chars:
        reasoning = round(total * seen.reasoning_chars / max(1, seen.reasoning_chars + (seen.content_chars or 0)))
        tokens = Tokens(reasoning, total - reasoning, "estimate")
    return ExchangeResult(
        id=name,
        check=seen.check,
        label="lane" if seen.check == "tool-batch" else seen.test,
        lane=None if seen.request_index is None else seen.request_index + 1,
        total_ms=None if seen.seconds is None else round(seen.seconds * 1000, 3),
        finish_reason=seen.finish_reason,
        tokens=tokens,
        prompt_tokens=count(usage.get("prompt_tokens", usage.get("input_tokens"))),
        answer=seen.text[:200],
        problem=seen.validation_detail if seen.passed is False else None,
    )


class _Judge:
    def __init__(self, file: _File, server: Server, checks: list[CheckResult], seen: dict[str, _Observation]) -> None:
        self._file, self._server, self._checks, self._seen = file, server, checks, seen

    def _add(
        self, check: CheckResult, finding_id: str, seen: str, exchange: str | None = None, reply: str = ""
    ) -> None:
        holder = next((other for other in self._checks for f in other.findings if f.id == finding_id), None)
        if holder and finding_id not in ("request-failed", "wrong-answer"):
            if holder is not check and check.status == "fail" and not check.findings:
                check.status, check.blocked_by, check.summary = "skipped", finding_id, f"blocked by {finding_id}"
            return
        finding = advise(finding_id, seen, self._server, reply)
        finding.exchanges = [exchange] if exchange else []
        check.findings.append(finding)
        check.status = "fail" if "fail" in (check.status, finding.severity) else "warn"

    def crash(self) -> None:
        """From some check on, the server answered nothing more."""
        for place, check in enumerate(self._checks[:-1]):
            later = self._checks[place + 1 :]
            if not check.original_passed and all(_SERVER_GONE.search(other.summary) for other in later):
                broke_here = _SERVER_GONE.search(check.summary) or check.id == "tool-batch"
                if broke_here:
                    seen = f"from {check.id} on, every request failed: {later[0].summary}"
                    for affected in (check, *later):
                        self._add(affected, "server-died", seen)
                    return

    def replies(self) -> None:
        by_id = {check.id: check for check in self._checks}
        for name, seen in self._seen.items():
            if not (check := by_id.get(seen.check)):
                continue
            if tag := markup.think_tag(seen.text):
                self._add(
                    check,
                    "think-tags-in-content",
                    f"the answer holds {quoted(seen.text, tag.start())}",
                    name,
                    seen.text,
                )
            elif "tool" in seen.test and (call := markup.tool_markup(seen.text, {})):
                self._add(
                    check,
                    "tool-markup-in-content",
                    f"a call came as text: {quoted(seen.text, call.start())}",
                    name,
                    seen.text,
                )
            elif token := markup.SPECIAL_TOKEN.search(seen.text):
                self._add(check, "special-token-leak", f"the reply holds {quoted(seen.text, token.start())}", name)
            elif seen.finish_reason == "length" and not seen.text.strip() and seen.reasoning_chars:
                self._add(check, "reasoning-eats-budget", "the reply was cut off while it was still reasoning", name)
            if seen.reasoning_chars and table(self._file.thinking).get("mode") == "disabled":
                self._add(check, "thinking-switch-ignored", "thinking was disabled, yet a reply reasons", name)

    def batch(self) -> None:
        check = next((check for check in self._checks if check.id == "tool-batch"), None)
        lanes = {name: seen for name, seen in self._seen.items() if seen.check == "tool-batch"}
        if not check:
            return
        ends = sorted(seen.seconds * 1000 for seen in lanes.values() if seen.seconds is not None)
        size = waves.wave_size(ends) or (1 if self._one_at_a_time(ends) else None)
        reading = waves.in_waves(size, len(ends)).reading if size else "no limit seen"
        clean = sum(bool(seen.passed) for seen in lanes.values())
        check.facts = {
            "lanes": len(lanes),
            "clean": clean,
            "total_ms": spread(ends),
            "concurrency_limit": size,
            "concurrency": reading,
        }
        check.summary = f"{reading} · {check.summary}" if size else check.summary
        if size == 1:
            seen = f"the {len(ends)} calls ended one after another, each a whole request's time apart"
            self._add(check, "requests-serialised", seen, next(iter(lanes)))

    def _one_at_a_time(self, ends: list[float]) -> bool:
        """Behind a slow prefill, calls also end in step, but closer together than one whole call takes."""
        if len(ends) < 4:
            return False
        pauses = gaps(ends)
        usual = median(pauses)
        alone = [seen.seconds * 1000 for seen in self._seen.values() if seen.check == "tool-stream" and seen.seconds]
        steady = sum(abs(pause - usual) < 0.2 * usual for pause in pauses) >= 0.8 * len(pauses)
        return steady and usual >= 0.9 * min([ends[0], *alone])

    def policy(self) -> None:
        errors = table(self._file.evidence_policy).get("errors")
        if isinstance(errors, list) and errors and self._checks:
            allowed = table(self._file.evidence_policy).get("allowed_finish_reasons")
            odd = {
                seen.check
                for seen in self._seen.values()
                if isinstance(allowed, list) and seen.finish_reason not in allowed
            }
            odd = odd or {seen.check for seen in self._seen.values() if seen.reasoning_chars}
            check = next((check for check in self._checks if check.id in odd), self._checks[0])
            self._add(check, "policy-breached", one_line("; ".join(map(str, errors)), 300))

    def other_failures(self) -> None:
        for check in self._checks:
            if check.status == "fail" and not check.findings:
                self._add(
                    check,
                    "request-failed" if "error: " in check.summary else "wrong-answer",
                    check.summary or "it failed",
                )
