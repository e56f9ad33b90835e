"""Advice that fits the server's version, and what it has set."""

import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web

from seatrial.core.checks.catalogue import kind_named
from seatrial.core.findings.advice import advise
from seatrial.core.findings.kind import all_kinds
from seatrial.core.findings.known_limits import severity_on
from seatrial.core.findings.observation import Observation
from seatrial.core.report.grading import grade
from seatrial.core.servers.catalogue import SERVERS
from seatrial.core.servers.command_line import CommandLine
from seatrial.core.servers.model import Server
from seatrial.core.servers.programs import flag_names
from seatrial.core.servers.settings import Setting, Told, read_config
from seatrial.profiles.model import Profile
from tests.support import found, run_on
from tests.templates import chatml, rendering_with

LAB = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seatrial-lab"
OUR_OPTIONS = {"--model", "--protocol", "--thinking"}
HARMFUL = {"temperature": 9, "temperature_range": 9, "mirostat": 2, "dry_multiplier": 9}
HARMFUL |= {f"{name}_penalty": 9 for name in ("repetition", "presence", "frequency")}


def advice(finding, provider="vllm", reply="", flags=None, settings=None, **fields):
    config = read_config(SERVERS[provider].settings, Told("m", {}, flags)) if provider else {}
    config |= {name: Setting(value=value, source="/page") for name, value in (settings or {}).items()}
    server = Server(provider=provider, flags=flags, config=config, **fields)
    return advise(Observation(kind_named(finding), "seen"), server, reply)


def advised_names(provider):
    """Every flag and variable that this server may be told of."""
    kind = SERVERS[provider]
    fixes = [advice(finding, provider, model="Qwen3-8B", settings=HARMFUL).fix for finding in kind.remedies]
    fixes += [kind.own_template.words, *map(str, kind.own_template.edits)]
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]+|\bOLLAMA_\w+", " ".join(fixes))) - OUR_OPTIONS


def test_every_remedy_and_known_limit_is_for_a_finding_that_exists():
    assert {name for kind in SERVERS.values() for name in (*kind.remedies, *kind.known_limits)} <= set(all_kinds())


@pytest.mark.parametrize("provider", ["vllm", "sglang", "llamacpp", "trtllm"])
def test_every_advised_flag_is_one_that_the_newest_release_has(provider):
    assert [flag for flag in advised_names(provider) if not flag_names(provider).knows(flag)] == []


@pytest.mark.parametrize("provider", ["vllm", "sglang", "llamacpp", "trtllm"])
def test_flags_are_spelt_as_the_command_is_read(provider):
    kind, names = SERVERS[provider], flag_names(provider)
    suspects = [flag for flag in kind.suspects if flag.startswith("-") and flag not in kind.program.retired]

    assert [flag for flag in suspects if not names.knows(flag)] == []
    assert [flag for flag in (*suspects, *advised_names(provider)) if names.resolve(flag) != flag] == []


@pytest.mark.parametrize(
    ("provider", "command"),
    [
        ("llamacpp", ["llamacpp/bin/llama-server", "--help"]),
        ("ollama", ["ollama/bin/ollama", "serve", "--help"]),
        pytest.param("vllm", ["venv/bin/vllm", "serve", "--help=all"], marks=pytest.mark.real),  # it takes 20 s
    ],
)
def test_every_advised_flag_is_in_the_real_servers_help(provider, command):
    if not (LAB / command[0]).exists():
        pytest.skip("the lab's servers are not installed")
    environment = os.environ | {"VLLM_TARGET_DEVICE": "cpu", "COLUMNS": "200"}
    shown = subprocess.run([LAB / command[0], *command[1:]], capture_output=True, text=True, env=environment)

    assert advised_names(provider) - set(re.findall(r"[\w-]+", shown.stdout + shown.stderr)) == set()


@pytest.mark.parametrize("version", ["0.9.2", "0.10.2", "0.11.0"])
def test_an_old_vllm_is_told_nothing_that_it_lacks(version):
    lacking = ["--stream-interval", "--default-chat-template-kwargs", "enable_in_reasoning", "thinking_token_budget"]
    lacking += ["--reasoning-parser deepseek_v3", "--reasoning-parser kimi_k2"]
    lacking += ["--structured-outputs-config"] if version != "0.11.0" else []
    lacking += ["--mm-processor-cache-gb", "qwen3_coder", "glm45", "kimi_k2", "openai"] if version == "0.9.2" else []
    models = ("DeepSeek-V3.1", "Kimi-K2-Thinking", "Qwen3-Coder", "GLM-4.5", "gpt-oss-20b")

    def all_advice(version):
        return " ".join(advice(name, version=version, model=m).fix for name in SERVERS["vllm"].remedies for m in models)

    old, new = all_advice(version), all_advice("0.32.0")
    assert [term for term in lacking if term in old or term not in new] == []


@pytest.mark.parametrize(
    ("version", "settings", "edits"),
    [
        ("0.40.14", {"architecture": "qwen35"}, []),
        ("0.40.15", {"architecture": "qwen35"}, ["OLLAMA_NUM_PARALLEL=4"]),
        ("0.40.15", {"slots": 8}, []),
    ],
)
def test_ollama_is_given_more_slots_only_where_that_helps(version, settings, edits):
    finding = advice("requests-serialised", "ollama", version=version, settings=settings)

    assert list(map(str, finding.edits)) == edits


@pytest.mark.parametrize(("version", "severity"), [("0.24.0", "warn"), (None, "warn"), ("0.40.23", "fail")])
def test_a_known_limit_is_no_excuse_in_a_version_that_has_lifted_it(version, severity):
    run = SimpleNamespace(server=Server(provider="ollama", version=version), profile=Profile(name="p", url="localhost"))

    assert severity_on(run, kind_named("max-tokens-ignored")) == severity


def test_flags_with_underscores_are_read_as_settings():
    flags = CommandLine(["trtllm-serve", "m", "--max_batch_size", "256", "--tensor_parallel_size=2"]).flags
    config = read_config(SERVERS["trtllm"].settings, Told("m", {}, flags))

    assert {name: setting.value for name, setting in config.items()} == {"slots": 256, "tensor_parallel": 2}


def test_a_parser_that_came_later_asks_for_an_upgrade():
    finding = advice("tools-not-enabled", version="0.11.0", model="GLM-4.7")

    assert (finding.flags, finding.fix.startswith("Upgrade to 0.14")) == ("", True)


@pytest.mark.parametrize(
    ("flags", "edits", "words"),
    [
        (None, [], "If `--special` is set, restart without it."),
        ({"--special": ""}, ["--special"], "Restart without `--special`."),
        ({"--jinja": ""}, [], "Use the model's own chat template."),
    ],
)
def test_a_flag_is_dropped_only_if_it_is_set(flags, edits, words):
    finding = advice("special-token-leak", "llamacpp", flags=flags)

    assert ([edit.name for edit in finding.edits], finding.fix.startswith(words)) == (edits, True)


@pytest.mark.parametrize(
    ("finding", "provider", "known", "flags"),
    [
        ("prefix-cache-off", "vllm", {"settings": {"prefix_caching": True}}, ""),
        ("prefix-cache-off", "vllm", {"settings": {"prefix_caching": False}}, "--enable-prefix-caching"),
        ("cross-request-leak", "vllm", {"settings": {"prefix_caching": False}}, ""),
        ("garbage-under-load", "vllm", {"flags": {"--enforce-eager": ""}}, ""),
        ("garbage-always", "vllm", {"settings": {"dtype": "float32"}}, ""),
        ("requests-serialised", "vllm", {"flags": {"--max-num-seqs": "256"}}, ""),
        ("requests-serialised", "sglang", {"settings": {"slots": 256}}, ""),
        ("requests-serialised", "ollama", {"version": "0.24.0", "settings": {"architecture": "qwen35"}}, ""),
        ("tools-not-enabled", "vllm", {"flags": {"--tool-call-parser": "hermes"}}, "--enable-auto-tool-choice"),
        ("tool-markup-in-content", "sglang", {"settings": {"tool_parser": "qwen"}}, ""),
        ("tool-markup-in-content", "sglang", {"settings": {"tool_parser": "mistral"}}, "--tool-call-parser qwen"),
        (
            "tool-args-wrong-types",
            "vllm",
            {"flags": {"--tool-call-parser": "qwen3_json", "--enable-auto-tool-choice": ""}},
            "",
        ),
        ("usage-missing-or-wrong", "vllm", {}, ""),
    ],
)
def test_nothing_is_advised_that_is_on_already_or_would_do_harm(finding, provider, known, flags):
    assert " ".join(map(str, advice(finding, provider, model="Qwen3-8B", **known).edits)) == flags


def test_an_override_of_the_defaults_keeps_its_other_values():
    flags = {"--override-generation-config": '{"top_k": 20, "repetition_penalty": 2}'}
    finding = advice("harmful-penalty", flags=flags, settings={"repetition_penalty": 2})

    assert finding.edits[0].value == '{"top_k": 20, "repetition_penalty": 1.0}'


def test_where_answers_are_bad_the_flags_that_can_damage_them_come_first():
    flags = {"--rope-freq-scale": "0.25", "--cache-type-k": "q4_0", "--cache-type-v": "q8_0"}
    for name in ("garbage-under-load", "wrong-answer"):
        edits = advice(name, "llamacpp", flags=flags).edits

        assert [(edit.name, edit.remove, edit.guess) for edit in edits] == [
            (flag, True, True) for flag in list(flags)[:2]
        ]


def test_an_unknown_family_gets_no_edit_and_is_told_where_to_look():
    finding = advice("think-tags-in-content", reply="Well.</think>Five.", model="prod")

    assert (finding.edits, "the model's card" in finding.fix) == ([], True)


def test_an_unknown_server_gets_no_flag_as_fact():
    finding = advice("think-tags-in-content", None, model="Qwen3-8B")

    assert finding.flags == ""
    assert "not recognised. If it is vLLM: Restart with `--reasoning-parser qwen3`" in finding.fix


@pytest.mark.parametrize(("finding", "said"), [("schema-ignored", True), ("key-rejected", False)])
def test_behind_a_gateway_a_servers_fault_may_be_the_backends(finding, said):
    assert ("the server behind it" in advice(finding, "litellm").fix) == said


async def test_a_server_that_takes_tools_is_not_told_to_enable_them():
    assert (await run_on("tool-markup-in-content", checks="tool-call")).report.flags == "--tool-call-parser hermes"


async def test_a_call_written_as_text_under_tool_choice_none_blames_no_parser():
    async def as_vllm_does(request, handler):
        if request.path == "/v1/chat/completions" and request.method == "POST":
            message = {"role": "assistant", "content": '<tool_call>\n{"name": "f", "arguments": {}}\n</tool_call>'}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return web.json_response({"id": "a", "object": "chat.completion", "choices": [choice]})
        return await handler(request)

    tool = {"name": "f", "description": "Does it.", "parameters": {"type": "object", "properties": {}}}
    own = {"id": "mine", "prompt": "Call f.", "tools": [tool]}
    evidence = await run_on(
        server={"middleware": as_vllm_does}, profile={"custom": [own], "body": {"tool_choice": "none"}}, checks="mine"
    )

    assert ("tool-markup-in-content" in found(evidence), evidence.report.flags) == (False, "")


async def test_a_reasoning_parser_on_a_model_that_does_not_think_is_to_be_removed():
    server = {"middleware": rendering_with(chatml(), root="granite-4.0-350m")}
    report = (await run_on("answer-in-reasoning", server=server, checks="template,thinking")).report

    assert "If `--reasoning-parser` is set, restart without it." in report.check("thinking").findings[0].fix


@pytest.mark.parametrize(
    ("faults", "flags", "severity"),
    [
        ((), {"--kv-cache-dtype": "fp8"}, "info"),
        (("garbage-always",), {"--kv-cache-dtype": "fp8"}, "warn"),
        (("garbage-always",), {"--video-pruning-rate": "0.5"}, "info"),
        ((), {"--override-generation-config.max_new_tokens": "12"}, "warn"),
    ],
)
async def test_a_suspect_is_a_note_until_it_could_be_why_replies_go_wrong(faults, flags, severity):
    run = (await run_on(*faults, checks="chat")).bundle.run
    run.server.flags = flags
    run.server.config = read_config(SERVERS["vllm"].settings, Told("m", {}, flags))
    (finding,) = grade(run).check("discovery").findings

    assert (finding.id, finding.severity) == ("suspect-setting", severity)


def test_a_leak_between_requests_is_not_put_down_to_a_suspect_flag():
    assert advice("cross-request-leak", flags={"--kv-cache-dtype": "fp8"}).flags == "--no-enable-prefix-caching"
