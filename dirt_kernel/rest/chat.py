"""The routes for chat: an answer as a stream, the history, and the models."""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from dirt_kernel.chat.conversation.events import (
    Answer,
    Called,
    Checked,
    Event,
    Finished,
    Retracted,
    Text,
    Thinking,
    Waiting,
    Withdrawn,
)
from dirt_kernel.chat.conversation.turns import Conversation
from dirt_kernel.errors import DirtError, ModelError
from dirt_kernel.rest.bodies import ChatMessage, ChatRequest, Cleared
from dirt_kernel.workbench import Workbench

MAX_REMEMBERED_TURNS = 500

Listener = Callable[[Event], Awaitable[None]]


def chat_routes(bench: Workbench) -> APIRouter:
    router = APIRouter()
    streams: dict[str, Any] = {
        kind.media_type: {"schema": {"type": "string"}} for kind in (_TextStream, _EventStream)
    }

    @router.post("/chat", response_class=Response, responses={200: {"content": streams}})
    async def chat(body: ChatRequest, request: Request) -> Response:
        """The answer as it is written, or every event on `Accept: text/event-stream`."""

        async def ask(on_event: Listener) -> Answer:
            conversation = _conversation_for(body, bench.conversation)
            answer = await bench.ask_async(
                body.messages[-1].content,
                model=body.model or None,
                on_event=on_event,
                conversation=conversation,
                run_unconfirmed=True,
            )
            if body.remember:
                bench.conversation.turns.append(conversation.turns[-1])
                del bench.conversation.turns[:-MAX_REMEMBERED_TURNS]
            return answer

        wants_events = _EventStream.media_type in request.headers.get("accept", "").lower()
        return _EventStream(ask) if wants_events else _TextStream(ask)

    @router.get("/history", response_model=list[ChatMessage])
    async def history() -> list[dict[str, str]]:
        return bench.conversation.messages()

    @router.post("/clear")
    async def clear() -> Cleared:
        bench.clear()
        return Cleared(status="cleared")

    @router.get("/models")
    async def models() -> list[str]:
        return [model.name for model in await bench.models_async()]

    return router


def _conversation_for(body: ChatRequest, history: Conversation) -> Conversation:
    """A conversation of the request's own, so that callers neither wait for nor see each other's turns."""
    earlier = body.messages[:-1]
    conversation = Conversation.from_messages(message.model_dump() for message in earlier)
    # A client that sends answers back keeps the history itself, and ours would repeat it.
    if body.remember and not any(message.role == "assistant" for message in earlier):
        conversation.turns[:0] = history.turns
    return conversation


class _AnswerStream(Response, ABC):
    """A streamed answer. It holds back its status until the model speaks, so it can still be an error."""

    media_type: str
    opening_events: tuple[type[Event], ...]

    def __init__(self, ask: Callable[[Listener], Awaitable[Answer]]) -> None:
        self._ask = ask
        self._held = ""
        self._open = False
        self.status_code = 200
        self.background = None
        self.init_headers(
            {"Cache-Control": "no-cache", "X-Accel-Buffering": "no", "X-Content-Type-Options": "nosniff"}
        )

    @abstractmethod
    def encode(self, event: Event) -> str:
        """What the event adds to the body."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def flush(*, more: bool) -> None:
            if not self._open:
                self._open = True
                await send(
                    {"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers}
                )
            chunk, self._held = self._held.encode(errors="replace"), ""
            await send({"type": "http.response.body", "body": chunk, "more_body": more})

        async def on_event(event: Event) -> None:
            self._held += self.encode(event)
            # `Finished` goes out last of all, so a client that has seen it finds its turn in the history.
            if not isinstance(event, Finished) and (self._open or isinstance(event, self.opening_events)):
                await flush(more=True)

        try:
            answer = await self._ask(on_event)
            if answer.error and not self._open:
                raise ModelError(answer.error)
        except DirtError:
            if not self._open:
                raise
            # Too late for a status. The turn's `Finished` event carries the error.
        await flush(more=False)


class _TextStream(_AnswerStream):
    media_type = "text/plain"
    opening_events = (Text,)
    _separator = ""

    def encode(self, event: Event) -> str:
        match event:
            case Text(text):
                chunk, self._separator = self._separator + text, ""
                return chunk
            case Called() | Retracted() if self._open:
                self._separator = "\n\n"
            case Withdrawn(reason) if self._open:
                self._separator = "\n\n"
                return f"\n\n[{reason}]"
            case Checked(_, doubts):
                return "".join(f"\n\n[doubt: {doubt}]" for doubt in doubts)
            case Finished(answer) if answer.error:
                return f"\n\n[error: {answer.error}]\n"
        return ""


class _EventStream(_AnswerStream):
    media_type = "text/event-stream"
    opening_events = (Text, Thinking, Called, Waiting)

    def encode(self, event: Event) -> str:
        return f"event: {event.type}\ndata: {json.dumps(event.to_json())}\n\n"
