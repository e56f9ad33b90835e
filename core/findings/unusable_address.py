"""Why an address is no API to test, told from its answers to a request for the model list."""

import re

from seatrial.core.findings.judges import connections
from seatrial.core.findings.judges.availability import (
    HTML_INSTEAD_OF_API,
    KEY_REJECTED,
    OTHER_PROGRAM_ON_PORT,
    RATE_LIMITED,
    REDIRECTED,
    WRONG_BASE_PATH,
    other_program,
    redirected,
)
from seatrial.core.findings.kind import FindingKind, Origin
from seatrial.core.findings.observation import Observation
from seatrial.core.journal.exchange import Exchange
from seatrial.core.journal.redaction import REDACTED
from seatrial.core.journal.run import Attempt, Run
from seatrial.core.servers.settings import listed_models

UNREACHABLE = FindingKind(
    id="unreachable",
    title="The server cannot be reached",
    breaks="Nothing can be tested.",
    fix="Check the host and port. If the server is still starting, use `seatrial watch` or `--wait 300`.",
    origin=Origin.CONNECTION,
    blame="network",
    blocks="all",
    incomplete=True,
)

CERTIFICATE_UNTRUSTED = FindingKind(
    id="certificate-untrusted",
    title="The TLS connection was refused",
    breaks="Clients that check certificates cannot connect.",
    fix="For a private CA, set `ca_file` in a profile. If the server speaks plain HTTP, start the URL with http://.",
    origin=Origin.CONNECTION,
    blame="network",
    blocks="all",
    incomplete=True,
)

_OBSTACLES = {
    connections.TLS_REQUIRED: connections.tls_required,
    connections.CLIENT_CERTIFICATE_REQUIRED: connections.client_certificate_required,
    connections.PROXY_FAILED: connections.proxy_failed,
    connections.PROXY_LOGIN_REFUSED: connections.proxy_login_refused,
    connections.TOO_MANY_OPEN_FILES: connections.too_many_open_files,
}


def models_in(listing: Exchange | None) -> dict[str, dict[str, object]] | None:
    return listed_models(listing.body) if listing and listing.ok else None


def unusable_address(attempt: Attempt, run: Run) -> Observation | None:
    """Why there is no point in asking this address anything more."""
    tries = attempt.all("models")
    for page in attempt.all("elsewhere"):
        if models_in(page):
            address = run.profile.address
            right = address.origin + re.sub(r"/(models|api/tags)(\?.*)?$", "", page.request.path)
            seen = f"there is no API under {address.public}, but there is one at {right}"
            return Observation(WRONG_BASE_PATH, seen, [tries[0], page])
    return _not_reached(tries[-1], run) or _not_an_api(tries, run) or _turned_away(tries[-1], run)


def _not_reached(listing: Exchange, run: Run) -> Observation | None:
    for kind, judge in _OBSTACLES.items():
        seen = judge(listing, run)
        if seen:
            return Observation(kind, seen, [listing])
    origin = run.profile.address.origin
    if listing.failure in ("tls", "certificate"):
        return Observation(CERTIFICATE_UNTRUSTED, f"TLS with {origin} failed: {listing.problem}", [listing])
    if listing.status is None and listing.failure == "protocol":
        return Observation(
            OTHER_PROGRAM_ON_PORT, f"the program at {origin} does not answer in HTTP: {listing.problem}", [listing]
        )
    if listing.status is None:
        return Observation(UNREACHABLE, f"nothing answers at {origin}: {listing.problem}", [listing])
    return None


def _not_an_api(tries: list[Exchange], run: Run) -> Observation | None:
    last = tries[-1]
    elsewhere = redirected(last, run)
    if elsewhere:
        return Observation(REDIRECTED, elsewhere, [last])
    page = next((page for page in tries if page.status == 200 and page.is_web_page), None)
    if page and not models_in(last) and (page is tries[0] or not run.profile.model):
        seen = f"what answers at {run.profile.address.origin}{page.request.path} is a web page"
        return Observation(HTML_INSTEAD_OF_API, seen, [page])
    # An API may have no model list, so with a model in hand the first request decides.
    program = other_program(last, run)
    if program and not run.profile.model:
        return Observation(OTHER_PROGRAM_ON_PORT, program, [last])
    return None


def _turned_away(listing: Exchange, run: Run) -> Observation | None:
    profile = run.profile
    if listing.throttled and not profile.model:
        return Observation(RATE_LIMITED, f"even the model list gets {listing.problem}", [listing])
    if listing.status in (502, 503, 504):
        seen = f"the server at {profile.address.origin} is not ready: {listing.problem}"
        return Observation(UNREACHABLE, seen, [listing], blame="server")
    # Some keys may generate and not list, so here too the first request decides.
    if listing.status in (401, 403) and not profile.model:
        keyed = REDACTED in str(listing.request.headers) and profile.api_key_env
        sent = f"the key in {profile.api_key_env}" if keyed else "a request with no key"
        return Observation(KEY_REJECTED, f"{sent} gets {listing.problem}", [listing])
    return None
