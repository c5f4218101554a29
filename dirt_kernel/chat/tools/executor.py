"""Runs the calls that a model makes: asks the user where the settings say so, then calls side by side."""

import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import anyio

from dirt_kernel.chat.conversation.events import Decision, Emit, Returned, ToolCall
from dirt_kernel.chat.tools.functions import FunctionTool
from dirt_kernel.chat.tools.toolbox import Toolbox
from dirt_kernel.config import Approval
from dirt_kernel.errors import DirtError
from dirt_kernel.servers.pool import ServerPool
from dirt_kernel.servers.results import Elicitation, Tool, ToolResult

Approver = Callable[[ToolCall], Awaitable[Decision | None]]  # None: the user cannot be asked


@dataclass(frozen=True)
class Consent:
    """Who decides on a call. `granted` holds the tools that the user has approved for good."""

    granted: set[tuple[str, str]]
    approve: Approver | None = None
    run_unconfirmed: bool = False
    on_elicit: Callable[[Elicitation], Awaitable[dict[str, Any] | None]] | None = None


class Executor:
    def __init__(self, pool: ServerPool, own_tools: Iterable[FunctionTool], consent: Consent) -> None:
        self._pool, self._consent = pool, consent
        self._own_tools = {id(own.tool): own for own in own_tools}  # a server may have the same names
        self._own_calls = {key: own.bound() for key, own in self._own_tools.items()}

    async def toolbox(self, muted: Collection[str]) -> tuple[Toolbox, list[str]]:
        """The tools on offer, and why any server is left out."""
        wanted = [
            name for name, config in self._pool.configs.items() if name not in muted and not config.disabled
        ]
        statuses = await self._pool.start(wanted) if wanted else []
        running = [status.name for status in statuses if status.state == "running"]
        tools = [tool for name in running for tool in await self._pool.tools(name)]
        tools += [own.tool for own in self._own_tools.values() if own.tool.server not in muted]
        forbidden = {(tool.server, tool.name) for tool in tools if self.approval(tool) == "never"}
        absent = [f"No tools from {s.name}: {s.error or s.state}" for s in statuses if s.state != "running"]
        instructions = {name: await self._pool.instructions(name) for name in running}
        return Toolbox(tools, forbidden, instructions), absent

    async def refusal(self, call: ToolCall, tool: Tool) -> str | None:
        """Why the call may not run, or None if it may."""
        approval = self.approval(tool)
        if approval == "never":
            return f'Denied: "approve" is "never" for {tool.name} of {tool.server}.'
        if approval == "always" or (tool.server, tool.name) in self._consent.granted:
            return None
        decision = await self._consent.approve(call) if self._consent.approve else None
        asks_each_time = (own := self._own_tools.get(id(tool))) and own.asks_each_time
        if decision == "always" and not asks_each_time:
            self._consent.granted.add((tool.server, tool.name))
        if decision in ("once", "always"):
            return None
        if decision is None:
            cure = f' To allow it, set "approve": "always" for the server {tool.server}.'
            return (
                f"Denied: {tool.name} needs approval, and the user cannot be asked here.{'' if own else cure}"
            )
        return "Denied by the user. Do not try this call again."

    async def run(
        self,
        calls: Sequence[tuple[ToolCall, Tool]],
        emit: Emit,
        added: Callable[[ToolCall], dict[str, Any]] | None = None,
    ) -> None:
        """On one server, a call that may have an effect keeps its place in the order. The rest overlap.

        `added` gives arguments to send where the model gave none.
        """
        done = [anyio.Event() for _ in calls]

        async def run_one(position: int, call: ToolCall, tool: Tool) -> None:
            for (_, earlier), finished in zip(calls[:position], done, strict=False):
                if earlier.server == tool.server and not (earlier.read_only and tool.read_only):
                    await finished.wait()
            started = time.perf_counter()
            result = await self.result(
                replace(call, arguments=added(call) | call.arguments) if added else call, tool
            )
            done[position].set()
            await emit(Returned(call.answered(result, round(time.perf_counter() - started, 3))))

        try:
            async with anyio.create_task_group() as group:
                for position, (call, tool) in enumerate(calls):
                    group.start_soon(run_one, position, call, tool)
        except ExceptionGroup as errors:  # only a listener can fail, and its own error is the clearer
            raise errors.exceptions[0] from None

    async def result(self, call: ToolCall, tool: Tool) -> ToolResult:
        try:
            if own_call := self._own_calls.get(id(tool)):
                result: ToolResult = await own_call(call.arguments)
                return result
            return await self._pool.call(
                call.server, call.tool, call.arguments, on_elicit=self._consent.on_elicit
            )
        except DirtError as error:
            return ToolResult.of_text(str(error), is_error=True)

    def approval(self, tool: Tool) -> Approval:
        if own := self._own_tools.get(id(tool)):
            return own.approve
        unset: Approval = "always" if tool.read_only or self._consent.run_unconfirmed else "ask"
        return self._pool.configs[tool.server].approval(tool.name) or unset
