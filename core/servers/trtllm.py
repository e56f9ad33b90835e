"""TensorRT-LLM."""

from seatrial.core.servers.edits import setting
from seatrial.core.servers.kind import Metrics, Page, Parsers, Remedies, Remedy, ServerKind, one_at_a_time
from seatrial.core.servers.programs import Program
from seatrial.core.servers.settings import Flag, Key

_SAME_TOOL_PARSERS = (
    "deepseek_v3 deepseek_v31 deepseek_v32 deepseek_v4 deepseek_v41 gemma4 glm47 kimi_k2 kimi_k3 minimax_m2 minimax_m3"
    " poolside_v1 qwen3_coder"
)
_TOOL_PARSERS = {name: name for name in _SAME_TOOL_PARSERS.split()} | {"hermes": "qwen3", "glm45": "glm4"}
_SAME_REASONING_PARSERS = "deepseek_v4 deepseek_v41 glm45 minimax_m2 minimax_m3 poolside_v1 qwen3"
_REASONING_PARSERS = {name: name for name in _SAME_REASONING_PARSERS.split()} | {"deepseek_r1": "deepseek-r1"}

_TOOL_PARSER = Remedy(edits=[setting("--tool_parser", "{tool}")])
_REMEDIES: Remedies = {
    "model-not-found": Remedy(
        "Give seatrial a listed name with `--model`, or restart the server with `--served_model_name NAME`."
    ),
    "context-smaller-than-advertised": Remedy("Raise `--max_seq_len`, or correct the listing in the router."),
    "tools-not-enabled": _TOOL_PARSER,
    "tool-markup-in-content": _TOOL_PARSER,
    "think-tags-in-content": Remedy(
        "Where the chat template opens the thought itself, the parser has another name: `qwen3_5` for Qwen3.5, and"
        " `glm47` for GLM-4.7 and later.",
        [setting("--reasoning_parser", "{reasoning}")],
    ),
    "schema-ignored": Remedy("Set `guided_decoding_backend: xgrammar` in the file that `--config` names."),
    "requests-serialised": one_at_a_time(setting("--max_batch_size", 64)),
    "key-not-enforced": Remedy("TensorRT-LLM checks no key: put it behind a proxy that does."),
}

_PROGRAM = Program(
    command=r"trtllm-serve(?: serve)?",
    log=r"\[TRT-LLM\]|\[TensorRT-LLM\]|tensorrt_llm",
    port=8000,
    names={
        "host": ("--host",),
        "port": ("--port",),
        "context": ("--max_seq_len",),
        "memory share": ("--free_gpu_memory_fraction",),
        "requests at once": ("--max_batch_size",),
        "batch tokens": ("--max_num_tokens",),
        "tensor parallel": ("--tp_size",),
        "pipeline parallel": ("--pp_size",),
        "cache dtype": ("--kv_cache_dtype",),
        "tool parser": ("--tool_parser",),
        "reasoning parser": ("--reasoning_parser",),
        "template": ("--chat_template",),
        "name": ("--served_model_name",),
        "remote code": ("--trust_remote_code",),
    },
)

KIND = ServerKind(
    id="trtllm",
    name="TensorRT-LLM",
    owner="tensorrt_llm",
    pages=[Page("/version")],
    version=[Key("/version", "version")],
    settings={
        "context": [Flag("--max_seq_len")],
        "slots": [Flag("--max_batch_size")],
        "tensor_parallel": [Flag("--tp_size")],
        "tool_parser": [Flag("--tool_parser")],
        "reasoning_parser": [Flag("--reasoning_parser")],
    },
    metrics=Metrics(
        path="/prometheus/metrics",
        how_to_enable="Set return_perf_metrics and enable_iter_perf_stats in the file that --config names.",
        series={
            "running": ["trtllm_num_requests_running"],
            "waiting": ["trtllm_num_requests_waiting"],
            "kv_use": ["trtllm_kv_cache_utilization"],
            "cache_hits": ["trtllm_prompt_cached_tokens_total"],
            "cache_queries": ["trtllm_prompt_tokens_total"],
            "generated": ["trtllm_generation_tokens_total"],
        },
    ),
    raw_output={"skip_special_tokens": False},
    self_hosted=True,
    program=_PROGRAM,
    remedies=_REMEDIES,
    parsers={
        "tool": Parsers("--tool_parser", _TOOL_PARSERS),
        "reasoning": Parsers("--reasoning_parser", _REASONING_PARSERS),
    },
)
