"""Try an LLM server: see what fails, learn the flag that fixes it, keep the proof."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seatrial.core.api import load, run, run_async
    from seatrial.core.evidence.compare import compare
    from seatrial.core.evidence.opening import Evidence
    from seatrial.core.evidence.report import Report
    from seatrial.profiles.errors import InputError
    from seatrial.profiles.model import Profile

__version__ = "0.1.0"
__all__ = ["Evidence", "InputError", "Profile", "Report", "compare", "load", "run", "run_async"]

_HOMES = {
    "core.api": ["load", "run", "run_async"],
    "core.evidence.compare": ["compare"],
    "core.evidence.opening": ["Evidence"],
    "core.evidence.report": ["Report"],
    "profiles.errors": ["InputError"],
    "profiles.model": ["Profile"],
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `seatrial --help` does not wait for the engine."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"seatrial.{module}"), name)
    raise AttributeError(f"module 'seatrial' has no attribute '{name}'")
