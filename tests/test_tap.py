import asyncio
import gc
import socket
from contextlib import asynccontextmanager
from pathlib import Path

import anthropic
import httpx
import openai
import pytest
from aiohttp import web

import seatrial
from seatrial.core.checks.traffic import turn_notes
from seatrial.core.journal.file import JournalWriter
from seatrial.core.runner.job import Command
from seatrial.core.runner.job_runner import JobRunner
from seatrial.core.runner.tap import parts, recording
from seatrial.core.runner.tap.recording import tap_job
from tests.support import KEY, eventually, found, free_port, simulated

MODEL = "seatrial-sim"
PORT = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
TOOLS = [{"type": "function", "function": {"name": "get_tide", "parameters": PORT}}]
HELLO = [{"role": "user", "content": "Say hello."}]
STORY = [{"role": "user", "content": "Write a very long story."}]


@asynccontextmanager
async def tapped(*faults, **config):
    """Yields the runner, with `client` pointed at its tap. The bundle is in ./tapped."""
    async with simulated(*faults, **config) as url:
        notices = []
        runner = JobRunner(tap_job(url, out="tapped"), notices.append)
        runner.obey(Command(do="tap"))
        [runner.url] = await eventually(lambda: [notice.text for notice in notices if notice.stage])
        runner.notices = notices
        try:
            async with openai.AsyncOpenAI(base_url=runner.url, api_key=KEY, max_retries=0) as runner.client:
                yield runner
        finally:
            await runner.close()


def chat(runner, messages, **fields):
    return runner.client.chat.completions.create(model=MODEL, messages=messages, **fields)


async def tool_loop(runner, first_system, second_system, keep_reasoning=True):
    question = {"role": "user", "content": 'Get the tide at "Oslo".'}
    reply = await chat(runner, [{"role": "system", "content": first_system}, question], tools=TOOLS)
    turn = reply.choices[0].message.model_dump(exclude_none=True, exclude=None if keep_reasoning else {"reasoning"})
    result = {"role": "tool", "tool_call_id": turn["tool_calls"][0]["id"], "content": '{"tide": "high"}'}
    await chat(runner, [{"role": "system", "content": second_system}, question, turn, result], tools=TOOLS)


async def test_healthy_traffic_of_three_protocols_passes_and_the_key_is_not_recorded():
    async with tapped(api_key=KEY) as runner:
        await runner.client.models.list(extra_headers={"X-Gateway-Ticket": "planted-77"})
        await tool_loop(runner, "Be brief.", "Be brief.")
        async for _ in await runner.client.responses.create(model=MODEL, input=f"Repeat {KEY}", stream=True):
            pass
        async with anthropic.AsyncAnthropic(base_url=runner.url.removesuffix("/v1"), auth_token=KEY) as other:
            await other.messages.create(model=MODEL, max_tokens=200, messages=HELLO)
        async with await chat(runner, STORY, stream=True, max_tokens=20_000) as stream:
            await anext(stream)
    evidence = seatrial.load("tapped")
    facts = evidence.report.check("traffic").facts
    assert (evidence.report.verdict, found(evidence)) == ("pass", [])
    assert (facts["requests"], facts["other_requests"], facts["cancelled"]) == (5, 1, 1)
    assert evidence.bundle.run.attempts["traffic"].started.private
    recorded = "".join(file.read_text() for file in Path("tapped").iterdir())
    assert KEY not in recorded
    assert "planted-77" not in recorded


async def test_leaving_in_the_middle_of_a_batch_of_copies_loses_none(monkeypatch):
    paused = asyncio.Event()

    async def pause_until_cancelled():
        if not paused.is_set():
            paused.set()
            await asyncio.Future()

    monkeypatch.setattr(recording, "_record_and_pause", pause_until_cancelled)
    monkeypatch.setattr(recording, "_BEHIND_SECONDS", 60)
    async with tapped(ttft_ms=0, itl_ms=0) as runner:
        await chat(runner, HELLO)
        await paused.wait()
    [x] = seatrial.load("tapped").bundle.run.exchanges.values()
    assert (x.ok, x.text) == (True, "Hello!")


@pytest.mark.parametrize("status", [200, 403])
async def test_a_header_of_the_clients_own_is_not_recorded_though_the_server_repeats_it(status):
    async def repeating(request, handler):
        if request.method != "POST":
            return await handler(request)
        seen = {name: request.headers[name] for name in ("X-Ticket", "X-Route")}
        return web.json_response(seen, status=status, headers=seen)

    async with tapped(middleware=repeating) as runner, httpx.AsyncClient(base_url=runner.url) as client:
        headers = {"X-Ticket": "planted-77", "X-Route": MODEL}
        reply = await client.post("/chat/completions", json={"model": MODEL, "messages": HELLO}, headers=headers)
    assert reply.json() == headers
    assert "planted-77" not in "".join(file.read_text() for file in Path("tapped").iterdir())
    assert MODEL in seatrial.load("tapped").bundle.run.exchanges["x1"].body


async def test_the_servers_own_words_show_that_tools_are_not_enabled():
    async with tapped("tools-not-enabled") as runner:
        with pytest.raises(openai.BadRequestError):
            await chat(runner, HELLO, tools=TOOLS)
    evidence = seatrial.load("tapped")
    assert found(evidence) == ["tools-not-enabled"]
    assert "--enable-auto-tool-choice" in evidence.report.flags
    assert evidence.bundle.run.judged[0].total_ms > 0


async def test_what_a_client_does_across_turns_is_shown():
    async with tapped() as runner:
        await tool_loop(runner, "It is 10:01.", "It is 10:02.", keep_reasoning=False)
        await chat(runner, [{"role": "user", "content": "word " * 30_000}], max_tokens=5)
    evidence = seatrial.load("tapped")
    run = evidence.bundle.run
    assert sorted(found(evidence)) == ["client-changes-prefix", "client-drops-reasoning", "context-filling"]
    assert turn_notes(run, run.exchanges["x2"])[-2:] == [
        "the prompt first differs from x1 at `messages[0].content`: “It is 10:01.” became “It is 10:02.”",
        "the reasoning of x1 was not sent back",
    ]


async def test_a_fault_shows_while_traffic_flows_and_is_handed_to_try_and_a_stream_is_cancelled():
    async with tapped("think-tags-in-content", itl_ms=5) as runner:
        await chat(runner, HELLO, top_p=0.5)
        stream = await chat(runner, STORY, stream=True, max_tokens=20_000)
        await eventually(lambda: runner.session.run.open and runner.session.grader.report().findings)
        runner.obey(Command(do="cancel", name="x2"))
        with pytest.raises(Exception, match=r"(?i)closed|connection|read"):
            [chunk async for chunk in stream]
        runner.obey(Command(do="try", name="x1"))
        await eventually(lambda: runner.session.run.end and "request" in runner.session.run.attempts)
    evidence = seatrial.load("tapped")
    assert found(evidence) == ["think-tags-in-content"]
    assert evidence.bundle.run.exchanges["x2"].cancelled.by == "hand"
    assert "top_p" not in evidence.report.check("request").facts["smallest"]


async def test_the_recording_is_cut_into_bundles_and_the_oldest_go(monkeypatch):
    monkeypatch.setattr(gc, "collect", lambda: 0)  # here it would walk all that other tests have left
    monkeypatch.setattr(parts, "PART_EXCHANGES", 2)
    monkeypatch.setattr(parts, "KEPT_BYTES", 30_000)
    async with tapped() as runner:
        for _ in range(20):
            await chat(runner, HELLO)
    kept = {folder.name: seatrial.load(folder).report for folder in Path().glob("tapped*")}
    assert {"tapped", "tapped-10"} <= kept.keys()
    assert len(kept) < 8
    assert {(report.verdict, len(report.exchanges)) for report in kept.values()} == {("pass", 2)}


async def test_a_full_disk_is_told_and_does_not_harm_the_traffic(monkeypatch):
    def full(self):
        raise OSError(28, "No space left on device")

    async with tapped() as runner:
        monkeypatch.setattr(JournalWriter, "flush", full)
        await chat(runner, HELLO)
        [told] = await eventually(lambda: [notice.text for notice in runner.notices if notice.kind == "error"])
        assert "Hello" in (await chat(runner, HELLO)).choices[0].message.content
    assert "No space left" in told


def test_a_script_taps_its_own_client_and_hears_of_a_taken_port(simulator):
    with seatrial.tap(simulator) as tap, openai.OpenAI(base_url=tap.url, api_key="none") as client:
        client.chat.completions.create(model=MODEL, messages=HELLO)
    assert [bundle.report.verdict for bundle in tap.bundles] == ["pass"]
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(seatrial.InputError, match="already in use"):
        seatrial.tap(simulator, taken.getsockname()[1]).__enter__()


async def test_the_tap_is_never_its_own_server():
    port = free_port()
    with pytest.raises(seatrial.InputError, match="the server's own"):
        await JobRunner(tap_job(f"localhost:{port}")).run_tap(port)
