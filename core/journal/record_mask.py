"""The filter that every record passes before it is written, judged or shown."""

from seatrial.core.journal import records
from seatrial.core.journal.redaction import Redactor
from seatrial.core.journal.stream_mask import Read, StreamMask, masked
from seatrial.core.servers.settings import listed_models


class _ListingMask:
    """Holds a model list until it is whole, since it tells which values are only a model's name."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._held: list[Read] = []

    def feed(self, at: float, text: str) -> list[Read]:
        self._held.append((at, text))
        return []

    def close(self) -> list[Read]:
        self._redactor.spare_models(list(listed_models("".join(text for _, text in self._held)) or {}))
        mask = StreamMask(self._redactor.secrets)
        return [read for held in self._held for read in mask.feed(*held)] + mask.close()


class RecordMask:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._open: dict[str, records.Requested] = {}
        self._masks: dict[str, StreamMask | _ListingMask] = {}

    def feed(self, record: records.Record) -> list[records.Record]:
        """The records to keep in its place. A chunk may come later, but before its exchange is closed."""
        redactor = self._redactor
        match record:
            case records.Chunk() if record.id in self._masks:
                return _chunks(record.id, self._masks[record.id].feed(record.t, record.text))
            case records.RunStarted():
                return [record.model_copy(update={"profile": redactor.profile(record.profile)})]
            case records.Requested():
                shown = {"headers": redactor.headers(record.headers), "body": redactor.body(record.body)}
                request = self._open[record.id] = redactor.value(record.model_copy(update=shown))
                return [request]
            case records.Responded():
                if redactor.secrets_in_errors and record.id in self._open:
                    self._masks[record.id] = self._mask_for(self._open[record.id], record.status)
                return [record.model_copy(update={"headers": redactor.headers(record.headers)})]
            case records.Closed():
                self._open.pop(record.id, None)
                mask = self._masks.pop(record.id, None)
                closed = record.model_copy(update={"detail": masked(record.detail, redactor.secrets_in_errors)})
                return [*_chunks(record.id, mask.close() if mask else []), closed]
            case _:
                return [redactor.value(record)]

    def _mask_for(self, request: records.Requested, status: int) -> StreamMask | _ListingMask:
        redactor = self._redactor
        if status != 200:
            # An error may quote the request, and a word that the request shows anyway is needed to read it.
            shown = str(request.body)
            return StreamMask([secret for secret in redactor.secrets_in_errors if secret not in shown])
        if request.path.partition("?")[0].endswith(("/models", "/api/tags")):
            return _ListingMask(redactor)
        return StreamMask(redactor.secrets)


def _chunks(exchange_id: str, reads: list[Read]) -> list[records.Record]:
    return [records.Chunk(t=at, id=exchange_id, text=text) for at, text in reads]
