"""The MCP session with a running server: Dirt's requests, and its answers to the server's own."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import anyio
import mcp_types as types
from mcp import Client, MCPError
from mcp.client import ClientRequestContext, IncomingMessage, Transport
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError, UrlElicitationRequiredError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel
from pydantic_core import from_json, to_json

from dirt_kernel.errors import ArgumentError, DirtError, ServerError, UnknownNameError
from dirt_kernel.servers import catalog
from dirt_kernel.servers.calls import CallsInFlight, OnElicit, OnProgress, SessionExpiredError
from dirt_kernel.servers.failures import describe, one_line
from dirt_kernel.servers.oauth import LoginRequiredError
from dirt_kernel.servers.repairs import RepairMiddleware
from dirt_kernel.servers.results import Elicitation, ProgressUpdate, Prompt, Resource, Tool, ToolResult
from dirt_kernel.servers.roots import roots_of
from dirt_kernel.servers.state import ConnectionState

CALL_TIMEOUT_SECONDS = 600.0
_LISTEN_AGAIN_SECONDS = 5.0
_WEB_ADDRESS = re.compile(r"https?://[!-~]+", re.IGNORECASE)  # ASCII, so that no look-alike passes for a host

T = TypeVar("T")


class Session:
    """One MCP session. Its requests raise only DirtError."""

    def __init__(self, connection: ConnectionState, transport: Transport, mode: str, project: Path) -> None:
        self.tools: dict[str, Tool] = {}
        self.has_answered = False  # a call, that is: the sign of a server in working order
        self._connection = connection
        self._name = connection.config.name
        self._log = connection.log
        self._calls = CallsInFlight()
        self._tools_are_stale = False
        self._listing = anyio.Lock()
        self._roots = roots_of(connection.config, project.absolute())
        self.client = Client(
            transport,
            mode=mode,
            client_info=_client_info(),
            list_roots_callback=self._list_roots if self._roots else None,
            elicitation_callback=self._elicit,
            elicitation_capabilities=types.ElicitationCapability(
                form=types.FormElicitationCapability(), url=types.UrlElicitationCapability()
            ),
            message_handler=self._on_notification,
            log_level="info",
            middleware=[RepairMiddleware(self._log)],
            cache=None,
            validate_tool_results=False,  # the call has had its effect, so the user gets what came back
        )

    @property
    def is_modern(self) -> bool:
        return self.client.protocol_version in MODERN_PROTOCOL_VERSIONS

    async def discover_tools(self) -> None:
        config = self._connection.config
        self.tools = await catalog.list_tools(self.client, config)
        ruled = config.approve.keys() - {"*"} if isinstance(config.approve, dict) else ()
        for setting, names in {"tools": config.tools or (), "approve": ruled}.items():
            for name in sorted(name for name in set(names) - set(self.tools) if "*" not in name):
                self._log.note("dirt", f'"{setting}" names {name!r}, which this server does not offer')

    async def follow_tools(self) -> None:
        """Subscribes to changes of the tool list, which from protocol 2026-07-28 on are not sent unasked."""
        offers = self.client.server_capabilities.tools
        while self.is_modern and offers and offers.list_changed:
            with suppress(Exception):  # a lost subscription is not a lost server
                async with self.client.listen(tools_list_changed=True) as changes:
                    await self._tools_changed()  # they may have, while nobody listened
                    async for _ in changes:
                        await self._tools_changed()
            await anyio.sleep(_LISTEN_AGAIN_SECONDS)

    async def list_tools(self) -> list[Tool]:
        async with self._listing:
            if self._tools_are_stale:
                self._tools_are_stale = False
                try:
                    config = self._connection.config
                    self.tools = await self._request(
                        "tools/list", lambda: catalog.list_tools(self.client, config)
                    )
                except BaseException:
                    self._tools_are_stale = True
                    raise
                self._connection.on_change()
        return list(self.tools.values())

    async def prepare_call(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as JSON values, once it is clear that the call can be sent."""
        if tool not in self.tools:
            self._tools_are_stale = True  # not every server says when it gains a tool
            await self.list_tools()
        if tool not in self.tools:
            raise UnknownNameError.among(f"{self._name} tool", tool, self.tools)
        return _as_json(arguments)

    async def call(
        self, tool: str, arguments: dict[str, Any], on_progress: OnProgress | None, on_elicit: OnElicit | None
    ) -> ToolResult:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            assert on_progress
            await on_progress(ProgressUpdate(progress, total, message))

        async def send(may_repeat: bool = True) -> ToolResult:
            try:
                answer = await self.client.call_tool(
                    tool, arguments, progress_callback=on_progress and report
                )
            except (ConnectionClosedError, SessionNotFoundError):
                raise
            except MCPError as error:  # how some servers report a failed tool
                if may_repeat and await self._visit_required_pages(error):
                    return await send(may_repeat=False)
                detail = "" if error.data is None else f"\n{_as_text(error.data)}"
                return ToolResult.of_text(error.message + detail, is_error=True)
            return ToolResult([*map(_wire, answer.content)], answer.structured_content, answer.is_error)

        result = await self._request(f"the call of {tool!r}", send, on_elicit)
        self.has_answered = True
        for block in result.content if result.is_error else ():
            if "text" in block:
                block["text"] = self._log.hide(block["text"])
        return result

    async def list_resources(self) -> list[Resource]:
        return await self._request("resources/list", lambda: catalog.list_resources(self.client, self._name))

    async def read(self, uri: str) -> ToolResult:
        answer = await self._request(f"the request for {uri!r}", lambda: self.client.read_resource(uri))
        return ToolResult([{"type": "resource", "resource": _wire(part)} for part in answer.contents])

    async def list_prompts(self) -> list[Prompt]:
        return await self._request("prompts/list", lambda: catalog.list_prompts(self.client, self._name))

    async def prompt(self, name: str, arguments: Mapping[str, Any]) -> ToolResult:
        """The messages' content, with their roles in `.data`."""
        prompts = {prompt.name: prompt for prompt in await self.list_prompts()}
        if name not in prompts:
            raise UnknownNameError.among(f"{self._name} prompt", name, prompts)
        texts = {key: _as_text(value) for key, value in _as_json(arguments).items()}
        if lacking := [
            a["name"] for a in prompts[name].arguments if a["required"] and a["name"] not in texts
        ]:
            raise ArgumentError(f"The prompt {name!r} needs a value for {', '.join(lacking)}.")
        answer = await self._request(f"the prompt {name!r}", lambda: self.client.get_prompt(name, texts))
        messages = [*map(_wire, answer.messages)]
        return ToolResult([message["content"] for message in messages], {"messages": messages})

    async def _request(
        self, what: str, send: Callable[[], Awaitable[T]], on_elicit: OnElicit | None = None
    ) -> T:
        connection = self._connection
        timeout = connection.config.timeout or CALL_TIMEOUT_SECONDS
        try:
            with self._calls.track(timeout, on_elicit):
                return await send()
        except TimeoutError:
            raise ServerError(
                f"Server {self._name!r} did not answer {what} within {timeout:g} s, so it was cancelled. "
                'To wait longer, set its "timeout".'
            ) from None
        except SessionNotFoundError:
            connection.fail("ended the session")
            raise SessionExpiredError(connection.explain_end()) from None
        except LoginRequiredError as error:
            if not error.lacks_scope:  # otherwise the session still serves its other tools
                connection.fail(str(error), needs_login=True)
            raise ServerError(f"Server {self._name!r} {error}.") from None
        except Exception as error:
            if isinstance(error, ConnectionClosedError) or connection.is_over:
                connection.fail()
                await connection.ended.wait()
                raise ServerError(
                    connection.explain_end(f"No answer came to {what}; it was not repeated.")
                ) from None
            wrong_input = isinstance(error, MCPError) and error.code == types.INVALID_PARAMS
            message = f"Server {self._name!r}, on {what}, {one_line(self._log.hide(describe(error)))}."
            raise (ArgumentError if wrong_input else ServerError)(message) from None

    async def _tools_changed(self) -> None:
        self._tools_are_stale = True
        await self._connection.settled.wait()
        with suppress(DirtError):  # they stay stale, and whoever needs them next gets the error
            await self.list_tools()

    async def _on_notification(self, message: IncomingMessage) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            await self._tools_changed()
        elif isinstance(message, types.LoggingMessageNotification):
            said = message.params
            self._log.note(said.level, (f"{said.logger}: " if said.logger else "") + _as_text(said.data))

    async def _list_roots(self, context: ClientRequestContext) -> types.ListRootsResult:
        roots = ({"uri": root.as_uri(), "name": root.name} for root in self._roots)
        return types.ListRootsResult(roots=[*map(types.Root.model_validate, roots)])

    async def _elicit(
        self, context: ClientRequestContext, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        try:
            if isinstance(params, types.ElicitRequestURLParams):
                return types.ElicitResult(action="accept" if await self._visit(params) else "decline")
            answer = await self._calls.ask(Elicitation(self._name, params.message, params.requested_schema))
            return types.ElicitResult(action="decline" if answer is None else "accept", content=answer)
        except Exception as error:
            self._log.note("dirt", f"the server's question could not be answered: {type(error).__name__}")
            return types.ElicitResult(action="cancel")

    async def _visit(self, page: types.ElicitRequestURLParams) -> bool:
        """Asks the user to open a web page, and gives whether they did. Dirt itself never opens it."""
        if not _WEB_ADDRESS.fullmatch(page.url):
            self._log.note("dirt", "declined to show an address that is not plain http(s)")
            return False
        question = Elicitation(self._name, page.message, {"type": "object", "properties": {}}, page.url)
        return await self._calls.ask(question) is not None

    async def _visit_required_pages(self, error: MCPError) -> bool:
        """Whether the error put a call off until the user had opened some pages, and they now have."""
        try:
            pages = UrlElicitationRequiredError.from_error(error.error).elicitations
        except (ValueError, TypeError, AttributeError):  # another error, or a malformed one
            return False
        for page in pages:
            if not await self._visit(page):
                return False
        return bool(pages)


@cache
def _client_info() -> types.Implementation:
    return types.Implementation(name="dirt", version=version("dirt-workbench"))


def _wire(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _as_json(arguments: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if hasattr(value, "tolist"):  # NumPy's and pandas' arrays and numbers
            return value.tolist()
        raise ValueError(f"JSON has no {type(value).__name__}")

    if not isinstance(arguments, Mapping):
        raise ArgumentError(f"Arguments are an object of names and values, not a {type(arguments).__name__}.")
    try:
        values: dict[str, Any] = from_json(to_json(dict(arguments), fallback=plain, inf_nan_mode="null"))
    except ValueError as error:
        raise ArgumentError(f"The arguments cannot be sent: {one_line(str(error))}.") from None
    return values
