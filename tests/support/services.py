"""Stand-ins for compatible services, each of which refuses what the real one's documents say that it refuses.

The model behind each calls `add(a=1, b=2)` if it may, and then says what came back.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

ARGUMENTS = '{"a": 1, "b": 2}'
SEAL = "Cs4BAdHtim9x7Kq2Lm8Zr5Tw3Yb6Nc1Vd0Pe4Qf=="


class RefusalError(Exception):
    """Takes a status and a message."""


def demand(condition, message, status=400):
    if not condition:
        raise RefusalError(status, message)


def chunk(ending=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": ending}]}


class Compatible:
    key = None
    listing = ({"id": "m"},)

    def __init__(self):
        self.requests, self.headers, self.pages = [], [], {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"service": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def get(self, path, headers):
        pages = {"/v1/models": {"data": list(self.listing)}, **self.pages}
        demand(path in pages, "Not found", 404)
        return pages[path]

    def post(self, path, body):
        demand(path == "/v1/chat/completions", "Not found", 404)
        demand(body["model"] == "m", f"The model `{body['model']}` does not exist.", 404)
        messages = body["messages"]
        made = [call["id"] for message in messages for call in message.get("tool_calls", ())]
        answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        demand(made == answered and len(set(made)) == len(made), "Calls and results do not pair up.")
        self.check(body, [message for message in messages if message["role"] == "assistant"])
        if messages[-1]["role"] == "user" and "tools" in body:
            function = {"name": "add", "arguments": ARGUMENTS}
            return self.calling({"index": 0, "id": f"call_{len(made)}", "function": function})
        return self.saying(f"It is {messages[-1]['content']}.")

    def check(self, body, replies):
        demand(all(reply.keys() <= {"role", "content", "tool_calls"} for reply in replies), "Unknown field.")

    def calling(self, call):
        return [chunk(tool_calls=[call]), chunk("tool_calls")]

    def saying(self, text):
        return [chunk(content=text), chunk("stop")]


class DeepSeek(Compatible):
    def check(self, body, replies):
        for reply in replies if "tools" in body else ():
            is_ours = any(call["id"].startswith("call_") for call in reply.get("tool_calls", ()))
            is_back = reply.get("reasoning_content") == "I add." if is_ours else "reasoning_content" in reply
            demand(is_back, "The `reasoning_content` in the thinking mode must be passed back to the API.")

    def calling(self, call):
        return [chunk(reasoning_content="I "), chunk(reasoning_content="add."), *super().calling(call)]


class Gemini(Compatible):
    listing = ({"id": "models/m"}, {"id": "models/other"})

    def check(self, body, replies):
        for first in (reply["tool_calls"][0] for reply in replies if "tool_calls" in reply):
            wanted = SEAL if first["id"].startswith("call_") else "skip_thought_signature_validator"
            is_signed = first.get("extra_content") == {"google": {"thought_signature": wanted}}
            demand(is_signed, "Function call is missing a thought_signature in functionCall parts.")

    def calling(self, call):
        del call["index"]
        return [chunk("stop", tool_calls=[call | {"extra_content": {"google": {"thought_signature": SEAL}}}])]


class Anthropic(Compatible):
    def get(self, path, headers):
        demand("x-api-key" in headers and "anthropic-version" in headers, "Invalid bearer token", 401)
        return super().get(path, headers)


class Azure(Compatible):
    listing = ({"id": "a-base-model"}, {"id": "not-a-deployment"})

    def saying(self, text):
        verdict = {"choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
        return [{"choices": [], "prompt_filter_results": []}, *super().saying(text), verdict]


class OpenRouter(Compatible):
    listing = ({"id": "m", "context_length": 16_000},)
    takes_tools = True

    def check(self, body, replies):
        demand(self.takes_tools or "tools" not in body, "No endpoints found that support tool use.", 404)
        block = {"type": "reasoning.text", "index": 0, "text": "I add.", "signature": SEAL}
        for reply in replies:
            demand(
                "tool_calls" not in reply or reply.get("reasoning_details") == [block], "Invalid signature."
            )

    def calling(self, call):
        pieces = {"text": "I "}, {"text": "add."}, {"signature": SEAL}
        details = ([{"type": "reasoning.text", "index": 0, **piece}] for piece in pieces)
        return [
            *(chunk(reasoning=d[0].get("text"), reasoning_details=d) for d in details),
            *super().calling(call),
        ]


class OpenAI(Compatible):
    """With a reasoning model, for an organisation that is not verified."""

    def post(self, path, body):
        advice = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        demand(path == "/v1/responses", f"Function tools with reasoning_effort are not supported. {advice}")
        demand("summary" not in body["reasoning"], "You must be verified to generate reasoning summaries.")
        demand(not {"messages", "seed", "stream_options"} & body.keys(), "Unknown parameter.")
        demand(
            body["store"] is False and "reasoning.encrypted_content" in body["include"], "Would be stored."
        )
        demand(all(tool["name"] and tool["strict"] is False for tool in body["tools"]), "Invalid schema.")
        items = body["input"]
        for position, item in enumerate(items):
            if item.get("type") == "function_call":
                demand(items[position - 1].get("encrypted_content") == SEAL, "Its reasoning item is missing.")
                demand(items[position + 1]["call_id"] == item["call_id"], "No tool output found.")
        if "output" in items[-1]:
            yield {"type": "response.output_text.delta", "delta": f"It is {items[-1]['output']}."}
        else:
            reasoning = {
                "type": "reasoning",
                "id": f"rs_{len(items)}",
                "summary": [],
                "encrypted_content": SEAL,
            }
            call = {"type": "function_call", "call_id": f"call_{len(items)}", "name": "add"}
            for item in reasoning, call | {"arguments": ARGUMENTS}:
                yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"usage": {"input_tokens": 9, "output_tokens": 2}}}


class _Handler(BaseHTTPRequestHandler):
    service = None

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._answer("application/json", lambda path: json.dumps(self.service.get(path, self.headers)))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.service.requests.append(body)
        self._answer("text/event-stream", lambda path: "".join(map(_event, self.service.post(path, body))))

    def _answer(self, kind, content):
        self.service.headers.append(self.headers)
        given, status = self.headers["Authorization"].removeprefix("Bearer "), 200
        try:
            demand(self.service.key in (None, given), f"Incorrect API key provided: {given}", 403)
            text = content(urlsplit(self.path).path)
        except RefusalError as refusal:
            status, message = refusal.args
            kind, text = "application/json", json.dumps({"error": {"message": message}})
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
