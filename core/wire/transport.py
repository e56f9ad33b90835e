"""Sends one request on a connection of its own. Redirects are never followed: a key stays at its origin."""

import os
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx

from seatrial.core.wire.codes import Failure
from seatrial.core.wire.stamped import StampedSocket
from seatrial.profiles.errors import InputError
from seatrial.profiles.model import Profile

Response = httpx.Response


class WireError(Exception):
    def __init__(self, failure: Failure, detail: str) -> None:
        super().__init__(detail)
        self.failure = failure


class Transport:
    def __init__(self, profile: Profile) -> None:
        self._address = profile.address
        self._connect_timeout = min(profile.connect_timeout, profile.timeout or profile.connect_timeout)
        self._tls = None
        if self._address.origin.startswith("https"):
            try:
                ca_file = profile.ca_file
                self._tls = ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
            except OSError as error:
                raise InputError(f"Cannot use {profile.ca_file} as a CA certificate: {error.strerror}.") from None

    @cached_property
    def _proxy(self) -> httpcore.Proxy | None:
        """The environment's proxy, which never applies to this machine or a private network."""
        if self._address.private_network or proxy_bypass(self._address.host):
            return None
        proxies = getproxies()
        if not (url := proxies.get("https" if self._tls else "http") or proxies.get("all")):
            return None
        proxy = httpx.Proxy(url if "://" in url else f"http://{url}")
        return httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth)

    @asynccontextmanager
    async def open(
        self, socket: StampedSocket, method: str, path: str, headers: Mapping[str, str], body: bytes | None
    ) -> AsyncIterator[Response]:
        query = f"?{self._address.query}" if self._address.query else ""
        url = self._address.origin + path + (query.replace("?", "&", 1) if "?" in path else query)
        request = httpx.Request(method, url, headers=headers, content=body)
        pool = httpcore.AsyncConnectionPool(self._tls, proxy=self._proxy, network_backend=socket)
        try:
            async with pool.stream(
                method,
                str(request.url),
                headers=request.headers.raw,
                content=body,
                extensions={"timeout": {"connect": self._connect_timeout}},
            ) as raw:
                assert isinstance(raw.stream, AsyncIterable)
                response = httpx.Response(raw.status, headers=raw.headers, stream=_Body(raw.stream))
                if "," in response.headers.get("content-encoding", ""):
                    raise WireError("limit", "the body is compressed more than once")
                yield response
        except ssl.SSLError as error:
            raise WireError("tls", getattr(error, "verify_message", None) or str(error.reason)) from None
        except TimeoutError:
            raise WireError("connect", f"no answer in {self._connect_timeout:g} s") from None
        except OSError as error:
            raise WireError("connect", _reason(error)) from None
        except httpcore.ProxyError as error:
            raise WireError("connect", f"the proxy answered {error}") from None
        except (httpcore.ProtocolError, httpx.DecodingError) as error:
            hung_up = "closed connection" in str(error) or "disconnected" in str(error)
            raise WireError("reset" if hung_up else "protocol", str(error)[:200]) from None
        finally:
            socket.abort()


def _reason(error: OSError) -> str:
    if error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    # With several addresses to try, asyncio folds their errors into one message.
    return "connection refused" if "Multiple exceptions" in str(error) else str(error.strerror or error).lower()


class _Body(httpx.AsyncByteStream):
    def __init__(self, stream: AsyncIterable[bytes]) -> None:
        self._stream = stream

    def __aiter__(self) -> AsyncIterator[bytes]:  # type: ignore[override]
        return self._stream.__aiter__()
