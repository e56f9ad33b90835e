"""Telling a model's parsers from its template, its output and its name."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.parsers import filled
from seatrial.core.findings.markup import think_tag, tool_markup
from seatrial.core.servers import samples
from seatrial.core.servers.catalogue import SERVERS
from seatrial.core.servers.edits import flags_of
from seatrial.core.servers.families import Clues, candidates, choose, families, syntaxes
from seatrial.core.servers.fitting import Seen, fit
from seatrial.core.servers.identity import weights_name
from seatrial.core.servers.model import Server
from seatrial.core.servers.model_files import render_samples
from seatrial.core.servers.parsers import edits_before_start, parser_for, parser_on
from tests.support import ROOT
from tests.templates import chatml

SAMPLES = ROOT.parent / "shared" / "families.json"
ROLES = ("tool", "reasoning")


def rows(role=None):
    if not SAMPLES.exists():
        pytest.skip("shared/families.json is not beside the project")
    return [row for row in json.loads(SAMPLES.read_text()) if role in (None, row["kind"])]


def advised(role, clues, server="vllm", version=None):
    parser = parser_on(SERVERS[server], version, role, clues)
    return parser and parser.name


@pytest.mark.parametrize("role", ROLES)
def test_the_table_and_the_servers_agree(role):
    known = syntaxes(role)
    used = {getattr(family, role) for family in families()} - {""}
    served = {name for kind in SERVERS.values() if role in kind.parsers for name in kind.parsers[role].names}

    assert used | {row.like for row in known.values() if row.like} <= set(known)
    assert served == set(known)


@pytest.mark.parametrize("output", [None, "raw", "seen"])
def test_every_sample_gets_a_right_parser_under_its_own_name(output):
    wrong = {}
    for row in rows():
        text = filled(row.get(output, row["raw"])) if output else ""
        parser = advised(row["kind"], Clues([weights_name(row["model"])], output=text), version="0.32.0")
        if parser not in row["accept"]:
            wrong[row["model"], row["kind"]] = parser

    assert wrong == {}


def test_under_an_alias_the_templates_call_gives_a_parser_of_that_syntax():
    known = syntaxes("tool")
    for row in rows("tool"):
        call = row["raw"].replace("{name}", samples.TOOL_NAMES[0]).replace("{value}", samples.ARGUMENT)
        prompt = f"<|user|>{samples.QUESTIONS[0]}<|assistant|>{filled(call)}<|result|>{samples.RESULT}"
        same_syntax = [known[name].like for name in row["accept"] if name in known]

        assert advised("tool", Clues(["prod"], {"tools": prompt})) in row["accept"] + same_syntax, row["model"]


def test_every_leak_is_noticed():
    for row in rows("tool"):
        for text in (row["raw"], row.get("seen", row["raw"])):
            assert tool_markup(filled(text), ["get_order"]), row["model"]
    for row in rows("reasoning"):
        stripped = filled(row.get("seen", row["raw"]))
        assert think_tag(filled(row["raw"])), row["model"]
        assert think_tag(stripped) or row["seen"] == "{thought}{answer}", row["model"]


@pytest.mark.parametrize(
    ("names", "output", "parser"),
    [
        (["qwen2.5"], "<tool_call>\n<function=f>", "qwen3_coder"),
        (["granite-3.1-8b"], '<tool_call>[{"name": "f"}]', "granite"),
        (["LFM2-1.2B"], '[f(a="b")]', "lfm2"),
        (["prod"], '[f(a="b")]', "pythonic"),
        (["Hermes-3-Llama-3.1-8B"], "", "hermes"),
        ([weights_name("/hf/hub/models--zai-org--GLM-4.7/snapshots/0a1b2c")], "", "glm47"),
        (["Ling-3.0-flash"], "<tool_call>f\n<arg_key>", "ling3"),
        (["Laguna-S-2.1"], "<tool_call>f<arg_key>", "poolside_v1"),
        (["prod"], "", None),
    ],
)
def test_markup_comes_before_the_name_and_the_name_before_a_shared_shape(names, output, parser):
    assert advised("tool", Clues(names, output=output)) == parser


def test_think_tags_alone_name_no_parser():
    assert advised("reasoning", Clues(["prod"], output="Let me see.</think>Five.")) is None


@pytest.mark.parametrize(
    ("opening", "parser", "sure"),
    [
        ("<think>\n", "deepseek_r1", True),
        ("{{ '<think>\n\n</think>\n\n' if enable_thinking is false }}", "qwen3", True),
        ("{{ '<think>\n' if enable_thinking else '<think>\n\n</think>\n\n' }}", "qwen3", False),
        ("<think>", "deepseek_r1", False),
        ("{{ '<think>\n' if thinking }}", "deepseek_v3", False),
        ("{{ '</think>' if enable_thinking is false else '<think>' }}", "qwen3", False),
    ],
)
def test_a_switch_that_several_families_share_gives_only_a_possibility(opening, parser, sure):
    clues = Clues(["prod"], render_samples(chatml(opening=opening + "{# #}")))

    assert [choice.parser for choice in candidates("reasoning", clues)] == [parser]
    assert advised("reasoning", clues) == (parser if sure else None)


def with_call(before, call, after=""):
    question, name, argument = samples.QUESTIONS[0], samples.TOOL_NAMES[0], samples.ARGUMENT
    return {"tools": f"{before}{question}{call.format(name, argument)}{samples.RESULT}{after}"}


_TAGGED = "<tool_call>{}<arg_key>ship</arg_key><arg_value>{}</arg_value>"
_INVOKED = '<atem:invoke name="{}">{}'
_XML = "<tool_call>\n<function={}>\n<parameter=ship>{}"
_TYPED = "<|content_invoke_tool_json|>{} {}"


@pytest.mark.parametrize(
    ("rendered", "parser"),
    [
        (with_call("[gMASK]", _TAGGED), "glm47"),
        (with_call("<|Bot|>", _TAGGED), "spark25"),
        (with_call('Valid recipients: "self", "user"', _INVOKED), "muse_glimmer"),
        (with_call('Valid recipients: "self", "commentary"', _INVOKED), "musespark"),
        (with_call("<|message_user|>", _TYPED, "<|end_message|><|message_model|>"), "inkling"),
        (with_call("<|message_user|>", _TYPED, "<|end_message|>"), "inkling2"),
        (with_call("Reasoning effort is set to high", _XML + "<tool_response>"), "qwen3_coder"),
        (with_call("Reasoning effort is set to high", _XML + "<|im_start|>tool\n"), "qwen4"),
    ],
)
def test_a_sign_in_the_template_tells_siblings_apart(rendered, parser):
    assert choose("tool", Clues(["prod"], rendered)).parser == parser


@pytest.mark.parametrize(("name", "parser"), [("prod", None), ("granite-4.2-30b", "granite_thinking_parser")])
def test_only_the_name_tells_siblings_with_one_template_apart(name, parser):
    clues = Clues([name], with_call("<function>\n<name>", _XML, "<think>"))
    remedy = fit(SERVERS["vllm"].remedies["think-tags-in-content"], Server(provider="vllm"), Seen(clues))

    assert (advised("tool", clues), advised("reasoning", clues)) == ("qwen3_coder", parser)
    assert ("`nemotron_v3` or `granite_thinking_parser`" in remedy.words) == (parser is None)


@pytest.mark.parametrize(
    ("server", "version", "model", "parser"),
    [
        ("vllm", "0.32.0", "granite-4.0-h-small", "granite4"),
        ("vllm", "0.11.0", "granite-4.0-h-small", "hermes"),
        ("vllm", "0.9.2", "Qwen3-Coder-30B", None),
        ("vllm", "0.1.dev1+g1a2b3c", "Qwen3-Coder-30B", "qwen3_coder"),
        ("sglang", "1.0.1", "DeepSeek-V4.1-Flash", "deepseekv41"),
        ("vllm", "0.34.0", "AI21-Jamba-Mini", "jamba"),
        ("vllm", "0.35.0", "AI21-Jamba-Mini", "hunyuan_a13b"),
        ("trtllm", None, "Qwen3-8B", "qwen3"),
        ("llamacpp", None, "Qwen3-8B", None),
    ],
)
def test_the_name_is_this_servers_and_this_versions(server, version, model, parser):
    assert parser_for(server, "tool", model, version) == parser


def test_sglang_chooses_for_itself_where_we_cannot():
    assert [advised("tool", Clues(["prod"]), "sglang", version) for version in ("0.5.12", "0.5.11")] == ["auto", None]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_local_models_files_give_the_flags_before_the_first_start(tmp_path, mark):
    template = chatml(opening="{{ '<think>\n\n</think>\n\n' if enable_thinking is false }}")
    (tmp_path / "tokenizer_config.json").write_text(mark + json.dumps({"chat_template": template}), "utf-8")

    offered = flags_of(edits_before_start("vllm", str(tmp_path), {}))
    rest = flags_of(edits_before_start("vllm", str(tmp_path), {"--tool-call-parser": "x", "--reasoning-parser": "y"}))

    assert offered == "--enable-auto-tool-choice --tool-call-parser hermes --reasoning-parser qwen3"
    assert rest == "--enable-auto-tool-choice"


def test_a_model_in_the_hub_cache_that_does_not_think_gets_no_reasoning_parser(tmp_path, monkeypatch):
    repository = tmp_path / "models--Qwen--Qwen3-Tuned"
    for name, text in {"refs/main": "0a1b\n", "snapshots/0a1b/chat_template.jinja": chatml()}.items():
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_text(text)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))

    assert flags_of(edits_before_start("sglang", "Qwen/Qwen3-Tuned", {})) == "--tool-call-parser qwen"


@pytest.mark.parametrize("template", ["", "{% if", "{{ ''.__class__.__mro__[1].__subclasses__() }}", "{{ 1 / 0 }}"])
def test_a_broken_or_hostile_template_renders_nothing(template):
    assert render_samples(template) == {}


_PIECES = st.sampled_from(["<tool_call>", "[{", '"name"', "</think>", "\n", samples.QUESTIONS[0], samples.ARGUMENT])
_TEXTS = st.lists(_PIECES | st.text(max_size=5), max_size=12).map("".join)


@given(st.sampled_from(ROLES), st.text(max_size=20), _TEXTS, _TEXTS)
def test_any_evidence_gives_a_known_parser_or_none(role, name, prompt, output):
    choice = choose(role, Clues([name], {"tools": prompt, "thinking-on": output}, output))

    assert choice is None or choice.parser in syntaxes(role)
