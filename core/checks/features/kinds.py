"""The findings that name a feature of the request."""

from seatrial.core.findings.kind import FindingKind, Origin

FEATURE_KILLS_SERVER = FindingKind(
    id="feature-kills-server",
    title="One request killed the server",
    breaks="Anyone who can send a request can stop the server for everyone.",
    fix=(
        "Restart it, and send the smallest request once more to be sure. Then upgrade the server or report the fault;"
        " until then, have a gateway take this feature out of requests."
    ),
    origin=Origin.ENGINE,
    explains_everywhere=("server-died",),
    blocks="all",
)

FEATURE_CRASHES = FindingKind(
    id="feature-crashes",
    title="A feature of a request gets a server error",
    breaks="Applications that send it get an error that looks like an outage, and most try again.",
    fix=(
        "Read the server's log for this request. If the chat template raised the error, serve a template that takes"
        " it; otherwise upgrade the server, or report the smallest request to its makers."
    ),
    origin=Origin.COMPUTATION,
    severity="warn",
)

FEATURE_DROPPED = FindingKind(
    id="feature-dropped",
    title="A part of a request never reaches the model",
    breaks="The model answers without it, and nobody is told.",
    fix=(
        "The server, its chat template or a gateway leaves it out. Try the server without the gateway, then a newer"
        " template or release; or have the client put the text where it is read."
    ),
    origin=Origin.REQUEST,
    severity="warn",
    spoils=False,
)

FEATURE_DOUBLED = FindingKind(
    id="feature-doubled",
    title="A part of a request reaches the model twice",
    breaks="The model reads a conversation that nobody had, and the copy is paid for.",
    fix="The server, its chat template or a gateway repeats it. Try it without the gateway, then a newer release.",
    origin=Origin.REQUEST,
    severity="warn",
    spoils=False,
)

FEATURE_IGNORED = FindingKind(
    id="feature-ignored",
    title="A feature of a request is accepted and has no effect",
    breaks="Applications that count on it get a wrong result, and are not told.",
    fix="Try the server without any gateway, then a newer release. Until then, do not count on this feature.",
    origin=Origin.CONTENT,
    severity="warn",
    spoils=False,
)

FEATURE_ALTERED = FindingKind(
    id="feature-altered",
    title="A reply is changed on its way from the model",
    breaks="Applications get something other than what the model wrote, and are not told.",
    fix=(
        "The tool or reasoning parser, or a gateway, changes it. Try the server without the gateway, then a newer"
        " release, or another parser for this model. If only streams are changed, ask for plain replies."
    ),
    origin=Origin.CONTENT,
    severity="warn",
    spoils=False,
)
