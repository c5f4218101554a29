"""The FastAPI application: routes, guards, and one shape for every error."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from dirt_kernel.errors import ArgumentError, DirtError, ModelError, ServerError, UnknownNameError
from dirt_kernel.rest.bodies import Problem
from dirt_kernel.rest.chat import chat_routes
from dirt_kernel.rest.guards import MAX_BODY_BYTES, AccessGuard, RequestGuard
from dirt_kernel.rest.servers import server_routes
from dirt_kernel.rest.tools import tool_routes
from dirt_kernel.workbench import Workbench

_STATUS_OF = {UnknownNameError: 404, ArgumentError: 422, ServerError: 502, ModelError: 502}
_MEANING_OF = {
    400: "The body cannot be read",
    401: "The token is missing or wrong",
    403: "The Host or Origin is foreign",
    404: "No server, tool or model has that name",
    413: f"The body is larger than {MAX_BODY_BYTES:,} bytes",
    422: "The request or the tool's arguments are not valid",
    500: "The service's own settings cannot be used",
    502: "An MCP server or the model failed",
    503: "The service was stopped before it could answer",
}


def create_app(bench: Workbench, *, hosts: Iterable[str] = (), tokens: Iterable[str] = ()) -> FastAPI:
    """The REST service for a workbench.

    `hosts` are names accepted besides loopback. With `tokens`, every request needs one of them.
    """
    tokens = list(tokens)
    errors: dict[int | str, dict[str, Any]] = {
        status: {
            "description": meaning,
            "content": {"application/json": {"schema": Problem.model_json_schema()}},
        }
        for status, meaning in _MEANING_OF.items()
    }
    app = FastAPI(
        title="Dirt",
        version=version("dirt-workbench"),
        docs_url=None,  # both documentation pages load their scripts from a CDN
        redoc_url=None,
        openapi_url=None,  # tool_routes serves it, with the tools of the moment
        responses=errors,
        # This only states the scheme in the OpenAPI document. AccessGuard enforces it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if tokens else [],
        exception_handlers={
            DirtError: _report_failure,
            RequestValidationError: _report_invalid_request,
            Exception: _report_bug,
        },
    )
    app.include_router(chat_routes(bench))
    app.include_router(server_routes(bench))
    app.include_router(tool_routes(bench, app.openapi))
    app.add_middleware(RequestGuard)
    app.add_middleware(AccessGuard, hosts=hosts, tokens=tokens)  # added last, so it runs first
    return app


async def _report_failure(request: Request, error: DirtError) -> JSONResponse:
    status = next((status for kind, status in _STATUS_OF.items() if isinstance(error, kind)), 500)
    return JSONResponse({"detail": str(error)}, status)


async def _report_invalid_request(request: Request, error: RequestValidationError) -> JSONResponse:
    """A 422 of one line. FastAPI's own would repeat the whole input, secrets included."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        cause = f"{first['ctx']['error']} at character {first['loc'][1] + 1}"
        return JSONResponse({"detail": f"The body is not JSON: {cause}."}, 422)
    place = ".".join(map(str, first["loc"]))
    return JSONResponse({"detail": f"{place}: {first['msg'].removeprefix('Value error, ')}"}, 422)


async def _report_bug(request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": "The service failed unexpectedly. Its log has the traceback."}, 500)
