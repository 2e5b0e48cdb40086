"""The HTTP server: the API's routes, the dashboard's files, metrics and health."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from taxond.http.context import Api
from taxond.http.guard import caller_of, guard
from taxond.http.routes import ROUTES, ApiError, Route, json_response
from taxond.http.spec import openapi_document
from taxond.http.uploads import Uploads, too_busy
from taxond.settings import Settings
from taxond.worker.worker import Worker
from taxond_core.errors import TaxondError

_MOST_REQUESTS = 128
_STATIC = Path(__file__).with_name("static")
_CONTENT_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".txt": "text/plain"}


def listen(settings: Settings) -> socket.socket:
    host, port = settings.http_address
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(error).partition(" (while")[0]
        raise TaxondError(f"cannot listen on {settings.http} ({cause}); set TAXOND_HTTP to a free host:port") from None


@asynccontextmanager
async def serve(worker: Worker, listener: socket.socket) -> AsyncIterator[None]:
    app, api = web.Application(middlewares=[guard(worker.settings)]), Api(worker)
    dispatcher = _Dispatcher(api)
    for entry in ROUTES:
        app.router.add_route(entry.method, entry.path, partial(dispatcher.handle, entry))
    app.router.add_get("/", partial(_static, (_STATIC / "index.html").read_bytes(), "text/html"))
    for file in _STATIC.rglob("*"):
        if content_type := _CONTENT_TYPES.get(file.suffix):
            path = f"/static/{file.relative_to(_STATIC).as_posix()}"
            app.router.add_get(path, partial(_static, file.read_bytes(), content_type))
    app.router.add_get("/openapi.json", _openapi)
    app.router.add_get("/metrics", _metrics)
    app.router.add_get("/healthz", partial(_health, worker))
    app.router.add_get("/readyz", partial(_readiness, worker))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    indexing = asyncio.create_task(api.keep_index_ready())
    try:
        yield
    finally:
        indexing.cancel()
        await runner.cleanup()
        await api.close()


class _Dispatcher:
    """Bounds the requests in hand, so that no load of them can starve the stream."""

    def __init__(self, api: Api) -> None:
        self._api, self._uploads, self._requests = api, Uploads(), 0

    async def handle(self, entry: Route, request: web.Request) -> web.Response:
        async with self._uploads.body_of(request) as body:
            # The status must get through while the others wait on a server that is down.
            if self._requests >= _MOST_REQUESTS and entry.path != "/v1/status":
                raise too_busy()
            self._requests += 1
            try:
                return await entry.call(self._api, caller_of(request), body, request.query)
            finally:
                self._requests -= 1


async def _static(body: bytes, content_type: str, _: web.Request) -> web.Response:
    return web.Response(body=body, content_type=content_type, charset="utf-8")


async def _openapi(_: web.Request) -> web.Response:
    return json_response(openapi_document())


async def _metrics(_: web.Request) -> web.Response:
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})


async def _health(worker: Worker, _: web.Request) -> web.Response:
    if not worker.is_polling:
        raise ApiError(503, "stalled", "the loop that polls Kafka has stopped; restart this worker")
    return json_response({"healthy": True})


async def _readiness(worker: Worker, _: web.Request) -> web.Response:
    if reasons := worker.reasons_not_ready:
        raise ApiError(503, "not_ready", "; ".join(reasons))
    return json_response({"ready": True})
