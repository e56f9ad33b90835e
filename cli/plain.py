"""Runs without the dashboard: a line for each check as it ends, then the conclusion."""

import asyncio
import json
from collections.abc import Sequence
from datetime import datetime

import click

from seatrial.cli.output import say, show
from seatrial.core import layout
from seatrial.core.engine.conductor import Conductor
from seatrial.core.engine.job import Command, Job, Notice
from seatrial.core.engine.loop import run_as_main
from seatrial.core.engine.nearby import try_connection
from seatrial.core.engine.session import Session, check_inputs
from seatrial.core.evidence import records
from seatrial.core.evidence.compare import compare
from seatrial.core.evidence.opening import Evidence
from seatrial.core.evidence.report import EXIT_STATUS, Report
from seatrial.core.grading import grade
from seatrial.core.text import duration
from seatrial.profiles import store
from seatrial.profiles.errors import InputError


class _Progress:
    def __init__(self) -> None:
        self._unsaid: list[str] = []

    def __call__(self, session: Session, record: records.Record) -> None:
        if isinstance(record, records.Planned) and (record.max_requests or record.max_tokens):
            say(layout.estimate(record), "dim")
        if not isinstance(record, records.CheckEnded):
            return
        report, ended, self._unsaid = grade(session.run), [*self._unsaid, record.check], []
        for check in filter(None, map(report.check, ended)):
            if check.status == "inconclusive" and session.run.running:  # another check may yet settle it
                self._unsaid.append(check.id)
            elif check.status != "skipped":
                show([*([layout.target_line(report), []] if check.id == "discovery" else []), layout.check_line(check)])


def _estimate_only(session: Session, record: records.Record) -> None:
    if isinstance(record, records.Planned) and session.run.server.metered:
        say(layout.estimate(record), err=True)


class _Stages:
    """Prints a watch's timeline."""

    def __init__(self, err: bool) -> None:
        self._err = err
        self._last: Notice | None = None

    def __call__(self, notice: Notice) -> None:
        if notice.kind == "stage":
            took = f"  ({self._last.stage} took {duration(1000 * (notice.at - self._last.at))})" if self._last else ""
            clock = f"{datetime.fromtimestamp(notice.at):%H:%M:%S}  "
            show(
                [
                    [
                        (clock, "dim"),
                        (str(notice.stage), "bold"),
                        (notice.text and f": {notice.text}", ""),
                        (took, "dim"),
                    ]
                ],
                self._err,
            )
            self._last = notice


def _evidence(session: Session | None) -> Evidence | None:
    return Evidence(session.folder, session.report) if session and session.folder and session.report else None


def conclude(evidence: Evidence, baseline: Report | None, whole: bool = False, as_json: bool = False) -> int:
    """Prints the result, and returns the exit status."""
    report, comparison = evidence.report, compare(baseline, evidence.report) if baseline else None
    if as_json:
        click.echo(report.to_json(), nl=False)
    else:
        show(layout.report_lines(report) if whole else layout.conclusion_lines(report))
    if comparison:
        show([[], [("Against the baseline", "bold")], *layout.comparison_lines(comparison)], err=as_json)
    if not as_json:
        say(f"Evidence: {evidence.path}", "dim")
    return EXIT_STATUS[report.verdict] or int(bool(comparison and comparison.regression))


async def _run(conductor: Conductor) -> None:
    try:
        await conductor.run()
    finally:
        await conductor.close()


def run(job: Job, as_json: bool, baseline: Report | None) -> int:
    conductor = Conductor(job, _Stages(as_json), _estimate_only if as_json else _Progress())
    try:
        run_as_main(_run(conductor))
    except KeyboardInterrupt:
        if evidence := _evidence(conductor.session):
            conclude(evidence, None, as_json=as_json)
        raise
    evidence = _evidence(conductor.session)
    assert evidence
    return conclude(evidence, baseline, as_json=as_json)


def watch(job: Job, as_json: bool) -> None:
    """Until interrupted. With `as_json`, each run's report is one line."""
    stages, errors = _Stages(as_json), asyncio.Queue[str]()
    previous: Report | None = None

    def hear(notice: Notice) -> None:
        nonlocal previous
        stages(notice)
        if notice.kind == "error":
            errors.put_nowait(notice.text)
        if notice.kind == "sealed" and (evidence := _evidence(conductor.session)):
            if as_json:
                click.echo(json.dumps(evidence.report.model_dump(mode="json")))
            else:
                conclude(evidence, None)
            if previous:
                show(
                    [[], [("Since the run before", "bold")], *layout.change_lines(compare(previous, evidence.report))],
                    as_json,
                )
            previous = evidence.report

    async def follow() -> None:
        conductor.obey(Command(do="watch"))
        try:
            error = InputError(await errors.get())
            error.exit_status = 3
            raise error
        finally:
            await conductor.close()

    conductor = Conductor(job, hear, _estimate_only if as_json else _Progress())
    run_as_main(follow())


def for_each_protocol(job: Job) -> list[Job]:
    served = run_as_main(try_connection(job.profile)).server.protocols or [job.profile.protocol]
    return [job.model_copy(update={"profile": store.override(job.profile, {"protocol": name})}) for name in served]


def matrix(jobs: Sequence[Job], as_json: bool) -> int:
    for job in jobs:
        check_inputs(job.profile, job.settings)
    done = []
    for job in jobs:  # one at a time: they may share a server
        conductor = Conductor(job, _Stages(as_json), _estimate_only)
        run_as_main(_run(conductor))
        if evidence := _evidence(conductor.session):
            done.append(evidence)
            show(
                [[*layout.verdict_line(evidence.report), ("  ", ""), *layout.target_line(evidence.report)]], err=as_json
            )
    return conclude_matrix(done, as_json)


def conclude_matrix(done: Sequence[Evidence], as_json: bool) -> int:
    reports = [evidence.report for evidence in done]
    if as_json:
        click.echo(json.dumps([report.model_dump(mode="json") for report in reports], indent=2))
    else:
        show([[], *layout.matrix_lines(reports), *([(f"Evidence: {evidence.path}", "dim")] for evidence in done)])
    statuses = {EXIT_STATUS[report.verdict] for report in reports}
    return 1 if 1 in statuses else max(statuses)
