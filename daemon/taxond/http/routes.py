"""Declares API routes. One declaration gives a route's parsing and its entry in the OpenAPI document."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NamedTuple, get_type_hints

import msgspec
from aiohttp import web

from taxond_core.errors import BadRecord, TaxondError
from taxond_core.pages.page import decode_json

Offset = Annotated[int, msgspec.Meta(ge=0, le=10**9)]
Limit = Annotated[int, msgspec.Meta(ge=0, le=200)]
Search = Annotated[str, msgspec.Meta(max_length=4096)]


class Problem(msgspec.Struct):
    """Every error has this form. `cause` is a short fixed word."""

    cause: str
    error: str


class ApiError(TaxondError):
    def __init__(self, status: int, cause: str, message: str) -> None:
        super().__init__(message)
        self.status, self.cause = status, cause


class Route(NamedTuple):
    """The function takes the API, and by name the request's `body`, its `caller` and its query parameters."""

    method: str
    path: str
    status: int
    function: Callable[..., Awaitable[Any]]
    types: dict[str, Any]
    query: list[inspect.Parameter]

    async def call(self, api: Any, caller: str, body: bytes, query: Mapping[str, str]) -> web.Response:
        arguments: dict[str, Any] = {"caller": caller} if "caller" in self.types else {}
        for parameter in self.query:
            name = parameter.name
            if name in query:
                arguments[name] = _converted(query[name].encode(errors="replace").decode(), self.types[name], name)
            elif parameter.default is parameter.empty:
                raise ApiError(400, "wrong_type", f"the query parameter {name} is missing")
        if "body" in self.types:
            try:
                arguments["body"] = msgspec.json.decode(body, type=self.types["body"])
            except msgspec.DecodeError, UnicodeError, RecursionError:
                arguments["body"] = _converted(decode_json(body), self.types["body"], "body")
        return json_response(await self.function(api, **arguments), self.status)


ROUTES: list[Route] = []


def route[F: Callable[..., Awaitable[Any]]](method: str, path: str, status: int = 200) -> Callable[[F], F]:
    def declare(function: F) -> F:
        query = [p for p in inspect.signature(function).parameters.values() if p.name not in ("api", "body", "caller")]
        ROUTES.append(Route(method, path, status, function, get_type_hints(function, include_extras=True), query))
        return function

    return declare


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


def _converted(value: Any, kind: Any, name: str) -> Any:
    try:
        return msgspec.convert(value, kind, strict=name == "body")
    except msgspec.ValidationError as error:
        raise BadRecord("wrong_type", f"{name}: {error}") from None
