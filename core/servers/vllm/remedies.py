"""What to change on vLLM for each finding."""

import json
from collections.abc import Mapping
from functools import partial

from seatrial.core.servers import sampling, shared
from seatrial.core.servers.edits import removing, setting
from seatrial.core.servers.kind import Remedies, Remedy, Running, one_at_a_time
from seatrial.core.servers.vllm.settings import OVERRIDE
from seatrial.core.wire.lenient import parse, table


def _noise(server: Running) -> Remedy:
    dtype = server.settings.get("dtype")
    if dtype in ("bfloat16", "float32"):
        return Remedy(f"It runs in {dtype}, so the cause is no overflow: try other weights, or less quantisation.")
    return Remedy("If the noise stays, try other weights.", [setting("--dtype", "bfloat16")])


def _usual_defaults(bounds: Mapping[str, sampling.Bounds], server: Running) -> Remedy:
    usual = sampling.out_of_bounds(server.settings, bounds)
    if not usual:
        return Remedy(f"Correct the model's generation_config.json, or `{OVERRIDE}` if that is set.")
    kept = table(parse(str(server.settings.get(OVERRIDE))))
    return Remedy(edits=[setting(OVERRIDE, json.dumps(kept | usual))])


_NO_CACHE = setting("--no-enable-prefix-caching", gives_up="the speed of repeated prompts")
_NO_SPECULATION = removing("--speculative-config", guess=True, gives_up="speculative decoding")
_NO_TRANSFER = removing("--kv-transfer-config", guess=True, gives_up="the shared KV cache")
_AS_STRINGS = setting("--chat-template-content-format", "string", guess=True)

REMEDIES: Remedies = {
    **shared.REMEDIES,
    "model-not-found": Remedy(
        "Give seatrial a listed name with `--model`, or restart the server with `--served-model-name NAME`."
    ),
    "harmful-penalty": partial(_usual_defaults, sampling.PENALTIES),
    "harmful-temperature": partial(_usual_defaults, sampling.RANDOMNESS),
    "cancel-kills-server": Remedy("Upgrade the server.", [_NO_TRANSFER]),
    "garbage-always": _noise,
    "cross-request-leak": Remedy("Take the server out of use until this finding is gone.", [_NO_CACHE, _NO_TRANSFER]),
    "prefix-cache-corruption": Remedy(edits=[_NO_CACHE, _NO_SPECULATION]),
    "garbage-at-long-context": Remedy(
        "If the noise stays, check the RoPE settings or lower `--max-model-len`.",
        [setting("--kv-cache-dtype", "auto", gives_up="room in the KV cache")],
    ),
    "garbage-under-load": Remedy(edits=[setting("--enforce-eager", gives_up="speed"), _NO_SPECULATION]),
    "context-smaller-than-advertised": Remedy("Raise `--max-model-len`, or correct the listing in the router."),
    "tools-silently-dropped": Remedy(
        "Restart with a `--chat-template` that renders tools, and check that no gateway strips them."
    ),
    "tool-history-rejected": Remedy("Restart with a `--chat-template` that renders tool calls and results."),
    "tool-result-dropped": Remedy("If that does not help, upgrade the router in front.", [_AS_STRINGS]),
    "system-prompt-dropped": Remedy(
        "Restart with a `--chat-template` that has a system branch, and check any proxy that converts formats."
    ),
    "message-part-dropped": Remedy(edits=[_AS_STRINGS]),
    "image-cache-reused": Remedy(edits=[_NO_CACHE, setting("--mm-processor-cache-gb", 0)]),
    "media-limit-too-low": Remedy(edits=[setting("--limit-mm-per-prompt", '{"image":4,"video":1}')]),
    "think-tags-in-content": Remedy(
        "If the tags stay, look for a closing tag in the chat template's own text: some parsers take it for the end"
        " of the reasoning.",
        [shared.REASONING_PARSER],
    ),
    "schema-breaks-with-thinking": Remedy(
        "If the JSON comes in the reasoning, set `--structured-outputs-config.enable_in_reasoning` to false; if no part"
        " of the reply follows the schema, set it to true.",
        [shared.REASONING_PARSER],
    ),
    "max-tokens-lowered": Remedy(
        "Check `max_new_tokens` in the model's generation_config.json, and any gateway's own limit."
    ),
    "reasoning-eats-budget": Remedy(
        "Raise `budget.reasoning_headroom` in the profile. Clients can bound the thinking with `thinking_token_budget`."
    ),
    "tool-args-broken-in-stream": Remedy(
        "Also try another `--tool-call-parser`, or a newer release.", [setting("--stream-interval", 1), _NO_SPECULATION]
    ),
    "output-lost": Remedy(
        "A parser or a proxy swallows it: check `--tool-call-parser` and `--reasoning-parser` against the model's card."
    ),
    "schema-ignored": Remedy("Check that no gateway drops the field. Check `--structured-outputs-config.backend`."),
    "thinking-switch-ignored": Remedy(
        "Find the chat template's own variable for thinking, and set it in `--default-chat-template-kwargs`. If"
        " the model always thinks, set `thinking.always = true` in the profile."
    ),
    "usage-missing-or-wrong": Remedy(
        "vLLM sends usage whenever it is asked to, so a proxy drops `stream_options` or makes its own counts: bypass"
        " each in turn."
    ),
    "cancel-ignored": Remedy(
        "Make any proxy close its upstream connection when the client does.",
        [removing("--middleware", guess=True, gives_up="whatever that middleware does")],
    ),
    "requests-serialised": one_at_a_time(setting("--max-num-seqs", 64)),
    "preempted-under-load": Remedy(
        "The KV cache is full: raise `--gpu-memory-utilization`, or lower `--max-num-seqs`."
    ),
    "prefix-cache-off": Remedy(edits=[setting("--enable-prefix-caching")]),
    "key-not-enforced": Remedy("Set `VLLM_API_KEY` or `--api-key`. Some routes, such as /metrics, stay open."),
}
