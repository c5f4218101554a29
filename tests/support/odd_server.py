"""A server that misbehaves on request. It uses no SDK, which would correct it, and so starts at once.

Its arguments: `version=V`, `probe=ignore|exit`, `start=die|hang`, `tools=JSON`, `stubborn=1`,
`cursor=empty|endless`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def entry(*options, **settings):
    return {"command": sys.executable, "args": ["-S", str(Path(__file__).resolve()), *options], **settings}


def send(**message):
    print(json.dumps({**message, "jsonrpc": "2.0"}), flush=True)


def say(text):
    print(text, file=sys.stderr, flush=True)


class Tools:
    """Each method is a tool. One that returns None gives no answer."""

    def __init__(self):
        self._request = None
        self._count = 0

    def facts(self):
        return {"pid": os.getpid(), "env": dict(os.environ), "cwd": str(Path.cwd())}

    def count(self):
        self._count += 1
        return self._count

    def echo(self, **arguments):
        return arguments

    def silent(self, report=False):
        say("silent was called")
        if report:  # the SDK uses a request's id as its progress token
            send(method="notifications/progress", params={"progressToken": self._request, "progress": 0})

    def busy(self):
        say("busy was called")
        time.sleep(600)

    def crash(self, effect=None, words="out of cheese"):
        if effect:
            with Path(effect).open("a") as file:
                file.write("x")
        say(words)
        os._exit(7)

    def close_stdout(self):
        os.close(1)

    def children(self):
        """One child in the server's process group but with no environment, and one the other way round."""
        code = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)"
        ways = ({"env": {}}, {"start_new_session": True})
        return [subprocess.Popen([sys.executable, "-S", "-c", code], **way).pid for way in ways]

    def stray(self, text):
        sys.stdout.buffer.write(text.encode("latin-1"))
        return "after the noise"

    def stderr(self, text, times=1):
        sys.stderr.write(text * times)
        sys.stderr.flush()
        return "written"

    def big(self, size):
        return "x" * size

    def error(self, message):
        send(error={"code": -32603, "message": message}, id=self._request)

    def visit(self, url, ask_first):
        """Has the user open a page: by a request, or by refusing the first call."""
        page = {"mode": "url", "message": "Connect your account.", "url": url, "elicitationId": "1"}
        if ask_first:
            send(method="elicitation/create", params=page, id="page")
            return json.loads(sys.stdin.readline())["result"]
        if self.count() % 2 == 0:
            return "connected"
        error = {"code": -32042, "message": "Not yet.", "data": {"elicitations": [page]}}
        return send(error=error, id=self._request)

    def raw(self, result):
        print(f'{{"jsonrpc":"2.0","id":{self._request},"result":{result}}}', flush=True)

    def log(self, data):
        send(method="notifications/message", params={"level": "warning", "logger": "odd", "data": data})
        return "logged"

    def grow(self, announce):
        self.grown = lambda: "here"
        if announce:
            send(method="notifications/tools/list_changed")
        return "grew"


def list_tools(tools, options, cursor):
    names = [name for name in dir(tools) if not name.startswith("_")]
    listed = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
    listed += json.loads(options.get("tools", "[]"))
    if options.get("cursor") == "empty":
        return {"tools": listed[4:]} if cursor == "" else {"tools": listed[:4], "nextCursor": ""}
    start, end = int(cursor or 0), "" if options.get("cursor") == "endless" else None
    more = start + 4 < len(listed)
    return {"tools": listed[start : start + 4], "nextCursor": str(start + 4) if more else end}


def serve(options):
    tools = Tools()
    for line in sys.stdin:
        message = json.loads(line)
        method, params, request = message["method"], message.get("params", {}), message.get("id")
        if method == "initialize":
            version, info = options.get("version", "2024-11-05"), {"name": "odd", "version": "0"}
            send(result={"protocolVersion": version, "capabilities": {}, "serverInfo": info}, id=request)
        elif method == "tools/list":
            send(result=list_tools(tools, options, params.get("cursor")), id=request)
        elif method == "tools/call":
            tools._request = request
            if (answer := getattr(tools, params["name"])(**params["arguments"])) is not None:
                text = answer if isinstance(answer, str) else json.dumps(answer)
                send(result={"content": [{"type": "text", "text": text}]}, id=request)
        elif method != "notifications/initialized":
            say(f"got {method}")
            if options.get("probe") == "exit":
                sys.exit(1)


if __name__ == "__main__":
    options = dict(argument.split("=", 1) for argument in sys.argv[1:] if "=" in argument)
    say(f"odd is starting as {os.getpid()}")
    if options.get("start") == "die":
        sys.exit("no licence file")
    if options.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if options.get("start") != "hang":
        serve(options)
    if options.get("stubborn") or options.get("start") == "hang":
        time.sleep(600)
