"""LiteLLM."""

from seatrial.core.servers.kind import Metrics, Remedy, ServerKind
from seatrial.core.servers.settings import Pattern

_REMEDIES = {
    "wrong-base-path": Remedy("Correct the base URL, or the model's `api_base`."),
    "tools-silently-dropped": Remedy(
        'Set `allowed_openai_params: ["tools"]` in the `litellm_params` of this model, or turn off `drop_params`.'
    ),
    "schema-ignored": Remedy("Turn off `drop_params` for this model."),
    "usage-missing-or-wrong": Remedy("Set `always_include_stream_usage: true` under `general_settings`, or upgrade."),
    "cancel-ignored": Remedy("Set `cancel_on_disconnect: true` under `general_settings`."),
    "key-not-enforced": Remedy("Set `master_key` under `general_settings`."),
}

KIND = ServerKind(
    id="litellm",
    name="LiteLLM",
    header="x-litellm",
    sign=Pattern("/health/liveliness", "(I'm alive)"),
    metrics=Metrics(how_to_enable="A gateway has no engine to measure: try the server behind it."),
    gateway=True,
    forwards_for_money=lambda told: True,
    health_generates=True,
    remedies=_REMEDIES,
)
