"""The CLI's client for a running `dirt serve`."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from select import select
from typing import Any
from urllib.parse import quote, urlencode

from dirt_kernel.errors import ArgumentError, ServerError, UnknownNameError
from dirt_kernel.rest.registry import Service
from dirt_kernel.servers.results import Prompt, Resource, ServerStatus, Tool, ToolResult

_POLL_SECONDS = 0.2  # on Windows, Ctrl-C does not end a wait for a socket


class RemoteBench:
    """A running `dirt serve`, with those methods of a Workbench that the CLI uses."""

    def __init__(self, service: Service) -> None:
        self.service = service

    @property
    def problems(self) -> list[str]:
        return list(self._request("GET", "/mcp/status")["problems"])

    def servers(self) -> list[ServerStatus]:
        return [ServerStatus(**status) for status in self._request("GET", "/mcp/status")["servers"]]

    def start(self, name: str) -> list[ServerStatus]:
        self._request("POST", "/mcp/servers/start", {"server_name": name})
        return self._statuses(name)

    def stop(self, *names: str) -> list[ServerStatus]:
        if not names:
            self._request("POST", "/mcp/servers/stop_all")
        for name in names:
            self._request("POST", "/mcp/servers/stop", {"server_name": name})
        return self._statuses(*names)

    def restart(self, name: str) -> list[ServerStatus]:
        self._request("POST", "/mcp/servers/restart", {"server_name": name})
        return self._statuses(name)

    def logs(self, name: str) -> str:
        return str(self._request("GET", f"/mcp/servers/{quote(name, safe='')}/logs")["text"])

    def login(self, server: str) -> str | None:
        url: str | None = self._request("POST", "/mcp/servers/login", {"server_name": server})["url"]
        return url

    def finish_login(self, server: str, address: str | None = None) -> ServerStatus:
        body = {"server_name": server, "address": address}
        return ServerStatus(**self._request("POST", "/mcp/servers/finish_login", body))

    def logout(self, server: str) -> bool:
        return bool(self._request("POST", "/mcp/servers/logout", {"server_name": server})["revoked"])

    def list_tools(self, server: str | None = None) -> list[Tool]:
        return [Tool(**tool) for tool in self._list("tools", server)]

    def resources(self, server: str | None = None) -> list[Resource]:
        return [Resource(**resource) for resource in self._list("resources", server)]

    def prompts(self, server: str | None = None) -> list[Prompt]:
        return [Prompt(**prompt) for prompt in self._list("prompts", server)]

    def read(self, server: str, uri: str) -> ToolResult:
        body = {"server_name": server, "uri": uri}
        return ToolResult.from_wire(self._request("POST", "/mcp/resources/read", body))

    def prompt(self, server: str, name: str, arguments: dict[str, Any]) -> ToolResult:
        body = {"server_name": server, "prompt_name": name, "arguments": arguments}
        return ToolResult.from_wire(self._request("POST", "/mcp/prompts/get", body))

    def call(self, server: str, tool: str, arguments: dict[str, Any]) -> ToolResult:
        body = {"server_name": server, "tool_name": tool, "arguments": arguments}
        return ToolResult.from_wire(self._request("POST", "/mcp/tools/call", body))

    def masked_config(self, server: str) -> dict[str, Any]:
        return dict(self._request("GET", f"/mcp/servers/{quote(server, safe='')}/config"))

    def load_config(self) -> None:
        self._request("POST", "/mcp/servers/reload")

    def _list(self, kind: str, server: str | None) -> Any:
        query = "" if server is None else "?" + urlencode({"server_name": server})
        return self._request("GET", f"/mcp/{kind}{query}")

    def _statuses(self, *names: str) -> list[ServerStatus]:
        known = {status.name: status for status in self.servers()}
        for name in names:
            if name not in known:
                raise UnknownNameError.among("server", name, known)
        return [known[name] for name in names or known]

    def _request(self, method: str, path: str, body: object = None) -> Any:
        # No timeout: the service enforces each server's own. Unlike urllib, this never asks a proxy.
        connection = HTTPConnection(self.service.host, self.service.port)
        headers = {"Authorization": f"Bearer {self.service.key}", "Content-Type": "application/json"}
        try:
            with closing(connection):
                connection.request(method, path, None if body is None else json.dumps(body), headers)
                while not select([connection.sock], [], [], _POLL_SECONDS)[0]:
                    pass
                response = connection.getresponse()
                reply = json.load(response)
        except (OSError, HTTPException, ValueError) as error:
            raise ServerError(f"The service at {self.service.url} did not answer: {error}") from error
        if response.status != 200:
            raise (ArgumentError if response.status == 422 else ServerError)(reply["detail"])
        return reply
