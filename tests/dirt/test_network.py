import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dirt_kernel import DirtError, Workbench, network
from dirt_kernel.chat.backends.ollama import OllamaBackend
from tests.support.public_servers import listening
from tests.support.toy_server import COMMAND
from tests.support.waiting import free_port

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def proxy(monkeypatch):
    """The addresses that were asked of the user's proxy, which refuses them all."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            asked.append(self.path)
            self.send_error(403)

        do_POST = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield asked
        server.shutdown()


def models_at(address, backend, monkeypatch):
    monkeypatch.setenv(backend, address if backend == "OLLAMA_HOST" else f"http://{address}/v1")
    with Workbench() as bench:
        return [model.name for model in bench.models()]


@pytest.mark.parametrize("backend", ["OLLAMA_HOST", "DIRT_BASE_URL"])
@pytest.mark.parametrize("host", ["127.0.0.1", "LOCALHOST", "0.0.0.0"])
def test_a_model_on_this_machine_is_reached_directly(proxy, scripted, monkeypatch, backend, host):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")  # of a kind that httpx refuses outright
    assert models_at(scripted.host.replace("127.0.0.1", host), backend, monkeypatch) == ["scripted:latest"]
    assert proxy == []


@pytest.mark.parametrize("backend", ["OLLAMA_HOST", "DIRT_BASE_URL"])
def test_a_model_elsewhere_is_reached_through_the_proxy(proxy, monkeypatch, backend):
    with pytest.raises(DirtError):
        models_at("gpu.invalid:8000", backend, monkeypatch)
    assert proxy[0].startswith("http://gpu.invalid:8000/")
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    with pytest.raises(DirtError, match="The proxy cannot be used"):
        models_at("gpu.invalid:8000", backend, monkeypatch)


@pytest.mark.parametrize(("transport", "path"), [("streamable-http", "mcp"), ("sse", "sse")])
def test_only_a_server_elsewhere_is_reached_through_the_proxy(proxy, transport, path):
    port = free_port()
    with listening([*COMMAND, transport, str(port)], port), Workbench() as bench:
        assert bench.add("here", f"http://0.0.0.0:{port}/{path}")[0].state == "running"
        assert proxy == []
        assert "403" in bench.add("elsewhere", f"http://team.invalid/{path}")[0].error
    assert set(proxy) == {f"http://team.invalid/{path}"}


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (' "0.0.0.0" ', "http://127.0.0.1:11434"),
        (":5", "http://127.0.0.1:5"),
        ("::", "http://[::1]:11434"),
        ("gpu/ollama", "http://gpu:11434/ollama"),
        ("https://gpu", "https://gpu"),
        ("https://localhost:5/", "https://localhost:5"),
    ],
)
def test_ollamas_host_is_read_as_ollama_reads_it(host, url):
    assert str(OllamaBackend(host)._client._http.base_url).rstrip("/") == url


def test_a_host_that_is_no_address_is_named():
    with pytest.raises(DirtError, match="OLLAMA_HOST is not an address"):
        OllamaBackend("gpu:port")


@pytest.mark.parametrize(
    ("address", "reached"),
    [
        ("0.0.0.0", "127.0.0.1"),
        ("http://me:pw@0.0.0.0:80/0.0.0.0", "http://me:pw@127.0.0.1:80/0.0.0.0"),
        ("[::]:11434", "[::1]:11434"),
        ("::", "[::1]"),
        ("10.0.0.0:1", "10.0.0.0:1"),
        ("0.0.0.0.example.org", "0.0.0.0.example.org"),
    ],
)
def test_the_address_that_means_every_interface_becomes_loopback(address, reached):
    assert network.connectable(address) == reached


def test_every_spelling_of_this_machine_is_local_and_no_other():
    here = ["127.8.0.2", ":11434", "[::1]:1", "https://[::ffff:127.0.0.1]", "localhost.", "a.localhost:1"]
    elsewhere = ["10.0.0.1", "localhost.example.org", "http://localhost@example.org", "mylocalhost"]
    assert [address for address in here + elsewhere if network.is_local(address)] == here
