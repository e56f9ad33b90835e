"""Decides the next command line to try, from the reports on those before it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seatrial.core.checks.start import StartFacts
from seatrial.core.findings.finding import Finding
from seatrial.core.journal.credentials import names_a_secret
from seatrial.core.report.model import Report
from seatrial.core.servers.command_line import CommandLine
from seatrial.core.servers.edit_command import edited
from seatrial.core.servers.edits import Edit, in_words, merge
from seatrial.core.servers.programs import Role
from seatrial.core.servers.wrappers import drops_arguments

_ROLES_LEFT_ALONE: tuple[Role, ...] = ("model", "name", "host", "port", "key", "key file", "certificate", "remote code")
_LOOSENS = re.compile(r"trust|allow|insecure|unsafe|skip.*check|disable.*check|no.verify|revision|tokenizer$", re.I)
_PROTECTS = re.compile(r"key|api|auth|ssl|tls|allow|host|port\b|middleware", re.I)


@dataclass(frozen=True)
class Step:
    """The edits for one finding."""

    finding: str
    """Its key. Empty for what the model's files call for."""
    title: str
    edits: Sequence[Edit]

    def __str__(self) -> str:
        return f"{self.title}. {in_words(self.edits)}"


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    """All that the next command has, against the one that was typed."""
    added: list[Step]
    taken_back: list[Step]
    command: CommandLine


class Mender:
    def __init__(self, typed: CommandLine) -> None:
        self.typed = typed
        self.command = typed
        self.steps: list[Step] = []
        self._on_trial: list[Step] = []
        self._before: Report | None = None
        """The report from before the steps that are on trial."""
        self._useless: list[Step] = []
        self._failed_to_start: list[list[str]] = []

    def is_known_to_fail(self, plan: Plan) -> bool:
        """Its command has been tried, and did not start."""
        return plan.command.words in self._failed_to_start

    def apply(self, plan: Plan, report: Report | None) -> None:
        worse = report is None or (self._before is not None and _is_worse(report, self._before))
        kept = [step for step in self._on_trial if step in plan.steps]
        still_on_trial = [step for step in kept if worse or (report and _has(report, step))]
        if not (worse or still_on_trial):
            self._before = report
        if report and not _reach(report)[0]:
            self._failed_to_start.append(self.command.words)
        self._useless += plan.taken_back
        self._on_trial = still_on_trial + plan.added
        self.steps = plan.steps
        self.command = plan.command

    def before_start(self, edits: Sequence[Edit], unasked: bool) -> Plan | None:
        step = Step("", "The model's files show that it needs a parser", edits)
        return self._plan([step], []) if edits and self._may_take(step, unasked) else None

    def after(self, report: Report, unasked: bool) -> Plan | None:
        self._learn_kind(report)
        refused = [step for step in self._on_trial if _is_refused(step, report)]
        if refused:  # the others have not had their chance
            return self._plan([], refused)
        useless = [step for step in self._on_trial if not self._helped(step, report, unasked)]
        harmed = self._before is not None and bool(self._on_trial) and _is_worse(report, self._before)
        # After harm, the findings are about our own change. So go on from the report before it.
        basis = self._before if harmed and self._before else report
        steps = [step for step in self._steps_for(basis, unasked) if step not in useless]
        sure = [step for step in steps if not any(edit.guess for edit in step.edits)]
        return self._plan(sure or steps[:1], useless)

    def summary(self) -> list[str]:
        lines = [f"  {step}" for step in self.steps]
        return lines + [f"  This gives up {loss}." for loss in given_up(self.steps)]

    def _plan(self, added: list[Step], taken_back: list[Step]) -> Plan | None:
        kept = [step for step in self.steps if step not in taken_back]
        # Of two findings that want opposite things, the graver comes first and wins.
        agreed = merge(edit for step in added for edit in step.edits)
        added = [step for step in added if all(edit in agreed for edit in step.edits)]
        command = edited(self.typed, (edit for step in kept + added for edit in step.edits))
        return None if command.words == self.command.words else Plan(kept + added, added, taken_back, command)

    def _steps_for(self, report: Report, unasked: bool) -> Iterator[Step]:
        for finding in report.findings:
            step = Step(finding.key, finding.title, finding.edits)
            guess = any(edit.guess for edit in finding.edits)
            worth_a_restart = finding.severity == "fail" or (finding.severity == "warn" and not guess)
            new = step not in self.steps and step not in self._useless
            if worth_a_restart and finding.accepted is None and new and self._may_take(step, unasked):
                yield step

    def _may_take(self, step: Step, unasked: bool) -> bool:
        if edited(self.command, step.edits).words == self.command.words:
            return False
        script = not self.typed.names_server and drops_arguments(self.typed.words)
        if script and any(edit.is_flag for edit in step.edits):
            return False
        return not (unasked and any(needs_consent(edit, self.typed) for edit in step.edits))

    def _helped(self, step: Step, report: Report, unasked: bool) -> bool:
        if self._before and _is_worse(report, self._before):
            return False
        if not _has(report, step):
            return True
        # The same finding with a new value for the same setting: it was a step in the right direction.
        names = {edit.name for edit in step.edits}
        further = (each for each in self._steps_for(report, unasked) if each.finding == step.finding)
        return any(names & {edit.name for edit in each.edits} for each in further)

    def _learn_kind(self, report: Report) -> None:
        """A script does not tell whose flags it takes."""
        if self.typed.kind is None and report.launch and report.launch.server_command:
            kind = CommandLine(report.launch.server_command).kind
            self.typed = CommandLine(self.typed.words, self.typed.inherited, self.typed.config_file, kind)


def needs_consent(edit: Edit, command: CommandLine) -> bool:
    """It would change what is served or to whom, trust the model's code, or drop a safety check."""
    name = command.flag_names.resolve(edit.name) if edit.is_flag else edit.name
    if names_a_secret(name) or any(name in command.names_for(role) for role in _ROLES_LEFT_ALONE):
        return True
    return bool((_PROTECTS if edit.remove else _LOOSENS).search(name))


def given_up(steps: Sequence[Step]) -> list[str]:
    latest = {edit.name: edit.gives_up for step in steps for edit in step.edits}
    return list(dict.fromkeys(filter(None, latest.values())))


def _start_failure(report: Report) -> Finding | None:
    check = report.check("start")
    return next((finding for finding in check.findings if finding.severity == "fail"), None) if check else None


def _has(report: Report, step: Step) -> bool:
    return any(finding.key == step.finding for finding in report.findings)


def _is_refused(step: Step, report: Report) -> bool:
    """The server does not know a flag or a value that this step gave it."""
    failure = _start_failure(report)
    if failure is None or not failure.subject.startswith(("unknown-", "bad-value")):
        return False
    given = [word for edit in step.edits if not edit.remove for word in (edit.name, edit.value) if word]
    refused = re.findall(r"[\w.-]+", re.split(r"\(cho+se from|Available", failure.summary)[0])
    return any(word in refused for word in given if not word.isdecimal())


def _is_worse(now: Report, before: Report) -> bool:
    if _reach(now) != _reach(before):
        return _reach(now) < _reach(before)
    passed = {check.id for check in before.checks if check.status == "pass"}
    known = {finding.key for finding in before.findings}
    new = (
        finding for check in now.checks if check.id in passed for finding in check.findings if finding.key not in known
    )
    return any(finding.severity == "fail" and finding.accepted is None for finding in new)


def _reach(report: Report) -> tuple[bool, int]:
    """How far the start got."""
    check = report.check("start")
    facts = (StartFacts.from_json(check.facts) if check else None) or StartFacts()
    return facts.ready, 0 if facts.ready else len(facts.stages)
