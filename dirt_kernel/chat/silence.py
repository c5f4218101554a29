"""A timeout on a model's stream, with reports to the user while the model is silent."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

import anyio

from dirt_kernel.chat.backends import Piece
from dirt_kernel.chat.conversation.events import Emit, Waiting
from dirt_kernel.errors import ModelError

FIRST_REPORT_SECONDS, LONGEST_GAP_SECONDS = 5.0, 30.0  # between reports; each gap is twice the last


async def listen(
    pieces: AsyncGenerator[Piece, None],
    take: Callable[[Piece], Awaitable[bool]],
    emit: Emit,
    *,
    model: str,
    limit: float,
) -> None:
    """Pass each piece to `take` until it gives False. Raises ModelError after `limit` silent seconds."""
    awaited = "to load and read the question"
    async with aclosing(pieces):
        while True:
            reports = asyncio.create_task(_report(emit, f"Waiting for {model} {awaited}", limit))
            try:
                with anyio.fail_after(limit):
                    piece = await anext(pieces, None)
            except TimeoutError:
                raise ModelError(
                    f"Gave up after {limit:g} s of waiting for {model} {awaited}. "
                    "Its server may be stuck, or short of memory or processors. "
                    "Try a smaller model, or raise ChatSettings.timeout."
                ) from None
            finally:
                reports.cancel()
            if piece is None or not await take(piece):
                return
            awaited = "to go on with its reply"


async def _report(emit: Emit, what: str, limit: float) -> None:
    waited, gap = 0.0, FIRST_REPORT_SECONDS
    while True:
        await anyio.sleep(gap)
        waited, gap = waited + gap, min(2 * gap, LONGEST_GAP_SECONDS)
        await emit(Waiting(f"{what}: silent for {waited:g} s, of at most {limit:g}."))
