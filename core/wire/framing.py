"""Cuts a stream into frames. Only CR and LF end a line: U+2028 and U+0085 are content."""


class Lines:
    """NDJSON framing, and the first half of SSE."""

    def __init__(self) -> None:
        self._partial: list[str] = []
        self._after_cr = False

    def feed(self, text: str) -> list[str]:
        if not text:
            return []
        if self._after_cr:
            text = text.removeprefix("\n")
        self._after_cr = text.endswith("\r")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        *lines, rest = text.split("\n")
        if lines and self._partial:
            lines[0] = "".join(self._partial) + lines[0]
            self._partial.clear()
        if rest:
            self._partial.append(rest)
        return lines

    def close(self) -> list[str]:
        return self.feed("\n") if self._partial else []


class ServerSentEvents:
    """Yields the data of each event. Comments and the other fields carry nothing that we need."""

    def __init__(self) -> None:
        self._lines = Lines()
        self._data: list[str] = []

    def feed(self, text: str) -> list[str]:
        return self._events(self._lines.feed(text))

    def close(self) -> list[str]:
        return self._events([*self._lines.close(), ""])

    def _events(self, lines: list[str]) -> list[str]:
        events = []
        for line in lines:
            if line.startswith("data:"):
                self._data.append(line[5:].removeprefix(" "))
            elif line.startswith("{"):
                events.append(line)  # some servers drop a bare error object into the stream
            elif not line and self._data:
                events.append("\n".join(self._data))
                self._data.clear()
        return events
