"""An export holds no private text, an anonymous one names nobody, and neither makes a run look better."""

import json
import zipfile

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

import seatrial
from seatrial.core.api import read_log
from seatrial.core.formats.exports.anonymous import Anonymiser, anonymous_journal
from seatrial.core.formats.exports.export import SUFFIXES, export
from seatrial.core.formats.exports.private_text import Quotes
from seatrial.core.formats.exports.rewriting import replaced
from seatrial.core.journal.run import Run
from seatrial.core.report.bundle import Bundle, seal
from seatrial.core.report.grading import grade
from seatrial.core.report.layout import comparison_lines
from seatrial.core.report.verify import verify
from seatrial.core.servers.model import Server
from seatrial.sim.model import Answer
from tests.support import found, run_on, with_fault
from tests.test_evidence import FIRST_FORMAT
from tests.test_secrets import everything_written

PROMPT = 'Merger with Zürich\'s "Hawthorne" AG:\nprice 41 million, 极其机密的收购计划不得外传给任何人'
PRIVATE_WORDS = ["Hawthorne", "41 million", "机密", "u673a"]
MINE = {"custom": [{"id": "mine", "prompt": PROMPT}]}


def leaks(files, words):
    return [(path.name, word) for path, text in files.items() for word in words if word in text]


async def test_a_dead_engine_that_repeats_a_private_prompt_leaks_it_into_no_export(tmp_path):
    fatal = []

    async def dying(request, handler):
        if request.method == "POST" and "Hawthorne" in await request.text():
            fatal.append(PROMPT)
        if fatal and request.method == "POST":
            return web.json_response({"error": {"message": f"EngineDeadError, last input: {fatal!r}"}}, status=500)
        return await handler(request)

    evidence = await run_on(server={"middleware": dying}, profile=MINE, checks="chat,mine,tool-choice,tool-stream")
    files = everything_written(evidence, tmp_path / "out")

    assert any("Hawthorne" in x.body for x in evidence.bundle.run.exchanges.values() if x.check != "mine")
    assert leaks(files, PRIVATE_WORDS) == []
    assert "EngineDeadError" in files[tmp_path / "out/zip/journal.jsonl"]
    assert seatrial.load(tmp_path / "out/zip/out.zip").report.verdict == evidence.report.verdict == "fail"


async def test_a_private_prompt_that_crosses_into_another_reply_is_masked_across_its_deltas(tmp_path, monkeypatch):
    crossing = with_fault(monkeypatch, "answer", lambda answer, job: Answer(f"{answer.text} {PROMPT}"))
    evidence = await run_on(crossing, profile=MINE, checks="mine,stream")
    export([evidence], "zip", tmp_path / "out.zip")

    said = "".join(x.output for x in seatrial.load(tmp_path / "out.zip").bundle.run.judged)
    assert "Hawthorne" in evidence.bundle.run.attempts["stream"].all()[0].text
    assert said and not [word for word in PRIVATE_WORDS if word in said]


@given(
    st.integers(0, 30), st.integers(28, 70), st.sampled_from([str, json.dumps, repr, lambda t: json.dumps(ascii(t))])
)
def test_a_passage_is_found_however_it_is_cut_or_escaped(start, length, spell):
    quote = spell(PROMPT[start : start + length])
    cleaned = replaced(f"error <{quote}> code 7", Quotes([PROMPT], public="").find)

    assert cleaned.startswith("error <") and cleaned.endswith("> code 7")
    assert not [word for word in PRIVATE_WORDS if word in cleaned]


async def test_a_report_without_its_journal_is_not_exported_with_private_replies(tmp_path):
    evidence = await run_on(profile=MINE, checks="mine")
    (tmp_path / "alone.json").write_text(evidence.report.to_json())

    with pytest.raises(seatrial.InputError, match="--include-private"):
        export([seatrial.load(tmp_path / "alone.json")], "html", tmp_path / "out.html")


TELLING = (
    "upstream gpu-7.corp.example:8000 (gpu-7), [fd12:3456::7]:80, fd12:3456::7, 10.4.0.17, node3:8000, "
    "file:///home/ann/t.jinja, cache:/home/ann/hf, ~ann/x, C:\\Users\\ann\\m.gguf, https://bo@git.example/acme/x.git, "
    "\\\\nas\\ann\\m.gguf, bo@git.example\n/srv/acme/models"
)
TELLTALES = [
    "gpu-7",
    "corp",
    "fd12",
    "3456::",
    "10.4.0",
    "node3",
    "/ann",
    "\\ann",
    '"ann"',
    "~ann",
    "bo@",
    "git.ex",
    "acme",
]


async def test_an_anonymous_export_names_nobody(tmp_path):
    async def telling(request, handler):
        if request.path == "/v1/models":
            return web.json_response({"data": [{"id": "seatrial-sim", "root": "/home/ann"}]})
        if request.method == "POST" and "tools" in await request.text():
            response = web.StreamResponse(status=400)
            await response.prepare(request)
            for character in json.dumps({"error": {"message": TELLING}}):
                await response.write(character.encode())
            return response
        return await handler(request)

    evidence = await run_on(
        server={"middleware": telling}, profile={"description": "acme's own"}, checks="chat,tool-call"
    )
    files = everything_written(evidence, tmp_path / "out", anonymise=True)
    copy = seatrial.load(tmp_path / "out/zip/out.zip")
    files[tmp_path] = "".join(x.body for x in copy.bundle.run.exchanges.values())

    assert "gpu-7" in evidence.report.findings[0].summary
    assert leaks(files, [*TELLTALES, "127.0.0.1"]) == []
    assert (copy.report.name, found(copy), verify(copy.bundle).problems) == ("target-1", found(evidence), [])


@pytest.mark.parametrize(
    "text",
    [
        'event: response.output_text.delta\ndata: {"object":"chat.completion.chunk","created":17990,"a":8000}',
        "Cannot POST /v1/chat/completions at 2027-01-04T18:52:11, in llm_engine.py:1234, with 10/20 and/or /dev/shm/x",
        'INFO: "GET /v1/models HTTP/1.1" 200 OK, v0.22.1+g7b9cb5b7.dev',
        "</think></tool_call> std::bad_alloc in vllm.v1.engine.core, Qwen/Qwen3-8B, qwen3:1700m, version 0.32.0",
    ],
)
def test_what_names_nobody_stays(text):
    assert replaced(text, Anonymiser("http://chat:8000", Server(), [text]).find) == text


@pytest.fixture(scope="module")
def full_journal(full_run):
    with full_run.bundle.reading_journal() as reader:
        return [reader.run.start, *reader.records()]


@pytest.mark.parametrize("host", ["chat", "stream", "tool-call", "assistant", "seatrial-sim"])
def test_a_host_named_like_a_word_of_the_run_changes_no_verdict(full_journal, host):
    start, *records = full_journal
    profile = start.profile.model_copy(update={"url": f"http://{host}:8000"})
    journal = [start.model_copy(update={"profile": profile}), *records]
    journal = [r for r in journal if getattr(r, "check", "chat") in ("discovery", "chat", "stream", "tool-call")]
    kept = {r.id for r in journal if r.kind == "requested"}
    journal = [r for r in journal if getattr(r, "id", None) in {None, *kept}]

    def run_of(records):
        run = Run(records[0])
        for record in records[1:]:
            run.apply(record)
        return run

    before, after = grade(run_of(journal)), grade(run_of(anonymous_journal(journal, run_of(journal), "target-1")))
    assert after.url == "http://host.invalid:8000/v1"
    assert [(c.id, c.status) for c in after.checks] == [(c.id, c.status) for c in before.checks]


async def test_no_export_or_comparison_of_an_incomplete_run_reads_as_a_pass(tmp_path):
    async def throttling(request, handler):
        if request.method == "POST" and "Hawthorne" in await request.text():
            return web.json_response({"error": {"message": "slow down"}}, status=429, headers={"Retry-After": "3600"})
        return await handler(request)

    whole = await run_on(checks="chat")
    evidence = await run_on(server={"middleware": throttling}, profile=MINE, checks="chat,mine")
    files = everything_written(evidence, tmp_path / "out")
    comparison = seatrial.compare(whole.report, evidence.report)

    assert evidence.report.verdict == "incomplete"
    for kind in ("zip", "preflight", "acceptance"):
        assert seatrial.load(tmp_path / "out" / kind / f"out{SUFFIXES[kind]}").report.verdict == "incomplete", kind
    assert 'errors="1"' in files[tmp_path / "out/junit/out.xml"]
    assert "INCOMPLETE" in files[tmp_path / "out/markdown/out.md"]
    assert comparison.regression and "incomplete" in comparison_lines(comparison)[-1][0][0]


async def test_an_accepted_finding_is_marked_in_every_export_and_is_no_regression(tmp_path):
    accept = {"accept": [{"id": "schema-ignored", "reason": "we parse it ourselves"}]}
    evidence = await run_on("schema-ignored", profile=accept, checks="chat,json")
    files = everything_written(evidence, tmp_path / "out")
    comparison = seatrial.compare((await run_on(checks="chat,json")).report, evidence.report)

    for kind in ("html", "markdown", "junit", "preflight", "acceptance"):
        assert "we parse it ourselves" in files[tmp_path / "out" / kind / f"out{SUFFIXES[kind]}"], kind
    assert 'failures="0"' in files[tmp_path / "out/junit/out.xml"]
    assert json.loads(files[tmp_path / "out/preflight/out.json"])["passed"]
    assert ([finding.id for finding in comparison.new], comparison.regression) == (["schema-ignored"], False)


async def test_a_key_that_format_1_kept_in_clear_is_not_exported(tmp_path):
    with zipfile.ZipFile(FIRST_FORMAT / "bundle.zip") as archive:
        journal = archive.read("journal.jsonl").replace(b'"body":{}', b'"body":{"token":"planted-4471"}', 1)
    (tmp_path / "old").mkdir()
    (tmp_path / "old/journal.jsonl").write_bytes(journal.replace(b'"body":{"m', b'"body":{"token":"planted-4471","m'))
    seal(tmp_path / "old", grade(Bundle(tmp_path / "old").run))
    old = seatrial.load(tmp_path / "old")

    assert leaks(everything_written(old, tmp_path / "out"), ["planted"]) == []
    assert found(seatrial.load(tmp_path / "out/zip/out.zip")) == found(old)


def test_a_log_is_exported_without_keys_or_other_peoples_prompts(tmp_path):
    lines = [
        "INFO 07-17 12:39:01 [utils.py:278] non-default args: {'model': '/home/ann/m', 'api_key': ['planted-4471']}",
        "INFO:     Application startup complete.",
        "INFO 07-17 12:40:00 [logger.py:43] Received request cmpl-1: prompt: 'the Hawthorne merger'",
        'INFO:     10.4.0.17:5512 - "POST /v1/completions HTTP/1.1" 200 OK',
    ]
    (tmp_path / "server.log").write_text("\n".join(lines) + "\n")
    evidence = read_log(tmp_path / "server.log")
    files = everything_written(evidence, tmp_path / "out", anonymise=True)

    assert "non-default args" in files[tmp_path / "out/markdown/out.md"]
    assert leaks(files, ["planted", "Hawthorne", "/home/ann", "10.4.0"]) == []
