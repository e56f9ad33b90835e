"""Requests that fail on a server that serves others."""

from seatrial.core.findings.control_labels import Control
from seatrial.core.findings.expectations import missed, too_long
from seatrial.core.findings.kind import FindingKind, Origin
from seatrial.core.findings.observation import Observation, judge
from seatrial.core.journal.exchange import Exchange
from seatrial.core.journal.run import Run
from seatrial.core.text import duration, quoted

PROXY_IDLE_TIMEOUT = FindingKind(
    id="proxy-idle-timeout",
    title="A proxy drops requests that are silent for long",
    breaks="Long plain replies and slow first tokens fail.",
    fix="Raise the proxy's read timeout (nginx: `proxy_read_timeout`), or stream.",
    origin=Origin.TRANSFER,
    blame="network",
    explains=("stream-cut", "invalid-response"),
)


@judge(PROXY_IDLE_TIMEOUT)
def proxy_idle_timeout(x: Exchange, run: Run) -> str | None:
    streamed = x.control(Control.STREAMED)
    dropped = x.status in (408, 502, 504, 524) or x.failure == "reset"
    if dropped and streamed and streamed.ok and 200 < (x.total_ms or 0) < (streamed.total_ms or 0):
        return (
            f"a plain request died after {duration(x.total_ms)} of silence ({x.problem}); "
            f"streamed, it ran for {duration(streamed.total_ms)}"
        )
    return None


ERROR_UNDER_200 = FindingKind(
    id="error-under-200",
    title="An error arrives under HTTP 200",
    breaks="Clients and monitors take a failure for a success, or for an empty reply.",
    fix="Upgrade the server, so that it validates before it sends headers; a proxy must pass the status on.",
    origin=Origin.TRANSFER,
    explains=("context-smaller-than-advertised", "stream-cut", "invalid-response"),
)


@judge(ERROR_UNDER_200)
def error_under_200(x: Exchange, run: Run) -> Observation | None:
    if not (x.status == 200 and x.reply.error) or x.throttled:
        return None
    rare_mistake = x.check == "hazards" and x.expect.refusal == "required"  # no ordinary client meets it
    seen = f"HTTP 200 carried the error {quoted(x.reply.error, limit=160)}"
    return Observation(ERROR_UNDER_200, seen, [x], "warn" if rare_mistake else None)


CLIENT_ERROR_AS_500 = FindingKind(
    id="client-error-as-500",
    title="A bad request gets a server error",
    breaks="Clients retry what can never work, and monitors page someone.",
    fix="Upgrade the server, or correct the proxy's mapping of errors.",
    origin=Origin.CONDUCT,
    severity="warn",
    home="errors",
)


@judge(CLIENT_ERROR_AS_500)
def client_error_as_500(x: Exchange, run: Run) -> str | None:
    crashed = (x.status or 0) >= 500 and x.status not in (501, 529) and (x.refused or x.check == "errors")
    if crashed and x.expect.refusal and run.generated:
        return f"a request that cannot be served ({x.check}: {x.label}) gets {x.problem}"
    return None


CONTEXT_SMALLER_THAN_ADVERTISED = FindingKind(
    id="context-smaller-than-advertised",
    title="The context is smaller than listed",
    breaks="Clients that trust the listing send prompts that are refused.",
    fix="Raise the server's context, or correct the listing in the router.",
    origin=Origin.TRANSFER,
    blocks="long",
    home="context",
)


@judge(CONTEXT_SMALLER_THAN_ADVERTISED)
def context_smaller(x: Exchange, run: Run) -> str | None:
    window = run.server.context
    if (
        window
        and missed(x, "refused")
        and too_long(x)
        and 1.3 * x.intent.prompt_words + (x.intent.token_limit or 0) < window
    ):
        return f"{window:,} tokens are listed, but a prompt of {x.intent.prompt_words:,} words gets {x.problem}"
    return None


REPLY_OUT_OF_BOUNDS = FindingKind(
    id="reply-out-of-bounds",
    title="A reply is far larger than any real one",
    breaks="Clients run out of memory.",
    fix="Check that the URL reaches the model server, and bypass each proxy in turn.",
    origin=Origin.TRANSFER,
    explains=("invalid-response",),
)


@judge(REPLY_OUT_OF_BOUNDS)
def out_of_bounds(x: Exchange, run: Run) -> str | None:
    return x.problem if x.failure == "limit" else None
