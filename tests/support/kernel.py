"""A real Jupyter kernel, driven as a notebook program drives it."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty

from jupyter_client import KernelManager

TIMEOUT = 280


@dataclass
class Cell:
    """What a notebook shows under a cell once it has ended. `frames` holds every state on the way."""

    outputs: list = field(default_factory=list)
    frames: list = field(default_factory=list)
    prompts: list = field(default_factory=list)
    result: dict | None = None
    inserted: str | None = None  # the code of a new cell below it
    error: str | None = None
    traceback: list = field(default_factory=list)

    def shown(self, kind="text/plain"):
        return "\n".join(filter(None, (output["data"].get(kind) for output in self.outputs)))

    @property
    def text(self):
        return self.shown()

    @property
    def html(self):
        return self.shown("text/html")


class Kernel:
    def __init__(self, cwd, **environment):
        self.manager = KernelManager()
        self.manager.start_kernel(cwd=str(cwd), env=os.environ | environment)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(TIMEOUT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel()

    def restart(self):
        self.manager.restart_kernel()
        self.client.wait_for_ready(TIMEOUT)

    def run(self, code, **options):
        cell = self.attempt(code, **options)
        assert cell.error is None, "\n".join(cell.traceback) or cell.error
        return cell

    def value(self, expression):
        """The value of an expression whose repr is a literal."""
        return eval(self.run(f"print(repr({expression}))").text)

    def attempt(self, code, *, cell_id=None, replies=None, interrupt_on=None):
        """`replies` answer `input()`, as text or functions of the cell so far.

        `interrupt_on` is text whose appearance interrupts the cell.
        """
        content = {"code": code, "silent": False, "allow_stdin": replies is not None, "stop_on_error": False}
        request = self.client.session.msg("execute_request", content, metadata={"cellId": cell_id})
        self.client.shell_channel.send(request)
        cell, replies = Cell(), list(replies or ())
        for message in self._messages(request["header"]["msg_id"]):
            if message["msg_type"] == "input_request":
                cell.prompts.append(message["content"]["prompt"])
                self.client.input(reply(cell) if callable(reply := replies.pop(0)) else reply)
            _apply(cell, message["msg_type"], message["content"])
            if interrupt_on and interrupt_on in cell.text:
                self.manager.interrupt_kernel()
                interrupt_on = None
        reply = self._reply(request["header"]["msg_id"])
        cell.inserted = next((each["text"] for each in reply.get("payload", ()) if "text" in each), None)
        cell.error = f"{reply['ename']}: {reply['evalue']}" if reply["status"] == "error" else None
        return cell

    def complete(self, code):
        return self.client.complete(code, reply=True, timeout=TIMEOUT)["content"]["matches"]

    def _reply(self, request_id):
        while (message := self.client.get_shell_msg(timeout=TIMEOUT))["parent_header"][
            "msg_id"
        ] != request_id:
            pass  # a slow start leaves answers to `wait_for_ready` behind
        return message["content"]

    def _messages(self, request_id):
        for _ in range(TIMEOUT * 20):
            try:
                while True:
                    message = self.client.get_iopub_msg(timeout=0.05)
                    if message["parent_header"].get("msg_id") == request_id:
                        if message["content"].get("execution_state") == "idle":
                            return
                        yield message
            except Empty:
                with suppress(Empty):
                    yield self.client.get_stdin_msg(timeout=0)
        raise TimeoutError("the cell did not end")


def _apply(cell, kind, content):
    if kind == "stream":
        cell.outputs.append({"data": {"text/plain": content["text"]}})
    elif kind in ("display_data", "execute_result"):
        cell.outputs.append(content)
        cell.result = content["data"] if kind == "execute_result" else cell.result
    elif kind == "update_display_data":
        for output in cell.outputs:
            if output.get("transient") == content["transient"]:
                output["data"] = content["data"]
    elif kind == "error":
        cell.traceback = content["traceback"]
    cell.frames.append(cell.text)
