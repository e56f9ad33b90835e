"""The simulator's routes."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from seatrial.sim import (
    faults,  # noqa: F401  (importing them registers them)
    side_routes,
    template,
)
from seatrial.sim.engine import Config, Engine
from seatrial.sim.faults.registry import transforms
from seatrial.sim.model import MODEL, Json
from seatrial.sim.protocols import PROTOCOLS, chat
from seatrial.sim.serving import serve
from seatrial.version import __version__

_MAX_BODY_BYTES = 256 * 2**20


def _page(content: Callable[[], Json | str]) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        made = content()
        return web.Response(text=made) if isinstance(made, str) else web.json_response(made)

    return handler


def application(config: Config) -> web.Application:
    for transform in transforms(config.faults, "config"):
        config = transform(config)
    engine = Engine(config)

    async def check_key(request: web.Request, handler: Handler) -> web.StreamResponse:
        offered = (request.headers.get("Authorization", "").removeprefix("Bearer "), request.headers.get("x-api-key"))
        if config.api_key and config.api_key not in offered and request.path.startswith(("/v1/", "/api/")):
            return web.json_response(chat.error(401, "The API key is missing or wrong."), status=401)
        return await handler(request)

    middlewares = [web.middleware(each) for each in (*transforms(config.faults, "http"), check_key)]
    app = web.Application(middlewares=middlewares, client_max_size=_MAX_BODY_BYTES)
    entry = {"id": MODEL, "object": "model", "created": 0, "owned_by": "seatrial-sim", "max_model_len": config.context}
    entry |= {"name": MODEL, "root": "simulated-qwen3"}  # its markup is Qwen3's, so that advice can name a parser
    pages: dict[str, Callable[[], Json | str]] = {
        "/": lambda: "This is seatrial's simulator. No model runs here.\n",
        "/health": lambda: "",
        "/version": lambda: {"version": __version__, "simulated": True},
        "/metrics": engine.metrics,
        "/v1/models": lambda: {"object": "list", "data": [entry]},
        "/api/tags": lambda: {"models": [entry]},
    }
    app.add_routes([web.get(path, _page(content)) for path, content in pages.items()])
    app.add_routes([web.post(protocol.path, partial(serve, engine, name)) for name, protocol in PROTOCOLS.items()])
    app.add_routes([*template.routes(engine), *side_routes.routes(engine)])
    return app


@asynccontextmanager
async def listening(app: web.Application, port: int = 0) -> AsyncIterator[int]:
    """Serves on 127.0.0.1, and yields the port."""
    runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.05)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
