"""Judges that need no probe of their own: each sees every generation request of every check."""

from seatrial.core.findings.judges import accounting, availability, content, streams, tools

__all__ = ["accounting", "availability", "content", "streams", "tools"]
