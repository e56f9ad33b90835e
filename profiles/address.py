"""URLs as people type them."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

_ROUTE = re.compile(r"/(chat/completions|completions|responses|messages|models|api/(chat|generate|tags))$")
_VERSIONED = re.compile(r"/v\d[a-z0-9]*(/|$)")
_LOCAL_SUFFIXES = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
_PUBLIC_QUERY_KEYS = {"api-version"}


@dataclass(frozen=True)
class Address:
    origin: str
    host: str
    path: str
    query: str = ""
    login: str = ""

    @classmethod
    def parse(cls, typed: str) -> "Address":
        text = typed.strip().strip("<>\"'")
        parts = urlsplit(text if "://" in text else f"//{text}")
        try:
            host, port = parts.hostname, parts.port
        except ValueError:
            raise ValueError("the URL's port must be a number up to 65535") from None
        if not host or not re.fullmatch(r"[\w:-]+(\.[\w:-]+)*\.?", host) or re.search(r"\s", text):
            raise ValueError("expected a URL such as localhost:8000 or https://host/v1")
        if parts.scheme not in ("", "http", "https"):
            raise ValueError(f"the URL must start with http:// or https://, not {parts.scheme}://")
        # Servers print their bind address, and people paste it.
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        secure = port == 443 or (port is None and not _is_private(host))
        scheme = parts.scheme or ("https" if secure else "http")
        netloc = (f"[{host}]" if ":" in host else host) + (f":{port}" if port is not None else "")
        login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}" if "@" in parts.netloc else ""
        path = _ROUTE.sub("", re.sub("/+", "/", parts.path).rstrip("/"))
        return cls(f"{scheme}://{netloc}", host, path, parts.query, login)

    @property
    def public(self) -> str:
        """The URL without its password and query."""
        return self.origin + self.path

    @property
    def private_network(self) -> bool:
        return _is_private(self.host)

    @property
    def secrets(self) -> list[str]:
        user, _, password = self.login.partition(":")
        tokens = [value for key, value in parse_qsl(self.query) if key not in _PUBLIC_QUERY_KEYS]
        return [secret for secret in (password or user, *tokens) if secret]

    @property
    def api_paths(self) -> list[str]:
        """Where the user may have meant the API to be, likeliest first."""
        return [self.path] if _VERSIONED.search(self.path) else [f"{self.path}/v1", self.path]


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)
