"""What a server's log can show."""

from seatrial.core.findings.kind import FindingKind, Origin

_MEND_THE_CAUSE = "Mend what the quoted line of the log names. The errors after it only follow from it."

START_FAILED = FindingKind(
    id="start-failed",
    title="The server failed to start",
    breaks="Nothing is served.",
    fix=_MEND_THE_CAUSE,
    origin=Origin.START,
    explains_everywhere=(Origin.CONNECTION, Origin.ENGINE),
    blocks="all",
)
SERVER_STUCK = FindingKind(
    id="server-stuck",
    title="The server's process runs, but does nothing",
    breaks="Nothing is served, and nothing says so.",
    fix="`py-spy dump` or `gdb` shows what it waits for. If it is only slow, allow it more silence with `--timeout`.",
    origin=Origin.START,
    blocks="all",
)
SERVER_CRASHED = FindingKind(
    id="server-crashed",
    title="The server crashed after it had started",
    breaks="Every request under way fails, and so does each one until it is restarted.",
    fix=_MEND_THE_CAUSE,
    origin=Origin.START,
    explains_everywhere=(Origin.CONNECTION, "server-died"),
    blocks="all",
)
EARLIER_FAILURE = FindingKind(
    id="earlier-start-failed",
    title="The log holds an earlier start that failed",
    breaks="It runs now, and may fail in the same way again.",
    fix="If nothing was changed between the two starts, mend what the quoted line names.",
    origin=Origin.START,
    severity="warn",
    spoils=False,
)
START_UNFINISHED = FindingKind(
    id="start-unfinished",
    title="The log ends before the server is ready",
    breaks="It may still be loading. It may also hang, or have been killed without a word.",
    fix="If the process is gone, `dmesg` shows whether it was killed for lack of RAM. If it hangs, `py-spy dump` "
    "shows where.",
    origin=Origin.START,
    severity="warn",
    spoils=False,
)
ERRORS_LOGGED = FindingKind(
    id="errors-logged",
    title="The server logged errors while it served",
    breaks="Those requests failed. The server went on.",
    fix="Find the requests that bring this on: `seatrial try` shrinks one to its cause.",
    origin=Origin.START,
    severity="warn",
    spoils=False,
)
