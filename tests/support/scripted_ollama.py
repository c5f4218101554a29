"""A stand-in for Ollama that says what a test tells it to, for faults and edge cases.

    scripted.call("add", a=1, b=2)    # the next reply is a native tool call
    scripted.say("It is 3.")          # the one after it is text, streamed word by word
    scripted.requests                 # the body of each chat request so far

It speaks Ollama's own API and, under /v1, OpenAI's.
"""

import json
import re
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class ScriptedOllama:
    def __init__(self):
        self.requests = []
        self.headers = []
        self.models = {}
        self.install("scripted:latest")
        self.hung_up = threading.Event()  # set when a client leaves a hanging reply
        self._replies = deque()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"script": self}))
        self.host = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def install(self, name, capabilities=("completion", "tools"), size=10**9, context=32768, parameters=8e9):
        self.models[name] = {
            "capabilities": list(capabilities),
            "size": size,
            "context": context,
            "parameters": int(parameters),
        }

    def say(self, text, *, thinking="", delay=0.0):
        thoughts = [{"thinking": word} for word in _words(thinking)]
        self.reply(*thoughts, *({"content": word} for word in _words(text)), delay=delay)

    def call(self, tool, /, **arguments):
        self.calls((tool, arguments))

    def calls(self, *calls):
        self.reply({"tool_calls": [{"function": {"name": name, "arguments": args}} for name, args in calls]})

    def hang(self, text=""):
        """Say this much, then keep the reply open until the client leaves."""
        self.reply(*({"content": word} for word in _words(text)), end="hang")

    def fail(self, message, status=500):
        self._replies.append({"status": status, "error": message})

    def reply(self, *messages, end="stop", delay=0.0):
        """Stream these messages. `end` is a done reason, "hang", or None to break off."""
        self._replies.append({"messages": messages, "end": end, "delay": delay})

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    script = None

    def log_message(self, *_):
        pass

    def do_GET(self):
        models = self.script.models
        tags = [{"name": n, "model": n, "size": m["size"], "digest": str(m)} for n, m in models.items()]
        pages = {
            "/api/version": {"version": "0.24.0"},
            "/api/tags": {"models": tags},
            "/v1/models": {"object": "list", "data": [{"id": name} for name in models]},
        }
        self._json(pages.get(self.path, {"error": "not found"}), 200 if self.path in pages else 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            model = self.script.models[body["model"]]
            facts = {"general.architecture": "toy", "toy.context_length": model["context"]}
            facts["general.parameter_count"] = model["parameters"]
            self._json({"capabilities": model["capabilities"], "model_info": facts})
        elif self.path == "/api/pull":
            self.script.install(body["model"])
            self._begin(200)
            for done in (0, 50, 100):
                self._line({"status": "pulling", "completed": done, "total": 100})
            self._line({"status": "success"})
        else:
            self._chat(body)

    def _chat(self, body):
        script = self.script
        script.requests.append(body)
        script.headers.append(self.headers)
        reply = (
            script._replies.popleft() if script._replies else {"status": 500, "error": "the script is over"}
        )
        if "error" in reply:
            return self._json({"error": reply["error"]}, reply["status"])
        send = self._openai_chunk if self.path.startswith("/v1") else self._ollama_chunk
        self._begin(200)
        try:
            for message in reply["messages"]:
                script._closed.wait(reply["delay"])
                send(message, None)
            while reply["end"] == "hang" and not script._closed.wait(0.02):
                send({"content": ""}, None)
            if reply["end"]:
                send({"content": ""}, reply["end"])
        except OSError:
            script.hung_up.set()
        return None

    def _ollama_chunk(self, message, end):
        counts = {"done_reason": end, "prompt_eval_count": 100, "eval_count": 10} if end else {}
        self._line({"message": {"role": "assistant", **message}, "done": bool(end), **counts})

    def _openai_chunk(self, message, end):
        deltas = [{"content": message.get("content"), "reasoning": message.get("thinking")}]
        for index, call in enumerate(message.get("tool_calls", [])):
            name, arguments = call["function"]["name"], json.dumps(call["function"]["arguments"])
            parts = [{"id": f"c{index}", "function": {"name": name}}]
            parts += [{"function": {"arguments": half}} for half in (arguments[:3], arguments[3:])]
            deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
        usage = {"prompt_tokens": 100, "completion_tokens": 10} if end else None
        for delta in deltas:
            chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": end}], "usage": usage}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def _json(self, data, status=200):
        self._begin(status)
        self._line(data)

    def _begin(self, status):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()

    def _line(self, data):
        self.wfile.write(json.dumps(data, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")


def _words(text):
    return re.findall(r"\s*\S+|\s+", text)


@pytest.fixture
def scripted(monkeypatch):
    script = ScriptedOllama()
    monkeypatch.setenv("OLLAMA_HOST", script.host)
    monkeypatch.delenv("OLLAMA_CONTEXT_LENGTH", raising=False)
    yield script
    script.close()
