"""OpenAI's Responses API, the only one through which its newer models both reason and call tools.

Nothing is stored at the service, so its reasoning comes to us encrypted, and goes back with each request.
"""

import json
from collections.abc import Iterator
from typing import Any

from dirt_kernel.chat.backends import Message, Piece, Request, Usage, given
from dirt_kernel.chat.backends.completions import image_urls, with_call_ids
from dirt_kernel.chat.backends.services import Service, effort
from dirt_kernel.chat.conversation.events import Echo, Text, Thinking
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.errors import ModelError

PATH = "/responses"


def body(request: Request, service: Service) -> dict[str, Any]:
    # Strict schemas, which are the default here, allow no optional parameters.
    answer_format = {"type": "json_schema", "name": "answer", "schema": request.schema, "strict": False}
    return given(
        model=request.model,
        input=[item for message, ids in with_call_ids(request.messages) for item in _items(message, ids)],
        tools=[{"type": "function", **function, "strict": False} for function in request.functions] or None,
        text={"format": answer_format} if request.schema else None,
        temperature=request.temperature,
        reasoning=given(
            effort=None if request.think is None else effort(request.think),
            summary="auto" if service.summarises else None,
        ),
        store=False,
        include=["reasoning.encrypted_content"],
    )


class Reader:
    """Reads a reply's events: `read` yields text at once, and `rest` the calls, echo and usage."""

    def __init__(self, source: str, service: Service) -> None:
        self.ending: dict[str, Any] | None = None
        self._source = source
        self._items: list[dict[str, Any]] = []

    def read(self, event: dict[str, Any]) -> Iterator[Piece]:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                yield Text(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                yield Thinking(event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                yield Thinking("\n\n")
            case "response.function_call_arguments.delta":
                yield Text("")  # a sign of life
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self.ending = event["response"]
            case "response.failed" | "error":
                error = event.get("response", {}).get("error") or event
                raise ModelError(error.get("message") or "it gave no reason.")

    def rest(self) -> Iterator[Piece]:
        ending = self.ending or {}
        cause = (ending.get("incomplete_details") or {}).get("reason")
        if cause == "content_filter":
            raise ModelError("its content filter stopped the answer.")
        calls = [item for item in self._items if item["type"] == "function_call"]
        yield from (WrittenCall(call["name"], call["arguments"]) for call in calls)
        fields = {
            "reasoning": [item for item in self._items if item.get("encrypted_content")],
            "call_ids": [call["call_id"] for call in calls],
            "phase": next((item["phase"] for item in reversed(self._items) if item.get("phase")), None),
        }
        yield Echo(self._source, fields=fields)
        usage = ending.get("usage") or {}
        yield Usage(usage.get("input_tokens", 0), usage.get("output_tokens", 0), cut_short=bool(cause))


def _items(message: Message, ids: list[str]) -> Iterator[dict[str, Any]]:
    echoed = message.echo.fields if message.echo else {}
    yield from echoed.get("reasoning", ())
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": ids[0], "output": message.content}
    elif message.images:
        pictures = [
            {"type": "input_image", "image_url": url, "detail": "auto"} for url in image_urls(message)
        ]
        yield {"role": message.role, "content": [{"type": "input_text", "text": message.content}, *pictures]}
    elif message.content:
        yield given(role=message.role, content=message.content, phase=echoed.get("phase"))
    for id_, call in zip(ids, message.calls, strict=False):
        yield {
            "type": "function_call",
            "call_id": id_,
            "name": call.name,
            "arguments": json.dumps(call.arguments),
        }
