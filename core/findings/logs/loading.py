"""How far a server has loaded, and the figures that its log gave on the way."""

from collections.abc import Iterable
from typing import Literal

from seatrial.core.findings.logs import signs
from seatrial.core.findings.logs.entries import Entry, entry_of
from seatrial.core.findings.logs.wording import Wording
from seatrial.core.journal.server_log import LogLine
from seatrial.core.stored import Stored

StageName = Literal["start", "download", "weights", "cache", "compile", "graphs", "ready"]
DOING: dict[StageName, str] = {
    "start": "Starting",
    "download": "Downloading the model",
    "weights": "Loading the weights",
    "cache": "Setting up the KV cache",
    "compile": "Compiling",
    "graphs": "Capturing graphs",
    "ready": "Waiting for the first token",
}

_STAGES: dict[StageName, Wording] = {
    "download": Wording(
        r"^Downloading |^Fetching \d+ files|^[\w.…()-]+\.(?:safetensors|bin|gguf): +\d+%|common_download_\w+: down"
    ),
    "weights": Wording(
        r"^Starting to load model|^Load weight begin|^Loading \w+ checkpoint shards|^Time spent downloading"
        r"|^(?:llm_)?load_tensors: (?:loading|offloading|ggml ctx)|load_model: loading model"
    ),
    "compile": Wording(r"^Dynamo bytecode transform|^Using cache directory: .*torch\.compile|^Compiling a graph"),
    "cache": Wording(
        r"^Available KV cache memory|KV cache size:|^# (?:GPU|cuda) blocks|^KV Cache (?:is allocated|VA upper)"
        r"|^llama_(?:context|new_context_with_model): (?:constructing|n_ctx +=)"
    ),
    "graphs": Wording(r"^Capturing (?:CUDA graph|cudagraphs|the model|batches)|^Capture .*(?i:cuda) graph begin"),
    "ready": signs.READY,
}

_SIZE = r"([\d.]+ ?[GM]i?B)"
_FIGURES = {
    "Weights": Wording(rf"(?:Model loading|Loading model weights) took {_SIZE}|Load weight end.*mem usage={_SIZE}"),
    "KV cache": Wording(
        rf"Available KV cache memory: {_SIZE}|llama_kv_cache\w*: +size = +{_SIZE}|KV self size += +{_SIZE}"
        rf"|KV Cache is allocated.* KV size: {_SIZE}"
    ),
    "Memory in all": Wording(rf"projected to use {_SIZE}"),
    "KV cache tokens": Wording(r"KV cache size: ([\d,]+) tokens|max_total_num_tokens=(\d+)|: n_ctx += (\d+)"),
    "Context": Wording(
        r"Using max model len (\d+)|, context_len=(\d+)|n_ctx_(?:per_)?seq += (\d+)|slot, n_ctx = (\d+)"
        r"|n_slots = \d+, n_ctx_slot = (\d+)"
    ),
    "Full-length requests": Wording(r"Maximum concurrency for [\d,]+ tokens per request: ([\d.]+)x"),
}


class Stage(Stored):
    name: StageName
    at: float | None
    """When it began, in seconds since the epoch."""
    seconds: float | None = None
    """None while it is under way, and for a log that was not read as it grew."""


class Loading(Stored):
    stages: list[Stage] = []
    figures: dict[str, str] = {}

    @property
    def ready(self) -> bool:
        return any(stage.name == "ready" for stage in self.stages)

    def enter(self, name: StageName, at: float | None) -> None:
        if any(stage.name in (name, "ready") for stage in self.stages):
            return
        if self.stages and at and self.stages[-1].at:
            self.stages[-1].seconds = round(at - self.stages[-1].at, 2)
        self.stages.append(Stage(name=name, at=at))

    def read(self, line: LogLine) -> None:
        entry = entry_of(line)
        if len(self.stages) > 1 and signs.NEW_START.search(entry.message):
            self.stages = []
            self.figures = {}
        self.enter("start", line.at)
        if stage := stage_of(entry):
            self.enter(stage, line.at)
        for label, pattern in _FIGURES.items():
            if found := pattern.search(entry.message[:500]):
                self._note(label, next(group for group in found.groups() if group))

    def _note(self, label: str, figure: str) -> None:
        self.figures[label] = f"{int(figure):,}" if figure.isdecimal() else figure
        if label in ("KV cache tokens", "Context"):
            tokens = int(self.figures.get("KV cache tokens", "0").replace(",", "") or 0)
            context = int(self.figures.get("Context", "0").replace(",", "") or 0)
            if tokens and context:
                self.figures["Full-length requests"] = f"{tokens / context:.2f}"


def stage_of(entry: Entry) -> StageName | None:
    """The stage that this line belongs to, if it tells."""
    return next((name for name, pattern in _STAGES.items() if pattern.search(entry.message[:200])), None)


def read_loading(lines: Iterable[LogLine]) -> Loading:
    """Of the latest start."""
    loading = Loading()
    for line in lines:
        loading.read(line)
    return loading
