"""One exchange."""

from collections.abc import Sequence

from seatrial.core.evidence.exchange import Exchange
from seatrial.core.evidence.records import Chunk
from seatrial.core.layout.lines import Line
from seatrial.core.text import duration


def frame_lines(x: Exchange, chunks: Sequence[Chunk]) -> list[Line]:
    """Raw reads, each with its time since the request was written."""
    lines: list[Line] = []
    for chunk in chunks:
        clock = f"{chunk.t - x.started:>9.1f} ms  "
        for text in [line for line in chunk.text[:100_000].split("\n") if line.strip()] or [repr(chunk.text)]:
            lines.append([(clock, "dim"), (text[:2000], "")])
            clock = " " * len(clock)
    return lines


def parts_of(x: Exchange) -> dict[str, str]:
    """What came back, by heading."""
    calls = "\n".join(f"{call.name}({call.arguments})  id {call.id}" for call in x.calls)
    parts = {"Reasoning": x.reasoning, "Answer": x.text, "Calls": calls, "Body": "" if x.output else x.body}
    return {heading: text for heading, text in parts.items() if text}


def timing_of(x: Exchange) -> str:
    if x.ttft_ms is None:
        return duration(x.total_ms) if x.closed else ""
    rate = f" · {x.tokens_per_second:,.0f} tok/s" if x.tokens_per_second else ""
    return f"first token {duration(x.ttft_ms)}{rate}"
