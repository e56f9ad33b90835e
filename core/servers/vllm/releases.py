"""vLLM's parsers and newer flags, by the first release that has them, from 0.9 to 0.36."""

from collections.abc import Mapping

from seatrial.core.servers.kind import ParserRole, Parsers

_TOOL_PARSERS = {
    "": "deepseek_v3 granite granite-20b-fc hermes internlm jamba llama3_json llama4_json llama4_pythonic"
    " mistral phi4_mini_json pythonic",
    "0.9.2": "xlam",
    "0.10": "hunyuan_a13b kimi_k2 qwen3_coder",
    "0.10.1": "glm45 step3",
    "0.10.2": "deepseek_v31 openai seed_oss",
    "0.11": "longcat",
    "0.11.1": "ernie45 minimax_m2 olmo3",
    "0.13": "deepseek_v32 gigachat3",
    "0.14": "functiongemma glm47",
    "0.15.1": "step3p5",
    "0.18": "granite4",
    "0.19": "gemma4",
    "0.20": "deepseek_v4 hy_v3 mimo",
    "0.21": "cohere_command3 cohere_command4 lfm2 poolside_v1",
    "0.22": "apertus",
    "0.23": "minicpm5",
    "0.24": "minimax_m3",
    "0.26": "inkling",
    "0.27": "kimi_k3",
    "0.28": "dots ling3 muse_glimmer",
    "0.29": "hy_v4",
    "0.30": "deepseek_v41 k2_horizon",
    "0.32": "plamo3",
    "0.33": "beam step5",
    "0.34": "granite_toolcall_parser musespark ripple zaya",
    "0.36": "ergo qwen4",
}
_REASONING_PARSERS = {
    "": "deepseek_r1 granite qwen3",
    "0.10": "hunyuan_a13b mistral",
    "0.10.1": "glm45 step3",
    "0.10.2": "openai_gptoss",
    "0.11": "seed_oss",
    "0.11.1": "deepseek_v3 ernie45 kimi_k2 minimax_m2 olmo3",
    "0.13": "holo2",
    "0.15.1": "step3p5",
    "0.17.1": "nemotron_v3",
    "0.19": "gemma4",
    "0.20": "deepseek_v4 hy_v3 mimo",
    "0.21": "cohere_command3 cohere_command4 poolside_v1",
    "0.24": "minimax_m3",
    "0.26": "inkling",
    "0.27": "kimi_k3",
    "0.28": "ling3 muse_glimmer",
    "0.29": "hy_v4",
    "0.30": "deepseek_v41 k2_horizon",
    "0.31": "granite_thinking_parser",
    "0.32": "minicpmv plamo3",
    "0.33": "beam step5",
    "0.34": "musespark ripple zaya",
    "0.36": "ergo qwen4",
}
_FLAGS_SINCE = {
    "--mm-processor-cache-gb": "0.10.1",
    "--kv-cache-memory-bytes": "0.10.2",
    "--structured-outputs-config": "0.11",
    "--stream-interval": "0.11.1",
    "enable_in_reasoning": "0.11.1",
    "--all2all-backend": "0.11.1",
    "--attention-backend": "0.13",
    "--default-chat-template-kwargs": "0.14",
    "--language-model-only": "0.17",
    "--moe-backend": "0.17",
    "--gdn-prefill-backend": "0.18",
    "thinking_token_budget": "0.19",
    "--linear-backend": "0.22",
}
GONE_SINCE = {"VLLM_USE_V2_MODEL_RUNNER=0": "0.34", "--tool-call-parser jamba": "0.35"}
WHOLE_GPU_SINCE = "0.34"
"""From then on it takes all of a GPU's memory, unless it is given a share."""


def _names(by_version: Mapping[str, str]) -> dict[str, str]:
    return {name: name for names in by_version.values() for name in names.split()}


def _since(flag: str, by_version: Mapping[str, str]) -> dict[str, str]:
    return {f"{flag} {name}": version for version, names in by_version.items() for name in names.split()}


PARSERS: Mapping[ParserRole, Parsers] = {
    "tool": Parsers(
        "--tool-call-parser",
        _names(_TOOL_PARSERS),
        also=["--enable-auto-tool-choice"],
        never_refused=["mistral"],
        same={"qwen3_xml": "qwen3_coder", "qwen3_json": "hermes", "zaya_xml": "zaya", "muse": "musespark"},
    ),
    "reasoning": Parsers(
        "--reasoning-parser", _names(_REASONING_PARSERS), same={"glm47": "glm45", "muse": "musespark"}
    ),
}
SINCE = _FLAGS_SINCE | _since("--tool-call-parser", _TOOL_PARSERS) | _since("--reasoning-parser", _REASONING_PARSERS)
