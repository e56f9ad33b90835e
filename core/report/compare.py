"""Two runs side by side."""

from pydantic import Field

from seatrial.core.checks import start
from seatrial.core.findings.finding import Finding
from seatrial.core.findings.kind import rank
from seatrial.core.journal.records import Status
from seatrial.core.report.drift import Drift, drift
from seatrial.core.report.model import CheckResult, Report, Verdict
from seatrial.core.report.setting_changes import SettingChange, setting_changes
from seatrial.core.report.timing_changes import Timing, timing_changes
from seatrial.core.stored import Stored
lazy from seatrial.core.checks.catalogue import FINDING_KINDS

_BADNESS: dict[Status, int] = {"pass": 0, "warn": 1, "unsupported": 1, "fail": 2}


class StatusChange(Stored):
    check: str
    before: Status | None
    after: Status | None


class Comparison(Stored):
    before: str
    after: str
    verdicts: tuple[Verdict, Verdict]
    regression: bool = Field(description="Also true if the later run is incomplete, since none can be ruled out.")
    new: list[Finding]
    fixed: list[Finding]
    remaining: list[Finding]
    not_retested: list[Finding]
    statuses: list[StatusChange]
    configuration: list[SettingChange]
    timings: list[Timing]
    fidelity: Drift
    reblamed: list[str] = Field([], description="New findings whose blame has moved from the model to the server.")
    broken_clients: list[str] = Field([], description="Those named with `--client` that break, and did not before.")

    @property
    def incomplete(self) -> bool:
        return self.verdicts[1] == "incomplete"


def compare(before: Report, after: Report) -> Comparison:
    old_keys = {finding.key for finding in before.findings}
    new_keys = {finding.key for finding in after.findings}
    fidelity = drift(before, after)
    new = [_reblamed(finding, before, after, fidelity) for finding in after.findings if finding.key not in old_keys]
    fixed = []
    not_retested = []
    for check in before.checks:
        for finding in check.findings:
            if finding.key in new_keys:
                continue
            if _retested(finding, check, before, after):
                fixed.append(finding)
            else:
                not_retested.append(finding)
    timings = timing_changes(before, after)
    broke_before = {client.name for client in before.clients if client.status == "breaks"}
    broken_clients = [client.name for client in after.broken_clients if client.name not in broke_before]
    signs_of_regression = [
        bool(broken_clients),
        after.verdict == "incomplete",
        fidelity.regression,
        any(map(_counts, new)),
        any(_got_worse(before.check(check.id), check) for check in after.checks),
        any(timing.change == "slower" for timing in timings),
    ]
    return Comparison(
        before=_title(before),
        after=_title(after),
        verdicts=(before.verdict, after.verdict),
        regression=any(signs_of_regression),
        new=new,
        fixed=fixed,
        remaining=[finding for finding in after.findings if finding.key in old_keys],
        not_retested=not_retested,
        statuses=[
            StatusChange(check=name, before=_status(before, name), after=_status(after, name))
            for name in dict.fromkeys(check.id for check in [*before.checks, *after.checks])
        ],
        configuration=setting_changes(before, after),
        timings=timings,
        fidelity=fidelity,
        broken_clients=broken_clients,
        reblamed=[finding.key for finding in new if finding not in after.findings],
    )


def _reblamed(finding: Finding, before: Report, after: Report, fidelity: Drift) -> Finding:
    """A miss is not the model's if the same model passed that check before, unless it still computes the same."""
    if finding.blame != "model" or fidelity.verdict in ("same", "close"):
        return finding
    holder = next(check.id for check in after.checks if finding in check.findings)
    same_model = before.server.model == after.server.model or fidelity.verdict == "drifted"
    if not same_model or _status(before, holder) != "pass":
        return finding
    fix = f"The model passed `{holder}` in the earlier run, so look at what has changed on the server since."
    return finding.model_copy(update={"blame": "server", "fix": fix})


def _counts(finding: Finding) -> bool:
    return finding.severity != "info" and finding.accepted is None


def _got_worse(earlier: CheckResult | None, later: CheckResult) -> bool:
    if earlier is None or earlier.status not in _BADNESS or later.status not in _BADNESS:
        return False
    all_accepted = later.status == "warn" and later.findings and not any(map(_counts, later.findings))
    return not all_accepted and _BADNESS[later.status] > _BADNESS[earlier.status]


def _retested(finding: Finding, earlier: CheckResult, before: Report, after: Report) -> bool:
    """Whether the later run would have shown this finding, had its fault still been there."""
    holder = earlier.id
    again = after.check(holder)
    if again and holder == start.CHECK.id:
        was, now = (start.StartFacts.from_json(check.facts) for check in (earlier, again))
        if was and now and not (was.ready and now.ready):
            return _got_further(was, now)
    if again is None or again.status not in ("pass", "warn", "fail") or again.unfinished:
        return False
    shown_by = next((x for x in before.exchanges if x.id in finding.exchanges[:1]), None)
    repeats = []
    if shown_by and not (before.origin or after.origin):  # another tool's requests are not ours
        label = next((x.label for x in before.exchanges if x.id == shown_by.control_of), shown_by.label)
        repeats = [x for x in after.exchanges if (x.check, x.label) == (holder, label) and not x.superseded]
        if again.status == "fail" and not repeats:
            return False
        if repeats and not shown_by.error_code and all(x.error_code for x in repeats):
            return False
    repeat_ids = {x.id for x in repeats}
    for other in after.findings:
        on_the_same_request = not repeat_ids.isdisjoint(other.exchanges) if repeats else other in again.findings
        if _hides(other, finding, on_the_same_request):
            return False
    return True


def _got_further(was: start.StartFacts, now: start.StartFacts) -> bool:
    """Whether a start got past the stage in which the one before it ended."""
    finished = list(now.stages)[:-1]
    return now.ready or next(reversed(was.stages), "start") in finished


def _hides(cause: Finding, symptom: Finding, on_the_same_request: bool) -> bool:
    """Grading names a cause and keeps silent about its symptoms."""
    kinds = FINDING_KINDS
    if cause.id not in kinds or symptom.id not in kinds:  # from another release
        return on_the_same_request
    kind = kinds[cause.id]
    if kind.explains_anywhere(kinds[symptom.id]):
        return True
    return on_the_same_request and kind.spoils and cause.severity != "info" and rank(cause.id) < rank(symptom.id)


def _title(report: Report) -> str:
    return report.name + (f", {report.started.astimezone():%Y-%m-%d %H:%M:%S}" if report.started else "")


def _status(report: Report, name: str) -> Status | None:
    check = report.check(name)
    return check.status if check else None
