"""MCP content blocks as text and as HTML. A view is bounded; the result itself stays whole."""

import json
import re
from html import escape
from typing import Any, TypeGuard

from dirt_kernel import markup

MOST_CHARACTERS_SHOWN = 20_000
_MOST_BLOCKS_SHOWN = 50
_MOST_ROWS_SHOWN = 50
_MOST_COLUMNS_SHOWN = 20
_LONGEST_CELL = 300
_LONGEST_JSON_PARSED_FOR_A_VIEW = 2_000_000
_MOST_MEDIA_CHARACTERS_SHOWN = 10_000_000
_PLAYABLE = re.compile(r"(image|audio)/[\w.+-]+")

Block = dict[str, Any]


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def is_records(value: Any) -> TypeGuard[list[dict[str, Any]]]:
    return isinstance(value, list) and any(value) and all(isinstance(row, dict) for row in value)


def own_text(block: Block) -> str | None:
    """The text of a text block or of an embedded text resource."""
    text: str | None = block.get("resource", block).get("text")
    return text


def media(block: Block) -> tuple[str, str] | None:
    """The MIME type and base64 data of an image, a sound or an embedded file."""
    holder = block.get("resource", block)
    data = holder.get("data", holder.get("blob"))
    return None if data is None else (holder.get("mimeType") or "application/octet-stream", data)


def as_text(block: Block) -> str:
    if (text := own_text(block)) is not None:
        return text
    holder = block.get("resource", block)
    facts = [holder.get("name"), holder.get("uri"), holder.get("description")]
    if found := media(block):
        mime_type, data = found
        facts += [mime_type, f"{len(data) * 3 // 4 - data[-2:].count('='):,} bytes"]
    kind = str(block.get("type")).replace("_", " ")
    return f"[{kind}: {', '.join(filter(None, facts))}]"


def shortened(text: str, limit: int = MOST_CHARACTERS_SHOWN) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n... and {len(text) - limit:,} more characters in .text"


def as_html(blocks: list[Block], *, is_error: bool, replayed: bool) -> str:
    parts = [markup.line("Replayed from a recording.", markup.MUTED)] if replayed else []
    if is_error:
        parts.append(markup.line("The tool reported an error.", markup.ALARM))
    text_room, media_room, shown = MOST_CHARACTERS_SHOWN, _MOST_MEDIA_CHARACTERS_SHOWN, 0
    for block in blocks[:_MOST_BLOCKS_SHOWN]:
        if text_room <= 0:
            break
        shown += 1
        if (text := own_text(block)) is not None:
            if "resource" in block:
                parts.append(markup.line(_cell(block["resource"].get("uri")), markup.MUTED))
            parts.append(_text_html(text, text_room))
            text_room -= len(text)
        elif (found := media(block)) and _PLAYABLE.fullmatch(found[0]) and len(found[1]) <= media_room:
            parts.append(_media_html(*found))
            media_room -= len(found[1])
        else:
            parts.append(markup.line(_cell(as_text(block)), markup.MUTED))
    if shown < len(blocks):
        parts.append(markup.line(f"... and {len(blocks) - shown:,} more in .content", markup.MUTED))
    if all(own_text(block) == "" for block in blocks):
        parts.append(markup.line("(empty result)", markup.MUTED))
    # JSON can escape half of a character, which no notebook could then save.
    return f"<div>{''.join(parts)}</div>".encode(errors="backslashreplace").decode()


def _media_html(mime_type: str, data: str) -> str:
    source = escape(f"data:{mime_type};base64,{data}")
    if mime_type.startswith("audio/"):
        return f'<audio controls src="{source}"></audio>'
    return f'<img src="{source}" alt="An image from the server" style="display:block;max-width:100%">'


def _text_html(text: str, room: int) -> str:
    value = parse_json(text) if len(text) <= _LONGEST_JSON_PARSED_FOR_A_VIEW else None
    if is_records(value):
        return _records_html(value)
    if isinstance(value, dict | list) and len(text) <= room:
        indented = json.dumps(value, indent=2, ensure_ascii=False)
        text = indented if len(indented) <= room else text
    return markup.code(shortened(text, room))


def _records_html(records: list[dict[str, Any]]) -> str:
    rows = records[:_MOST_ROWS_SHOWN]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    columns = keys[:_MOST_COLUMNS_SHOWN]
    html = markup.table([*map(_cell, columns)], ([_cell(row.get(key)) for key in columns] for row in rows))
    if len(rows) < len(records) or len(columns) < len(keys):
        note = (
            f"{len(rows)} of {len(records):,} rows, {len(columns)} of {len(keys):,} columns. All are in .data"
        )
        html += markup.line(note, markup.MUTED)
    return html


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "..."
