"""Orders, mistakes, counts, replays, stored replies and crowds: each fault is named, and a weak model is none."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web

from seatrial.sim.model import Answer, Refusal
from seatrial.sim.protocols import responses
from tests.test_features import keys, refusing, tried  # noqa: F401  (a fixture)

# ruff: noqa: F811


def answering(route, reply):
    """`reply` takes the request's body, and gives the response."""

    async def fault(request, handler):
        if route not in request.path:
            return await handler(request)
        return reply(await request.json() if request.can_read_body else None)

    return fault


@pytest.mark.parametrize(
    ("features", "change", "key"),
    [
        ("choice-allowed", lambda prompt: replace(prompt, allowed=None), "choice-allowed"),
        (
            "choice-named",
            lambda prompt: replace(prompt, choice="required") if prompt.tools else prompt,
            "choice-named-other",
        ),
        (
            "choice-required thinking-on top-p",
            lambda prompt: replace(prompt, choice="auto") if prompt.thinking else prompt,
            "thinking-on+choice-required",
        ),
    ],
)
async def test_a_tool_choice_holds_in_every_pack(tried, features, change, key):
    report = await tried(features, fault=lambda prompt, job: change(prompt))

    assert keys(report) == [f"feature-ignored:{key}"]


async def test_logprobs_hold_in_every_pack(tried):
    report = await tried("logprobs stop-unmet", "body", lambda body, job: body | {"logprobs": "stop" not in body})

    assert keys(report) == ["feature-ignored:stop-unmet+logprobs"]


async def test_choices_must_be_sampled_apart(tried):
    def copied(reply, job):
        first = reply["choices"][0]
        return reply | {"choices": [choice | {"message": first["message"]} for choice in reply["choices"]]}

    assert keys(await tried("effect-temperature effect-choices", "whole", copied)) == ["feature-ignored:effect-choices"]


async def test_a_mistake_that_cannot_be_put_right_must_be_refused(tried):
    def lenient(prompt, job):
        return replace(prompt, choice="auto") if prompt.choice == "missing" else prompt

    assert keys(await tried("choice-unknown", fault=lenient)) == ["feature-ignored:choice-unknown-tool"]


@pytest.mark.parametrize(("instead", "expected"), [(None, ["feature-ignored:output-dangling-ref"]), ({}, [])])
async def test_a_broken_schema_must_not_free_the_reply(tried, instead, expected):
    def lenient(prompt, job):
        return replace(prompt, schema=instead) if "Gone" in json.dumps(prompt.schema) else prompt

    assert keys(await tried("output-dangling", fault=lenient)) == expected


async def test_a_mistake_is_sent_streamed_too(tried):
    async def late_refusal(request, handler):
        if b"narrator" in await request.read() and (await request.json()).get("stream"):
            return web.Response(text='data: {"error": {"message": "No."}}\n\n', content_type="text/event-stream")
        return await handler(request)

    (finding,) = (await tried("role-unknown", "http", late_refusal)).findings

    assert (finding.key, finding.severity) == ("error-under-200", "warn")


async def test_half_a_surrogate_pair_reaches_the_server(tried):
    report = await tried("half-character", fault=refusing(lambda body: "\\ud83d" in json.dumps(body), status=500))

    assert keys(report) == ["client-error-as-500"]


@pytest.mark.parametrize("protocol", ["chat", "ollama"])
async def test_an_error_has_its_protocols_shape(tried, protocol):
    async def bare(request, handler):
        response = await handler(request)
        return web.json_response({"detail": "No."}, status=422) if response.status == 400 else response

    assert keys(await tried("role-unknown", "http", bare, protocol=protocol)) == ["protocol-violation:error-shape"]


def estimate(body, *without):
    kept = {name: value for name, value in body.items() if name not in without}
    return len(json.dumps(kept)) // 4


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (lambda body: {"input_tokens": estimate(body)}, []),
        (lambda body: {"input_tokens": estimate(body, "tools")}, ["feature-ignored:count-tools"]),
        (lambda body: {"input_tokens": 4 * estimate(body)}, ["feature-ignored:count-history"]),
        (lambda body: {"error": "No such route."}, ["feature-ignored:count"]),
    ],
)
async def test_a_count_of_tokens_sees_the_whole_request(tried, reply, expected):
    fault = answering("count_tokens", lambda body: web.json_response(reply(body)))

    assert keys(await tried("count", "http", fault, protocol="messages")) == expected


async def test_a_server_with_no_count_of_tokens_is_only_noted(tried):
    fault = answering("count_tokens", lambda body: web.Response(status=404))
    (finding,) = (await tried("count", "http", fault, protocol="messages")).findings

    assert (finding.key, finding.severity) == ("feature-refused:count", "info")


async def test_a_server_must_take_back_a_field_that_it_made_up(tried):
    async def marking(request, handler):
        if b"x_mark" in await request.read():
            return web.json_response({"error": {"message": "Unknown field."}}, status=400)
        response = await handler(request)
        if b'"tool_calls": [' in (getattr(response, "body", None) or b""):
            response.body = response.body.replace(b'"tool_calls": [', b'"x_mark": 1, "tool_calls": [')
        return response

    assert keys(await tried("replay", "http", marking)) == ["feature-refused:replay-call"]


async def test_a_stored_answer_must_be_continued_too(tried):
    def forgetful(prompt, job):
        return replace(prompt, turns=[turn for turn in prompt.turns if turn.role != "assistant"])

    assert keys(await tried("previous-answer", fault=forgetful, protocol="responses")) == [
        "feature-ignored:previous-answer"
    ]


async def test_instructions_must_not_be_carried_over(tried):
    def carried(prompt, job):
        if job.body.get("instructions"):
            job.engine.memory["system"] = prompt.turns[:1]
            return prompt
        earlier = job.engine.memory.get("system", []) if job.body.get("previous_response_id") else []
        return replace(prompt, turns=earlier + prompt.turns)

    report = await tried("previous-instructions", fault=carried, protocol="responses")

    assert keys(report) == ["feature-ignored:previous-instructions"]


async def test_a_stored_reply_must_be_fetched_as_it_was(tried):
    fault = answering("/responses/resp_", lambda body: web.json_response({"output": []}))

    assert keys(await tried("stored", "http", fault, protocol="responses")) == ["feature-ignored:stored-fetched"]


async def test_a_stored_item_can_be_referred_to(tried, monkeypatch):
    def unknown(name, job):
        raise Refusal(400, "Unknown type of item.")

    monkeypatch.setattr(responses, "_referred", unknown)

    assert keys(await tried("stored", protocol="responses")) == ["feature-refused:stored-referred"]


def beside_a_seed(harm):
    """Harms a request with no seed while one with a seed is being served."""
    seeded = []

    async def fault(request, handler):
        body = await request.json() if request.can_read_body else {}
        if "seed" in body:
            seeded.append(body)
        await asyncio.sleep(0.01)
        try:
            return await (harm(request, handler) if seeded and "seed" not in body else handler(request))
        finally:
            if "seed" in body:
                seeded.remove(body)

    return fault


async def test_a_request_that_fails_another_in_its_batch_is_named(tried):
    async def fails(request, handler):
        return web.json_response({"error": {"message": "Shapes differ."}}, status=500)

    assert keys(await tried("crowd-seed", "http", beside_a_seed(fails))) == ["feature-crashes:crowd-seed"]


@pytest.mark.parametrize(("also_alone", "expected"), [(False, ["feature-altered:crowd-seed"]), (True, [])])
async def test_a_copy_that_goes_wrong_only_in_a_crowd_is_the_servers_fault(tried, also_alone, expected):
    seen = set()

    def garbled(answer, job):
        if not answer.text.endswith("at night and"):
            return answer
        first_time = answer.text not in seen  # the try in a crowd
        seen.add(answer.text)
        return Answer("The old ship.") if first_time or also_alone else answer

    assert keys(await tried("crowd-seed", "answer", garbled)) == expected


async def test_what_reaches_the_prompt_twice_is_named(tried):
    def split(prompt, job):
        """Makes a message of each call, and gives each the text."""
        turns = [replace(turn, text=" ".join([turn.text] * max(1, len(turn.calls)))) for turn in prompt.turns]
        return replace(prompt, turns=turns)

    assert keys(await tried("loop-two-calls call-with-text call-text", fault=split)) == [
        "feature-doubled:call-text-two-calls"
    ]


@pytest.mark.parametrize("factor", [1.125, 1.25, 1.5, 2])
async def test_a_count_that_is_only_too_high_doubles_no_feature(tried, factor):
    def estimated(output, job):
        return replace(output, prompt_tokens=int(factor * output.prompt_tokens))

    assert keys(await tried("history user- assistant-parts", "output", estimated)) == []


@pytest.mark.parametrize("modes", [(False,), (False, True)], ids=["plain", "both"])
async def test_text_after_a_call_must_arrive(tried, modes):
    def lost(output, job):
        if job.prompt.stream in modes and output.calls and output.pieces[-1].kind == "text":
            output.pieces = [replace(piece, text="") if piece.kind == "text" else piece for piece in output.pieces]
        return output

    assert keys(await tried("call-before-text", "output", lost)) == ["feature-altered:call-before-text"]


async def test_a_model_may_end_its_turn_with_a_call(tried):
    assert keys(await tried("call-before-text", "answer", lambda answer, job: replace(answer, afterword=""))) == []
