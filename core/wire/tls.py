"""TLS settings: whom to trust, and which certificate to show."""

import ssl
from collections.abc import Callable
from pathlib import Path

lazy import httpx

from seatrial.profiles.errors import InputError
from seatrial.profiles.model import Profile

_CERTIFICATE_REQUEST = 13  # the type of that handshake message


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    """Without a file, what httpx trusts: SSL_CERT_FILE, SSL_CERT_DIR, or else the public authorities."""
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
    except OSError as error:
        reason = "it holds no certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"Cannot use {ca_file or '$SSL_CERT_FILE'} as a CA certificate: {reason}.") from None


def for_server(profile: Profile) -> ssl.SSLContext:
    context = trusting(profile.ca_file)
    if profile.client_cert:
        _load_client_certificate(context, profile.client_cert, profile.client_key)
    elif profile.client_key:
        raise InputError("The profile has `client_key` and no `client_cert`: name the certificate too.")
    return context


def for_proxy(profile: Profile) -> ssl.SSLContext:
    """The profile's CA is often the company's, which signs the proxy too."""
    context = trusting(profile.ca_file)
    context.load_default_certs()
    return context


def for_diagnosis(on_certificate_request: Callable[[], None]) -> ssl.SSLContext:
    """Accepts any certificate, so nothing but the handshake may be sent with it."""

    def on_message(socket: object, direction: str, version: int, kind: int, message: int, data: bytes) -> None:
        if direction == "read" and message == _CERTIFICATE_REQUEST:
            on_certificate_request()

    context = httpx.create_ssl_context(verify=False)
    # Many servers hang up without an alert, and `ssl` shows their request in no other way.
    context._msg_callback = on_message  # type: ignore[attr-defined]
    return context


def reason_of(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_message
    if error.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        return "the other side does not speak TLS"
    return str(error.reason or error).lower().replace("_", " ")


def _load_client_certificate(context: ssl.SSLContext, certificate: Path, key: Path | None) -> None:
    def refuse_to_prompt() -> str:
        raise InputError(f"The private key in {key or certificate} is encrypted: decrypt it with `openssl pkey`.")

    files = f"{certificate} and {key}" if key else certificate
    try:
        context.load_cert_chain(certificate, key, password=refuse_to_prompt)
    except ssl.SSLError:
        needed = "`client_cert` and `client_key` must hold a certificate and its own private key, in PEM form"
        raise InputError(f"Cannot use {files} as a client certificate: {needed}.") from None
    except OSError as error:
        raise InputError(f"Cannot use {files} as a client certificate: {error.strerror}.") from None
