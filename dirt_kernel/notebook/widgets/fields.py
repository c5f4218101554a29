"""A JSON schema as the fields of a form, and what was typed into them as checked arguments."""

import asyncio
import json
import math
import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dirt_kernel.chat.tools.arguments import faults
from dirt_kernel.chat.tools.schemas import Schema, self_contained, types_of

Kind = Literal["text", "integer", "number", "switch", "choice", "list", "group", "json"]

_PLAIN_KINDS: dict[str, Kind] = {"string": "text", "integer": "integer", "number": "number", "array": "list"}
_UNSET: Any = object()
_LONG_TEXT = re.compile(
    r"(?<![a-z])(code|script|source|sql|python|javascript|markdown|html|yaml|contents?|body|prompt|message"
    r"|note|description|patch|diff|multi-?line|(old|new)_?(text|str|string))(?![a-z])"
)
_LONGEST_LINE = 255


class Option(NamedTuple):
    label: str
    value: Any


@dataclass(frozen=True)
class Field:
    """One control. `children` are a group's members, or the one field that a list repeats."""

    name: str
    kind: Kind
    required: bool
    schema: Schema
    options: list[Option] = field(default_factory=list)
    children: list["Field"] = field(default_factory=list)

    @property
    def is_multiline(self) -> bool:
        """Whether it is for JSON, code or long text. No keyword says so, so the name is a hint too."""
        if self.kind != "text":
            return self.kind == "json"
        if isinstance(longest := self.schema.get("maxLength"), int):
            return longest > _LONGEST_LINE
        name = re.sub(r"(?=[A-Z][a-z])", "_", self.name)
        hints = [name, self.schema.get("format"), self.schema.get("description")]
        return (
            name == "text"
            or "contentMediaType" in self.schema
            or "\n" in str(self.schema.get("default"))
            or bool(_LONG_TEXT.search(" ".join(map(str, hints)).lower()))
        )

    @property
    def empty_values(self) -> list[Any]:
        """The values that a blank control cannot tell from "left out". Each gets a button."""
        listed = self.schema.get("enum")
        is_nullable = "null" in types_of(self.schema) or (isinstance(listed, list) and None in listed)
        own: list[Any] = (
            [""] if self.kind == "text" else [[]] if self.kind == "list" and not self.required else []
        )
        return own + [None] * is_nullable

    def to_json(self) -> dict[str, Any]:
        default = self.schema.get("default")
        default = next((option.label for option in self.options if option.value == default), default)
        return {
            "name": self.name,
            "kind": self.kind,
            "required": self.required,
            "description": str(self.schema.get("description") or ""),
            "default": "" if default is None else _typed(default, bare=self.kind != "json"),
            "limits": _limits(self.schema),
            "multiline": self.is_multiline,
            "empty_values": [json.dumps(value) for value in self.empty_values],
            "options": [option.label for option in self.options],
            "children": [child.to_json() for child in self.children],
        }


class Form:
    """The fields for an object's schema."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        whole = self_contained(schema)
        # With no names to offer, a schema that invites any is filled in as JSON.
        is_open = not whole["properties"] and (whole.get("additionalProperties") or "anyOf" in whole)
        self.root = Field("", "json" if is_open else "group", True, {}, children=_members(whole))

    @property
    def defaults(self) -> dict[str, Any]:
        given = {member.name: member.schema.get("default") for member in self.root.children}
        return {name: value for name, value in given.items() if value is not None}

    async def read_async(self, entered: Any) -> tuple[dict[str, Any], dict[str, str]]:
        """`read` on another thread, since its first use imports jsonschema, which is slow."""
        return await asyncio.to_thread(self.read, entered)

    def read(self, entered: Any) -> tuple[dict[str, Any], dict[str, str]]:
        """The arguments, and what is wrong with them. A fault's key is the JSON of its field's path.

        `entered` mirrors the fields. It holds text for what is typed, numbers too, since JavaScript
        would round a long one; an index for a choice; None for what is left out; and `{"$empty": index}`
        for one of a field's `empty_values`.
        """
        problems: dict[str, str] = {}
        arguments = _read(self.root, entered or ("{}" if self.root.kind == "json" else {}), [], problems)
        if not problems and (found := faults(arguments, {"type": "object"} | self._schema)):
            problems["[]"] = found[0]
        return ({} if problems else arguments), problems


def _members(schema: Schema) -> list[Field]:
    required = schema.get("required", [])
    return [_field(name, member, name in required) for name, member in schema["properties"].items()]


def _field(name: str, schema: Schema, required: bool) -> Field:
    choices = [choice for choice in schema.get("anyOf", []) if choice.get("type") != "null"]
    shape = choices[0] | {k: v for k, v in schema.items() if k != "anyOf"} if len(choices) == 1 else schema
    schema = {k: v for k, v in shape.items() if k not in ("type", "enum")} | schema
    kinds = set(types_of(shape)) - {"null"}
    only = kinds.pop() if len(kinds) == 1 and len(choices) <= 1 else None

    if options := _options(shape):
        return Field(name, "choice", required, schema, options)
    if only == "boolean":
        if required or isinstance(schema.get("default"), bool):
            return Field(name, "switch", required, schema)
        # A switch cannot say "left out".
        return Field(name, "choice", required, schema, [Option("true", True), Option("false", False)])
    if only in ("object", None) and shape.get("properties"):
        return Field(name, "group", required, schema, children=_members(shape))
    if only == "array":
        return Field(name, "list", required, schema, children=[_field("", shape.get("items", {}), True)])
    return Field(name, _PLAIN_KINDS.get(only or "", "json"), required, schema)


def _options(schema: Schema) -> list[Option]:
    parts = [part for part in schema.get("anyOf", [schema]) if part.get("type") != "null"]
    if not all(isinstance(part.get("enum"), list) for part in parts):
        return []
    options: list[Option] = []
    for part in parts:
        # MCP names its choices by a `title` on each `const` or, in the older way, by `enumNames`.
        values, names = part["enum"], part.get("enumNames", [part.get("title")] if len(parts) > 1 else [])
        if not (isinstance(names, list) and len(names) == len(values) and all(names)):
            names = values
        options += map(Option, map(_typed, names), values)
    return [option for option in options if option.value is not None]


def _read(control: Field, entered: Any, path: list[str | int], problems: dict[str, str]) -> Any:
    known = len(problems)
    try:
        value = _value(control, entered, path, problems)
        if value is _UNSET and control.required:
            value = _when_blank(control)
        if value is not _UNSET and len(problems) == known and (found := faults(value, control.schema)):
            raise ValueError(found[0])
    except ValueError as error:
        problems[json.dumps(path, separators=(",", ":"), ensure_ascii=False)] = str(error)
        return _UNSET
    return value


def _value(control: Field, entered: Any, path: list[str | int], problems: dict[str, str]) -> Any:
    if entered is None or entered in ("", []):
        return _UNSET
    if isinstance(entered, dict) and isinstance(index := entered.get("$empty"), int):
        return control.empty_values[index]
    match control.kind:
        case "text":
            return entered
        case "switch":
            return _UNSET if entered == control.schema.get("default") and not control.required else entered
        case "choice":
            return control.options[entered].value
        case "list":
            return [_read(control.children[0], item, [*path, n], problems) for n, item in enumerate(entered)]
        case "group":
            values = {
                c.name: _read(c, entered.get(c.name), [*path, c.name], problems) for c in control.children
            }
            return {name: value for name, value in values.items() if value is not _UNSET}
        case _ if entered.isspace():
            return _UNSET
        case "json":
            return _json(entered, control.schema)
        case _:
            return _number(entered)


def _when_blank(control: Field) -> Any:
    if "default" in control.schema:
        return control.schema["default"]
    if control.kind == "list":
        return []
    if "null" in types_of(control.schema):
        return None
    raise ValueError("Choose one." if control.kind == "choice" else "Fill this in.")


def _number(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        pass
    try:
        number = _finite(text)
    except ValueError:
        raise ValueError(f"{text.strip()!r} is not a number.") from None
    return int(number) if number.is_integer() else number


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _json(text: str, schema: Schema) -> Any:
    try:
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except ValueError as error:
        kinds = types_of(schema)
        if (not kinds or "string" in kinds) and not text.lstrip().startswith(("{", "[")):
            return text
        raise ValueError(f"This is not JSON: {error}.") from None


def _typed(value: Any, bare: bool = True) -> str:
    return value if bare and isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _limits(schema: Schema) -> str:
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = (f"{sign} {schema[key]}" for key, sign in signs.items() if key in schema)
    return ", ".join(filter(None, [str(schema.get("format", "")), *bounds]))
