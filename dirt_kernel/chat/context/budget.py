"""Counting tokens without a tokenizer, and shortening a tool's result to a number of them."""

import json
import re
from functools import lru_cache
from typing import Any

from dirt_kernel.servers.results import ToolResult

FOR_MODEL = (
    "dirt/for-model"  # in a block's metadata: a shorter text, to tell the model in place of the result
)
MESSAGE_TOKENS = 8  # a template's markers around each message
IMAGE_TOKENS = 800

# One match is about one token. It errs high, since Ollama cuts what overflows without a word.
_TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}|\s+|[!-/:-@\[-`{-~]{1,2}|.")
_MOST_CHARS_IN_A_TOKEN = 8
_MOST_CHARS_COUNTED = 100_000  # the rest is taken to be like them
_MOST_CHARS_PARSED = 2_000_000


def tokens(content: Any) -> int:
    """An estimate for text, or for data as JSON."""
    text = content if isinstance(content, str) else _compact(content)
    counted = text[:_MOST_CHARS_COUNTED]
    return _count(counted) * len(text) // len(counted) if text else 0


def shortened(result: ToolResult, most_tokens: int) -> tuple[str, bool]:
    """A result's text for the model, and whether anything was left out. A list loses whole rows."""
    text = next(filter(None, ((block.get("_meta") or {}).get(FOR_MODEL) for block in result.content)), None)
    text = text if isinstance(text, str) else result.text
    rows, remainder = _leading_json(text)
    if rows is not None:
        text = _compact(rows) + remainder
    if len(text) <= most_tokens * _MOST_CHARS_IN_A_TOKEN and tokens(text) <= most_tokens:
        return text, False
    if isinstance(rows, list):
        kept, room = 0, most_tokens
        while kept < len(rows) and (room := room - tokens(rows[kept]) - 1) > 0:
            kept += 1
        if 0 < kept < len(rows):
            return f"{_compact(rows[:kept])}\n(The first {kept} of {len(rows)} rows.)", True
    head = beginning(text, most_tokens)
    return f"{head}\n(Cut here: {len(text) - len(head):,} more characters.)", True


def beginning(text: str, most_tokens: int) -> str:
    head = text[: max(0, most_tokens) * _MOST_CHARS_IN_A_TOKEN]
    while head and (size := tokens(head)) > most_tokens:
        head = head[: len(head) * most_tokens // size]
    return head


@lru_cache(maxsize=1024)  # every round sizes the same tools and old turns again
def _count(text: str) -> int:
    beyond_ascii = len(text.encode(errors="replace")) - len(text)
    return len(_TOKEN.findall(text)) + beyond_ascii // 2


def _leading_json(text: str) -> tuple[Any, str]:
    if len(text) <= _MOST_CHARS_PARSED and text.startswith(("[", "{")):
        try:
            data, end = json.JSONDecoder().raw_decode(text)
        except (ValueError, RecursionError):
            return None, ""
        return data, text[end:]
    return None, ""


def _compact(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))
