"""A run's verdict and the next thing to do, in one line."""

from collections.abc import Container

from seatrial.core.findings.finding import Finding
from seatrial.core.report import layout
from seatrial.core.report.layout import Line
from seatrial.core.report.model import MARKS, Report
from seatrial.core.runner.launch.model import Change
from seatrial.core.text import counted
from seatrial.tui.state.run_state import RunState
from seatrial.tui.themes import badge
from seatrial.tui.widgets.change import difference
from seatrial.tui.widgets.findings import distinct_findings


def problems_of(report: Report) -> list[Finding]:
    return [finding for finding in distinct_findings(report) if finding.accepted is None and finding.severity != "info"]


def verdict_line(state: RunState, report: Report, actions: Container[str]) -> Line:
    """It names a key only if its action is among the view's `actions`."""
    line: Line = [(f" {MARKS[report.verdict]} {report.verdict.upper()} ", badge(report.verdict)), ("  ", "")]
    drift = state.comparison.fidelity if state.comparison else None
    if drift and drift.regression and report.verdict != "fail":
        line[1:1] = [(" ", ""), (f" {MARKS['fail']} {drift.verdict.upper()} ", badge("fail"))]
        line.append(("The model's output has changed. ", ""))
        return [*line, ("d", "key"), (" shows how.", "")] if "compare_with_earlier" in actions else line
    if state.change and "mend" in actions and problems_of(report):
        return [*line, *_offer(state.change)]
    return [*line, *_next_step(report, state.comparison.fixed if state.comparison else [])]


def _offer(change: Change) -> Line:
    removed, added = difference(change)
    words = " restarts with " if added else " restarts without "
    return [("m", "key"), (words, ""), (" ".join(added or removed), "code")]


def _next_step(report: Report, fixed: list[Finding]) -> Line:
    line: Line = []
    if fixed:
        line.append((f"Fixed: {fixed[0].title if len(fixed) == 1 else counted(len(fixed), 'finding')}. ", "pass"))
    if report.flags:
        return [*line, ("Restart with ", ""), (report.flags, "code")]
    unfinished = [check for check in report.checks if check.unfinished]
    if report.verdict == "incomplete" and unfinished and not any(check.findings for check in unfinished):
        return [(f"{unfinished[0].id} did not finish: {unfinished[0].summary}. ", ""), *line, (report.tally, "dim")]
    if problems := problems_of(report):
        return [*layout.with_code(f"{problems[0].title}. "), *line, (report.tally, "dim")]
    accepted = {finding.key for finding in report.findings if finding.accepted is not None}
    if accepted:
        line.append((f"{counted(len(accepted), 'accepted finding')}.", "warn"))
    return [(f"{report.tally}. ", ""), *line]
