"""Reaches a profile's origin. Redirects are never followed, so a key goes nowhere else."""

import asyncio
import os
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from time import perf_counter
from typing import cast

lazy import httpx

from seatrial.core.wire import open_files, tls
from seatrial.core.wire.codes import WireError
from seatrial.core.wire.connection import Backlog, Connection, Listener
from seatrial.core.wire.proxy import Proxy, port_of
from seatrial.profiles.errors import InputError
from seatrial.profiles.model import Profile

_DIAGNOSIS_SECONDS = 2


class Transport:
    def __init__(self, profile: Profile) -> None:
        open_files.raise_limit()
        self._address = profile.address
        try:
            self._origin = httpx.URL(self._address.origin)
        except httpx.InvalidURL as error:
            raise InputError(f"{self._address.origin} is not a usable URL: {error}.") from None
        self._connect_timeout = min(profile.connect_timeout, profile.timeout or profile.connect_timeout)
        self._backlog = Backlog()
        self._tls = tls.for_server(profile) if self._origin.scheme == "https" else None
        self._shows_certificate = profile.client_cert is not None
        self.proxy = Proxy.for_profile(profile, self._origin.scheme)
        # An HTTP proxy is handed plain requests whole. All else goes through a tunnel.
        self._forwarder = self.proxy if self.proxy and self.proxy.speaks_http and not self._tls else None

    def encode(self, method: str, path: str, headers: Mapping[str, str], body: bytes | None) -> bytes:
        request = httpx.Request(method, self._address.url_for(path), headers=headers, content=body)
        target = request.url.raw_path
        if self._forwarder:
            target = str(request.url).encode()
            request.headers.update(self._forwarder.headers)
        lines = [b"%b %b HTTP/1.1" % (method.encode(), target), *map(b": ".join, request.headers.raw)]
        return b"\r\n".join([*lines, b"", body or b""])

    async def connect(self, listener: Listener) -> tuple[Connection, float]:
        """A new connection for what `encode` makes, and the seconds that it took."""
        began = perf_counter()
        connection = Connection(listener, self._backlog)
        try:
            if self._forwarder:
                await self._open_to_forwarder(connection, self._forwarder)
            else:
                await self.open(connection)
        except asyncio.CancelledError:
            connection.discard()
            raise
        return connection, perf_counter() - began

    async def open(self, protocol: asyncio.Protocol) -> None:
        """Joins `protocol` to the server itself, through the proxy and TLS. Raises WireError."""
        await self._open(protocol, self._tls)

    async def diagnose(self, error: WireError) -> WireError:
        """Why a server that has never answered hung up, if a bare TLS handshake with it can tell."""
        hung_up_in_handshake = error.failure == "connect" and "reset" in str(error)
        if self._forwarder or not (error.failure in ("reset", "protocol", "tls") or hung_up_in_handshake):
            return error
        handshake = _Handshake()
        with suppress(WireError, TimeoutError):
            async with asyncio.timeout(min(_DIAGNOSIS_SECONDS, self._connect_timeout)):
                await self._open(handshake, tls.for_diagnosis(handshake.note_certificate_request))
        handshake.close()
        if not self._tls and (handshake.succeeded or handshake.asked_for_certificate):
            return WireError("needs-tls", "the port speaks TLS, and gives no answer to plain HTTP")
        if handshake.asked_for_certificate and self._shows_certificate:
            return WireError("client-certificate", "the server hangs up when it is shown the client certificate")
        if handshake.asked_for_certificate:
            return WireError("client-certificate", "the server asks for a client certificate, and hangs up without one")
        return error

    async def _open(self, protocol: asyncio.Protocol, context: ssl.SSLContext | None) -> None:
        loop = asyncio.get_running_loop()
        host = self._origin.raw_host.decode()
        port = port_of(self._origin)
        if self.proxy is None:
            async with self._reaching():
                await loop.create_connection(lambda: protocol, host, port, ssl=context)
            return
        async with self._reaching(self.proxy):
            tunnel = await self.proxy.tunnel(host, port)
        if context is None:
            tunnel.set_protocol(protocol)
            protocol.connection_made(tunnel)
            return
        async with self._reaching():
            secured = await loop.start_tls(tunnel, protocol, context, server_hostname=host)
            if secured is None:
                raise ConnectionResetError
        protocol.connection_made(secured)

    async def _open_to_forwarder(self, protocol: asyncio.Protocol, proxy: Proxy) -> None:
        loop = asyncio.get_running_loop()
        async with self._reaching(proxy):
            await loop.create_connection(lambda: protocol, proxy.url.host, port_of(proxy.url), ssl=proxy.tls)

    @asynccontextmanager
    async def _reaching(self, proxy: Proxy | None = None) -> AsyncIterator[None]:
        """Bounds one step of connecting, and says whose fault it is if that fails."""
        try:
            async with asyncio.timeout(self._connect_timeout):
                yield
        except OSError as error:
            shortage = open_files.shortage(error)
            if shortage:
                raise WireError("machine", shortage) from None
            if proxy:
                raise WireError("proxy", f"the proxy {proxy.url} cannot be used: {self._reason(error)}") from None
            if isinstance(error, ssl.SSLCertVerificationError):
                raise WireError("certificate", self._reason(error)) from None
            raise WireError("tls" if isinstance(error, ssl.SSLError) else "connect", self._reason(error)) from None

    def _reason(self, error: OSError) -> str:
        if isinstance(error, ssl.SSLError):
            return tls.reason_of(error)
        if isinstance(error, TimeoutError):
            return f"no answer in {self._connect_timeout:g} s"
        if isinstance(error, socket.gaierror) or isinstance(error.__cause__, socket.gaierror):
            return "the host name is unknown"
        if error.errno:
            return os.strerror(error.errno).lower()
        if "Multiple exceptions" in str(error):  # asyncio's, when each of several addresses failed
            return "connection refused"
        return str(error).lower() or "connection reset by peer"


class _Handshake(asyncio.Protocol):
    """Connects, and says nothing."""

    def __init__(self) -> None:
        self.asked_for_certificate = False
        self._transport: asyncio.BaseTransport | None = None

    @property
    def succeeded(self) -> bool:
        return self._transport is not None

    def note_certificate_request(self) -> None:
        self.asked_for_certificate = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport

    def close(self) -> None:
        if self._transport:
            cast(asyncio.Transport, self._transport).abort()
