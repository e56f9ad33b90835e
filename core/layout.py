"""Reports, comparisons and advice as lines of toned text. The terminal and the dashboard each colour them."""

from collections.abc import Sequence

from seatrial.core.evidence.compare import Comparison, Quartiles
from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.records import Chunk, Planned
from seatrial.core.evidence.report import MARKS, CheckResult, Finding, Report, describe, provider_name
from seatrial.core.findings.advice import Advice
from seatrial.core.server.activity import Stop
from seatrial.core.text import duration, one_line

Span = tuple[str, str]
"""Text and its tone: a status, `dim`, `bold`, `code`, or empty."""
Line = list[Span]


def mark(status: str) -> Span:
    return f"{MARKS[status]} ", status


def with_code(text: str, tone: str = "") -> Line:
    """Our own prose, in which backticks set off flags."""
    return [(part, "code" if place % 2 else tone) for place, part in enumerate(text.split("`")) if part]


def verdict_line(report: Report) -> Line:
    took = f" in {duration(report.duration_ms)}" if report.duration_ms is not None else ""
    return [mark(report.verdict), (report.verdict.upper(), report.verdict), (f"  {report.tally}{took}", "")]


def target_line(report: Report) -> Line:
    return [(report.name, "bold"), (" · ".join(["", *filter(None, [describe(report.server), report.protocol])]), "dim")]


def stop_in_words(stop: Stop) -> str:
    if stop.stopped is None:
        return "only the client's close was measured"
    return f"the server stopped within {duration(stop.after_ms)}" if stop.stopped else "the server kept generating"


def frame_lines(x: Exchange, chunks: Sequence[Chunk]) -> list[Line]:
    """Raw reads, each with its time since the request was written."""
    return [
        [(f"{chunk.t - x.started:>9.1f} ms  " if not place else " " * 14, "dim"), (line[:2000], "")]
        for chunk in chunks
        for place, line in enumerate(
            [line for line in chunk.text[:100_000].split("\n") if line.strip()] or [repr(chunk.text)]
        )
    ]


def estimate(plan: Planned) -> str:
    caps = [f"{cap:,} {unit}" for cap, unit in ((plan.max_requests, "requests"), (plan.max_tokens, "tokens")) if cap]
    return f"Estimate: {plan.requests:,} requests or more, about {plan.tokens:,} tokens. Cap: {' and '.join(caps)}."


def check_line(check: CheckResult) -> Line:
    theirs = {None: "", True: " (the file says: passed)", False: " (the file says: failed)"}[check.original_passed]
    return [
        mark(check.status),
        (f"{check.id:<14}", "bold"),
        (f" {check.status:<12}", check.status),
        (f" {duration(check.duration_ms):>8}  ", "dim"),
        (one_line(check.summary, 200), ""),
        (theirs, "dim"),
    ]


def finding_lines(finding: Finding) -> list[Line]:
    links = " ".join(finding.exchanges[:6]) + (" …" if len(finding.exchanges) > 6 else "")
    return [
        [mark(finding.severity), (finding.title, "bold"), (f"  {finding.id} · blame: {finding.blame}", "dim")],
        [("  Seen    ", "dim"), (finding.summary, ""), (f" [{links}]" if links else "", "dim")],
        [("  Breaks  ", "dim"), (finding.breaks, "")],
        [("  Fix     ", "dim"), *with_code(finding.fix)],
    ]


def conclusion_lines(report: Report) -> list[Line]:
    lines: list[Line] = []
    for finding in report.findings:
        lines += [[], *finding_lines(finding)]
    if report.flags:
        lines += [[], [("Flags to add:  ", "bold"), (report.flags, "code")]]
    lines.append([])
    blocked = {f"{check.id}: {check.summary}" for check in report.checks if check.status == "skipped"}
    for reason in dict.fromkeys(check.summary for check in report.checks if check.status == "skipped"):
        names = ", ".join(check.id for check in report.checks if check.status == "skipped" and check.summary == reason)
        lines.append([(f"Not tested: {names}: {reason}", "dim")])
    others = ", ".join(name for name in report.server.protocols if name != report.protocol)
    rest = [line for line in report.not_tested if line not in blocked and not line.startswith("protocol ")]
    lines += [
        [(f"Not tested: {line}", "dim")]
        for line in [*rest, *[f"{others}: served too; use --protocol all"] * bool(others)]
    ]
    lines += [[(caveat, "warn")] for caveat in report.caveats]
    if report.origin:
        theirs = {None: "has no verdict of its own", True: "says: passed", False: "says: failed"}[report.origin.passed]
        lines.append([(f"Read from a file in the {report.origin.format} format, which {theirs}.", "")])
    return [*lines, verdict_line(report)]


def report_lines(report: Report) -> list[Line]:
    return [target_line(report), [], *map(check_line, report.checks), *conclusion_lines(report)]


def _quartiles(times: Quartiles) -> str:
    return f"{duration(times.median)} ({duration(times.low)} to {duration(times.high)}, n={times.count})"


def change_lines(comparison: Comparison) -> list[Line]:
    """What an operator asks first after a restart."""
    groups = [
        ("fixed", "pass", comparison.fixed),
        ("new", "fail", comparison.new),
        ("still there", "warn", comparison.remaining),
        ("not retested", "inconclusive", comparison.not_retested),
    ]
    lines: list[Line] = [
        [mark(tone), (f"{word:<13}", tone), (finding.title, ""), (f"  {finding.id}", "dim")]
        for word, tone, findings in groups
        for finding in findings
    ]
    for timing in (timing for timing in comparison.timings if timing.change == "slower"):
        medians = f"{duration(timing.before.median)} → {duration(timing.after.median)}"
        lines.append([mark("warn"), (f"{'slower':<13}", "warn"), (f"{timing.check}, {timing.measure}: {medians}", "")])
    return lines or [[("No finding came or went, and nothing is slower.", "dim")]]


def comparison_lines(comparison: Comparison) -> list[Line]:
    (was, now), changed = comparison.verdicts, [s for s in comparison.statuses if s.before != s.after]
    lines: list[Line] = [
        [("A  ", "dim"), mark(was), (f"{was:<11}", was), (comparison.before, "")],
        [("B  ", "dim"), mark(now), (f"{now:<11}", now), (comparison.after, "")],
        [],
        *change_lines(comparison),
    ]
    lines += [[], [("Checks", "bold"), (f"  {len(comparison.statuses) - len(changed)} unchanged", "dim")]]
    for change in changed:
        before, after = change.before or "not run", change.after or "not run"
        lines.append([(f"  {change.check:<15}", ""), (before, before), (" → ", "dim"), (after, after)])
    lines += [[], [("Configuration", "bold")]] if comparison.configuration else []
    for setting in comparison.configuration:
        lines.append(
            [
                (f"  {setting.key:<15}", ""),
                (f" {one_line(str(setting.before), 50)} → {one_line(str(setting.after), 50)}", ""),
            ]
        )
    lines += [[], [("Timings", "bold"), ("  median (middle half, count)", "dim")]] if comparison.timings else []
    for timing in comparison.timings:
        tone = {"slower": "warn", "faster": "pass"}.get(timing.change, "dim")
        figures = f"{_quartiles(timing.before)} → {_quartiles(timing.after)}"
        lines.append(
            [(f"  {f'{timing.check}, {timing.measure}':<29}", ""), (f"{timing.change:<16}", tone), (figures, "")]
        )
    return [*lines, [], [("B is a regression.", "fail") if comparison.regression else ("B is no regression.", "pass")]]


def column_names(reports: Sequence[Report]) -> list[str]:
    """Only what tells the targets apart."""
    parts = [(report.name, report.server.model or "", report.protocol) for report in reports]
    differing = [place for place in range(3) if len({part[place] for part in parts}) > 1] or [0]
    return [one_line(" ".join(part[place] for place in differing), 40) for part in parts]


def matrix_rows(reports: Sequence[Report]) -> dict[str, list[str]]:
    """By check, its status on each target; empty where it was not run."""
    names = dict.fromkeys(check.id for report in reports for check in report.checks)
    rows = {name: [str(c.status) if (c := report.check(name)) else "" for report in reports] for name in names}
    return rows | {"verdict": [report.verdict for report in reports]}


def matrix_lines(reports: Sequence[Report]) -> list[Line]:
    names = column_names(reports)
    widths = [max(len(name), 14) + 2 for name in names]
    lines: list[Line] = [
        [(" " * 16, ""), *((name.ljust(width), "bold") for name, width in zip(names, widths, strict=True))]
    ]
    for check, statuses in matrix_rows(reports).items():
        cells = ((f"{MARKS.get(s, ' ')} {s}".ljust(width), s) for s, width in zip(statuses, widths, strict=True))
        lines.append([(f"{check:<16}", "bold" if check == "verdict" else ""), *cells])
    lines.append([])
    for name, report in zip(names, reports, strict=True):
        lines += [
            [mark(f.severity), (f"{name}: ", "dim"), (f"{f.title}. ", ""), *with_code(f.fix)] for f in report.findings
        ]
    return lines


def advice_lines(advice: Advice) -> list[Line]:
    lines: list[Line] = [
        [
            mark(advice.severity),
            (advice.title, "bold"),
            (f"  {advice.id} · {advice.severity} · blame: {advice.blame}", "dim"),
        ],
        [("  Breaks     ", "dim"), (advice.breaks, "")],
        [("  Fix        ", "dim"), *with_code(advice.fix)],
    ]
    for provider in advice.add | advice.on:
        lines.append([(f"  {provider_name(provider):<11}", "dim"), *with_code(advice.for_provider(provider)[1])])
    return lines + ([[("  The fix narrows the cause down; it may not cure it.", "dim")]] if advice.guess else [])
