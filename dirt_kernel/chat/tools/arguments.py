"""Arguments as a model or a person wrote them, turned into what the tool's schema asks for."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from itertools import chain, repeat
from typing import Any

from dirt_kernel.chat.tools.schemas import Schema, expanded, types_of
from dirt_kernel.chat.tools.written_calls import loose_json
from dirt_kernel.errors import UnknownNameError

_JSON_TYPES: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NOTHING = (None, "null", "None")
_MOST_FAULTS_LISTED = 3


class Unquoted(str):
    """A value that a person typed without quotes, so that `5` or `true` need not be text."""

    __slots__ = ()


def read_typed(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """A person's arguments in the types that a self-contained schema wants."""
    properties, read = schema["properties"], dict(arguments)
    for name, value in arguments.items():
        known = same_name(name, properties)
        # Many servers pass over a key that they do not know, and the user would never learn of the typo.
        if not known and not schema.get("additionalProperties") and get_close_matches(name, properties):
            raise UnknownNameError.among("parameter", name, properties)
        if isinstance(value, Unquoted):
            read[name], kinds = str(value), types_of(properties.get(known, {}))
            with suppress(ValueError, RecursionError):
                if _fits(meaning := json.loads(value, parse_constant=int), kinds) and not isinstance(
                    meaning, str
                ):
                    read[name] = meaning
    converted: dict[str, Any] = coerce(read, schema)
    return converted


def coerce(value: Any, schema: Schema) -> Any:
    """The value in the type that a self-contained schema wants, where that loses nothing; else as it is."""
    value = _converted(value, types_of(schema))
    schema = next((c for c in schema.get("anyOf", []) if _fits(value, types_of(c))), schema)
    if isinstance(value, dict) and schema.get("properties"):
        return _coerce_object(value, schema)
    if isinstance(value, list):
        places = chain(schema.get("prefixItems", []), repeat(schema.get("items", {})))
        return [coerce(item, place) for item, place in zip(value, places, strict=False)]
    if isinstance(value, str) and isinstance(schema.get("enum"), list):
        return same_name(value, [option for option in schema["enum"] if isinstance(option, str)]) or value
    return value


def faults(value: Any, schema: Schema) -> list[str]:
    """Messages that say how a value breaks a schema, and what would be right. Empty if it fits."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    def errors_by(schema: Schema) -> list[Any]:
        # An empty registry, since the default one fetches whatever address a schema refers to.
        return list(Draft202012Validator(schema, registry=Registry()).iter_errors(value))

    errors = []
    try:
        Draft202012Validator.check_schema(schema)
        errors = errors_by(schema)
    except Exception:  # it may be in the forms of an older draft
        with suppress(Exception):  # a faulty schema is no fault of the arguments: let the tool judge
            errors = errors_by(expanded(schema))
    telling = (best_match([error]) for error in errors[:_MOST_FAULTS_LISTED])
    return [": ".join(filter(None, [".".join(map(str, e.absolute_path)), e.message])) for e in telling]


def same_name(name: str, known: Iterable[str]) -> str | None:
    """The one known name that differs from this in nothing but case, separators and a plural's s."""
    names = list(known)
    if name in names:
        return name
    matches = [other for other in names if _bare(other) == _bare(name)]
    return matches[0] if len(matches) == 1 and _bare(name) else None


def _bare(name: str) -> str:
    return re.sub(r"[\s_\-./:]", "", name.casefold()).removesuffix("s")


def _coerce_object(values: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    properties, required = schema["properties"], schema.get("required", [])
    result = {}
    for key, value in values.items():
        name = same_name(str(key), properties)
        if name is None or (name != key and name in values):
            result[key] = value
        elif name in required or not _means_unset(value, properties[name]):
            result[name] = coerce(value, properties[name])
    return result


def _means_unset(value: Any, schema: Schema) -> bool:
    """Whether a value stands for "not given". Small models fill optional parameters with blanks."""
    kinds = types_of(schema)
    if value is None:
        return "null" not in kinds or schema.get("default") is None
    is_free_text = not kinds or any(
        part.get("type") == "string" and "enum" not in part for part in [schema, *schema.get("anyOf", [])]
    )
    return value in (*_NOTHING, "") and not is_free_text


def _fits(value: Any, kinds: list[str]) -> bool:
    kind = _JSON_TYPES.get(type(value))
    return not kinds or kind in kinds or (kind == "integer" and "number" in kinds)


def _converted(value: Any, kinds: list[str]) -> Any:
    if _fits(value, kinds):
        return value
    return next((reading for reading in _readings(value) if _fits(reading, kinds)), value)


def _readings(value: Any) -> Iterable[Any]:
    """Other things that the value could mean, the likeliest first."""
    if isinstance(value, str):
        text = value.strip()
        with suppress(ValueError):
            yield int(text)
        with suppress(ValueError):
            if math.isfinite(number := float(text)):
                yield from (int(number), number) if number.is_integer() else (number,)
        if text.lower() in _BOOLEANS:
            yield _BOOLEANS[text.lower()]
        if text in _NOTHING:
            yield None
        if text.startswith(("[", "{")):
            with suppress(ValueError):
                yield loose_json(text)
            return  # broken JSON is a fault to report, not a list of one string
    elif isinstance(value, int | float):
        if isinstance(value, float) and value.is_integer():
            yield int(value)
        yield json.dumps(value)
    elif isinstance(value, list) and len(value) == 1:
        yield value[0]
        yield from _readings(value[0])
    if value is not None and not isinstance(value, list):
        yield [value]
