"""Atlas as its users meet it: the Python API on a clock of ours, the command, and real server processes."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal

DAY = 86_400
SERVER = [sys.executable, "-m", "atlas_memory.server"]
COMMAND = [sys.executable, "-m", "atlas_memory.cli"]

LOGIN = '''
def login(user, password):
    """Start a session."""
    record = USERS.get(user)
    if record is None or not check(record, password):
        raise PermissionError("wrong name or password")
    return Session(user).open()
'''
AUTH = f'''
"""Who may come in."""
USERS = {{}}

def check(record, password):
    return record["hash"] == hash(password)

class Session:
    def __init__(self, user):
        self.user = user

    def open(self):
        self.started = True
        return self
{LOGIN}'''
VIEWS = """
from auth import login

def sign_in(form):
    return login(form["user"], form["password"])

def dispatch(name, form):
    return globals()["sign_" + name](form)
"""


class Clock:
    def __init__(self):
        self.now = 1_800_000_000

    def __call__(self):
        return self.now

    def pass_days(self, days):
        self.now += days * DAY


def replace(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=root, check=True, capture_output=True, text=True
    )
    return done.stdout


def commit_all(root, message="Save"):
    if not (root / ".git").exists():
        git(root, "init", "-b", "main")
    git(root, "add", ".")
    git(root, "commit", "--allow-empty", "-m", message)


class Tools:
    """An MCP client that blocks."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def result(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def blocks(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content
        return [block.text for block in result.content]

    def __call__(self, tool, **arguments):
        return json.loads(self.blocks(tool, **arguments)[0])

    def error(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.content
        return result.content[0].text


@contextmanager
def connected(target, **options):
    from mcp import Client

    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(target, **options)) as client,
    ):
        yield Tools(portal, client)


def stdio_server(root, mode="auto", **environment):
    from mcp.client.stdio import StdioServerParameters, stdio_client

    environment = os.environ | {"EMBEDDING_PROVIDER": "none"} | environment
    parameters = StdioServerParameters(command=SERVER[0], args=SERVER[1:], cwd=root, env=environment)
    return connected(stdio_client(parameters, sys.__stderr__), mode=mode)


@contextmanager
def http_server(root, transport, **environment):
    """Gives the address of a server on a free port of loopback."""
    environment = os.environ | {"EMBEDDING_PROVIDER": "none", "SERVER_PORT": "0"} | environment
    command = [*SERVER, "--transport", transport]
    with subprocess.Popen(command, cwd=root, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            greeting = process.stderr.readline()
            assert greeting.startswith("Atlas serves "), greeting + process.stderr.read()
            yield greeting.split()[-1]
        finally:
            process.kill()


def notebook(*cells):
    """The text of a notebook with these code cells."""
    code = [{"cell_type": "code", "source": text, "metadata": {}, "outputs": []} for text in cells]
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": code})
