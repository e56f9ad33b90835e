"""The proxy that the environment names. httpx reads its URL, and python-socks opens tunnels through it."""

import asyncio
import base64
import ssl
from typing import cast
from urllib.request import getproxies, proxy_bypass

lazy import httpx
lazy from python_socks import ProxyError, ProxyType
lazy from python_socks.async_.asyncio.v2 import Proxy as Tunnels

from seatrial.core.wire import tls
from seatrial.core.wire.codes import WireError
from seatrial.profiles.errors import InputError
from seatrial.profiles.model import Profile

_USUAL_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_SERVER_NOT_REACHED = {502, 503, 504, 3, 4, 5, 6}  # HTTP's statuses, and SOCKS's replies


def basic(login: str) -> str:
    return base64.b64encode(login.encode()).decode()


def port_of(url: httpx.URL) -> int:
    return _USUAL_PORTS[url.scheme] if url.port is None else url.port


class Proxy:
    def __init__(self, settings: httpx.Proxy, profile: Profile) -> None:
        self.url = settings.url
        """Without the login."""
        self.speaks_http = self.url.scheme in ("http", "https")
        self.tls: ssl.SSLContext | None = tls.for_proxy(profile) if self.url.scheme == "https" else None
        self._login = settings.auth
        self._tunnels: list[asyncio.StreamWriter] = []

    @classmethod
    def for_profile(cls, profile: Profile, scheme: str) -> Proxy | None:
        """A proxy never applies to this machine or a private network."""
        if profile.address.private_network or proxy_bypass(profile.address.host):
            return None
        named = getproxies()
        kind = scheme if scheme in named else "all"
        return cls(_parse(named[kind], f"{kind.upper()}_PROXY"), profile) if kind in named else None

    @property
    def secrets(self) -> list[str]:
        return [self._login[1], basic(":".join(self._login))] if self._login else []

    @property
    def headers(self) -> dict[str, str]:
        """For a request that it forwards."""
        return {"Proxy-Authorization": f"Basic {basic(':'.join(self._login))}"} if self._login else {}

    async def tunnel(self, host: str, port: int) -> asyncio.Transport:
        """Raises OSError if the proxy itself cannot be reached."""
        kind = ProxyType.HTTP if self.speaks_http else ProxyType.SOCKS5
        user, password = self._login or (None, None)
        tunnels = Tunnels(kind, self.url.host, port_of(self.url), user, password, rdns=True, proxy_ssl=self.tls)
        try:
            stream = await tunnels.connect(host, port)
        except ProxyError as error:
            raise self._refusal(error.error_code, str(error)) from None
        # A writer closes its socket when it is collected.
        self._tunnels = [*(writer for writer in self._tunnels if not writer.is_closing()), stream.writer]
        return cast(asyncio.Transport, stream.writer.transport)

    def _refusal(self, code: int | None, answer: str) -> WireError:
        detail = f"the proxy {self.url} answers: {answer}"
        if code == 407 or "authentication" in answer.lower():
            return WireError("proxy-login", detail)
        return WireError("connect" if code in _SERVER_NOT_REACHED else "proxy", detail)


def _parse(text: str, variable: str) -> httpx.Proxy:
    """No message shows any of the text: where it does not parse, any part may be the password."""
    text = text.strip()
    unusable = InputError(
        f"{variable} is not a usable URL. Write it as http://USER:PASSWORD@HOST:PORT, "
        "with any / ? # or @ in the login written as %2F %3F %23 or %40."
    )
    try:
        url = httpx.URL(text if "://" in text else f"http://{text}")
    except httpx.InvalidURL:
        raise unusable from None
    if not url.host or url.raw_path != b"/" or url.fragment or (url.port or 0) > 65_535:
        raise unusable
    if url.scheme not in _USUAL_PORTS:
        raise InputError(f"{variable} names a kind of proxy that seatrial cannot use: give http, https or socks5.")
    return httpx.Proxy(url)
