"""Tells from a list of models and a few harmless pages which server this is."""

import re
from collections.abc import Mapping

from seatrial.core.servers.catalogue import SERVERS
from seatrial.core.servers.kind import ServerKind
from seatrial.core.servers.settings import Told, read_setting
from seatrial.core.wire.protocols import root_of
from seatrial.profiles.model import Json, Profile, Provider

_SIMULATOR = "seatrial-sim"
_SIMULATED: Provider = "vllm"
_HUB_CACHE = re.compile(r"models--[^/\\]+?--([^/\\]+)")


def listing_path(profile: Profile, base: str) -> str:
    if profile.protocol == "ollama":
        return f"{root_of(base)}/api/tags"
    return f"{base}/models" + ("?limit=1000" if profile.protocol == "messages" else "")  # Anthropic pages at 20


def is_simulated(models: Mapping[str, Json]) -> bool:
    return any(entry.get("owned_by") == _SIMULATOR for entry in models.values())


def provider_by_listing(models: Mapping[str, Json], headers: Mapping[str, str]) -> Provider | None:
    """Headers come first: a gateway sets its own, and may pass on the list of the server behind it."""
    lines = [f"{name}: {value}" for name, value in headers.items()]
    for provider, kind in SERVERS.items():
        if kind.header and any(re.match(kind.header, line) for line in lines):
            return provider
    for provider, kind in SERVERS.items():
        if kind.owner and any(entry.get("owned_by") == kind.owner for entry in models.values()):
            return provider
    return _SIMULATED if is_simulated(models) else None


def sign_paths() -> list[str]:
    return [kind.sign.page for kind in SERVERS.values() if kind.sign]


def provider_by_signs(told: Told) -> Provider | None:
    """A gateway comes first: to miss one would take the cap off a bill."""
    for provider, kind in sorted(SERVERS.items(), key=lambda item: not item[1].gateway):
        if kind.sign and kind.sign.read(told) is not None:
            return provider
    return None


def version_of(kind: ServerKind, told: Told) -> str | None:
    version = read_setting(kind.version, told)
    return str(version.value)[:40] if version else None


def weights_name(path: str) -> str:
    """The model's own name, from a repository's name, a folder, a file or a place in Hugging Face's cache."""
    cached = _HUB_CACHE.search(path)
    name = cached[1] if cached else re.split(r"[/\\]", path.rstrip("/\\"))[-1]
    return name[:100]
