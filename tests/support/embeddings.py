"""A stand-in for an embedding service. It speaks OpenAI's and Ollama's HTTP, so the real SDKs reach it."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

# The only meaning that it knows: enough to tell a semantic answer from a keyword one.
SAME_MEANING = {"automobile": "car", "physician": "doctor", "feline": "cat"}


def bag_of_words(text, dimensions, model):
    vector = [0.0] * dimensions
    for word in set(re.findall(r"[a-z]+|\d+", text.lower())):
        for copy in range(3):  # so that no two words are likely to be alike
            vector[zlib.crc32(f"{copy} {model} {SAME_MEANING.get(word, word)}".encode()) % dimensions] += 1
    return vector


class EmbeddingService(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []  # every body, with two of its headers added
        self.embedded = []  # every text that got a vector
        self.failures = []  # statuses with which to answer the next requests; None lets one through
        self.max_batch = 2048
        self.dimensions = 251
        self.answering = threading.Event()
        self.answering.set()

    @property
    def settings(self):
        return {
            "embedding_provider": "openai",
            "openai_base_url": f"{self.url}/v1",
            "openai_api_key": "sk-secret",
        }

    def answer(self, path, request):
        self.requests.append(request)
        self.answering.wait()
        texts = request["input"]
        if self.failures and (status := self.failures.pop(0)):
            return status, {"error": f"refused {request['authorization']}"}
        if len(texts) > self.max_batch:
            return 400, {"error": {"message": f"batch size should not be larger than {self.max_batch}"}}
        self.embedded += texts
        vectors = [bag_of_words(text, self.dimensions, request["model"]) for text in texts]
        if path.endswith("/api/embed"):
            return 200, {"model": request["model"], "embeddings": vectors}
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return 200, {
            "object": "list",
            "model": request["model"],
            "data": data[::-1],
        }  # only `index` gives the order

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name: self.headers[name] for name in ("authorization", "host")}
        status, answer = self.server.answer(self.path, request | headers)
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def _running():
    with EmbeddingService() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def service():
    with _running() as server:
        yield server


@pytest.fixture
def proxy(monkeypatch):
    """A second service, set as the proxy for every host. It answers by itself, and forwards nothing."""
    with _running() as server:
        for name in ("no_proxy", "NO_PROXY", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTP_PROXY", server.url)
        yield server
