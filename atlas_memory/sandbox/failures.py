"""The sandbox's limits, and what to tell a model whose script fails."""

import re

TIME_LIMIT_SECONDS = 10
MAX_OUTPUT_CHARACTERS = 65_536  # of the result and the logs together, as JSON
MAX_INPUT_CHARACTERS = 1_000_000  # of the script, and of the arguments of one `mem` call
HEAP_LIMIT_MB = 256
MEMORY_LIMIT_MB = 512  # the heap, buffers and all else

NO_RESULT_HINT = "The result is what the script gives with `return`, outside any function of its own."

_CALLS = (
    "mem.query(keyword, {type, limit, offset}), mem.get(id), mem.relations(id, direction), "
    "mem.observations(id, limit, offset), mem.observe(id, content) and mem.semantic(query, top_k)"
)
_MEMORY_HINT = "Keep ids or counts in place of whole entities, and page with {limit, offset}."
_HINTS = {
    r"\b(require|process|Buffer|fs|fetch|XMLHttpRequest|WebSocket) is not defined|\bimport\b": (
        "Scripts have no modules, files, network or process. Use plain JavaScript and mem.*."
    ),
    r"\b(setTimeout|setInterval|setImmediate) is not defined|never settle": (
        "There are no timers or events to wait for. mem.* calls are synchronous: return the value."
    ),
    r"^EvalError": "eval and new Function are off. Write the code out.",
    r"^SyntaxError(?!.*JSON)": (
        "Send the body of an async JavaScript function, such as: return mem.query('login').map(e => e.id)"
    ),
    r"allocation failed|Invalid (string|array|typed array) length": _MEMORY_HINT,
    r"call stack size|circular structure": "The graph has cycles. Keep a Set of the ids already seen.",
    r"properties of (null|undefined)": (
        "mem.get gives null for an unknown id, a query can be empty, and empty fields are left out. "
        "Check first, or use ?."
    ),
}


class ScriptError(Exception):
    """A script cannot finish. The hint says what to try instead."""

    def __init__(self, error: str, hint: str | None = None) -> None:
        super().__init__(error)
        fitting = (hint for pattern, hint in _HINTS.items() if re.search(pattern, error))
        self.hint = hint or next(fitting, f"The calls are {_CALLS}. Find ids with mem.query.")


def too_slow() -> ScriptError:
    return ScriptError(
        f"The script was stopped at the time limit of {TIME_LIMIT_SECONDS} seconds.",
        "Look for a loop that never ends, or cover fewer entities with {type, limit, offset}.",
    )


def too_much_memory() -> ScriptError:
    limits = f"{HEAP_LIMIT_MB} MB of objects, {MEMORY_LIMIT_MB} MB in all"
    return ScriptError(f"The script was stopped at the memory limit ({limits}).", _MEMORY_HINT)


def too_much_output() -> ScriptError:
    return ScriptError(
        f"The result and logs passed the output limit of {MAX_OUTPUT_CHARACTERS:,} characters.",
        "Return counts, ids or one .slice() at a time, and log less.",
    )
