"""Tab completion of verbs, options, entities, servers, tools, their arguments, and `@` references."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, cast

from IPython.core import completer
from IPython.core.interactiveshell import InteractiveShell

from atlas_memory.errors import AtlasError
from dirt_kernel.chat.tools.schemas import for_model, self_contained
from dirt_kernel.errors import DirtError
from dirt_kernel.notebook import mentions
from dirt_kernel.notebook.lines import as_word, words
from dirt_kernel.notebook.verbs import Magic, Pair, Reference, Slot, Verb
from dirt_kernel.workbench import get_workbench

_MAGIC_LINE = re.compile(r"(?:^|=)\s*%%?(\w+)\s(.*)")
_QUESTION_LINE = re.compile(r"(?:^|=)\s*%%?mcp\s+(?:ask|fix|cell)\s")
_QUESTION_CELL = re.compile(r"\s*%%mcp(?![ \t]+call\b)\s")
_AFTER_A_WORD = re.compile(r"\w,? +@")
_QUOTES = ("'", '"')
_HAS_CONTEXT = hasattr(completer, "context_matcher")  # since IPython 8.6


def matcher_for(magics: Sequence[Magic]) -> Any:
    """A matcher for IPython's completer. When it finds nothing, IPython completes paths and variables."""

    def match(context: "completer.CompletionContext") -> "completer.SimpleMatcherResult":
        in_body = context.cursor_line > 0 and bool(_QUESTION_CELL.match(context.full_text))
        found = _matches(magics, context.text_until_cursor, context.token, in_body)
        completions = [completer.SimpleCompletion(text, type="param") for text in found]
        return {"completions": completions, "suppress": True}

    def match_without_context(_text: str) -> list[str]:
        state = InteractiveShell.instance().Completer
        typed = state.text_until_cursor
        # Only the line is known here, so prose is told from a decorator by its look.
        return _matches(magics, typed, state.splitter.split_line(typed), bool(_AFTER_A_WORD.search(typed)))

    if not _HAS_CONTEXT:
        return match_without_context
    return completer.context_matcher(identifier="dirt_kernel", priority=100)(match)


def matchers_of(shell: InteractiveShell) -> list[Any]:
    """The list in which a matcher's findings replace all others."""
    state: Any = shell.Completer
    return cast(list[Any], state.custom_matchers if _HAS_CONTEXT else state.magic_arg_matchers)


def _matches(magics: Sequence[Magic], typed: str, token: str, in_body: bool) -> list[str]:
    if (in_body or _QUESTION_LINE.search(typed)) and (found := _mentions(typed, token)):
        return found
    line = _MAGIC_LINE.search(typed)
    for magic in magics:
        if line and line[1] == magic.name:
            with suppress(DirtError, AtlasError):  # a server that cannot start has nothing to offer
                return _completions(magic, line[2], token)
    return []


def _mentions(typed: str, token: str) -> list[str]:
    """IPython replaces only `token`, which begins after the last bracket, quote or space."""
    start, found = mentions.completions(typed)
    kept = typed[start : len(typed) - len(token)]
    return [text.removeprefix(kept) for text in found if text.startswith(kept)]


def _completions(magic: Magic, line: str, token: str) -> list[str]:
    """What may take the place of `token`, the end of the line. A value with a space gets quotes."""
    typed = list(words(line))
    for count, word in enumerate(typed):
        quote, begun = word.value[:1], line[word.start + len(word.key) :]
        if quote in _QUOTES and not word.quoted and quote not in begun[1:]:  # it is still open
            found = _candidates(magic, [word.text for word in typed[:count]], word.key + begun[1:])
            whole = (f"{quote}{text}{quote}" for text in found)
            return [text[len(begun) - len(token) :] for text in whole if text.startswith(begun)]
    current = typed.pop().text if typed and not line[-1].isspace() else ""
    found = _candidates(magic, [word.text for word in typed], current)
    return [as_word(text) for text in found if text.startswith(token)]


def _candidates(magic: Magic, typed: list[str], current: str) -> Iterable[str]:
    if not typed:
        return magic.verbs
    if (verb := magic.verbs.get(typed[0])) is None:
        return []
    values, awaited = _positionals(verb, typed[1:])
    if current.startswith("-"):
        option = verb.options.get(current.partition("=")[0]) if "=" in current else None
        return option.choices if option else verb.options
    slot = awaited or verb.slot_at(len(values))
    if slot and slot.kind is Reference:
        return magic._references(current)
    return _slot_values(slot, values, current) if slot else verb.options


def _positionals(verb: Verb, typed: list[str]) -> tuple[list[str], Slot | None]:
    """The positional values so far, and the option whose value comes next."""
    values, awaited = [], None
    for word in typed:
        if not awaited and not word.startswith("--"):
            values.append(word)
        option = None if awaited else verb.options.get(word)
        awaited = option if option and option.kind is not bool else None
    return values, awaited


def _slot_values(slot: Slot, values: list[str], current: str) -> Iterable[str]:
    bench = get_workbench()
    if slot.name == "server":
        return [name for name in bench.configs if name not in values]
    if slot.name == "model":
        return [model.name for model in bench.models()]
    if slot.name == "tool":
        return [tool.name for tool in bench.list_tools(values[0])]
    if slot.kind is not Pair:
        return slot.choices
    schemas = (tool.input_schema for tool in bench.list_tools(values[0]) if tool.name == values[1])
    properties = for_model(self_contained(next(schemas, {})))["properties"]
    if "=" in current:
        schema = properties.get(current.partition("=")[0], {})
        return ["true", "false"] if schema.get("type") == "boolean" else map(str, schema.get("enum", []))
    given = {value.partition("=")[0] for value in values[2:]}
    return [f"{name}=" for name in properties if name not in given]
