"""The routes of Responses and Messages that generate nothing: counting a request's tokens, and fetching a reply."""

from functools import partial

from aiohttp import web

from seatrial.sim.engine import Engine
from seatrial.sim.model import Refusal
from seatrial.sim.protocols import PROTOCOLS, responses
from seatrial.sim.serving import MALFORMED


def routes(engine: Engine) -> list[web.RouteDef]:
    async def fetch(request: web.Request) -> web.Response:
        try:
            _, response = responses.stored(request.match_info["name"], engine)
        except Refusal as refusal:
            return web.json_response(PROTOCOLS["responses"].error(refusal.status, str(refusal)), status=refusal.status)
        return web.json_response(response)

    return [
        web.post("/v1/messages/count_tokens", partial(_count, "messages")),
        web.post("/v1/responses/input_tokens", partial(_count, "responses")),
        web.get("/v1/responses/{name}", fetch),
    ]


async def _count(name: str, request: web.Request) -> web.Response:
    protocol = PROTOCOLS[name]
    try:
        prompt = protocol.read({"max_tokens": 1} | await request.json())
    except MALFORMED as error:
        return web.json_response(protocol.error(400, f"The request is malformed: {error}"), status=400)
    return web.json_response({"input_tokens": prompt.tokens})
