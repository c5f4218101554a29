"""OpenAI's chat completions, as most services speak them: a request's body, and its stream of chunks."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from dirt_kernel.chat.backends import Message, Piece, Request, Usage, given
from dirt_kernel.chat.backends.services import Service
from dirt_kernel.chat.conversation.events import Echo, Text, Thinking
from dirt_kernel.chat.tools.written_calls import WrittenCall
from dirt_kernel.errors import ModelError

PATH = "/chat/completions"

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Gemini's word for it


def body(request: Request, service: Service) -> dict[str, Any]:
    answer_format = {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}}
    return given(
        model=request.model,
        messages=[_message(message, ids, service) for message, ids in with_call_ids(request.messages)],
        stream_options={"include_usage": True},
        tools=request.tools or None,
        response_format=answer_format if request.schema else None,
        temperature=request.temperature,
        seed=request.seed,
        **({} if request.think is None else service.thinking(request.think)),
    )


def with_call_ids(messages: Sequence[Message]) -> Iterator[tuple[Message, list[str]]]:
    """Each message, with the ids of the calls that it makes or answers."""
    used: set[str] = set()
    unanswered: list[str] = []
    for message in messages:
        own = iter(message.echo.fields.get("call_ids", ()) if message.echo else ())
        for _ in message.calls:
            # Mistral wants ids of nine characters.
            unanswered.append(id_ if (id_ := next(own, "")) and id_ not in used else f"call{len(used):05}")
            used.add(unanswered[-1])
        yield message, [unanswered.pop(0)] if message.role == "tool" else list(unanswered)


def image_urls(message: Message) -> list[str]:
    return [f"data:{media_type};base64,{data}" for media_type, data in message.images]


class Reader:
    """Reads a reply's chunks: `read` yields text at once, and `rest` the calls, echo and usage."""

    def __init__(self, source: str, service: Service) -> None:
        self.ending: str | None = None
        self._source = source
        self._keeps_thought = service.takes_thought
        self._calls: dict[tuple[int | None, str], dict[str, Any]] = {}
        self._ids: dict[int | None, str] = {}
        self._thought: list[str] = []
        self._details: list[dict[str, Any]] = []
        self._usage: dict[str, Any] = {}

    def read(self, chunk: dict[str, Any]) -> Iterator[Piece]:
        self._usage = chunk.get("usage") or self._usage
        for choice in chunk.get("choices") or []:
            delta = choice.get("delta") or {}  # Azure's content filter reports in chunks without one
            self.ending = choice.get("finish_reason") or self.ending
            if self._keeps_thought and delta.get("reasoning_content"):
                self._thought.append(delta["reasoning_content"])
            if thought := delta.get("reasoning") or delta.get("reasoning_content"):
                yield Thinking(thought)
            yield from _content(delta.get("content") or delta.get("refusal") or "")
            for detail in delta.get("reasoning_details") or []:
                self._add_detail(detail)
            for fragment in delta.get("tool_calls") or []:
                self._add_to_call(fragment)
                yield Text("")  # a sign of life

    def rest(self) -> Iterator[Piece]:
        if self.ending == "content_filter":
            raise ModelError("its content filter stopped the answer.")
        calls = self._calls.values()
        yield from (WrittenCall(call["name"], call["arguments"]) for call in calls)
        extras = [call["extra_content"] for call in calls if "extra_content" in call]
        fields = given(reasoning_details=self._details or None, extra_content=extras or None)
        if fields or self._thought:
            yield Echo(
                self._source, "".join(self._thought), {**fields, "call_ids": [i for _, i in self._calls]}
            )
        counts = (self._usage.get(name) or 0 for name in ("prompt_tokens", "completion_tokens"))
        yield Usage(next(counts), next(counts), cut_short=self.ending == "length")

    def _add_to_call(self, fragment: dict[str, Any]) -> None:
        # Some servers give every call the same index, or none, and only the id tells them apart.
        index, function = fragment.get("index"), fragment.get("function") or {}
        if index is None and function.get("name") and not fragment.get("id"):  # or nothing does
            index = len(self._calls)
        self._ids[index] = fragment.get("id") or self._ids.get(index, "")
        call = self._calls.setdefault((index, self._ids[index]), {"name": "", "arguments": ""})
        arguments = function.get("arguments") or ""
        call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        call |= given(name=function.get("name") or None, extra_content=fragment.get("extra_content"))

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """Join a block of reasoning, which OpenRouter streams in pieces and wants back whole."""
        last = self._details[-1] if self._details else {}
        words = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if words and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            whole = (last.get(words) or "") + (detail.get(words) or "")
            last |= {key: value for key, value in detail.items() if value} | {words: whole}
        else:
            self._details.append(dict(detail))


def _content(content: str | list[dict[str, Any]]) -> Iterator[Text | Thinking]:
    """The text and thinking in a chunk's content, which is a string, or from Mistral a list."""
    parts: list[dict[str, Any]] = [{"text": content}] if isinstance(content, str) else content
    for part in parts:
        yield from (Thinking(thought.get("text", "")) for thought in part.get("thinking", ()))
        if part.get("text"):
            yield Text(part["text"])


def _message(message: Message, ids: list[str], service: Service) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.content}
    echo = message.echo or Echo("")
    if message.role == "tool":
        wire["tool_call_id"] = ids[0]
    if (echo.thought and service.takes_thought) or (service.needs_thought and message.role == "assistant"):
        wire["reasoning_content"] = echo.thought
    wire |= given(reasoning_details=echo.fields.get("reasoning_details"))
    # Gemini signs the first of a reply's calls.
    extras = iter(echo.fields.get("extra_content") or [_UNSIGNED] * service.needs_signature)
    for id_, call in zip(ids, message.calls, strict=False):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        made = given(id=id_, type="function", function=function, extra_content=next(extras, None))
        wire.setdefault("tool_calls", []).append(made)
    if message.images:
        pictures = [{"type": "image_url", "image_url": {"url": url}} for url in image_urls(message)]
        wire["content"] = [{"type": "text", "text": message.content}, *pictures]
    return wire
