"""A socket for httpcore that notes when bytes really left and arrived.

An ordinary client learns of bytes when its task next runs, after every other stream's parsing.
This one reads the clock in the event loop's own callback, so parsing is not in the measurement.
"""

import asyncio
import ssl
from collections import deque
from time import perf_counter
from typing import Any, cast

import httpcore

_BACKLOG_LIMIT = 256  # reads waiting to be parsed; past it, TCP holds the sender back


class StartingGate:
    """Holds requests until every one is connected and encoded, then writes them back to back."""

    def __init__(self, lanes: int) -> None:
        self._missing = lanes
        self._ready: list[StampedSocket] = []
        self._opened = asyncio.Event()

    async def wait(self, socket: "StampedSocket") -> None:
        self._ready.append(socket)
        self.withdraw()
        await self._opened.wait()

    def withdraw(self) -> None:
        """One lane fewer to wait for."""
        self._missing -= 1
        if self._missing <= 0:
            for socket in self._ready:
                socket.flush()
            self._ready.clear()
            self._opened.set()


class StampedSocket(asyncio.Protocol, httpcore.AsyncNetworkStream, httpcore.AsyncNetworkBackend):
    """One connection, used for one request. Times are `perf_counter` readings."""

    def __init__(self, gate: StartingGate | None = None) -> None:
        self.connect_seconds = 0.0
        self.sent: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        self.arrived_at = 0.0
        """When the bytes last handed to the parser arrived."""
        self._gate = gate
        self._transport: asyncio.Transport | None = None
        self._outgoing: list[bytes] = []
        self._incoming: deque[tuple[float, bytes]] = deque()
        self._readable = asyncio.Event()
        self._paused = False
        self._connect_began = 0.0

    def data_received(self, data: bytes) -> None:
        self._incoming.append((perf_counter(), data))
        self._readable.set()
        if len(self._incoming) > _BACKLOG_LIMIT and self._transport and not self._paused:
            self._paused = True
            self._transport.pause_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self.data_received(b"")

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: object = None,
    ) -> "StampedSocket":
        self._connect_began = perf_counter()
        async with asyncio.timeout(timeout):
            self._transport, _ = await asyncio.get_running_loop().create_connection(lambda: self, host, port)
        self.connect_seconds = perf_counter() - self._connect_began
        return self

    async def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> "StampedSocket":
        async with asyncio.timeout(timeout):
            self._transport = await asyncio.get_running_loop().start_tls(
                cast(asyncio.Transport, self._transport), self, ssl_context, server_hostname=server_hostname
            )
        self.connect_seconds = perf_counter() - self._connect_began
        return self

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer.startswith(b"CONNECT ") and self._transport and not self._outgoing:
            self._transport.write(buffer)  # opening a proxy's tunnel is part of connecting
        elif buffer:
            self._outgoing.append(buffer)

    def flush(self) -> None:
        request = b"".join(self._outgoing)
        self._outgoing.clear()
        if not self.sent.done():
            self.sent.set_result(perf_counter())
        if self._transport:
            self._transport.write(request)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._outgoing:
            gate, self._gate = self._gate, None
            await gate.wait(self) if gate else self.flush()
        while not self._incoming:
            if self._paused and self._transport:
                self._paused = False
                self._transport.resume_reading()
            self._readable.clear()
            await self._readable.wait()
        self.arrived_at, data = self._incoming[0]
        if data:  # the end of the stream stays, for every later read
            self._incoming.popleft()
        return data

    def abort(self) -> None:
        if self._gate:
            self._gate.withdraw()
            self._gate = None
        if self._transport:
            self._transport.abort()
            self._transport = None

    async def aclose(self) -> None:
        self.abort()

    def get_extra_info(self, info: str) -> Any:
        return self._transport.get_extra_info(info) if self._transport and info == "ssl_object" else None
