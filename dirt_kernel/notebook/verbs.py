"""A magic as a class whose public methods are its verbs. Their signatures are the grammar.

Positional parameters take words, and keyword-only ones are `--options`. `body` takes a cell's body. The
annotation says how to read a value: `str`, `int`, a `Literal`, `bool` for a flag, `object` for a Python
value, `list[str]` for an option that may be repeated, or one of the types below.
"""

import inspect
import re
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NewType, Union, get_args, get_origin

from dirt_kernel.chat.tools.arguments import Unquoted
from dirt_kernel.chat.tools.written_calls import loose_json
from dirt_kernel.errors import ArgumentError, UnknownNameError
from dirt_kernel.notebook.expansion import Scope, jsonable
from dirt_kernel.notebook.lines import Word, with_paths_escaped, words
from dirt_kernel.views import Table

Prose = NewType("Prose", str)  # the rest of the line as typed, not yet expanded
Pair = NewType("Pair", tuple[str, Any])  # key=value
JsonObject = NewType("JsonObject", dict[str, Any])
Command = NewType("Command", str)  # words among which nothing is an option of ours
Reference = NewType("Reference", object)  # a word, or the object that `$name` or `{expression}` gives

MAX_LINE_CHARS = 100_000
_HELP = ("help", "--help", "-h")
_DASHES = "-\N{EN DASH}\N{EM DASH}"  # editors and chat programs make one long dash of two short ones


@dataclass(frozen=True)
class Slot:
    """One parameter of a verb."""

    name: str
    kind: Any
    required: bool
    repeats: bool

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def placeholder(self) -> str:
        special = {Pair: "KEY=VALUE", JsonObject: "JSON", int: "N"}.get(self.kind)
        return ("|".join(self.choices) or special or self.name.upper()) + "…" * self.repeats


class Verb:
    """One verb of a magic: reads a line by its method's signature, and calls the method."""

    def __init__(self, magic: str, name: str, method: Callable[..., Any]) -> None:
        self.title, self.method = f"%{magic} {name}", method
        self.summary = (inspect.getdoc(method) or "").partition("\n")[0]
        self.positional: list[Slot] = []
        self.options: dict[str, Slot] = {}
        self.body: Slot | None = None
        for parameter in inspect.signature(method).parameters.values():
            repeats = parameter.kind is parameter.VAR_POSITIONAL
            required = parameter.default is parameter.empty and not repeats
            slot = Slot(parameter.name, _without_none(parameter.annotation), required, repeats)
            if slot.name == "body":
                self.body = slot
            elif parameter.kind is parameter.KEYWORD_ONLY:
                self.options[f"--{slot.name.replace('_', '-')}"] = slot
            else:
                self.positional.append(slot)

    @property
    def usage(self) -> str:
        options = (f"[{n}]" if s.kind is bool else f"[{n} {s.placeholder}]" for n, s in self.options.items())
        places = [slot.placeholder if slot.required else f"[{slot.placeholder}]" for slot in self.positional]
        prose = [places.pop()] if self.positional and self.positional[-1].kind is Prose else []
        prefix = "%" if self.body and self.body.required else ""
        return " ".join([prefix + self.title, *places, *options, *prose])

    def slot_at(self, position: int) -> Slot | None:
        if position < len(self.positional):
            return self.positional[position]
        return self.positional[-1] if self.positional and self.positional[-1].repeats else None

    def run(self, line: str, body: str | None, scope: Scope) -> Any:
        values, options = self._read(line, scope)
        if missing := next((slot for slot in self.positional[len(values) :] if slot.required), None):
            raise self._misuse(f"{missing.placeholder} is missing")
        if body and body.strip():
            if not self.body:
                raise self._misuse(f"{self.title} takes no cell body")
            options["body"] = body
        elif self.body and self.body.required:
            raise self._misuse("The code goes in the cell, below the first line")
        return self.method(*values, **options)

    def _read(self, line: str, scope: Scope) -> tuple[list[Any], dict[str, Any]]:
        values: list[Any] = []
        options: dict[str, Any] = {}
        remaining, options_ended = words(line), False
        for word in remaining:
            slot = self.slot_at(len(values))
            if _starts_comment(word, slot):
                break
            if not options_ended and self._means_option(word, slot):
                if word.text == "--":
                    options_ended = True
                else:
                    self._add_option(options, word, remaining, scope)
            elif slot is None:
                raise self._misuse(f"{word.text!r} is one word too many")
            elif slot.kind is Prose:
                if not options_ended:
                    self._refuse_late_option(list(remaining))
                return [*values, line[word.start :].rstrip()], options
            elif slot.kind is Pair and not word.key and word.value.startswith(("{", "$")):
                options["args"] = self._value(self.options["--args"], word, scope)
            else:
                options_ended = options_ended or slot.kind is Command
                values.append(self._value(slot, word, scope))
        return values, options

    def _means_option(self, word: Word, slot: Slot | None) -> bool:
        """Whether a word is meant as an option: `--limit`, or as people type it, `-limit` or `limit=3`."""
        if _is_option(word):
            return True
        if word.quoted and not word.key:
            return False
        takes_any_word = slot is not None and slot.kind in (Prose, Pair, Command)
        if word.text.startswith(tuple(_DASHES)):
            is_short = re.fullmatch("-[a-zA-Z]", word.text) is not None
            return _option_name(word) in self.options or (is_short and not takes_any_word)
        return bool(word.key) and _option_name(word) in self.options and not takes_any_word

    def _refuse_late_option(self, rest: list[Word]) -> None:
        """Raises if a question or a note ends in an option, which would silently become part of its text."""
        if rest and rest[-1].text.endswith(tuple(".?!")):  # a sentence that speaks of an option
            return
        for words_after, word in enumerate(reversed(rest[-2:])):
            option = self.options.get(_option_name(word)) if _is_option(word) else None
            if option and words_after == (option.kind is not bool and not word.key):
                raise self._misuse(f"Put {_option_name(word)} before the text, or in backticks if it is text")

    def _add_option(
        self, options: dict[str, Any], word: Word, remaining: Iterator[Word], scope: Scope
    ) -> None:
        name = _option_name(word)
        if name not in self.options:
            if any(slot.kind is Pair for slot in self.positional):
                raise self._misuse(f"{name} is no option. Write an argument as {name[2:]}=VALUE")
            raise UnknownNameError.among(f"option of {self.title}", name, self.options)
        slot = self.options[name]
        if slot.kind is bool:
            if word.key:
                raise self._misuse(f"{name} takes no value")
            options[slot.name] = True
            return
        given = word._replace(key="") if word.key else next(remaining, None)
        if given is None or _is_option(given):
            raise self._misuse(f"{name} needs a value")
        value = self._value(slot, given, scope)
        options[slot.name] = [*options.get(slot.name, ()), value] if slot.kind == list[str] else value

    def _value(self, slot: Slot, word: Word, scope: Scope) -> Any:
        if slot.kind is Pair:
            if not word.key:
                raise self._misuse(f"{word.text!r} is not key=value. Put a value with spaces in quotes")
            return word.key.removesuffix("="), _argument(word, scope)
        if slot.kind is JsonObject:
            return json_object(_argument(word._replace(key="", value=word.text, quoted=False), scope))
        value = scope.value(word.text)
        if slot.kind is Reference:
            return value
        if slot.kind is object:
            return scope.variables.get(value, value) if isinstance(value, str) else value
        if slot.choices and value not in slot.choices:
            raise UnknownNameError.among(slot.name, str(value), slot.choices)
        if slot.kind is int and not str(value).isdecimal():
            raise self._misuse(f"{slot.name} is a whole number, not {value!r}")
        return int(value) if slot.kind is int else str(value)

    def _misuse(self, fault: str) -> ArgumentError:
        return ArgumentError(f"{fault}. Usage: {self.usage}")


class Magic:
    """The base of `%mcp` and `%atlas`. Each public method of a subclass is a verb."""

    name: ClassVar[str]
    default_verb: ClassVar[str]
    guesses: ClassVar[dict[str, str]] = {}  # verbs that people try, and the line that does it

    def __init__(self) -> None:
        own = (name for name, member in vars(type(self)).items() if inspect.isfunction(member))
        names = {name.rstrip("_").replace("_", "-"): name for name in own if not name.startswith("_")}
        self.verbs = {verb: Verb(self.name, verb, getattr(self, name)) for verb, name in names.items()}
        self.scope = Scope({})

    def __call__(self, line: str, body: str | None, scope: Scope) -> Any:
        if len(line) > MAX_LINE_CHARS:
            raise ArgumentError(
                f"The line has over {MAX_LINE_CHARS:,} characters. Use %%{self.name} and its body."
            )
        name, rest = [*(line.split(None, 1) or [self.default_verb]), ""][:2]
        if name in _HELP or (name.endswith("?") and name[:-1] in self.verbs):
            return self.help(rest.strip() or (name[:-1] if name.endswith("?") else ""))
        if rest.strip() in _HELP[1:]:
            return self.help(name)
        self.scope = scope
        try:
            return self._verb(name).run(rest, body, scope)
        finally:
            self.scope = Scope({})  # or a variable that the user deletes would live on

    def help(self, name: str = "") -> Table[Verb]:
        verbs = [self._verb(name)] if name else self.verbs.values()
        return Table(verbs, {"usage": lambda verb: verb.usage, "what it does": lambda verb: verb.summary})

    def _references(self, start: str) -> list[str]:
        """The completions of a `Reference` that begins with `start`."""
        return []

    def _verb(self, name: str) -> Verb:
        if name not in self.verbs:
            if line := self.guesses.get(name.lower()):
                raise UnknownNameError(f"No verb of %{self.name} named {name!r}. Use `{line}`.")
            error = UnknownNameError.among(f"verb of %{self.name}", name, self.verbs)
            raise UnknownNameError(f"{error} `%{self.name} help` explains each.")
        return self.verbs[name]


def json_object(given: Any) -> JsonObject:
    """A dict from itself or from its JSON."""
    if isinstance(given, str):
        try:
            given = loose_json(with_paths_escaped(given))
        except ValueError as error:
            raise ArgumentError(f"The arguments are {error}.") from None
    if not isinstance(given, dict):
        raise ArgumentError('The arguments must be a JSON object, such as {"query": "login"}.')
    return JsonObject(given)


def _argument(word: Word, scope: Scope) -> Any:
    """A tool's argument. Only what was typed without quotes may still be read as a number or a list."""
    if re.match(r'\[|\{\s*"', word.value):
        text = scope.json_text(with_paths_escaped(word.value))
    elif not isinstance(text := scope.value(word.value), str) or text != word.value:
        return jsonable(text)
    return text if word.quoted else Unquoted(text)


def _is_option(word: Word) -> bool:
    return word.text.startswith("--") and (bool(word.key) or not word.quoted)


def _option_name(word: Word) -> str:
    return "--" + word.text.partition("=")[0].lstrip(_DASHES).replace("_", "-")


def _starts_comment(word: Word, slot: Slot | None) -> bool:
    if word.quoted or (slot and slot.kind is Prose):
        return False
    return word.text == "#" or (word.text.startswith("#") and (slot is None or slot.kind is Pair))


def _without_none(annotation: Any) -> Any:
    is_union = get_origin(annotation) in (Union, types.UnionType)
    return get_args(annotation)[0] if is_union else annotation
