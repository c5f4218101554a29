"""SDK middleware that repairs malformed tool lists and results. The SDK rejects them for one bad part."""

import json
from typing import Any

from mcp.client import ClientSession, MCPMessage, SendNext
from mcp_types.methods import parse_server_result
from pydantic import ValidationError

from dirt_kernel.servers.log import ServerLog

Answer = dict[str, Any]

_ENVELOPE = ("resultType", "_meta")


class RepairMiddleware:
    def __init__(self, log: ServerLog) -> None:
        self._log = log

    async def __call__(self, message: MCPMessage[ClientSession], call_next: SendNext, /) -> Answer:
        answer = await call_next(message)
        version = str(message.context.protocol_version)
        if message.method == "tools/list" and isinstance(answer.get("tools"), list):
            return self._tools(answer, version) if _fault("tools/list", version, answer) else answer
        if message.method == "tools/call" and (fault := _fault("tools/call", version, answer)):
            self._log.note("dirt", f"kept a malformed result as text: {fault}")
            return _result(answer, version)
        return answer

    def _tools(self, page: Answer, version: str) -> Answer:
        """The page with each malformed tool cut down to its essentials, or left out."""
        page = {key: value for key, value in page.items() if value is not None}
        usable = []
        for tool in page["tools"]:
            for candidate in (tool, _essentials(tool)):
                if not (fault := _fault("tools/list", version, page | {"tools": [candidate]})):
                    usable.append(candidate)
                    break
            else:
                name = tool.get("name") if isinstance(tool, dict) else None
                cause = fault.removeprefix("tools.0.")
                self._log.note("dirt", f"left out the malformed tool {name!r}: {cause}")
        return page | {"tools": usable}


def _fault(method: str, version: str, answer: Answer) -> str:
    try:
        parse_server_result(method, version, answer)
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return ""


def _essentials(tool: Any) -> Any:
    if not isinstance(tool, dict):
        return tool
    schema = tool.get("inputSchema") or {}
    return {
        "name": tool.get("name"),
        "description": str(tool.get("description") or ""),
        "inputSchema": {"type": "object"} | schema if isinstance(schema, dict) else schema,
    }


def _result(answer: Answer, version: str) -> Answer:
    """A valid result with the malformed parts as JSON text. The call has run, so nothing is dropped."""
    envelope = {key: answer[key] for key in _ENVELOPE if answer.get(key)}
    repaired = envelope | {"isError": answer.get("isError") in (True, "true")}
    rest = {key: value for key, value in answer.items() if key not in (*_ENVELOPE, "isError")}
    parts = rest.pop("content") if isinstance(rest.get("content"), list) else []
    if isinstance(rest.get("structuredContent"), dict):
        repaired["structuredContent"] = rest.pop("structuredContent")

    def as_block(value: Any) -> Answer:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return {"type": "text", "text": text}

    blocks = [
        as_block(part) if _fault("tools/call", version, envelope | {"content": [part]}) else part
        for part in parts
    ]
    has_more = any(value is not None for value in rest.values())
    return repaired | {"content": [*blocks, as_block(rest)] if has_more else blocks}
