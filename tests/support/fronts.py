"""The `dirt` command and `dirt serve`, as tests run them."""

import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import toy_server

DIRT = [sys.executable, "-m", "dirt_kernel"]
PATIENCE_SECONDS = 90


def write_config(folder, **servers):
    """The toy server, or those given. The built-in one is off: it is slow to start and tested elsewhere."""
    servers = servers or {"toy": toy_server.entry()}
    return toy_server.write_config(folder, **{"atlas-memory": {"disabled": True}, **servers})


def logging_toy(log):
    """A toy server whose stderr goes to a file, which shows what happened in it."""
    launch = (
        "import runpy, sys; sys.stderr = open(sys.argv[1], 'a'); runpy.run_path(sys.argv[2], {}, '__main__')"
    )
    log.touch()
    return {"command": sys.executable, "args": ["-c", launch, str(log), toy_server.COMMAND[1]]}


@dataclass
class Reply:
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)


@dataclass
class Served:
    url: str
    process: subprocess.Popen
    project: Path

    @property
    def port(self):
        return urlsplit(self.url).port

    def send(self, method, path, body=None, headers=None):
        """The connection, with the request sent and the response not yet read."""
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE_SECONDS)
        encoded = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, path, encoded, headers or {})
        return connection

    def request(self, method, path, body=None, headers=None):
        with closing(self.send(method, path, body, headers)) as connection:
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)

    def call(self, tool, server="toy", **arguments):
        return self.post(
            "/mcp/tools/call", {"server_name": server, "tool_name": tool, "arguments": arguments}
        )


def stop_jupyterlab(process):
    """Now and then it shuts its kernels down and then waits for ever on an idle thread of AnyIO."""
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(15)
    process.kill()


@contextmanager
def serving(project, *options, **variables):
    """A real `dirt serve` on a free port. Unless OLLAMA_HOST is given, there is no model."""
    env = {**os.environ, "PROJECT_ROOT": str(project), **variables}
    command = [*DIRT, "serve", "--json", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        try:
            yield Served(json.loads(process.stdout.readline())["url"], process, project)
        finally:
            process.terminate()
