"""The stdio transport, in place of the SDK's, which gives no access to its process or stray output.

Only the splitting into lines happens here. The SDK's types parse and serialize each message.
"""

import math
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import anyio
import mcp_types as types
from anyio.abc import ByteReceiveStream, ByteSendStream, ObjectReceiveStream, ObjectSendStream, Process
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage

from dirt_kernel.config import ServerConfig
from dirt_kernel.servers.launcher import Launcher
from dirt_kernel.servers.log import ServerLog
from dirt_kernel.servers.reaper import describe_exit

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
_DRAIN_SECONDS = 0.5  # between a server's exit and the end of its output, in either order
_FLOOD_BYTES = 16 * 1024
_FLOOD_PAUSE_SECONDS = 0.005  # slows a server that floods its log, in place of everything else
_EDGE_BYTES = 256  # how much of each end of an unusable message is searched for its id
_MOST_STARTS_TRIED = 8

_MESSAGE_START = re.compile(rb'\{\s*"(?:jsonrpc|id|result|error|method|params)"\s*:')
_VERSION = rb'(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?'
_ID_FIRST = re.compile(rb'\{\s*%b"id"\s*:\s*(\d+)\s*,\s*%b"(?:result|error)"' % (_VERSION, _VERSION))
_ID_LAST = re.compile(rb'"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*$')
_ANSWER_FIRST = re.compile(rb'\{\s*%b"(?:result|error)"' % _VERSION)
_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(?P<half>ud[89a-f]..)|\\)", re.IGNORECASE)
_PIPE_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)

Streams = tuple[MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]]


@asynccontextmanager
async def stdio_transport(
    config: ServerConfig, launcher: Launcher, log: ServerLog, on_lost: Callable[[str], None]
) -> AsyncIterator[Streams]:
    """A transport for the SDK's client, to a process that lives as long as the block.

    `on_lost` hears how the server ended, once its last answers and its stderr have been read.
    """
    to_session, from_server = anyio.create_memory_object_stream[SessionMessage | Exception]()
    # Unbounded, so that cancelling a call never waits for a server that is too busy to read.
    to_server, from_session = anyio.create_memory_object_stream[SessionMessage](math.inf)
    trouble, stdout_ended, stderr_ended = anyio.Event(), anyio.Event(), anyio.Event()
    in_use = anyio.CancelScope()

    async def read_stdout(process: Process) -> None:
        assert process.stdout
        with suppress(*_PIPE_CLOSED):
            await _read_messages(process.stdout, to_session, log)
        stdout_ended.set()
        trouble.set()

    async def read_stderr(process: Process, scope: anyio.CancelScope) -> None:
        assert process.stderr
        with scope, suppress(*_PIPE_CLOSED):
            async for chunk in process.stderr:
                log.write(chunk)
                await anyio.sleep(_FLOOD_PAUSE_SECONDS if len(chunk) > _FLOOD_BYTES else 0)
        stderr_ended.set()

    async def write_stdin(process: Process) -> None:
        assert process.stdin
        try:
            await _write_messages(from_session, process.stdin)
        except _PIPE_CLOSED:
            trouble.set()

    async def await_exit(process: Process) -> None:
        await process.wait()
        trouble.set()

    async def report_loss(process: Process) -> None:
        with in_use:
            await trouble.wait()
            # A grandchild may hold the pipes open, and a server may close them and live on.
            for ending in (process.wait, stdout_ended.wait, stderr_ended.wait):
                with anyio.move_on_after(_DRAIN_SECONDS):
                    await ending()
            code = process.returncode
            on_lost("closed its stdin or stdout" if code is None else describe_exit(code))

    with to_session, from_server, to_server, from_session:
        async with anyio.create_task_group() as tasks:
            log_scope = anyio.CancelScope(shield=True)  # a server still writes while it shuts down
            try:
                async with launcher.running(config) as process:
                    for task in (read_stdout, write_stdin, await_exit, report_loss):
                        tasks.start_soon(task, process)
                    tasks.start_soon(read_stderr, process, log_scope)
                    try:
                        yield from_server, to_server
                    finally:
                        in_use.cancel()  # the exit that we now ask for is not the cause of anything
            finally:
                log_scope.cancel()
                tasks.cancel_scope.cancel()


async def _write_messages(messages: ObjectReceiveStream[SessionMessage], stdin: ByteSendStream) -> None:
    async for outgoing in messages:
        await stdin.send(outgoing.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")


async def _read_messages(
    stdout: ByteReceiveStream, session: ObjectSendStream[SessionMessage | Exception], log: ServerLog
) -> None:
    pending, oversized = bytearray(), False
    async for chunk in stdout:
        *line_ends, rest = chunk.split(b"\n")
        logged_before = log.position
        for line_end in line_ends:
            pending += line_end
            message: types.JSONRPCMessage | None
            if oversized or len(pending) > MAX_MESSAGE_BYTES:
                message = _refuse(pending, f"is larger than {MAX_MESSAGE_BYTES >> 20} MB", log)
            else:
                message = _parse(pending, log)
            pending, oversized = bytearray(), False
            if message:
                await session.send(SessionMessage(message))
        pending += rest
        if len(pending) > MAX_MESSAGE_BYTES:
            del pending[_EDGE_BYTES:-_EDGE_BYTES]
            oversized = True
        if log.position - logged_before > _FLOOD_BYTES:
            await anyio.sleep(_FLOOD_PAUSE_SECONDS)


def _parse(line: bytearray, log: ServerLog) -> types.JSONRPCMessage | None:
    """The message on a line, which may begin with text that the server printed without a newline."""
    starts = (match.start() for match in _MESSAGE_START.finditer(line)) if b'"jsonrpc"' in line else ()
    for start, _ in zip(starts, range(_MOST_STARTS_TRIED), strict=False):
        with suppress(ValueError):
            message = _validate(line[start:].decode(errors="replace"))
            _log_stray(line[:start], log)
            return message
    if b'"jsonrpc"' in line and _answered_request(line) is not None:
        return _refuse(line, "is not valid JSON-RPC", log)
    _log_stray(line, log)
    return None


def _validate(text: str) -> types.JSONRPCMessage:
    try:
        return types.jsonrpc_message_adapter.validate_json(text, by_name=False)
    except ValueError:
        # JavaScript that cuts a string within an emoji sends half of it, which the SDK's parser refuses.
        whole = _ESCAPE.sub(lambda escape: "\ufffd" if escape["half"] else escape[0], text)
        return types.jsonrpc_message_adapter.validate_json(whole, by_name=False)


def _log_stray(text: bytearray, log: ServerLog) -> None:
    if stray := text.strip():
        log.note("stdout", stray.decode(errors="replace"))


def _refuse(line: bytearray, fault: str, log: ServerLog) -> types.JSONRPCError | None:
    """An error reply in place of an unusable line, whose request would otherwise wait for its timeout."""
    log.note("dirt", f"dropped a message that {fault}")
    if (request := _answered_request(line)) is None:
        return None
    error = types.ErrorData(code=types.PARSE_ERROR, message=f"The server answered, but its answer {fault}.")
    return types.JSONRPCError(jsonrpc="2.0", id=request, error=error)


def _answered_request(line: bytearray) -> int | None:
    head, tail = line[:_EDGE_BYTES], line[-_EDGE_BYTES:]
    found = _ID_FIRST.match(head) or (_ANSWER_FIRST.match(head) and _ID_LAST.search(tail))
    return int(found[1]) if found else None
