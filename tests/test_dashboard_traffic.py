"""The dashboard under `tap` and `try`."""

import asyncio

import httpx

from seatrial.core.runner.job import Command
from seatrial.core.runner.trying import prepare
from seatrial.profiles import edit, store
from seatrial.tui.opening import Opening
from tests.dashboard_driver import dashboard, running
from tests.support import eventually, free_port, simulated

ADD = {"name": "math_add", "parameters": {"type": "object", "properties": {"a": {"type": "number"}}}}


def body(text, **fields):
    return {"model": "seatrial-sim", "messages": [{"role": "user", "content": text}], **fields}


WITH_TOOLS = body("Add 17 and 25.", tools=[{"type": "function", "function": ADD}], temperature=0.5)


async def test_a_tap_lists_requests_cancels_one_and_hands_one_to_try():
    port = free_port()
    address = f"http://127.0.0.1:{port}/v1"
    async with simulated("tools-not-enabled", itl_ms=10) as url, httpx.AsyncClient(base_url=address) as client:
        opening = Opening("tap", running(url).jobs, command=Command(do="tap", port=port))
        async with dashboard(opening, (80, 24)) as ui:
            await ui.sees(f"Point your client at {address}")
            story = asyncio.gather(
                client.post("/chat/completions", json=body("Write a very long story.", stream=True), timeout=60),
                return_exceptions=True,
            )
            await ui.sees("The ship", "c Cancel")
            await eventually(lambda: ui.app.screen.stream.size.height > ui.app.screen.requests.size.height)
            await ui.press("c")
            await ui.sees("closed in")
            await story
            await client.post("/chat/completions", json=WITH_TOOLS)
            await ui.sees("Requests · 2", "1 finding", "s Shrink")
            await ui.press("s")
            await ui.sees("It fails only with tools")
            await eventually(lambda: not ui.app.runs.shown.busy)
    tried = ui.app.runs.shown.report.check("request")
    assert (tried.status, tried.summary) == ("warn", "fails only with `tools[0]`")
    assert ui.app.runs.shown.report.not_tested == []


async def test_a_tried_request_is_shrunk_and_kept_as_a_check():
    async with simulated("tools-not-enabled") as url:
        edit.create("mine", {"url": url})
        job, own, _ = prepare("mine", WITH_TOOLS)
        async with dashboard(Opening("try", [job], command=Command(do="try", request=own))) as ui:
            await ui.sees("FAIL", "It fails only with tools", "K Keep as check", "tab selects")
            await ui.press("tab")
            await ui.sees("a Accept")
            await ui.press("K")
            (kept,) = await eventually(lambda: store.resolve("mine").custom)

    assert "tools" in kept.request
    assert "temperature" not in kept.request
