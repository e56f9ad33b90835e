"""A limit of a stock server that no setting mends only warns, unless the profile demands the feature."""

from seatrial.core.findings.finding import Severity
from seatrial.core.findings.kind import FindingKind
from seatrial.core.journal.run import Run
from seatrial.core.servers.versions import known_at_least
from seatrial.profiles.model import Capability


def severity_on(run: Run, kind: FindingKind, feature: Capability | None = None) -> Severity:
    server = run.server
    lifted_in = server.kind.limits_lifted.get(kind.id)
    if lifted_in and known_at_least(server.version, lifted_in):
        return kind.severity
    if kind.id in server.kind.known_limits and feature not in run.profile.capabilities:
        return "warn"
    return kind.severity
